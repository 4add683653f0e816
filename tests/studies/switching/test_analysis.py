import polars as pl
import pytest

import causalrun
from causalrun.analysis.base import Context, Options
from causalrun.analysis.levels import labelled
from causalrun.studies.switching import STUDY


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    agents = [
        {"name": name, "provider": "simulated", "model": name} for name in ("fixed-graph", "meta-causal")
    ]
    config = {"study": "switching", "instances": 16, "conditions": {"content": "story"}, "agents": agents}
    return causalrun.batch(config, out=tmp_path_factory.mktemp("run"), quiet=True)


def test_the_fixed_graph_passes_the_controls_and_is_at_chance_otherwise(run):
    fixed, knowing = (run.metrics.filter(agent=name) for name in ("fixed-graph", "meta-causal"))
    assert fixed["accuracy_fixed"].to_list() == [1, 1]
    assert fixed["accuracy_switching"].to_list() == pytest.approx([0.5, 0.5], abs=0.1)
    assert (fixed["drop_lo"] > 0.3).all()
    assert knowing.select("accuracy_fixed", "accuracy_switching", "drop").unique().rows() == [(1, 1, 0)]
    assert (knowing["drop_hi"] > 0).all()
    page = run.report.read_text(encoding="utf-8")
    assert "clearly above 0 for fixed-graph (simulated)." in page and "no human baseline" in page


def test_units_average_to_the_metrics(run):
    units = labelled(STUDY.analyses, "units", run.judgments, Context(Options())).filter(
        agent="fixed-graph", cell="story, cot"
    )
    metrics = run.metrics.filter(agent="fixed-graph", style="cot").row(0, named=True)
    means = dict(units.group_by("measure").agg(pl.col("value").mean()).rows())
    assert means == pytest.approx(
        {name: metrics[name] for name in ("accuracy_fixed", "accuracy_switching", "drop")}
    )


@pytest.mark.parametrize("status", ["pending", "truncated", "unparsed"])
def test_no_answers_still_give_a_report(run, status):
    judgments = run.judgments.with_columns(status=pl.lit(status), judgment=pl.lit(None, pl.Boolean))
    frames = STUDY.analyze(judgments, Context(Options()))
    assert set(frames["metrics"]["accuracy_switching"]) == set(frames["metrics"]["drop"]) == {None}
    assert STUDY.report(frames, judgments, Context(Options())).sections[0].lead.startswith("No ")
