import math

import numpy as np
import polars as pl
import pytest
import scipy.stats

from causalrun.analysis import stats


@pytest.mark.parametrize(("hits", "trials"), [(9, 20), (0, 7), (7, 7), (512, 1000)])
def test_wilson_matches_scipy(hits, trials):
    found = pl.select(stats.wilson(pl.lit(hits), pl.lit(trials), "share")).row(0)
    expected = scipy.stats.binomtest(hits, trials).proportion_ci(method="wilson")
    assert found == pytest.approx((hits / trials, expected.low, expected.high))


def test_no_trials_give_no_share():
    assert pl.select(stats.wilson(pl.lit(0), pl.lit(0), "share")).row(0) == (None, None, None)


def test_mean_test_matches_scipy():
    values = np.random.default_rng(0).normal(0.4, 1, 12)
    frame = pl.DataFrame({"group": ["many"] * 12 + ["one"], "value": [*values, 3.0]})
    many, one = stats.mean_test(frame, ["group"], "value", "mean").to_dicts()
    expected = scipy.stats.ttest_1samp(values, 0)
    assert (many["mean_lo"], many["mean_hi"]) == pytest.approx(expected.confidence_interval())
    assert many["p"] == pytest.approx(expected.pvalue)
    assert (one["mean"], one["mean_lo"], one["p"]) == (3.0, None, None)


def test_tails_match_scipy():
    x = pl.lit(2.3)
    found = pl.select(a=stats.t_p_value(x, math.inf), b=stats.chi_squared_p_value(x, 2)).row(0)
    assert found == pytest.approx((2 * scipy.stats.norm.sf(2.3), scipy.stats.chi2.sf(2.3, 2)))


def test_benjamini_hochberg_matches_scipy_and_skips_nulls():
    p = np.random.default_rng(1).random(30).round(2) ** 3
    adjusted = pl.DataFrame({"p": [None, *p]}).select(stats.benjamini_hochberg(pl.col("p"))).to_series()
    assert adjusted[0] is None
    assert adjusted[1:].to_list() == pytest.approx(scipy.stats.false_discovery_control(p))
