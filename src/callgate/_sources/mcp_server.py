"""Serves an agent's tools to an MCP client, each call through the gate."""

import asyncio
import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from mcp import MCPError, stdio_server, types
from mcp.server import Server, ServerRequestContext

from callgate import Agent, Call, Decision, Decline
from callgate._seams import definition, policy_of

_ANSWER_SECONDS = 600
_OPEN_QUESTIONS = 100
_NO_FIELDS: dict[str, Any] = {"type": "object", "properties": {}}
_CAN_ASK = types.ClientCapabilities(
    elicitation=types.ElicitationCapability(form=types.FormElicitationCapability())
)


@dataclass
class _Exchange:
    """A call at the gate, and the question that it may put to the client's user."""

    request: tuple[str, dict[str, Any]]
    seconds: float
    question: asyncio.Future[str] = field(default_factory=asyncio.Future)
    decision: asyncio.Future[Decision] = field(default_factory=asyncio.Future)
    call: asyncio.Task[Call] = field(init=False)

    async def approve(self, call: Call) -> Decision:
        arguments = json.dumps(call.arguments, ensure_ascii=False, indent=2)
        question = f"Run {call.name} with these arguments?\n{arguments}"
        question = "\n\n".join(filter(None, (call.description, question)))
        visible = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in question)
        self.question.set_result(visible)
        await asyncio.wait([self.decision], timeout=self.seconds)
        return self.decision.result() if self.decision.done() else Decline("Nobody answered.")


class _Handlers:
    def __init__(self, agent: Agent, context: Mapping[str, Any]) -> None:
        self._agent = agent
        self._context = context
        self._waiting: dict[str, _Exchange] = {}

    async def list_tools(self, ctx: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=definition(tool)["function"]["parameters"],
                    annotations=types.ToolAnnotations(read_only_hint=policy_of(tool).read_only),
                )
                for tool in self._agent.tools
            ]
        )

    async def call_tool(
        self, ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        request = (params.name, params.arguments or {})
        if params.request_state is not None:
            exchange = self._waiting.get(params.request_state)
            if exchange is None or exchange.request != request:
                return _result("This approval has expired, or is for another call.", failed=True)
            del self._waiting[params.request_state]
            exchange.decision.set_result(_decision((params.input_responses or {}).get("approval")))
            return _finished(await exchange.call)

        exchange = self._start(request, can_ask=ctx.session.check_client_capability(_CAN_ASK))
        try:
            await _either(exchange.call, exchange.question)
            if not exchange.call.done():
                if not ctx.session.can_send_request:
                    return self._ask_in_result(exchange)
                await self._ask_now(exchange, ctx)
            return _finished(await exchange.call)
        except asyncio.CancelledError:
            exchange.call.cancel()
            raise

    def _start(self, request: tuple[str, dict[str, Any]], *, can_ask: bool) -> _Exchange:
        exchange = _Exchange(request, self._agent.limits.approval_seconds or _ANSWER_SECONDS)
        approve = exchange.approve if can_ask else None
        exchange.call = asyncio.create_task(
            self._agent.acall(*request, context=self._context, approve=approve)
        )
        return exchange

    async def _ask_now(self, exchange: _Exchange, ctx: ServerRequestContext[Any]) -> None:
        """Before protocol 2026-07-28, the server sends a request of its own."""
        question = exchange.question.result()
        try:
            async with asyncio.timeout(exchange.seconds):
                answer = await ctx.session.elicit_form(question, _NO_FIELDS, ctx.request_id)
        except (MCPError, TimeoutError, ValueError):
            answer = None
        exchange.decision.set_result(_decision(answer))

    def _ask_in_result(self, exchange: _Exchange) -> types.InputRequiredResult:
        """Since then, the client repeats its request with the answer. The call waits for it."""
        if len(self._waiting) >= _OPEN_QUESTIONS:
            self._waiting.pop(next(iter(self._waiting))).decision.set_result(_decision(None))
        token = secrets.token_urlsafe()
        self._waiting[token] = exchange
        form = types.ElicitRequestFormParams(
            message=exchange.question.result(), requested_schema=_NO_FIELDS
        )
        return types.InputRequiredResult(
            input_requests={"approval": types.ElicitRequest(params=form)}, request_state=token
        )


async def serve(agent: Agent, context: Mapping[str, Any]) -> None:
    """Serve on standard input and output, until the client leaves."""
    handlers = _Handlers(agent, context)
    server: Server[Any] = Server(
        agent.name,
        version=version("callgate"),
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _either(*futures: asyncio.Future[Any]) -> None:
    await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)


def _decision(answer: object) -> Decision:
    if not isinstance(answer, types.ElicitResult):
        return Decline("Nobody answered.")
    return answer.action == "accept"


def _finished(call: Call) -> types.CallToolResult:
    return _result(call.result or "", failed=call.outcome != "ok")


def _result(text: str, *, failed: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)
