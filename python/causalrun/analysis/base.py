"""What an analysis is, and what it is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, Generic, NamedTuple, TypeAlias, TypeVar

from pydantic import Field

from causalrun.analysis.selection import Selection
from causalrun.core.codebook import Codebook
from causalrun.core.labels import HUMANS as HUMANS
from causalrun.core.settings import Number
from causalrun.tables.settings import TableSettings

if TYPE_CHECKING:
    import polars as pl

    from causalrun.report.blocks import Report

OptionsT = TypeVar("OptionsT", bound="Options", covariant=True)
Frames: TypeAlias = "dict[str, pl.DataFrame]"
"""Results by file name. A study's always have `metrics`."""


class Options(Selection, TableSettings):
    """A study's keys under `analysis:`. Changing them never costs a call.

    Examples
    --------
    >>> class Trimmed(Options):
    ...     trim: float = 0.1
    >>> Trimmed(trim=0.2).trim
    0.2
    """

    def check(self, *, codebook: Codebook | None = None) -> None:
        """Raises InputError for what would stop the analysis, before any money is spent."""


@dataclass(frozen=True)
class Context(Generic[OptionsT]):
    """What an analysis is given besides the judgments."""

    options: OptionsT
    seed: int = 0
    progress: Callable[[int, int], None] | None = None
    """Told the steps done and the steps in all, during long work."""
    codebook: Codebook = field(default_factory=Codebook)

    @property
    def as_published(self) -> bool:
        """Whether the source paper's own tests are wanted, in a study that has that option."""
        return bool(getattr(self.options, "as_published", False))

    def cell(self, *own: str) -> list[str]:
        """The columns that set a cell apart: those given, and then every other factor."""
        return list(dict.fromkeys([*own, *self.codebook.factors]))


class Measure(NamedTuple):
    """What a sentence calls a measure, and the values that it can take."""

    title: str
    low: float = -inf
    high: float = inf


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """One step from judgments to results. A study lists several, and each part of one is optional.

    Parameters
    ----------
    tables : function of (judgments, context)
        Gives polars frames by file name. Judgments may have any status: too few answers give nulls, never
        an error.
    units : function of (judgments, context)
        Gives each headline measure as a mean of independent units, with the columns `agent`, `cell` (a
        label), `measure`, `unit` (text) and `value`, and a column for whatever else sets a cell apart.
        Contrasts between levels and comparisons of runs are computed from it, and pair the units that
        have the same name. An optional column `story` groups units, for intervals that hold for new stories.
    report : function of (frames, judgments, context)
        Gives its part of the report. The first analysis gives the title and the summary.
    knows_factors : bool
        False, the default, means that the functions need not know of the user's factors or of turns:
        they are called once for each combination of levels, and the results are joined.
        The levels of a sampled factor always arrive together, like repeats.
    measures : dict of Measure
        The measures of `units`, in the order in which the report speaks of them.
    question : list of str
        The columns that name one prompt at every level of the study's own factors.
    apart : list of str
        The columns that a contrast never averages over.
    profiles : function of (judgments, context)
        Gives a row for each answer, with the columns of `units` but `task` in place of `measure`, and with
        `variant`, the version of the story. Domains, agents and runs are then compared on all tasks at once.
    spread : list of str
        The measures whose variation over an agent's cells gives the table `robustness`.
    derived : function of (metrics, context)
        Gives `metrics` again, with the columns that follow from its final intervals.
    thread_safe : bool
        Whether `tables`, `units` and `profiles` may run at the same time, which is quicker.

    Examples
    --------
    >>> import polars as pl
    >>> def means(judgments, context):
    ...     return {"metrics": judgments.group_by("agent").agg(pl.col("judgment").mean())}
    >>> analysis = Analysis(tables=means)
    >>> analysis.tables(pl.DataFrame({"agent": "a", "judgment": [20, 40]}), None)["metrics"].row(0)
    ('a', 30.0)
    """

    tables: Callable[[pl.DataFrame, Context[Any]], Frames] | None = None
    units: Callable[[pl.DataFrame, Context[Any]], pl.DataFrame] | None = None
    report: Callable[[Frames, pl.DataFrame, Context[Any]], Report] | None = None
    knows_factors: bool = False
    measures: Mapping[str, Measure] = field(default_factory=dict)
    question: Sequence[str] = ("item",)
    apart: Sequence[str] = ()
    profiles: Callable[[pl.DataFrame, Context[Any]], pl.DataFrame] | None = None
    spread: Sequence[str] = ()
    derived: Callable[[pl.DataFrame, Context[Any]], pl.DataFrame] | None = None
    thread_safe: bool = False

    @classmethod
    def in_package(cls, package: str, **others: Any) -> Analysis:
        """From `analyze` and `units` in a package's `analysis.py`, and `build` in its `report.py`."""
        return cls(
            tables=deferred(f"{package}.analysis:analyze"),
            units=deferred(f"{package}.analysis:units"),
            report=deferred(f"{package}.report:build"),
            **others,
        )


def deferred(target: str) -> Callable[..., Any]:
    """The function `module:name`, imported when first called, so that no call to a model waits for polars."""
    return lambda *arguments: resolve_name(target)(*arguments)


class ScoreOptions(Options):
    tolerance: Annotated[Number, Field(ge=0)] | None = None
    """How far a number may lie from the gold value and still be right."""


ACCURACY = Analysis(
    tables=deferred("causalrun.analysis.scores:analyze"),
    units=deferred("causalrun.analysis.scores:units"),
    report=deferred("causalrun.analysis.scores:build"),
)
"""For any study: accuracy if its items have the fact `gold`, and otherwise a summary of the answers."""
