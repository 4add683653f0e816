"""The questions that every study answers. Nothing else in the program knows one study from another."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar

from causalrun.analysis.base import HUMANS, Context, Frames
from causalrun.core.errors import InputError
from causalrun.core.items import Fact, Item
from causalrun.core.settings import Settings
from causalrun.design.reasoners import Reasoner

if TYPE_CHECKING:
    import polars as pl

    from causalrun.report.blocks import Report

__all__ = ["HUMANS", "Context", "Frames", "Reasoner", "Study"]

DesignT = TypeVar("DesignT", bound=Settings)
OptionsT = TypeVar("OptionsT", bound=Settings)


class Study(ABC, Generic[DesignT, OptionsT]):
    design: type[DesignT]
    """The study's own top-level config keys: what to ask."""
    options: type[OptionsT]
    """The keys under `analysis:`: how to read and analyse. Changing them never costs a call."""
    reasoners: ClassVar[Mapping[str, Reasoner]]
    """Simulated agents, by the name that `model:` gives."""
    facts: ClassVar[Mapping[str, type]]
    """The keys of each item's facts, and whether they hold str, int, float or bool."""
    answers: ClassVar[Mapping[str, type]]
    """The columns that `read` fills, `judgment` first."""

    @abstractmethod
    def count(self, design: DesignT) -> int:
        """How many items there are, without building them. Raises InputError if the design cannot work."""

    @abstractmethod
    def items(self, design: DesignT, seed: int) -> Iterator[Item]:
        """Every item, lazily, with those that share a prefix next to each other."""

    @abstractmethod
    def read(self, text: str, facts: Mapping[str, Fact], options: OptionsT) -> tuple[Fact, ...] | None:
        """A complete reply's values for `answers`, or None where it is in any doubt."""

    def read_truncated(
        self, text: str, facts: Mapping[str, Fact], options: OptionsT
    ) -> tuple[Fact, ...] | None:
        """The same for a reply that hit the token cap, only where what was cut off cannot matter."""
        return None

    def check(self, options: OptionsT, *, imported: bool = False) -> None:
        """Raises InputError for what would stop the analysis, before any money is spent.

        `imported` tells whether a user's own table is among the sources.
        """

    @abstractmethod
    def analyze(self, judgments: pl.DataFrame, context: Context[OptionsT]) -> Frames:
        """Metrics from judgments of any status. Too few answers give nulls and a reason, never an error."""

    @abstractmethod
    def report(self, frames: Frames, judgments: pl.DataFrame, context: Context[OptionsT]) -> Report:
        """What to show. Simulated agents arrive with their label already in their names."""

    @abstractmethod
    def units(self, judgments: pl.DataFrame, context: Context[OptionsT]) -> pl.DataFrame:
        """Each headline measure as a mean of independent units, for paired comparisons of runs.

        Columns: `agent`, `cell` (text), `measure`, `unit` (text) and `value`. A measure that is no
        plain mean gives jackknife pseudo-values, centred on its estimate.
        """

    def published(self, folder: Path, options: OptionsT) -> pl.DataFrame | None:
        """Judgments from the authors' data as they ship it, or None if `folder` holds none of it."""
        return None

    def imported(self, source: Path | pl.DataFrame, options: OptionsT) -> pl.DataFrame:
        """Judgments from a user's own table."""
        raise InputError("Only the collider study reads a table of judgments. Name a run folder instead.")
