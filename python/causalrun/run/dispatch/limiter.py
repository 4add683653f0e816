"""One quota's calls, spaced evenly and let through in the order they came."""

import asyncio
from collections import deque
from collections.abc import Mapping
from typing import TypeAlias

from causalrun.providers.base import Meter
from causalrun.run.dispatch.pace import Pace

Use: TypeAlias = Mapping[Meter, float]

CATCH_UP = 0.05
"""Seconds of lateness that may be made up in a burst. Timers are too coarse to space fast calls singly."""
FIRST_PAUSE = 0.25
LONGEST_PAUSE = 16.0
"""Where the server gives no hint. A sixteenth of it is the floor under a hint that proves too short."""


class Limiter:
    """Keeps to the lowest of the configured limits, those in headers, and the rate that refusals teach."""

    def __init__(self, configured: Use, share: float = 1.0) -> None:
        """Limits are per minute, for the whole quota, of which this process may use `share`."""
        self._configured, self._share = configured, share
        self._stated: Use = {}
        self._seconds_each: dict[Meter, float] = {}
        self.counts_tokens = False
        self._pace = Pace()
        self._queue: deque[tuple[asyncio.Future[float], Use]] = deque()
        self._next = float("-inf")
        self._paused_from: float | None = None
        self._paused_until = self._resumed = float("-inf")
        self._blind_pause = FIRST_PAUSE
        self._apply()

    def admit(self, now: float, use: Use) -> bool:
        """Lets a call through if it need not wait. Otherwise, use `wait`."""
        if self._queue or now < self._next or self._paused_from is not None:
            return False
        self._charge(now, use)
        return True

    async def wait(self, use: Use) -> float:
        """The time at which the call was let through."""
        turn: asyncio.Future[float] = asyncio.get_running_loop().create_future()
        self._queue.append((turn, use))
        if len(self._queue) == 1:
            self._release()
        return await turn

    def succeeded(self, seconds: float) -> None:
        self._pace.succeed(seconds)

    def settle(self, expected: Use, actual: Use) -> None:
        self._next += self._seconds(actual) - self._seconds(expected)

    def throttled(self, sent: float, now: float, hint: float | None) -> None:
        """Pauses everyone on the quota, for as long as the server asked."""
        self._pace.refuse(sent)
        fresh = self._paused_from is None and sent >= self._resumed
        if fresh:
            # Refused on the very first call after a pause: that pause was too short.
            longer = min(2 * self._blind_pause, LONGEST_PAUSE)
            self._blind_pause = longer if sent == self._resumed else FIRST_PAUSE
        pause = self._blind_pause if hint is None else max(hint, self._blind_pause / 16)
        if fresh:
            self._paused_from, self._paused_until = now, now + pause
        elif sent + pause > max(self._paused_until, now):
            # Refused before we knew to pause: the part of its wait that has passed since counts.
            self._paused_from, self._paused_until = self._paused_from or now, sent + pause

    def state(self, limits: Use) -> None:
        """Takes in the limits of a response's headers."""
        if limits and limits != self._stated:
            if "requests" in limits and limits["requests"] != self._stated.get("requests"):
                self._pace.adopt(limits["requests"] * self._share / 60)
            self._stated = limits
            self._apply()

    def _release(self) -> None:
        """Lets through all that are due. Behind a lock they would pass singly, and the queue never clear."""
        loop = asyncio.get_running_loop()
        now = loop.time()
        while self._queue:
            if (delay := max(self._next, self._paused_until) - now) > 0:
                # Looks again within a second, since a settlement can bring the time forward.
                loop.call_later(min(max(delay, 0.001), 1), self._release)
                return
            turn, use = self._queue.popleft()
            if turn.cancelled():
                continue
            if self._paused_from is not None:
                self._pace.resume(now, now - self._paused_from)
                self._paused_from, self._resumed, self._next = None, now, now
            self._charge(now, use)
            turn.set_result(now)

    def _apply(self) -> None:
        limits = sorted([*self._configured.items(), *self._stated.items()], key=lambda limit: -limit[1])
        self._seconds_each = {meter: 60 / (limit * self._share) for meter, limit in limits}
        self.counts_tokens = bool(self._seconds_each.keys() - {"requests"})

    def _seconds(self, use: Use) -> float:
        return max([each * use.get(meter, 0) for meter, each in self._seconds_each.items()], default=0)

    def _charge(self, now: float, use: Use) -> None:
        gap = 1 / self._pace.send(now)
        if self._seconds_each:
            gap = max(gap, self._seconds(use))
        self._next = max(self._next, now - CATCH_UP) + gap
