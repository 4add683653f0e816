"""One agent's fixed pool of workers. Every agent has its own, so a slow one holds no other up."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeAlias

import tenacity

from causalrun.core.calls import Reply
from causalrun.core.items import Item
from causalrun.providers.base import Action, Failure, Provider
from causalrun.providers.http import Unbilled
from causalrun.run.dispatch.budget import Budget, BudgetSpent
from causalrun.run.dispatch.limiter import Limiter, Use
from causalrun.run.dispatch.tokens import Forecast, most_input_tokens
from causalrun.run.dispatch.triage import THROTTLE_SECONDS, Triage
from causalrun.run.dispatch.work import Call, Stop, Work
from causalrun.run.store.journal import Journal

Ask: TypeAlias = Callable[[Item, int], Awaitable[Reply]]
Worker: TypeAlias = "asyncio.Task[None]"

FIRST_WORKERS = 3
"""Until a call succeeds, so that a wrong key or setting costs a few calls."""
OVER_BUDGET = Stop("the budget cannot cover another call", "Raise `budget` in the config.")

_ONE_REQUEST: Use = {"requests": 1}
_back_off = tenacity.wait_random_exponential(multiplier=1, min=0.1, max=60)


class Pool:
    def __init__(
        self,
        work: Work,
        ask: Ask,
        provider: Provider | None,
        limiter: Limiter,
        journal: Journal,
        budget: Budget | None,
        most_workers: int,
    ) -> None:
        self._work, self._ask, self._provider = work, ask, provider
        self._limiter, self._journal, self._budget = limiter, journal, budget
        self._clock = asyncio.get_running_loop().time
        self._triage = Triage(work, journal, self._clock())
        self._forecast = Forecast(provider)
        self._calls = work.calls()
        self._group = asyncio.TaskGroup()
        self._workers: list[Worker] = []
        self._in_flight: set[Worker] = set()
        self._cached: tuple[object, asyncio.Event] | None = None
        self._most_workers = min(most_workers, work.agent.concurrency, work.left)
        self._dearest = 0.0

    async def run(self) -> None:
        try:
            async with self._group:
                self._hire(FIRST_WORKERS)
            self.halt(self._triage.finish())
        except* OSError as errors:
            self.halt(disk_trouble(errors.exceptions[0]))
        finally:
            self._calls.close()

    def halt(self, stop: Stop | None) -> None:
        """Sends nothing more. Calls in flight are paid for, so their replies are still awaited."""
        if stop and not self._work.stop:
            self._work.stop = stop
            for worker in self._workers:
                if worker not in self._in_flight and worker is not asyncio.current_task():
                    worker.cancel()

    def _hire(self, workers: int) -> None:
        for _ in range(min(workers, self._most_workers) - len(self._workers)):
            self._workers.append(self._group.create_task(self._serve(len(self._workers))))

    async def _serve(self, number: int) -> None:
        worker = self._workers[number]
        while not self._work.stop and (call := next(self._calls, None)):
            warming = await self._await_cache(call.item) if call.item.shared else None
            try:
                try:
                    await self._attempt(call, worker)
                except Failure as failure:
                    await self._retry(call, worker, failure)
            except Failure as failure:
                self.halt(self._triage.failed(call, failure, self._clock()))
            except BudgetSpent:
                self.halt(OVER_BUDGET)
            finally:
                if warming:
                    warming.set()

    async def _await_cache(self, item: Item) -> asyncio.Event | None:
        """Holds a call until the first with its prefix has filled the provider's cache.

        That first call gets the event, to set when it ends.
        """
        if not self._provider or not self._provider.caches(item):
            return None
        prefix = item.system, item.prompt[: item.shared]
        if self._cached and self._cached[0] == prefix:
            await self._cached[1].wait()
            return None
        self._cached = prefix, asyncio.Event()
        return self._cached[1]

    async def _retry(self, call: Call, worker: Worker, first: Failure) -> None:
        """Entered only after a failure, since tenacity takes about as long as a whole call does."""
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(self._worth_retrying),
            stop=tenacity.stop_after_attempt(self._work.agent.attempts),
            wait=retry_wait,
            reraise=True,
        )
        async for attempt in retrying:
            with attempt:
                if attempt.retry_state.attempt_number == 1:
                    raise first
                self._work.retries += 1
                await self._attempt(call, worker)

    def _worth_retrying(self, error: BaseException) -> bool:
        return isinstance(error, Failure) and error.action is Action.RETRY and not self._work.stop

    async def _attempt(self, call: Call, worker: Worker) -> None:
        """Asks until the reply is in the journal, or raises Failure. Being throttled is no attempt."""
        work, limiter, budget, item = self._work, self._limiter, self._budget, call.item
        while not work.stop:
            use = self._forecast.expect(item) if limiter.counts_tokens else _ONE_REQUEST
            sent = self._clock()
            if not limiter.admit(sent, use):
                sent = await limiter.wait(use)
            ceiling = await self._reserve(budget, item) if budget else 0
            cost = None
            self._in_flight.add(worker)
            try:
                reply = await self._ask(item, call.repeat)
                now = self._clock()
                cost = work.keep(self._journal, call, reply, round(now - sent, 4))
            except Failure as failure:
                cost = 0 if isinstance(failure, Unbilled) or failure.action is Action.THROTTLE else None
                if failure.action is not Action.THROTTLE:
                    raise
                self._slow_down(failure, sent)
                wait = failure.wait
            else:
                self._succeed(item, reply, use, sent, now)
                return
            finally:
                self._in_flight.discard(worker)
                if budget:
                    self._dearest = max(self._dearest, cost or 0)
                    budget.settle(ceiling, cost)
            if wait and not work.stop:
                await asyncio.sleep(wait)

    async def _reserve(self, budget: Budget, item: Item) -> float:
        tariff, cap = self._work.tariff, self._work.agent.max_tokens
        assert tariff
        # A server that bills for more than it was sent or allowed has set a new worst case.
        ceiling = max(tariff.ceiling(most_input_tokens(item), cap or 0), self._dearest)
        await budget.reserve(ceiling)
        return ceiling

    def _succeed(self, item: Item, reply: Reply, use: Use, sent: float, now: float) -> None:
        if not self._triage.working and not self._work.stop:
            self._hire(self._most_workers)
        self._triage.succeeded(now)
        self._limiter.succeeded(now - sent)
        if self._limiter.counts_tokens and reply.usage:
            self._limiter.settle(use, self._forecast.observe(item, reply.usage))
        if self._journal.trouble:
            self.halt(disk_trouble(self._journal.trouble))

    def _slow_down(self, failure: Failure, sent: float) -> None:
        self._work.throttles += 1
        self.halt(self._triage.throttled(failure, self._clock()))
        if not self._work.stop:
            self._limiter.throttled(sent, self._clock(), failure.wait)


def disk_trouble(error: Exception) -> Stop:
    return Stop(f"the run folder cannot be written to: {error}", "Free some disk space.")


def retry_wait(state: tenacity.RetryCallState) -> float:
    failure = state.outcome.exception() if state.outcome else None
    hint = failure.wait if isinstance(failure, Failure) else None
    return max(_back_off(state), min(hint or 0, THROTTLE_SECONDS))
