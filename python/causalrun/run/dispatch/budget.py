"""The cap on spending. A call sets its worst case aside before it is sent, so the cap is never passed."""

import asyncio
from collections.abc import Mapping

from causalrun.run.store.holds import Hold
from causalrun.run.store.shards import Shard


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


class Budget:
    def __init__(self, dollars: float, hold: Hold) -> None:
        self.left = dollars
        self._hold = hold
        self._held = 0.0
        self._in_flight = 0
        self._queue = asyncio.Lock()
        self._settled = asyncio.Event()

    async def reserve(self, ceiling: float) -> None:
        """Waits while calls in flight may yet leave enough. Raises BudgetSpent when they have not."""
        async with self._queue:
            while ceiling > self.left:
                if not self._in_flight:
                    raise BudgetSpent
                self._settled.clear()
                await self._settled.wait()
            self._hold.set(self._held + ceiling)
            self.left -= ceiling
            self._held += ceiling
            self._in_flight += 1

    def settle(self, ceiling: float, cost: float | None) -> None:
        """Ends a reservation, once any reply is in the journal. An unknown cost stays held in full."""
        self._in_flight -= 1
        self._settled.set()
        if cost is not None:
            self.left += ceiling - cost
            self._held -= ceiling
            self._hold.set(self._held)
