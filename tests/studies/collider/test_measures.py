import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

from causalrun.analysis.base import Context
from causalrun.core.codebook import Codebook
from causalrun.core.judgments import conform
from causalrun.fitting import MODELS, TASKS
from causalrun.studies.collider import STUDY
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.published import read_published
from causalrun.studies.collider.recompute import summary as summarise
from causalrun.studies.network.analysis import analyze
from causalrun.studies.network.units import units
from tests.fitting import reference
from tests.fitting.agents import people, simulate

TRUTH = [0.2, 0.6, 0.5]
AGENT = simulate(TRUTH, variety=0.06, noise=0.1)
HUMANS = simulate([0.3, 0.5, 0.5], repeats=4, variety=0.05, noise=0.2, seed=1).with_columns(
    agent=pl.lit("humans"),
    participant=pl.concat_str("domain", "polarity", "repeat"),
    repeat=pl.lit(0, pl.Int64),
)
PEOPLE = people(HUMANS)
CELL = ["condition", "agent", "style", "temperature", "graph"]


def run(judgments, reference=HUMANS, seed=0, **options):
    """The frames of these judgments alone. With no `reference`, people are the shipped summary."""
    context = Context(Options(**{"resamples": 200, "levels": "pooled"} | options), seed)
    agents = judgments["agent"].unique().to_list()
    if reference is not None and "humans" not in agents:
        judgments = pl.concat([judgments, reference], how="diagonal_relaxed")
    frames = analyze(judgments, context)
    return {name: frame.filter(pl.col("agent").is_in(agents)) for name, frame in frames.items()}


def first(judgments, **options):
    return run(judgments, **options)["metrics"].row(0, named=True)


def arrays(judgments):
    return judgments["judgment"].to_numpy() / 100, np.array([TASKS.index(task) for task in judgments["task"]])


def test_every_measure_agrees_with_numpy_and_scipy():
    judgments = AGENT.sample(200, seed=1)
    values, tasks = arrays(judgments)
    means, counts = np.bincount(tasks, values) / np.bincount(tasks), np.bincount(tasks)
    b, m, p = fitted = reference.fit(means, counts)[1]
    errors = reference.predict(fitted)[0, tasks] - values
    folds = [reference.fit(means, counts * (np.arange(11) != task))[1] for task in range(11)]
    held_out = np.diag(reference.predict(folds))
    mse = np.mean(errors**2)
    paired = judgments.join(PEOPLE, on=["domain", "polarity", "task"])
    theirs, asked = arrays(HUMANS)
    expected = {
        "b": b, "m": m, "p": p, "bacs": m - b, "mse": mse, "mae": np.abs(errors).mean(),
        "r2": 1 - mse / values.var(),
        "loocv_r2": 1 - np.mean((held_out - means) ** 2) / means.var(),
        "aic": 200 * np.log(mse) + 6, "bic": 200 * np.log(mse) + 3 * np.log(200),
        "ea": means[7] - means[5], "mv": abs(means[3] - means[4]), "mv_signed": means[3] - means[4],
        "distance": np.sqrt(np.mean((means - np.bincount(asked, theirs) / np.bincount(asked)) ** 2)),
        "spearman": stats.spearmanr(paired["judgment"], paired["mean"].round(9)).statistic,
    }  # fmt: skip
    frames = run(judgments)
    row = frames["metrics"].row(0, named=True)
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert all(row[f"{name}_lo"] <= row[name] < row[f"{name}_hi"] for name in expected)
    assert (row["reason"], row["at_bound"], row["unidentified"], row["n_units"]) == (None, None, None, 12)
    profile = frames["profiles"].head(11)
    assert profile["n_answered"].to_list() == counts.tolist()
    shown = profile.select("observed", "predicted", "held_out").to_numpy().T
    assert shown == pytest.approx(np.stack([means, reference.predict(fitted)[0], held_out]), abs=1e-6)


def test_huber_is_taken_on_single_judgments_and_resists_outliers():
    judgments = simulate(TRUTH, noise=0.02).with_columns(
        judgment=pl.when(domain="weather", polarity="ppp").then(100.0).otherwise("judgment")
    )
    row = first(judgments, loss="huber", huber_delta=0.02, cognitive_models="noisy-or")
    values, tasks = arrays(judgments)
    expected = reference.fit(values, np.ones(len(values)), delta=0.02, columns=tasks)[1]
    assert [row["b"], row["m"], row["p"]] == pytest.approx(expected, abs=1e-5)
    assert abs(row["b"] - 0.2) < abs(first(judgments)["b"] - 0.2) / 4


