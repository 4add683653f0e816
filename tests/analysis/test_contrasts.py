import numpy as np
import polars as pl
import pytest
from scipy import stats

import causalrun
from causalrun.analysis import common
from causalrun.analysis.base import ACCURACY, Context, ScoreOptions
from causalrun.analysis.stats import holm
from causalrun.core.codebook import Codebook
from causalrun.core.judgments import conform

VALUES = np.random.default_rng(0).normal(size=(4, 12))
WORLD = {"world": ["closed", "open"]}


def cell(values, *, first=0, agent="x", **columns):
    items = [str(first + number) for number in range(len(values))]
    rows = pl.DataFrame({"item": items, "judgment": values}, nan_to_null=True)
    status = pl.when(pl.col("judgment").is_null()).then(pl.lit("unparsed")).otherwise(pl.lit("answered"))
    return rows.with_columns(
        status=status, **{key: pl.lit(at) for key, at in (columns | {"agent": agent}).items()}
    )


def analysed(cells, factors, **book):
    judgments = conform(pl.concat(cells, how="diagonal"))
    added = [*factors, *book.get("sampled", ())]
    context = Context(ScoreOptions(), codebook=Codebook(**{"factors": factors, "added": added} | book))
    frames = common.tables([ACCURACY], judgments, context)
    return frames, common.report("items", [ACCURACY], frames, judgments, context)


def contrasts(cells, factors, **book):
    return analysed(cells, factors, **book)[0]["contrasts"]


def assert_is(row, test):
    found = row.select("difference_lo", "difference_hi", "p").row(0)
    assert found == pytest.approx((*test.confidence_interval(), test.pvalue), rel=1e-4)


def test_shared_units_give_scipys_paired_test():
    found = contrasts([cell(VALUES[0], world="closed"), cell(VALUES[1], world="open")], WORLD)
    assert found.select("factor", "level", "baseline", "measure").rows() == [
        ("world", "open", "closed", "mean")
    ]
    assert_is(found, stats.ttest_rel(VALUES[1], VALUES[0]))


def test_other_units_give_welchs_error():
    found = contrasts([cell(VALUES[0], world="closed"), cell(VALUES[1, :7], first=50, world="open")], WORLD)
    welch = stats.ttest_ind(VALUES[1, :7], VALUES[0], equal_var=False)
    assert found.select(pl.col("difference") / pl.col("se")).item() == pytest.approx(welch.statistic)
    assert found["p"].item() == pytest.approx(2 * stats.t.sf(abs(welch.statistic), 6))


@pytest.mark.parametrize("name", ["tone", "level", "unit", "story", "weight", "id"])
def test_two_factors_give_main_effects_and_their_interaction_whatever_they_are_called(name):
    places = [(world, level) for world in WORLD["world"] for level in "ab"]
    cells = [cell(row, world=world, **{name: at}) for row, (world, at) in zip(VALUES, places, strict=True)]
    found, (a, b, c, d) = contrasts(cells, WORLD | {name: ["a", "b"]}), VALUES
    assert_is(found.filter(factor="world"), stats.ttest_1samp((c + d - a - b) / 2, 0))
    assert_is(found.filter(factor=name), stats.ttest_1samp((b + d - a - c) / 2, 0))
    assert_is(found.filter(factor=f"world × {name}"), stats.ttest_1samp(d - c - b + a, 0))
    assert found["p_adjusted"].min() == pytest.approx(min(3 * found["p"].min(), 1))


def test_holm_steps_down_and_skips_nulls():
    adjusted = pl.DataFrame({"p": [0.04, None, 0.01, 0.03, 0.5]}).select(holm(pl.col("p")))
    assert adjusted.to_series().to_list() == pytest.approx([0.09, None, 0.04, 0.09, 0.5])


def test_only_prompts_read_on_both_sides_count():
    hardest = np.where(VALUES[0] < np.sort(VALUES[0])[3], np.nan, VALUES[0])
    found = contrasts([cell(VALUES[0], world="closed"), cell(hardest, world="open")], WORLD)
    assert found.select("difference", "p", "n_units").row(0) == (pytest.approx(0), 1, 9)


