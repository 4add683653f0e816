import polars as pl
import pytest
import scipy.stats

from causalrun.analysis.accuracy import accuracy_units, score

SCHEMA = {"item": pl.String, "gold": pl.Boolean, "status": pl.String, "judgment": pl.Boolean}


def judged(*rows):
    return pl.DataFrame(rows, SCHEMA, orient="row").with_columns(agent=pl.lit("x"))


MIXED = judged(
    ("a", True, "answered", True),
    ("b", True, "answered", True),
    ("c", True, "unparsed", None),
    ("d", True, "truncated", None),
    ("e", False, "answered", False),
    ("f", False, "answered", True),
    ("g", False, "refused", None),
    ("h", False, "failed", None),
    ("i", True, "pending", None),
)


def test_a_reply_without_a_verdict_is_wrong_and_a_missing_one_is_left_out():
    row = score(MIXED, ["agent"]).row(0, named=True)
    interval = scipy.stats.binomtest(3, 7).proportion_ci(method="wilson")
    assert (row["accuracy"], row["accuracy_lo"], row["accuracy_hi"]) == pytest.approx((3 / 7, *interval))
    assert row["balanced_accuracy"] == pytest.approx((2 / 4 + 1 / 3) / 2)
    assert 0 < row["balanced_accuracy_lo"] < row["balanced_accuracy"] < row["balanced_accuracy_hi"] < 1
    assert (row["always_yes"], row["yes_rate"]) == pytest.approx((4 / 7, 3 / 7))
    assert [row[f"n_{name}"] for name in ("abstained", "refused", "truncated", "missing")] == [1, 1, 1, 2]
    assert accuracy_units(MIXED, pl.lit("all"))["value"].mean() == pytest.approx(3 / 7)


def test_repeats_do_not_narrow_the_interval():
    once, often = (score(pl.concat([MIXED] * n), ["agent"]).select("^.*accuracy.*$") for n in (1, 50))
    assert often.row(0) == pytest.approx(once.row(0))


@pytest.mark.parametrize(("status", "reason"), [("pending", "no replies"), ("truncated", "max_tokens")])
def test_nothing_heard_gives_a_reason_and_no_score(status, reason):
    judgments = judged(("a", True, status, None), ("b", False, status, None))
    row = score(judgments, ["agent"]).row(0, named=True)
    assert (row["accuracy"], row["balanced_accuracy"], row["yes_rate"]) == (None, None, None)
    assert reason in row["note"]
    assert accuracy_units(judgments, pl.lit("all")).is_empty()
