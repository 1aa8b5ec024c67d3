"""The OpenAI-compatible servers, as rows of data."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Provider:
    url: str | None
    key_variable: str | None = None
    """`None` for a server of the user's own, which `CALLGATE_BASE_URL` can move."""
    many_vendors: bool = False
    """Each model behind this address may have another maker, with private fields of its own."""
    call_id: re.Pattern[str] = field(default=re.compile(r".{1,40}"))
    tool_choices: Literal["all", "strings", "ignored"] = "all"
    stream_options: bool = True
    strict_turns: bool = False
    """A user's message may not follow a tool's or another of the user's, as in many templates."""
    renamed_options: Mapping[str, str] = field(default_factory=dict)
    when_forced: Mapping[str, Any] = field(default_factory=dict)
    """Added to a request that forces a call."""
    reply_defaults: Mapping[str, Any] = field(default_factory=dict)
    """Fields demanded of each reply in the history, with stand-ins for replies made elsewhere."""
    first_call_defaults: Mapping[str, Any] = field(default_factory=dict)
    """The same, for the first call of each reply."""
    reports_cost: bool = False
    """Its `usage.cost` is in US dollars. That of an unknown server may be in anything."""


_MAX_TOKENS = {"max_completion_tokens": "max_tokens"}

PROVIDERS = {
    "compatible": Provider(None, many_vendors=True),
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
        first_call_defaults={
            "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
        },
    ),
    "groq": Provider("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "llamacpp": Provider("http://localhost:8080/v1", tool_choices="strings", strict_turns=True),
    "lmstudio": Provider("http://localhost:1234/v1", tool_choices="strings", strict_turns=True),
    "mistral": Provider(
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        call_id=re.compile(r"[a-zA-Z0-9]{9}"),
        stream_options=False,
        strict_turns=True,
        renamed_options={**_MAX_TOKENS, "seed": "random_seed"},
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
    "vllm": Provider("http://localhost:8000/v1", strict_turns=True),
}

# Where OpenTelemetry's GenAI conventions spell a provider otherwise than we or LangChain do.
CONVENTIONAL_NAMES = {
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


def reports_cost(provider: str) -> bool:
    return provider in PROVIDERS and PROVIDERS[provider].reports_cost
