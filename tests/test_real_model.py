"""Runs against a real model, behind a server that is not ours. docs/conversations.md says how to start it.

CAUSALRUN_MODEL_URL=http://127.0.0.1:8080/v1 pytest -s tests/test_real_model.py
"""

import os
import re
from collections import Counter

import polars as pl
import pytest
import yaml
from scipy import stats

import causalrun
from tests.runs import statuses, until

URL = os.environ.get("CAUSALRUN_MODEL_URL")
MODEL = os.environ.get("CAUSALRUN_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")
AGENT = {"provider": "openai-compatible", "base_url": URL, "model": MODEL, "concurrency": 1}

pytestmark = [
    pytest.mark.skipif(not URL, reason="set CAUSALRUN_MODEL_URL to a running server"),
    pytest.mark.timeout(1800),
]


def test_every_reply_gets_a_status_and_the_scale_is_never_an_answer(runs):
    agent = AGENT | {"max_tokens": 20, "temperature": 0}
    results = runs.configure(agent, stories=["weather"], polarities=["ppp"]).batch(
        analysis=True, keep_going=True
    )
    print(statuses(results))

    assert results.complete and results.report.exists()
    assert statuses(results).keys() <= {"answered", "unparsed", "truncated"}
    assert results.judgments["input_tokens"].min() > 100
    judged = dict(results.judgments.select("item", "judgment").iter_rows())
    for record in runs.records():
        print(record["outcome"], judged[record["item"]], repr(record["text"]))
        if set(re.findall(r"\d+", record["text"])) == {"0", "100"}:
            assert judged[record["item"]] is None
    assert len(runs.batch().judgments) == len(runs.records()) == 20


def chains(agent, items, **settings):
    design = {
        "study": "chains",
        "lengths": 2,
        "items_per_length": items,
        "template": "{prompt} Answer Yes or No.",
    }
    return design | {"agents": [AGENT | {"server": "llama.cpp"} | agent]} | settings


QUESTIONS = ["Does rain cause wet grass?", "Is ice hot?", "Do cats bark?", "Does smoking cause cancer?"]


def test_p_yes_is_the_share_of_yes_among_sampled_replies(tmp_path):
    def judgments(name, agent, repeats):
        """A run for each question, so that the server keeps its prompt from one sample to the next."""
        for number, question in enumerate(QUESTIONS):
            (table := tmp_path / "question.csv").write_text(f"id,question\n{number},{question}\n")
            config = {
                "study": "items",
                "items": table,
                "prompt": "{question} Answer Yes or No.",
                "answer": "yes-no",
            }
            config |= {"agents": [AGENT | {"server": "llama.cpp"} | agent], "repeats": repeats}
            out = tmp_path / f"{name}{number}"
            yield causalrun.batch(config, out=out, analysis=False, keep_going=True, quiet=True).judgments

    exact = pl.concat(judgments("exact", {"logprobs": True, "max_tokens": 1}, 1))
    # The server's own defaults would cut the tail of the distribution off.
    sampling = {"temperature": 1, "top_p": 1, "extra": {"top_k": 0, "min_p": 0}, "max_tokens": 1}
    sampled = pl.concat(judgments("sampled", sampling, 300))
    # One token is no whole reply, so its word is taken from the excerpt, apart from our reader.
    word = pl.col("excerpt").str.strip_chars().str.to_lowercase()
    yes, no = word.is_in(["yes", "true"]), word.is_in(["no", "false"])
    counts = sampled.group_by("item").agg(yes=yes.sum(), named=(yes | no).sum(), samples=pl.len())
    rows = exact.select("item", "p_yes", "option_mass").join(counts, "item")
    print(rows.with_columns(share=pl.col("yes") / pl.col("named")))

    assert len(rows) == len(QUESTIONS) and rows["named"].min() >= 20
    for hits, tries, chance in [("yes", "named", "p_yes"), ("named", "samples", "option_mass")]:
        k, n, p = (rows[name].to_numpy() for name in (hits, tries, chance))
        fit = stats.chi2.sf(((k - n * p) ** 2 / (n * p * (1 - p))).sum(), len(rows))
        print(f"{chance}: largest gap {abs(k / n - p).max():.3f}, chi-squared p = {fit:.3f}")
        assert fit > 0.001


def test_constrained_replies_are_all_options(tmp_path):
    config = chains({"constrain": True, "logprobs": True, "max_tokens": 20}, 6)
    results = causalrun.batch(config, out=tmp_path, analysis=False, quiet=True)
    print(results.judgments.select("judgment", "p_yes", "option_mass"))
    assert statuses(results) == {"answered": 6} and results.judgments["p_yes"].count() == 6


def test_two_turns_survive_a_kill_without_buying_a_stored_turn_again(runs):
    config = chains({"max_tokens": 12, "temperature": 1}, 12, follow_up=["Are you sure?"])
    runs.config.write_text(yaml.safe_dump(config), encoding="utf-8")
    process = runs.start("--keep-going")
    until(lambda: len(runs.records()) >= 16)
    process.kill()
    process.wait()
    stored = runs.records()
    assert len(stored) < 24

    results = runs.batch(keep_going=True)
    print(f"{len(stored)} replies before the kill, {len(runs.records())} in all")
    assert results.complete and runs.records()[: len(stored)] == stored
    assert set(Counter((record["key"], record["repeat"]) for record in runs.records()).values()) == {1}
    assert len(runs.records()) == 24
    tokens = results.judgments.pivot("turn", index="item", values="input_tokens")
    assert (tokens["1"] > tokens["0"]).all()
