"""One agent's live calls. Every agent has its own workers, so a slow one holds no other up."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial

from causalrun.core.calls import Request
from causalrun.core.items import Item
from causalrun.providers.base import Action, Failure
from causalrun.run.dispatch.budget import BudgetSpent
from causalrun.run.dispatch.caller import Caller, Stopped, throttle_wait
from causalrun.run.dispatch.stops import OVER_BUDGET, Stop, disk_trouble
from causalrun.run.dispatch.triage import Triage

FIRST_WORKERS = 3
"""Until a reply is of use, so that a wrong key or setting costs a few calls."""


class Pool:
    def __init__(self, caller: Caller, most_workers: int) -> None:
        self._caller, self._tally, self._most_workers = caller, caller.tally, most_workers
        self._tasks: set[asyncio.Task[None]] = set()
        self._workers = 0
        self._cached: tuple[object, asyncio.Event] | None = None

    async def run(self) -> None:
        """Passes over the calls with all workers, and between passes looks into those that failed."""
        with closing(self._tally.backlog.requests()) as requests:
            self._triage = triage = Triage(self._caller, requests)
            while not self._tally.stop:
                async with asyncio.TaskGroup() as self._group:
                    self._hire()
                if self._tally.stop or triage.settled:
                    break
                async with asyncio.TaskGroup() as self._group:
                    self._start(triage.investigate)
        triage.close()

    @property
    def in_flight(self) -> int:
        return len(self._caller.in_flight)

    def halt(self, stop: Stop) -> None:
        """Sends nothing more. Calls in flight are paid for, so their replies are still awaited."""
        self._tally.stop = self._tally.stop or stop
        for task in self._tasks:
            if task not in self._caller.in_flight and task is not asyncio.current_task():
                task.cancel()

    def _start(self, step: Callable[[], Awaitable[None]]) -> None:
        async def guarded() -> None:
            try:
                await step()
            except Stopped as stopped:
                self.halt(stopped.stop)
            except BudgetSpent:
                self.halt(OVER_BUDGET)
            except OSError as error:
                self.halt(disk_trouble(error))

        task = self._group.create_task(guarded())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _hire(self) -> None:
        # Under a budget, one call goes first to show what a call costs.
        first = 1 if self._caller.budgeted and not self._tally.totals.dearest else FIRST_WORKERS
        wanted = self._most_workers if self._caller.useful else min(first, self._most_workers)
        while self._workers < wanted and not self._tally.stop:
            self._workers += 1
            self._start(self._serve)

    async def _serve(self) -> None:
        task, caller, triage = asyncio.current_task(), self._caller, self._triage
        while not triage.in_doubt and (request := triage.next()):
            warming = await self._await_cache(request.item) if request.item.shared else None
            starting = not caller.useful
            try:
                try:
                    sent = await caller.attempt(request, task)
                except Failure as failure:
                    if failure.action is Action.THROTTLE and not starting and not warming:
                        self._start(partial(self._postpone, request, throttle_wait(failure)))
                        continue
                    sent = await caller.retry(request, failure)
            except Failure as failure:
                triage.failed(request, failure)
            else:
                if triage.streak:
                    triage.succeeded(sent)
                if starting:
                    self._hire()
            finally:
                if warming:
                    warming.set()
        self._workers -= 1

    async def _await_cache(self, item: Item) -> asyncio.Event | None:
        """Holds a call until the first with its prefix has filled the provider's cache.

        That first call gets the event, to set when it ends.
        """
        if not self._tally.backlog.provider.caches(item):
            return None
        prefix = item.system, item.prompt[: item.shared]
        if self._cached and self._cached[0] == prefix:
            await self._cached[1].wait()
            return None
        self._cached = prefix, asyncio.Event()
        return self._cached[1]

    async def _postpone(self, request: Request, seconds: float) -> None:
        """Waits without a worker, so that one throttled call delays no other."""
        self._tally.retries += 1
        await asyncio.sleep(seconds)
        self._triage.again.append(request)
        self._hire()
