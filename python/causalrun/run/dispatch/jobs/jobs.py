"""A run's batch jobs: which are this process's to collect, with which key, and waiting for them."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from causalrun.config.keys import key_problem, read_variables
from causalrun.config.plan import Plan
from causalrun.core.errors import InputError
from causalrun.providers import key_variable
from causalrun.providers.hosts import base_url, host_of
from causalrun.run.dispatch.jobs.collect import Collector
from causalrun.run.dispatch.jobs.submit import Submitter
from causalrun.run.dispatch.jobs.wire import run_all
from causalrun.run.dispatch.work import Stop, Work
from causalrun.run.observer import Observer
from causalrun.run.store.jobs import Job, open_jobs, read_jobs
from causalrun.run.store.shards import Shard, claim

POLL_SECONDS = 1.0, 60.0
"""The first wait between looks, and the longest."""


def set_aside(jobs: Iterable[Job], works: Iterable[Work]) -> dict[Path, int]:
    """Keeps the calls that jobs hold from being made again, and counts how many are wanted in each."""
    by_fingerprint = {work.fingerprint: work for work in works}
    wanted = {}
    for job in jobs:
        if work := by_fingerprint.get(job.order.fingerprint):
            before = work.asks_left().sum()
            work.set_aside((key, repeat) for key, repeat, _ in job.calls())
            wanted[job.path] = int(before - work.asks_left().sum())
    return wanted


class Jobs:
    def __init__(self, plan: Plan, home: Path, folder: Path, shard: Shard, observer: Observer) -> None:
        """`home` is the config's folder."""
        self._plan, self._home, self._folder = plan, home, folder
        self._shard, self._observer = shard, observer
        self._collector = Collector(observer.note)
        self._keys = {member.agent.name: member.key for member in plan.members}

    def collect(self) -> None:
        """Looks once at each of this shard's jobs, those of earlier configs included."""
        jobs = read_jobs(self._folder)
        known = {job.order.id for job in jobs if job.order.id}
        if mine := [job for job in jobs if self._is_mine(job)]:
            run_all(self._check(job, known) for job in mine)

    def collect_other_sweeps(self) -> None:
        """Results are kept for some weeks only, and no scheduled run returns to an earlier period."""
        for folder in sorted({path.parents[1] for path in self._folder.parent.glob("*/jobs/*.json")}):
            if folder != self._folder:
                # A folder that is locked has a run of its own to collect for it.
                with suppress(InputError), claim(folder, self._shard):
                    self._observer.note(f"Collecting in {folder}. `--sweep {folder.name}` would finish it.")
                    Jobs(self._plan, self._home, folder, self._shard, self._observer).collect()

    def submit(self, works: Iterable[Work], jobs: Iterable[Job], allowance: float) -> float:
        """Returns what is left of the allowance."""
        queued: Counter[str] = Counter()
        for job in jobs:
            queued[job.order.fingerprint] += job.order.size * self._is_mine(job)
        submitter = Submitter(self._folder, self._shard, self._observer.note, allowance)
        standings = self._collector.standings
        if ready := [
            work for work in works if work.asks_left().any() and not standings[work.fingerprint].stop
        ]:
            run_all(
                submitter.submit(
                    work, self._keys[work.agent.name], standings[work.fingerprint], queued[work.fingerprint]
                )
                for work in ready
            )
        return submitter.allowance

    def wait(self, unwanted: Sequence[Path]) -> bool:
        """Polls until a job closes or is given up. False at once if there is none to wait for."""

        def awaited() -> set[Path]:
            return {job.path for job in read_jobs(self._folder) if self._is_mine(job)}.difference(unwanted)

        if not (before := awaited()):
            return False
        pause, longest = POLL_SECONDS
        with self._observer.stage("Waiting for batch jobs. They go on if you press Ctrl-C"):
            while awaited() == before:
                time.sleep(pause)
                pause = min(pause * 1.5, longest)
                self.collect()
        return True

    def stop_of(self, work: Work) -> Stop | None:
        """Why jobs leave some of the agent's calls unanswered."""
        jobs = [job for job in open_jobs(self._folder) if job.order.fingerprint == work.fingerprint]
        stuck = (self._collector.stuck.get(job.path) for job in jobs)
        trouble = self._collector.standings[work.fingerprint].stop if work.agent.batch else None
        calls = sum(job.order.size for job in jobs)
        waiting = Stop(f"{calls:,} calls are in open batch jobs", "The next run collects them.")
        return trouble or next(filter(None, stuck), waiting if jobs else None)

    def _is_mine(self, job: Job) -> bool:
        """After a change in the number of shards, each job still falls to exactly one."""
        ours = job.shard.number % self._shard.total == self._shard.number
        return ours and job.path not in self._collector.stuck

    async def _check(self, job: Job, known: set[str]) -> None:
        agent = job.order.agent
        variable = key_variable(agent)
        peers = [member for member in self._plan.members if base_url(member.agent) == base_url(agent)]
        peers.sort(key=lambda peer: (key_variable(peer.agent) != variable, peer.agent.name != agent.name))
        key = read_variables(self._home).get(variable) if variable else None
        if peers and (key_variable(peers[0].agent) == variable or peers[0].agent.name == agent.name):
            key = peers[0].key
        # A file in the run folder cannot send a key to a host that neither the config nor the vendor names.
        elif variable and not (peers or host_of(agent)):
            remedy = f"Add an agent with that `base_url` and `api_key_env: {variable}`"
            return self._collector.give_up(job, f"the config no longer names {base_url(agent)}", remedy)
        elif variable and key_problem(variable, key):
            return self._collector.give_up(job, f"{variable} holds no key", "Set it")
        return await self._collector.check(job, key, known)