@pytest.mark.parametrize(
    ("model", "graph", "truth"),
    [
        ("noisy-or-role", "collider", {"b": 0.1, "m_queried": 0.8, "m_other": 0.4, "p": 0.4}),
        ("noisy-or-cause-priors", "collider", {"b": 0.1, "m1": 0.8, "m2": 0.4, "p1": 0.3, "p2": 0.6}),
        ("logistic-cause", "chain", {"w0": -1, "w1": 2, "w2": -1, "p": 0.3}),
        ("mutation-sampler", "fork", {"b": 0.2, "m": 0.6, "p": 0.4, "chain_length": 6.5}),
        ("bayesian-sampler", "collider", {"b": 0.1, "m": 0.8, "p": 0.4, "d": 0.1}),
    ],
)
def test_the_true_model_is_selected_from_all_and_recovered(model, graph, truth):
    judgments = simulate(list(truth.values()), model=model, graph=graph)
    metrics = run(judgments, None, cognitive_models=MODELS[:10], resamples=0)["metrics"]
    (row,) = metrics.filter("selected").to_dicts()
    assert row["cognitive_model"] == model
    assert {name: row[name] for name in truth} == pytest.approx(truth, abs=1e-4)
    assert metrics["fitted"].to_list() == [
        graph == "collider" or "priors" not in name for name in MODELS[:10]
    ]


def test_a_tie_goes_to_the_simpler_model_and_wins_add_up():
    exact = run(simulate(TRUTH), None, cognitive_models=["noisy-or-role", "noisy-or"])["metrics"]
    assert exact.select("selected", "wins").rows() == [(False, 0), (True, 1)]
    noisy = run(AGENT, None, select_by="aic")["metrics"]
    assert noisy["wins"].sum() == pytest.approx(1)
    assert noisy["selected"].arg_max() == noisy["aic"].arg_min()


def test_identical_repeats_add_nothing():
    repeated = pl.concat(AGENT.with_columns(repeat=n) for n in range(5))
    names = ["aic", "bic", "misfit_p", "n_prompts", "bacs_lo", "mv_hi"]
    once, five = first(AGENT), first(repeated)
    assert [five[name] for name in names] == pytest.approx([once[name] for name in names])
    assert first(repeated, as_published=True)["bic"] == pytest.approx(
        1200 * np.log(once["mse"]) + 3 * np.log(1200)
    )


def test_the_tests_of_a_model_keep_their_level_and_find_what_is_there():
    def rates(parameters, model):
        judgments = simulate([parameters] * 200, model=model, variety=0.04, noise=0.08, seed=4)
        found = run(judgments, None, resamples=0)["metrics"].filter(cognitive_model="noisy-or")
        return (found["misfit_p"] < 0.05).mean(), 1 - found["selected"].mean()

    assert max(rates(TRUTH, "noisy-or")) < 0.09
    assert min(rates([0.2, 0.8, 0.4, 0.5], "noisy-or-role")) > 0.9


def test_rounding_to_whole_points_is_no_misfit():
    row = first(simulate(TRUTH).with_columns(pl.col("judgment").round()))
    assert (row["misfit_p"], row["selected"]) == (1, True)


@pytest.mark.parametrize(
    ("graph", "raised", "stories", "verdict"),
    [
        ("collider", "", 12, "none"),
        ("collider", "", 4, "unclear"),
        ("collider", "IV", 12, "positive"),
        ("collider", "V", 12, "negative"),
        ("fork", "", 12, "none"),
        ("fork", "VI", 12, "positive"),
    ],
)
def test_steady_answers_leave_some_doubt_about_the_markov_condition(graph, raised, stories, verdict):
    judgments = simulate(TRUTH, graph=graph, stories=stories)
    row = first(judgments.with_columns(pl.col("judgment") + 10 * (pl.col("task") == raised)), reference=None)
    assert row["violation"] == verdict
    assert row["mv_hi"] > row["mv"] + 0.03
    assert (row["equivalence_p"] < 0.05) == (verdict == "none")


