"""What an application tells the embedded model through LangChain's `metadata`."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from callgate import ModelError


class Sentences(BaseModel):
    """The application's own answers in one language."""

    model_config = ConfigDict(extra="forbid")

    replies: dict[str, str] = {}
    """Answers that need no tool, by a name that tells the model when to pick them."""
    results: Callable[[list[dict[str, Any]]], str | None] | None = None
    """Makes the answer from a turn's calls. It is not given the question."""


class Hints(BaseModel):
    sentences: dict[str, Sentences] = Field(default={}, alias="local_sentences")
    """By ISO 639-1 language code."""
    lookups: dict[str, list[str]] = Field(default={}, alias="local_lookups")
    """By argument: the tools of which one is called instead, when the model makes its value up."""

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(metadata)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise ModelError(f"Bad metadata {place}: {first['msg']}.") from None

    def sentences_for(self, questions: Sequence[str]) -> Sentences:
        """Those in the last question's language, of English and the languages that have some."""
        if not self.sentences or not questions:
            return Sentences()
        import py3langid  # type: ignore[import-untyped]  # here, since it loads numpy

        words = questions[-1].split()
        if len(words) <= 2:  # too short to judge alone
            words = " ".join(questions[-2:]).split()
        without_names = (word for n, word in enumerate(words) if not (n and word.istitle()))
        scores = dict(py3langid.rank(" ".join(without_names)))
        language = max(["en", *self.sentences], key=lambda code: scores.get(code, -math.inf))
        return self.sentences.get(language) or Sentences()
