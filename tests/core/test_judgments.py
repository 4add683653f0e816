import polars as pl
import pytest
from polars.testing import assert_frame_equal

from causalrun.core import judgments


@pytest.mark.parametrize("most", [0, 1000])
def test_collecting_column_by_column_changes_no_value(most, monkeypatch):
    monkeypatch.setattr(judgments, "MANY_ROWS", most)
    rows = pl.DataFrame(
        {
            "agent": ["the same agent throughout"] * 40,
            "item": [None if n % 7 == 0 else f"a long item name {n % 3}" for n in range(40)],
            "excerpt": [f"each of these is different {n}" for n in range(40)],
            "cost": pl.Series([None] * 40, dtype=pl.Float64),
            "repeat": range(40),
        }
    )
    assert_frame_equal(judgments.collected(rows.lazy()), rows)


def test_only_simulated_names_get_the_label_and_gaps_stay():
    rows = pl.DataFrame({"agent": ["a", "b", "a"], "other_agent": [None, "a", "b"], "note": ["a"] * 3})
    assert judgments.label_simulated(rows, pl.Series(["a"])).rows() == [
        ("a (simulated)", None, "a"),
        ("b", "a (simulated)", "a"),
        ("a (simulated)", "b", "a"),
    ]
