"""Where a run with middleware begins: from the state that its conversation's last turn left."""

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from callgate._core.ledger import Ledger, SavedCall, SavedRun
from callgate._core.results import INTERRUPTED
from callgate._core.view import answering_call, result_message
from callgate._run.conversation import as_turn, runs_before, turns_of
from callgate._run.middleware.checkpoints import GraphState, Notes
from callgate._run.window import MIDDLEWARE, as_if_grown, room_for_history, within


def beginning(
    ledger: Ledger, run: SavedRun, model: str, most: int | None, refused: int | None
) -> tuple[GraphState, list[BaseMessage]]:
    """The state to go on from, and the earlier messages that it is to have. Sets `run.window`."""
    state, turns = GraphState(), turns_of(run.variables.get("chat_history", ()))
    for n, earlier in enumerate(runs_before(ledger, run) if run.conversation is not None else ()):
        basis = (earlier.window or {}).get("basis", [None])
        if earlier.window and not n and basis == [MIDDLEWARE, model]:
            refused = earlier.window["refused"]
        found = GraphState(ledger.state(earlier.id))
        if earlier.reason == "refusal":
            turns.insert(0, as_turn(earlier))
        elif found.checkpoint and (found.notes.asked or earlier.status == "done"):
            state, turns = found, [*turns_of(_completed(found, earlier)), *turns]
            break
        # What never got past the middleware must not reach the model as history.
        elif basis[0] != MIDDLEWARE and len(earlier.messages) > 1:
            turns.insert(0, as_turn(earlier))
    state.notes, state.writes = Notes(), {}
    run.window = {"basis": [MIDDLEWARE, model], "refused": refused, "turns": 0}
    room = room_for_history(most, refused)
    kept = as_if_grown(turns, room) if run.conversation is None else within(turns[::-1], room)
    return state, [message for turn in kept for message in turn]


def _completed(state: GraphState, run: SavedRun) -> list[BaseMessage]:
    """With a result for each call that the turn left open, and its answer in words."""
    messages = state.messages
    answered = {m.tool_call_id for m in messages if isinstance(m, ToolMessage)}
    last = next((m for m in reversed(messages) if isinstance(m, AIMessage)), AIMessage(""))
    passed = {m.tool_call_id: m for m in state.added_messages if isinstance(m, ToolMessage)}
    for call_id in (str(c["id"]) for c in last.tool_calls if c["id"] not in answered):
        messages.append(passed.get(call_id) or _outcome_alone(call_id, run.calls.get(call_id)))
    if answering_call(run) and isinstance(messages[-1], ToolMessage):
        messages.append(AIMessage(messages[-1].text))
    return messages


def _outcome_alone(call_id: str, call: SavedCall | None) -> ToolMessage:
    """A tool's own words have not passed the middleware, which might have redacted them."""
    if call is None or call.result is None:
        return ToolMessage(INTERRUPTED.text, tool_call_id=call_id, status="error")
    message = result_message(call)
    if call.result.code in (None, "TOOL_ERROR"):
        message.content = f"The call ended as {call.outcome!r}. Its result is not shown."
    return message
