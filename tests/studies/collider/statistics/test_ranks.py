import numpy as np
import polars as pl
import pytest
from scipy import stats

from causalrun.studies.collider.statistics import ranks


def sample(seed, families=4, groups=5):
    """Families of unequal groups, some with many ties and some with none."""
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {"family": None if family == 3 else str(family), "group": f"g{group}", "judgment": float(value)}
        for family in range(families)
        for group in range(random.integers(2, groups + 1))
        for value in random.normal(50 + 3 * group, 15, random.integers(3, 40)).round(family - 1)
    )


def values(rows, family, group):
    return rows.filter(pl.col("family").eq_missing(family), group=group)["judgment"].to_numpy()


@pytest.mark.parametrize("seed", range(3))
def test_kruskal_wallis_is_scipys(seed):
    rows = sample(seed)
    tests = ranks.kruskal_wallis(rows, ["family"], "group")
    assert tests.height == 4
    for family, h, p in tests.iter_rows():
        groups = rows.filter(pl.col("family").eq_missing(family))["group"].unique()
        assert (h, p) == pytest.approx(
            stats.kruskal(*(values(rows, family, group) for group in groups)), rel=1e-9
        )


@pytest.mark.parametrize("seed", range(3))
def test_mann_whitney_is_scipys_for_every_pair(seed):
    rows = sample(seed)
    for (family,), tests in ranks.mann_whitney(rows, ["family"], "group").group_by("family"):
        count = rows.filter(pl.col("family").eq_missing(family))["group"].n_unique()
        assert tests.height == count * (count - 1) // 2
        assert tests["p_adjusted"].to_numpy() == pytest.approx(stats.false_discovery_control(tests["p"]))
        for test in tests.iter_rows(named=True):
            ours, theirs = values(rows, family, test["group"]), values(rows, family, test["other_group"])
            assert (test["u"], test["p"]) == pytest.approx(
                stats.mannwhitneyu(ours, theirs, method="asymptotic")
            )
            assert test["rank_biserial"] == pytest.approx(np.sign(ours[:, None] - theirs).mean())


def test_identical_judgments_and_lone_groups_give_no_p_value():
    rows = pl.DataFrame({"family": list("aaaab"), "group": list("xxyyx"), "judgment": 50.0})
    assert ranks.kruskal_wallis(rows, ["family"], "group").rows() == [("a", None, None)]
    assert ranks.mann_whitney(rows, ["family"], "group").select("rank_biserial", "p").rows() == [(0, None)]
    assert ranks.mann_whitney(rows.clear(), ["family"], "group").is_empty()


def test_thousands_of_groups_meet_only_the_first_few():
    rows = pl.DataFrame({"family": "a", "group": np.arange(6000) // 2, "judgment": np.arange(6000) % 101.0})
    tests = ranks.mann_whitney(rows, ["family"], "group")
    assert tests.height <= ranks.MOST_PAIRS
    assert (set(tests["other_group"]), tests["group"].n_unique()) == ({0, 1, 2}, 2999)
