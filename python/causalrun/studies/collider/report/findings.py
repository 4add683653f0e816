"""The plain sentences that open each section, computed from the data."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from causalrun.report.cells import number, p_value
from causalrun.studies.collider.report.view import FIRST_REASON, STYLE_ORDER, View, style_phrase

GOOD_FIT = 0.9
STRONG_EA, SMALL_MV = 0.3, 0.05
"""What Dettki, Wu and Rehder call normative."""
LEVEL = 0.05


def alignment(view: View) -> str:
    cells = view.shown.drop_nulls("spearman")
    if cells.is_empty():
        return (
            "Alignment with people could not be measured. It needs answers that vary, on stories that people "
            "also judged."
        )
    best, worst = _extremes(cells, "spearman")
    if _same(best, worst, "spearman"):
        return f"{_who(cells)} judgments correlate with people's at ρ = {number(best['spearman'], 3)}."

    def named(cell: dict[str, Any]) -> str:
        style = f" with {style_phrase(cell['style'])}" if len(view.styles) > 1 else ""
        return f"{cell['agent']}{style} at ρ = {number(cell['spearman'], 3)}"

    ranked = cells.sort(STYLE_ORDER, "style", -pl.col("spearman"), maintain_order=True)
    leaders = [named(cell) for cell in ranked.unique("style", keep="first", maintain_order=True).to_dicts()]
    if cells["agent"].n_unique() == 1:
        return f"The judgments closest to people's come from {named(best)}, the furthest from {named(worst)}."
    verb = "is" if len(leaders) == 1 else "are"
    return f"Closest to people {verb} {listed(leaders)}. Furthest is {named(worst)}."


def fit(view: View) -> str:
    cells = view.headline.drop_nulls("loocv_r2")
    if cells.is_empty():
        reasons = view.headline.select(FIRST_REASON.drop_nulls().unique(maintain_order=True)).to_series()
        return " ".join(["No model could be tested on held-out tasks.", *reasons.head(2)])
    good = _count(cells, pl.col("loocv_r2") >= GOOD_FIT)
    return (
        f"A small causal model predicts held-out tasks well (LOOCV R² of {GOOD_FIT} or more) for {good}"
        f"{_styled(view)}. {_range(view, cells, 'loocv_r2', 'LOOCV R²')}"
    )


def rules(view: View) -> str:
    cells = view.headline.drop_nulls("bacs")
    if cells.is_empty():
        return "No agent has a fit with a causal strength and a leak, so there is no BACS to report."
    if (people := view.people.get("bacs")) is None:
        return _range(view, cells, "bacs", "BACS")
    # People's value is uncertain too, so "clearly" takes two intervals that lie apart.
    highest = view.people.get("bacs_hi")
    clearly = highest is not None and cells["bacs_lo"].count() > 0
    stricter = _count(cells, pl.col("bacs_lo") > highest if clearly else pl.col("bacs") > people)
    return (
        f"Rule-following is {'clearly ' * clearly}stricter than people's for {stricter}"
        f"{_styled(view)}. {_range(view, cells, 'bacs', 'BACS')}"
    )


def biases(view: View) -> str:
    ea, mv = view.headline.drop_nulls("ea"), view.headline.drop_nulls("mv")
    parts = []
    if ea.height:
        strong = _count(ea, pl.col("ea") > STRONG_EA)
        parts.append(
            f"Explaining away is strong (EA above {STRONG_EA}) for "
            f"{strong}{_styled(view)}{_people(view, 'ea', 'EA')}."
        )
    if mv.height:
        violating = _count(mv, pl.col("mv") > SMALL_MV + 1e-9)
        parts.append(
            f"The independence of the causes is violated (MV above {SMALL_MV}) by "
            f"{violating}{_people(view, 'mv', 'MV')}."
        )
    return " ".join(parts) or "No agent answered the tasks that measure these two biases."


def screening_off(view: View) -> str:
    """The Markov condition on a fork or a chain, where it is tasks VI and VIII that should agree."""
    cells = view.headline.drop_nulls("ea")
    if cells.is_empty():
        return "No agent answered the tasks that test the Markov condition."
    violating = _count(cells, pl.col("ea").abs() > SMALL_MV + 1e-9)
    return (
        "There is nothing to explain away in this graph. The Markov condition is violated (tasks VIII and "
        f"VI differ by more than {SMALL_MV}) by {violating}{_styled(view)}"
        f"{_people(view, 'ea', 'difference')}."
    )


def robustness(ranked: pl.DataFrame) -> str:
    if ranked.is_empty():
        return "No agent has fits in two conditions, so robustness could not be measured."
    # An agent that met few conditions had few chances to stray.
    least = (ranked["n_cells"].sort()[-1] + 1) // 2
    tested = ranked.filter(pl.col("n_cells") >= least)
    worst, best = _extremes(tested, "spread")
    if _same(best, worst, "spread"):
        return f"{_who(tested)} spread over conditions is {number(best['spread'], 3)}, where 0 is no change."
    among = f"Of the agents fitted in {least} or more cells, the" if tested.height < ranked.height else "The"
    return (
        f"{among} steadiest over conditions is {best['agent']}, with a spread of "
        f"{number(best['spread'], 3)}. The least steady is {worst['agent']}, with "
        f"{number(worst['spread'], 3)}."
    )


def domains(view: View) -> str | None:
    cells = view.headline.drop_nulls("domain_p_adjusted").sort("domain_p_adjusted", "domain_p")
    if cells.is_empty():
        return None
    lowest = cells.row(0, named=True)
    differing = _count(cells, pl.col("domain_p_adjusted") < LEVEL)
    return (
        f"Judgments differ between domains for {differing}{_styled(view)}. "
        f"The lowest adjusted p is {p_value(lowest['domain_p_adjusted'])}, for {lowest['agent']}."
    )


def listed(names: Sequence[str], most: int = 6) -> str:
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join([", ".join(shown[:-1]), shown[-1]] if len(shown) > 1 else shown)


def _range(view: View, cells: pl.DataFrame, column: str, name: str) -> str:
    best, worst = _extremes(cells, column)
    baseline = _people(view, column, name)
    if _same(best, worst, column):
        return f"{_who(cells)} {name} is {number(best[column], 3)}{baseline}."
    return (
        f"{name} runs from {number(worst[column], 3)} for {worst['agent']} to {number(best[column], 3)} for "
        f"{best['agent']}{baseline}."
    )


def _extremes(cells: pl.DataFrame, column: str) -> tuple[dict[str, Any], dict[str, Any]]:
    ranked = cells.sort(column, descending=True, maintain_order=True)
    return ranked.row(0, named=True), ranked.row(-1, named=True)


def _same(first: dict[str, Any], second: dict[str, Any], column: str) -> bool:
    return number(first[column], 3) == number(second[column], 3)


def _who(cells: pl.DataFrame) -> str:
    return f"For {cells['agent'][0]}, the" if cells["agent"].n_unique() == 1 else "For every agent, the"


def _count(cells: pl.DataFrame, condition: pl.Expr) -> str:
    hits = cells.filter(condition).height
    if cells.height == 1:
        return str(cells["agent"][0]) if hits else "no agent"
    share = "all" if hits == cells.height else f"{hits:,} of" if hits else "none of the"
    return f"{share} {cells.height:,} agents".replace("all 2 ", "both ")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _people(view: View, column: str, name: str) -> str:
    value = view.people.get(column)
    return "" if value is None else f"; people's {name} is {number(value, 3)}"


def _styled(view: View) -> str:
    return f" with {style_phrase(view.main['style'])}" if len(view.styles) > 1 else ""
