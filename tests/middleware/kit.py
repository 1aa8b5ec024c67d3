"""Tools and scripts that the middleware's tests share."""

import json

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import convert_to_openai_messages
from langchain_core.tools import tool

from callgate import policy
from callgate.testing import call

REFUND = call("refund", order="A1", amount=5)
ANN = {"user": "ann"}


class Changing(AgentMiddleware):
    def __init__(self, **arguments):
        self.arguments = arguments

    def wrap_tool_call(self, request, handler):
        asked = request.tool_call
        return handler(
            request.override(tool_call={**asked, "args": asked["args"] | self.arguments})
        )

    async def awrap_tool_call(self, request, handler):
        return await self.wrap_tool_call(request, handler)


@policy(read_only=True)
@tool
def look_up(order: str) -> str:
    """Look an order up."""
    return f"Order {order} was placed by ann@example.com. " + "It is on its way. " * 20


def refunder(paid, **rules):
    @policy(**rules)
    @tool
    def refund(order: str, amount: int = 10) -> str:
        """Refund an order."""
        paid.append((order, amount))
        return f"Refunded {amount}."

    return refund


def heard(model):
    """Each request's messages, tools and choice."""
    return [
        (
            convert_to_openai_messages(request.messages),
            [each["function"]["name"] for each in request.tools],
            request.tool_choice,
        )
        for request in model.requests
    ]


def code_of(message):
    return json.loads(message.text)["code"]
