"""What went wrong with a request: whether to try again, and what to tell the user."""

import json
import random
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

from langchain_core import exceptions as langchain
from pydantic import BaseModel, ValidationError

from callgate._errors import ModelError, TooLongError

RETRIES = 3
FIRST_WAIT = 0.5
LONGEST_WAIT = 60.0
TIMEOUT = 600.0
LONGEST_ATTEMPT = 1800.0
"""Seconds for a whole reply, as a chat model may have no timeout, or one for silences alone."""
MAX_BODY_BYTES = 16 * 2**20
MAX_STREAM_BYTES = 64 * 2**20
"""A stream wraps each token in a few hundred bytes."""

_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits)|credit[_ ]balance|(spend|usage)_limit_exceeded", re.I
)
_BAD_KEY = re.compile(r"invalid_api_key|authentication_error|API.key.(not valid|invalid)", re.I)
_OVERFLOW = re.compile(
    r"context[_ ](length|size|window|limit)"  # OpenAI, Mistral, Ollama, llama.cpp, LM Studio
    r"|(prompt|input) (is )?too long|exceed the configured limit"  # Anthropic, Bedrock, OpenAI
    r"|input token count.{0,40}exceeds"  # Gemini
    r"|maximum (model|prompt|allowed input) length|model token limit"  # vLLM, xAI, Kimi
    r"|reduce the length of the (messages|prompt|input)|too many (input )?tokens"  # Groq, Cohere
    r"|content'?: string too long",  # OpenAI, of one message
    re.I,
)
_NEVER_WITHIN_RATE = re.compile(r"request too large for", re.I)
_BAD_CALL = re.compile(
    r"tool_use_failed|output_parse_failed|(error parsing|failed to parse) tool call", re.I
)
_BAD_IMAGE = re.compile(
    r"(?<![a-z_])(invalid_)?image|multi-?modal|support vision|content must be a string", re.I
)
_FILTER_CODE = re.compile(r"content_filter|\w+_policy(_violation)?|data_inspection_failed")
_FILTER_WORDS = re.compile(
    r"content (filtering|management) polic"  # Anthropic, Azure
    r"|(prompt|input|content) was flagged|for safety reasons"  # OpenAI, OpenRouter
    r"|content exists risk|prohibited_content",  # DeepSeek, Gemini
    re.I,
)
_STALE_REASONING = re.compile(
    r"signature.{0,10} in .{0,10}thinking|thinking.{0,60}cannot be modified"  # Anthropic
    r"|invalid_encrypted_content|without its required|item with id .rs_"  # OpenAI
    r"|(invalid|corrupted) thought.signature|thought.signature is not valid",  # Gemini
    re.I,
)
_LIMIT = re.compile(
    r"> ?(\d{3,9})\b"  # Anthropic
    r"|(\d{3,9}) maximum context length"  # Mistral
    r"|(?:(?:context|model|prompt|input) (?:length|size|window)|configured limit|token limit"
    r"|tokens allowed|n_ctx)(?: is| of)?(?: only)?[:= (]+(\d{3,9})\b",
    re.I,
)
# langchain-openai raises the error of a Responses stream as a `ValueError` of these forms.
_RESPONSES_ERROR = re.compile(
    r"(?:ResponseError\(code='|(?=[a-z]+_))(\w+)(?:', message=|: )(.*)", re.S
)


class ContextTooLongError(TooLongError, langchain.ContextOverflowError):
    """LangChain's summarisation middleware knows it by its second base."""

    def __init__(self, message: str, *, limit: int | None = None) -> None:
        super().__init__(message)
        self.limit = limit
        """The tokens that the model takes, where the server said so."""


class FilteredError(ModelError):
    """A content filter blocked the request or the reply."""


class StaleReasoningError(ModelError):
    """Earlier reasoning is refused. Claude's is valid only while all before it is unchanged."""


class TransientError(ModelError):
    """The same request may work later: after `wait` seconds, where the server said so."""

    def __init__(self, message: str, *, wait: float | None = None, status: int = 0) -> None:
        super().__init__(message)
        self.wait = wait
        self.status = status


class EmptyReplyError(TransientError):
    """The model said nothing, and called nothing."""


class MistakeError(ModelError):
    """The model's reply, `said`, is of no use. It may do better once it has read `feedback`."""

    def __init__(self, message: str, *, feedback: str, said: str = "") -> None:
        super().__init__(message)
        self.feedback = feedback
        self.said = said


class BadRequestError(ModelError):
    """The server does not take the request as it is written."""


class ChoiceRefusedError(ModelError):
    """The model does not take this `tool_choice`, as is common with thinking on."""


