"""What a report is made of. All text is plain: each output format does its own escaping."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import matplotlib.figure
    import polars as pl


@dataclass(frozen=True)
class Table:
    """Columns `NAME_lo` and `NAME_hi` show as the interval of `NAME`."""

    name: str
    """The stem of its file in `tables/`. A table with the name of a figure is folded away on the page."""
    caption: str
    frame: pl.DataFrame
    headings: Mapping[str, str] = field(default_factory=dict)
    """Headings for the columns whose names would not do."""


@dataclass(frozen=True)
class Figure:
    name: str
    """The stem of its files in `figures/`."""
    caption: str
    draw: Callable[[], matplotlib.figure.Figure]
    """Called under the shared plot style."""


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    """The finding, in a plain sentence computed from the data."""
    blocks: Sequence[Table | Figure | str | None] = ()
    """None, which a plot with nothing to show returns, is left out."""


@dataclass(frozen=True)
class Report:
    title: str
    summary: Table
    """Opens the page, and is printed in the terminal, so it has few columns."""
    sections: Sequence[Section]
    methods: str
