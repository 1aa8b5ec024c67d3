"""Approval as an interrupt, with the request and decisions of `HumanInTheLoopMiddleware`."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from langgraph.types import interrupt
from pydantic import AfterValidator, BaseModel, Discriminator

from callgate._core.ledger import SavedCall
from callgate._core.records import Approve, Decision, Decline
from callgate._core.schema import Json

_ALLOWED = ["approve", "edit", "reject"]


class _Approve(BaseModel):
    type: Literal["approve"]


class _Reject(BaseModel):
    type: Literal["reject"]
    message: str | None = None


class _Action(BaseModel):
    name: str
    args: Json


class _Edit(BaseModel):
    type: Literal["edit"]
    edited_action: _Action


class _Response(BaseModel):
    decisions: list[Annotated[_Approve | _Edit | _Reject, Discriminator("type")]]


def question_about(call: SavedCall) -> Json:
    """As plain data, for the graph's state."""
    said = f"Run {call.name} with {json.dumps(call.shown, ensure_ascii=False)}?"
    kept = {"name": call.name, "arguments": call.arguments, "shown": call.shown}
    return kept | {"description": call.description or said}


def ask(questions: Sequence[Json]) -> list[Json]:
    """Each question with its `decision`. The first time round, this raises the interrupt."""
    request = {
        "action_requests": [
            {"name": q["name"], "args": q["shown"], "description": q["description"]}
            for q in questions
        ],
        "review_configs": [
            {"action_name": q["name"], "allowed_decisions": _ALLOWED} for q in questions
        ],
    }

    def check(response: _Response) -> _Response:
        if len(response.decisions) != len(questions):
            raise ValueError(f"Give one decision for each action: {len(questions)}.")
        for question, decision in zip(questions, response.decisions, strict=True):
            if isinstance(decision, _Edit) and decision.edited_action.name != question["name"]:
                raise ValueError("An edit can change a call's arguments, and not its tool.")
        return response

    # LangGraph stores a resume's value for good, unless it fails this schema.
    schema: Any = Annotated[_Response, AfterValidator(check)]
    decisions = interrupt(request, response_schema=schema).model_dump()["decisions"]
    return [q | {"decision": d} for q, d in zip(questions, decisions, strict=True)]


def is_rejection(answered: Json) -> bool:
    return bool(answered["decision"]["type"] == "reject")


def decision_of(answered: Json) -> Decision:
    given = answered["decision"]
    if is_rejection(answered):
        return Decline(given["message"] or "")
    return Approve(given["edited_action"]["args"] if given["type"] == "edit" else None)
