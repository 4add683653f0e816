"""What an analysis is, and what it is given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeAlias, TypeVar

from pydantic import Field

from causalrun.core.codebook import Codebook
from causalrun.core.settings import Number, Settings, Several

if TYPE_CHECKING:
    import polars as pl

    from causalrun.report.blocks import Report

OptionsT = TypeVar("OptionsT", bound="Options", covariant=True)
Frames: TypeAlias = "dict[str, pl.DataFrame]"
"""Results by file name. A study's always have `metrics`."""

HUMANS = "humans"


class Options(Settings):
    """A study's keys under `analysis:`. Changing them never costs a call."""

    def check(self, *, imported: bool = False) -> None:
        """Raises InputError for what would stop the analysis, before any money is spent.

        `imported` tells whether a user's own table is among the sources.
        """


class TableOptions(Options):
    """For a study that reads users' tables: what their further columns are."""

    factors: Several[str] = Field(default_factory=list)
    sampled: Several[str] = Field(default_factory=list)
    ignore: Several[str] = Field(default_factory=list)


@dataclass(frozen=True)
class Context(Generic[OptionsT]):
    """What an analysis is given besides the judgments."""

    options: OptionsT
    seed: int = 0
    progress: Callable[[int, int], None] | None = None
    """Told the steps done and the steps in all, during long work."""
    codebook: Codebook = field(default_factory=Codebook)

    def cell(self, *own: str) -> list[str]:
        """The columns that set a cell apart: those given, and then every other factor."""
        return list(dict.fromkeys([*own, *self.codebook.factors]))


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """One step from judgments to results. A study lists several, and each part of one is optional.

    Parameters
    ----------
    tables : function of (judgments, context)
        Gives polars frames by file name. Judgments may have any status: too few answers give nulls, never
        an error.
    units : function of (judgments, context)
        Gives each headline measure as a mean of independent units, with the columns `agent`, `cell` (text),
        `measure`, `unit` (text) and `value`, and the study's own factors. Contrasts between levels and
        comparisons of runs are computed from it.
    report : function of (frames, judgments, context)
        Gives its part of the report. The first analysis gives the title and the summary.
    knows_factors : bool
        False, the default, means that the functions need not know of the user's factors or of turns:
        they are called once for each combination of levels, and the results are joined.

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

    @classmethod
    def in_package(cls, package: str, *, knows_factors: bool = False) -> Analysis:
        """From `analyze` and `units` in a package's `analysis.py`, and `build` in its `report.py`."""
        return cls(
            tables=deferred(f"{package}.analysis:analyze"),
            units=deferred(f"{package}.analysis:units"),
            report=deferred(f"{package}.report:build"),
            knows_factors=knows_factors,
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
