"""Rate limits, and the day's spending with each one's share. Workers share them in the store."""

import hashlib
import time
from collections.abc import Iterator
from ipaddress import IPv6Address, ip_address, ip_network
from typing import NamedTuple

from starlette.requests import Request

from callgate._seams import Allowance, Context, Record
from callgate._service.refusals import RefusedError
from callgate._service.settings import Quotas
from callgate._util.hosts import is_loopback

_HOUR, _DAY = 3600, 86400
_REQUESTS_PER_MESSAGE = 10
_BYTES_PER_REQUEST = 20_000
_POLLS_PER_READ = 5
_PERSON_RATE = 5
_WARNED_AT = 0.8

Rate = tuple[str, int, float]
"""A name, a number of uses, and the seconds that they are for."""


class Share(NamedTuple):
    name: str
    part: float
    """Of the day's limits."""


_DAYS_OWN = Share("everyone", 1)


def address(request: Request) -> str:
    """Where a request comes from. With IPv6 that is a /64, since one subscriber has all of it."""
    host = request.client.host if request.client else ""
    try:
        parsed = ip_address(host)
    except ValueError:  # a Unix socket
        return host
    if isinstance(parsed, IPv6Address):
        return str(parsed.ipv4_mapped or ip_network((parsed.packed, 64), strict=False))
    return host


