"""Reasoning that comes in a reply's text, because the server has no parser that takes it out."""

import re

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "[THINK]": "[/THINK]",
}
_LONGEST_INDENT = 200
_UNQUOTED_END = re.compile(r"""(?<![ `'"])</think>|</think>\n""")


class AnswerFilter:
    """Lets streamed text through, less the reasoning that it opens with."""

    def __init__(self) -> None:
        self._held = ""  # may be the start of a tag
        self._closer = ""  # awaited while inside reasoning
        self._reasoned = False
        self._answering = False

    @property
    def rest(self) -> str:
        """What is still to be let through if the text ends here."""
        return "" if self._closer else self._held

    def let_through(self, delta: str) -> str:
        if self._answering:
            return delta
        text, self._held = self._held + delta, ""
        while True:
            if self._closer:
                if (end := text.find(self._closer)) < 0:
                    self._held = text[-len(self._closer) :]
                    return ""
                text, self._closer, self._reasoned = text[end + len(self._closer) :], "", True
            start = text.lstrip()
            if not (opener := next((tag for tag in _TAGS if start.startswith(tag)), "")):
                break
            text, self._closer = start[len(opener) :], _TAGS[opener]
        text = start if self._reasoned else text
        if len(text) < _LONGEST_INDENT and any(tag.startswith(start) for tag in _TAGS):
            self._held = text
            return ""
        self._answering = True
        return text


def answer_in(text: str) -> str:
    """A whole reply without its reasoning. Tags further on are quoted ones, and stay."""
    # Some chat templates open the tag themselves, so that the reply has only its end.
    if (end := _UNQUOTED_END.search(text)) and "<think>" not in text[: end.start()]:
        text = f"<think>{text[end.start() :]}"
    stream = AnswerFilter()
    return stream.let_through(text) + stream.rest
