"""Whether a call may run. `Gate.admit` has every check, in order."""

import asyncio
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from langchain_core.tools import ToolException

from callgate._core.arguments import InvalidArgumentsError
from callgate._core.ledger import SavedCall
from callgate._core.policy import Context, Policy, Rule
from callgate._core.records import Limits
from callgate._core.results import Code, refusal, tool_error
from callgate._errors import ToolError
from callgate._gate.tools import GatedTool
from callgate._util.background import call_hook
from callgate._util.logs import log_exception

DECLINED = "A person declined this call, so it did not run. Do not try it again."


@dataclass(frozen=True, kw_only=True)
class Case:
    """What a call is judged by, besides its tool's policy."""

    context: Context
    limits: Limits
    calls: Sequence[SavedCall]
    """The run's calls so far, in order."""
    tool_choice: str | None = None
    unreadable: Mapping[str, str] = field(default_factory=dict)
    """By call id, what is wrong with arguments that were not one JSON object."""


class _RefusedError(Exception):
    def __init__(self, code: Code, message: str) -> None:
        self.result = refusal(code, message)


class Gate:
    """The tools that one run may call."""

    def __init__(self, tools: Mapping[str, GatedTool]) -> None:
        self.tools = tools
        self.definitions = [gated.definition for gated in tools.values()]

    async def admit(self, call: SavedCall, case: Case) -> None:
        """Leave the call refused, pending or queued."""
        with _refusing(call, case):
            _obey_tool_choice(call, case)
            gated = self._look_up(call)
            if call.id in case.unreadable:
                raise _RefusedError("INVALID_JSON", case.unreadable[call.id])
            policy, values = gated.policy, gated.validate(call.arguments)

            async def ask(rule: "Rule[Any]") -> Any:
                return await _ask(rule, case, values, policy)

            if policy.authorize and await ask(policy.authorize) is not True:
                raise _RefusedError(
                    "NOT_AUTHORIZED", "The caller is not allowed to make this call."
                )
            _rule_out_repeats(gated, call, case)
            if self.find_twin(call, case) or call.approved:
                return
            if policy.check:
                await ask(policy.check)
            needed = await ask(policy.approval) if callable(policy.approval) else policy.approval
            if needed or (needed is None and policy.approval):  # a predicate that gave no answer
                call.description = str(await ask(policy.describe)) if policy.describe else None
                expiry = case.limits.approval_seconds
                call.outcome, call.deadline = "pending", expiry and time.time() + expiry
                call.approver = policy.approver

    async def look_again(self, call: SavedCall, case: Case) -> None:
        """Just before an admitted call runs: a wait or another call may have changed the facts."""
        with _refusing(call, case):
            gated = self._look_up(call)
            _rule_out_repeats(gated, call, case)
            if gated.policy.check:
                await _ask(gated.policy.check, case, gated.validate(call.arguments), gated.policy)

    def find_twin(self, call: SavedCall, case: Case) -> str | None:
        """Under `once`, the earlier call with the same arguments, unless it came to nothing."""
        if call.twin_of is None and self.policy(call).once:
            for earlier in takewhile(lambda other: other.id != call.id, case.calls):
                if (
                    earlier.name == call.name
                    and (earlier.result is None or earlier.outcome == "ok")
                    and not earlier.twin_of
                    and self.tools[call.name].same(earlier.arguments, call.arguments)
                ):
                    call.twin_of = earlier.id
                    break
        return call.twin_of

    def policy(self, call: SavedCall) -> Policy:
        return self.tools[call.name].policy if call.name in self.tools else Policy()

    def _look_up(self, call: SavedCall) -> GatedTool:
        if call.name not in self.tools:
            available = ", ".join(self.tools) or "none"
            message = f"There is no tool {call.name[:100]!r}. Available tools: {available}."
            raise _RefusedError("UNKNOWN_TOOL", message)
        return self.tools[call.name]


def _obey_tool_choice(call: SavedCall, case: Case) -> None:
    if case.tool_choice == "none":
        raise _RefusedError("NOT_ALLOWED", "No tool may be called now. Answer in words.")
    if case.tool_choice not in (None, "required", call.name):
        raise _RefusedError("NOT_ALLOWED", f"This step must call {case.tool_choice}.")


def _rule_out_repeats(gated: GatedTool, call: SavedCall, case: Case) -> None:
    """A new id does not revive a call that may have taken effect, or that was declined."""
    for other in case.calls:
        if other.result is None or other.outcome == "ok" or other.name != call.name:
            continue
        # Of two alike in one reply, a person may approve one and decline the other.
        declined = other.outcome == "declined" and not call.approved
        if (other.result.in_doubt or declined) and gated.same(other.arguments, call.arguments):
            if declined:
                raise _RefusedError("DECLINED", DECLINED)
            message = "This same call may already have taken effect, so it was not run again."
            raise _RefusedError("OUTCOME_UNKNOWN", message)


async def _ask(rule: Rule[Any], case: Case, values: dict[str, Any], policy: Policy) -> Any:
    async with asyncio.timeout(policy.timeout):
        return await call_hook(rule, case.context, values)


@contextmanager
def _refusing(call: SavedCall, case: Case) -> Iterator[None]:
    """Whatever a check raises refuses the call."""
    try:
        yield
    except _RefusedError as refused:
        call.end(refused.result)
    except InvalidArgumentsError as error:
        call.end(refusal("INVALID_ARGUMENTS", f"Invalid arguments for {call.name}. {error}"))
    except (ToolError, ToolException) as error:
        call.end(tool_error("refused", error).cut(case.limits.result_chars))
    except Exception as error:
        log_exception(f"Checking a call of {call.name} failed", error, case.context)
        call.end(refusal("INTERNAL_ERROR", "The call could not be checked, so it did not run."))
