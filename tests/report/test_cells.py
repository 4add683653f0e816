import polars as pl
import pytest

from causalrun.report.blocks import Table
from causalrun.report.cells import format_table

CASES = [
    ({"bacs": [0.3588, -0.001, None, float("nan")]}, ["0.36", "0.00"]),
    ({"ea": [-0.25, float("-inf")]}, ["−0.25", "−∞"]),
    ({"mse": [0.0424, 0.001]}, ["0.042", "0.001"]),
    ({"mean": [66.72, 5.0]}, ["66.7", "5.0"]),
    ({"rows": [101520, 3]}, ["101,520", "3"]),
    ({"domain_p": [0.141, 1e-9]}, ["0.141", "<0.001"]),
    ({"p": [0.0], "p_lo": [0.0], "p_hi": [0.5]}, ["0.00 [0.00, 0.50]"]),
    ({"m": [0.6, 0.7], "m_lo": [0.5, None], "m_hi": [0.7, None]}, ["0.60 [0.50, 0.70]", "0.70"]),
    ({"m": [0.6], "m_lo": [None], "m_hi": [None]}, ["0.60"]),
    (
        {"m": [0.6], "m_lo": [0.5], "m_hi": [0.7], "m_lo_new": [0.4], "m_hi_new": [0.8]},
        ["0.60 [0.50, 0.70] (0.40, 0.80)"],
    ),
    ({"m": [0.6], "m_lo_new": [float("nan")], "m_hi_new": [None]}, ["0.60"]),
    ({"selected": [True, False, None]}, ["yes", "no"]),
    ({"agent": ["a\nb", "\x1b[31mred", "\u202eleft"]}, ["a b", " [31mred", " left"]),
]


@pytest.mark.parametrize(("columns", "expected"), CASES)
def test_a_column_prints_as(columns, expected):
    cells = format_table(Table("t", "", pl.DataFrame(columns)))
    assert [[str(cell) for cell in row] for row in cells.rows] == [[text] for text in expected]


def test_headings_default_to_the_names_and_a_cut_is_announced():
    frame = pl.DataFrame({"served_model": ["x"] * 1200, "rho": 0.5})
    cells = format_table(Table("t", "Agents.", frame, {"rho": "ρ"}))
    assert (cells.headings, cells.numeric, len(cells.rows)) == (["Served model", "ρ"], [False, True], 500)
    assert cells.caption == "Agents. The first 500 of 1,200 rows are shown."


def test_empty_columns_and_rows_are_left_out_and_the_rows_are_counted():
    frame = pl.DataFrame({"agent": list("abc"), "style": None, "ea": [0.1, float("nan"), None]})
    cells = format_table(Table("t", "Agents.", frame.with_columns(mv=pl.Series([None, None, 0.2]), rho=None)))
    assert cells.headings == ["Agent", "Ea", "Mv"]
    assert [list(map(str, row)) for row in cells.rows] == [["a", "0.10", "–"], ["c", "–", "0.20"]]
    assert cells.caption == "Agents. Rows without values are left out (1 of 3)."
    assert len(format_table(Table("t", "", frame)).rows) == 3