def test_a_small_cell_counts_for_little():
    cells = [
        cell(np.full(size, effect * (world == "open")), world=world, first=first, tone=tone)
        for tone, size, effect, first in (("a", 98, 0.0, 0), ("b", 2, 1.0, 100))
        for world in WORLD["world"]
    ]
    found = contrasts(cells, WORLD | {"tone": ["a", "b"]})
    assert found.filter(factor="world")["difference"].item() == pytest.approx(0.02)


def test_cells_that_a_factor_does_not_reach_are_left_out_of_its_contrasts():
    cells = [
        cell(VALUES[0] + (world == "open" and style == "direct"), world=world, style=style)
        for world in WORLD["world"]
        for style in ("cot", "direct")
    ]
    book = {"added": ["world"], "inert": {"world": [{"style": "cot"}]}}
    found = contrasts(cells, WORLD | {"style": ["cot", "direct"]}, **book)
    assert found.select("factor", "baseline", "difference").rows() == [
        ("world", "closed", pytest.approx(1)),
        ("style", "direct", pytest.approx(-0.5)),
    ]


def test_efforts_are_set_against_the_least_of_their_family():
    efforts = ["high", "low", None, "low"]
    cells = [
        cell(row, agent=f"{family}@{effort}", family=family, **({"effort": effort} if effort else {}))
        for row, family, effort in zip(VALUES, "aaab", efforts, strict=True)
    ]
    found = contrasts(cells, {})
    assert found.select("agent", "factor", "level", "baseline").rows() == [
        ("a@high", "effort", "high", "low"),
        ("a@None", "effort", "default", "low"),
    ]
    assert_is(found.head(1), stats.ttest_rel(VALUES[0], VALUES[1]))


@pytest.mark.parametrize(("units", "p"), [(1, None), (3, 0.25), (12, 0.5**11)])
def test_equal_differences_are_tested_by_their_signs(units, p):
    found = contrasts([cell(np.zeros(units), world="closed"), cell(np.ones(units), world="open")], WORLD)
    assert found["p"].item() == p and (found["difference_lo"].item() is None) == (units < 12)


def test_a_sampled_factor_splits_nothing_and_its_variation_widens_every_interval():
    def widths(variation):
        cells = [
            cell(VALUES[side] + side * variation * shift, world=world, wording=str(shift))
            for side, world in enumerate(WORLD["world"])
            for shift in (-1, 0, 1)
        ]
        frames, _ = analysed(cells, WORLD, sampled={"wording": ["-1", "0", "1"]})
        [mean] = frames["metrics"].filter(world="open").select(pl.col("mean_hi") - pl.col("mean"))
        return mean.item(), frames["contrasts"]["se"].item()

    (steady_mean, steady), (varied_mean, varied) = widths(0), widths(2)
    assert steady_mean == pytest.approx(stats.t.ppf(0.975, 11) * stats.sem(VALUES[1]), rel=1e-4)
    assert varied_mean > 3 * steady_mean and varied**2 == pytest.approx(steady**2 + 4 / 3)


def test_no_effect_is_said_with_its_interval():
    _, report = analysed([cell(VALUES[0], world="closed"), cell(VALUES[1], world="open")], WORLD)
    assert report.findings[0].startswith("Changing world has no clear effect on the mean answer.")
    assert "95% interval" in report.findings[0]


def test_the_report_states_and_draws_a_known_effect(tmp_path):
    parameters = {"b": 0.05, "when": {"world": {"open": {"b": 0.4}}}}
    config = {
        "study": "collider",
        "conditions": {"content": "story", "load": "plain", "style": "direct"},
        "factors": {"world": WORLD["world"], "wording": ["a", "b", "c"], "persona": ["teacher", "nurse"]},
        "sampled": ["wording", "persona"],
        "system": "You are a {persona}.",
        "instructions": "{world} {wording}",
        "agents": [{"provider": "simulated", "model": "normative", "parameters": parameters}],
        "analysis": {"resamples": 100},
    }
    results = causalrun.batch(config, out=tmp_path, quiet=True)
    found = results.frames["contrasts"].filter(pl.col("p_adjusted") < 0.05)
    assert found.filter(measure="bacs")["difference"].item() == pytest.approx(-0.35, abs=0.02)
    assert "mv_signed" not in found["measure"]
    assert results.findings[0].startswith(
        "With world “open” rather than “closed”, explaining away (EA) is 0.2"
    )
    assert (tmp_path / "figures/effect_world.svg").exists()
