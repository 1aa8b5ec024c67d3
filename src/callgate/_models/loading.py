"""From a name such as `openai:gpt-6-luna` to a LangChain chat model."""

import os
from typing import Any
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from callgate._errors import ModelError
from callgate._models.faults import RETRIES, TIMEOUT, Diagnosis
from callgate._models.providers import PROVIDERS
from callgate._util.imports import without_collecting

DEFAULT_OPENAI_MODEL = "gpt-6-luna"

_ALIASES = {
    "azure_openai": "azure",
    "llama.cpp": "llamacpp",
    "llama_cpp": "llamacpp",
    "lm_studio": "lmstudio",
}
_KEY_VARIABLES = {
    "anthropic": "ANTHROPIC_API_KEY",
    "azure": "AZURE_OPENAI_API_KEY",
    "openai": "OPENAI_API_KEY",
    **{name: row.key_variable for name, row in PROVIDERS.items() if row.key_variable},
}
_URL_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL"),
    "azure": ("AZURE_OPENAI_ENDPOINT",),
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
}
_DOMAINS = {
    "anthropic": "api.anthropic.com",
    "azure": "openai.azure.com",
    "openai": "api.openai.com",
    **{n: urlsplit(r.url).netloc for n, r in PROVIDERS.items() if r.url and r.key_variable},
}


def load_model(
    spec: str | None = None,
    *,
    base_url: str | None = None,
    api_key: str | SecretStr | None = None,
    **options: Any,
) -> BaseChatModel:
    """A LangChain chat model for `provider:name`, `compatible:name` or `local`.

    With no `spec`: `CALLGATE_MODEL`, else OpenAI where its key is set, else `local`.
    `options` go to the model, as `temperature=0` does. `max_retries` (3) is the number of times
    that an agent repeats a failed request, and `timeout` (600) the seconds that one may take.
    Raises `ModelError` for a bad name, or a missing key, address or package. Sends nothing.
    """
    spec = (spec or "").strip() or _setting("CALLGATE_MODEL")
    if not spec:
        spec = f"openai:{DEFAULT_OPENAI_MODEL}" if _setting("OPENAI_API_KEY") else "local"
    prefix, colon, name = (part.strip() for part in spec.partition(":"))
    provider = prefix.lower().replace("-", "_")
    provider = _ALIASES.get(provider, provider)
    if provider == "local":
        return _local(name, base_url, options)
    if not name:
        known = colon or provider in PROVIDERS or provider in _KEY_VARIABLES
        example = f"{prefix}:NAME" if known else f"openai:{prefix}"
        raise ModelError(f"Name a provider and a model, as in {example!r}. {_choices()}")
    retries = options.pop("max_retries", RETRIES)
    if not isinstance(retries, int) or retries < 0:
        raise ModelError(f"max_retries must be a whole number from 0 up, not {retries!r}.")
    given_key = api_key.get_secret_value() if isinstance(api_key, SecretStr) else api_key
    url, key, key_name = _address_and_key(provider, base_url, given_key)
    settings = {"provider": provider, "retries": retries, "key_name": key_name}
    options["metadata"] = (options.get("metadata") or {}) | {
        f"callgate_{setting}": value for setting, value in settings.items()
    }
    try:
        if provider in PROVIDERS:
            return _compatible(provider, name, url, key, key_name, options)
        with without_collecting():
            return _from_package(provider, name, url, key, options)
    except ModelError:
        raise
    except Exception as error:
        problem = Diagnosis(secrets=(key,) if key else ()).of_setting_up(error)
        if problem.startswith(("Unsupported provider", "Unsupported model_provider")):
            raise ModelError(f"There is no provider {prefix!r}. {_choices()}") from None
        raise ModelError(f"Cannot load {provider}:{name}: {problem}") from None


def _choices() -> str:
    names = ", ".join(sorted({*PROVIDERS, *_KEY_VARIABLES}))
    return f"Providers: {names}, and those of LangChain's init_chat_model. 'local' needs no key."


def _setting(*variables: str) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in variables)), "")


