"""Packing an agent's remaining calls into jobs."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import orjson
import tenacity

from causalrun.providers.base import Action, Failure
from causalrun.providers.batches.base import Batches
from causalrun.providers.http import Unbilled
from causalrun.run.dispatch.jobs.standing import Standing
from causalrun.run.dispatch.jobs.wire import open_batches
from causalrun.run.dispatch.pool import OVER_BUDGET, disk_trouble, retry_wait
from causalrun.run.dispatch.tokens import most_input_tokens
from causalrun.run.dispatch.work import Call, Stop, Work
from causalrun.run.store.jobs import Held, Job, Order
from causalrun.run.store.shards import Shard

MOST_REQUESTS = 10_000
MOST_BYTES = 19_000_000
"""Within the lowest of the vendors' limits, Gemini's 20 MB, and small enough to build in memory."""


def request_id(label: str, key: str, repeat: int) -> str:
    return f"{label}-{key}-{repeat}"


class _Entry(NamedTuple):
    call: Held
    request: bytes
    ceiling: float


class _Pack(NamedTuple):
    label: str
    entries: list[_Entry]


@dataclass
class Submitter:
    folder: Path
    shard: Shard
    note: Callable[[str], None]
    allowance: float
    """The dollars still free. A job takes its worst case out of them until it is collected."""

    async def submit(self, work: Work, key: str | None, standing: Standing, queued: int) -> None:
        """Submits what the budget and the provider's queue have room for, beside `queued` calls."""
        try:
            async with open_batches(work.agent, key) as api:
                with closing(work.calls()) as calls:
                    room = None if standing.room is None else max(standing.room - queued, 0)
                    for pack in self._packs(api, work, islice(calls, room)):
                        if not await self._place(api, work, pack, standing, queued):
                            return
                        queued += len(pack.entries)
        except Failure as failure:
            if not (failure.action is Action.THROTTLE and queued):  # Else there is room once a job ends.
                standing.stop = Stop(failure.message, failure.remedy or "Run again later.")
        except OSError as error:
            standing.stop = disk_trouble(error)

    def _packs(self, api: Batches, work: Work, calls: Iterator[Call]) -> Iterator[_Pack]:
        pack, size, cap = _Pack(uuid4().hex[:12], []), 0, api.provider.max_output or 0
        for call in calls:
            request = orjson.dumps(api.request(request_id(pack.label, call.key, call.repeat), call.item))
            size += len(request) + 1
            if pack.entries and (len(pack.entries) == MOST_REQUESTS or size > MOST_BYTES):
                yield pack
                pack, size = _Pack(uuid4().hex[:12], []), len(request) + 1
                request = orjson.dumps(api.request(request_id(pack.label, call.key, call.repeat), call.item))
            ceiling = work.tariff.ceiling(most_input_tokens(call.item), cap) if work.tariff else 0
            if ceiling > self.allowance:
                work.stop = OVER_BUDGET
                break
            self.allowance -= ceiling
            # A copy, as orjson's own bytes keep the larger buffer that they were written in.
            entry = _Entry((call.key, call.repeat, call.item.id), bytes(memoryview(request)), ceiling)
            pack.entries.append(entry)
        if pack.entries:
            yield pack

    async def _place(self, api: Batches, work: Work, pack: _Pack, standing: Standing, queued: int) -> bool:
        """Tells whether the provider took it all. Tries again only where no job can have been created."""

        def worth_retrying(error: BaseException) -> bool:
            action = error.action if isinstance(error, Failure) else None
            return action is Action.RETRY or (action is Action.THROTTLE and not queued)

        entries, job = pack.entries, None
        try:
            async for attempt in tenacity.AsyncRetrying(
                retry=tenacity.retry_if_exception(worth_retrying),
                stop=tenacity.stop_after_attempt(work.agent.attempts),
                wait=retry_wait,
                reraise=True,
            ):
                with attempt:
                    try:
                        job = await self._create(api, work, _Pack(pack.label, entries), standing.room, queued)
                    except Failure as failure:
                        if failure.action is Action.THROTTLE:  # It may be too large even for an empty queue.
                            entries = entries[: max(len(entries) // 2, 1)]
                        raise
        except Failure:
            entries = []
            raise
        finally:
            self.allowance += sum(entry.ceiling for entry in pack.entries[len(entries) :])
        return bool(job and job.order.id) and len(entries) == len(pack.entries)

    async def _create(self, api: Batches, work: Work, pack: _Pack, room: int | None, queued: int) -> Job:
        """Raises Failure only if there is surely no job."""
        requests, name = [entry.request for entry in pack.entries], work.agent.name
        staged = await api.stage(pack.label, requests)
        bounded = work.tariff and (api.provider.max_output or not work.tariff.ceiling(0, 1))
        order = Order(
            label=pack.label,
            agent=work.agent,
            fingerprint=work.fingerprint,
            size=len(requests),
            ceiling=sum(entry.ceiling for entry in pack.entries) if bounded else None,
            created=time.time(),
            staged=staged,
            queued=queued,
            room=room,
        )
        job = Job.write(self.folder, self.shard, order, [entry.call for entry in pack.entries])
        try:
            order.id = await api.create(pack.label, requests, staged)
        except Unbilled:
            job.close()
            raise
        except Failure as failure:
            self.note(f"{name}: a batch job was not confirmed, and will be looked for: {failure.message}")
        else:
            job.save()
            self.note(f"{name}: submitted {order.size:,} calls as batch job {api.provider.quoted(order.id)}.")
        return job
