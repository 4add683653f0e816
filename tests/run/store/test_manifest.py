"""The stored runs in `fixtures/format-1*` must open in every release. Never write them again."""

import shutil
from pathlib import Path

import orjson
import polars as pl
import pytest
import yaml

import causalrun
from tests.runs import statuses

FIXTURE = Path(__file__).parents[2] / "fixtures" / "format-1"


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copytree(FIXTURE, tmp_path / "stored"))


def test_a_format_1_run_opens_whole(stored):
    results = causalrun.analyze(stored / "run", quiet=True)
    unanswered = {"unparsed": 1, "truncated": 1, "refused": 1, "failed": 1, "pending": 20}
    assert statuses(results) == {"answered": 56, **unanswered}
    status = causalrun.status(stored / "run")
    assert [(job.agent, job.calls) for job in status.jobs] == [("anthropic", 20)]
    assert (status.spent, status.held) == pytest.approx((0.014275, 0.04847375))
    [fit] = results.metrics.filter(agent="normative", cognitive_model="noisy-or").select("b", "m", "p").rows()
    assert fit == pytest.approx((0.2, 0.6, 0.5), abs=0.05)


def test_its_config_still_finds_every_reply(stored):
    """Fails if a prompt or a fingerprint changes, either of which would make users buy replies again."""
    assert causalrun.estimate(stored / "config.yaml", out=stored / "run")["calls"].to_list() == [0] * 4


@pytest.mark.parametrize("study", ["collider", "chains", "discovery", "strength", "switching"])
def test_a_format_1_run_of_each_study_opens_whole_and_resumes_without_a_call(study, tmp_path):
    stored = Path(shutil.copytree(FIXTURE.with_name("format-1-studies") / study, tmp_path / study))
    config, folder = stored / "config.yaml", stored / "run"
    released, journal = pl.read_parquet(folder / "judgments.parquet"), set(folder.glob("journal/*"))
    agents = orjson.loads((folder / "manifest.json").read_bytes())["agents"]

    assert causalrun.status(folder).complete
    opened = causalrun.analyze(folder, quiet=True).judgments
    assert causalrun.estimate(config, out=folder)["calls"].sum() == 0
    resumed = causalrun.batch(config, out=folder, analysis=False, quiet=True)
    assert resumed.complete and set(folder.glob("journal/*")) == journal
    assert opened.select(released.columns).equals(released)
    assert resumed.judgments.select(released.columns).equals(released)

    # In a new folder too, or runs from before and after would not be of the same agents.
    settings = yaml.safe_load(config.read_bytes())
    fresh = causalrun.batch(
        settings | {"agents": settings["agents"][:1]}, out=tmp_path / "new", analysis=False, quiet=True
    )
    assert fresh.judgments.select(released.columns).equals(released.filter("simulated"))
    again = orjson.loads((fresh.folder / "manifest.json").read_bytes())["agents"]
    assert [agent["fingerprint"] for agent in again] == [agent["fingerprint"] for agent in agents[:-1]]


def test_a_newer_format_is_refused_by_name_and_left_alone(stored):
    manifest = stored / "run" / "manifest.json"
    manifest.write_bytes(newer := orjson.dumps({"format": 2}))
    for command in (
        causalrun.analyze,
        causalrun.status,
        lambda run: causalrun.batch(stored / "config.yaml", out=run),
    ):
        with pytest.raises(causalrun.InputError, match="run format 2 is newer"):
            command(stored / "run")
    assert manifest.read_bytes() == newer


def test_a_lost_manifest_costs_no_reply(runs, server):
    runs.configure(server.agent()).batch()
    (runs.out / "manifest.json").write_bytes(b'{"form')
    with pytest.raises(causalrun.InputError, match="Move it away"):
        runs.batch()
    (runs.out / "manifest.json").unlink()
    assert runs.batch().complete
    assert len(server.calls) == len(runs.batch().judgments)
