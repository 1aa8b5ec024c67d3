"""An agent for `callgate PATH mcp` to serve."""

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool

from callgate import Agent, context, policy

PAID = []


@policy(read_only=True)
@tool
def payments(config: RunnableConfig) -> dict:
    """List the payments."""
    print("A tool that prints must not break the protocol.")
    return {"user": context(config)["user"], "paid": PAID}


@policy(describe=lambda caller, arguments: f"Pay {arguments['amount']} zł?")
@policy(approval=True, authorize=lambda caller, arguments: arguments["amount"] < 100)
@tool
def pay(amount: int, memo: str = "") -> str:
    """Pay an amount."""
    PAID.append(amount)
    return "Paid."


agent = Agent([payments, pay], name="bank")
