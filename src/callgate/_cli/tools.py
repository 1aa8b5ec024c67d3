"""`call` and `tools`: the agent's tools, with no model."""

from __future__ import annotations

import json
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from callgate import Call
from callgate._cli.common import ContextOption, JsonOption, Script, print_json, say
from callgate._cli.questions import decide

if TYPE_CHECKING:
    from callgate import Agent
    from callgate._seams import Policy


def register(app: typer.Typer, script: Script) -> None:
    @app.command()
    def call(
        tool: Annotated[str, typer.Argument(help="The tool's name.")],
        arguments: Annotated[str, typer.Argument(metavar="[JSON]", help="Its arguments.")] = "{}",
        context: ContextOption = None,
    ) -> None:
        """Make one call through the gate, and print what the model would read."""
        caller = script.context(context)
        with redirect_stdout(sys.stderr):  # a verbose agent, or a tool that prints
            made = _call(script.agent(), tool, arguments, caller)
        say(made.result or "")
        raise typer.Exit(0 if made.outcome == "ok" else 1)

    @app.command()
    def tools(as_json: JsonOption = False) -> None:
        """Show the tools as the model is offered them."""
        from callgate._seams import all_tools, definition, policy_of

        if as_json:
            print_json([definition(tool) for tool in all_tools(script.original)])
            return
        for tool in all_tools(script.original):
            _describe(definition(tool)["function"], policy_of(tool))


class _UndecidedError(Exception):
    pass


def _call(agent: Agent, tool: str, arguments: str, caller: dict[str, Any]) -> Call:
    """Ask for approval on this thread: Ctrl-C would abort Python while another one reads stdin."""

    async def step_out(call: Call) -> NoReturn:
        raise _UndecidedError(call)  # nothing has run or been stored yet

    try:
        return agent.call(tool, arguments, context=caller, approve=step_out)
    except _UndecidedError as undecided:
        decision = decide(undecided.args[0])
    return agent.call(tool, arguments, context=caller, approve=lambda _: decision)


def _describe(function: dict[str, Any], policy: Policy) -> None:
    rules = {
        "read-only": policy.read_only,
        "can change data": not policy.read_only,
        "needs approval": policy.approval is True,
        "may need approval": callable(policy.approval),
        "once a run": policy.once is True,
        "once a user": policy.once == "user",
        "checks the caller": policy.authorize is not None,
        "exclusive": policy.exclusive,
    }
    say(function["name"], style="bold cyan", end=" ")
    say(f"({', '.join(rule for rule, holds in rules.items() if holds)})", style="dim")
    say(f"  {' '.join(function.get('description', '').split())}")
    parameters = function.get("parameters", {})
    for name, schema in parameters.get("properties", {}).items():
        optional = "" if name in parameters.get("required", ()) else ", optional"
        about = schema.get("description", "") if isinstance(schema, dict) else ""
        say(f"    {name} ({_type(schema)}{optional}) {' '.join(about.split())}".rstrip())
    say()


def _type(schema: Any) -> str:
    match schema:
        case {"enum": values}:
            return " | ".join(json.dumps(value, ensure_ascii=False) for value in values)
        case {"anyOf": options} | {"oneOf": options}:
            return " | ".join(map(_type, options))
        case {"type": kind}:
            return kind if isinstance(kind, str) else " | ".join(kind)
    return "any"
