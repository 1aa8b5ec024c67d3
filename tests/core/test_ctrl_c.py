import asyncio
import threading

import pytest

from callgate import Agent
from callgate.testing import ScriptedModel, call


def test_ctrl_c_just_as_the_next_event_is_asked_for_ends_the_stream(monkeypatch):
    started, cancelled = threading.Event(), threading.Event()

    async def hang() -> str:
        """Hang."""
        started.set()
        try:
            await asyncio.sleep(60)
        finally:
            cancelled.set()
        return ""

    def interrupted(coroutine, loop):
        monkeypatch.undo()
        asyncio.run_coroutine_threadsafe(coroutine, loop)
        assert started.wait(20)
        raise KeyboardInterrupt

    events = Agent([hang], model=ScriptedModel([call("hang")]), engine="loop").stream("Hi")
    next(events)
    monkeypatch.setattr(asyncio, "run_coroutine_threadsafe", interrupted)
    with pytest.raises(KeyboardInterrupt):
        next(events)
    assert cancelled.wait(20)
