"""Whether a call may run. `Gate.admit` has every check, in order."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from langchain_core.tools import ToolException

from callgate._core.arguments import InvalidArgumentsError
from callgate._core.ledger import SavedCall, once_prefix
from callgate._core.policy import Context, Policy, Rule, user_of
from callgate._core.records import Limits
from callgate._core.results import Code, Result, refusal, tool_error
from callgate._errors import StoreError, ToolError, UsageError
from callgate._gate.tools import GatedTool
from callgate._util.background import call_hook, in_thread
from callgate._util.logs import log_exception

DECLINED = "A person declined this call, so it did not run. Do not try it again."
_TWIN = "This is the result of an earlier call with the same arguments. It was not run again."
_IN_DOUBT = "This same call may already have taken effect, so it was not run again."
_WAITS = "This same call already waits for a decision, from an earlier request. Tell the user."
_POLL_SECONDS = 0.1


@dataclass(frozen=True, kw_only=True)
class CallContext:
    """What a call is judged by, besides its tool's policy."""

    context: Context
    limits: Limits
    calls: Sequence[SavedCall]
    """The run's calls so far, in order."""
    claimant: Callable[[str], Awaitable[SavedCall | None]]
    """Finds the call, of any run, that has claimed a `once_key`."""
    tool_choice: str | None = None
    unreadable: Mapping[str, str] = field(default_factory=dict)
    """By call id, what is wrong with arguments that were not one JSON object."""


class _RefusedError(Exception):
    def __init__(self, code: Code, message: str) -> None:
        self.result = refusal(code, message)


class Gate:
    """The tools that one run may call."""

    def __init__(self, tools: Mapping[str, GatedTool]) -> None:
        self.tools = dict(tools)
        self.definitions = [gated.definition for gated in tools.values()]
        self.supplied: dict[str, GatedTool] = {}
        """By call id, a tool that middleware has supplied for that call."""
        self.nobody: str | None = None
        """Whom a caller with no `user` counts as, under `once="user"`."""

    async def admit(self, call: SavedCall, facts: CallContext) -> None:
        """Leave the call refused, pending or queued, or with the result of its twin."""
        with _refusing(call, facts):
            _obey_tool_choice(call, facts)
            gated = self.look_up(call)
            if call.id in facts.unreadable:
                raise _RefusedError("INVALID_JSON", facts.unreadable[call.id])
            policy, values = gated.policy, await _validated(gated, call)

            async def ask(rule: "Rule[Any]") -> Any:
                return await _ask(rule, facts, values, policy)

            if policy.authorize and await ask(policy.authorize) is not True:
                raise _RefusedError(
                    "NOT_AUTHORIZED", "The caller is not allowed to make this call."
                )
            _rule_out_repeats(gated, call, facts)
            if self.find_twin(call, facts) or await self.settle_twin(call, facts):
                return
            # A newer version of the tool may have an argument that the reviewer never saw.
            if call.approved and call.shown and gated.complete(call.arguments).keys() - call.shown:
                call.approved = False
            if call.approved:
                return
            if policy.check:
                await ask(policy.check)
            if policy.once == "user" and facts.context and user_of(facts.context) is None:
                raise UsageError('once="user" needs the caller\'s id in context["user"].')
            needed = await ask(policy.approval) if callable(policy.approval) else policy.approval
            if needed or (needed is None and policy.approval):  # a predicate that gave no answer
                if policy.once == "user":
                    await self._rule_out_waiting_twin(call, facts)
                call.shown = gated.complete(call.arguments)
                values = await _validated(gated, call)  # with the defaults that are shown
                call.description = str(await ask(policy.describe)) if policy.describe else None
                expiry = facts.limits.approval_seconds
                call.outcome, call.deadline = "pending", expiry and time.time() + expiry
                call.approver = policy.approver

    async def check_again(self, call: SavedCall, facts: CallContext) -> None:
        """Just before an admitted call runs: a wait or another call may have changed the facts."""
        with _refusing(call, facts):
            gated = self.look_up(call)
            _rule_out_repeats(gated, call, facts)
            if not await self.settle_twin(call, facts) and gated.policy.check:
                await _ask(gated.policy.check, facts, await _validated(gated, call), gated.policy)

    async def describe_again(self, call: SavedCall, facts: CallContext) -> None:
        """After an edit, so that the sentence says what will really run."""
        with _refusing(call, facts):
            policy = (gated := self.look_up(call)).policy
            if policy.describe and not call.result:
                values = await _validated(gated, call)
                call.description = str(await _ask(policy.describe, facts, values, policy))

    async def settle_twin(self, call: SavedCall, facts: CallContext) -> bool:
        """Under `once="user"`, end the call with what became of the same call in another run.

        One that is running is waited for, as this call may go ahead if that one plainly fails.
        """
        if self.policy(call).once != "user" or call.child:
            return False
        first = await self._latest_twin(call, facts)
        if first is None or not first.may_have_acted:
            return False
        done = first.result if first.outcome == "ok" else None
        call.end(as_twin(done) if done else refusal("OUTCOME_UNKNOWN", _IN_DOUBT))
        return True

    async def _latest_twin(self, call: SavedCall, facts: CallContext) -> SavedCall | None:
        """Each success that was undone leaves its claim, and the next call takes a new key."""
        gated, call.undone = self.look_up(call), 0
        first = await _over(self.once_key(call, facts.context), facts)
        while first and first.outcome == "ok" and (undone := gated.policy.undone):
            call.undone += 1
            if not (later := await _over(self.once_key(call, facts.context), facts)):
                if await _ask(undone, facts, await _validated(gated, call), gated.policy) is True:
                    return None
                break
            first = later
        return first

    async def _rule_out_waiting_twin(self, call: SavedCall, facts: CallContext) -> None:
        key = self.once_key(call, facts.context)
        if call.once_key != key and await facts.claimant(key):
            raise _RefusedError("APPROVAL_REQUIRED", _WAITS)
        call.once_key = key

    def once_key(self, call: SavedCall, context: Context) -> str:
        digest = self.look_up(call).digest(call.arguments, call.undone)
        return once_prefix(user_of(context) or self.nobody) + digest

    def find_twin(self, call: SavedCall, facts: CallContext) -> str | None:
        """Under `once`, the earlier call with the same arguments, unless it came to nothing."""
        if call.twin_of is None and self.policy(call).once:
            for earlier in takewhile(lambda other: other.id != call.id, facts.calls):
                if (
                    earlier.name == call.name
                    and (earlier.result is None or earlier.outcome == "ok")
                    and not earlier.twin_of
                    and self.look_up(call).same(earlier.arguments, call.arguments)
                ):
                    call.twin_of = earlier.id
                    break
        return call.twin_of

    def policy(self, call: SavedCall) -> Policy:
        return gated.policy if (gated := self.tool_of(call)) else Policy()

    def tool_of(self, call: SavedCall) -> GatedTool | None:
        return self.supplied.get(call.id) or self.tools.get(call.name)

    def look_up(self, call: SavedCall) -> GatedTool:
        if (gated := self.tool_of(call)) is None:
            raise _RefusedError("UNKNOWN_TOOL", unknown_tool(call.name, self.tools).message)
        return gated


