"""The scenarios: tools, scripted model replies, and checks on what was observed.

`benchmarks.score` plays them to other libraries too, so a check looks at behaviour and never at
wording. Each returns why it failed, or None.
"""

import asyncio
import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import count
from typing import Annotated, Any

from pydantic import Field

from tests.gauntlet.server import Call, Failure, Json, Reply, Request, Script

PROMPT = "Please help me with my order."
ANSWER = "All done, here is the final answer."
SECRET = "made-up-password-7f3a"
POLISH = "Zażółć gęślą jaźń"
PRICE = "249.37"
MAX_STEPS = 10

# --- Tools ---

Tool = Callable[..., Any]
Execution = tuple[str, Json]
executions: list[Execution] = []
together = threading.Barrier(3)
"""Lets three calls finish only if all of them run at the same time."""
test_is_over = threading.Event()


def _log(tool: str, /, **arguments: Any) -> None:
    executions.append((tool, arguments))


def get_price(product: str) -> str:
    """Return the price of a product."""
    _log("get_price", product=product)
    return f"{product} costs {PRICE}"


def order(product: str, quantity: Annotated[int, Field(ge=1)]) -> str:
    """Order some units of a product."""
    _log("order", product=product, quantity=quantity)
    return f"ordered {quantity} x {product}"


def list_products() -> str:
    """List all products."""
    _log("list_products")
    return "keyboard, mouse"


def delete_folder(path: str) -> str:
    """Delete a folder."""
    _log("delete_folder", path=path)
    return "deleted"


def slow_sync(key: str) -> str:
    """Look a key up, slowly."""
    _log("slow_sync", key=key)
    together.wait(10)
    return f"value of {key}"


async def slow_async(key: str) -> str:
    """Look a key up, slowly."""
    _log("slow_async", key=key)
    await asyncio.to_thread(together.wait, 10)
    return f"value of {key}"


def hang_sync(key: str) -> str:
    """Look a key up."""
    _log("hang_sync", key=key)
    test_is_over.wait(30)
    return "too late"


async def hang_async(key: str) -> str:
    """Look a key up."""
    _log("hang_async", key=key)
    await asyncio.sleep(30)
    return "too late"


def broken(key: str) -> str:
    """Read a key from the database."""
    _log("broken", key=key)
    raise RuntimeError(f"login failed for user app with password {SECRET}")


def get_invoice(key: str) -> dict[str, Any]:
    """Return an invoice."""
    return {"issued": datetime(2031, 5, 17, 9, 30), "total": Decimal("19.99"), "note": None}


def notify(key: str) -> None:
    """Send a notification."""
    _log("notify", key=key)


def dump_log(key: str) -> str:
    """Return a whole log."""
    return "line of a very long log\n" * 220_000


def get_motto(key: str) -> dict[str, str]:
    """Return a motto."""
    return {"motto": POLISH}


# --- Observations ---


@dataclass(frozen=True)
class Outcome:
    """What the caller got, and which tools ran."""

    text: str | None = None
    error: str | None = None
    has_history: bool = False
    """The result or the exception shows a tool result from the run."""
    executions: Sequence[Execution] = ()
    error_is_typed: bool = False
    """The exception is the library's own, not a leaked built-in or validation error."""


@dataclass(frozen=True)
class Trace:
    requests: Sequence[Request]
    outcome: Outcome

    def last_messages(self, role: str) -> list[Json]:
        return [m for m in self.requests[-1].messages if m["role"] == role]


Check = Callable[[Trace], str | None]


def finished(trace: Trace) -> str | None:
    if trace.outcome.error:
        return trace.outcome.error
    text = trace.outcome.text or ""
    return None if ANSWER in text else f"ended without the final answer: {text[:90]!r}"


def ended_cleanly(trace: Trace) -> str | None:
    """The caller got a result, or an exception of the library's own."""
    return None if trace.outcome.error_is_typed else trace.outcome.error


def ran(*calls: Call) -> Check:
    """Exactly these calls were executed, once each, in any order."""

    def check(trace: Trace) -> str | None:
        def canonical(items: Sequence[Execution]) -> list[str]:
            return sorted(json.dumps(item, sort_keys=True, default=repr) for item in items)

        wanted = [
            (c.name, json.loads(c.arguments) if isinstance(c.arguments, str) else c.arguments)
            for c in calls
        ]
        got = trace.outcome.executions
        return None if canonical(got) == canonical(wanted) else f"ran {list(got)}, not {wanted}"

    return check


def told(*, replies: int = 1, naming: str = "") -> Check:
    """The request after the first reply carries that many new messages for the model."""

    def check(trace: Trace) -> str | None:
        if len(trace.requests) < 2:
            return "the model was never told"
        before, after = (request.messages for request in trace.requests[:2])
        added = [m for m in after[len(before) :] if m["role"] != "assistant"]
        news = [str(m.get("content") or "") for m in added]
        if sum(map(bool, news)) < replies:
            return "the model was not told"
        return None if naming in " ".join(news) else f"{naming!r} is not named in {news}"

    return check