def test_the_norm_stands_beside_what_was_observed():
    row = first(simulate(TRUTH))
    assert [row[f"ea{end}"] for end in ("", "_fitted", "_normative")] == pytest.approx(
        [0.7727 - 0.5619] * 3, abs=1e-4
    )
    biased = simulate([0.2, 0.6, 0.5, 6], model="mutation-sampler")
    rows = run(biased, cognitive_models=["noisy-or", "mutation-sampler"], resamples=0)["metrics"]
    assert rows["mv_signed_fitted"].to_list() == pytest.approx([0, 0.5858 - 0.36], abs=1e-4)
    assert rows["mv_signed_normative"].to_list() == pytest.approx([0, 0])


def test_a_cell_that_lost_answers_is_flagged_and_refusals_keep_their_score():
    def lost(status, share):
        return first(
            AGENT.with_columns(
                status=pl.when(pl.int_range(240) < 240 * share).then(pl.lit(status)).otherwise("status")
            )
        )

    cases = lost("unparsed", 0.025), lost("unparsed", 0.25), lost("refused", 0.75), lost("failed", 0.25)
    assert [(row["share_read"], row["incomplete"], row["fitted"]) for row in cases] == [
        (0.975, False, True), (0.75, True, True), (0.25, True, True), (1, True, True),
    ]  # fmt: skip


def test_intervals_cover_the_truth_where_resampled_rows_do_not():
    design = {"variety": 0.08, "noise": 0.08, "repeats": 2}
    truth = first(simulate(TRUTH, stories=6000, **design), reference=None, resamples=0)
    judgments = simulate([TRUTH] * 400, **design, seed=2)

    def coverage(resample):
        found = run(judgments, None, cognitive_models="noisy-or", resample=resample)["metrics"]
        names = ("bacs", "ea", "mv_signed", "mse")
        return [
            ((found[f"{name}_lo"] < truth[name]) & (found[f"{name}_hi"] > truth[name])).mean()
            for name in names
        ]

    bacs, ea, *widened = coverage("units")
    assert [bacs, ea] == pytest.approx([0.95] * 2, abs=0.035)
    assert min(widened) > 0.93
    assert coverage("rows")[0] < 0.8


@pytest.mark.parametrize("stories", [4, 12])
def test_the_interval_of_a_mean_is_close_to_students(stories):
    judgments = simulate(TRUTH, stories=stories, variety=0.06, noise=0.1)
    judgment, task = pl.col("judgment") / 100, pl.col("task")
    each = judgments.group_by("domain", "polarity").agg(
        ea=judgment.filter(task == "VIII").mean() - judgment.filter(task == "VI").mean()
    )
    low, high = stats.ttest_1samp(each["ea"], 0).confidence_interval()
    row = first(judgments, resamples=2000)
    assert row["ea_hi"] - row["ea_lo"] == pytest.approx(high - low, rel=0.12)
    assert row["mv_lo"] == max(row["mv_signed_lo"], -row["mv_signed_hi"], 0)


@pytest.mark.parametrize("resample", ["units", "rows"])
def test_results_depend_on_the_seed_but_not_on_order_or_other_cells(resample):
    alone = run(AGENT, resample=resample)["metrics"].filter(agent="0")
    mixed = pl.concat([AGENT.with_columns(agent=pl.lit("twin")), AGENT]).sample(
        fraction=1, shuffle=True, seed=0
    )
    assert_frame_equal(run(mixed, resample=resample)["metrics"].filter(agent="0"), alone, check_exact=True)
    assert first(AGENT, seed=1, resample=resample)["bacs_lo"] != alone["bacs_lo"][0]


def test_an_agent_that_always_says_50_gets_no_invented_number():
    row = first(AGENT.with_columns(judgment=50.0))
    assert [row[name] for name in ("r2", "loocv_r2", "spearman", "r2_lo", "spearman_hi")] == [None] * 5
    assert (row["ea"], row["mv"], row["at_bound"], row["selected"]) == (0, 0, "m", True)
    assert row["reason"] == "Every answer is the same, so R² and ρ are undefined."


def test_what_rests_on_an_unidentified_parameter_is_null():
    always = AGENT.with_columns(judgment=100.0)
    row = first(always)
    assert [row[name] for name in ("m", "bacs", "bacs_hi", "unidentified")] == [None, None, None, "m"]
    assert row["b"] == pytest.approx(1, abs=1e-5)
    assert "do not identify m" in row["reason"]
    assert first(always, as_published=True)["bacs"] < 0
    assert units(always, Context(Options())).filter(agent="0", measure="bacs").is_empty()
    # A leak of 1 sits on its bound, but tasks IX to XI still tell the strength.
    row = first(simulate([1, 0.5, 0.4]))
    assert (row["at_bound"], row["unidentified"]) == ("b", None)


