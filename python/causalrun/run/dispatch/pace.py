"""Learning a quota's rate from its refusals alone.

Until the first refusal, each success raises the rate. After that, time falls into rounds: a stretch of
sending and the pause that ends it. A round starts and ends with the allowance used up, so its accepted
calls over its length are the quota's rate. The next round keeps to that rate and then speeds up, to
notice a larger quota. The allowance refills during a pause, so a round wastes only the call that ends it.

Not every refusal comes from a quota, and slowing down for the others would never end. So the first one
is not trusted, and one that comes early in a round refutes the measurement. We then measure again at a
higher rate, for twice as many rounds each time that this happens.
"""

from math import exp

FIRST_RATE = 40.0
SLOWEST_RATE = 1 / 60
QUICK_PROBE = 2.0
SHORTEST_ROUND = 1.0
FEWEST_CALLS = 6
MOST_DOUBT = 31


class Pace:
    def __init__(self) -> None:
        self._rate = FIRST_RATE
        self._probe: float | None = None
        """The seconds in which the rate rises by two thirds. None before the first refusal."""
        self._trusted = False
        self._doubt = self._rounds_left = 0
        self._start: float | None = None
        self._first_refusal: float | None = None
        self._origin = self._last = 0.0
        self._accepted = 0

    def send(self, now: float) -> float:
        """Counts a call, and gives the calls a second to keep to."""
        # Time in which nobody wanted to send says nothing about the quota.
        if self._start is None or (now - self._last > 2 + 2 / self._rate and self._first_refusal is None):
            self._start, self._origin, self._accepted = now, now, 0
        self._accepted += 1
        self._last = now
        if self._probe is None:
            return self._rate
        return self._rate * exp(min((now - self._origin) / self._probe, 6) ** 2 / 2)

    def succeed(self, seconds: float) -> None:
        if self._probe is None:
            # Exponential up to 100 calls a second, then linear, and at once where replies are instant.
            self._rate += max(min(10, 1000 / self._rate), 0.2 / max(seconds, 1e-6))

    def refuse(self, sent: float) -> None:
        if self._start is not None and sent >= self._start:
            self._accepted -= 1
            self._first_refusal = self._first_refusal or sent

    def resume(self, now: float, paused: float) -> None:
        """Ends the round after a pause, unless there is too little of it to measure."""
        self._origin, self._last = self._origin + paused, now
        if self._start is None or self._first_refusal is None:
            return
        length = now - self._start
        measured = max(self._accepted / length, SLOWEST_RATE)
        if self._probe is None:
            self._rate, self._probe = max(1.3 * measured, FIRST_RATE), QUICK_PROBE
        elif length < SHORTEST_ROUND or self._accepted < (1 if length > 30 else FEWEST_CALLS):
            return
        elif self._trusted and self._first_refusal - self._start < self._probe / 3:
            self._rate, self._probe, self._trusted = 2 * self._rate, QUICK_PROBE, False
            self._rounds_left, self._doubt = self._doubt, min(2 * self._doubt + 1, MOST_DOUBT)
        elif self._rounds_left:
            self._rounds_left -= 1
            self._rate = max(self._rate, 4 * measured)
        else:
            self._trust(measured, paused)
        self._start, self._origin, self._first_refusal, self._accepted = now, now, None, 0

    def adopt(self, rate: float) -> None:
        """Goes straight to a rate that the server has stated."""
        self._rate = rate

    def _trust(self, rate: float, paused: float) -> None:
        if self._trusted:
            self._doubt //= 2
        self._trusted = True
        # A short pause refills little, so the round starts below the rate to gain some slack.
        self._rate = rate * (0.9 + 0.1 * min(paused, 1))
        # A slow quota is probed slowly, so that refusals stay a small share of its calls.
        self._probe = max(8, min(80 / rate, 40), 4 * paused)
