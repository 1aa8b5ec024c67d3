"""An agent's script. Its tools append to the file in CLERK_LEDGER, so every write can be seen."""

import os
import time
from pathlib import Path

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool

from callgate import Agent, Price, cli, context, policy

LEDGER = Path(os.environ["CLERK_LEDGER"])


def note(text):
    with LEDGER.open("a") as file:
        file.write(f"{text}\n")


@policy(approval=False, timeout=float(os.environ.get("CLERK_TIMEOUT", 60)))
@tool
def write(text: str, config: RunnableConfig) -> str:
    """Write a note. One that starts with "slow" returns only once the file `go` exists."""
    note(text)
    print("Tools may print.")
    while text.startswith("slow") and not LEDGER.with_name("go").exists():
        time.sleep(0.02)
    return f"{text} for {context(config).get('user')}"


@policy(approval=True)
@tool
def refund(text: str) -> str:
    """Pay money back."""
    note(text)
    return f"paid {text}"


agent = Agent(
    [write, refund],
    name="clerk",
    model="compatible:clerk",
    engine=os.environ.get("CLERK_ENGINE", "executor"),
    prices={"clerk": Price(input=1000, output=1000)},
)

if __name__ == "__main__":
    cli(agent)()
