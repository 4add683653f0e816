import numpy as np
import polars as pl
import pytest
from scipy import stats

from causalrun.analysis.drift import changes, paired, profile_changes


def rows(values, label="measure"):
    """An array with a row for each cell or task, and a column for each unit."""
    place, unit = np.indices(np.shape(values)).reshape(2, -1).astype(str)
    names = {"cell": place, "measure": "m"} if label == "measure" else {"cell": "c", "task": place}
    return pl.DataFrame({"agent": "x", **names, "unit": unit, "value": np.ravel(values).astype(float)})


def compare(before, after, alpha=0.01):
    pairs = paired(rows(before), rows(after))
    return changes(pairs.with_columns(baseline=pl.lit("a"), run=pl.lit("b")), alpha)


def test_each_cell_is_scipys_paired_test_with_its_share_of_alpha():
    before, after = np.random.default_rng(0).normal(size=(2, 5, 12))
    found, expected = (
        compare(before, after).filter(pl.col("cell") != "all"),
        stats.ttest_rel(after, before, axis=1),
    )
    low, high = expected.confidence_interval(1 - 0.01 / 10)
    np.testing.assert_allclose(
        found.select("p", "change_lo", "change_hi").to_numpy().T, [expected.pvalue, low, high], rtol=1e-6
    )


@pytest.mark.parametrize(
    ("before", "after", "drift"),
    [
        ([1, 0, 1], [1, 0, 1], False),
        ([0.3] * 12, [0.1 + 0.2] * 12, False),
        ([0] * 3, [1] * 3, False),
        ([0.2] * 12, [0.3] * 12, True),
        ([0], [1], False),
    ],
    ids=["the same", "rounding", "three flips", "a steady shift", "one unit"],
)
def test_units_without_variance(before, after, drift):
    found = compare([before], [after]).row(0, named=True)
    assert found["drift"] is drift
    assert drift == (found["change_lo"] is not None and found["change_lo"] > 1e-9)


@pytest.mark.parametrize("draw", ["binary", "skewed"])
def test_false_alarms_are_rare_among_many_small_cells(draw):
    rng, shape = np.random.default_rng(1), (60, 2, 40, 6)
    trials = rng.integers(2, size=shape) if draw == "binary" else rng.lognormal(size=shape)
    assert sum(compare(*trial)["drift"].any() for trial in trials) <= 3


def test_cells_that_share_their_units_add_no_evidence():
    before, after = np.random.default_rng(2).normal(size=(2, 1, 12))
    found = compare(before.repeat(4, axis=0), after.repeat(4, axis=0))
    assert found["cell"][0] == "all"
    assert found["p"].to_list() == pytest.approx([stats.ttest_rel(after[0], before[0]).pvalue] * 5)


def test_a_dozen_units_can_still_show_a_change_among_many_agents():
    before, after = np.random.default_rng(3).normal(size=(2, 11, 12))
    found = profile_changes(rows(before, "task"), rows(after + 2, "task"), seed=0, draws=50_000)
    assert found["p"].item() < 0.5**11 / 10
    assert found["change"].item() == pytest.approx(np.sqrt(((after + 2 - before).mean(1) ** 2).mean()))
