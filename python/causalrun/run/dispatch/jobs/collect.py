"""Asking after jobs, and bringing the results of those that have ended into the journal."""

import time
from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import fields
from pathlib import Path
from typing import Any

import orjson

from causalrun.core.calls import Reply
from causalrun.providers.base import Action, Failure
from causalrun.providers.batches.base import Batches, Progress, Undecided
from causalrun.providers.prices import tariff
from causalrun.run.dispatch.jobs.standing import Standing
from causalrun.run.dispatch.jobs.submit import request_id
from causalrun.run.dispatch.jobs.wire import REQUEST_SECONDS, open_batches
from causalrun.run.dispatch.pool import disk_trouble
from causalrun.run.dispatch.triage import STREAK_AT_START
from causalrun.run.dispatch.work import Stop
from causalrun.run.store.jobs import Held, Job, Order

SETTLE_SECONDS = 120
"""How long a provider may take to list a job after the request to create it has ended."""
MOST_FAILED_LOOKS = 20

_ITEM_FAULTS = Action.FAIL_ITEM, Action.REJECTED
_REPLY_FIELDS = [field.name for field in fields(Reply)]


class Collector:
    def __init__(self, note: Callable[[str], None]) -> None:
        self.standings: dict[str, Standing] = defaultdict(Standing)
        """By fingerprint."""
        self.stuck: dict[Path, Stop] = {}
        """The jobs that this run has given up asking after. They stay open."""
        self._note = note
        self._first_missed: dict[Path, float] = {}
        self._failed_looks: dict[Path, int] = defaultdict(int)
        self._said: dict[Path, str] = {}

    async def check(self, job: Job, key: str | None, known: Container[str]) -> None:
        """Closes the job if it has ended, or was never created. `known` are the ids of our other jobs."""
        try:
            if not job.collected:
                async with open_batches(job.order.agent, key) as api:
                    await self._advance(api, job, known)
            if job.collected:
                job.close()
            self._failed_looks[job.path] = 0
        except Failure as failure:
            self._failed_looks[job.path] += 1
            passing = failure.action in (Action.RETRY, Action.THROTTLE)
            if passing and self._failed_looks[job.path] < MOST_FAILED_LOOKS:
                self._say(job, f"cannot be reached for now: {failure.message}")
            else:
                self.give_up(job, failure.message, "Try again later, with the key that submitted it")
        except OSError as error:
            self.stuck[job.path] = disk_trouble(error)

    def give_up(self, job: Job, cause: str, remedy: str) -> None:
        self.stuck[job.path] = stop = Stop(
            f"{_name(job.order)} cannot be collected: {cause}",
            f"{remedy}. If it is gone for good, delete {job.path} and its calls are asked again.",
        )
        self._note(f"{job.order.agent.name}: {stop}")

    async def _advance(self, api: Batches, job: Job, known: Container[str]) -> None:
        order = job.order
        if not order.id:
            asked = time.time()
            try:
                order.id = await api.find(order.label, order.size, order.staged, known)
            except Undecided:
                self._say(job, "may be one that is still running. Its results will tell.")
                return
            if not order.id:
                self._miss(job, asked)
                return
            job.save()
        progress = await api.look(order.id)
        if progress.ended:
            await self._collect(api, job, order.id, progress)
        else:
            done = f", with {progress.replies:,} of {order.size:,} done" if progress.replies else ""
            self._say(job, f"is open ({api.provider.quoted(progress.state)}){done}.")

    def _miss(self, job: Job, asked: float) -> None:
        order = job.order
        request_over = min(self._first_missed.setdefault(job.path, asked), order.created + REQUEST_SECONDS)
        if asked < request_over + SETTLE_SECONDS:
            self._say(job, "is not in the provider's list. It may yet appear, so its calls are held a while.")
            return
        job.close()
        self._say(job, "was never created, so its calls are free to be asked again.")
        self.standings[order.fingerprint].ended(order, 0, Failure(Action.RETRY, "the job was never created"))

    async def _collect(self, api: Batches, job: Job, id: str, progress: Progress) -> None:
        order, state = job.order, api.provider.quoted(progress.state)
        waiting = {request_id(order.label, call[0], call[1]): call for call in job.calls()}
        price = tariff(order.agent)
        failures: list[tuple[Held, Failure]] = []
        replies = 0
        with job.results() as file:
            async for request, result in api.results(id, progress):
                if not request.startswith(order.label):
                    # Left open, since asking again would pay for the same replies with the same end.
                    raise Failure(Action.STOP, "its results do not say which calls they answer")
                if not (call := waiting.pop(request, None)):
                    continue
                if isinstance(result, Failure):
                    failures.append((call, result.with_traceback(None)))
                    continue
                replies += 1
                reply = api.provider.hide_key_in(result)
                told = {name: getattr(reply, name) for name in _REPLY_FIELDS}
                file.write(_record(order, call, **told, cost=price and price.cost(reply.usage), seconds=None))
            if waiting and replies + len(failures) < progress.replies:
                raise Failure(Action.RETRY, f"only {replies:,} of its {progress.replies:,} replies came")
            # Where every one of many calls is rejected, the fault is a setting's.
            blame_items = replies or order.size < STREAK_AT_START
            for call, failure in failures:
                verdict = "failed" if blame_items else "rejected"
                outcome = verdict if failure.action in _ITEM_FAULTS else "error"
                file.write(_record(order, call, outcome=outcome, text=failure.message))

        causes = [failure for _, failure in failures if not (blame_items and failure.action in _ITEM_FAULTS)]
        cause = progress.failure or next(
            (failure for failure in causes if failure.action is Action.STOP),
            causes[0] if causes else Failure(Action.RETRY, f"the last was {state}"),
        )
        self.standings[order.fingerprint].ended(order, replies, cause)
        example = progress.failure or (failures[0][1] if failures else None)
        why = f" Note: {example.message}" if example else ""
        self._say(job, f"is collected ({state}): {replies:,} of {order.size:,} calls have a reply.{why}")

    def _say(self, job: Job, news: str) -> None:
        if self._said.get(job.path) != news:
            self._said[job.path] = news
            self._note(f"{job.order.agent.name}: {_name(job.order)} {news}")


def _name(order: Order) -> str:
    return f"batch job {order.id}" if order.id else "an unconfirmed batch job"


def _record(order: Order, call: Held, **outcome: Any) -> bytes:
    key, repeat, item = call
    record = {"agent": order.agent.name, "fingerprint": order.fingerprint, "item": item, "key": key}
    return orjson.dumps({**record, "repeat": repeat, **outcome, "at": time.time()}) + b"\n"
