from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import stats

from causalrun.studies.collider.statistics.contrasts import contrasts, matched_cells


def cells(*changes):
    plain = {
        "agent": "a",
        "family": "a",
        "effort": None,
        "top_p": None,
        "temperature": None,
        "graph": "collider",
    }
    plain |= {"content": "story", "load": "plain", "style": "direct"}
    frame = pl.DataFrame([plain | change for change in changes], schema=dict.fromkeys(plain, pl.String))
    return frame.with_columns(condition=pl.concat_str("content", "load")).with_row_index("id")


def contrast(design, values, names=lambda cell: ""):
    units = pl.DataFrame(
        {"id": cell, "measure": "ea", "unit": f"{names(cell)}{unit}", "value": value}
        for cell, row in enumerate(values)
        for unit, value in enumerate(row)
    )
    return contrasts(matched_cells(design), units.cast({"id": pl.UInt32}))


def test_shared_units_give_the_paired_t_test_over_all_matched_cells():
    factors = product(["story", "abstract"], ["plain", "overloaded"], ["direct", "cot"])
    design = cells(*(dict(zip(["content", "load", "style"], levels, strict=True)) for levels in factors))
    values = np.random.default_rng(0).normal(size=(2, 2, 2, 12))
    found = contrast(design, values.reshape(8, 12))
    for axis, factor in enumerate(["abstraction", "overload", "chain of thought"]):
        control, treated = np.moveaxis(values, axis, 0).mean(axis=(1, 2))
        test, row = (
            stats.ttest_rel(treated, control),
            found.row(by_predicate=pl.col("factor") == factor, named=True),
        )
        assert (row["n_pairs"], row["difference"], row["p"]) == pytest.approx(
            (4, (treated - control).mean(), test.pvalue)
        )
        assert (row["difference_lo"], row["difference_hi"]) == pytest.approx(test.confidence_interval())


def test_units_of_their_own_give_welchs_error():
    random = np.random.default_rng(1)
    story, abstract = random.normal(size=16), random.normal(1, 3, size=12)
    row = contrast(cells({}, {"content": "abstract"}), [story, abstract], "sa".__getitem__).row(0, named=True)
    welch = stats.ttest_ind(abstract, story, equal_var=False)
    assert row["difference"] / row["se"] == pytest.approx(welch.statistic)
    assert row["p"] == pytest.approx(2 * stats.t.sf(abs(welch.statistic), 11))


def test_one_unit_gives_a_difference_without_an_interval():
    found = contrast(cells({}, {"style": "cot"}), [[0.1], [0.4]])
    assert found.select("difference", "difference_lo", "p").rows() == [(pytest.approx(0.3), None, None)]


def test_only_cells_that_differ_in_one_factor_are_matched():
    design = cells(
        {},
        {"style": "cot", "load": "overloaded"},
        {"style": "cot", "temperature": "1"},
        {"style": "cot", "agent": "b", "family": "b"},
    )
    assert matched_cells(design).is_empty()


@pytest.mark.parametrize("efforts", [["minimal", "high", "low", None], ["512", "1024", "8000"]])
def test_each_effort_is_set_against_the_least(efforts):
    design = cells(*({"agent": f"a@{effort}", "effort": effort} for effort in reversed(efforts)))
    expected = {(effort or "default", efforts[0]) for effort in efforts[1:]}
    assert set(matched_cells(design).select("level", "baseline").rows()) == expected
