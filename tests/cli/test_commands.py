import io
import json
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner
from rich.console import Console

from causalrun.cli import commands
from tests.runs import ITEMS, NORMATIVE

DEMO = Path(__file__).parents[2] / "configs" / "demo.yaml"


def run(*arguments, status=0):
    result = CliRunner().invoke(commands, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_the_demo_recovers_the_normative_agents_parameters(tmp_path):
    assert "normative (simulated)" in run("batch", DEMO, "--out", tmp_path)
    metrics = pl.read_csv(tmp_path / "metrics.csv")
    normative = metrics.filter(agent="normative", cognitive_model="noisy-or", simulated=True)
    assert len(normative.unique(["condition", "style"])) == 8
    for fitted in normative.select("b", "m", "p").iter_rows():
        assert fitted == pytest.approx((0.2, 0.6, 0.5), abs=0.02)
    assert set(metrics["agent"]) == {"normative", "biased", "distracted", "humans"}


def test_init_leads_to_a_report_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("init")
    assert "soil nitrogen" in run("prompts", "config.yaml", "--where", "domain=gardening")
    run("batch", "config.yaml")
    assert (tmp_path / "runs" / "config" / "report.html").exists()
    assert "already exists" in run("init", status=2)


def test_a_bad_config_exits_2_with_nothing_sent(runs, server):
    runs.configure(server.agent(), server.agent(name="other", temprature=1))
    assert "agents[1].temprature" in run("batch", runs.config, "--out", runs.out, status=2)
    assert not server.calls and not runs.out.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["batch", "absent.yaml"], "Check the path"),
        (["batch", "config.yaml", "--shard", "3/3"], "I from 0"),
        (["batch", "config.yaml", "--out", "config.yaml/run"], "another folder"),
        (["analyze", "absent"], "no such file"),
        (["analyze", "."], "neither a run"),
        (["analyze", ".", "--set", "scale"], "KEY=VALUE"),
        (["status", "."], "not a run folder"),
        (["prompts", "config.yaml", "--where", "task=XII"], "no prompt has that value"),
        (["prompts", "config.yaml", "--out", "prompts.doc"], ".csv"),
    ],
)
def test_bad_arguments_exit_2(runs, monkeypatch, arguments, message):
    monkeypatch.chdir(runs.configure(NORMATIVE).config.parent)
    assert message in run(*arguments, status=2)


def test_an_incomplete_run_exits_3_and_is_analysed_as_far_as_it_got(runs, server):
    async def script(call):
        return call.reply() if call.number < 5 else call.error("no_credit", message="No [bold]credit\x1b[2J")

    server.script = script
    runs.configure(server.agent(concurrency=1, price={"input": 1, "output": 1}))
    output = run("batch", runs.config, "--out", runs.out, status=3)
    assert "stopped" in output and "[bold]credit" in output and "\x1b" not in output
    assert (runs.out / "report.html").exists()

    status = json.loads(run("status", runs.out, "--json"))
    assert (status["complete"], status["left"], status["agents"][0]["answered"]) == (False, ITEMS - 5, 5)
    assert status["spent"] == status["agents"][0]["cost"] > 0
    assert f"{ITEMS - 5} calls left" in run("status", runs.out)


def test_a_dry_run_calls_an_unknown_price_unknown(runs, server):
    output = run("batch", runs.configure(server.agent()).config, "--dry-run")
    assert "unknown" in output and "$0" not in output
    assert not server.calls


@pytest.mark.parametrize(
    ("suffix", "read"), [("csv", pl.read_csv), ("jsonl", pl.read_ndjson), ("parquet", pl.read_parquet)]
)
def test_exported_prompts_are_those_sent(runs, server, tmp_path, suffix, read):
    runs.configure(server.agent()).batch()
    run("prompts", runs.config, "--out", tmp_path / f"prompts.{suffix}")
    assert set(read(tmp_path / f"prompts.{suffix}")["prompt"]) == {call.prompt for call in server.calls}


def test_a_terminal_gets_a_live_table(runs, monkeypatch):
    screen = io.StringIO()
    terminal = Console(file=screen, force_terminal=True, force_interactive=True, width=100, markup=False)
    monkeypatch.setattr("causalrun.cli.display.console", lambda stderr: terminal)
    runs.configure(NORMATIVE | {"name": "[red]odd"}).batch(quiet=False)
    assert all(text in screen.getvalue() for text in ("[red]odd (simulated)", "240/240", "calls/s", "━"))


@pytest.mark.parametrize("study", ["chains", "discovery", "strength", "switching"])
def test_every_command_serves_every_study(tmp_path, study):
    config = DEMO.with_name(f"{study}.yaml")
    assert "These are 3 of" in run("prompts", config)
    assert "Cost: none" in run("batch", config, "--dry-run")
    for sweep in "ab":
        run("batch", config, "--out", tmp_path, "--sweep", sweep, "--no-analysis")
    assert "Complete." in run("status", tmp_path / "a")
    assert "(simulated)" in run("analyze", tmp_path / "a")
    run("compare", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "changes", "--fail-on-drift")