class ImageRefusedError(ModelError):
    """If the request held images, the model takes none, or not one of these."""


def backoff(retry: int) -> float:
    """Seconds to wait before retry number `retry`, counted from 0."""
    return FIRST_WAIT * 2.0 ** min(retry, 4) * random.uniform(0.75, 1)


@dataclass(frozen=True)
class Diagnosis:
    """Turns one backend's failures into errors that are fit to show."""

    key_name: str = "the API key"
    secrets: tuple[str, ...] = field(default=(), repr=False)

    def of_response(
        self, status: int, body: object, headers: Mapping[str, str] | None = None
    ) -> ModelError:
        """Under status 200, which is also that of an error in a stream, the body's code counts."""
        error, headers = _error_in(body), headers or {}
        if status == 200:
            status = _inner_status(error)
        said = self.quote(_words(error))
        clues = f"{error.get('code')} {error.get('type')} {said}"
        detail = f"(HTTP {status}: {said})" if status else f"({said})"
        if _BAD_CALL.search(clues):  # first, as it can quote the model's own words
            return bad_call(said, str(error.get("failed_generation") or ""))
        if status == 402 or _NO_CREDIT.search(clues):
            return ModelError(f"the account has no credit left {detail}. Top it up, then resume.")
        if status == 401 or _BAD_KEY.search(clues):
            return ModelError(f"the key was refused {detail}. Check {self.key_name}.")
        if _FILTER_CODE.fullmatch(str(error.get("code"))) or _FILTER_WORDS.search(clues):
            return FilteredError(f"a content filter blocked the request {detail}.")
        if status == 403:
            return ModelError(f"access was denied {detail}. Check what {self.key_name} may use.")
        if 300 <= status < 400:
            return ModelError(f"HTTP {status} redirects, which is not followed. Fix the base URL.")
        if _STALE_REASONING.search(clues):
            return StaleReasoningError(f"the request was refused {detail}.")
        # A rate limit speaks of tokens too. Waiting helps, unless one request alone exceeds it.
        if status == 413 or (_NEVER_WITHIN_RATE if status == 429 else _OVERFLOW).search(clues):
            return _overflow(detail, f"n_ctx={error.get('n_ctx')} {_words(error)}")
        if status in (400, 404, 422) and "tool_choice" in clues:  # 404 is OpenRouter's
            return ChoiceRefusedError(f"the request was refused {detail}.")
        if "image input" in clues or (status in (400, 415, 422) and _BAD_IMAGE.search(clues)):
            return ImageRefusedError(f"the request was refused {detail}.")
        if status == 404:
            return ModelError(f"not found {detail}. Check the model's name and the base URL.")
        advice = headers.get("x-should-retry")
        passing = status in (0, 408, 409, 429) or status >= 500
        problem = "the server failed" if passing else "the request was refused"
        message = f"{'the rate limit was reached' if status == 429 else problem} {detail}."
        if advice == "true" or (passing and advice != "false"):
            return TransientError(message, wait=_retry_after(headers, error), status=status)
        return BadRequestError(message) if status in (400, 422) else ModelError(message)

    def of_exception(self, error: Exception) -> ModelError:
        """For whatever a LangChain chat model, or the SDK under it, may raise."""
        for ours in (error, error.__cause__):
            if isinstance(ours, ModelError):
                return ours
        detail = f"({self.quote(f'{type(error).__name__}: {error}').removesuffix(':')})"
        if isinstance(error, langchain.ContextOverflowError):
            return _overflow(detail, str(error))
        if isinstance(error, langchain.ModelRefusalError):
            return FilteredError(f"the model refused {detail}.")
        response = getattr(error, "response", None)
        status = getattr(error, "status_code", None) or getattr(response, "status_code", None)
        body = getattr(error, "body", None)
        if error.args and isinstance(error.args[0], dict | BaseModel):  # an error in a 200
            body = body or dict(error.args[0])
        elif type(error) is ValueError and (coded := _RESPONSES_ERROR.match(str(error))):
            body = {"code": coded[1], "message": coded[2]}
        if isinstance(status, int) or isinstance(body, dict):
            status = status if isinstance(status, int) else 200
            return self.of_response(status, body or str(error), getattr(response, "headers", None))
        if _NO_CREDIT.search(detail):
            return self.of_response(402, str(error))
        if _STALE_REASONING.search(detail):
            return StaleReasoningError(f"the request was refused {detail}.")
        if _OVERFLOW.search(detail) and "throttl" not in detail.lower():
            return _overflow(detail, str(error))
        # By name, so that no HTTP library has to be imported for its exceptions.
        families = {kind.__name__ for kind in type(error).__mro__}
        if families & {"ConnectionError", "TimeoutError", "TransportError", "APIConnectionError"}:
            return TransientError(f"the connection failed {detail}. Check the network and the URL.")
        garbled = isinstance(error, json.JSONDecodeError) or "No generation chunks" in detail
        if garbled or getattr(error, "is_retryable", False):
            return TransientError(f"the server failed {detail}.")
        if isinstance(error, RuntimeError) and "event loop" in str(error).lower():
            # An SDK's own client reused a connection of another loop, and has now dropped it.
            return TransientError(f"the connection failed {detail}.", wait=0)
        if getattr(error, "title", None) == "AIMessage":  # pydantic, on arguments that are a list
            return bad_call("the arguments must be a JSON object")
        fault = ModelError(f"the model failed {detail}.")
        if not any(secret in str(error) for secret in self.secrets):
            fault.__cause__ = error  # probably a bug, and its traceback helps
        return fault

    def of_setting_up(self, error: Exception) -> str:
        if isinstance(error, ValidationError):  # its own text quotes the input, key and all
            problems = (" ".join([*map(str, each["loc"]), each["msg"]]) for each in error.errors())
            return self.quote("; ".join(problems))
        return self.quote(str(error))

    def quote(self, text: str) -> str:
        """A server's words as one short line, with no key and no terminal codes."""
        for secret in self.secrets:
            edge = r"\b" if len(secret) < 8 else ""  # a placeholder such as "x" is in many words
            text = re.sub(edge + re.escape(secret) + edge, "***", text)
        text = re.sub(r"\bsk-[\w*-]{8,}", "***", text[:2000])
        line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
        return line if len(line) <= 400 else f"{line[:400]}…"