@pytest.mark.parametrize(
    ("judgments", "options", "reason", "missing"),
    [
        (AGENT.with_columns(status=pl.lit("failed")), {}, "No answers.", "ea"),
        (AGENT.head(1), {}, "Too few answers: 1 of 11 tasks, and a fit needs 9", "b"),
        (AGENT.filter(pl.col("task").is_in(TASKS[:8])), {}, "Too few answers: 8 of 11 tasks", "bacs"),
        (AGENT.filter(pl.col("task") != "VI"), {}, "Only 10 of 11 tasks", "ea"),
        (AGENT.head(20), {}, "resample the queries", "ea_lo"),
        (
            AGENT.with_columns(
                status=pl.when(pl.int_range(240) % 7 < 3).then("status").otherwise(pl.lit("unparsed"))
            ),
            {},
            "under half",
            "ea",
        ),
        (
            AGENT.filter((pl.col("task") != "VI") | (pl.int_range(240) < 20)),
            {},
            "too many resamples",
            "ea_lo",
        ),
        (AGENT.with_columns(domain=pl.lit("music")), {}, "people did not rate", "spearman"),
        (AGENT.with_columns(queried=None), {"cognitive_models": "noisy-or-cause"}, "which variable", "m1"),
        (simulate(TRUTH, graph="fork"), {"cognitive_models": "logistic-cause-priors"}, "one root", "p"),
    ],
)
def test_what_cannot_be_had_is_null_with_a_reason(judgments, options, reason, missing):
    metrics = run(judgments, **options)["metrics"]
    row = metrics.row(0, named=True)
    assert reason in row["reason"]
    assert row[missing] is None
    assert metrics.filter(agent="0")["selected"].sum() == 1
    assert metrics.schema == run(AGENT, **options, resamples=0)["metrics"].schema


@pytest.mark.parametrize("name", ["world", "version", "story", "m", "selected"])
def test_a_factor_may_have_the_name_of_a_result(name):
    lower = AGENT.with_columns(pl.col("judgment") * 0.8, pl.lit("b").alias(name))
    judgments = conform(
        pl.concat([AGENT.with_columns(pl.lit("a").alias(name)), lower]).with_columns(item="task")
    )
    context = Context(
        Options(resamples=0, levels="pooled"), codebook=Codebook(factors={name: ["a", "b"]}, added=[name])
    )
    contrast = STUDY.analyze(judgments, context)["contrasts"].filter(factor=name, measure="ea")
    assert contrast["difference"].item() == pytest.approx(-0.2 * first(AGENT)["ea"])


def test_no_judgments_give_empty_frames():
    assert analyze(AGENT.clear(), Context(Options()))["metrics"].is_empty()
    assert units(AGENT.clear(), Context(Options())).is_empty()


@pytest.mark.parametrize(
    ("judgments", "unit", "count"),
    [
        (HUMANS, "participant", 48),
        (simulate(TRUTH, repeats=3, noise=0.1), "story", 12),
        (simulate(TRUTH, stories=1, repeats=5, noise=0.1), "repeat", 5),
        (AGENT.with_columns(domain=None, polarity=None), "row", 240),
        (pl.concat(AGENT.head(20).with_columns(repeat=n) for n in range(5)), "query", 20),
    ],
)
def test_the_unit_is_the_largest_that_the_data_name(judgments, unit, count):
    row = first(judgments)
    assert (row["resampled_by"], row["n_units"]) == (unit, count)
    assert row["spearman_lo"] < row["spearman"] < row["spearman_hi"]


def test_each_level_is_the_pooled_fit_of_its_own_rows():
    steps = []
    frames = analyze(HUMANS, Context(Options(resamples=100), progress=lambda *step: steps.append(step)))
    assert steps == sorted(steps)
    assert steps[-1][0] == steps[-1][1]
    for level, value, count in [("domain", "weather", 3), ("participant", "economyppp2", 48)]:
        fits = frames[f"{level}_fits"].filter(cognitive_model="noisy-or")
        assert len(fits) == count
        assert fits.filter(pl.col(level) == value)["bacs"][0] == pytest.approx(
            first(HUMANS.filter(pl.col(level) == value))["bacs"]
        )


