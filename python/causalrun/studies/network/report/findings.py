"""What ratings show, in plain sentences. Each gives a size with its interval, and spells out its measure."""

import polars as pl

from causalrun.analysis.estimates import LEVEL
from causalrun.analysis.stats import benjamini_hochberg
from causalrun.report.cells import number
from causalrun.report.words import estimate, named, spanned, who
from causalrun.studies.network.metrics import NEGLIGIBLE
from causalrun.studies.network.report.view import View

FIRST_REASON = pl.col("reason").str.replace(r"\. .*", ".")
"""Why a cell has no fit. The sentences after the first only follow from it."""


def closeness(view: View) -> str | None:
    cells = view.headline.drop_nulls("distance").sort("distance", maintain_order=True)
    if cells.is_empty():
        return None
    text = f"The distance from people's mean ratings, on a scale from 0 to 1, {spanned(cells, 'distance')}."
    nearest = cells.row(0, named=True)
    if len(cells) > 1 and nearest["distance_hi"] is not None:
        level = cells[1:].filter(pl.col("distance_lo") <= nearest["distance_hi"])
        text += f" So {nearest['agent']} is the closest to people"
        text += f", though not clearly closer than {named(level, 'other agents')}." if level.height else "."
    if (textbook := nearest.get("distance_textbook")) is not None:
        text += f" A textbook causal model lies at {number(textbook)}."
    return text


def fit(view: View) -> str | None:
    cells = view.headline.drop_nulls("loocv_r2")
    if cells.is_empty():
        return None
    text = (
        "The share of the variation between questions that a small causal model predicts, for questions "
        f"that it was not fitted to (LOOCV R²), {spanned(cells, 'loocv_r2')}{_people(view, 'loocv_r2')}."
    )
    if "misfit_p" in cells and (tested := cells.drop_nulls("misfit_p")).height:
        misfit = benjamini_hochberg(pl.col("misfit_p")) < LEVEL
        text += (
            f" For {who(tested, misfit)}, the ratings depart from that model by more than noise explains."
            if tested.filter(misfit).height
            else " No agent's ratings clearly depart from that model."
        )
    return text


def rules(view: View) -> str | None:
    cells = view.headline.drop_nulls("bacs")
    if cells.is_empty():
        return None
    return (
        "Rule-following (BACS), which is 1 when the stated causes are taken as certain and as the only ones, "
        f"{spanned(cells, 'bacs')}{_people(view, 'bacs')}.{_versus_people(view, 'bacs')}"
    )


def explaining_away(view: View) -> str | None:
    cells = view.headline.drop_nulls("ea")
    if cells.is_empty():
        return None
    text = (
        "Explaining away (EA), the fall in belief in one cause once another accounts for the effect, "
        f"{spanned(cells, 'ea')}{_people(view, 'ea')}."
    )
    if (norms := cells["ea_normative"].drop_nulls()).len():
        low, high = (number(value) for value in norms.sort().gather([0, -1]))
        text += (
            " Exact reasoning from the stated numbers, or else from an agent's own fitted ones, would give "
        )
        text += f"{low if low == high else f'{low} to {high}'}."
    return text + _above_zero(cells, "ea") + _versus_people(view, "ea")


def markov(view: View, measure: str = "mv_signed") -> str | None:
    """On a fork or a chain, the questions that should agree are those of `ea`."""
    cells = view.headline.drop_nulls(measure)
    if cells.is_empty():
        return None
    name = (
        "The Markov violation (MV)" if measure == "mv_signed" else "The Markov violation (task VIII less VI)"
    )
    text = (
        f"{name}, the change in a rating with a fact that should make no difference, "
        f"{spanned(cells, measure)}{_people(view, measure)}."
    )
    if (tested := cells.drop_nulls(f"{measure}_lo")).height:
        above, below = pl.col(f"{measure}_lo") > 0, pl.col(f"{measure}_hi") < 0
        sides = [
            f"{word} 0 for {who(tested, side)}"
            for word, side in (("above", above), ("below", below))
            if tested.filter(side).height
        ]
        text += f" It is clearly {', and '.join(sides)}." if sides else " No agent clearly differs from 0."
        if "violation" in tested and tested.filter(none := pl.col("violation") == "none").height:
            text += f" It is shown to be under {NEGLIGIBLE} in size for {who(tested, none)}."
    return text


def _people(view: View, name: str) -> str:
    return "" if view.people.get(name) is None else f"; for people it is {estimate(view.people, name)}"


def _above_zero(cells: pl.DataFrame, name: str) -> str:
    tested = cells.drop_nulls(f"{name}_lo")
    return f" It is clearly above 0 for {who(tested, pl.col(f'{name}_lo') > 0)}." if tested.height > 1 else ""


def _versus_people(view: View, name: str) -> str:
    """From the test of each agent against people, which allows for the error of both."""
    tests = view.rows_of("versus_people", view.headline)
    if tests.is_empty() or (tests := tests.filter(measure=name).drop_nulls("p_adjusted")).is_empty():
        return ""
    if tests["agent"].is_duplicated().any():  # An agent has a test on each of its networks.
        return ""
    clear, difference = pl.col("p_adjusted") < LEVEL, pl.col("difference")
    sides = {"higher": clear & (difference > 0), "lower": clear & (difference < 0)}
    found = {word: who(tests, side) for word, side in sides.items() if tests.filter(side).height}
    if not found:
        return " No agent clearly differs from people in this."
    first, *second = found.items()
    text = f" It is clearly {first[0]} than people's for {first[1]}"
    text += "".join(f", and {word} for {agents}" for word, agents in second)
    if "difference_lo_new" not in tests or not tests["difference_lo_new"].count():
        return f"{text}."
    lasting = clear & ((pl.col("difference_lo_new") > 0) | (pl.col("difference_hi_new") < 0))
    held, of = tests.filter(lasting).height, tests.filter(clear).height
    if held in (0, of):
        return (
            f"{text}. "
            + ("That should hold" if held else "It is not settled whether that holds")
            + " for new stories."
        )
    return f"{text}. For {held:,} of these {of:,}, that should hold for new stories too."
