"""Learning a quota's rate from its refusals alone.

Until the quota is first used up, each success raises the rate. After that, time falls into stretches, each
of which ends with the quota used up and the pause that follows. The calls accepted in a stretch, over its
length, are then the quota's rate. The next stretch keeps to that rate and then speeds up, to notice a larger
quota.
"""

from dataclasses import dataclass
from math import exp

FIRST_RATE = 40.0
SLOWEST_RATE = 1 / 60
SHORTEST_STRETCH = 1.0
FEWEST_CALLS = 6
STEEPEST_FALL = 8
"""A stretch that was mostly an outage measures next to nothing, so no one stretch is trusted further."""


@dataclass
class _Stretch:
    start: float
    first_ticket: int
    rate: float
    """Calls a second at its start."""
    rise: float | None
    """The seconds in which the rate rises by two thirds. None until the quota is first used up."""
    refused: int = 0
    reached: float = 0
    """The rate when the quota ran out."""


class Pace:
    def __init__(self) -> None:
        self._now = self._paused_in = _Stretch(0, 1, FIRST_RATE, None)
        self._origin = self._last = self._paused_at = float("-inf")
        self._measuring = False

    def send(self, now: float, ticket: int) -> float:
        """Counts a call, and gives the calls a second to keep to."""
        # Time in which nobody wanted to send says nothing about the quota.
        if now - self._last > 2 + 2 / self._now.rate:
            self._now = self._paused_in = _Stretch(now, ticket, self._now.rate, self._now.rise)
            self._origin = now
        self._last = now
        return self._rate_at(now)

    def succeed(self, seconds: float) -> None:
        if (stretch := self._now).rise is None:
            # Exponential up to 100 calls a second, then linear, and at once where replies are instant.
            stretch.rate += max(min(10, 1000 / stretch.rate), 0.2 / max(seconds, 1e-6))

    def refuse(self, ticket: int) -> None:
        self._now.refused += ticket >= self._now.first_ticket

    def adopt(self, rate: float) -> None:
        """Goes straight to a rate that the server has stated."""
        self._now.rate = rate

    def pause(self, now: float, *, again: bool, measure: bool) -> None:
        """`again` says that nothing was accepted after the last pause, so the stretch did not end there."""
        self._paused_at, self._measuring = now, measure
        if again and self._now is not self._paused_in:
            self._paused_in.refused += self._now.refused
            self._now = self._paused_in
        elif not again:
            self._paused_in = self._now
            self._now.reached = self._rate_at(now)

    def resume(self, now: float, ticket: int) -> None:
        """Ends the stretch after a pause, unless there is too little of it to measure."""
        old, self._origin, self._last = self._now, now, now
        accepted, length = ticket - old.first_ticket - old.refused, now - old.start
        if not self._measuring:
            self._now = self._paused_in = _Stretch(now, ticket, old.rate, old.rise)
            return
        rate = accepted / length
        if old.rise and (length < SHORTEST_STRETCH or not accepted):
            return
        if accepted < FEWEST_CALLS:  # One call more might just have been taken.
            rate += 1 / length
        elif old.rise and old.reached > 2 * old.rate and rate > 1.2 * old.rate:
            # The quota has grown, and an average would be mostly of the time before.
            rate = max(rate, min(0.7 * old.reached, 2 * rate))
        elif old.refused > 0.15 * accepted:  # Some slack shows whether slowing down cures the refusals.
            rate *= 0.9
        rate = max(rate, old.rate / STEEPEST_FALL, SLOWEST_RATE)
        # A slow quota, or one with long pauses, is probed slowly, so that its refusals cost little.
        rise = max(3.5, min(150 / rate, 80), min(12 * (now - self._paused_at), 2 * length, 60))
        self._now = _Stretch(now, ticket, rate, rise)

    def _rate_at(self, now: float) -> float:
        rate, rise = self._now.rate, self._now.rise
        return rate * exp(min((now - self._origin) / rise, 6) ** 2 / 2) if rise else rate
