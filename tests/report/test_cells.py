import polars as pl
import pytest

from causalrun.report.blocks import Table
from causalrun.report.cells import format_table

CASES = [
    ({"bacs": [0.3588, -0.001, None, float("nan")]}, ["0.36", "0.00", "–", "–"]),
    ({"ea": [-0.25, float("-inf")]}, ["−0.25", "−∞"]),
    ({"mse": [0.0424, 0.001]}, ["0.042", "0.001"]),
    ({"mean": [66.72, 5.0]}, ["66.7", "5.0"]),
    ({"rows": [101520, 3]}, ["101,520", "3"]),
    ({"domain_p": [0.141, 1e-9]}, ["0.141", "<0.001"]),
    ({"p": [0.0], "p_lo": [0.0], "p_hi": [0.5]}, ["0.00 [0.00, 0.50]"]),
    ({"m": [0.6, 0.7], "m_lo": [0.5, None], "m_hi": [0.7, None]}, ["0.60 [0.50, 0.70]", "0.70"]),
    ({"m": [0.6], "m_lo": [None], "m_hi": [None]}, ["0.60"]),
    ({"selected": [True, False, None]}, ["yes", "no", "–"]),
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
