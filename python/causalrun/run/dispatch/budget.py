"""The cap on spending. A call reserves its worst case before it is sent."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from math import inf

from causalrun.core.calls import Request
from causalrun.providers.base import Failure, Provider
from causalrun.run.dispatch.tokens import most_input_tokens
from causalrun.run.store.holds import ReservedFile
from causalrun.run.store.index import Totals
from causalrun.run.store.shards import Shard

UNCAPPED_OUTPUT = 8192
"""Tokens that a call without `max_tokens` is taken to have made, if it may have been billed."""
UNTRIED_MARGIN = 10
"""A vendor can bill above the list price or past the cap, so an agent's first calls need room to spare."""
DEAREST_MARGIN = 4
"""Later, the calls in flight must fit the budget even if each costs this many times the dearest so far."""


class BudgetSpent(Exception):
    """What is left of the budget cannot cover another call."""


def allowance(cap: float, spent: Mapping[Shard, float], shard: Shard) -> float:
    """What one shard may still spend, whatever the others do meanwhile.

    Each may go up to one common level, at which all together reach the cap. Spending below that level
    does not move it, so shards agree on it whenever they start.
    """
    peers = sorted((spent.get(Shard(number, shard.total), 0) for number in range(shard.total)), reverse=True)
    left = cap - sum(dollars for other, dollars in spent.items() if other.total != shard.total)
    for above, dollars in enumerate(peers):
        level = left / (shard.total - above)
        if dollars <= level:
            return max(level - spent.get(shard, 0), 0)
        left -= dollars
    return 0


def worst_case(provider: Provider, request: Request, totals: Totals) -> float:
    """What a call can cost: the most that its price allows, or more where the vendor has billed more."""
    if not provider.tariff:
        return totals.dearest
    output = provider.max_output or UNCAPPED_OUTPUT
    return max(provider.tariff.ceiling(most_input_tokens(request), output), totals.dearest)


def with_margin(worst: float, totals: Totals) -> float:
    """The room that a call needs to be sent beside others."""
    if not totals.dearest:
        return UNTRIED_MARGIN * worst
    return max(worst, totals.dearest * max(DEAREST_MARGIN, UNTRIED_MARGIN / totals.replies))


def charge_of(provider: Provider, failure: Failure) -> float | None:
    """What a failed attempt cost, or None if it may have been billed and nobody says."""
    return provider.cost(failure.reply) if failure.reply and not failure.cost else failure.cost


class Budget:
    """Shared by all agents. Without a cap it still counts the calls that may have been billed."""

    def __init__(self, file: ReservedFile) -> None:
        self.left = inf
        """Dollars, before the calls in flight."""
        self._file = file
        self._reserved = self._unsettled = self._margins = 0.0
        self._in_flight = 0
        self._written = True
        self._queue = asyncio.Lock()
        self._settled = asyncio.Event()

    async def reserve(self, provider: Provider, request: Request, totals: Totals) -> tuple[float, float]:
        """Waits while calls in flight may yet leave enough. Raises BudgetSpent when they have not."""
        async with self._queue:
            while True:
                # Worked out afresh, since the reply that we waited for may have been the dearest yet.
                worst = worst_case(provider, request, totals)
                margin = with_margin(worst, totals)
                if (self._margins + margin if self._in_flight else worst) <= max(self.left, 0) or not worst:
                    break
                if not self._in_flight:
                    raise BudgetSpent
                self._settled.clear()
                await self._settled.wait()
            self._file.write(self._unsettled + self._reserved + worst)
            self._written = True
            self._reserved += worst
            self._margins += margin
            self._in_flight += 1
            return worst, margin

    def settle(self, reservation: tuple[float, float], cost: float | None) -> None:
        """Ends a reservation, once any reply is in the journal. An unknown cost stays reserved in full."""
        worst, margin = reservation
        self._in_flight -= 1
        self._margins -= margin
        self.left -= worst if cost is None else cost
        self._settled.set()
        self._reserved = self._reserved - worst if self._in_flight else 0
        if cost is None:
            self._unsettled += worst
        # The worker's next call mostly comes first, and then one write does for both.
        self._written = False
        if self._in_flight:
            asyncio.get_running_loop().call_soon(self._write)
        else:
            self._write()

    def _write(self) -> None:
        if not self._written:
            self._written = True
            with suppress(OSError):  # The larger amount stands, which is safe.
                self._file.write(self._unsettled + abs(self._reserved))