def reworded(fault: ModelError, message: str) -> ModelError:
    """Keeps what a caller can act on: that the request is too long, or that waiting may help."""
    if isinstance(fault, TransientError):
        return TransientError(message, wait=fault.wait, status=fault.status)
    if isinstance(fault, TooLongError):
        return ContextTooLongError(message, limit=getattr(fault, "limit", None))
    return ModelError(message)


def for_middleware(fault: ModelError) -> ModelError:
    """In our words, but also of the model's own class, by which middleware picks what to catch."""
    original = fault.original
    if original is None or isinstance(original, ModelError):
        return fault
    try:
        kinds: Any = type(fault), type(original)
        both: ModelError = Exception.__new__(_both(*kinds))
    except TypeError:  # a class that allows no such mix
        return fault
    vars(both).update(vars(original) | vars(fault), plain=fault)
    both.args = fault.args
    return both


@cache
def _both(ours: type, theirs: type) -> Any:
    return type(ours.__name__, (ours, theirs), {"__str__": Exception.__str__})


def bad_call(problem: str, said: str = "") -> MistakeError:
    return MistakeError(
        f"the model kept making invalid tool calls ({problem}). Try another model.",
        feedback=f"Your tool call was rejected and did not run: {problem}. Correct it, or answer.",
        said=said,
    )


def too_large(limit: int) -> ModelError:
    return ModelError(f"the reply is too large: over {limit // 2**20} MiB.")


def _overflow(detail: str, said: str) -> TooLongError:
    stated = _LIMIT.search(said[:2000])
    return ContextTooLongError(
        f"the conversation does not fit the model's context {detail}. "
        "Lower Limits.history_tokens or Limits.result_chars.",
        limit=int(next(filter(None, stated.groups()))) if stated else None,
    )


def _error_in(body: object) -> Mapping[str, Any]:
    if isinstance(body, list) and body:  # Gemini
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
    return body if isinstance(body, dict) else {"message": body}


def _words(error: Mapping[str, Any]) -> str:
    words = str(error.get("message") or error.get("detail") or error.get("code") or "no details")
    metadata = error.get("metadata")  # OpenRouter keeps the host's own words here
    if isinstance(metadata, dict) and metadata.get("raw"):
        return f"{words}: {metadata['raw']}"
    return words


def _inner_status(error: Mapping[str, Any]) -> int:
    for key in ("status_code", "code", "status"):
        if re.fullmatch(r"[45]\d\d", str(error.get(key))):
            return int(error[key])
    code = str(error.get("code"))
    if code == "rate_limit_exceeded":
        return 429
    # Responses gives a code alone, and these blame the request.
    lasting = re.search(r"^invalid_|image|_mismatch$", code)
    return 400 if lasting or error.get("type") == "invalid_request_error" else 0


def _retry_after(headers: Mapping[str, str], error: Mapping[str, Any]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    delay = re.search(r"'retryDelay': '(\d+(?:\.\d+)?)s'", str(error.get("details")))  # Gemini
    return float(delay[1]) if delay else None
