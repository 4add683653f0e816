"""One timer for the deadlines of all of an agent's calls. A timer each costs a tenth of a call's CPU."""

import asyncio
from itertools import takewhile
from types import TracebackType


class Deadlines:
    """`with deadlines:` is `async with asyncio.timeout(seconds):`, for any number of tasks at once."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._loop = asyncio.get_running_loop()
        self._due: dict[asyncio.Task[object] | None, float] = {}
        """Soonest first, since all get the same time."""
        self._expire()

    def __enter__(self) -> None:
        self._due[asyncio.current_task()] = self._loop.time() + self._seconds

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        task = asyncio.current_task()
        expired = self._due.pop(task, None) is None
        # A task that someone else has cancelled too stays cancelled.
        if expired and task and not task.uncancel() and kind is asyncio.CancelledError:
            raise TimeoutError

    def _expire(self) -> None:
        now = self._loop.time()
        for task in list(takewhile(lambda task: self._due[task] <= now, self._due)):
            del self._due[task]
            if task:
                task.cancel()
        soonest = next(iter(self._due.values()), now + self._seconds)
        self._loop.call_later(max(soonest - now, 0.001), self._expire)
