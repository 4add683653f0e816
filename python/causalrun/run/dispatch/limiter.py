"""One quota's calls, spaced evenly and let through in the order they came.

A refused call gives its turn to the next. After a stray refusal nobody else is then delayed, and if the quota
is used up the next is refused too, which soon shows it.
"""

import asyncio
from collections import deque
from collections.abc import Mapping
from math import inf
from typing import TypeAlias

from causalrun.providers.base import Meter
from causalrun.run.dispatch.pace import Pace
from causalrun.run.dispatch.refusals import Refusals

Use: TypeAlias = Mapping[Meter, float]

BURST = 0.05
"""Seconds of unused turns that may be taken at once. Timers are too coarse to space fast calls singly."""
CATCH_UP = 0.5
"""The same for calls that were waiting, which a busy machine has kept from their turns."""
PAUSES = 0.05, 16.0
"""The first pause and the longest, where the server gives no hint to go by."""


class Limiter:
    """Keeps to the lowest of the configured limits, those in headers, and the rate that refusals teach."""

    def __init__(self, configured: Use, share: float = 1.0) -> None:
        """Limits are per minute, for the whole quota, of which this process may use `share`."""
        self._configured, self._share = configured, share
        self._stated: Use = {}
        self._seconds_each: dict[Meter, float] = {}
        self.counts_tokens = False
        self._pace = Pace()
        self._queue: deque[tuple[asyncio.Future[int], Use]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._tickets = self._first_after_pause = 0
        self._refusals = Refusals()
        self._next = self._paused_until = -inf
        self._gap, self._pause = 0.0, PAUSES[0]
        self._paused = self._working = False
        self._apply()

    def admit(self, now: float, use: Use) -> int:
        """The call's ticket, counted from 1, if it need not wait. Otherwise 0: use `wait`."""
        if self._queue or now < self._next or self._paused:
            return 0
        return self._charge(now, use, BURST)

    async def wait(self, use: Use) -> int:
        """The call's ticket, when its turn has come."""
        turn: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._queue.append((turn, use))
        if len(self._queue) == 1:
            self._release()
        return await turn

    def succeeded(self, seconds: float) -> None:
        self._working = True
        self._pace.succeed(seconds)

    def settle(self, expected: Use, actual: Use) -> None:
        self._next += self._seconds(actual) - self._seconds(expected)

    def throttled(self, ticket: int, now: float, hint: float | None) -> None:
        """Pauses everyone if the quota is used up, or if no call has yet shown that it is not."""
        self._pace.refuse(ticket)
        if self._paused or ticket < self._first_after_pause:  # Sent before we knew.
            return
        if self._working and not self._refusals.means_quota(ticket):
            self._next -= self._gap
            self._release()
            return
        # Nothing has been accepted since the last pause, so that was too short.
        again = ticket - self._first_after_pause < max(len(self._refusals.recent), 1)
        pause = self._pause = min(2 * self._pause if again else max(1.5 * self._gap, PAUSES[0]), PAUSES[1])
        # Retry-After counts whole seconds, so 1 says only that the wait is short.
        if hint and (hint != 1 or pause > 1 or not self._working):
            pause = max(hint, pause / 8)
        self._paused, self._paused_until = True, now + pause
        self._pace.pause(now, again=again, measure=self._working)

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
        if self._timer:
            self._timer.cancel()
        while self._queue:
            if (delay := max(self._next, self._paused_until) - now) > 0:
                # Looks again within a second, since a settlement can bring the time forward.
                self._timer = loop.call_later(min(max(delay, 0.001), 1), self._release)
                return
            turn, use = self._queue.popleft()
            if turn.cancelled():
                continue
            if self._paused:
                self._paused, self._next, self._first_after_pause = False, now, self._tickets + 1
                self._refusals.restart(self._first_after_pause)
                self._pace.resume(now, self._first_after_pause)
            turn.set_result(self._charge(now, use, CATCH_UP))

    def _apply(self) -> None:
        limits = sorted([*self._configured.items(), *self._stated.items()], key=lambda limit: -limit[1])
        self._seconds_each = {meter: 60 / (limit * self._share) for meter, limit in limits}
        self.counts_tokens = bool(self._seconds_each.keys() - {"requests"})

    def _seconds(self, use: Use) -> float:
        return max([each * use.get(meter, 0) for meter, each in self._seconds_each.items()], default=0)

    def _charge(self, now: float, use: Use, credit: float) -> int:
        self._tickets += 1
        gap = 1 / self._pace.send(now, self._tickets)
        # A limit that was given is kept to, whatever is refused, so only the rest of a gap can be given back.
        stated = self._seconds(use) if self._seconds_each else 0
        self._gap = max(gap - stated, 0)
        self._next = max(self._next, now - credit) + stated + self._gap
        return self._tickets