def _address_and_key(provider: str, url: str | None, key: str | None) -> tuple[str, str, str]:
    """The address (empty for a package's own), the key, and what to call the key in a message."""
    url = (url or "").strip() or _setting(*_URL_VARIABLES.get(provider, ()))
    variable = _KEY_VARIABLES.get(provider)
    row = PROVIDERS.get(provider)
    if row and not row.key_variable and not url and (url := _setting("CALLGATE_BASE_URL")):
        variable = "CALLGATE_API_KEY"
    if row and not (url := url or row.url or ""):
        raise ModelError("compatible: needs an address. Set CALLGATE_BASE_URL, or pass base_url.")
    host = _host(url) if url else ""
    key_name = "api_key"
    if not (key := (key or "").strip()) and variable:
        key, key_name = _setting(variable), variable
        if provider == "azure" and not key and _setting("AZURE_OPENAI_AD_TOKEN"):
            return url, "", "AZURE_OPENAI_AD_TOKEN"
        if not key and provider in _KEY_VARIABLES:
            raise ModelError(
                f"{variable} is not set. Put it in the environment or in .env, "
                "or use the model 'local', which needs no key."
            )
        owner = next((n for n, d in _DOMAINS.items() if f".{host}".endswith(f".{d}")), provider)
        if provider in _KEY_VARIABLES and owner != provider:
            raise ModelError(
                f"{variable} is not sent to {host}. Use '{owner}:NAME', or pass api_key."
            )
    if not (key.isascii() and key.isprintable()):
        raise ModelError(f"{key_name} holds a character that no key has. Copy it again.")
    return url, key, key_name


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname.rstrip(".")
    except ValueError:
        pass
    raise ModelError("The base URL must look like https://host/v1 or http://localhost:8000/v1.")


def _local(name: str, base_url: str | None, options: dict[str, Any]) -> BaseChatModel:
    if base_url:
        raise ModelError("'local' runs in this process. For a server, use 'compatible:NAME'.")
    from importlib.metadata import entry_points

    # An add-on, which the kernel knows only by the entry point in pyproject.toml.
    for plugin in entry_points(group="callgate.models", name="local"):
        model: BaseChatModel = plugin.load()(name or None, **options)
        return model
    raise ModelError("'local' is missing from this installation: install callgate again.")


def _from_package(
    provider: str, name: str, url: str, key: str, options: dict[str, Any]
) -> BaseChatModel:
    """Set up so that the agent does the retrying."""
    if provider in ("openai", "azure", "anthropic"):
        from callgate._models.sdk_client import SharedBlockingClient, SharedClient

        proxy = options.pop("openai_proxy", None) or options.pop("anthropic_proxy", None)
        options.setdefault("http_async_client", SharedClient(proxy))
        options.setdefault("http_client", SharedBlockingClient(proxy))
        options = {"timeout": TIMEOUT, "require_finish_signal": True, **options, "max_retries": 0}
    if provider in ("openai", "azure"):
        from callgate._models import openai

        return (openai.load if provider == "openai" else openai.load_azure)(name, url, key, options)

    from langchain.chat_models import init_chat_model

    if provider == "anthropic":  # its SDK adds this to the address
        url = url.rstrip("/").removesuffix("/v1/messages").removesuffix("/v1")
    given = {"base_url": url, "api_key": key}
    options |= {option: value for option, value in given.items() if value}
    model: BaseChatModel = init_chat_model(name, model_provider=provider, **options)
    return model


def _compatible(
    provider: str, name: str, url: str, key: str, key_name: str, options: dict[str, Any]
) -> BaseChatModel:
    with without_collecting():
        from callgate._models.compatible import CompatibleChatModel

    if key and urlsplit(url).username:
        raise ModelError("Give either a key, or a user and password in the base URL, not both.")
    options = {option: value for option, value in options.items() if value is not None}
    own = {"timeout", "default_headers", "temperature", "max_tokens", *BaseChatModel.model_fields}
    settings = {option: options.pop(option) for option in own & options.keys()}
    for option in ("stream", "streaming", "stream_usage"):  # the caller of each request decides
        options.pop(option, None)
    for nested in ("model_kwargs", "extra_body"):  # as ChatOpenAI's users write them
        options.update(options.pop(nested, None) or {})
    return CompatibleChatModel(
        provider=provider,
        model_name=name,
        base_url=url,
        api_key=SecretStr(key) if key else None,
        key_name=key_name,
        options=options,
        **settings,
    )
