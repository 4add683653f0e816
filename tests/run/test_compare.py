import json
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
    return [*(sweep(folder, f"week-{week}") for week in range(4)), sweep(folder, "shifted", m=0.7)]


def invoke(*arguments):
    return CliRunner().invoke(commands, ["compare", *map(str, arguments)])


def test_fresh_noise_is_no_drift(runs):
    comparisons = [causalrun.compare(*pair) for pair in combinations(runs[:-1], 2)]
    assert all(each.changes["change"].abs().max() > 0 and each.notes == () for each in comparisons)
    assert not any(each.drift for each in comparisons)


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
    assert drifted.select("baseline", "run").unique().rows() == [("week-3", "shifted")]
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
                causalrun.batch(
                    config, out=tmp_path, sweep=label, analysis=False, quiet=True, keep_going=True
                ).folder
            )
    comparison = causalrun.compare(*folders)
    assert comparison.notes[0] == "a → b: the served model of x changed from old to new."
    assert comparison.changes.filter(measure="answered").select("change", "drift").rows() == [(-1, True)]


def test_a_moved_prior_shows_in_the_profile(runs, tmp_path):
    agent = {"name": "x", "provider": "simulated", "model": "normative"}
    moved = sweep(tmp_path, "moved", agents=[agent | {"parameters": {"m": 0.6, "noise": 0.05, "p": 0.6}}])
    assert causalrun.compare(runs[0], moved).changes.filter(measure="profile")["drift"].item()


def test_json_holds_the_verdict_and_every_change(runs, tmp_path):
    result = invoke(runs[0], runs[-1], "--out", tmp_path, "--json", "--fail-on-drift")
    found = json.loads(result.stdout)
    assert result.exit_code == 4 and found["drift"] and found["report"] == str(tmp_path / "report.html")
    assert len(found["changes"]) == pl.read_csv(tmp_path / "changes.csv").height


def test_a_second_temperature_renames_an_agent_and_it_is_still_compared(tmp_path):
    async def script(call):
        return call.reply("Yes")

    with Server(script) as server:
        design = {"study": "switching", "questions": "active", "systems": "load", "instances": 4}
        folders = [
            causalrun.batch(
                design | {"agents": [server.agent("compatible", name="x", temperature=temperatures)]},
                out=tmp_path,
                sweep=label,
                analysis=False,
                quiet=True,
            ).folder
            for label, temperatures in (("a", 0), ("b", [0.7, 0]))
        ]
    comparison = causalrun.compare(*folders)
    assert comparison.changes["agent"].unique().to_list() == ["x@t=0"]
    assert comparison.notes == ("a → b: x@t=0.7 has replies only in b, and is not compared.",)


def test_the_same_prompts_in_another_order_have_not_changed(runs, tmp_path):
    other = sweep(tmp_path, "other", stories=["weather", "economy", "sociology"])
    assert causalrun.compare(runs[0], other).notes == ()


def test_a_later_comparison_leaves_no_figure_of_an_earlier_one(runs, tmp_path):
    causalrun.compare(*runs[:2], out=tmp_path / "out")
    guesser = [{"provider": "simulated", "model": "guesser"}]
    other = sweep(tmp_path, "s", study="switching", conditions={}, instances=4, agents=guesser)
    causalrun.compare(other, other, out=tmp_path / "out")
    assert not list(tmp_path.glob("out/figures/*bacs*"))


def test_refusals(runs, tmp_path):
    guesser = [{"provider": "simulated", "model": "guesser"}]
    other_study = sweep(tmp_path, "s", study="switching", conditions={}, instances=4, agents=guesser)
    for arguments, message in [
        ([runs[0]], "two runs or more"),
        ([runs[0], tmp_path / "none"], "no such file"),
        ([runs[0], other_study], "another study"),
        ([runs[0], sweep(tmp_path, "another", name="z", m=0.7)], "no answers in common"),
        ([runs[0], runs[1], "--out", runs[2]], "holds a run"),
        ([runs[0], runs[1], "--alpha", "5"], "alpha: found 5"),
    ]:
        result = invoke(*arguments)
        assert result.exit_code == 2 and message in result.output
