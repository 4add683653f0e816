"""From a frame to what a plot shows: its levels, its estimates and their range."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple, TypeAlias

import polars as pl
import polars.selectors as cs

Span: TypeAlias = tuple[float, float]
Reference: TypeAlias = float | tuple[float | None, float | None, float | None] | None
"""A value to draw a line at, or a value and the two ends of its interval."""

MOST_ROWS, MOST_SERIES, MOST_PANELS = 100, 8, 40
_BOUNDS = {"low": "_lo", "high": "_hi", "low_new": "_lo_new", "high_new": "_hi_new"}


def levels(frame: pl.DataFrame, column: str | None) -> list[Any]:
    """A column's values in order of appearance, or an Enum's own. No column gives one nameless level."""
    if not column:
        return [""]
    found = frame[column].unique(maintain_order=True)
    return (found.sort() if found.dtype == pl.Enum else found).to_list()


def places(frame: pl.DataFrame, column: str, order: Sequence[Any]) -> pl.Series:
    """Where each row's value of `column` stands in `order`."""
    index = {level: place for place, level in enumerate(order)}
    return pl.Series([index[level] for level in frame[column]], dtype=pl.Int64)


def cut(frame: pl.DataFrame, caption: str, most: Mapping[str | None, int]) -> tuple[pl.DataFrame, str]:
    """Keeps the first levels of each column, and adds to the caption what was left out."""
    for column, limit in most.items():
        if column and len(found := levels(frame, column)) > limit:
            frame = frame.filter(pl.col(column).is_in(found[:limit], nulls_equal=True))
            caption += f" Only the first {limit} of {len(found):,} are shown (by {column.replace('_', ' ')})."
    return frame, caption


def known(frame: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """The rows that have a finite number in any of `columns`."""
    return frame.filter(pl.any_horizontal(cs.by_name(columns).cast(pl.Float64).is_finite()))


def estimates(frame: pl.DataFrame, column: str, keys: Mapping[str, str | None]) -> pl.DataFrame:
    """The rows where `column` is known: the renamed `keys`, `value`, `low`, `high`, `low_new`, `high_new`."""
    named = {name: pl.col(source) if source else pl.lit("") for name, source in keys.items()}
    numbers = {
        name: (pl.col(column + end) if column + end in frame else pl.lit(None))
        .cast(pl.Float64)
        .fill_nan(None)
        for name, end in ({"value": ""} | _BOUNDS).items()
    }
    return known(frame, column).select(**named, **numbers)


def explain_intervals(caption: str, *points: pl.DataFrame) -> str:
    if any(part["low_new"].count() for part in points):
        caption += " The darker interval holds for these materials, and the paler one for new materials."
    return caption


def reference_values(reference: Reference) -> list[float]:
    """Nothing, the value alone, or the value and its interval."""
    given = reference if isinstance(reference, tuple) else (reference,)
    values = list(takewhile(lambda value: value is not None and math.isfinite(value), given))
    return [float(value or 0) for value in (values if len(values) == 3 else values[:1])]


def span(values: Iterable[float | None], limits: Span | None = None) -> Span:
    """A range that holds `limits` and every value, with a little room at each end."""
    known = [value for value in [*values, *(limits or ())] if value is not None and math.isfinite(value)]
    low, high = min(known, default=0), max(known, default=1)
    room = 0.04 * (high - low) if high - low > 1e-6 else max(0.1, 0.1 * abs(high))
    return low - room, high + room


def span_of(points: pl.DataFrame, reference: Reference, limits: Span | None) -> Span:
    """One wild interval must not squeeze all the estimates together, so it may run off the scale."""
    values = [*points["value"], *reference_values(reference)]
    low, high = span(values, limits)
    reach = max(high - low, 0.5)
    bounds = pl.concat([points[name] for name in _BOUNDS]).clip(low - reach, high + reach)
    return span([*values, *bounds], limits)


class Panel(NamedTuple):
    title: str
    points: pl.DataFrame
    reference: Reference
    span: Span


def split(
    frame: pl.DataFrame,
    values: Mapping[str, str],
    keys: Mapping[str, str | None],
    reference: Reference | Mapping[str, Reference],
    limits: Span | None,
) -> list[Panel]:
    """A panel for each of `values` (column: title) and level of the key `panel`. A column has one scale."""
    panels = []
    for column, title in values.items():
        points = estimates(frame, column, keys)
        line = reference.get(column) if isinstance(reference, Mapping) else reference
        scale = span_of(points, line, limits)
        for (level,), part in points.group_by("panel", maintain_order=True):
            heading = title if not keys["panel"] else str(level) if len(values) == 1 else f"{title}: {level}"
            panels.append(Panel(heading, part, line, scale))
    return panels