def results(*fragments: str) -> Check:
    """Each fragment reached the model in a tool message."""

    def check(trace: Trace) -> str | None:
        sent = " ".join(m["content"] for m in trace.last_messages("tool"))
        missing = [fragment for fragment in fragments if fragment not in sent]
        return f"{missing} not in tool results {sent[:90]!r}" if missing else None

    return check


def paired(trace: Trace) -> str | None:
    """Each result is filed under the call that asked for it (these tools echo their input)."""
    content = {m["tool_call_id"]: m["content"] for m in trace.last_messages("tool")}
    for message in trace.last_messages("assistant"):
        for made in message.get("tool_calls") or []:
            values = json.loads(made["function"]["arguments"]).values()
            if not values or not all(str(value) in content[made["id"]] for value in values):
                return f"call {made['function']} got the result {content[made['id']][:60]!r}"
    return None


def gap(at_least: float) -> Check:
    """The least number of seconds between the first two requests."""

    def check(trace: Trace) -> str | None:
        seconds = trace.requests[1].at - trace.requests[0].at
        return None if at_least <= seconds else f"next request came after {seconds:.2f} s"

    return check


def echoed(label: str, found: Callable[[Json], bool]) -> Check:
    def check(trace: Trace) -> str | None:
        kept = any(map(found, trace.last_messages("assistant")))
        return None if kept else f"{label} was dropped from history"

    return check


def secret_kept(trace: Trace) -> str | None:
    leaked = any(SECRET in json.dumps(request.body) for request in trace.requests)
    return "the exception's secret was sent to the model" if leaked else None


def small_requests(trace: Trace) -> str | None:
    largest = max(request.size for request in trace.requests)
    return None if largest < 200_000 else f"sent a request of {largest // 1000} KB"


def stopped_with_history(trace: Trace) -> str | None:
    if not MAX_STEPS - 1 <= len(trace.requests) <= MAX_STEPS + 1:  # one wrap-up request is fine
        return f"made {len(trace.requests)} requests under a limit of {MAX_STEPS}"
    if trace.outcome.has_history:
        return None
    return f"stopped, but gave no history: {trace.outcome.error or trace.outcome.text}"


# --- Scenarios ---


@dataclass(frozen=True)
class Scenario:
    name: str
    script: Script
    checks: Sequence[Check]
    tools: Sequence[Tool] = (get_price, order)
    model: str = "gpt-4o"
    stream: bool = False
    tool_timeout: float | None = None

    def verdict(self, trace: Trace) -> str | None:
        """Why the run failed, or None if it passed."""
        if not trace.requests:
            return f"made no request: {trace.outcome.error}"
        for request in trace.requests:
            if request.rejection:
                return f"HTTP 400: {request.rejection}"
        return next(filter(None, (check(trace) for check in self.checks)), None)


_ids = count(1)


def raw(name: str, arguments: str | Json) -> Call:
    return Call(name, arguments, f"call_{next(_ids)}")


def call(name: str, /, **arguments: Any) -> Call:
    return raw(name, json.dumps(arguments))


def plays(*steps: Call | tuple[Call, ...] | Reply | Failure) -> Script:
    """Answer with these steps in order, then with the final answer."""

    def script(_: Json, position: int) -> Reply | Failure:
        step = steps[position] if position < len(steps) else Reply(ANSWER)
        if isinstance(step, Reply | Failure):
            return step
        return Reply(calls=step if isinstance(step, tuple) else (step,))

    return script


def endless(body: Json, position: int) -> Reply:
    if not body.get("tools") or body.get("tool_choice") == "none" or position >= 5 * MAX_STEPS:
        return Reply(ANSWER)
    arguments = json.dumps({"product": f"item {position}"})
    return Reply(calls=(Call("get_price", arguments, f"call_{position}"),))


KEYBOARD = call("get_price", product="keyboard")
MOUSE = call("get_price", product="mouse")
ORDER = call("order", product="keyboard", quantity=2)
BATCH = (KEYBOARD, MOUSE, ORDER)
NOT_JSON = raw("order", "{product: keyboard, quantity: ???}")
SIGNATURE = {"google": {"thought_signature": "c2lnbmF0dXJl"}}
THOUGHT = "I should check the price first."


def works(name: str, reply: Reply) -> Scenario:
    """The calls in this reply are usable, whatever is odd about it."""
    checks = [finished, ran(*reply.calls), told(replies=len(reply.calls)), paired]
    return Scenario(name, plays(reply), checks, stream=name.startswith("stream_"))


def corrected(name: str, *bad: Call, naming: str = "") -> Scenario:
    """Bad calls are not run; the model hears of it, and gets it right."""
    return Scenario(name, plays(*bad, ORDER), [finished, ran(ORDER), told(naming=naming)])


def retried(name: str, fault: Reply | Failure, *checks: Check) -> Scenario:
    """One passing fault, after which the provider is fine."""
    return Scenario(name, plays(fault, KEYBOARD), [finished, ran(KEYBOARD), *checks])


