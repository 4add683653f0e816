"""The stored run in `fixtures/format-1` must open in every release. Never write it again."""

import shutil
from pathlib import Path

import orjson
import pytest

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
