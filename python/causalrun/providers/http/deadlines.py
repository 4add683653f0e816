"""Time-outs on silence, with one timer for all of an agent's calls, which is cheaper than one each."""

import asyncio
from types import TracebackType
from typing import Any

_latest: dict[str, tuple[float, float]] = {}
"""By server, whichever agent asked: when the call that it last answered was sent, and when it answered."""


class Deadlines:
    """`with deadlines:` raises TimeoutError after `seconds` in which nothing is `heard`.

    A call that waits in a server's queue is not silent: its clock starts again whenever the server answers a
    call that was ahead of it. One that later calls overtake gets no such grace.
    """

    def __init__(self, seconds: float, server: str) -> None:
        self._seconds, self._server = seconds, server
        self._loop = asyncio.get_running_loop()
        self._calls: dict[asyncio.Task[Any] | None, list[float]] = {}
        """When each was sent, and when its clock last started."""
        self._expire()

    def __enter__(self) -> list[float]:
        now = self._loop.time()
        self._calls[asyncio.current_task()] = times = [now, now]
        return times

    def heard(self, times: list[float]) -> None:
        """Takes what `with` gave."""
        times[1] = now = self._loop.time()
        _latest[self._server] = times[0], now

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        task = asyncio.current_task()
        expired = self._calls.pop(task, None) is None
        # A task that someone else has cancelled too stays cancelled.
        if expired and task and not task.uncancel() and kind is asyncio.CancelledError:
            raise TimeoutError

    def close(self) -> None:
        self._timer.cancel()

    def _expire(self) -> None:
        now = self._loop.time()
        sent, answered = _latest.get(self._server, (0, 0))
        # Calls sent at about the same time reach the server in any order.
        ahead = sent - min(self._seconds / 2, 5)
        for task, times in list(self._calls.items()):
            if ahead <= times[0] and times[1] < answered <= now:
                times[1] = answered
            if task and now - times[1] >= self._seconds:
                del self._calls[task]
                task.cancel()
        soonest = min((times[1] for times in self._calls.values()), default=now) + self._seconds - now
        self._timer = self._loop.call_later(max(min(soonest, self._seconds / 8), 0.01), self._expire)
