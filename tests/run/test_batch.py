import asyncio
import re

import orjson
import pytest

import causalrun
from tests.runs import ITEMS, NORMATIVE, ONE_CONDITION, statuses


def test_the_same_command_resumes_from_any_working_directory(runs, server, monkeypatch, tmp_path_factory):
    runs.configure(server.agent())
    for _ in range(2):
        monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
        assert runs.batch(out=None).folder == runs.config.parent / "runs" / "config"
    assert len(server.calls) == ITEMS


def test_the_folder_holds_every_prompt_as_it_was_sent(runs, server):
    runs.configure(server.agent()).batch()
    manifest = orjson.loads((runs.out / "manifest.json").read_bytes())
    stored = [orjson.loads(line) for line in (runs.out / manifest["prompts"]).read_bytes().splitlines()]
    assert {line["item"]["prompt"] for line in stored} == {call.prompt for call in server.calls}
    assert {line["key"] for line in stored} == {record["key"] for record in runs.records()}


def test_each_sweep_asks_afresh_and_resumes_itself(runs, server):
    runs.configure(server.agent(), sweep="weekly")
    this_week = runs.batch().folder
    assert re.fullmatch(r"\d{4}-W\d\d", this_week.name)
    runs.batch(sweep="next-week")
    runs.batch(sweep=this_week.name)
    assert len(server.calls) == 2 * ITEMS
    with pytest.raises(causalrun.InputError, match="next-week"):
        causalrun.status(runs.out)
    with pytest.raises(causalrun.InputError, match="names a folder"):
        runs.batch(sweep="../up")


def test_simulated_replies_do_not_depend_on_how_the_run_was_split(runs, tmp_path):
    whole = runs.configure(NORMATIVE).batch(out=tmp_path / "whole").judgments
    runs.batch(shard="1/2")
    assert runs.batch().judgments.equals(whole)


def test_another_study_cannot_take_over_a_folder(runs):
    runs.configure(NORMATIVE).batch()
    config = {"study": "chains", "agents": [{"provider": "simulated", "model": "always-yes"}]}
    with pytest.raises(causalrun.InputError, match="holds a run of the collider study"):
        causalrun.batch(config, out=runs.out)


def test_it_runs_inside_a_running_event_loop(tmp_path):
    async def notebook_cell():
        return causalrun.batch(ONE_CONDITION | {"agents": [NORMATIVE]}, out=tmp_path, analysis=False)

    assert statuses(asyncio.run(notebook_cell())) == {"answered": ITEMS}


def test_judgments_are_the_same_in_pieces(runs, monkeypatch):
    whole = runs.configure(NORMATIVE, NORMATIVE | {"name": "twin"}, repeats=2).batch().judgments
    monkeypatch.setattr("causalrun.run.judge.CHUNK_ROWS", 70)
    order = "agent", "item", "repeat"
    assert runs.batch().judgments.sort(order).equals(whole.sort(order))


def test_a_trial_asks_every_agent_the_same_few_items_and_counts_later(runs, server):
    runs.configure(server.agent(temperature=[0, 1]), repeats=2)
    assert causalrun.estimate(runs.config, out=runs.out, limit=12)["calls"].to_list() == [12, 12]
    trial = runs.batch(limit=12)
    answered = trial.judgments.filter(status="answered")
    assert (len(server.calls), trial.left, trial.stops) == (24, 4 * ITEMS - 24, {})
    assert (answered["item"].n_unique(), answered["domain"].n_unique()) == (12, 3)
    assert runs.batch().complete and len(server.calls) == 4 * ITEMS
    with pytest.raises(causalrun.InputError, match="limit: found 0"):
        runs.batch(limit=0)
