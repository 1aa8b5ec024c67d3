"""The providers and their quirks, as rows of data."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Provider:
    url: str | None = None
    key_variable: str | None = None
    """`None` for a server of the user's own, which `CALLGATE_BASE_URL` can move."""
    many_vendors: bool = False
    """Each model behind this address may have another maker, with private fields of its own."""
    call_id: re.Pattern[str] = field(default=re.compile(r".{1,40}"))
    tool_choices: Literal["all", "strings", "ignored"] = "all"
    stream_options: bool = True
    strict_turns: bool = False
    """The user and the model take turns, the user first, as many chat templates demand."""
    system_messages: Literal["anywhere", "before_replies", "first", "one"] = "anywhere"
    """Where it takes them. Others move to the start. With "one", blocks become plain text."""
    sees_images: bool = True
    """Where that depends on the model, the server's refusal tells."""
    hides_length: bool = False
    """It ends a reply with "tool_calls" even where the limit on tokens cut the last call."""
    renamed_options: Mapping[str, str | None] = field(default_factory=dict)
    """`None` for one that it refuses, and that a reply can do without."""
    when_forced: Mapping[str, Any] = field(default_factory=dict)
    """Added to a request that forces a call."""
    reply_defaults: Mapping[str, Any] = field(default_factory=dict)
    """Fields demanded of each reply in the history, with stand-ins for replies made elsewhere."""
    first_call_defaults: Mapping[str, Any] = field(default_factory=dict)
    """The same, for the first call of each reply."""
    reports_cost: bool = False
    """Its `usage.cost` is in US dollars. That of an unknown server may be in anything."""


_MAX_TOKENS = {"max_completion_tokens": "max_tokens"}
_TEMPLATED: dict[str, Any] = {"strict_turns": True, "system_messages": "one"}

PROVIDERS = {
    "compatible": Provider(many_vendors=True, hides_length=True),
    "deepseek": Provider(
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        renamed_options=_MAX_TOKENS,
        when_forced={"thinking": {"type": "disabled"}},
        reply_defaults={"reasoning_content": ""},
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        system_messages="one",
        renamed_options=dict.fromkeys(["seed", "frequency_penalty", "top_k", "store"]),
        first_call_defaults={
            "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
        },
    ),
    "groq": Provider("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "llamacpp": Provider("http://localhost:8080/v1", tool_choices="strings", **_TEMPLATED),
    "lmstudio": Provider("http://localhost:1234/v1", tool_choices="strings", **_TEMPLATED),
    "mistral": Provider(
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        call_id=re.compile(r"[a-zA-Z0-9]{9}"),
        stream_options=False,
        renamed_options={**_MAX_TOKENS, "seed": "random_seed"},
        **_TEMPLATED,
    ),
    "ollama": Provider(
        "http://localhost:11434/v1", tool_choices="ignored", renamed_options=_MAX_TOKENS
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        many_vendors=True,
        renamed_options=_MAX_TOKENS,
        reports_cost=True,
    ),
    "vllm": Provider("http://localhost:8000/v1", hides_length=True, **_TEMPLATED),
}
"""Those that the thin client speaks to."""

_PACKAGE = Provider(call_id=re.compile(r"[a-zA-Z0-9_-]{1,40}"))
_PACKAGES = {
    "anthropic": replace(_PACKAGE, system_messages="first"),
    "local": replace(_PACKAGE, sees_images=False),
}

# Where OpenTelemetry's GenAI conventions spell a provider otherwise than we or LangChain do.
_CONVENTIONAL_NAMES = {
    "amazon_bedrock": "aws.bedrock",
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "bedrock_converse": "aws.bedrock",
    "gemini": "gcp.gemini",
    "google_genai": "gcp.gemini",
    "google_vertexai": "gcp.vertex_ai",
    "ibm": "ibm.watsonx.ai",
    "mistral": "mistral_ai",
    "mistralai": "mistral_ai",
    "xai": "x_ai",
}


def row_of(provider: str) -> Provider:
    return PROVIDERS.get(provider) or _PACKAGES.get(provider, _PACKAGE)


def conventional_name(provider: str) -> str:
    return _CONVENTIONAL_NAMES.get(provider, provider)
