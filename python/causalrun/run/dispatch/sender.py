"""Making the calls that are missing, in rounds: at once, or through batch jobs as those end."""

from __future__ import annotations

import asyncio
import logging
import sys
from collections import Counter
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, closing, suppress
from functools import partial
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from causalrun.run.dispatch.background import Background
from causalrun.run.dispatch.budget import Budget, allowance
from causalrun.run.dispatch.caller import Caller
from causalrun.run.dispatch.jobs.jobs import Jobs
from causalrun.run.dispatch.limiter import Limiter
from causalrun.run.dispatch.pool import Pool
from causalrun.run.dispatch.quotas import configured_limits
from causalrun.run.dispatch.stops import (
    INTERRUPTED,
    OVER_BUDGET,
    USELESS,
    USELESS_REPLIES,
    Stop,
    disk_trouble,
)
from causalrun.run.dispatch.tally import Tally
from causalrun.run.store.holds import ReservedFile, held
from causalrun.run.store.jobs import open_jobs
from causalrun.run.store.journal import Journal
from causalrun.run.store.shards import Shard

if sys.platform != "win32":
    import resource

if TYPE_CHECKING:
    from causalrun.config.plan import Plan
    from causalrun.run.backlog import Backlog
    from causalrun.run.observer import Observer

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.1
"""How often to look for Ctrl-C."""


class Round(NamedTuple):
    """What is left to ask, as the journal stands."""

    backlogs: Sequence[Backlog]
    spent: Mapping[Shard, float]
    last: bool = False
    """Whether it is certain that no reply brings a further request."""


