from itertools import combinations

import polars as pl
import pytest
from click.testing import CliRunner

import causalrun
from causalrun.cli import commands
from tests.servers import Server


def sweep(folder, label, m=0.6, name="x", **settings):
    agents = [
        {"name": name, "provider": "simulated", "model": "normative", "parameters": {"m": m, "noise": 0.05}}
    ]
    config = {
        "study": "collider",
        "conditions": {"load": "plain", "style": "direct"},
        "agents": agents,
    } | settings
    return causalrun.batch(config, out=folder, sweep=label, analysis=False, quiet=True).folder


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps")
    return [*(sweep(folder, f"week-{week}") for week in range(7)), sweep(folder, "shifted", m=0.7)]


def invoke(*arguments):
    return CliRunner().invoke(commands, ["compare", *map(str, arguments)])


def test_fresh_noise_is_no_drift(runs):
    comparisons = [causalrun.compare(*pair) for pair in combinations(runs[:-1], 2)]
    assert all(each.changes["change"].abs().max() > 0 and each.notes == () for each in comparisons)
    assert sum(each.drift for each in comparisons) <= 0.05 * len(comparisons)


def test_a_planted_shift_in_bacs_is_found(runs):
    for run in runs[:-1]:
        comparison = causalrun.compare(run, runs[-1])
        bacs = comparison.changes.filter(measure="bacs", cell="all").row(0, named=True)
        assert bacs["drift"] and bacs["simulated"] and 0 < bacs["change_lo"] < 0.1 < bacs["change_hi"]
    assert any(
        "settings of x (simulated) changed" in note and "0.6 to 0.7" in note for note in comparison.notes
    )


def test_the_command_fails_on_drift_only_if_asked(runs, tmp_path):
    assert invoke(runs[0], runs[0], "--out", tmp_path, "--fail-on-drift").exit_code == 0
    assert invoke(runs[0], runs[-1], "--out", tmp_path).exit_code == 0
    result = invoke(*runs[-3:], "--out", tmp_path, "--against", "previous", "--fail-on-drift")
    assert result.exit_code == 4 and "Drift:" in result.output
    drifted = pl.read_csv(tmp_path / "changes.csv").filter("drift")
    assert drifted.select("baseline", "run").unique().rows() == [("week-6", "shifted")]
    assert (tmp_path / "figures/trend-bacs.svg").exists()


def test_other_prompts_and_lone_agents_and_cells_are_noted(runs, tmp_path):
    agents = [{"name": name, "provider": "simulated", "model": "normative"} for name in "xy"]
    other = sweep(tmp_path, "other", agents=agents, conditions={"load": "plain", "content": "story"})
    notes = " ".join(causalrun.compare(runs[0], other).notes)
    assert "the prompts changed" in notes and "y (simulated) has replies only in other" in notes
    assert "too few shared units to compare x (simulated)" in notes


def test_a_new_served_model_that_stops_answering_is_noted_and_drifts(tmp_path):
    folders = []

    async def script(call):
        return call.reply("I would rather not.", model="new") if folders else call.reply("Yes", model="old")

    with Server(script) as server:
        design = {"study": "switching", "questions": "active", "systems": "load", "instances": 4}
        for label in "ab":
            config = design | {"agents": [server.agent("compatible", name="x")]}
            folders.append(
                causalrun.batch(config, out=tmp_path, sweep=label, analysis=False, quiet=True).folder
            )
    comparison = causalrun.compare(*folders)
    assert comparison.notes == ("a → b: the served model of x changed from old to new.",)
    assert comparison.changes.filter(measure="answered").select("change", "drift").rows() == [(-1, True)]


def test_refusals(runs, tmp_path):
    guesser = [{"provider": "simulated", "model": "guesser"}]
    other_study = sweep(tmp_path, "s", study="switching", conditions={}, instances=4, agents=guesser)
    for arguments, message in [
        ([runs[0]], "two runs or more"),
        ([runs[0], tmp_path / "none"], "no such file"),
        ([runs[0], other_study], "another study"),
        ([runs[0], sweep(tmp_path, "renamed", name="z")], "no answers in common"),
        ([runs[0], runs[1], "--out", runs[2]], "holds a run"),
        ([runs[0], runs[1], "--alpha", "5"], "alpha: found 5"),
    ]:
        result = invoke(*arguments)
        assert result.exit_code == 2 and message in result.output
