"""`ok` means that the tool ran to its end, and that the model got its data."""

import asyncio
import json
import pickle
import sqlite3
import threading
from collections import deque
from dataclasses import asdict
from decimal import Decimal
from types import MappingProxyType, SimpleNamespace
from typing import Annotated

import numpy as np
import pandas as pd
import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import InjectedToolCallId, create_retriever_tool, tool

from callgate import Agent, Limits, policy
from callgate.testing import ScriptedModel, call

PIXELS = "iVBOR" * 10_000


def bare(function):
    return tool("work", description="Work.")(function)


def handling_errors(function):
    return bare(function).model_copy(update={"handle_tool_error": True})


@pytest.fixture(params=["bare", "watched", "handling errors"])
def use(request):
    """LangChain's own way of calling a tool is taken only where it has something to do."""

    def call_once(function, **rules):
        declare = handling_errors if request.param == "handling errors" else bare
        callbacks = [BaseCallbackHandler()] if request.param == "watched" else []
        model = ScriptedModel([call("work"), "Done."])
        agent = Agent([policy(**rules)(declare(function))], model=model, engine="loop")
        return agent.run("Work", config={"callbacks": callbacks}).calls[0]

    return call_once


def test_a_generator_is_run_to_its_end(use):
    def steps():
        yield "one"
        yield {"step": 2}

    async def async_steps():
        yield "one"
        await asyncio.sleep(0)
        yield {"step": 2}

    async def lazy():
        return steps()

    for function in (steps, async_steps, lazy):
        assert json.loads(use(function).result) == ["one", {"step": 2}]


def test_a_generator_that_fails_stalls_or_never_ends_is_not_ok(use):
    async def failing():
        yield 1
        raise RuntimeError

    async def stalling():
        yield 1
        await asyncio.Event().wait()

    def endless():
        while True:
            yield 1

    assert use(failing).outcome == "error"
    assert use(stalling, timeout=0.05).outcome == "unknown"
    assert use(endless).outcome == "error"


def sqlite_row():
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    return connection.execute("SELECT 1 AS id, 'pen' AS name").fetchone()


@pytest.mark.parametrize(
    ("make", "data"),
    [
        (lambda: pd.DataFrame({"n": range(70)}), [{"n": n} for n in range(70)]),
        (lambda: {"n": np.int64(6), "any": np.False_}, {"n": 6, "any": False}),
        (lambda: np.arange(2000).reshape(2, -1), [list(range(1000)), list(range(1000, 2000))]),
        (lambda: {np.int64(1): np.float32(0.5)}, {"1": 0.5}),
        (
            lambda: pd.DataFrame({"k": ["a", "a"], "v": [0.1, 0.2]}).groupby("k").sum(),
            [{"k": "a", "v": 0.1 + 0.2}],
        ),
        (
            lambda: pd.DataFrame({"on": pd.to_datetime(["2031-05-17", None]), "x": [1.5, None]}),
            [{"on": "2031-05-17T00:00:00", "x": 1.5}, {"on": None, "x": None}],
        ),
        (lambda: pd.Series(["a", "b", "a"]).value_counts(), {"a": 2, "b": 1}),
        (lambda: pd.Series([7, 7, 9], name="size").value_counts(), {"7": 2, "9": 1}),
        (lambda: pd.Series([7, 7, 9]).value_counts(), {"7": 2, "9": 1}),
        (lambda: [pd.NaT, pd.NA, np.datetime64("2031-05-17")], [None, None, "2031-05-17"]),
        (lambda: [sqlite_row()], [{"id": 1, "name": "pen"}]),
        (lambda: [range(2), deque([1]), {"a": 1}.values()], [[0, 1], [1], [1]]),
        (lambda: MappingProxyType({"a": SimpleNamespace(b=1)}), {"a": {"b": 1}}),
        (lambda: {"type": "file", "data": "notes"}, {"type": "file", "data": "notes"}),
    ],
)
def test_data_reaches_the_model_as_json(use, make, data):
    def work():
        return make()

    made = use(work)
    assert (made.outcome, json.loads(made.result)) == ("ok", data)


class Client:
    key = "secret"


def cycle():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize("make", [Client, lambda: {"client": Client()}, cycle])
def test_what_is_not_data_is_not_passed_off_as_data(use, make, caplog):
    def work():
        return make()

    made = use(work)
    assert (made.outcome, made.code) == ("error", "INTERNAL_ERROR")
    assert "ran to its end" in made.result
    assert "Return data" in caplog.text


@pytest.mark.parametrize(
    "image",
    [
        {"type": "image", "base64": PIXELS, "mime_type": "image/png"},
        {"type": "image", "data": PIXELS, "mimeType": "image/png"},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXELS}"}},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXELS}},
    ],
)
def test_an_image_is_named_and_its_caption_kept(use, image):
    def work():
        return [image, {"type": "text", "text": "Sales by month."}]

    made = use(work)
    assert made.result == "[image, not shown: image/png]\nSales by month."
    assert made.value[0] == image


def test_the_value_is_the_tools_own_object_and_a_call_stays_plain_data(use):
    price = {"price": Decimal("19.90")}

    def work():
        return price

    made = use(work)
    assert made.value is price
    assert json.loads(json.dumps(asdict(made)))["outcome"] == "ok"
    assert pickle.loads(pickle.dumps(made)).value == {"price": "19.90"}


def test_a_cut_leaves_the_value_whole():
    def work(call_id: Annotated[str, InjectedToolCallId]):
        return pd.DataFrame({"n": range(500)})

    made = Agent([work], limits=Limits(result_chars=200)).call("work", {})
    assert made.result.startswith('[{"n":0},{"n":1}')
    assert "truncated" in made.result
    assert len(made.value) == 500


def test_a_retrievers_documents_are_its_artifact(scripted):
    class Shelf(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            return [Document("Returns take 14 days.", metadata={"page": 3})]

    shelf = create_retriever_tool(Shelf(), "find", "Find.", response_format="content_and_artifact")
    agent = scripted([shelf], [call("find", query="returns"), "14 days."])

    run = agent.run("Returns?")

    assert run.calls[0].result == run.calls[0].value == "Returns take 14 days."
    assert run.calls[0].artifact[0].metadata == {"page": 3}
    assert agent.load(run.id).calls[0].artifact[0]["metadata"] == {"page": 3}


def test_an_artifact_need_not_be_data():
    lock = threading.Lock()

    @tool(response_format="content_and_artifact")
    def work():
        """Work."""
        return "done", lock

    assert Agent([work]).call("work", {}).artifact is lock


@pytest.mark.parametrize(("same_thread", "outcome"), [(True, "error"), (False, "ok")])
def test_the_log_says_how_to_share_a_sqlite_connection(use, caplog, same_thread, outcome):
    connection = sqlite3.connect(":memory:", check_same_thread=same_thread)

    def work():
        return connection.execute("SELECT 1").fetchall()

    assert use(work).outcome == outcome
    assert ("check_same_thread=False" in caplog.text) == same_thread
