"""One live call: its turn on the quota, its share of the budget, its line in the journal."""

import asyncio
import logging
from math import inf

from causalrun.core.calls import Request
from causalrun.providers.base import Action, Failure
from causalrun.run.dispatch.blame import CONTROL, with_retries
from causalrun.run.dispatch.budget import Budget, charge_of
from causalrun.run.dispatch.limiter import Limiter, Use
from causalrun.run.dispatch.stops import (
    PATIENCE_SECONDS,
    USELESS,
    USELESS_REPLIES,
    Stop,
    disk_trouble,
    stop_for,
)
from causalrun.run.dispatch.tally import Tally
from causalrun.run.dispatch.tokens import Forecast
from causalrun.run.store.journal import Ending, Journal, Recorder

log = logging.getLogger(__name__)

LONG_WAIT_SECONDS = 5
REMINDER_SECONDS = 300

_ONE_REQUEST: Use = {"requests": 1}


class Stopped(Exception):
    """The agent is to send nothing more."""

    def __init__(self, stop: Stop) -> None:
        self.stop = stop


def throttle_wait(failure: Failure) -> float:
    return 0.5 if failure.wait is None else max(failure.wait, 0.01)


class Caller:
    def __init__(self, tally: Tally, limiter: Limiter, budget: Budget, journal: Journal) -> None:
        self.tally, self.limiter, self._journal = tally, limiter, journal
        self._provider = provider = tally.backlog.provider
        self._budget = budget if provider.tariff and (provider.paid or budget.left < inf) else None
        self._recorder = Recorder(tally.agent.name, tally.backlog.fingerprint)
        self._forecast = Forecast(provider)
        self._clock = asyncio.get_running_loop().time
        self._useless = tally.backlog.useless_before
        self._announced: dict[int | None, float] = {}
        self._last_reply = self._clock()
        self.useful = False
        """Whether a reply has been of use."""
        self.budgeted = bool(self._budget) and budget.left < inf
        self.in_flight: set[object] = set()
        """The tasks whose calls are with the provider."""

    async def attempt(self, request: Request, task: object) -> float:
        """Stores the reply and tells when it was asked for. Raises Failure, Stopped or BudgetSpent."""
        tally, limiter, budget, provider = self.tally, self.limiter, self._budget, self._provider
        if tally.stop:
            raise Stopped(tally.stop)
        use = self._forecast.expect(request) if limiter.counts_tokens else _ONE_REQUEST
        ticket = limiter.admit(self._clock(), use) or await limiter.wait(use)
        reservation = await budget.reserve(provider, request, tally.totals) if budget else None
        sent, cost = self._clock(), None
        self.in_flight.add(task)
        try:
            reply = await provider.ask(request)
            now, cost = self._clock(), provider.cost(reply)
            call = request.key, request.repeat, request.item.id
            self._journal.append(self._recorder.reply(call, reply, cost, round(now - sent, 4)))
        except Failure as failure:
            cost = self._charge(request, failure)
            self._react(failure, ticket)
            raise
        finally:
            self.in_flight.discard(task)
            if budget and reservation:
                budget.settle(reservation, cost)

        tally.working = True
        tally.totals.add(reply.usage, cost)
        limiter.succeeded(now - sent)
        if limiter.counts_tokens and reply.usage:
            limiter.settle(use, self._forecast.observe(request, reply.usage))
        if request.item is CONTROL:
            return sent
        tally.done += 1
        self._last_reply = now
        if reply.category:
            tally.count_refusal(reply)
        if not self.useful:
            self._useless += 1
            self.useful = not tally.backlog.useless(request, reply)
            if not self.useful and self._useless >= USELESS_REPLIES:
                raise Stopped(USELESS)
        if self._journal.trouble:
            raise Stopped(disk_trouble(self._journal.trouble))
        return sent

    async def ask(self, request: Request, failure: Failure | None = None) -> float:
        """One attempt, or the rest of one that has met `failure`. Being throttled does not end it."""
        while not failure or failure.action is Action.THROTTLE:
            if failure and not self.tally.stop:
                self.tally.retries += 1
                await asyncio.sleep(throttle_wait(failure))
            try:
                return await self.attempt(request, asyncio.current_task())
            except Failure as found:
                failure = found
        raise failure

    async def retry(self, request: Request, first: Failure) -> float:
        """Entered only after a failure, since tenacity takes about as long as a whole call does."""
        failures = [first]

        async def once() -> float:
            self.tally.retries += not failures
            return await self.ask(request, failures.pop() if failures else None)

        def passing(failure: Failure) -> bool:
            return failure.action is Action.RETRY and not self.tally.stop

        return await with_retries(once, self.tally.agent.attempts, passing)

    def give_up(self, request: Request, outcome: Ending, failure: Failure) -> None:
        """Ends a call without a reply, for good if it has `failed` and otherwise until the next run."""
        call = request.key, request.repeat, request.item.id
        self._journal.append(self._recorder.failure(call, outcome, failure.message))
        self.tally.count_error(failure.message)
        if outcome == "failed":
            self.tally.done += 1
            self._last_reply = self._clock()
        else:
            self.tally.given_up.add(call[:2])

    def stalled(self) -> float:
        """The seconds since the run last got any further."""
        return self._clock() - self._last_reply

    def _charge(self, request: Request, failure: Failure) -> float | None:
        cost = charge_of(self._provider, failure)
        if line := self._recorder.charge((request.key, request.repeat, request.item.id), failure, cost):
            self._journal.append(line)
            self.tally.totals.add(failure.reply and failure.reply.usage, cost)
        elif cost is None:
            self.tally.unconfirmed += 1
        return cost

    def _react(self, failure: Failure, ticket: int) -> None:
        now, stalled = self._clock(), self.stalled() + (failure.wait or 0)
        if failure.action is Action.STOP or (
            failure.action is Action.THROTTLE and stalled > PATIENCE_SECONDS
        ):
            raise Stopped(stop_for(failure))
        if failure.action is Action.THROTTLE:
            self.limiter.throttled(ticket, now, failure.wait)
        waiting = failure.action in (Action.THROTTLE, Action.RETRY) and stalled >= LONG_WAIT_SECONDS
        if waiting and now - self._announced.get(failure.status, -inf) > REMINDER_SECONDS:
            self._announced[failure.status] = now
            log.warning("%s: waiting to try again after: %s", self.tally.agent.name, failure.message)
