"""OpenAI and Azure, on langchain-openai."""

import os
import re
from typing import Any
from urllib.parse import parse_qs, urlsplit

from langchain_core.language_models import BaseChatModel
from langchain_openai import AzureChatOpenAI, ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic import SecretStr

from callgate._errors import ModelError
from callgate._models.defaults import openai_defaults
from callgate._models.sdk_client import SharedBlockingClient, SharedClient

_NEEDS_RESPONSES = re.compile(
    r"^gpt-(5\.[6-9]|[6-9])|^(o\d|gpt-5[.\d]*)-pro|codex|deep-research|computer-use"
    r"|-(cyber|daybreak|rosalind|law|healthcare)\b"
)
_AZURE_PATH = re.compile(
    r"(.*?)(?:/openai)?(?:/v1|/deployments/([^/]+))?(?:/chat/completions|/responses)?"
)


def load(name: str, url: str, key: str, options: dict[str, Any]) -> BaseChatModel:
    # Never `None`: langchain-openai would take an empty OPENAI_BASE_URL for an address.
    url = re.sub(r"/(chat/completions|responses)/?$", "", url) or "https://api.openai.com/v1"
    model = ChatOpenAI(base_url=url, api_key=SecretStr(key), **_settings(name, options))
    return _unstored(model, url)


def load_azure(name: str, url: str, key: str, options: dict[str, Any]) -> BaseChatModel:
    """`name` is the deployment's. With no key, `AZURE_OPENAI_AD_TOKEN` is set."""
    if not url:
        raise ModelError("azure: needs an address. Set AZURE_OPENAI_ENDPOINT, or pass base_url.")
    # The portal shows a whole target, as in /openai/deployments/NAME/chat/completions?api-version=.
    parts = urlsplit(url)
    root, deployment = _AZURE_PATH.fullmatch(parts.path.rstrip("/")).groups()  # type: ignore[union-attr]
    endpoint = f"{parts.scheme}://{parts.netloc}{root}"
    secret = key or os.environ["AZURE_OPENAI_AD_TOKEN"].strip()
    in_url = parse_qs(parts.query).get("api-version", [""])[0]
    version = options.pop("api_version", None) or in_url or os.environ.get("OPENAI_API_VERSION")
    if version in (None, "", "v1", "preview"):
        # Not in `default_headers`, which callbacks and `repr` show. This API takes a bearer too.
        for client in (options.get("http_async_client"), options.get("http_client")):
            if key and isinstance(client, SharedClient | SharedBlockingClient):
                client.headers["api-key"] = key
        return load(deployment or name, f"{endpoint}/openai/v1", secret, options)
    options.setdefault("azure_deployment", deployment)
    # Both are always given, or the client would fall back on OPENAI_API_KEY.
    credentials: dict[str, Any] = {"api_key": secret, "azure_ad_token": None if key else secret}
    model = AzureChatOpenAI(
        azure_endpoint=endpoint, api_version=version, **credentials, **_settings(name, options)
    )
    return _unstored(model, endpoint)


def _settings(name: str, options: dict[str, Any]) -> dict[str, Any]:
    settings = {"model": name, "stream_usage": True, **options}
    with_effort = name.startswith(("gpt-5.4", "gpt-5.5")) and "reasoning_effort" in options
    if with_effort or _NEEDS_RESPONSES.search(name):
        settings.setdefault("use_responses_api", True)
    effort = options.get("reasoning_effort") or (options.get("reasoning") or {}).get("effort")
    if re.match(r"gpt-[6-9]", name) and effort != "none":
        # They are refused while the model reasons. langchain-openai knows that of gpt-5 alone.
        settings |= {"temperature": None, "top_p": None}
    return settings


def _unstored(model: BaseChatOpenAI, url: str) -> BaseChatOpenAI:
    """For use outside an agent. Other servers of Chat Completions may refuse the field."""
    if model.use_responses_api or (urlsplit(url).hostname or "").endswith("api.openai.com"):
        for name, value in openai_defaults(model, {}).items():
            setattr(model, name, value)
    return model
