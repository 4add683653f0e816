import numpy as np
import polars as pl
import pytest
import scipy.stats

from causalrun.analysis.base import Context
from causalrun.analysis.levels import labelled
from causalrun.core.judgments import conform
from causalrun.studies.strength import STUDY, Design, Options

CONTEXT = Context(Options())


def judged(chain, other, agent="x", scenario="s", temperature=None):
    rows = [
        (
            agent,
            scenario,
            condition,
            repeat,
            rating,
            "unparsed" if rating is None else "answered",
            temperature,
        )
        for condition, ratings in (("chain", chain), ("common-cause", other))
        for repeat, rating in enumerate(ratings)
    ]
    schema = {
        "agent": str,
        **Design.facts,
        "repeat": int,
        "judgment": int,
        "status": str,
        "temperature": float,
    }
    family = pl.lit(agent.partition("@")[0])
    return conform(pl.DataFrame(rows, schema, orient="row").with_columns(family=family))


def metrics(*parts, context=CONTEXT):
    return STUDY.analyze(pl.concat(parts), context)["metrics"]


def samples(seed, *sizes):
    random = np.random.default_rng(seed)
    return [
        random.normal(60, 10 + 5 * n, size).clip(0, 100).astype(int).tolist() for n, size in enumerate(sizes)
    ]


@pytest.mark.parametrize("sizes", [(80, 130), (3000, 2000)])
def test_a_contrast_matches_scipy(sizes):
    a, b = samples(0, *sizes)
    row = metrics(judged(a, b)).row(0, named=True)
    welch = scipy.stats.ttest_ind(a, b, equal_var=False)
    assert (row["t"], row["df"], row["p"]) == pytest.approx((welch.statistic, welch.df, welch.pvalue))
    assert row["wasserstein"] == pytest.approx(scipy.stats.wasserstein_distance(a, b))
    low, high = welch.confidence_interval()
    assert (row["effect_lo"], row["effect_hi"]) == pytest.approx((low, high), abs=0.05 * (high - low))


def test_intervals_cover_no_effect_as_often_as_they_claim_even_in_small_cells():
    parts = (judged(*samples(seed, 6, 6), scenario=str(seed)) for seed in range(400))
    rows = metrics(*parts, context=Context(Options(resamples=500))).head(400)
    assert 0.92 < ((rows["effect_lo"] < 0) & (rows["effect_hi"] > 0)).mean() < 0.99


def test_an_interval_does_not_depend_on_other_agents():
    ours, theirs = judged(*samples(1, 20, 20)), judged(*samples(2, 20, 20), agent="y")
    assert metrics(theirs, ours).filter(agent="x").equals(metrics(ours))


def test_scenarios_weigh_equally():
    a, b, c, d = samples(3, 10, 10, 200, 200)
    overall = metrics(judged(a, b), judged(c, d, scenario="t")).row(-1, named=True)
    effect = (np.mean(a) - np.mean(b) + np.mean(c) - np.mean(d)) / 2
    parts = np.array([np.var(x, ddof=1) / len(x) / 4 for x in (a, b, c, d)])
    expected = (effect, effect / parts.sum() ** 0.5, parts.sum() ** 2 / (parts**2 / [9, 9, 199, 199]).sum())
    assert (overall["effect"], overall["t"], overall["df"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("chain", "other", "expected", "note"),
    [
        ([70] * 3, [50] * 3, (20, 20, None, 20, 0), "never vary"),
        ([70], [50, 60], (15, None, None, 15, 1 / 101), "raise repeats"),
        ([70, 80], [None], (None,) * 5, "no ratings"),
        ([None], [None], (None,) * 5, "no ratings"),
    ],
)
def test_what_is_undefined_says_why(chain, other, expected, note):
    rows = metrics(judged(chain, other))
    for row in rows.select("effect", "effect_lo", "p", "wasserstein", "sorted_height_distance").rows():
        assert row == pytest.approx(expected)
    assert rows["note"].str.contains(note).to_list() == [True, True]


def test_a_sweep_is_found_by_the_settings_and_not_by_the_names():
    parts = [
        judged([60] * 2, [50] * 2, name, "s", 1).with_columns(family="agent") for name in ("a@t=1", "a@t=2")
    ]
    parts += [
        judged([60] * 2, [50] * 2, f"b@{name}", "s", heat) for heat, name in enumerate(["cold", "warm"])
    ]
    sweeps = STUDY.analyze(pl.concat(parts), CONTEXT)["sweeps"].filter(scenario="all")
    assert sweeps.select("series", "settings").rows() == [
        ("b", "every temperature"),
        ("a@t=1", None),
        ("a@t=2", None),
    ]


def test_a_sweep_pools_the_settings_at_which_every_scenario_was_rated():
    parts = [
        judged([50 + effect] * 2, other, f"m@t={temperature}", scenario, temperature)
        for temperature, scenario, effect, other in [
            (0, "s", 30, [50]),
            (0, "t", 0, [None]),
            (1, "s", 2, [50]),
            (1, "t", 4, [50]),
        ]
    ]
    sweeps = STUDY.analyze(pl.concat(parts), CONTEXT)["sweeps"]
    assert sweeps.select("series", "scenario", "effect").rows() == [
        ("m", "s", 16),
        ("m", "t", 4),
        ("m", "all", 3),
    ]


def test_units_have_the_effect_as_their_mean_and_its_standard_error():
    a, b = samples(4, 60, 90)
    values = labelled(STUDY.analyses, "units", judged([*a, None], b), CONTEXT)["value"]
    effect = np.mean(a) - np.mean(b)
    assert values.mean() == pytest.approx(effect)
    error = effect / scipy.stats.ttest_ind(a, b, equal_var=False).statistic
    assert values.std() / len(values) ** 0.5 == pytest.approx(error, rel=0.02)


def test_agents_with_other_scenarios_than_peoples_keep_their_own():
    parts = [judged([60, 70], [50, 50], "humans"), judged([70, 80], [50, None], "y")]
    frames = STUDY.analyze(pl.concat([*parts, judged([9, 9], [5, 5], scenario="t")]), CONTEXT)
    assert frames["metrics"].filter(scenario="all")["effect"].to_list() == [15, 25, 4]
    assert frames["ratings"]["wasserstein_to_humans"].to_list() == [0, 0, 10, 0, None, None]
    assert frames["ratings"]["n_unread"].to_list() == [0, 0, 0, 1, 0, 0]