class Sender:
    def __init__(self, plan: Plan, folder: Path, shard: Shard, observer: Observer) -> None:
        self._plan, self._folder, self._shard, self._observer = plan, folder, shard, observer
        self._jobs = Jobs(plan, folder, shard)
        self._tallies: dict[str, Tally] = {}
        self._pools: list[Pool] = []
        self._background = Background()
        limits = configured_limits(plan.providers)
        self._limiters = {quota: Limiter(limit, 1 / shard.total) for quota, limit in limits.items()}

    @property
    def interrupted(self) -> bool:
        return self._background.interrupted

    def run(
        self, survey: Callable[[], Round], *, wait: bool = True, other_sweeps: bool = False
    ) -> dict[str, Stop]:
        """Sends round after round until `survey` shows nothing new, and tells why agents have calls left.

        With `wait`, open batch jobs are waited for. With `other_sweeps`, those beside the run are collected.
        """
        with self._observer.sending(self._tallies) as tick:

            def sync_and_tick() -> None:
                self._journal.sync()
                with suppress(OSError):  # A closed terminal is no reason to stop.
                    tick()

            with (
                closing(Journal(self._folder, self._shard)) as self._journal,
                closing(ReservedFile(self._folder, self._shard)) as reserved,
            ):
                self._budget = Budget(reserved)
                rounds = partial(self._rounds, survey, wait, other_sweeps)
                self._background.run(lambda: self._supervise(rounds()), sync_and_tick)
            for tally in self._tallies.values():
                tally.stop = self._why_left(tally)
        return {name: tally.stop for name, tally in self._tallies.items() if tally.stop}

    async def _supervise(self, rounds: Coroutine[None, None, None]) -> None:
        task, told = asyncio.create_task(rounds), False
        while (await asyncio.wait([task], timeout=LOOK_SECONDS))[1]:
            if stop := self._reason_to_end():
                for pool in self._pools:
                    pool.halt(stop)
            if self.interrupted:
                in_flight = sum(pool.in_flight for pool in self._pools)
                if self._background.out_of_time or not self._pools:
                    task.cancel()
                elif in_flight and not told:
                    told = True
                    log.warning(
                        "Stopping. Waiting for the calls in flight (%d), which are paid for. "
                        "Press Ctrl-C again to drop them.",
                        in_flight,
                    )
        if not task.cancelled():
            task.result()

    def _reason_to_end(self) -> Stop | None:
        if self._journal.trouble:
            return disk_trouble(self._journal.trouble)
        return INTERRUPTED if self.interrupted else None

    async def _rounds(self, survey: Callable[[], Round], wait: bool, other_sweeps: bool) -> None:
        if other_sweeps:
            await self._jobs.collect_other_sweeps()
        await self._jobs.collect()
        while not self._reason_to_end():
            # Read before the journal, so that another shard's call is counted twice sooner than never.
            reserved = self._reserved()
            current = survey()
            tallies = [self._start_round(backlog) for backlog in current.backlogs]
            if self.interrupted:
                return
            self._budget.left = self._allowance(reserved, current.spent)
            ready = [
                tally for tally in tallies if not tally.stop and tally.backlog.unsent > len(tally.given_up)
            ]
            await self._jobs.submit([tally for tally in ready if tally.agent.batch], self._budget)

            left = sum(tally.left for tally in tallies)
            await self._send([tally for tally in ready if not tally.agent.batch])
            if sum(tally.left for tally in tallies) < left and not current.last:
                continue
            if not wait or self._reason_to_end() or not await self._jobs.wait(tallies):
                return

    def _start_round(self, backlog: Backlog) -> Tally:
        if backlog.agent.name not in self._tallies:
            self._tallies[backlog.agent.name] = Tally(backlog)
        tally = self._tallies[backlog.agent.name]
        tally.start_round(backlog)
        if tally.stop is OVER_BUDGET:  # A job that has ended may have left some.
            tally.stop = None
        if not tally.stop and backlog.unsent and backlog.useless_before >= USELESS_REPLIES:
            tally.stop = USELESS
        return tally

    def _reserved(self) -> Counter[Shard] | None:
        """The dollars that may be spent beyond the journal, or None if that is unknown."""
        reserved: Counter[Shard] = Counter()
        if self._plan.run.budget is not None:
            reserved.update(held(self._folder))
            for job in open_jobs(self._folder):
                if job.ceiling is None:
                    return None
                reserved.update({job.shard: job.ceiling})
        return reserved

    def _allowance(self, reserved: Counter[Shard] | None, spent: Mapping[Shard, float]) -> float:
        if self._plan.run.budget is None:
            return inf
        if reserved is None:
            log.warning("A job from before the budget has no known cost, so it must end first.")
            return 0
        reserved.update(spent)
        return allowance(self._plan.run.budget, reserved, self._shard)

    async def _send(self, tallies: list[Tally]) -> None:
        if not tallies:
            return
        workers = [min(tally.agent.concurrency, tally.backlog.unsent) for tally in tallies]
        most = _connections_each(workers)
        self._journal.expect(
            sum(n for n, tally in zip(workers, tallies, strict=True) if tally.backlog.provider.paid)
        )
        async with AsyncExitStack() as stack:
            stack.callback(self._pools.clear)
            for tally, wanted in zip(tallies, workers, strict=True):
                provider = tally.backlog.provider
                limiter = self._limiters[provider.quota]
                await stack.enter_async_context(provider.open(tally.backlog.fingerprint, limiter.state))
                self._pools.append(
                    Pool(Caller(tally, limiter, self._budget, self._journal), min(wanted, most))
                )
            async with asyncio.TaskGroup() as group:
                for pool in self._pools:
                    group.create_task(pool.run())

    def _why_left(self, tally: Tally) -> Stop | None:
        if (rescued := self._journal.rescued) and self._journal.trouble:
            remedy = f"Free some disk space, and move the paid replies in {rescued} into journal/."
            return disk_trouble(self._journal.trouble)._replace(remedy=remedy)
        if not tally.left:
            return None
        errors = Stop(
            "errors", f"{len(tally.given_up):,} calls failed at every attempt", "Run again to retry them."
        )
        # An agent whose own jobs hold the budget has not yet run out.
        own = None if tally.agent.batch and tally.stop is OVER_BUDGET else tally.stop
        found = own or self._jobs.stop_of(tally) or tally.stop or self._reason_to_end()
        return found or (errors if tally.given_up else None)


def _connections_each(wanted: list[int]) -> int:
    """Makes room for a socket a worker, and gives the most that each agent can have."""
    if sys.platform == "win32":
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
