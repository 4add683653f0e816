"""Runs every agent's pool on one event loop."""

import asyncio
import sys
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from causalrun.providers.base import Provider
from causalrun.providers.http import HttpCaller, open_session
from causalrun.providers.simulated import Simulated
from causalrun.run.dispatch.background import LOOK_SECONDS, Background
from causalrun.run.dispatch.budget import Budget
from causalrun.run.dispatch.limiter import Limiter
from causalrun.run.dispatch.pool import Pool, disk_trouble
from causalrun.run.dispatch.quotas import configured_limits, quota_of
from causalrun.run.dispatch.work import Stop, Work
from causalrun.run.store.holds import Hold
from causalrun.run.store.journal import Journal
from causalrun.run.store.shards import Shard

if sys.platform != "win32":
    import resource

GRACE_SECONDS = 2.0
"""How long an interrupted run waits for the replies in flight, which are paid for."""
INTERRUPTED = Stop("interrupted", "")


@dataclass(frozen=True)
class Lane:
    """An agent's work, and who answers it."""

    work: Work
    provider: Provider | Simulated


class Dispatch:
    def __init__(self, lanes: Sequence[Lane], folder: Path, shard: Shard, allowance: float | None) -> None:
        self._lanes, self._folder, self._shard, self._allowance = lanes, folder, shard, allowance
        self._background = Background()

    def run(self, tick: Callable[[], None]) -> bool:
        """Returns when all is sent or stopped, and tells whether Ctrl-C stopped it."""
        paid = any(isinstance(lane.provider, Provider) and lane.work.left for lane in self._lanes)
        with closing(Journal(self._folder, self._shard, spare=paid)) as journal:

            def sync_and_tick() -> None:
                journal.sync()
                with suppress(OSError):  # A closed terminal is no reason to stop.
                    tick()

            self._background.run(lambda: self._send(journal), sync_and_tick)
        return self._background.interrupts > 0

    async def _send(self, journal: Journal) -> None:
        lanes = [lane for lane in self._lanes if lane.work.left]
        limits = configured_limits([lane.work.agent for lane in self._lanes])
        limiters = {quota: Limiter(limit, 1 / self._shard.total) for quota, limit in limits.items()}
        most_workers = _connections_each([lane.work.agent.concurrency for lane in lanes])
        async with AsyncExitStack() as stack:
            budget = None
            if self._allowance is not None:
                budget = Budget(
                    self._allowance, stack.enter_context(closing(Hold(self._folder, self._shard)))
                )
            pools = []
            for lane in lanes:
                limiter = limiters[quota_of(lane.work.agent)]
                if isinstance(lane.provider, Simulated):
                    ask, provider = lane.provider.ask, None
                else:
                    session = await stack.enter_async_context(open_session(lane.provider))
                    ask, provider = HttpCaller(lane.provider, session, limiter.state).ask, lane.provider
                # Under a budget, only a simulated agent can be without a price.
                purse = budget if lane.work.tariff else None
                pools.append(Pool(lane.work, ask, provider, limiter, journal, purse, most_workers))
            if pools:
                await self._supervise(pools, journal)

    async def _supervise(self, pools: list[Pool], journal: Journal) -> None:
        tasks = [asyncio.create_task(pool.run()) for pool in pools]
        clock, deadline = asyncio.get_running_loop().time, float("inf")
        while running := (await asyncio.wait(tasks, timeout=LOOK_SECONDS))[1]:
            interrupts = self._background.interrupts
            if interrupts or journal.trouble:
                for pool, task in zip(pools, tasks, strict=True):
                    if not task.done():
                        pool.halt(disk_trouble(journal.trouble) if journal.trouble else INTERRUPTED)
            if interrupts:
                deadline = min(deadline, clock() + GRACE_SECONDS)
                if interrupts > 1 or clock() > deadline:
                    for task in running:
                        task.cancel()
        for task in tasks:
            if not task.cancelled():
                task.result()


def _connections_each(wanted: list[int]) -> int:
    """Makes room for a socket a worker, and gives the most that each agent can have."""
    if sys.platform == "win32" or not wanted:
        return sys.maxsize
    spare = 256
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = sum(wanted) + spare
    if soft != resource.RLIM_INFINITY and soft < needed:
        with suppress(ValueError, OSError):
            raised = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
        if soft < needed:
            return max(soft // 2 // len(wanted), 1)
    return sys.maxsize
