"""The limiter against model quotas, on a virtual clock."""

import asyncio
import random
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from causalrun.run.dispatch.limiter import Limiter
from tests.run.dispatch.virtual_time import run_virtually


class Bucket:
    """Holds a second's allowance. `rate` is a number, or a function of the time."""

    def __init__(self, rate):
        self.rate = rate if callable(rate) else lambda now: rate
        self.level, self.now, self.offered = self.rate(0), 0, 0

    def take(self, now, cost):
        refill = (now - self.now) * self.rate(now)
        self.level, self.now = min(self.rate(now), self.level + refill), now
        self.offered += refill
        if self.level < cost:
            return False
        self.level -= cost
        return True


class Sporadic:
    """Refuses a share of the calls, however slowly they come."""

    def __init__(self, share):
        self.share, self.random = share, random.Random(1)

    def take(self, now, cost):
        return self.random.random() >= self.share


@dataclass
class Outcome:
    sent: list = field(default_factory=list)
    refused: list = field(default_factory=list)
    seconds: float = 0


async def drive(quota, costs, *, limiter=None, stated=None, latency=0.2, refusal=0.001, hint=1):
    clock, limiter = asyncio.get_running_loop().time, limiter or Limiter({})
    start, outcome, queue, jitter = clock(), Outcome(), iter(costs), random.Random(0)

    async def work():
        for cost in queue:
            use = {"requests": 1, "tokens": cost}
            while True:
                sent = clock()
                sent = sent if limiter.admit(sent, use) else await limiter.wait(use)
                outcome.sent.append(sent - start)
                await asyncio.sleep(jitter.random() * 0.002)
                if quota.take(clock() - start, cost):
                    break
                await asyncio.sleep(refusal)
                outcome.refused.append(clock() - start)
                limiter.throttled(sent, clock(), hint)
            await asyncio.sleep(latency)
            limiter.succeeded(latency)
            limiter.state(stated or {})

    await asyncio.gather(*(work() for _ in range(100)))
    outcome.seconds = clock() - start
    return outcome


@pytest.mark.parametrize(
    ("rate", "calls", "server", "least_used", "most_refused"),
    [
        (200, 6000, {}, 0.95, 0.03),
        (200, 6000, {"stated": {"requests": 12_000}}, 0.95, 0.001),
        (200, 6000, {"refusal": 0.2}, 0.95, 0.03),
        (200, 6000, {"hint": None}, 0.95, 0.03),
        (200, 6000, {"hint": 0}, 0.95, 0.03),
        (37, 2000, {"latency": 0.6}, 0.95, 0.03),
        (2, 600, {}, 0.95, 0.03),
        (2, 1200, {"latency": 30}, 0.9, 0.03),
        (lambda now: 200 if now < 15 else 50, 5000, {}, 0.95, 0.03),
        (lambda now: 50 if now < 15 else 200, 20_000, {}, 0.9, 0.03),
    ],
)
def test_an_unknown_quota_is_used_well(rate, calls, server, least_used, most_refused):
    quota = Bucket(rate)
    outcome = run_virtually(drive(quota, [1] * calls, **server))
    offered = quota.offered + (outcome.seconds - quota.now) * quota.rate(outcome.seconds)
    assert calls / offered >= least_used
    assert len(outcome.refused) / len(outcome.sent) < most_refused


@pytest.mark.parametrize("told", ["config", "headers", "never"])
def test_a_token_quota_is_used_well(told):
    costs = random.Random(2).choices([300, 500, 1200], k=4000)
    limit = {"tokens": 60 * 50_000}
    limiter, stated = Limiter(limit if told == "config" else {}), limit if told == "headers" else None
    outcome = run_virtually(drive(Bucket(50_000), costs, limiter=limiter, stated=stated))
    assert sum(costs) / 50_000 / outcome.seconds >= 0.95
    assert len(outcome.refused) <= (0.03 * len(costs) if told == "never" else 0)


def test_refusals_that_slowing_cannot_cure_do_not_slow_the_run_to_a_crawl():
    outcome = run_virtually(drive(Sporadic(0.05), [1] * 2000, latency=0.003))
    assert outcome.seconds < 2.5 * len(outcome.refused)


def test_one_stray_refusal_costs_little_more_than_its_pause():
    quota = SimpleNamespace(take=lambda now, cost: now > 0.002)
    outcome = run_virtually(drive(quota, [1] * 2000, latency=0.003))
    assert outcome.refused
    assert outcome.seconds < 8


def test_nobody_sends_while_the_server_asks_for_a_pause():
    outcome = run_virtually(drive(Bucket(20), [1] * 500, hint=3))
    assert outcome.refused
    assert not [sent for sent in outcome.sent for at in outcome.refused if at < sent < at + 2.99]


def test_a_shard_keeps_to_its_share_of_a_configured_limit():
    outcome = run_virtually(drive(Bucket(1e9), [1] * 100, limiter=Limiter({"requests": 600}, share=1 / 2)))
    assert outcome.sent[-1] == pytest.approx(99 / 5, abs=0.1)
