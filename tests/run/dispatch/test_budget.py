import asyncio
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import causalrun
from causalrun.run.dispatch.budget import allowance
from causalrun.run.store.shards import Shard
from tests.runs import ITEMS, NORMATIVE, finish, statuses, until

PRICED = {"price": {"input": 1, "output": 100}, "max_tokens": 100}
EACH = (500 * 1 + 90 * 100) / 1e6


@pytest.fixture
def billed(server):
    """Bills each call as it arrives, whether or not its reply is ever received."""

    async def script(call):
        await asyncio.sleep(random.Random(call.number).random() * 0.05)
        return call.reply(usage={"input": 500, "output": 90})

    server.script = script
    return lambda: len(server.calls) * EACH


def test_the_run_stops_at_the_cap_and_resumes_when_it_is_raised(runs, server, billed):
    agents = [server.agent(name=name, model=name, **PRICED) for name in "ab"]
    results = runs.configure(*agents, budget=1).batch()
    assert 0.98 < billed() <= 1
    assert results.judgments["cost"].sum() == pytest.approx(billed())
    assert "Raise `budget`" in results.stops["a"]

    before = len(server.calls)
    assert not runs.batch().complete
    assert len(server.calls) == before
    assert statuses(runs.configure(*agents, budget=5).batch()) == {"answered": 2 * ITEMS}
    assert len(server.calls) == 2 * ITEMS


def test_a_simulated_agent_needs_no_price_and_no_budget(runs, server, billed):
    results = runs.configure(server.agent(**PRICED), NORMATIVE, budget=0).batch()
    assert statuses(results, "normative") == {"answered": ITEMS}
    assert not server.calls


def test_neither_kills_nor_shards_take_the_bill_past_the_cap(runs, server, billed):
    runs.configure(server.agent(concurrency=6, **PRICED), budget=3, repeats=3)
    for shards, calls in [(2, 40), (1, 70), (3, 130)]:
        processes = [runs.start("--shard", f"{number}/{shards}") for number in range(shards)]
        until(lambda: len(server.calls) >= calls)  # noqa: B023
        for process in processes:
            process.kill()
            process.wait()
    assert [finish(process)[0] for process in [runs.start("--shard", f"{n}/2") for n in (0, 1)]] == [3, 3]
    runs.batch()
    status = causalrun.status(runs.out)
    assert status.spent < billed() <= status.spent + status.held <= 3
    assert status.spent + status.held > 2.98


def test_attempts_that_may_have_been_billed_count(runs, server, no_waits):
    async def script(call):
        return call.reset() if call.number % 2 else call.reply(usage={"input": 500, "output": 90})

    server.script = script
    runs.configure(server.agent(**PRICED), budget=0.5).batch()
    assert 0.3 < len(server.calls) * EACH <= 0.5


def test_replies_bought_before_there_was_a_price_count(runs, server, billed):
    runs.configure(server.agent(max_tokens=100)).batch()
    runs.configure(server.agent(**PRICED), budget=2.5, repeats=2).batch()
    assert 2.48 < billed() <= 2.5


@given(st.lists(st.tuples(st.integers(1, 4), st.lists(st.tuples(st.integers(0, 3), st.floats(0, 1))))))
def test_no_order_of_shards_can_pass_the_cap(layouts):
    spent = Counter()
    for total, starts in layouts:
        granted = {}
        for number, used in starts:
            shard = Shard(number % total, total)
            granted[shard] = allowance(10, spent, shard)
            spent[shard] += used * granted[shard]
            granted[shard] *= 1 - used
            assert spent.total() + sum(granted.values()) <= 10 + 1e-9
