"""What a report is made of. All text is plain: each output format does its own escaping."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TYPE_CHECKING, TypeVar, cast

if TYPE_CHECKING:
    import matplotlib.figure
    import polars as pl

BlockT = TypeVar("BlockT")


@dataclass(frozen=True)
class Table:
    """Columns `NAME_lo` and `NAME_hi` show as the interval of `NAME`.

    `NAME_lo_new` and `NAME_hi_new` show beside it, as the wider interval that holds for new materials.
    """

    name: str
    """The stem of its file in `tables/`. A table with the name of a figure is folded away on the page."""
    caption: str
    frame: pl.DataFrame
    headings: Mapping[str, str] = field(default_factory=dict)
    """Headings for the columns whose names would not do."""


@dataclass(frozen=True)
class Figure:
    """A picture with its caption. The functions in `causalrun.report.plots` make these."""

    name: str
    """The stem of its files in `figures/`."""
    caption: str
    draw: Callable[[], matplotlib.figure.Figure]
    """Called under the shared plot style."""


@dataclass(frozen=True)
class Quote:
    """Text that is shown as it is, with its line breaks, such as an example prompt."""

    text: str
    caption: str = ""


@dataclass(frozen=True)
class Section:
    """A question, its answer, and the evidence."""

    title: str
    lead: str
    """The finding, in a plain sentence computed from the data."""
    blocks: Sequence[Table | Figure | Quote | str | None] = ()
    """None, which a plot with nothing to show returns, is left out."""


@dataclass(frozen=True)
class Report:
    """A whole page, or one analysis's part of it."""

    title: str = ""
    summary: Table | None = None
    """Follows the findings on the page and is printed in the terminal, so it has few columns."""
    sections: Sequence[Section] = ()
    methods: str | Sequence[str | Quote] = ()
    """Paragraphs and quotations. In a single text, an empty line parts the paragraphs."""
    findings: Sequence[str] = ()
    """A few plain sentences, which open the page and are printed in the terminal."""
    references: Sequence[str] = ()
    """The works that the methods cite, in full."""

    @property
    def paragraphs(self) -> list[str | Quote]:
        """The methods as a list."""
        parts = self.methods.split("\n\n") if isinstance(self.methods, str) else self.methods
        return [part for part in parts if part]

    @property
    def blocks(self) -> list[Table | Figure]:
        """Every table and figure, in the order of the page."""
        blocks = [self.summary, *(block for section in self.sections for block in section.blocks)]
        return [block for block in blocks if isinstance(block, Table | Figure)]


def merge(reports: Iterable[Report]) -> Report:
    """One report from the parts that several analyses give.

    The first title and the first summary stand for the whole, and a later summary opens its own part.
    A finding, paragraph or reference that comes twice is kept once. A table or figure whose name an
    earlier part has taken becomes `NAME_2`, so that no file replaces another.

    Examples
    --------
    >>> parts = [Report("Colliders", methods="We asked."), Report(methods=["We asked.", "We tested."])]
    >>> whole = merge(parts)
    >>> whole.title, whole.methods
    ('Colliders', ['We asked.', 'We tested.'])
    """
    whole = Report()
    for report in reports:
        part = _renamed(report, {block.name for block in whole.blocks})
        sections = list(part.sections)
        if whole.summary and part.summary and part.summary.name not in {b.name for b in part.blocks[1:]}:
            first, *rest = sections or [Section(part.title, "")]
            sections = [replace(first, blocks=[part.summary, *first.blocks]), *rest]
        whole = Report(
            whole.title or part.title,
            whole.summary or part.summary,
            [*whole.sections, *sections],
            list(dict.fromkeys([*whole.paragraphs, *part.paragraphs])),
            list(dict.fromkeys([*whole.findings, *part.findings])),
            list(dict.fromkeys([*whole.references, *part.references])),
        )
    return whole


def _renamed(report: Report, taken: set[str]) -> Report:
    used = taken | {block.name for block in report.blocks}

    def rename(block: BlockT) -> BlockT:
        if isinstance(block, Table | Figure) and block.name in taken:
            name = next(name for number in count(2) if (name := f"{block.name}_{number}") not in used)
            return cast(BlockT, replace(block, name=name))
        return block

    sections = [replace(section, blocks=list(map(rename, section.blocks))) for section in report.sections]
    return replace(report, summary=rename(report.summary), sections=sections)
