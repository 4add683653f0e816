import polars as pl
import pytest
from polars.testing import assert_frame_equal

import causalrun
from causalrun.analysis.base import Context
from causalrun.core.errors import InputError
from causalrun.studies import importing
from causalrun.studies.collider import STUDY, Options
from causalrun.studies.collider.importing import read_people
from causalrun.studies.collider.preset import SCORES, SUMMARY, shipped
from causalrun.studies.collider.recompute import scores, summary
from causalrun.studies.collider.tasks import TASK_NAMES
from causalrun.studies.network.analysis import analyze

PUBLISHED_MEANS = [28.44, 70.89, 93.44, 51.41, 42.97, 66.72, 66.51, 76.35, 28.33, 33.54, 29.11]
WORLDS = {
    "closed": [2, 70, 91, 50, 49, 52, 66, 98, 22, 23, 24],
    "open": [40, 60, 70, 55, 45, 65, 58, 50, 35, 30, 25],
}


def judgments(agent="model", **columns):
    return STUDY.imported(pl.DataFrame({"agent": agent, "task": "I", "judgment": 10, **columns}), Options())


def named(tmp_path, text):
    (tmp_path / "people.csv").write_text(text, encoding="utf-8")
    return Options(humans=tmp_path / "people.csv")


def metrics(judgments, **options):
    return analyze(judgments, Context(Options(resamples=0, levels="pooled", **options)))["metrics"]


def in_worlds(agent, column="world", worlds=WORLDS, people=(None,)):
    return pl.DataFrame(
        [
            {"agent": agent, "participant": person, column: world, "task": task, "judgment": judgment}
            for world in worlds
            for person in people
            for task, judgment in zip(TASK_NAMES, WORLDS[world], strict=True)
        ],
        schema_overrides={"participant": pl.String},
    )


@pytest.fixture(scope="module")
def trials(published):
    return read_people(published / "causalign")


def test_the_shipped_figures_give_the_known_means():
    people = shipped(SUMMARY).filter(graph="collider")
    means = dict(people.group_by("task").agg((pl.col("mean") * pl.col("n")).sum() / pl.sum("n")).rows())
    assert [means[task] for task in TASK_NAMES] == pytest.approx(PUBLISHED_MEANS, abs=0.005)
    assert people["n"].sum() == 960


def test_the_shipped_figures_are_those_of_the_trials(trials):
    assert_frame_equal(shipped(SUMMARY), summary(trials), rel_tol=1e-12)
    assert_frame_equal(shipped(SCORES), scores(trials), abs_tol=1e-4)
    assert trials.group_by("graph", "participant").len()["len"].to_list() == [20] * 96


def test_peoples_summary_gives_what_their_trials_give(trials):
    shared = ["n_answered", "b", "m", "p", "mse", "mae", "r2", "loocv_r2", "aic", "ea", "mv", "spearman"]
    summed, whole = (metrics(rows).filter(agent="humans", graph="collider") for rows in (judgments(), trials))
    assert_frame_equal(summed.select(shared), whole.select(shared), abs_tol=1e-6)


@pytest.mark.parametrize(
    ("options", "mae", "rho"),
    [
        ({}, 0.165, 0.644),
        ({"as_published": True}, 0.165, 0.78),
        ({"loss": "huber", "huber_delta": 0.1}, None, 0.644),
    ],
)
def test_people_have_a_rho_and_an_mae_without_their_trials(options, mae, rho):
    found = metrics(judgments(), **options)
    assert found.filter(agent="humans").select("mae", "spearman").row(0) == pytest.approx(
        (mae, rho), abs=5e-4
    )
    assert found.filter(agent="model")["mae"].is_null().all()


@pytest.mark.parametrize("column", ["world", "condition", "distance"])
def test_people_are_matched_level_by_level(tmp_path, column):
    table = pl.concat([in_worlds("humans", column, people="ab"), in_worlds("copy", column)])
    factors = {"factors": [column]} if column != "condition" else {}
    found = causalrun.analyze(table, out=tmp_path, quiet=True, resamples=0, **factors).metrics
    copy = found.filter("selected", agent="copy")
    assert copy["factor_distance" if column == "distance" else column].to_list() == ["closed", "open"]
    assert copy.select("spearman", "distance").rows() == [pytest.approx((1, 0))] * 2


def test_people_say_nothing_of_a_level_that_they_did_not_meet(tmp_path):
    table = pl.concat([in_worlds("humans", worlds=["closed"]), in_worlds("copy")])
    found = causalrun.analyze(table, out=tmp_path, quiet=True, resamples=0, factors="world").metrics
    closed, opened = found.filter("selected", agent="copy").to_dicts()
    assert (closed["spearman"], opened["spearman"], opened["distance"]) == (pytest.approx(1), None, None)
    assert "did not meet these levels" in opened["reason"]


def test_a_file_of_people_takes_the_factors_of_the_run(tmp_path):
    people = in_worlds("humans", people="ab").drop("agent").with_columns(pl.col("world").str.to_titlecase())
    people.write_csv(tmp_path / "people.csv")
    config = {
        "study": "collider",
        "stories": "economy",
        "conditions": {"content": "story", "load": "plain", "style": "direct"},
        "factors": {"world": {"closed": "Nothing else matters.", "open": "Other things matter."}},
        "system": "{world}",
        "agents": [{"provider": "simulated", "model": "normative"}],
        "analysis": {"humans": str(tmp_path / "people.csv"), "resamples": 0},
    }
    profiles = causalrun.batch(config, out=tmp_path / "run", quiet=True).frames["profiles"]
    for world, means in WORLDS.items():
        own = profiles.filter("selected", pl.col("agent") != "humans", world=world)
        assert (100 * own["people"]).to_list() == pytest.approx(means)


def test_a_named_baseline_wins_over_people_in_the_source(tmp_path):
    options = named(tmp_path, "agent,task,judgment\nm,I,5\nhumans,I,80\n")
    source = judgments("humans", graph="fork")
    people = importing.read_people(STUDY, source, options, importing.Materials())
    both = importing.with_people(source, people.judgments)
    assert both.select("agent", "judgment", "graph").rows() == [
        ("humans (not the baseline)", 10, "fork"),
        ("humans", 80, "fork"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agent,task,judgment\na,I,5\nb,I,5", "several agents"),
        ("task,judgment\nI,\n", "no judgment by people"),
        ("task,judgment\nI,500\n", "row 2"),
        ("task,judgment,world\nI,5,shut\n", '"shut" is no level of the run'),
        ("task,judgment,mood\nI,5,calm\nI,9,cross\n", 'only the column "mood"'),
    ],
)
def test_a_bad_baseline_is_found_before_anything_is_sent(tmp_path, text, message):
    config = {
        "study": "collider",
        "stories": "economy",
        "agents": [{"provider": "simulated", "model": "normative"}],
    }
    config |= {"factors": {"world": list(WORLDS)}, "system": "The world is {world}."}
    with pytest.raises(InputError, match=message):
        causalrun.prompts(config | {"analysis": {"humans": named(tmp_path, text).humans}})
