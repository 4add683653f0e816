"""Which of a run's many cells the report speaks of, and how it says so."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from causalrun.analysis.base import Context, Frames
from causalrun.report import plots
from causalrun.report.blocks import Figure, Table
from causalrun.report.words import plural
from causalrun.studies.network.options import RatingOptions
from causalrun.studies.network.people import IS_HUMAN

MOST_SERIES = 6
"""Conditions that one figure shows side by side."""
MOST_SUMMARY_ROWS = 24

HEADINGS = {
    **{"setting": "Condition", "n_answered": "Answers", "cognitive_model": "Model", "bacs_model": "Model"},
    **{"distance": "Distance", "spearman": "ρ", "loocv_r2": "LOOCV R²", "mae": "MAE", "bacs": "BACS"},
    **{"ea": "EA", "ea_normative": "Normative EA", "ea_fitted": "Fitted EA", "mv": "MV", "mv_signed": "MV"},
    **{"mv_signed_normative": "Normative MV", "mv_signed_fitted": "Fitted MV", "violation": "Violation"},
    **{"b": "b", "m": "m", "p": "p", "aic": "AIC", "bic": "BIC", "wins": "Resamples won"},
    **{"misfit_p": "Misfit p", "domain_p": "p", "domain_p_adjusted": "Adjusted p", "temperature": "Temp."},
    **{"n_cells": "Cells", "mean_bacs": "Mean BACS", "mean_loocv_r2": "Mean LOOCV R²"},
    **{"worst_loocv_r2": "Worst LOOCV R²", "share_read": "Share read", "error": "Error"},
    **{"error_see": "Seeing", "error_do": "Doing", "error_imagine": "Imagining"},
    **{"do_as_see": "Doing as seeing", "imagine_as_do": "Facts forgotten", "backtracking": "Backtracking"},
}
_PLAINEST = {"story": 0, "plain": 0, "direct": 0, "cot": 1}


@dataclass(frozen=True)
class View:
    """Sentences speak of one main condition and say so. Figures add the others where they are few."""

    rows: pl.DataFrame
    """A row for each cell, people's included."""
    frames: Frames
    context: Context[RatingOptions]
    graph: str = ""
    """For a report with several graphs, the one that these cells are on."""
    suffix: str = ""
    """Tells this view's files from those of the report's first."""

    @cached_property
    def factors(self) -> list[str]:
        """The columns of the factors, which may have given way to a measure of the same name."""
        names = dict.fromkeys([*self.context.cell(), "content", "load", "style"])
        columns = (f"factor_{name}" if f"factor_{name}" in self.rows else name for name in names)
        return [name for name in columns if name in self.rows]

    @cached_property
    def cells(self) -> pl.DataFrame:
        """`rows` with people first, the conditions in order, and each condition's name in `setting`."""
        agents = self.rows.filter(~IS_HUMAN | IS_HUMAN.all())
        varied = [name for name in self.factors if agents[name].n_unique() > 1]
        if agents.n_unique(["condition", *varied]) > (agents.n_unique(varied) if varied else 1):
            varied = ["condition", *(name for name in varied if name not in ("content", "load"))]
        words = [pl.lit(None, pl.String)]
        for name in varied:
            plain = name in ("condition", "content", "load", "style")
            words.append(("" if plain else f"{name.removeprefix('factor_')} ") + pl.col(name).cast(pl.String))
        label = pl.concat_str(words, separator=", ", ignore_nulls=True).replace("", "unnamed")
        ranks = [self._rank(name) for name in ["condition", *self.factors]]
        return self.rows.with_columns(setting=label, rank=pl.struct(ranks).rank("dense")).sort(
            ~IS_HUMAN, "rank", "setting", "agent", "temperature"
        )

    @cached_property
    def has_agents(self) -> bool:
        return not self.rows.filter(~IS_HUMAN).is_empty()

    @cached_property
    def agents(self) -> pl.DataFrame:
        """One cell for each agent and condition: the one at its lowest temperature."""
        answers = pl.col("n_answered")
        agents = self.cells.filter(~IS_HUMAN | IS_HUMAN.all())
        agents = agents.filter((answers > 0) | (answers.sum().over("agent") == 0))
        return agents.unique(["agent", "setting"], keep="first", maintain_order=True)

    @cached_property
    def main(self) -> dict[str, Any]:
        """The first condition in order, passing over any that few of the agents answered."""
        size = (pl.col("n_answered") > 0).sum().over("setting").cast(pl.Int64)
        return self.agents.sort(2 * size < size.max(), "rank", -size, "setting").row(0, named=True)

    @cached_property
    def headline(self) -> pl.DataFrame:
        return self.agents.filter(setting=self.main["setting"])

    @cached_property
    def shown(self) -> pl.DataFrame:
        """The cells in figures: every condition's, or else those that differ from the main one in style."""
        if self.agents["setting"].n_unique() <= MOST_SERIES:
            return self.agents
        same = (name for name in ["condition", *self.factors] if name != "style")
        return self.agents.filter(pl.col(name).eq_missing(self.main[name]) for name in same)

    @cached_property
    def people_cell(self) -> pl.DataFrame:
        """People in the main condition, or in one that names none of the user's factors. It may be empty."""
        added = [name for name in self.factors if name.removeprefix("factor_") in self.context.codebook.added]
        people = self.cells.filter(IS_HUMAN, pl.col("n_answered") > 0, ~IS_HUMAN.all())
        for name in added:
            people = people.filter(pl.col(name).is_null() | (pl.col(name) == self.main[name]))
        is_main = [pl.col(name).eq_missing(self.main[name]) for name in ["condition", *self.factors]]
        return people.sort(
            pl.sum_horizontal(is_main), "n_answered", descending=True, maintain_order=True
        ).head(1)

    @cached_property
    def people(self) -> dict[str, Any]:
        return self.people_cell.row(0, named=True) if self.people_cell.height else {}

    @cached_property
    def compared(self) -> pl.DataFrame:
        return pl.concat([self.people_cell, self.headline])

    def ranked(self, measure: str) -> pl.DataFrame:
        """`shown`, with the agents in order of one measure in the main condition. Lower errors come first."""
        in_main = pl.col(measure).filter(setting=self.main["setting"]).first().over("agent")
        descending = measure not in ("distance", "error")
        return self.shown.sort(in_main, descending=descending, nulls_last=True, maintain_order=True)

    def people_beside(self, agents: pl.DataFrame) -> pl.DataFrame:
        """People's cells, if they met several of these agents' conditions."""
        people = self.cells.filter(IS_HUMAN, ~IS_HUMAN.all()).join(
            agents, "setting", "semi", maintain_order="left"
        )
        return people if people["setting"].n_unique() > 1 else people.clear()

    def scope(self, cells: pl.DataFrame | None = None) -> str:
        """A sentence on which of several conditions some cells are from, by default the main one."""
        cells = self.headline if cells is None else cells
        names, total = cells["setting"].unique(maintain_order=True), self.agents["setting"].n_unique()
        parts = [f"on the {self.graph}"] if self.graph else []
        if len(names) < total:
            which = f"the condition “{names[0]}”" if len(names) == 1 else f"{len(names)} conditions"
            parts.append(f"for {which}, of {total} in all")
        if self.cells.join(cells, ["agent", "setting"], "semi").height > cells.height:
            parts.append("at each agent's lowest temperature")
        return f" This is {', '.join(parts)}." if parts else ""

    def opening(self, findings: list[str], first: str = "") -> list[str]:
        """The findings that open the report, each with its scope. `first` is said after the first one."""
        # The effects of the user's factors come before these, and leave room for fewer.
        shown, scope = findings[: 2 if self.context.codebook.added else 6], self.scope()
        same = " This is for the same condition." * bool(scope)
        return [finding + (same if place else first + scope) for place, finding in enumerate(shown)]

    def rows_of(self, name: str, cells: pl.DataFrame) -> pl.DataFrame:
        """The rows of another frame that belong to `cells`, in their order and with their `setting`."""
        if name not in self.frames:
            return pl.DataFrame()
        frame = self.frames[name]
        keys = [key for key in ("agent", "condition", "temperature", *self.factors) if key in frame]
        own = cells.select(*keys, "setting").cast({key: frame.schema[key] for key in keys}, strict=False)
        return own.join(frame, keys, nulls_equal=True, maintain_order="left_right")

    def summary(self, measures: list[str], caption: str) -> Table:
        """Agents are ranked by the first measure within a condition, and never across two."""
        cells = self.agents if len(self.agents) <= MOST_SUMMARY_ROWS else self.headline
        cells = cells.sort("rank", "setting", measures[0], nulls_last=True, maintain_order=True)
        several, people = cells["setting"].n_unique() > 1, self.people_beside(cells)
        people = people if people.height else self.people_cell.with_columns(setting=pl.lit(None, pl.String))
        caption += self.scope(cells)
        if others := self.agents["agent"].n_unique() - cells["agent"].n_unique():
            caption += f" It leaves out {plural(others, 'agent')} that answered only in other conditions."
        answering = cells.filter(pl.col("n_answered") > 0)
        if 0 < len(answering) < len(cells):
            silent, cells = cells.filter(n_answered=0)["agent"].unique(maintain_order=True), answering
            caption += f" No answer came from {', '.join(silent)}."
        if gaps := cells["incomplete"].sum():
            caption += f" {plural(int(gaps), 'row has', 'rows have')} answers to under 95% of the prompts."
        columns = ["agent", *["setting"] * several, "n_answered", *with_interval(*measures)]
        return Table("summary", caption, pl.concat([people, cells]).select(columns), HEADINGS)

    def table(self, name: str, caption: str, frame: pl.DataFrame) -> Table | None:
        return Table(name + self.suffix, caption, frame, HEADINGS) if frame.height else None

    def dots(
        self,
        name: str,
        caption: str,
        values: dict[str, str],
        limits: tuple[float, float] | None = None,
        *,
        reference: tuple[str, dict[str, Any]] | None = None,
    ) -> Figure | None:
        """Agents by their first value in the main condition, beside people's own interval."""
        if not any(self.shown[column].count() for column in values):
            return None
        people = self.people_beside(self.shown)
        bands = {name: tuple(self.people.get(end) for end in with_interval(name)) for name in values}
        lines: dict[str, Any] = {
            name: None if people.height else band[0] if None in band else band for name, band in bands.items()
        }
        if reference and self.people and not people.height:
            people = self.people_cell.with_columns(setting=pl.lit(self.main["setting"]))
        cells = pl.concat([people, self.ranked(next(iter(values)))])
        settings = self.shown["setting"].unique(maintain_order=True)
        label, lines = reference or ("people", lines)
        return plots.dots(
            name + self.suffix,
            caption + self.scope(self.shown),
            cells.with_columns(pl.col("setting").cast(pl.Enum(settings))),
            values=values,
            series="setting" if len(settings) > 1 else None,
            reference=lines,
            reference_label=label,
            limits=limits,
        )

    def _rank(self, column: str) -> pl.Expr:
        """The user's order where there is one, and otherwise plain stories answered directly first."""
        name, book = column.removeprefix("factor_"), self.context.codebook
        order = list(self.context.options.conditions.get(name, {}).values())
        order = order or [str(level) for level in book.factors.get(name, ()) if name in book.added]
        ranks = {level: rank for rank, level in enumerate(order)} or _PLAINEST
        levels = pl.col(column).cast(pl.String)
        return (
            levels.replace_strict(ranks, default=len(ranks), return_dtype=pl.Int64).fill_null(0).alias(column)
        )


def with_interval(*names: str) -> list[str]:
    return [name + end for name in names for end in ("", "_lo", "_hi")]
