"""`serve` and `token`: the agent behind a chat page, a widget and a staff console."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from callgate._cli.common import ModelOption, Script, program, say
from callgate._util.hosts import is_loopback

if TYPE_CHECKING:
    from callgate._service.server import Server

_HOURS = 12


def register(app: typer.Typer, script: Script) -> None:
    @app.command()
    def serve(
        host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
        port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
        workers: Annotated[int, typer.Option(min=1, max=256, help="Processes.")] = 1,
        model: ModelOption = None,
    ) -> None:
        """Serve the chat page, its widget, the staff console and AG-UI."""
        from callgate._service.server import Server

        server = Server(script.agent(model=model), script.site, script.project, host, port)
        for line in _way_in(server, host):
            say(line, err=True)
        say(
            f"Console: {server.url}/console  (sign in: {program()} staff add EMAIL --owner)",
            err=True,
        )
        say(f'Widget:  <script src="{server.url}/widget.js" async></script>', err=True)
        if not os.environ.get("CALLGATE_ORIGINS"):
            say("         on the sites that you list in CALLGATE_ORIGINS", err=True)
        server.run(workers)

    @app.command()
    def token(
        user: Annotated[str, typer.Argument(help="Whom it is for. An address counts as verified.")],
        staff: Annotated[bool, typer.Option("--staff", help="Let it open the console.")] = False,
        hours: Annotated[
            int, typer.Option(min=1, max=24 * 366, help="How long it lasts.")
        ] = _HOURS,
    ) -> None:
        """Print a token for the service."""
        from callgate._service.tokens import Tokens

        print(
            Tokens(script.project).issue(user, hours * 3600, **{"role": "staff"} if staff else {})
        )


def _way_in(server: Server, host: str) -> Iterator[str]:
    """A token goes in the link's fragment, which a browser sends to no server."""
    service = server.service
    if service.site.guests or not service.tokens:
        yield f"Chat:    {server.url}/"
        return
    if sys.stderr.isatty() or (is_loopback(host) and not _writes_to_journal()):
        yield f"Chat:    {server.url}/#token={service.tokens.issue('developer', _HOURS * 3600)}"
        yield f"         signs you in for {_HOURS} hours. Site(guests=True) lets anyone chat"
    else:  # deployed, so this goes to a log
        yield f"Chat:    {server.url}/#token=TOKEN  (from: {program()} token NAME)"
    if service.mailer:
        yield "         CALLGATE_SMTP_URL is set, so anyone with a mailbox can ask for a code"


def _writes_to_journal() -> bool:
    """systemd gives the device and inode of its log's stream in this variable."""
    if stream := os.environ.get("JOURNAL_STREAM"):
        stderr = os.fstat(sys.stderr.fileno())
        return stream == f"{stderr.st_dev}:{stderr.st_ino}"
    return False
