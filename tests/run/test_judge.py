"""From stored replies to the columns of the judgments."""

from math import log

import polars as pl
import pytest

import causalrun
from tests.runs import NORMATIVE

CHAINS = {"study": "chains", "lengths": 3, "items_per_length": 40}
ALTERNATIVES = {"Yes": 0.3, " yes": 0.06, "No": 0.04, "Well": 0.5}


@pytest.mark.parametrize(("token", "stop"), [("Yes", "complete"), ("Well", "truncated")])
def test_token_probabilities_become_columns_and_make_an_unread_reply_useful(tmp_path, server, token, stop):
    async def script(call):
        likeliest = {word: log(share) for word, share in ALTERNATIVES.items()}
        return call.reply(token, stop=stop, logprobs=[(token, likeliest)])

    server.script = script
    agents = [{"provider": "simulated", "model": "always-yes"}, server.agent(logprobs=True)]
    results = causalrun.batch(CHAINS | {"agents": agents}, out=tmp_path, analysis=False, quiet=True)
    assert results.complete and not results.useless
    columns = results.judgments.select("simulated", pl.col("p_yes", "p_no", "option_mass").round(3))
    assert set(columns.rows()) == {(True, None, None, None), (False, 0.9, 0.1, 0.4)}


def test_a_constrained_agent_is_sent_the_options_of_each_item(tmp_path, server):
    async def script(call):
        return call.reply("no")

    server.script = script
    config = CHAINS | {"agents": [server.agent(constrain=True, server="vllm")]}
    assert causalrun.batch(config, out=tmp_path, analysis=False, quiet=True).complete
    assert {tuple(call.body["structured_outputs"]["choice"]) for call in server.calls} == {("yes", "no")}


def test_a_full_disk_while_judging_is_an_error_of_the_disk(runs, monkeypatch):
    def write(*_, **__):
        raise pl.exceptions.ComputeError(
            "parquet: underlying IO error: No space left on device (os error 28)"
        )

    monkeypatch.setattr(pl.DataFrame, "write_parquet", write)
    with pytest.raises(OSError, match="No space left"):
        runs.configure(NORMATIVE).batch()
