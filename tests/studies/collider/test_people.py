import polars as pl
import pytest
from polars.testing import assert_frame_equal

from causalrun.analysis.base import Context
from causalrun.core.errors import InputError
from causalrun.studies.collider import STUDY, Options
from causalrun.studies.collider.people import SCORES, baseline, people, shipped, with_baseline
from causalrun.studies.collider.recompute import scores
from causalrun.studies.collider.tasks import TASK_NAMES

PUBLISHED_MEANS = [28.44, 70.89, 93.44, 51.41, 42.97, 66.72, 66.51, 76.35, 28.33, 33.54, 29.11]


def judgments(agent="model", **columns):
    return STUDY.imported(pl.DataFrame({"agent": agent, "task": "I", "judgment": 10, **columns}), Options())


def named(tmp_path, text):
    (tmp_path / "people.csv").write_text(text, encoding="utf-8")
    return Options(humans=tmp_path / "people.csv")


def test_the_shipped_figures_give_the_known_means():
    summary = people(judgments()).filter(graph="collider")
    means = dict(summary.group_by("task").agg((pl.col("mean") * pl.col("n")).sum() / pl.sum("n")).rows())
    assert [means[task] for task in TASK_NAMES] == pytest.approx(PUBLISHED_MEANS, abs=0.005)
    assert summary["n"].sum() == 960


def test_the_shipped_scores_are_those_of_the_trials(published):
    assert_frame_equal(shipped(SCORES), scores(baseline(published / "causalign", Options())), abs_tol=1e-5)


@pytest.mark.parametrize("options", [{}, {"loss": "huber", "huber_delta": 0.1}])
def test_people_have_a_rho_and_an_mae_without_their_trials(options):
    metrics = STUDY.analyze(judgments(), Context(Options(resamples=0, **options)))["metrics"]
    mae, rho = metrics.filter("selected", agent="humans").select("mae", "spearman").row(0)
    assert rho == pytest.approx(0.78, abs=0.005)
    assert mae == (None if options else pytest.approx(0.165, abs=0.005))
    assert metrics.filter(agent="model")["mae"].is_null().all()


def test_the_shipped_figures_are_those_of_the_trials(published):
    trials = baseline(published / "causalign", Options())
    assert_frame_equal(people(trials), people(judgments()), rel_tol=1e-12)
    assert trials.group_by("graph", "participant").len()["len"].to_list() == [20] * 96


def test_own_participants_replace_the_shipped_figures(tmp_path):
    options = named(tmp_path, "participant,task,judgment\n1,VI,40\n2,VI,60\n3,VI,\n")
    joined = with_baseline(judgments(graph="fork"), options)
    assert joined["agent"].to_list() == ["model", "humans", "humans", "humans"]
    assert people(joined).rows() == [("fork", None, None, "VI", 50, pytest.approx(200**0.5), 2)]


def test_a_named_baseline_wins_over_people_in_the_source(tmp_path):
    joined = with_baseline(judgments("humans"), named(tmp_path, "agent,task,judgment\nm,I,5\nhumans,I,80\n"))
    assert joined.select("agent", "judgment").rows() == [("humans (not the baseline)", 10), ("humans", 80)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agent,task,judgment\na,I,5\nb,I,5", "several agents"),
        ("task,judgment\nI,\n", "no judgment by people"),
        ("task,judgment\nI,500\n", "row 2"),
    ],
)
def test_a_bad_baseline_is_found_before_anything_is_sent(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        STUDY.check(named(tmp_path, text))
