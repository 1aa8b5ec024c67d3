"""`serve` and `token`: the agent behind a chat page, a widget and a staff console."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Annotated

import typer

from callgate._cli.common import ModelOption, Script, program, say

if TYPE_CHECKING:
    from callgate._service.site import Site


def register(app: typer.Typer, script: Script, site: Site | None) -> None:
    @app.command()
    def serve(
        host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
        port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
        workers: Annotated[int, typer.Option(min=1, max=256, help="Processes.")] = 1,
        model: ModelOption = None,
    ) -> None:
        """Serve the chat page, its widget, the staff console and AG-UI."""
        from callgate._service.server import Server

        server = Server(script.agent(model=model), site, script.project, host, port)
        say(f"Chat:    {server.url}/", err=True)
        say(f"Console: {server.url}/console  (sign in: {program()} token NAME --staff)", err=True)
        say(f'Widget:  <script src="{server.url}/widget.js" async></script>', err=True)
        if not os.environ.get("CALLGATE_ORIGINS"):
            say("         on the sites that you list in CALLGATE_ORIGINS", err=True)
        server.run(workers)

    @app.command()
    def token(
        user: Annotated[str, typer.Argument(help="Whom it is for. An address counts as verified.")],
        staff: Annotated[bool, typer.Option("--staff", help="Let it open the console.")] = False,
        hours: Annotated[int, typer.Option(min=1, max=24 * 366, help="How long it lasts.")] = 12,
    ) -> None:
        """Print a token for the service."""
        from callgate._service.tokens import Tokens

        print(
            Tokens(script.project).issue(user, hours * 3600, **{"role": "staff"} if staff else {})
        )
