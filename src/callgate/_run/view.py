"""A saved run as its caller and the model see it."""

from copy import deepcopy

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from callgate._core.ledger import SavedCall, SavedRun
from callgate._core.records import Call, Outcome, Run


def call_view(call: SavedCall, *, outcome: Outcome | None = None) -> Call:
    return Call(
        id=call.id,
        name=call.name,
        arguments=deepcopy(call.arguments),  # a caller's edit must not reach what was approved
        outcome=outcome or call.outcome,
        result=call.result,
        seconds=call.seconds,
        attempts=call.attempts,
    )


def result_message(call: SavedCall) -> ToolMessage:
    status = "success" if call.outcome == "ok" else "error"
    return ToolMessage(call.result or "", tool_call_id=call.id, name=call.name, status=status)


def calls_of(run: SavedRun, message: BaseMessage) -> list[SavedCall]:
    asked = message.tool_calls if isinstance(message, AIMessage) else []
    return [run.calls[str(call["id"])] for call in asked]


def transcript(run: SavedRun) -> list[BaseMessage]:
    """The question, and each reply followed by the results that it has so far."""
    messages: list[BaseMessage] = []
    for message in run.messages:
        messages.append(message)
        messages += [result_message(c) for c in calls_of(run, message) if c.result is not None]
    return messages


def run_view(run: SavedRun) -> Run:
    last = run.messages[-1]
    return Run(
        id=run.id,
        status=run.status,
        reason=run.reason,
        output=str(last.text) if isinstance(last, AIMessage) else "",
        messages=transcript(run),
        calls=[call_view(call) for call in run.calls.values()],
        usage=run.usage,
    )
