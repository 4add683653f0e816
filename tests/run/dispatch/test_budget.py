import asyncio
import random
from collections import Counter

import pytest
from aiohttp import web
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


def test_attempts_that_may_have_been_billed_count(runs, server, no_back_off):
    async def script(call):
        return call.reset() if call.number % 2 else call.reply(usage={"input": 500, "output": 90})

    server.script = script
    runs.configure(server.agent(**PRICED), budget=0.5).batch()
    assert 0.3 < len(server.calls) * EACH <= 0.5


def test_replies_bought_before_there_was_a_price_count(runs, server, billed):
    runs.configure(server.agent(max_tokens=100)).batch()
    runs.configure(server.agent(**PRICED), budget=2.5, repeats=2).batch()
    assert 2.48 < billed() <= 2.5


@pytest.mark.parametrize("report", ["cost", "tokens"])
@pytest.mark.parametrize("surcharge", [2, 20])
def test_a_vendor_that_bills_past_the_worst_case_passes_the_cap_by_one_call_at_most(
    runs, server, report, surcharge
):
    async def script(call):
        await asyncio.sleep(0.02)
        times = surcharge if report == "tokens" else 1
        payload = call.payload(usage={"input": 500 * times, "output": 90 * times})
        payload["usage"] |= {"cost": EACH * surcharge} if report == "cost" else {}
        return web.json_response(payload)

    server.script = script
    runs.configure(server.agent(server="openrouter", **PRICED), budget=1).batch()
    billed = len(server.calls) * EACH * surcharge
    assert 1 - EACH * surcharge < billed <= 1
    assert causalrun.status(runs.out).spent == pytest.approx(billed)


def test_a_price_that_doubles_near_the_cap_does_not_carry_the_calls_in_flight_past_it(runs, server):
    bills = []

    async def script(call):
        times = 1 if call.number < 50 else 2
        bills.append(EACH * times)
        await asyncio.sleep(0.05)
        return call.reply(usage={"input": 500 * times, "output": 90 * times})

    server.script = script
    runs.configure(server.agent(**PRICED), budget=1).batch()
    assert 0.95 < sum(bills) <= 1 + 2 * EACH


def test_attempts_that_may_have_been_billed_are_counted_without_a_budget_too(
    runs, server, no_back_off, capsys
):
    async def script(call):
        return call.reset() if 10 <= call.number < 15 else call.reply(usage={"input": 500, "output": 90})

    server.script = script
    assert runs.configure(server.agent(**PRICED)).batch(quiet=False).complete
    assert 5 * EACH < causalrun.status(runs.out).held < 5 * 1.5 * EACH
    assert "5 attempts brought no reply but may have been billed" in capsys.readouterr().err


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
