"""A call's result as a LangGraph graph takes it."""

from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolMessage, convert_to_messages

from callgate._core.results import Result
from callgate._gate.values import commands_of


def for_graph(result: Result, name: str, call_id: str) -> Any:
    """A `ToolMessage`, or the tool's own `Command`s with that message in place of the tool's."""
    message = ToolMessage(
        result.text,
        tool_call_id=call_id,
        name=name,
        status="success" if result.outcome == "ok" else "error",
        artifact=result.artifact,
    )
    commands = [item for item in commands_of(result) if not isinstance(item, ToolMessage)]
    if not commands:
        return message
    for n, command in reversed(list(enumerate(commands))):
        said = command.update.get("messages", []) if isinstance(command.update, dict) else []
        said = convert_to_messages(said if isinstance(said, list) else [said])
        if own := [at for at, each in enumerate(said) if isinstance(each, ToolMessage)]:
            said[own[-1]] = message
            commands[n] = replace(command, update={**command.update, "messages": said})
            break
    else:
        if not any(command.graph for command in commands):  # one for a parent graph needs none
            commands.append(message)
    return commands[0] if len(commands) == 1 else commands
