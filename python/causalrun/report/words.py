"""Small parts of the sentences in reports."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from causalrun.report.cells import number

MOST_NAMED = 3


def listed(names: Sequence[str], most: int | None = None) -> str:
    """
    >>> listed(["a", "b", "c"]), listed(["a", "b", "c", "d"], most=2)
    ('a, b and c', 'a, b and 2 more')
    """
    shown = [*names[:most], f"{len(names) - most:,} more"] if most and len(names) > most else list(names)
    return " and ".join([", ".join(shown[:-1]), shown[-1]] if len(shown) > 1 else shown)


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def estimate(row: Mapping[str, Any], name: str, *, spelled: bool = False) -> str:
    """A value with its interval, if it has one. `spelled` is for the first in a sentence.

    >>> estimate({"ea": 0.1, "ea_lo": -0.02, "ea_hi": 0.22}, "ea", spelled=True)
    '0.10 (95% interval −0.02 to 0.22)'
    """
    value, low, high = (row.get(name + end) for end in ("", "_lo", "_hi"))
    if low is None or high is None:
        return number(value)
    decimals = 3 if high - low < 0.02 else 2
    ends = f"{number(low, decimals)} to {number(high, decimals)}"
    return f"{number(value, decimals)} ({'95% interval ' * spelled}{ends})"


def spanned(cells: pl.DataFrame, name: str) -> str:
    """The verb and the rest of a sentence whose subject is a measure."""
    ranked = cells.sort(name, maintain_order=True)
    low, high = ranked.row(0, named=True), ranked.row(-1, named=True)
    first = f"{estimate(low, name, spelled=True)} for {low['agent']}"
    return (
        f"is {first}"
        if len(cells) == 1
        else f"runs from {first} to {estimate(high, name)} for {high['agent']}"
    )


def who(cells: pl.DataFrame, condition: pl.Expr) -> str:
    """The agents that meet a condition, by name if they are few."""
    hits = cells.filter(condition)
    if hits.is_empty():
        return "no agent"
    if len(hits) == len(cells) > 1:
        return "both agents" if len(hits) == 2 else f"all {len(hits):,} agents"
    return named(hits, f"of {len(cells):,} agents")


def named(cells: pl.DataFrame, otherwise: str) -> str:
    return listed(cells["agent"].to_list()) if len(cells) <= MOST_NAMED else f"{len(cells):,} {otherwise}"
