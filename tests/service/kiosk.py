"""A small application to serve. Its model keeps no state, so several processes can share a chat."""

import asyncio
import json
import os
import re
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool

import callgate
from callgate import Agent, Card, InboxItem, ModelError, Price, Site, Source, policy

PRIVATE = "margin-38-percent"
USAGE = {"input_tokens": 900, "output_tokens": 100, "total_tokens": 1000}


class Clerk(BaseChatModel):
    """Calls the tools that a message names, as in `cancel 7 refund 8`, and else echoes it."""

    model_name: str = "clerk"
    heard: list = []  # noqa: RUF012 - a Pydantic field
    broken: bool = False
    says: str = ""
    """In place of the echo."""
    seconds: float = 0
    """How long it is silent before each reply."""

    @property
    def _llm_type(self):
        return "clerk"

    def bind_tools(self, tools, **options):
        return self

    def _reply(self, messages):
        self.heard.append(messages)
        if self.broken:
            raise ModelError(f"The backend at {PRIVATE} is down.")
        question = next(m for m in reversed(messages) if m.type == "human").text
        if messages[-1].type == "tool" and "forever" not in question:
            return f"That went {'well' if messages[-1].status == 'success' else 'badly'}.", []
        asked = re.findall(r"\b(price|cancel|refund|hold|crash) (\S+)", question)
        calls = [
            {"id": f"call_{len(messages)}_{n}", "name": name, "args": {"item": item}}
            for n, (name, item) in enumerate(asked)
        ]
        return "" if calls else self.says or f"You said: {question.splitlines()[-1]}", calls

    def _generate(self, messages, stop=None, run_manager=None, **options):
        text, calls = self._reply(messages)
        reply = AIMessage(text, tool_calls=calls, usage_metadata=USAGE)
        return ChatResult(generations=[ChatGeneration(message=reply)])

    async def _astream(self, messages, stop=None, run_manager=None, **options):
        await asyncio.sleep(self.seconds)
        text, calls = self._reply(messages)
        for word in re.findall(r"\S+\s*", text):
            yield ChatGenerationChunk(message=AIMessageChunk(word))
        chunks = [{**c, "args": json.dumps(c["args"]), "index": n} for n, c in enumerate(calls)]
        last = AIMessageChunk("", tool_call_chunks=chunks, usage_metadata=USAGE)
        yield ChatGenerationChunk(message=last)


class Kiosk:
    """Its tools leave their traces in a folder."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.model = Clerk()
        self.tickets = {}
        self.link = None

    @property
    def effects(self):
        return self._lines("effects")

    @property
    def holding(self):
        """The process ids in which `hold` has started."""
        return [int(line) for line in self._lines("holding")]

    def release(self):
        (self.folder / "released").touch()

    def _lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def _write(self, name, line):
        with (self.folder / name).open("a") as file:
            file.write(f"{line}\n")

    def agent(self, **options):
        @policy(read_only=True)
        @tool
        async def price(item: str) -> dict:
            """Get a price."""
            link = {"link": self.link} if self.link else {}
            return {"name": item, "price": "349 zł", "note": PRIVATE} | link

        @policy(read_only=True, timeout=120)
        @tool
        async def hold(item: str) -> str:
            """Wait until the test says."""
            self._write("holding", os.getpid())
            while not (self.folder / "released").exists():
                await asyncio.sleep(0.05)
            return "released"

        @policy(read_only=True)
        @tool
        def crash(item: str) -> str:
            """Fail."""
            raise RuntimeError(PRIVATE)

        @policy(approval=True, approver="user", describe=lambda _, a: f"Cancel order {a['item']}?")
        @tool
        async def cancel(item: str, config: RunnableConfig) -> str:
            """Cancel an order."""
            self._write("effects", f"cancel {item} for {callgate.context(config)['user']}")
            return "cancelled"

        @policy(approval=True)
        @tool
        async def refund(item: str, config: RunnableConfig) -> str:
            """Refund an order."""
            self._write("effects", f"refund {item} for {callgate.context(config)['user']}")
            return "refunded"

        usual = {"model": self.model, "prices": {"clerk": Price(input=100, output=100)}}
        return Agent([price, hold, crash, cancel, refund], name="kiosk", **usual | options)

    def site(self, **options):
        def show(call, language):
            if call.name == "price":
                name = call.value["name"]
                yield Card(title=name, highlight=call.value["price"], url=name)
                yield Source(title={"en": "Price list", "pl": "Cennik"}[language])

        usual = {
            "name": "Kiosk & Co",
            "guests": True,
            "status": {"hold": {"en": "Looking it up", "pl": "Szukam"}},
            "show": show,
            "inbox": lambda: (InboxItem(id=k, title=v) for k, v in self.tickets.items()),
            "close": self.tickets.pop,
        }
        return Site(**usual | options)


if __name__ == "__main__":
    kiosk = Kiosk(os.environ["KIOSK"])
    site = None if os.environ.get("NO_SITE") else kiosk.site()
    callgate.cli(kiosk.agent(), site=site, default_context=lambda: {"user": "owner"})()
