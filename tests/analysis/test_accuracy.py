import numpy as np
import polars as pl
import pytest
import scipy.stats

from causalrun.analysis.accuracy import CORRECT, average, mean_units, score, share

SCHEMA = {"item": pl.String, "gold": pl.Boolean, "status": pl.String, "judgment": pl.Boolean}


def judged(*rows):
    frame = pl.DataFrame(rows, SCHEMA, orient="row")
    return frame.with_columns(agent=pl.lit("x"), abstained=pl.col("item") == "abstains")


def units(judgments, unit="item"):
    return mean_units(judgments, [], {"accuracy": CORRECT}, unit)


MIXED = judged(
    ("a", True, "answered", True),
    ("b", True, "answered", True),
    ("abstains", True, "unparsed", None),
    ("c", True, "unparsed", None),
    ("d", True, "truncated", None),
    ("e", False, "answered", False),
    ("f", False, "answered", True),
    ("g", False, "refused", None),
    ("h", False, "failed", None),
    ("i", True, "pending", None),
)


def test_an_unread_reply_is_left_out_and_an_abstention_is_wrong():
    row = score(MIXED, ["agent"]).row(0, named=True)
    interval = scipy.stats.binomtest(3, 5).proportion_ci(method="wilson")
    assert (row["accuracy"], row["accuracy_lo"], row["accuracy_hi"]) == pytest.approx((3 / 5, *interval))
    assert (row["share_read"], row["accuracy_worst"], row["accuracy_best"]) == (5 / 8, 3 / 8, 6 / 8)
    assert row["balanced_accuracy"] == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert 0 < row["balanced_accuracy_lo"] < row["balanced_accuracy"] < row["balanced_accuracy_hi"] < 1
    assert (row["always_yes"], row["yes_rate"]) == pytest.approx((3 / 5, 3 / 5))
    counts = [row[f"n_{name}"] for name in ("abstained", "unparsed", "refused", "truncated", "missing")]
    assert counts == [1, 1, 1, 1, 2]
    assert units(MIXED)["value"].mean() == pytest.approx(3 / 5)


@pytest.mark.parametrize(("unread", "accuracy"), [(2, 1), (3, None)])
def test_a_cell_with_under_half_read_has_no_score(unread, accuracy):
    rows = [(f"{n}", True, "unparsed", None) for n in range(unread)]
    judgments = judged(("a", True, "answered", True), ("b", False, "answered", False), *rows)
    assert score(judgments, ["agent"]).select("accuracy", "accuracy_best").row(0) == (accuracy, 1)
    assert units(judgments).is_empty() == (accuracy is None)


def test_units_of_unequal_size_average_to_the_accuracy():
    judgments = MIXED.with_columns(story=pl.col("item") == "f")
    assert units(judgments, "story")["value"].mean() == pytest.approx(3 / 5)


def test_units_of_one_item_give_the_t_interval():
    values = [3.0, 1, 4, 1, 5, 9, 2, 6]
    items = pl.DataFrame({"agent": "x", "item": range(8), "value": values})
    expected = scipy.stats.ttest_1samp(values, 0).confidence_interval()
    found = average(items, ["agent"], pl.col("value"), "mean", "item").row(0)
    assert found[1:] == pytest.approx((np.mean(values), *expected))


@pytest.mark.parametrize(("stories", "mean"), [(4, 0.6), (12, 0.9), (37, 0.7)])
def test_intervals_by_unit_cover_when_units_differ(stories, mean):
    random, agents = np.random.default_rng(0), 1000
    sizes = random.integers(2, 40, stories)
    chances = random.beta(mean * 6, (1 - mean) * 6, (agents, stories)).repeat(sizes, axis=1)
    items = pl.DataFrame(
        {
            "agent": np.arange(agents).repeat(sizes.sum()),
            "story": np.tile(np.arange(stories).repeat(sizes), agents),
            "right": (random.random(chances.shape) < chances).ravel(),
        }
    )

    def coverage(unit):
        found = share(items, ["agent"], pl.col("right"), "it", unit)
        return ((found["it_lo"] <= mean) & (mean <= found["it_hi"])).mean()

    assert coverage(None) < 0.85 < 0.93 < coverage("story")


def test_repeats_do_not_narrow_the_interval():
    once, often = (score(pl.concat([MIXED] * n), ["agent"]).select("^.*accuracy.*$") for n in (1, 50))
    assert often.row(0) == pytest.approx(once.row(0))


@pytest.mark.parametrize(("status", "reason"), [("pending", "no replies"), ("truncated", "max_tokens")])
def test_nothing_heard_gives_a_reason_and_no_score(status, reason):
    judgments = judged(("a", True, status, None), ("b", False, status, None))
    row = score(judgments, ["agent"]).row(0, named=True)
    assert (row["accuracy"], row["balanced_accuracy"], row["yes_rate"]) == (None, None, None)
    assert reason in row["note"]
    assert units(judgments).is_empty()
