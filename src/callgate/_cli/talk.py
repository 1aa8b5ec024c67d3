"""`ask` and `chat`."""

from __future__ import annotations

import sys
import uuid
from collections.abc import Iterable
from contextlib import redirect_stdout, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any

import typer

from callgate import Event, ModelError, Run
from callgate._cli.common import (
    ContextOption,
    ConversationOption,
    EngineOption,
    JsonOption,
    ModelOption,
    Script,
    print_json,
    say,
)
from callgate._cli.errors import complain
from callgate._cli.questions import decide, operator, read_line
from callgate._cli.transcript import EXIT_CODES, Transcript, explain_ending, finish, run_json

if TYPE_CHECKING:
    from callgate import Agent

_GOODBYES = ("exit", "quit", "/exit", "/quit")


def register(app: typer.Typer, script: Script) -> None:
    @app.command()
    def ask(
        text: Annotated[str, typer.Argument(help="The question, in quotes.")],
        model: ModelOption = None,
        engine: EngineOption = None,
        context: ContextOption = None,
        conversation: ConversationOption = None,
        as_json: JsonOption = False,
    ) -> None:
        """Answer one question, showing each tool call and its result."""
        caller = script.context(context)
        agent = script.agent(model=model, engine=engine)
        if not as_json:
            transcript = Transcript()
            events = agent.stream(text, context=caller, conversation=conversation)
            run = _follow(events, transcript)
            transcript.catch_up(run)
            _after_refusal(script, run, caller)
            explain_ending(run)
            raise typer.Exit(EXIT_CODES[run.status])
        try:
            with redirect_stdout(sys.stderr):  # a verbose agent, or a tool that prints
                run = agent.run(text, context=caller, conversation=conversation)
        except ModelError as error:
            if error.run:
                print_json(run_json(error.run))
            raise
        finish(run, as_json=True)

    @app.command()
    def chat(
        model: ModelOption = None,
        engine: EngineOption = None,
        context: ContextOption = None,
        conversation: ConversationOption = None,
    ) -> None:
        """Hold a conversation, and approve or decline calls on the spot."""
        caller = script.context(context)
        agent = script.agent(model=model, engine=engine)
        conversation = conversation or uuid.uuid4().hex[:12]
        if sys.stdin.isatty():
            with suppress(ImportError):  # line editing and history; Windows has its own
                import_module("readline")
        say(f"Conversation {conversation}. Type exit to leave.", style="dim", err=True)
        while (text := read_line("> ")) is not None and text.lower() not in _GOODBYES:
            try:
                if text:
                    run = _turn(agent, text, caller, conversation)
                    _after_refusal(script, run, caller)
                    explain_ending(run)
            except ModelError as error:
                # A person can try again later. A pipe cannot, and neither can a model with no key.
                if error.run is None or not sys.stdin.isatty():
                    raise
                complain(str(error))


def _turn(agent: Agent, text: str, caller: dict[str, Any], conversation: str) -> Run:
    transcript = Transcript()
    run = _follow(agent.stream(text, context=caller, conversation=conversation), transcript)
    transcript.catch_up(run)
    while run.status == "paused":
        decisions = {call.id: decide(call) for call in run.pending}
        handle = agent.start_resume(run.id, decisions, context=caller, by=operator())
        try:
            run = _follow(handle.events(), transcript)
        except KeyboardInterrupt:
            handle.cancel()
            raise
        transcript.catch_up(run)
    return run


def _after_refusal(script: Script, run: Run, caller: dict[str, Any]) -> None:
    if run.reason == "refusal" and script.site and script.site.after_refusal:
        from callgate._service.site import in_language

        say(in_language(script.site.after_refusal, str(caller.get("language"))))


def _follow(events: Iterable[Event | Run], transcript: Transcript) -> Run:
    try:
        for event in events:
            if not isinstance(event, Run):
                transcript.event(event)
    except BaseException:
        transcript.end_text()
        raise
    assert isinstance(event, Run)
    return event
