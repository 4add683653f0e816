import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import causalrun
from causalrun import InputError
from causalrun.analysis.base import Context
from causalrun.core.codebook import Codebook
from causalrun.core.judgments import conform
from causalrun.fitting import MODELS, CognitiveModel
from causalrun.networks import CONFUSIONS
from causalrun.report.blocks import Figure
from causalrun.studies.network import STUDY, Options
from causalrun.studies.network.analysis import analyze
from causalrun.studies.network.units import units
from tests.studies.network.agents import confused

FORK = {
    "name": "fork",
    "introduction": "A system.",
    "case": "system",
    "cases": "systems",
    "variables": {
        name: {"poles": ["high"], "absent": "low", "base_rate": 0.5 if name == "Y" else 0.2}
        for name in ("Y", "Xi", "Xj")
    },
    "links": [{"cause": "Y", "effect": effect, "strength": 0.75} for effect in ("Xi", "Xj")],
}


def frames(judgments, **options):
    return analyze(judgments, Context(Options(**{"resamples": 0} | options)))


@pytest.fixture(scope="module")
def default_run(tmp_path_factory):
    agents = [{"provider": "simulated", "model": ["normative", "do-as-see", "imagine-as-do", "backtracking"]}]
    config = {"study": "network", "agents": agents}
    return causalrun.batch(config, out=tmp_path_factory.mktemp("run"), analysis=False, quiet=True)


def test_each_confusion_is_recovered_from_a_default_run(default_run):
    found = frames(default_run.judgments)
    for table, tolerance in ((found["overall"], 0.1), (found["metrics"], 0.3)):
        for row in table.to_dicts():
            expected = [float(name == row["agent"].replace("-", "_")) for name in CONFUSIONS]
            assert [row[name] for name in CONFUSIONS] == pytest.approx(expected, abs=tolerance)


def test_error_is_the_mean_distance_from_the_truth(default_run):
    judgments = default_run.judgments.filter(agent="do-as-see", domain="diamond-numbers")
    row = frames(judgments, resamples=200)["metrics"].row(0, named=True)
    errors = judgments.with_columns(error=(pl.col("judgment") - pl.col("truth")).abs() / 100)
    by_rung = errors.group_by("error_" + pl.col("rung")).agg(pl.mean("error"))
    for name, error in [("error", errors["error"].mean()), *by_rung.rows()]:
        assert row[f"{name}_lo"] < row[name] == pytest.approx(error)
    assert row["error_do"] > 3 * row["error_see"]


def test_a_runs_own_judgments_read_back(default_run):
    again = STUDY.imported(default_run.judgments, Options())
    assert_frame_equal(again, default_run.judgments.select(again.columns))


def test_mixed_confusions_are_exact_whatever_numbers_the_agent_has_in_mind():
    weights = {"do_as_see": 0.4, "imagine_as_do": 0.2, "backtracking": 0.5}
    found = frames(confused(weights, values={"b": 0.35, "m": 0.45, "p": 0.3, "v": 0.8}))["metrics"]
    assert found.select(list(weights)).to_numpy() == pytest.approx(
        np.tile([0.4, 0.2, 0.5], (20, 1)), abs=1e-3
    )


def test_a_lone_query_is_weighed_against_the_stated_numbers():
    judgments = confused({"do_as_see": 0.7}, stories=[FORK], queries=["P(Y | do(Xi=1))"])
    row = frames(judgments)["metrics"].row(0, named=True)
    assert (row["do_as_see"], row["backtracking"], row["fitted"]) == (pytest.approx(0.7), None, False)
    assert frames(judgments.with_columns(numbers=None, truth=None))["metrics"]["do_as_see"].is_null().all()


def test_an_agent_that_always_says_50_shows_no_confusion():
    found = frames(confused({}, stories="diamond").with_columns(judgment=50.0))["metrics"]
    assert found.select(list(CONFUSIONS)).row(0) == (None, None, None)


