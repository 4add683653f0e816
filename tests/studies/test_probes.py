"""The chains, discovery and strength studies, from a config to a report."""

from pathlib import Path

import polars as pl
import pytest

import causalrun
from causalrun.analysis.base import Context
from causalrun.analysis.levels import labelled
from causalrun.core.plugins import find
from causalrun.core.yaml import read_yaml
from causalrun.report.blocks import Figure

CONFIGS = Path(__file__).parents[2] / "configs"
SMALLER = {"chains": {"shots": [0, 4]}, "discovery": {"graphs": ["health"]}, "strength": {"repeats": 30}}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return {
        name: causalrun.batch(
            read_yaml(CONFIGS / f"{name}.yaml") | smaller, out=tmp_path_factory.mktemp(name), quiet=True
        )
        for name, smaller in SMALLER.items()
    }


def test_a_tracer_fades_with_distance_and_a_parrot_fails_on_shuffled_premises(runs):
    frames = runs["chains"].frames
    lengths = frames["lengths"].filter(agent="tracer", layout="generated")
    assert lengths.select(pl.corr("length", "accuracy")).item() < -0.4
    parrot = dict(frames["factors"].filter(agent="parrot", layout="generated")["level", "accuracy"].rows())
    assert parrot["in order"] > parrot["shuffled"] + 0.1


def test_an_associative_agent_finds_every_edge_and_no_direction(runs):
    metrics = runs["discovery"].metrics.filter(agent="associative")
    assert metrics.select("recall", "precision", "decisiveness", "sid").row(0) == (1, 0.5, 0, None)


def test_the_simulated_bias_is_recovered(runs):
    sweeps = runs["strength"].frames["sweeps"].filter(scenario="all", settings="every temperature")
    effects = dict(sweeps.filter(versus="common-cause")["series", "effect"].rows())
    assert effects == pytest.approx({"biased": 8, "unbiased": 0}, abs=3)


@pytest.mark.parametrize("name", SMALLER)
@pytest.mark.parametrize("status", ["pending", "truncated", "unparsed"])
@pytest.mark.parametrize("kept", [0, 1, 70])
def test_a_run_with_few_answers_still_gets_a_report(runs, name, status, kept):
    study, keep = find("studies", name), pl.int_range(pl.len()) < kept
    context = Context(study.options())
    judgments = runs[name].judgments.with_columns(
        pl.when(keep).then(pl.col("judgment")),
        status=pl.when(keep).then("status").otherwise(pl.lit(status)),
    )
    frames = study.analyze(judgments, context)
    assert frames["metrics"].height == runs[name].metrics.height
    assert not any(
        frame.select(pl.col(pl.Float64).is_nan().any()).to_numpy().any() for frame in frames.values()
    )
    assert labelled(study.analyses, "units", judgments, context).columns[:5] == [
        "agent",
        "cell",
        "measure",
        "unit",
        "value",
    ]
    sections = study.report(frames, judgments, context).sections
    assert not any("None" in section.lead or "nan" in section.lead.split() for section in sections)
    if kept == 1 and status == "pending":
        assert all(
            block.draw() for section in sections for block in section.blocks if isinstance(block, Figure)
        )
