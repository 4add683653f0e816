"""Packing an agent's remaining calls into jobs."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from math import inf
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import orjson

from causalrun.core.calls import Request
from causalrun.providers.base import Action, Failure
from causalrun.providers.batches import Undecided
from causalrun.run.dispatch.blame import control, with_retries
from causalrun.run.dispatch.budget import UNTRIED_MARGIN, Budget, worst_case
from causalrun.run.dispatch.jobs.queue import Queue
from causalrun.run.dispatch.stops import OVER_BUDGET, disk_trouble
from causalrun.run.dispatch.tally import Tally
from causalrun.run.store.jobs import Job
from causalrun.run.store.journal import CallId
from causalrun.run.store.shards import Shard

log = logging.getLogger(__name__)

MOST_REQUESTS = 10_000
MOST_BYTES = 19_000_000
"""Within the lowest of the vendors' limits, Gemini's 20 MB, and small enough to build in memory."""
MOST_SUSPECTS = 1000


def request_id(label: str, key: str, repeat: int) -> str:
    return f"{label}-{key}-{repeat}"


class _Entry(NamedTuple):
    call: CallId
    request: bytes
    worst_case: float


@dataclass
class Submitter:
    folder: Path
    shard: Shard
    tally: Tally
    queue: Queue
    budget: Budget
    """A job takes its worst case out of it until it is collected."""
    queued: int
    """The agent's calls that are in open jobs."""

    async def submit(self) -> None:
        """Submits what the budget and the provider's queue have room for."""
        self._provider = provider = self.tally.backlog.provider
        try:
            async with provider.open():
                with closing(self.tally.backlog.requests()) as requests:
                    room = None if self.queue.room is None else max(self.queue.room - self.queued, 0)
                    for label, entries in self._packs(islice(self._chosen(requests), room)):
                        if not await self._place(label, entries):
                            return
        except Failure as failure:
            if not (failure.action is Action.THROTTLE and self.queued):  # Else there is room once a job ends.
                self.queue.refused(failure)
        except OSError as error:
            self.queue.stop = disk_trouble(error)

    def _chosen(self, requests: Iterator[Request]) -> Iterator[Request]:
        suspects, self.queue.suspects = self.queue.suspects, {}
        if not suspects:
            return requests
        if not self.tally.has_replied:
            raise next(iter(suspects.values()))
        tried = (request for request in requests if (request.key, request.repeat) in suspects)
        return iter([control(), *islice(tried, MOST_SUSPECTS), control()])

    def _packs(self, requests: Iterator[Request]) -> Iterator[tuple[str, list[_Entry]]]:
        totals, api = self.tally.totals, self._provider.batches
        # Until a bill has shown what a call costs, a small job goes first, with room for a surprise.
        untried = not (totals.dearest or totals.unpriced) and self.budget.left < inf
        room = inf if not untried else 0 if self.queued else self.budget.left / 2
        label, size, first = uuid4().hex[:12], 0, not self.queued
        entries: list[_Entry] = []
        for request in requests:
            body = orjson.dumps(api.request(request_id(label, request.key, request.repeat), request))
            size += len(body) + 1
            if entries and (len(entries) == MOST_REQUESTS or size > MOST_BYTES):
                yield label, entries
                label, entries, size = uuid4().hex[:12], [], len(body) + 1
                body = orjson.dumps(api.request(request_id(label, request.key, request.repeat), request))
            worst = worst_case(self._provider, request, totals)
            if worst > self.budget.left:
                self.tally.stop = OVER_BUDGET
                break
            if untried:
                worst = min(UNTRIED_MARGIN * worst, self.budget.left)
            if (room := room - worst) < 0 and not first:
                break
            self.budget.left -= worst
            first = False
            # A copy, as orjson's own bytes keep the larger buffer that they were written in.
            entries.append(
                _Entry((request.key, request.repeat, request.item.id), bytes(memoryview(body)), worst)
            )
        if entries:
            yield label, entries

    async def _place(self, label: str, wanted: list[_Entry]) -> bool:
        """Tells whether the provider took them all. Tries again only where no job has been created."""
        entries = wanted

        async def create() -> Job:
            nonlocal entries
            try:
                return await self._create(label, entries)
            except Failure as failure:
                if failure.action is Action.THROTTLE:  # It may be too large even for an empty queue.
                    entries = entries[: max(len(entries) // 2, 1)]
                raise

        def passing(failure: Failure) -> bool:
            return failure.action is Action.RETRY or (failure.action is Action.THROTTLE and not self.queued)

        try:
            job = await with_retries(create, self.tally.agent.attempts, passing)
        except Failure:
            entries = []
            raise
        finally:
            self.budget.left += sum(entry.worst_case for entry in wanted[len(entries) :])
        self.queued += job.size
        self.queue.working, self.queue.down_since = True, None
        return bool(job.id) and len(entries) == len(wanted)

    async def _create(self, label: str, entries: list[_Entry]) -> Job:
        """Raises Failure only if there is surely no job."""
        provider, api, agent = self._provider, self._provider.batches, self.tally.agent
        requests = [entry.request for entry in entries]
        bounded = provider.tariff and (provider.max_output or not provider.tariff.ceiling(0, 1))
        job = Job(
            label=label,
            agent=agent,
            fingerprint=self.tally.backlog.fingerprint,
            size=len(requests),
            ceiling=sum(entry.worst_case for entry in entries) if bounded else None,
            staged=await api.stage(label, requests),
            created=time.time(),
            queued=self.queued,
            room=self.queue.room,
        )
        job.write(self.folder, self.shard, [entry.call for entry in entries])
        try:
            job.id = await api.create(label, requests, job.staged)
        except Failure as failure:
            if failure.cost == 0 and await self._is_absent(job, failure):
                job.close()
                raise
            log.warning(
                "%s: a batch job was not confirmed, and will be looked for: %s", agent.name, failure.message
            )
        else:
            job.save()
            log.info("%s: submitted %s calls as %s.", agent.name, f"{job.size:,}", job)
        return job

    async def _is_absent(self, job: Job, refusal: Failure) -> bool:
        """Looks before trusting a refusal, which a gateway can send after it has passed the job on."""
        if refusal.status is None:
            return True
        try:
            return not await self._provider.batches.find(job.label, job.size, job.staged, ())
        except Undecided:
            return False
        except Failure as failure:
            return failure.action not in (Action.RETRY, Action.THROTTLE)
