"""What a run asks of a backend, and what it may rely on in the reply.

A reply is an `AIMessage` whose `tool_calls` lists every call in the order asked, each with a name,
an object as its arguments and an id that is new to the conversation. It has no
`invalid_tool_calls`. What else the run must know is in its `Remarks`.
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, Protocol, TypedDict

from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langchain_core.runnables import Runnable


@dataclass(frozen=True, kw_only=True)
class Request:
    messages: Sequence[BaseMessage]
    """Shared between steps: a backend copies what it has to change."""
    tools: Sequence[dict[str, Any]]
    """In OpenAI's Chat Completions form, with a tool's LangChain `extras` under "extras".

    One with no "function" is a provider's own, such as its tool search, and is sent as it is.
    """
    tool_choice: str | None
    """`None` for auto, else "none", "required" or a tool's name."""
    parallel_tool_calls: bool
    taken_ids: Set[str]
    """Call ids that the conversation has used."""
    model: Runnable[Any, Any] | None = None
    """Asked in place of the agent's model and its fallbacks, unless it is `Backend.first_model`."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Options for `bind_tools`, as in the `model_settings` of LangChain's middleware."""

    @property
    def functions(self) -> dict[str, dict[str, Any]]:
        """By name, the tools that are not a provider's own."""
        return {t["function"]["name"]: t["function"] for t in self.tools if "function" in t}


class Listener(Protocol):
    """Follows a streamed reply.

    It may also have `reasoning(delta)`, for the model's reasoning, and `heard(size)`, for each
    piece of any kind, with its number of characters.
    """

    def text(self, delta: str) -> None: ...

    def call(self, call: ToolCall) -> None:
        """A call's arguments are complete, and it has the id that it will have in the reply.

        Calls are announced in order, and none after one whose arguments are unreadable.
        """

    def discard(self, reason: str) -> None:
        """What was announced so far is void, and the reply starts again."""


class Pacer(Protocol):
    """Slows many runs down together. An `origin` stands for one provider at one address."""

    async def wait(self, origin: str) -> None:
        """Before each attempt."""

    def slow_down(self, origin: str, seconds: float | None) -> None:
        """A rate limit was reached, and the server asks to wait so long, if it says."""


class Remarks(TypedDict):
    """Kept in a reply's `response_metadata["callgate"]`, and stored with it."""

    provider: str
    model: str
    """The name that the model was asked for by."""
    answered_by: NotRequired[str]
    """The model that the server says answered, else `model`. Older stored replies lack it."""
    cost: NotRequired[str]
    """US dollars, as a decimal, where the server says what it charged."""
    tier: NotRequired[Mapping[str, str]]
    """What changes the price: OpenAI's and Gemini's `service_tier`, Anthropic's `speed`."""
    ending: Literal["stop", "length", "refusal"]
    unreadable: Mapping[str, str]
    """By call id, what to tell the model about arguments that are cut off or not an object."""


def remarks(reply: AIMessage) -> Remarks:
    found: Remarks = reply.response_metadata["callgate"]
    return found


def name_of(tool: Mapping[str, Any]) -> str | None:
    name: str | None = tool.get("function", tool).get("name")
    return name


def choice_of(given: Any) -> str | None:
    """A `tool_choice` in any of LangChain's spellings, as `Request` has it."""
    if isinstance(given, Mapping):
        given = name_of(given) or given.get("type")
    return "required" if given in (True, "any") else None if given == "auto" else given or None


def with_refusal_block(reply: AIMessage) -> AIMessage:
    """LangChain's middleware knows a refusal by its content block."""
    if remarks(reply)["ending"] == "refusal":
        said = [{"type": "text", "text": reply.text}] if reply.text else []
        reply.content = [*said, {"type": "refusal", "refusal": str(reply.text)}]
        reply.response_metadata["output_version"] = "v1"
    return reply