def test_an_error_from_the_progress_display_stops_the_work():
    def stop(done, total):
        assert done < total
        raise KeyboardInterrupt

    options = Options(cognitive_models="mutation-sampler", resamples=100_000)
    with pytest.raises(KeyboardInterrupt):
        analyze(AGENT, Context(options, progress=stop))


def test_units_are_jackknife_pseudo_values_around_the_estimate():
    options = {"cognitive_models": "noisy-or", "resamples": 0}
    found, whole = (
        units(pl.concat([AGENT, HUMANS]), Context(Options(**options))).filter(agent="0"),
        first(AGENT, **options),
    )
    stories = found["unit"].unique(maintain_order=True)
    without = [
        first(AGENT.filter(pl.format("{}/{}", "domain", "polarity") != story), **options) for story in stories
    ]
    for name in ("bacs", "loocv_r2", "ea", "mv_signed", "spearman"):
        left = np.array([row[name] for row in without])
        expected = whole[name] + 11 * (left.mean() - left)
        assert found.filter(measure=name)["value"].to_numpy() == pytest.approx(expected, abs=1e-3)
    assert found["cell"].unique().to_list() == ["story-plain, direct"]


@pytest.fixture(scope="module")
def study(published):
    judgments = conform(read_published(published / "causalign"))
    return judgments, run(judgments, resamples=0)["metrics"]


@pytest.mark.parametrize(
    ("model", "prefix", "names"),
    [
        ("noisy-or", "", ["b", "m", "p", "bacs", "mse", "mae", "r2", "loocv_r2", "ea", "mv", "spearman"]),
        ("noisy-or-role", "role_", ["bacs", "mse", "loocv_r2"]),
    ],
)
def test_the_published_cells_match_their_reference_values(study, published, model, prefix, names):
    keys = ["condition", "agent", "style", "temperature"]
    expected = pl.read_csv(published / "causalign" / "expected.csv", infer_schema_length=None)
    expected = expected.select(*keys, "n_answered", **{name: prefix + name for name in names})
    both = expected.join(
        study[1].filter(cognitive_model=model, fitted=True), on=keys, suffix="_ours", nulls_equal=True
    )
    assert len(both) == 293
    assert (both["n_answered_ours"] >= both["n_answered"]).all()
    both = both.filter(n_answered=pl.col("n_answered_ours"))
    assert len(both) > 280
    # The reference has people's rho with their own answers left in.
    both = both.with_columns(pl.col("^spearman$").replace(0.779690144, 0.644))
    for name in names:
        # Rounding split some ties among people's means in the reference; the next test holds the exact value.
        tolerance = {"mse": 1e-9, "spearman": 1e-3}.get(name, 1e-6)
        assert both[f"{name}_ours"].to_numpy() == pytest.approx(
            both[name].to_numpy(), abs=tolerance, nan_ok=True
        )


def test_the_highest_published_alignment_matches_scipy(study):
    judgments, metrics = study
    best = (
        metrics.filter(condition="rw17_indep_causes-v2", style="cot")
        .sort("spearman", nulls_last=True, descending=True)
        .row(0, named=True)
    )
    rows = judgments.filter(status="answered", **{key: best[key] for key in CELL})
    paired = rows.join(
        summarise(judgments.filter(agent="humans")), on=["graph", "domain", "polarity", "task"]
    )
    assert best["spearman"] == pytest.approx(
        stats.spearmanr(paired["judgment"], paired["mean"]).statistic, abs=1e-12
    )
    assert best["spearman"] == pytest.approx(0.857, abs=1e-3)


def test_peoples_published_values(study):
    assert study[1].filter(agent="humans", graph="collider")["spearman"][0] == pytest.approx(0.644, abs=5e-4)
    gpt = study[1].filter(agent="gpt-4o", condition="rw17_indep_causes-v2", style="direct")
    assert gpt["spearman_textbook"][0] == pytest.approx(0.883, abs=5e-4)
    humans = study[1].filter(agent="humans", cognitive_model="noisy-or")
    collider = humans.filter(graph="collider").select("ea", "mv", "bacs", "loocv_r2").row(0)
    fork = humans.filter(graph="fork").select("b", "m", "p", "loocv_r2").row(0)
    assert collider == pytest.approx((0.0964, 0.0844, 0.3588, 0.9317), abs=1e-4)
    assert fork == pytest.approx((0.3323, 0.6686, 0.5433, 0.7875), abs=1e-4)