class Limiter:
    def __init__(self, quotas: Quotas, record: Record, agent: str) -> None:
        self.quotas = quotas
        self._record, self._agent = record, agent
        self.everyone = [self.key(_DAYS_OWN.name)]
        """The payers of a run that no visitor set off."""
        self.has_charged = False
        """Whether this process has, since the owner's warning was last considered."""
        self._minute = 0
        self._counts: dict[str, int] = {}

    def admit_request(self, request: Request) -> None:
        self._admit(address(request), max(self.quotas.address_rate, 60) * _REQUESTS_PER_MESSAGE)

    def count_bytes(self, request: Request, size: int) -> None:
        origin = address(request)
        self._counts[origin] = self._counts.get(origin, 0) + size // _BYTES_PER_REQUEST

    def admit_read(
        self, request: Request, caller: Context, kind: str = "reads", times: int = 1
    ) -> None:
        """For a request that loads or changes a conversation, and starts no run."""
        most = self.quotas.read_rate * times
        self._admit(f"{kind} of {caller['user']}", most)
        if caller.get("guest"):
            self._admit(f"guests' {kind} at {address(request)}", most * 5)

    def admit_poll(self, request: Request, caller: Context) -> None:
        self.admit_read(request, caller, "polls", _POLLS_PER_READ)

    async def count_malformed(self, request: Request, caller: Context | None) -> None:
        if caller:
            await self.admit_message(request, caller, spends=False)
        else:
            rate = f"malformed {address(request)}", self.quotas.visitor_rate, 60
            await self.use("too_fast", rate)

    def check_length(self, text: str) -> None:
        if len(text) > self.quotas.message_chars:
            raise RefusedError(413, "too_long", most=self.quotas.message_chars)

    async def admit_message(self, request: Request, caller: Context, *, spends: bool) -> None:
        """One that `spends` also needs some of the day, and of each of its shares, to be left."""
        rates = map(self._allowance, self._message_rates(request, caller))
        shares = list(self._shares(request, caller)) if spends else []
        payers = [self.key(share.name) for share in shares]
        wait, spent = await self._record.ask(self._record.counters.use, list(rates), payers)
        if wait:
            raise RefusedError(429, "too_fast", wait=wait)
        for share, used in zip(shares, spent, strict=True):
            if self._part_of_day(*used) >= share.part:
                code = "spent" if share is _DAYS_OWN else "share_spent"
                raise RefusedError(429, code, wait=_DAY - time.time() % _DAY)

    async def admit_request_for_person(self, request: Request, caller: Context) -> None:
        rates = [(f"person for {caller['user']}", _PERSON_RATE, _HOUR)]
        if caller.get("guest"):
            rates.append((f"person for guests {address(request)}", 2 * _PERSON_RATE, _HOUR))
        await self.use("too_many_requests", *rates, *self._message_rates(request, caller))

    def payers(self, request: Request, caller: Context) -> list[str]:
        return [self.key(share.name) for share in self._shares(request, caller)]

    async def use(self, refusal: str, *rates: Rate) -> None:
        if wait := await self.wait_for(*rates):
            raise RefusedError(429, refusal, wait=wait)

    async def wait_for(self, *rates: Rate) -> float:
        allowances = list(map(self._allowance, rates))
        return (await self._record.ask(self._record.counters.use, allowances))[0]

    async def give_back(self, *rates: Rate) -> None:
        await self._record.ask(self._record.counters.give_back, [self.key(r[0]) for r in rates])

    async def has_used(self, name: str) -> bool:
        return await self._record.ask(self._record.counters.total, self.key(name)) > 0

    async def spent_today(self) -> tuple[float, float]:
        """Dollars and tokens."""
        return (await self._record.ask(self._record.counters.spent, self.everyone))[0]

    async def warnings(self) -> list[tuple[Rate, str]]:
        """What the owner should know, each with the rate that allows it once a day."""
        shares = _DAYS_OWN, Share("guests", self.quotas.guests_share)
        keys, day = [self.key(share.name) for share in shares], int(time.time() // _DAY)
        spent = await self._record.ask(self._record.counters.spent, keys)
        return [
            (
                (f"warned of {share.name} {day}", 1, _DAY),
                f"The agent {self._agent} has used {part / share.part:.0%} of today's limit for "
                f"{share.name}: ${used[0]:.2f} and {used[1]:,.0f} tokens. At 100% it takes no more "
                "of their questions until midnight UTC. CALLGATE_DAILY_COST and "
                "CALLGATE_DAILY_TOKENS raise the limit.",
            )
            for share, used in zip(shares, spent, strict=True)
            if share.part and (part := self._part_of_day(*used)) >= _WARNED_AT * share.part
        ]

    def origin(self, request: Request) -> str:
        """The same for all requests from one address in a UTC day."""
        return self.key(f"origin {address(request)} {time.time() // _DAY}")

    def key(self, name: str) -> str:
        """A digest, so that the store holds no address, and no name that `forget` would miss."""
        return hashlib.sha256(ascii((self._agent, name)).encode()).hexdigest()[:32]

    def _admit(self, name: str, most: int) -> None:
        """Counted by the minute in this process alone, so that a flood never reaches the store."""
        minute, second = divmod(int(time.time()), 60)
        if minute != self._minute:
            self._minute, self._counts = minute, {}
        self._counts[name] = count = self._counts.get(name, 0) + 1
        if count > most:
            raise RefusedError(429, "too_fast", wait=60 - second)

    def _message_rates(self, request: Request, caller: Context) -> Iterator[Rate]:
        # The visitor's own comes first, so that their flood does not use up their neighbours'.
        yield f"visitor {caller['user']}", self.quotas.visitor_rate, 60
        if caller.get("guest"):
            yield f"guests {address(request)}", self.quotas.guest_rate, 60
        yield f"address {address(request)}", self.quotas.address_rate, 60

    def _shares(self, request: Request, caller: Context) -> Iterator[Share]:
        quotas, origin = self.quotas, address(request)
        yield _DAYS_OWN
        if caller.get("role") == "staff":
            return
        yield Share(f"visitor {caller['user']}", quotas.visitor_share)
        # Apart, so that guests cannot shut out the customers who share their address.
        if caller.get("guest"):
            yield Share(f"guests {origin}", quotas.address_share)
            yield Share("guests", quotas.guests_share)
        elif origin and not is_loopback(origin):  # that is the owner's program, calling for many
            yield Share(f"customers {origin}", quotas.address_share)

    def _part_of_day(self, cost: float, tokens: float) -> float:
        pairs = (cost, self.quotas.daily_cost), (tokens, self.quotas.daily_tokens)
        return max(round(used / most, 9) if most else 1 for used, most in pairs)

    def _allowance(self, rate: Rate) -> Allowance:
        return Allowance(self.key(rate[0]), *rate[1:])
