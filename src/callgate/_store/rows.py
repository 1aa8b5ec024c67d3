"""Runs and calls as rows, and back."""

import hashlib
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from langchain_core.messages import BaseMessage, messages_from_dict, messages_to_dict

from callgate._core.ledger import SavedCall, SavedRun
from callgate._core.output import OutputType
from callgate._core.records import Usage
from callgate._core.results import Outcome, Result, kept_json

_RUN_COLUMNS = ("id", "agent", "conversation", "parent", "created", "offered", "tool_choice")
_PROGRESS_COLUMNS = ("status", "reason", "seconds", "model")
_COUNTS = (
    "requests",
    *(f"{n}_tokens" for n in ("input", "output", "total", "cached", "reasoning")),
)
_CALL_COLUMNS = ("id", "name", "arguments", "outcome", "seconds", "attempts", "deadline")
_DECISION_COLUMNS = ("approved", "edited", "decided_by")
_CALL_DETAILS = ("approver", "description", "twin_of", "child", "shown", "unedited", "once_key")
_VARIABLE_KINDS: dict[str, Any] = {
    "json": lambda value: value,
    "messages": messages_from_dict,
    "decimal": Decimal,
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
}


def conversation_key(agent: str, user: str | None, conversation: str | None) -> str | None:
    if conversation is None:
        return None
    return hashlib.sha256(json.dumps([agent, user, conversation]).encode()).hexdigest()[:32]


def run_row(run: SavedRun) -> dict[str, Any]:
    shape = run.output_type
    options = {
        "output_type": shape and [shape.module, shape.name, shape.parameters],
        "return_direct": run.return_direct,
        "writes_in_turn": run.writes_in_turn,
        "user_is_uuid": isinstance(run.context.get("user"), UUID),
    }
    return {
        **{name: getattr(run, name) for name in _RUN_COLUMNS},
        "user_id": run.user,
        "conversation_key": conversation_key(run.agent, run.user, run.conversation),
        "options": {name: value for name, value in options.items() if value} or None,
        "variables": {name: _variable(value) for name, value in run.variables.items()} or None,
        **progress_row(run),
    }


def progress_row(run: SavedRun) -> dict[str, Any]:
    """The columns that change as a run goes on."""
    context, unstored = split_storable(run.context, run.unstored)
    # LangChain's configurable models take their key this way, as a plain string.
    config = {k: object() if str(k).endswith("api_key") else v for k, v in run.configurable.items()}
    configurable, unstored_config = split_storable(config, run.unstored_config)
    return {
        **{name: getattr(run, name) for name in _PROGRESS_COLUMNS},
        **{name: getattr(run.usage, name) for name in _COUNTS},
        "cost": None if run.usage.cost is None else str(run.usage.cost),
        "call_count": len(run.calls),
        "context": context,
        "unstored": unstored or None,
        "configurable": configurable or None,
        "unstored_config": unstored_config or None,
        "context_window": run.window,
        "age": time.time() - run.created,
        **({"variables": None} if run.has_ended else {}),
    }


def split_storable(given: dict[str, Any], missing: list[str]) -> tuple[dict[str, Any], list[str]]:
    """What can be stored, and the keys of the rest."""
    stored: dict[str, Any] = {}
    unstored = [key for key in missing if key not in given]
    for key, value in given.items():
        try:
            stored |= _storable({key: value})
        except (TypeError, RecursionError):
            unstored.append(str(key))
    return stored, unstored


def saved_run(row: Mapping[Any, Any]) -> SavedRun:
    options, context = row["options"] or {}, row["context"]
    if options.get("user_is_uuid") and "user" in context:
        context["user"] = UUID(context["user"])
    return SavedRun(
        **{name: row[name] for name in (*_RUN_COLUMNS, *_PROGRESS_COLUMNS, "takeovers")},
        user=row["user_id"],
        context=context,
        unstored=row["unstored"] or [],
        configurable=row["configurable"] or {},
        unstored_config=row["unstored_config"] or [],
        window=row["context_window"],
        writes_in_turn=options.get("writes_in_turn", False),
        variables={
            n: _VARIABLE_KINDS[kind](v) for n, (kind, v) in (row["variables"] or {}).items()
        },
        output_type=OutputType(*options["output_type"]) if "output_type" in options else None,
        return_direct=options.get("return_direct", False),
        usage=Usage(
            **{name: row[name] for name in _COUNTS},
            cost=None if row["cost"] is None else Decimal(row["cost"]),
        ),
    )


def call_row(call: SavedCall) -> dict[str, Any]:
    details = {name: getattr(call, name) for name in _CALL_DETAILS}
    details["inner"] = [call_row(inner) for inner in call.inner]
    if result := call.result:
        value = result.value_json
        if value is None and result.notes:
            value = kept_json(json.dumps(result.body))
        details |= {
            "code": result.code,
            "in_doubt": result.in_doubt,
            "command": result.command,
            "value": value == result.text or value,  # mostly the same, and then stored once
            "artifact": result.artifact_json != "null" and result.artifact_json,
        }
    return {
        **{name: getattr(call, name) for name in (*_CALL_COLUMNS, *_DECISION_COLUMNS)},
        "result": result.text if result else None,
        "details": {name: value for name, value in details.items() if value or value == {}},
    }


def saved_call(row: Mapping[Any, Any]) -> SavedCall:
    text, details = row["result"], row["details"]
    if details is None:
        details = _details_of_format_0002(row["outcome"], text)
    call = SavedCall(
        **{name: row[name] for name in (*_CALL_COLUMNS, *_DECISION_COLUMNS)},
        **{name: details.get(name) for name in _CALL_DETAILS},
        inner=[saved_call(inner) for inner in details.get("inner", ())],
    )
    if text is not None:
        call.result = Result(
            call.outcome,
            text,
            code=details.get("code"),
            in_doubt=details.get("in_doubt", False),
            value_json=text if details.get("value") is True else details.get("value"),
            command=details.get("command"),
            artifact_json=details.get("artifact", "null"),
        )
    return call


def _details_of_format_0002(outcome: Outcome, text: str | None) -> dict[str, Any]:
    """That format kept only the text that the model read."""
    if text is None:
        return {"approver": "staff" if outcome == "pending" else None}
    data = None
    with suppress(ValueError, RecursionError):
        data = json.loads(text)
    if outcome == "ok":
        return {"value": isinstance(data, dict | list)}
    code = data.get("code") if isinstance(data, dict) else None
    broke = code == "INTERNAL_ERROR" and "maybe after taking effect" in text
    return {"code": code, "in_doubt": broke or outcome == "unknown"}


def _variable(value: Any) -> tuple[str, Any]:
    if isinstance(value, list) and value and isinstance(value[0], BaseMessage):
        return "messages", messages_to_dict(value)
    for kind in (Decimal, datetime, date):
        if isinstance(value, kind):
            return kind.__name__.lower(), str(value)
    return "json", value


def _storable(value: object) -> Any:
    """Only the types named here, so that a `SecretStr` or a client object is never written."""
    match value:
        case None | str() | int() | float():
            return value
        case Decimal() | UUID():
            return str(value)
        case date():
            return value.isoformat()
        case list() | tuple() | set() | frozenset():
            return [_storable(item) for item in value]
        case Mapping() if all(isinstance(key, str) for key in value):
            return {key: _storable(item) for key, item in value.items()}
    raise TypeError