async def _over(once_key: str, facts: CallContext) -> SavedCall | None:
    """The call that has this key, once it is no longer running or has run out of time."""
    while (first := await facts.claimant(once_key)) and first.outcome == "running":
        if (first.deadline or 0) + 1 < time.time():
            break
        await asyncio.sleep(_POLL_SECONDS)
    return first


def _obey_tool_choice(call: SavedCall, facts: CallContext) -> None:
    if facts.tool_choice == "none":
        raise _RefusedError("NOT_ALLOWED", "No tool may be called now. Answer in words.")
    if facts.tool_choice not in (None, "required", call.name):
        raise _RefusedError("NOT_ALLOWED", f"This step must call {facts.tool_choice}.")


def _rule_out_repeats(gated: GatedTool, call: SavedCall, facts: CallContext) -> None:
    """A new id does not revive a call that may have taken effect, or that was declined."""
    for other in facts.calls:
        if other.result is None or other.outcome == "ok" or other.name != call.name:
            continue
        # Of two alike in one reply, a person may approve one and decline the other.
        declined = other.outcome == "declined" and not call.approved
        if (other.result.in_doubt or declined) and gated.same(other.arguments, call.arguments):
            if declined:
                raise _RefusedError("DECLINED", DECLINED)
            raise _RefusedError("OUTCOME_UNKNOWN", _IN_DOUBT)


def unknown_tool(name: str, offered: Iterable[str]) -> Result:
    available = ", ".join(offered) or "none"
    return refusal(
        "UNKNOWN_TOOL", f"There is no tool {name[:100]!r}. Available tools: {available}."
    )


def as_twin(result: Result) -> Result:
    return replace(result, commands=(), command=None).noted(_TWIN)


async def _validated(gated: GatedTool, call: SavedCall) -> dict[str, Any]:
    def validate() -> dict[str, Any]:
        return gated.validate(gated.to_run(call))

    if not gated.may_block:
        return validate()
    async with asyncio.timeout(gated.policy.timeout):
        return await in_thread(validate)


async def _ask(rule: Rule[Any], facts: CallContext, values: dict[str, Any], policy: Policy) -> Any:
    async with asyncio.timeout(policy.timeout):
        return await call_hook(rule, facts.context, values)


@contextmanager
def _refusing(call: SavedCall, facts: CallContext) -> Iterator[None]:
    """Whatever a check raises refuses the call."""
    try:
        yield
    except _RefusedError as refused:
        call.end(refused.result)
    except InvalidArgumentsError as error:
        call.end(refusal("INVALID_ARGUMENTS", f"Invalid arguments for {call.name}. {error}"))
    except (ToolError, ToolException) as error:
        call.end(tool_error("refused", error).cut(facts.limits.result_chars))
    except StoreError:
        raise
    except Exception as error:
        log_exception(f"Checking a call of {call.name} failed", error, facts.context)
        call.end(refusal("INTERNAL_ERROR", "The call could not be checked, so it did not run."))
