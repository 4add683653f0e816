"""A study is a design, an answer type and analyses. Nothing else in the program knows one from another."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from causalrun.analysis.base import Analysis, Context, Frames, Options
from causalrun.answers.base import AnswerType
from causalrun.core.codebook import Codebook
from causalrun.design import crossing
from causalrun.design.base import Design
from causalrun.design.reasoners import Reasoner

if TYPE_CHECKING:
    import polars as pl

    from causalrun.report.blocks import Report
    from causalrun.tables.form import Form


@dataclass(frozen=True, kw_only=True, eq=False)
class Study:
    """An experiment: what to ask, how to read the replies, and what to compute from them.

    Parameters
    ----------
    name : str
        What `study:` calls it.
    design : Design subclass
        The study's top-level config keys, and the items that they give.
    answer : AnswerType, or a function of (codebook, options) that gives one
    analyses : list of Analysis
        One of them gives the table `metrics`. Contrasts between the levels of factors, changes between
        turns and the account of every call are added to any study.
    options : Options subclass
        The keys under `analysis:`.
    reasoners : dict of Reasoner
        Simulated agents, by the name that `model:` gives.
    published : function of (folder, options), optional
        Gives judgments from the authors' data as they ship it, or None if the folder holds none of it.
    table : function of (options, codebook), optional
        Gives a `causalrun.tables.form.Form`. Every study reads users' tables by its items' ids or facts, so
        this is only for one whose questions have other names too.

    Examples
    --------
    >>> import causalrun
    >>> class Sums(causalrun.Design):
    ...     facts = {"gold": float}
    ...     def items(self, seed):
    ...         for n in range(1, 9):
    ...             yield causalrun.Item(f"sum/{n}", f"What is {n} + {n}?", {"gold": 2 * n})
    >>> sums = Study(name="sums", design=Sums, answer=causalrun.Number(), analyses=[causalrun.ACCURACY])
    >>> async def four(messages):
    ...     return "It is 4."
    >>> config = {"study": sums, "agents": [{"provider": four, "model": "any"}]}
    >>> causalrun.batch(config, out="runs/sums", quiet=True).metrics["accuracy"].item()
    0.125
    """

    name: str
    design: type[Design]
    answer: AnswerType | Callable[[Codebook, Any], AnswerType]
    analyses: Sequence[Analysis]
    options: type[Options] = Options
    reasoners: Mapping[str, Reasoner] = field(default_factory=dict)
    published: Callable[[Path, Any], pl.DataFrame | None] | None = None
    table: Callable[[Any, Codebook], Form] | None = None

    def reader(self, codebook: Codebook, options: Options) -> AnswerType:
        return self.answer if isinstance(self.answer, AnswerType) else self.answer(codebook, options)

    def codebook_of(self, config: Mapping[str, Any]) -> Codebook:
        """For a run that stored its config and no codebook."""
        given = {key: config[key] for key in self.design.known_keys() & config.keys()}
        return crossing.codebook(self.design.model_validate(given))

    def imported(self, source: Path | pl.DataFrame, options: Options) -> pl.DataFrame:
        """The judgments in a user's table, read with no run beside it."""
        from causalrun.studies.importing import read_judgments

        return read_judgments(self, source, options).judgments

    def analyze(self, judgments: pl.DataFrame, context: Context[Any]) -> Frames:
        from causalrun.analysis import common

        return common.tables(self.analyses, judgments, context)

    def report(self, frames: Frames, judgments: pl.DataFrame, context: Context[Any]) -> Report:
        """Simulated agents arrive with their label already in their names."""
        from causalrun.analysis import common

        return common.report(self.name, self.analyses, frames, judgments, context)
