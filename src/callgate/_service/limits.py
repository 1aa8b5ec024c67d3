"""Rate limits and the daily spending limit. Workers share the counts through the store."""

import hashlib
import time
from ipaddress import IPv6Address, ip_address, ip_network

from langchain_core.messages.utils import count_tokens_approximately
from starlette.requests import Request

from callgate import Run
from callgate._seams import Allowance, Context
from callgate._service.conversations import Conversations
from callgate._service.refusals import RefusedError
from callgate._service.settings import Quotas

_DAY = 86400
_REQUESTS_PER_MESSAGE = 10
_BYTES_PER_REQUEST = 20_000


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
    def __init__(self, quotas: Quotas, conversations: Conversations) -> None:
        self.quotas = quotas
        self._conversations = conversations
        self._desk = conversations.desk
        self._minute = 0
        self._requests: dict[str, int] = {}

    def admit_request(self, request: Request) -> None:
        """Counted in this process alone, so that a flood never reaches the store."""
        minute, second = divmod(int(time.time()), 60)
        if minute != self._minute:
            self._minute, self._requests = minute, {}
        origin = address(request)
        self._requests[origin] = count = self._requests.get(origin, 0) + 1
        if count > max(self.quotas.address_rate, 60) * _REQUESTS_PER_MESSAGE:
            raise RefusedError(429, "too_fast", wait=60 - second)

    def count_bytes(self, request: Request, size: int) -> None:
        origin = address(request)
        self._requests[origin] = self._requests.get(origin, 0) + size // _BYTES_PER_REQUEST

    async def count_malformed(self, request: Request, caller: Context | None) -> None:
        if caller:
            await self.admit_message(request, caller)
        else:
            rate = f"malformed {address(request)}", self.quotas.visitor_rate, 60
            await self.use("too_fast", rate)

    def check_length(self, text: str) -> None:
        if len(text) > self.quotas.message_chars:
            raise RefusedError(413, "too_long", most=self.quotas.message_chars)

    async def admit_message(self, request: Request, caller: Context) -> None:
        quotas, origin = self.quotas, address(request)
        # The visitor's own comes first, so that their flood does not use up their neighbours'.
        rates = [(f"visitor {caller['user']}", quotas.visitor_rate, 60)]
        if caller.get("guest"):
            rates.append((f"guests {origin}", quotas.guest_rate, 60))
        await self.use("too_fast", *rates, (f"address {origin}", quotas.address_rate, 60))

    async def use(self, refusal: str, *rates: tuple[str, int, float]) -> None:
        """Each rate is a name, a number of uses, and the seconds that they are for."""
        if wait := await self.wait_for(*rates):
            raise RefusedError(429, refusal, wait=wait)

    async def wait_for(self, *rates: tuple[str, int, float]) -> float:
        allowances = [Allowance(self._key(name), most, seconds) for name, most, seconds in rates]
        return await self._conversations.consult(self._desk.use, allowances)

    async def spent_today(self) -> list[float]:
        """Dollars and tokens."""
        return await self._conversations.consult(self._desk.totals, self._today())

    async def check_spending(self) -> None:
        cost, tokens = await self.spent_today()
        if cost >= self.quotas.daily_cost or tokens >= self.quotas.daily_tokens:
            raise RefusedError(429, "spent", wait=_DAY - time.time() % _DAY)

    async def charge(self, run: Run, before: Run | None) -> None:
        def charge() -> None:  # reading a cost may load the price list
            paid = _used(before) if before else (0, 0)
            amounts = [max(0, now - then) for now, then in zip(_used(run), paid, strict=True)]
            self._desk.add(dict(zip(self._today(), amounts, strict=True)), _DAY)

        await self._conversations.consult(charge)

    def _today(self) -> list[str]:
        return [self._key(f"{unit} {time.time() // _DAY:.0f}") for unit in ("cost", "tokens")]

    def _key(self, name: str) -> str:
        """A digest, so that the store holds no address, and no name that `forget` would miss."""
        return hashlib.sha256(ascii((self._conversations.agent, name)).encode()).hexdigest()[:32]


def _used(run: Run) -> tuple[float, float]:
    tokens = run.usage.total_tokens
    if tokens is None:  # the backend did not say
        tokens = count_tokens_approximately(run.messages) * run.usage.requests
    return float(run.usage.cost or 0), tokens
