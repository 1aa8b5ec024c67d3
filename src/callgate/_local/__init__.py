"""`local`: a small model that llama.cpp runs on this machine, with no key."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import ValidationError

from callgate import ModelError
from callgate._local import files
from callgate._local.chat import EmbeddedChatModel


def load(name: str | None, **options: Any) -> BaseChatModel:
    """Downloads and starts nothing: the first request does."""
    try:
        return EmbeddedChatModel(model=files.resolve(name or files.DEFAULT), **options)
    except ValidationError as error:
        first = error.errors()[0]
        raise ModelError(
            f"Bad option {first['loc'][0]!r} for 'local': {first['msg']}. "
            "It takes temperature, max_tokens, context_tokens and threads."
        ) from None
