"""A run's batch jobs: which are this process's to collect, with which key, and waiting for them."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from causalrun.core.errors import InputError
from causalrun.providers import build_provider
from causalrun.providers.hosts import base_url, host_of
from causalrun.providers.secrets import masked_address
from causalrun.run.dispatch.budget import Budget
from causalrun.run.dispatch.jobs.collect import Collector
from causalrun.run.dispatch.jobs.submit import Submitter
from causalrun.run.dispatch.stops import OVER_BUDGET, Stop
from causalrun.run.dispatch.tally import Tally
from causalrun.run.store.jobs import Job, open_jobs, read_jobs
from causalrun.run.store.shards import Shard, claim

if TYPE_CHECKING:
    from causalrun.config.plan import Plan

T = TypeVar("T")

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0, 60.0
"""The first wait between looks, and the longest."""
AT_ONCE = 3
"""Agents or jobs handled together, each of which can hold a whole job in memory."""


class Jobs:
    def __init__(self, plan: Plan, folder: Path, shard: Shard) -> None:
        self._plan, self._folder, self._shard = plan, folder, shard
        self._collector = Collector()
        self._told = False

    async def collect(self) -> None:
        """Looks once at each of this shard's jobs, those of earlier configs included."""
        jobs = read_jobs(self._folder)
        known = {job.id for job in jobs if job.id}
        await _for_each(filter(self._is_mine, jobs), lambda job: self._check(job, known))

    async def collect_other_sweeps(self) -> None:
        """Results are kept for some weeks only, and no scheduled run returns to an earlier period."""
        for folder in sorted({path.parents[1] for path in self._folder.parent.glob("*/jobs/*.json")}):
            if folder != self._folder:
                # A folder that is locked has a run of its own to collect for it.
                with suppress(InputError), claim(folder, self._shard):
                    log.info("Collecting in %s. `--sweep %s` would finish it.", folder, folder.name)
                    await Jobs(self._plan, folder, self._shard).collect()

    async def submit(self, tallies: Sequence[Tally], budget: Budget) -> None:
        if not tallies:
            return
        before = open_jobs(self._folder)

        async def submit(tally: Tally) -> None:
            fingerprint = tally.backlog.fingerprint
            queue = self._collector.queues[fingerprint]
            if not queue.stop:
                queued = sum(
                    job.size for job in before if job.fingerprint == fingerprint and self._is_mine(job)
                )
                await Submitter(self._folder, self._shard, tally, queue, budget, queued).submit()

        await _for_each(tallies, submit)

    async def wait(self, tallies: Sequence[Tally]) -> bool:
        """Polls until a job closes or is given up. False at once if there is none to wait for."""
        wanted = {path for tally in tallies for path in tally.backlog.wanted_jobs}
        # Even a job for earlier settings frees some of the budget when it ends.
        short = any(tally.stop is OVER_BUDGET for tally in tallies)
        fingerprints = {tally.backlog.fingerprint for tally in tallies if tally.agent.batch and tally.left}

        def awaited() -> set[Path]:
            jobs = filter(self._is_mine, read_jobs(self._folder))
            return {
                job.path for job in jobs if short or job.path in wanted or job.fingerprint in fingerprints
            }

        if await self._await_recovery(tallies):
            return True
        if not (before := awaited()):
            return False
        if not self._told:
            self._told = True
            log.info("Waiting for batch jobs. They go on if you press Ctrl-C.")
        pause, longest = POLL_SECONDS
        while awaited() == before:
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, longest)
            await self.collect()
        return True

    async def _await_recovery(self, tallies: Sequence[Tally]) -> bool:
        """Lets agents whose provider was down submit again after a while. False if there are none."""
        queues = {tally.agent.name: self._collector.queues[tally.backlog.fingerprint] for tally in tallies}
        down = {name: queue for name, queue in queues.items() if queue.stop and queue.down_since}
        if not down:
            return False
        for name, queue in down.items():
            log.warning("%s: waiting to submit again, since %s", name, queue.stop and queue.stop.cause)
        await asyncio.sleep(POLL_SECONDS[1])
        for queue in down.values():
            queue.stop = None
        await self.collect()
        return True

    def stop_of(self, tally: Tally) -> Stop | None:
        """Why jobs leave some of the agent's calls unanswered."""
        backlog = tally.backlog
        jobs = [
            job
            for job in open_jobs(self._folder)
            if job.fingerprint == backlog.fingerprint or job.path in backlog.wanted_jobs
        ]
        stuck = (self._collector.stuck.get(job.path) for job in jobs)
        trouble = self._collector.queues[backlog.fingerprint].stop if tally.agent.batch else None
        calls = sum(job.size for job in jobs)
        waiting = Stop("jobs", f"{calls:,} calls are in open batch jobs", "The next run collects them.")
        return trouble or next(filter(None, stuck), waiting if jobs else None)

    def _is_mine(self, job: Job) -> bool:
        """After a change in the number of shards, each job still falls to exactly one."""
        ours = job.shard.number % self._shard.total == self._shard.number
        return ours and job.path not in self._collector.stuck

    async def _check(self, job: Job, known: set[str]) -> None:
        agent, variables = job.agent, self._plan.providers[0].variables
        address = masked_address(base_url(agent))
        peers = [one.agent for one in self._plan.providers if masked_address(base_url(one.agent)) == address]
        peers.sort(key=lambda peer: (peer.api_key_env != agent.api_key_env, peer.name != agent.name))
        peer = next(iter(peers), None)
        # Spelled out, since the stored address may be masked, and the environment may now name another.
        update: dict[str, str | None] = {"base_url": base_url(peer or agent)}
        if peer and peer.name == agent.name:
            update["api_key_env"] = peer.api_key_env
        provider = build_provider(agent.model_copy(update=update), variables)
        # A file in the run folder cannot send a key to a host that neither the config nor the vendor names.
        if provider.key_variable and not (peer or host_of(agent)):
            remedy = f"Add an agent with that `base_url` and `api_key_env: {provider.key_variable}`"
            self._collector.give_up(job, f"the config no longer names {address}", remedy)
        elif problem := next(provider.access_problems(), None):
            self._collector.give_up(job, problem[1].rstrip("."), "Then run again")
        else:
            await self._collector.check(job, provider, known)


async def _for_each(things: Iterable[T], step: Callable[[T], Awaitable[None]]) -> None:
    remaining = iter(things)

    async def work() -> None:
        for thing in remaining:
            await step(thing)

    await asyncio.gather(*(work() for _ in range(AT_ONCE)))
