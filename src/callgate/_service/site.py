"""What an application says about its site. The runtime shows nothing else of a tool's result."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Protocol, TypeAlias

from callgate import Call, UsageError

LANGUAGES = ("en", "pl")

Text: TypeAlias = str | Mapping[str, str]
"""The same words for everyone, or `{"en": ..., "pl": ...}`."""

Context: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Card:
    """A thing to show beside an answer. Only http and https addresses are used."""

    title: str
    highlight: str = ""
    """A few words that stand out, such as a price or a status."""
    text: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)
    url: str | None = None
    image: str | None = None


@dataclass(frozen=True, kw_only=True)
class Source:
    """Where an answer came from."""

    title: str
    url: str | None = None


@dataclass(frozen=True, kw_only=True)
class InboxItem:
    """Something for staff to deal with. `user` and `conversation` link it to the chat."""

    id: str
    title: Text
    text: Text = ""
    created: datetime | None = None
    """UTC, unless it says otherwise."""
    user: str | None = None
    conversation: str | None = None
    closable: bool = True
    contact: str | None = None
    """What the customer gave, unverified. An address gets a notice of a reply from staff."""


@dataclass(frozen=True, kw_only=True)
class KnownDocument:
    """Something that the assistant answers from, or could."""

    id: str
    kind: Literal["page", "post", "file", "answer", "note"]
    """The owner turns a page or post on and off. A file or answer that is turned off is deleted.

    A note is only a sentence for the owner to read.
    """
    title: str
    text: str = ""
    url: str | None = None
    used: bool = True


class Knowledge(Protocol):
    """What the owner controls in the console. Each method is sync or async.

    The owner reads the message of a `CallgateError`, so write it in `language`.
    """

    def documents(self, language: str) -> Sequence[KnownDocument]: ...
    def use(self, id: str, used: bool, language: str) -> object: ...
    def upload(self, name: str, data: bytes, language: str) -> object: ...
    def answer(self, question: str, text: str) -> object: ...
    def search(self, question: str) -> Sequence[Card]: ...


@dataclass(frozen=True, kw_only=True)
class Site:
    """The look of an agent's chat page, and the application's part in serving it."""

    name: Text = field(default_factory=lambda: {"en": "Assistant", "pl": "Asystent"})
    colour: str = "#4f46e5"
    language: Literal["en", "pl"] | None = None
    """With `None`, the visitor's browser decides."""
    greeting: Text = field(
        default_factory=lambda: {"en": "How can I help?", "pl": "W czym mogę pomóc?"}
    )
    after_refusal: Text = ""
    """Said after the model, or its provider's filter, has refused a message."""
    guests: bool = False
    """Whether anyone who can reach the page may chat, and so use the tools, with no sign-in."""
    status: Mapping[str, Text] = field(default_factory=dict)
    """By tool name: what the page says while that tool runs."""
    show: Callable[[Call, str], Iterable[Card | Source]] | None = None
    """Gets a call that succeeded, and the language. Called at each reload, so it must not wait."""
    inbox: Callable[..., Iterable[InboxItem] | Awaitable[Iterable[InboxItem]]] | None = None
    """If it has the parameters `start` and `limit`, it is asked for only so many items."""
    close: Callable[[str], object] | None = None
    """Gets the id of an inbox item that staff have finished with. Sync or async."""
    labels: Mapping[str, Text] = field(default_factory=dict)
    """What staff read in place of a tool's name, an argument's name, or one of its choices."""
    hand_offs: Collection[str] = ()
    """The tools that pass a matter to staff, so that it does not count as settled without them."""
    found: Callable[[Call], bool | None] | None = None
    """Whether a search found anything, or `None` for another kind of call. It must not wait."""
    knowledge: Knowledge | None = None
    never_forgotten: Text = ""
    """Tells an owner who is about to forget a customer what will stay."""
    identify: Callable[[dict[str, Any]], Context | Awaitable[Context | None] | None] | None = None
    """Gets a valid token's claims. Returns keys to set in the context, or `None` to refuse."""
    adopt: Callable[[str, str], object] | None = None
    """Gets a guest's id and the user that they signed in as, maybe twice. Sync or async."""
    alert: Callable[[str], object] | None = None
    """Gets a warning for the owner, such as that the day's limit is near. Sync or async."""
    jobs: Mapping[Callable[[], object], float] = field(default_factory=dict)
    """Functions, sync or async, and the seconds between their runs. One worker makes each run."""
    hooks: Mapping[str, Callable[[dict[str, Any]], object]] = field(default_factory=dict)
    """By name: what gets the claims of a signed `POST /hooks/NAME`. Sync or async."""
    check: Callable[[], object] | None = None
    """Called before `serve` listens. What it raises stops the start."""

    def __post_init__(self) -> None:
        if not isinstance(self.colour, str) or not re.fullmatch(
            "#([0-9a-fA-F]{3}){1,2}", self.colour
        ):
            raise UsageError(f"A site's colour is written like #0f766e, not {self.colour!r}.")
        if self.language not in (None, *LANGUAGES):
            raise UsageError(f"A site's language is one of {LANGUAGES}, not {self.language!r}.")
        if not isinstance(self.guests, bool):
            raise UsageError(f"A site's guests is True or False, not {self.guests!r}.")
        if not isinstance(self.status, Mapping) or not all(
            map(_is_text, (self.name, self.greeting, self.after_refusal, *self.status.values()))
        ):
            raise UsageError(
                "A site's name, greeting, after_refusal and status for each tool are each a "
                'string, or {"en": ..., "pl": ...}.'
            )
        for name in ("show", "inbox", "close", "found", "identify", "adopt", "alert"):
            if getattr(self, name) is not None and not callable(getattr(self, name)):
                raise UsageError(f"A site's {name} must be a function.")
        if not isinstance(self.jobs, Mapping) or not all(
            callable(job) and isinstance(seconds, int | float) and seconds > 0
            for job, seconds in self.jobs.items()
        ):
            raise UsageError("A site's jobs map functions to seconds, as in {sync: 900}.")
        if not isinstance(self.labels, Mapping) or not all(
            map(_is_text, (self.never_forgotten, *self.labels.values()))
        ):
            raise UsageError(
                "A site's never_forgotten, and each of its labels, is text like its name."
            )
        if isinstance(self.hand_offs, str):
            raise UsageError("A site's hand_offs is a list of tools' names.")
        if not isinstance(self.hooks, Mapping) or not all(map(callable, self.hooks.values())):
            raise UsageError("A site's hooks map names to functions.")
        if self.check is not None and not callable(self.check):
            raise UsageError("A site's check must be a function.")


def in_language(text: Text, language: str) -> str:
    return text if isinstance(text, str) else text.get(language, next(iter(text.values())))


def _is_text(text: object) -> bool:
    if isinstance(text, Mapping):
        return bool(text) and all(isinstance(words, str) for words in text.values())
    return isinstance(text, str)
