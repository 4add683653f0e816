"""Learning a quota's rate from its refusals alone.

Until the quota is first used up, each success raises the rate. After that, time falls into stretches that
start and end with the quota used up, so the calls accepted in a stretch over its length are the quota's
rate. The next stretch keeps to that rate and then speeds up, to notice a larger quota.
"""

from math import exp

FIRST_RATE = 40.0
SLOWEST_RATE = 1 / 60
SHORTEST_STRETCH = 1.0
FEWEST_CALLS = 6
STEEPEST_FALL = 8
"""A stretch that was mostly an outage measures next to nothing, so no one stretch is trusted further."""


class Pace:
    def __init__(self) -> None:
        self._rate = FIRST_RATE
        self._probe: float | None = None
        """The seconds in which the rate rises by two thirds. None until the quota is first used up."""
        self._start: float | None = None
        self._origin = self._last = self._reached = self._paused = 0.0
        self._measuring = False
        self._first_ticket = self._refused = 0

    def send(self, now: float, ticket: int) -> float:
        """Counts a call, and gives the calls a second to keep to."""
        # Time in which nobody wanted to send says nothing about the quota.
        if self._start is None or now - self._last > 2 + 2 / self._rate:
            self._begin(now, ticket)
        self._last = now
        return self._rate_at(now)

    def succeed(self, seconds: float) -> None:
        if self._probe is None:
            # Exponential up to 100 calls a second, then linear, and at once where replies are instant.
            self._rate += max(min(10, 1000 / self._rate), 0.2 / max(seconds, 1e-6))

    def refuse(self, ticket: int) -> None:
        self._refused += ticket >= self._first_ticket

    def pause(self, now: float, seconds: float, *, measure: bool) -> None:
        self._reached, self._paused, self._measuring = self._rate_at(now), seconds, measure

    def resume(self, now: float, ticket: int) -> None:
        """Ends the stretch after a pause, unless there is too little of it to measure."""
        assert self._start is not None
        self._origin = self._last = now
        accepted, length = ticket - self._first_ticket - self._refused, now - self._start
        if not self._measuring:
            self._begin(now, ticket)
            return
        if self._probe is None:
            self._rate = max(accepted / length, self._rate / STEEPEST_FALL)
        elif self._reached > 2 * self._rate and accepted / length > 1.2 * self._rate:
            # The quota has grown, and an average would be mostly of the time before.
            self._rate = max(accepted / length, min(0.7 * self._reached, 2 * accepted / length))
        elif length < SHORTEST_STRETCH or accepted < (1 if length > 30 else FEWEST_CALLS):
            return
        else:
            # After many refusals, some slack shows whether slowing down cures them.
            slack = 0.9 if self._refused > 0.15 * accepted else 1
            self._rate = max(slack * accepted / length, self._rate / STEEPEST_FALL, SLOWEST_RATE)
        # A slow quota is probed slowly, so that refusals stay a small share of its calls.
        self._probe = max(3.5, min(120 / self._rate, 60), min(12 * self._paused, 2 * length, 60))
        self._begin(now, ticket)

    def adopt(self, rate: float) -> None:
        """Goes straight to a rate that the server has stated."""
        self._rate = rate

    def _rate_at(self, now: float) -> float:
        if self._probe is None:
            return self._rate
        return self._rate * exp(min((now - self._origin) / self._probe, 6) ** 2 / 2)

    def _begin(self, now: float, ticket: int) -> None:
        self._start, self._origin, self._first_ticket, self._refused = now, now, ticket, 0
