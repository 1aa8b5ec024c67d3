"""Reading a request's body, at a cost that its sender cannot raise, and writing a reply's."""

import asyncio
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from callgate._service.refusals import RefusedError, invalid

Id = Annotated[str, Field(min_length=1, max_length=400)]
BodyT = TypeVar("BodyT", bound=BaseModel)

MOST_BYTES = 2_000_000  # an AG-UI client sends the whole conversation each time
MOST_VALUES = 100_000
_SECONDS = 30


async def read(request: Request, model: type[BodyT], most: int = MOST_BYTES) -> BodyT:
    """The body. Requiring JSON's type makes a browser ask before another site can post.

    A list in `model` needs `fail_fast`, or else an error is built for each of its items.
    """
    if request.headers.get("content-type", "").partition(";")[0].lower() != "application/json":
        raise RefusedError(415, "not_json")
    body = bytearray()
    try:
        async with asyncio.timeout(_SECONDS):
            async for chunk in request.stream():
                body += chunk
                request.state.body_bytes = len(body)
                if len(body) > most:
                    raise RefusedError(413, "too_large", most=most)
    except (TimeoutError, ClientDisconnect):
        raise RefusedError(408, "invalid", problem="the body did not arrive") from None
    # Parsing costs by the value, not the byte. Every value but the outermost follows one of these.
    if sum(map(body.count, b",[{")) > MOST_VALUES:
        raise RefusedError(413, "too_many_values", most=MOST_VALUES)
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise invalid(error) from None


def read_query(request: Request, model: type[BodyT]) -> BodyT:
    try:
        return model.model_validate(dict(request.query_params))
    except ValidationError as error:
        raise invalid(error) from None


def json_response(value: object) -> Response:
    body = to_json(value, by_alias=True, fallback=str, inf_nan_mode="null")
    return Response(body, 200, {"Cache-Control": "no-store"}, "application/json")