def test_every_model_is_fitted_or_says_why_not_and_a_users_own_is_recovered():
    def timid(questions, b, m, p, pull):
        return 0.7 * pull[:, None] + (1 - pull[:, None]) * questions.predict(b=b, m=m, p=p)

    own = CognitiveModel(timid, {"b": (0.01, 0.99), "m": (0.01, 0.99), "p": (0.01, 0.99), "pull": (0, 1)})
    judgments = confused({}, stories="mediator").with_columns(judgment=21 + 0.7 * pl.col("judgment"))
    found = frames(judgments, cognitive_models=[*MODELS, own])["metrics"]
    assert (found["fitted"] | found["reason"].str.starts_with("Not fitted")).all()
    assert found["fitted"].sum() > 15
    row = found.row(-1, named=True)
    assert (row["pull"], row["m"], row["loocv_r2"]) == pytest.approx((0.3, 0.6, 1), abs=1e-3)
    assert row["selected"]


def test_a_lone_story_has_units_whatever_tells_its_answers_apart():
    twice = pl.concat(
        confused({}, noise=0.05, stories="diamond", seed=n).with_columns(wording=n) for n in (0, 1)
    )
    for sampled, count in (({"wording": [0, 1]}, 40), ({}, 80)):
        found = units(twice, Context(Options(), codebook=Codebook(sampled=sampled)))
        assert found.filter(measure="do_as_see")["unit"].n_unique() == count


def test_pairs_stand_beside_the_agents_own_network():
    found = frames(confused({}, stories="three-causes"))
    pairs = found["pairs"].filter("selected")
    assert set(pairs["measure"]) == {"ea", "mv_signed"}
    assert pairs["observed"].to_numpy() == pytest.approx(pairs["fitted"].to_numpy(), abs=1e-4)
    assert pairs.filter(measure="mv_signed")["normative"].abs().max() < 1e-9
    assert found["metrics"]["ea"][0] == pytest.approx(pairs.filter(measure="ea")["observed"].mean())
    assert found["metrics"]["ea"][0] > 0.05


def test_people_on_a_fork_violate_the_markov_condition(published, tmp_path):
    """The means and true values are those of Kolvoort, Davis, van Maanen and Rehder's data."""
    table = pl.read_csv(published / "causal-variability/judgments.csv").select(
        "participant", "domain", agent=pl.lit("humans"), query="inftype", judgment="respflip"
    )
    models = ["noisy-or", "mutation-sampler", "bayesian-sampler"]
    results = causalrun.analyze(
        table, out=tmp_path, quiet=True, story=FORK, cognitive_models=models, resamples=200, levels="pooled"
    )
    profile = results.frames["profiles"].filter("selected")
    table = profile.select("query", (pl.col("truth", "observed") * 100).round(1))
    assert {query: (truth, mean) for query, truth, mean in table.rows()} == {
        "P(Xi | Y=1, Xj=1)": (80, 74.1), "P(Xi | Y=1)": (80, 71.4), "P(Xi | Y=1, Xj=0)": (80, 66.7),
        "P(Y | Xi=1, Xj=1)": (94.1, 72.5), "P(Y | Xi=1)": (80, 62.1), "P(Y | Xi=1, Xj=0)": (50, 51.6),
    }  # fmt: skip
    row = results.metrics.row(0, named=True)
    assert (row["mv"], row["violation"], row["n_units"]) == (pytest.approx(0.074, abs=1e-3), "positive", 29)
    assert results.metrics["fitted"].all()


@pytest.mark.parametrize(
    ("query", "settings", "message"),
    [
        ("P(Z | A=1)", {"network": "A -> B"}, 'row 2: query .* no variable is "Z"'),
        ("P(B | A", {"network": "A -> B"}, "row 2: query"),
        ("P(B)", {"study": "network"}, "nothing says which network"),
        ("P(B)", {"network": "A -> B -> A"}, "cycle"),
        ("P(B)", {"network": "A -> B", "as_published": True}, "replicates the collider study"),
    ],
)
def test_mistakes_in_a_table_are_named(tmp_path, query, settings, message):
    table = pl.DataFrame({"agent": "a", "query": ["p(b|a)", query], "judgment": 50})
    with pytest.raises(InputError, match=message):
        causalrun.analyze(table, out=tmp_path, quiet=True, **settings)


def test_the_report_draws_each_network_and_its_profile():
    judgments = conform(confused({}, noise=0.02, stories=["preventer-numbers", "diamond"]))
    context = Context(Options(resamples=100))
    report = STUDY.report(STUDY.analyze(judgments, context), judgments, context)
    figures = {block.name: block for block in report.blocks if isinstance(block, Figure)}
    assert {"network_1", "profiles_1", "network_2", "profiles_2", "confusions", "errors"} <= figures.keys()
    assert figures["profiles_1"].draw().axes