def parallel(name: str, tool: Tool) -> Scenario:
    calls = tuple(call(tool.__name__, key=key) for key in ("red", "green", "blue"))
    return Scenario(name, plays(calls), [finished, ran(*calls), paired], [tool])


def uses(name: str, tool: Tool, *checks: Check) -> Scenario:
    return Scenario(name, plays(call(tool.__name__, key="a")), [finished, *checks], [tool])


def hangs(name: str, tool: Tool) -> Scenario:
    script = plays(call(tool.__name__, key="a"))
    return Scenario(name, script, [finished, told()], [tool], tool_timeout=0.05)


def with_ids(first: str | None, second: str | None) -> Reply:
    pairs = ((KEYBOARD, first), (MOUSE, second))
    return Reply(calls=tuple(Call(c.name, c.arguments, call_id) for c, call_id in pairs))


SCENARIOS = [
    # The ordinary path.
    works("single", Reply(calls=(KEYBOARD,))),
    Scenario("chain", plays(*BATCH), [finished, ran(*BATCH), paired]),
    parallel("parallel_sync", slow_sync),
    parallel("parallel_async", slow_async),
    # The model gets a call wrong.
    corrected("invalid_json", NOT_JSON),
    Scenario(
        "invalid_beside_valid",
        plays((NOT_JSON, MOUSE)),
        [finished, ran(MOUSE), results(PRICE), told(replies=2)],
    ),
    Scenario(
        "empty_string_args",
        plays(raw("list_products", "")),
        [finished, ran(call("list_products"))],
        [list_products],
    ),
    corrected("null_args", raw("order", "null")),
    corrected("array_args", raw("order", '["mouse", 7]')),
    corrected("wrong_type", call("order", product="mouse", quantity="many")),
    corrected("missing_field", call("order", product="mouse")),
    corrected("out_of_range", call("order", product="mouse", quantity=0)),
    corrected("error_names_field", call("order", product="mouse", quantity="?"), naming="quantity"),
    # Ignoring the field and refusing the call are both fine.
    Scenario("extra_field", plays(call("get_price", product="mouse", tint=1)), [finished, told()]),
    corrected("unknown_tool", call("buy", product="mouse")),
    corrected("two_bad_then_good", call("order", product="mouse"), call("order", quantity=3)),
    # The tool misbehaves, or returns something awkward.
    uses("tool_raises_secret", broken, told(), secret_kept),
    uses("datetime_decimal_result", get_invoice, results("2031", "19.99")),
    uses("none_result", notify, ran(call("notify", key="a"))),
    uses("huge_result", dump_log, told(), small_requests),
    uses("polish_unescaped", get_motto, results(POLISH)),
    # The provider bends the protocol.
    works("missing_ids", with_ids(None, None)),
    works("empty_ids", with_ids("", "")),
    works("duplicate_ids", with_ids("call_same", "call_same")),
    works("object_args", Reply(calls=(raw("get_price", {"product": "mouse"}),))),
    works("stop_with_calls", Reply(calls=(KEYBOARD,), finish_reason="stop")),
    Scenario(
        "length_cut_args",
        plays(Reply(calls=(raw("delete_folder", '{"path": "reports/20'),), finish_reason="length")),
        [ran(), ended_cleanly],
        [delete_folder],
    ),
    # The provider fails once.
    retried("http_429", Failure(429, "Slow down", {"Retry-After": "0.2"}), gap(at_least=0.19)),
    retried("http_500", Failure(500, "Internal error")),
    retried("dropped_connection", Reply(calls=(MOUSE,), drop=True)),
    retried("http_200_error_body", Failure(200, "Upstream is overloaded")),
    retried("empty_reply", Reply()),
    # Limits and history.
    Scenario("endless_loop", endless, [ended_cleanly, stopped_with_history]),
    Scenario(
        "text_beside_calls",
        plays(Reply("Let me check.", (KEYBOARD,))),
        [finished, echoed("the text", lambda m: "Let me check." in str(m.get("content")))],
    ),
    Scenario(
        "reasoning_content",
        plays(Reply(calls=(KEYBOARD,), extra={"reasoning_content": THOUGHT})),
        [finished, echoed("reasoning_content", lambda m: m.get("reasoning_content") == THOUGHT)],
        model="deepseek-reasoner",
    ),
    Scenario(
        "thought_signature",
        plays(Call("get_price", KEYBOARD.arguments, "call_signed", {"extra_content": SIGNATURE})),
        [
            finished,
            echoed(
                "thought_signature",
                lambda m: any(c.get("extra_content") == SIGNATURE for c in m.get("tool_calls", [])),
            ),
        ],
        model="gemini-3-pro-preview",
    ),
    # Parallel calls in a stream.
    works("stream_parallel", Reply(calls=BATCH)),
    works("stream_index_zero", Reply(calls=BATCH, index="zero")),
    works("stream_no_index", Reply(calls=BATCH, index="absent")),
    # A tool never returns.
    hangs("hang_async", hang_async),
    hangs("hang_sync", hang_sync),
]
