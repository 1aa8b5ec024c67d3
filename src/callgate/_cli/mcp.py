"""`mcp`: serve the agent's tools to an MCP client."""

import typer

from callgate._cli.common import ContextOption, Script


def register(app: typer.Typer, script: Script) -> None:
    @app.command()
    def mcp(context: ContextOption = None) -> None:
        """Serve the tools to an MCP client over stdio, through the gate."""
        import asyncio
        import signal

        from callgate._sources.mcp_server import serve

        # The SDK reads stdin in a thread that cannot be cancelled, so Ctrl-C would wait for it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        asyncio.run(serve(script.agent(), script.context(context)))
