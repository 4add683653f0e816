"""Asking after jobs, and bringing the results of those that have ended into the journal."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Container
from pathlib import Path

from causalrun.core.calls import Reply
from causalrun.providers.base import Action, Failure, Provider
from causalrun.providers.batches import REQUEST_SECONDS, Batches, Progress, Undecided
from causalrun.run.dispatch.blame import CONTROL, is_rejection, verdict
from causalrun.run.dispatch.budget import charge_of
from causalrun.run.dispatch.jobs.queue import Queue
from causalrun.run.dispatch.jobs.submit import request_id
from causalrun.run.dispatch.stops import PATIENCE_SECONDS, Stop, disk_trouble, refusal_note
from causalrun.run.store.jobs import Job
from causalrun.run.store.journal import CallId, Recorder

log = logging.getLogger(__name__)

SETTLE_SECONDS = 120
"""How long a provider may take to list a job after the request to create it has ended."""


class Collector:
    def __init__(self) -> None:
        self.queues: dict[str, Queue] = defaultdict(Queue)
        """By fingerprint."""
        self.stuck: dict[Path, Stop] = {}
        """The jobs that this run has given up asking after. They stay open."""
        self._first_missed: dict[Path, float] = {}
        self._failing_since: dict[Path, float] = {}
        self._said: dict[Path, str] = {}

    async def check(self, job: Job, provider: Provider, known: Container[str]) -> None:
        """Closes the job if it has ended, or was never created. `known` are the ids of our other jobs."""
        try:
            if not job.collected:
                async with provider.open():
                    await self._advance(provider.batches, job, known)
            if job.collected:
                job.close()
            self._failing_since.pop(job.path, None)
        except Failure as failure:
            failing = time.time() - self._failing_since.setdefault(job.path, time.time())
            if failure.action in (Action.RETRY, Action.THROTTLE) and failing < PATIENCE_SECONDS:
                self._say(job, f"cannot be reached for now: {failure.message}")
            else:
                self.give_up(job, failure.message, "Try again later, with the key that submitted it")
        except OSError as error:
            self.stuck[job.path] = disk_trouble(error)

    def give_up(self, job: Job, cause: str, remedy: str) -> None:
        self.stuck[job.path] = stop = Stop(
            "jobs",
            f"{job} cannot be collected: {cause}",
            f"{remedy}. If it is gone for good, delete {job.path} and its calls are asked again.",
        )
        log.warning("%s: %s", job.agent.name, stop)

    async def _advance(self, api: Batches, job: Job, known: Container[str]) -> None:
        if not job.id:
            asked = time.time()
            try:
                job.id = await api.find(job.label, job.size, job.staged, known)
            except Undecided:
                self._say(job, "may be one that is still running. Its results will tell.")
                return
            if not job.id:
                self._miss(job, asked)
                return
            job.save()
        progress = await api.look(job.id)
        if progress.ended:
            await self._collect(api, job, job.id, progress)
        else:
            done = f", with {progress.replies:,} of {job.size:,} done" if progress.replies else ""
            self._say(job, f"is open ({api.provider.quoted(progress.state)}){done}.")

    def _miss(self, job: Job, asked: float) -> None:
        request_over = min(self._first_missed.setdefault(job.path, asked), job.created + REQUEST_SECONDS)
        if asked < request_over + SETTLE_SECONDS:
            self._say(job, "is not in the provider's list. It may yet appear, so its calls are held a while.")
            return
        job.close()
        self._say(job, "was never created, so its calls are free to be asked again.")
        self.queues[job.fingerprint].ended(job, 0, Failure(Action.RETRY, "the job was never created"))

    async def _collect(self, api: Batches, job: Job, id: str, progress: Progress) -> None:
        provider, recorder = api.provider, Recorder(job.agent.name, job.fingerprint)
        waiting = {request_id(job.label, call[0], call[1]): call for call in job.calls()}
        on_trial = any(call[2] == CONTROL.id for call in waiting.values())
        failures: list[tuple[CallId, Failure]] = []
        refusals: Counter[str | None] = Counter()
        replies = controls = unpriced = 0
        with job.results() as file:
            async for request, result in api.results(id, progress):
                if not request.startswith(job.label):
                    # Left open, since asking again would pay for the same replies with the same end.
                    raise Failure(Action.STOP, "its results do not say which calls they answer")
                if not (call := waiting.pop(request, None)):
                    continue
                if isinstance(result, Reply):
                    file.write(recorder.reply(call, result, cost := provider.cost(result)))
                    refusals[result.category] += 1
                    controls += call[2] == CONTROL.id
                    replies += call[2] != CONTROL.id
                else:
                    file.write(recorder.charge(call, result, cost := charge_of(provider, result)))
                    failures.append((call, result.with_traceback(None)))
                unpriced += cost is None
            if waiting and replies + controls + len(failures) < progress.replies:
                raise Failure(Action.RETRY, f"only {replies:,} of its {progress.replies:,} replies came")
            job.keep_reserved(unpriced)
            # A reply among the suspects shows that the fault comes and goes.
            cleared = controls == 2 and not replies
            unsettled = {}
            for call, failure in failures:
                outcome = verdict(failure, has_replied=replies + controls > 0, between_controls=cleared)
                file.write(recorder.failure(call, outcome, failure.message))
                if outcome != "failed":
                    unsettled[call[0], call[1]] = failure

        state, queue = provider.quoted(progress.state), self.queues[job.fingerprint]
        settled = replies + len(failures) - len(unsettled)
        causes = sorted(unsettled.values(), key=lambda failure: failure.action is not Action.STOP)
        cause = progress.failure or next(iter(causes), Failure(Action.RETRY, f"the last was {state}"))
        if not (settled or on_trial or progress.failure) and is_rejection(cause):
            queue.suspects |= unsettled
            queue.ended(job, settled, None)
        else:
            queue.ended(job, settled, cause)
        example = progress.failure or (failures[0][1] if failures else None)
        why = f" Note: {example.message}" if example else ""
        self._say(job, f"is collected ({state}): {replies:,} of {job.size:,} calls have a reply.{why}")
        for category, count in refusals.most_common(4):
            if category:
                log.warning("%s: %s", job.agent.name, refusal_note(category, count))

    def _say(self, job: Job, news: str) -> None:
        if self._said.get(job.path) != news:
            self._said[job.path] = news
            log.info("%s: %s %s", job.agent.name, job, news)
