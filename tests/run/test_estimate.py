import pytest

import causalrun
from tests.runs import ITEMS

PRICE = {"input": 2, "output": 10}


def test_a_dry_run_sends_and_writes_nothing_and_needs_no_key(runs, server):
    runs.configure(server.agent(api_key_env="UNSET_KEY", requests_per_minute=60), repeats=2)
    [row] = causalrun.estimate(runs.config, out=runs.out).to_dicts()
    assert (row["calls"], row["minutes"], row["cost_lo"], row["cost_hi"]) == (2 * ITEMS, 8, None, None)
    assert not server.calls and not runs.out.exists()


def test_the_range_holds_the_real_cost_and_narrows_with_replies(runs, server):
    async def script(call):
        return call.reply(thinking="hmm " * 500)

    server.script = script
    agent = server.agent(price=PRICE)
    [blind] = causalrun.estimate(runs.configure(agent).config, out=runs.out).to_dicts()
    judgments = runs.batch().judgments
    [informed] = causalrun.estimate(runs.configure(agent, repeats=2).config, out=runs.out).to_dicts()

    assert blind["calls"] == informed["calls"] == ITEMS
    assert blind["input_tokens"] == pytest.approx(judgments["input_tokens"].sum(), rel=0.01)
    assert (
        blind["cost_lo"]
        < informed["cost_lo"]
        < judgments["cost"].sum()
        < informed["cost_hi"]
        < blind["cost_hi"]
    )


def test_a_token_limit_is_shared_in_the_time(runs, server):
    runs.configure(server.agent(temperature=[0, 1], tokens_per_minute=10_000))
    needs = causalrun.estimate(runs.config, out=runs.out)
    assert needs["minutes"][0] == pytest.approx(needs["input_tokens"].sum() / 10_000, rel=0.01)


def test_a_new_sweep_is_priced_by_the_last_one(runs, server):
    async def script(call):
        return call.reply(usage={"input": 90, "output": 40})

    server.script = script
    cost = runs.configure(server.agent(price=PRICE)).batch(sweep="week-1").judgments["cost"].sum()
    [row] = causalrun.estimate(runs.config, out=runs.out, sweep="week-2").to_dicts()
    assert row["calls"] == ITEMS
    assert (row["cost_lo"], row["cost_hi"]) == pytest.approx((0.8 * cost, 1.25 * cost), rel=0.01)
    other = runs.configure(server.agent(price=PRICE, effort="high")).config
    assert causalrun.estimate(other, out=runs.out, sweep="week-2")["cost_hi"].item() > 10 * cost
