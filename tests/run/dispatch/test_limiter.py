"""The limiter against model quotas, on a virtual clock."""

import asyncio
import random
from dataclasses import dataclass, field
from itertools import pairwise
from types import SimpleNamespace

import pytest

from causalrun.run.dispatch.limiter import Limiter
from tests.run.dispatch.quotas import Bucket, Strays, Window
from tests.run.dispatch.virtual_time import run_virtually


@dataclass
class Outcome:
    sent: list = field(default_factory=list)
    refused: list = field(default_factory=list)
    seconds: float = 0


async def drive(quota, costs, *, limiter=None, stated=None, latency=0.2, refusal=0.001, hint=1):
    clock, limiter = asyncio.get_running_loop().time, limiter or Limiter({})
    start, outcome, jitter = clock(), Outcome(), random.Random(0)
    slots = asyncio.Semaphore(100)

    async def call(cost):
        use = {"requests": 1, "tokens": cost}
        while True:
            ticket = limiter.admit(clock(), use) or await limiter.wait(use)
            outcome.sent.append(clock() - start)
            await asyncio.sleep(jitter.random() * 0.002)
            if quota.take(clock() - start, cost):
                break
            await asyncio.sleep(refusal)
            outcome.refused.append(clock() - start)
            limiter.throttled(ticket, clock(), hint)
            slots.release()
            await asyncio.sleep(hint or 0.5)
            await slots.acquire()
        await asyncio.sleep(latency)
        limiter.succeeded(latency)
        limiter.state(stated or {})
        slots.release()

    async with asyncio.TaskGroup() as group:
        for cost in costs:
            await slots.acquire()
            group.create_task(call(cost))
    outcome.seconds = clock() - start
    return outcome


def rising(now):
    return 50 if now < 15 else 200


def falling(now):
    return 200 if now < 15 else 50


@pytest.mark.parametrize(
    ("quota", "calls", "server", "least_used", "most_refused"),
    [
        (Bucket(200), 6000, {}, 0.95, 0.04),
        (Bucket(200), 6000, {"stated": {"requests": 12_000}}, 0.95, 0.001),
        (Bucket(200), 6000, {"refusal": 0.2}, 0.95, 0.1),
        (Bucket(200), 6000, {"hint": None}, 0.95, 0.04),
        (Bucket(200), 6000, {"hint": 0}, 0.95, 0.04),
        (Bucket(37), 2000, {"latency": 0.6}, 0.95, 0.1),
        (Bucket(2), 600, {}, 0.95, 0.15),
        (Bucket(2), 1200, {"latency": 30}, 0.9, 0.15),
        (Bucket(falling), 5000, {}, 0.95, 0.06),
        (Bucket(rising), 9600, {}, 0.9, 0.04),
        (Window(200), 6000, {}, 0.9, 0.03),
        (Window(50), 1500, {}, 0.9, 0.04),
        (Window(10, seconds=60), 6000, {"hint": None}, 0.9, 0.04),
        (Strays(0.05, Bucket(100)), 4000, {}, 0.9, 0.15),
    ],
)
def test_an_unknown_quota_is_used_well(quota, calls, server, least_used, most_refused):
    outcome = run_virtually(drive(quota, [1] * calls, **server))
    assert calls / quota.offered(outcome.seconds) >= least_used
    assert len(outcome.refused) / len(outcome.sent) < most_refused


@pytest.mark.parametrize("told", ["config", "headers", "never"])
def test_a_token_quota_is_used_well(told):
    costs = random.Random(2).choices([300, 500, 1200], k=4000)
    limit = {"tokens": 60 * 50_000}
    limiter, stated = Limiter(limit if told == "config" else {}), limit if told == "headers" else None
    outcome = run_virtually(drive(Bucket(50_000), costs, limiter=limiter, stated=stated))
    assert sum(costs) / 50_000 / outcome.seconds >= 0.95
    assert len(outcome.refused) <= (0.06 * len(costs) if told == "never" else 0)


@pytest.mark.parametrize(("share", "most"), [(0.05, 1.5), (0.2, 1.8)])
@pytest.mark.parametrize("seed", range(3))
def test_refusals_that_slowing_cannot_cure_slow_nobody_else(share, most, seed):
    ideal = 6000 * 0.2 / 100
    assert run_virtually(drive(Strays(share, seed=seed), [1] * 6000)).seconds < most * ideal


def test_one_stray_refusal_costs_little_more_than_its_pause():
    quota = SimpleNamespace(take=lambda now, cost: now > 0.002)
    outcome = run_virtually(drive(quota, [1] * 2000, latency=0.003))
    assert outcome.refused
    assert outcome.seconds < 8


def test_everyone_pauses_for_as_long_as_a_quota_asks():
    outcome = run_virtually(drive(Bucket(20), [1] * 500, hint=3))
    assert len(outcome.refused) < 50
    assert max(later - earlier for earlier, later in pairwise(outcome.sent)) >= 3


def test_a_shard_keeps_to_its_share_of_a_configured_limit():
    outcome = run_virtually(drive(Bucket(1e9), [1] * 100, limiter=Limiter({"requests": 600}, share=1 / 2)))
    assert outcome.sent[-1] == pytest.approx(99 / 5, abs=0.1)
