"""A saved run as its caller and the model see it."""

from datetime import UTC, datetime

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from callgate._core.json_arguments import copied
from callgate._core.ledger import SavedCall, SavedRun
from callgate._core.output import FINAL_ANSWER
from callgate._core.records import Call, Run
from callgate._core.results import Outcome


def call_view(call: SavedCall, *, outcome: Outcome | None = None) -> Call:
    shown = call.shown if call.approver else None
    view = Call(
        id=call.id,
        name=call.name,
        arguments=copied(call.arguments if shown is None else shown),
        outcome=outcome or ("queued" if call.inner else call.outcome),
        result=call.result.text if call.result else None,
        code=call.result.code if call.result else None,
        seconds=call.seconds,
        attempts=call.attempts,
        description=call.description,
        approver=call.approver,
        approved=call.approved,
        edited=call.edited,
        decided_by=call.decided_by,
    )
    vars(view)["_result"] = call.result
    return view


def result_message(call: SavedCall) -> ToolMessage:
    status = "success" if call.outcome == "ok" else "error"
    text = call.result.text if call.result else ""
    return ToolMessage(text, tool_call_id=call.id, name=call.name, status=status)


def transcript(run: SavedRun) -> list[BaseMessage]:
    """The question, and each reply followed by the results that it has so far."""
    messages: list[BaseMessage] = []
    for message in run.messages:
        messages += [message, *(result_message(c) for c in run.calls_of(message) if c.result)]
    return messages


def answering_call(run: SavedRun) -> SavedCall | None:
    """The call whose result is the answer, where a run was done without a last reply."""
    if run.status != "done" or len(run.messages) < 2:
        return None
    calls = run.calls_of(run.messages[-1])
    return next((call for call in calls if call.name == FINAL_ANSWER), calls[0] if calls else None)


def run_view(run: SavedRun) -> Run:
    last, value = run.messages[-1], None
    output = str(last.text) if isinstance(last, AIMessage) else ""
    if (answer := answering_call(run)) and answer.result:
        output, value = answer.result.text, answer.result.value
        if run.output_type and not answer.result.returned:
            value = run.output_type.read(answer.arguments, answer.shown)
    return Run(
        id=run.id,
        status=run.status,
        reason=run.reason,
        output=output,
        value=value,
        messages=transcript(run),
        calls=[call_view(each) for call in run.calls.values() for each in (call, *call.inner)],
        usage=run.usage,
        model=run.model,
        agent=run.agent,
        user=run.user,
        conversation=run.conversation,
        parent=run.parent,
        created=datetime.fromtimestamp(run.created, UTC),
        seconds=run.seconds,
        abandoned=run.abandoned,
    )
