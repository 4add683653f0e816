"""Learning a quota's rate from its refusals alone.

Until the first refusal, each success raises the rate. After that, time falls into rounds: a stretch of
sending and the pause that ends it. A round starts and ends with the allowance used up, so its accepted
calls over its length are the quota's rate. The next round keeps to that rate and then speeds up, to
notice a larger quota. The allowance refills during a pause, so a round wastes only the call that ends it.

A refusal that comes early in such a round refutes the measurement: the quota has shrunk, or refusals
strike at any rate, in which case slowing down would never end. Either way we measure again at a higher
rate, and for twice as many rounds each time that this happens.
"""

from math import cosh

FIRST_RATE = 40.0
SLOWEST_RATE = 1 / 60
SHORTEST_ROUND = 1.0
FEWEST_CALLS = 8
MOST_DOUBT = 31


class Pace:
    def __init__(self) -> None:
        self._rate = FIRST_RATE
        self._rising = True
        self._probe: float | None = None
        """While a measurement is trusted, the seconds in which the rate rises by half."""
        self._start: float | None = None
        self._first_refusal: float | None = None
        self._last = 0.0
        self._accepted = 0
        self._doubt = self._rounds_left = 0

    def send(self, now: float) -> float:
        """Counts a call, and gives the calls a second to keep to."""
        # Time in which nobody wanted to send says nothing about the quota.
        if self._start is None or (now - self._last > 2 + 2 / self._rate and self._first_refusal is None):
            self._start, self._accepted = now, 0
        self._accepted += 1
        self._last = now
        if self._probe is None:
            return self._rate
        return self._rate * cosh(min((now - self._start) / self._probe, 20))

    def succeed(self, seconds: float) -> None:
        if self._rising:
            # Exponential up to 100 calls a second, then linear, and at once where replies are instant.
            self._rate += max(min(10, 1000 / self._rate), 0.2 / max(seconds, 1e-6))

    def refuse(self, sent: float) -> None:
        if self._start is not None and sent >= self._start:
            self._accepted -= 1
            self._first_refusal = self._first_refusal or sent

    def resume(self, now: float, paused: float) -> None:
        """Ends the round after a pause, unless there is too little of it to measure."""
        if self._start is None or self._first_refusal is None:
            return
        # A few calls in a few seconds give only a rough rate, which will do for the first round alone.
        fewest = 1 if self._rising or now - self._start > 30 else FEWEST_CALLS
        if now - self._start < SHORTEST_ROUND or self._accepted < fewest:
            return
        measured = max(self._accepted / (now - self._start), SLOWEST_RATE)
        if self._rising:
            # The gentle start leaves some of a large allowance unused.
            self._trust(measured * (1.1 if measured > FIRST_RATE else 1), paused)
        elif self._probe is not None and self._first_refusal - self._start >= self._probe / 3:
            self._doubt //= 2
            self._trust(measured, paused)
        elif self._probe is not None:
            self._rate, self._probe = 2 * self._rate, None
            self._rounds_left, self._doubt = self._doubt, min(2 * self._doubt + 1, MOST_DOUBT)
        elif self._rounds_left:
            self._rounds_left -= 1
            self._rate = max(self._rate, 4 * measured)
        else:
            self._trust(measured, paused)
        self._start, self._first_refusal, self._accepted, self._rising = now, None, 0, False

    def adopt(self, rate: float) -> None:
        """Goes straight to a rate that the server has stated."""
        self._rate = rate

    def _trust(self, rate: float, paused: float) -> None:
        # A short pause refills little, so the round starts below the rate to gain some slack.
        self._rate = rate * (0.9 + 0.1 * min(paused, 1))
        # A slow quota is probed slowly, so that refusals stay a small share of its calls.
        self._probe = max(8, min(80 / rate, 40), 4 * paused)
