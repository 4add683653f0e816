"""Models of how a server meters calls. Each tells whether it takes a call, and what it has offered so far."""

import random


class Bucket:
    """Refills steadily and holds `seconds` of allowance. `rate` is a number, or a function of the time."""

    def __init__(self, rate, seconds=1):
        self.rate, self.seconds = rate if callable(rate) else lambda now: rate, seconds
        self.level, self.now, self._offered = self.rate(0) * seconds, 0, 0

    def take(self, now, cost):
        refill = (now - self.now) * self.rate(now)
        self.level, self.now = min(self.rate(now) * self.seconds, self.level + refill), now
        self._offered += refill
        if self.level < cost:
            return False
        self.level -= cost
        return True

    def offered(self, now):
        return self._offered + (now - self.now) * self.rate(now)


class Window(Bucket):
    """Gives the whole allowance at once, every `seconds`."""

    def take(self, now, cost):
        if now // self.seconds != self.now // self.seconds:
            self.level = self.rate(now) * self.seconds
        self._offered, self.now = self.offered(now), now
        if self.level < cost:
            return False
        self.level -= cost
        return True


class Strays:
    """Refuses a share of the calls, however slowly they come, ahead of any real quota."""

    def __init__(self, share, quota=None, seed=1):
        self.share, self.quota, self.random = share, quota, random.Random(seed)

    def take(self, now, cost):
        return self.random.random() >= self.share and (not self.quota or self.quota.take(now, cost))

    def offered(self, now):
        return self.quota.offered(now)
