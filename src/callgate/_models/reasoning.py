"""Reasoning that comes in a reply's text, because the server has no parser that takes it out."""

import re
from typing import Literal, NamedTuple

from callgate._models.tags import first_unquoted, undecided_from

# Makers put their own name before the word, as in <seed:think> and <longcat_think>.
_THINK = r"(?:\w{1,20}[:|_])?think(?:_[a-z]{1,10})?"
_XML_OPENER = re.compile(rf"<({_THINK}|thinking|thought|reasoning)>")
_REASONING = {
    "[THINK]": "[/THINK]",  # Mistral
    "◁think▷": "◁/think▷",  # Kimi
    "<|channel>thought": "<channel|>",  # Gemma
    "<|START_THINKING|>": "<|END_THINKING|>",  # Command
    "<|inner_prefix|>": "<|inner_suffix|>",  # Apertus
}
_ANSWERS = {"<|START_RESPONSE|>": "<|END_RESPONSE|>", "<|START_TEXT|>": "<|END_TEXT|>"}  # Command

# In gpt-oss's Harmony format, a reply is a row of messages, each with a header that names its kind.
_HARMONY_STARTS = ("<|start|>", "<|channel|>")
_HARMONY_ENDS = ("<|end|>", "<|return|>", "<|call|>", *_HARMONY_STARTS)
# A server that drops special tokens leaves "analysisThey want a price.assistantfinalIt is 5."
_BARE_HARMONY = re.compile("analysis(?=[A-Z])")
_BARE_HARMONY_ENDS = ("assistantfinal", "assistantcommentary")

_OPENERS = (*_REASONING, *_ANSWERS, *_HARMONY_STARTS)
_CLOSER = "|".join([f"</{_THINK}>", *map(re.escape, [*_REASONING.values(), *_BARE_HARMONY_ENDS])])
_LONE_CLOSER = re.compile(
    rf"""(?<![ '"])(?:{_CLOSER})|(?:{_CLOSER})(?=\n)"""
    r"|(?<![ '\"])(?:<\|end\|>)?(?=<\|start\|>assistant|<\|channel\|>)"
)
_LONGEST_INDENT = 200


class Split(NamedTuple):
    reasoning: str
    answer: str
    closer: str = ""
    """The tag that ended the reasoning, if the chat template had opened it."""


class _Section(NamedTuple):
    kind: Literal["reasoning", "answer", "header"]
    closers: tuple[str, ...]


_HEADER = _Section("header", ("<|message|>",))
_REST = _Section("answer", ())


class Splitter:
    """Parts streamed text into the reasoning that it opens with, and the answer.

    With a `closer`, the text is taken to start inside the reasoning.
    """

    def __init__(self, closer: str = "") -> None:
        self._section = _Section("reasoning", (closer,)) if closer else None
        self._held = ""
        self._header: list[str] = []
        self._after_markup = False

    def feed(self, delta: str, *, last: bool = False) -> Split:
        if self._section is _REST:
            return Split("", delta)
        parts: dict[str, list[str]] = {"reasoning": [], "answer": [], "header": self._header}
        text, at = self._held + delta, 0
        while True:
            if self._section is None:
                at = self._open(text, at, last=last)
            if self._section is None:
                break
            kind, closers = self._section
            found = closers and re.compile("|".join(map(re.escape, closers))).search(text, at)
            if not found:
                end = len(text) if last or not closers else max(at, undecided_from(text, closers))
                parts[kind].append(text[at:end])
                at = end
                break
            parts[kind].append(text[at : found.start()])
            at, self._after_markup = found.end(), True
            if kind == "header":
                parts["answer"].append(self._open_message())
            else:
                self._section = _HEADER if closers is _HARMONY_ENDS else None
        self._held = text[at:]
        if last and not re.search(
            r"<\||^\s*(assistant|analysis|commentary)", "".join(self._header)
        ):
            parts["answer"] += self._header  # no header after all, but an answer without one
        return Split("".join(parts["reasoning"]), "".join(parts["answer"]))

    def _open(self, text: str, at: int, *, last: bool) -> int:
        """Start the section that `text[at:]` opens, if that can be told yet. Returns its start."""
        ahead = text[at : at + 2 * _LONGEST_INDENT]
        start = ahead.lstrip()
        indent = len(ahead) - len(start)
        opener = next((each for each in _OPENERS if start.startswith(each)), "")
        if xml := _XML_OPENER.match(start):
            opener, self._section = xml[0], _Section("reasoning", (f"</{xml[1]}>",))
        elif opener in _REASONING:
            self._section = _Section("reasoning", (_REASONING[opener],))
        elif opener in _ANSWERS:
            self._section = _Section("answer", (_ANSWERS[opener],))
        elif opener:
            self._section = _HEADER
        elif not last and (bare := _BARE_HARMONY.match(start)):  # a guess, which `split` corrects
            opener, self._section = bare[0], _Section("reasoning", _BARE_HARMONY_ENDS)
        elif last or indent > _LONGEST_INDENT or undecided_from(start, (*_OPENERS, "analysis")):
            self._section = _REST
        return at + indent + len(opener) if opener or self._after_markup else at

    def _open_message(self) -> str:
        """Start a Harmony message. Returns the start of a call, as `written_calls` reads it."""
        header = "".join(self._header)
        self._header.clear()
        tool = re.search(r"\bto=(?:functions\.)?(?!user\b|self\b)([\w.-]+)", header)
        answers = tool or re.search(r"final|\bto=user\b", header)
        self._section = _Section("answer" if answers else "reasoning", _HARMONY_ENDS)
        return f"<|tool_call|><function={tool[1]}>" if tool else ""


def split(text: str) -> Split:
    """A whole reply. Tags further on in an answer are quoted ones, and stay."""
    parts = Splitter().feed(text, last=True)
    # Some chat templates open the reasoning themselves, so that the reply has only its end.
    end = parts.answer == text and first_unquoted(_LONE_CLOSER, text)
    if not end or _XML_OPENER.search(before := text[: end.start()]):
        return parts
    rest = Splitter().feed(text[end.end() :].lstrip(), last=True)
    if bare := _BARE_HARMONY.match(before):
        return Split(before[bare.end() :] + rest.reasoning, rest.answer)
    return Split(before + rest.reasoning, rest.answer, end[0])
