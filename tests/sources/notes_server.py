"""An MCP server on the official SDK."""

import asyncio
import os
import sys
import time

from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Image
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ToolAnnotations
from pydantic import BaseModel

READS = ToolAnnotations(read_only_hint=True)


class Note(BaseModel):
    text: str
    replies: list["Note"] = []


def make_server():
    server = MCPServer("notes", log_level="CRITICAL")

    @server.tool(annotations=READS)
    def pid() -> int:
        """The server's process."""
        return os.getpid()

    @server.tool(name="notes.add")
    def add(note: Note, config: str) -> dict[str, str]:
        """Add a note."""
        return {"text": note.text, "config": config}

    @server.tool(annotations=READS)
    def whoami(ctx: Context) -> str:
        """Fail, quoting the credential."""
        request = ctx.request_context.request
        key = request.headers["Authorization"] if request else os.environ["NOTES_TOKEN"]
        raise ToolError(f"Bad key {key}, home {os.environ.get('NOTES_HOME')}")

    @server.tool(annotations=READS)
    def picture() -> Image:
        """A picture."""
        return Image(data=b"\x89PNG", format="png")

    @server.tool(annotations=READS)
    def say(result: dict) -> CallToolResult:
        """Give that result."""
        return CallToolResult.model_validate(result)

    @server.tool(annotations=READS, structured_output=False)
    def photograph() -> list[Image | str]:
        """A large picture and its caption."""
        return [Image(data=bytes(2_000_000), format="png"), "A roof."]

    @server.tool()
    def crash() -> None:
        """End the server."""
        os._exit(1)

    @server.tool()
    async def hang() -> None:
        """Never answer."""
        await asyncio.Event().wait()

    return server


if __name__ == "__main__":
    make_server().run()
    if "--linger" in sys.argv:
        time.sleep(60)
