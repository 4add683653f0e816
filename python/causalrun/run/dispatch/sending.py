"""Making the calls that are missing: at once, or through batch jobs, in rounds as those end."""

from collections import Counter
from collections.abc import Iterable
from math import inf
from pathlib import Path

from causalrun.config.plan import Plan
from causalrun.run.dispatch.budget import allowance
from causalrun.run.dispatch.jobs.jobs import Jobs, set_aside
from causalrun.run.dispatch.pool import OVER_BUDGET
from causalrun.run.dispatch.runner import Dispatch
from causalrun.run.dispatch.work import Stop, Work
from causalrun.run.observer import Observer
from causalrun.run.prepare import open_lanes
from causalrun.run.store.holds import held
from causalrun.run.store.jobs import Job, open_jobs
from causalrun.run.store.ledger import Ledger
from causalrun.run.store.manifest import Manifest
from causalrun.run.store.shards import Shard


class Sending:
    def __init__(
        self,
        plan: Plan,
        manifest: Manifest,
        ledger: Ledger,
        jobs: Jobs,
        folder: Path,
        shard: Shard,
        observer: Observer,
    ) -> None:
        self._plan, self._manifest, self._ledger, self._jobs = plan, manifest, ledger, jobs
        self._folder, self._shard, self._observer = folder, shard, observer
        self._works: list[Work] = []
        self._unwanted: list[Path] = []
        """Jobs for earlier settings. They are collected when they end, but not waited for."""
        self._finished: dict[str, Stop | None] = {}
        """The live agents that a further round cannot help."""
        self.interrupted = False

    def run(self, *, retry_failed: bool, wait: bool) -> None:
        try:
            if self._manifest.sweep:
                self._jobs.collect_other_sweeps()
            self._jobs.collect()
            self._round(retry_failed, first=True)
            while wait and not self.interrupted and self._await_job():
                self._round(retry_failed=False, first=False)
        except KeyboardInterrupt:
            self.interrupted = True

    @property
    def left(self) -> int:
        return sum(work.left for work in self._works)

    def stops(self) -> dict[str, str]:
        """Why agents have calls left. The display has told those of live calls, and the rest is told here."""
        stops = {}
        for work in filter(lambda work: work.left, self._works):
            live = None if work.agent.batch else self._finished.get(work.agent.name) or work.stop
            if stop := live or self._jobs.stop_of(work) or work.stop:
                stops[work.agent.name] = str(stop)
                if not live:
                    self._observer.note(f"{work.agent.name}: {stop}")
        return stops

    def _await_job(self) -> bool:
        # Even an unwanted job frees some of the budget when it ends.
        short = any(work.stop == OVER_BUDGET for work in self._works)
        return self._jobs.wait([] if short else self._unwanted)

    def _round(self, retry_failed: bool, first: bool) -> None:
        jobs = open_jobs(self._folder)
        self._ledger.refresh()
        lanes = open_lanes(self._plan, self._manifest, self._ledger, self._shard, retry_failed)
        self._works = [lane.work for lane in lanes]
        wanted = set_aside(jobs, self._works)
        if first:
            self._unwanted = [job.path for job in jobs if not wanted.get(job.path)]

        batched = (work for work in self._works if work.agent.batch)
        dollars = self._jobs.submit(batched, jobs, self._allowance(jobs))
        live = [
            lane for lane in lanes if not lane.work.agent.batch and lane.work.agent.name not in self._finished
        ]
        if not live or not (first or any(lane.work.asks_left().any() for lane in live)):
            return
        dispatch = Dispatch(live, self._folder, self._shard, None if dollars == inf else dollars)
        with self._observer.sending([lane.work for lane in live]) as tick:
            self.interrupted = dispatch.run(tick)
        in_jobs = {job.order.fingerprint for job in jobs}
        for work in (lane.work for lane in live):
            if work.stop != OVER_BUDGET and (work.stop or work.fingerprint not in in_jobs):
                self._finished[work.agent.name] = work.stop

    def _allowance(self, jobs: Iterable[Job]) -> float:
        if self._plan.run.budget is None:
            return inf
        spent: Counter[Shard] = Counter()
        spent.update(held(self._folder))
        spent.update(self._ledger.spent)
        for job in jobs:
            if job.order.ceiling is None:
                self._observer.note("A job from before the budget has no known cost, so it must end first.")
                return 0
            spent.update({job.shard: job.order.ceiling})
        return allowance(self._plan.run.budget, spent, self._shard)
