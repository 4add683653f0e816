"""Which of a run's many cells the figures show, and what they are called."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from causalrun.analysis.base import Context, Frames
from causalrun.studies.collider.tasks import Graph
from causalrun.studies.network.metrics import completed
from causalrun.studies.network.people import IS_HUMAN

CELL = ["condition", "agent", "style", "temperature", "graph"]
TURN = pl.col("temperature").fill_null(-1).rank("dense").over("agent", "condition", "style", "graph")
"""1 for the lowest temperature at which an agent answered a condition, 2 for the next, and so on."""
HEADINGS = {
    "spearman": "ρ",
    "loocv_r2": "LOOCV R²",
    "mae": "MAE",
    "bacs": "BACS",
    "ea": "EA",
    "mv": "MV",
    "b": "b",
    "m": "m",
    "p": "p",
    "n_answered": "Answers",
    "cognitive_model": "Model",
    "bacs_model": "Model",
    "temperature": "Temp.",
    "aic": "AIC",
    "bic": "BIC",
    "wins": "Resamples won",
    "n_cells": "Cells",
    "mean_bacs": "Mean BACS",
    "mean_loocv_r2": "Mean LOOCV R²",
    "worst_loocv_r2": "Worst LOOCV R²",
    "domain_h": "H",
    "domain_p": "p",
    "domain_p_adjusted": "Adjusted p",
}
STYLE_ORDER = pl.col("style").replace_strict({None: 0, "direct": 0, "cot": 1}, default=2)
FIRST_REASON = pl.col("reason").str.replace(r"\. .*", ".")
"""Why a cell has no fit. The sentences after the first only follow from it."""
_STYLE_PHRASES = {"direct": "direct answers", "cot": "chain of thought", "confidence": "a confidence rating"}


@dataclass(frozen=True)
class View:
    """The results on one graph. Most figures show its main condition, with a series for each style."""

    graph: Graph
    frames: Frames
    """The study's frames, with this graph's rows only."""
    suffix: str
    """Tells this graph's files from those of the report's first graph."""

    @cached_property
    def cells(self) -> pl.DataFrame:
        """Every cell's selected model, people first."""
        cells = completed(selected(self.frames["metrics"]), dict.fromkeys(["content", "load"], pl.String))
        return cells.sort(~IS_HUMAN, "agent", "condition", STYLE_ORDER, "style", "temperature")

    @cached_property
    def has_agents(self) -> bool:
        return not self.cells.filter(~IS_HUMAN).is_empty()

    @cached_property
    def people_cell(self) -> pl.DataFrame:
        """The baseline's cell. Empty if there is none, or if people are all there is to show."""
        people = self.cells.filter(IS_HUMAN, pl.col("n_answered") > 0, ~IS_HUMAN.all())
        is_main = [pl.col(key).eq_missing(self.main[key]) for key in ("condition", "style")]
        return people.sort(*is_main, "n_answered", descending=True, maintain_order=True).head(1)

    @cached_property
    def people(self) -> dict[str, Any]:
        return self.people_cell.row(0, named=True) if self.people_cell.height else {}

    @cached_property
    def agents(self) -> pl.DataFrame:
        """One cell per agent, condition and style: the one at its lowest temperature."""
        agents = self.cells.filter(~IS_HUMAN | IS_HUMAN.all())
        return agents.filter(
            (pl.col("n_answered") > 0) | (pl.col("n_answered").sum().over("agent") == 0)
        ).filter(TURN == 1)

    @cached_property
    def main(self) -> dict[str, Any]:
        """The `condition` and `style` nearest to plain stories answered directly, that most agents share."""
        changes = pl.col("content").eq_missing("abstract") + pl.col("load").eq_missing("overloaded")
        settings = self.agents.group_by("condition", "style").agg(
            fits=pl.sum("fitted").cast(pl.Int64), changes=changes.first()
        )
        fits = pl.col("fits")
        is_rare = 2 * fits < fits.max()
        return settings.sort(is_rare, "changes", STYLE_ORDER, -fits, "condition", "style").row(0, named=True)

    @cached_property
    def shown(self) -> pl.DataFrame:
        """The agents' cells in the main condition, in every style."""
        return self.agents.filter(pl.col("condition").eq_missing(self.main["condition"]))

    @cached_property
    def headline(self) -> pl.DataFrame:
        """The agents' cells in the main condition and style, which the sentences speak of."""
        return self.shown.filter(pl.col("style").eq_missing(self.main["style"]))

    @cached_property
    def compared(self) -> pl.DataFrame:
        """People, then the headline cells."""
        return pl.concat([self.people_cell, self.headline])

    @cached_property
    def styles(self) -> list[str | None]:
        return self.shown.sort(STYLE_ORDER, "style")["style"].unique(maintain_order=True).to_list()

    def scope(self, *, style: bool = False) -> str:
        """A sentence for a caption on which cells are shown, where the run has others."""
        parts = [f"the {self.graph}"] if self.graph != "collider" else []
        if self.agents["condition"].n_unique() > 1:
            parts.append(f"condition {self.main['condition']}")
        if style and self.agents["style"].n_unique() > 1:
            parts.append(style_phrase(self.main["style"]))
        return f" For {', '.join(parts)}." if parts else ""

    def rows_of(self, name: str, cells: pl.DataFrame) -> pl.DataFrame:
        """The rows of another frame that belong to `cells`, in their order."""
        return cells.select(CELL).join(
            self.frames[name], on=CELL, nulls_equal=True, maintain_order="left_right"
        )


def views(frames: Frames, context: Context[Any]) -> list[View]:
    """One for each graph that has cells, those with agents first, and of them the collider."""
    frames = frames | {name: _with_levels(frames[name], context) for name in ("metrics", "profiles")}
    only_people = frames["metrics"].group_by("graph").agg(IS_HUMAN.all())
    graphs = only_people.sort("agent", pl.col("graph") != "collider", "graph")["graph"]
    return [
        View(
            graph,
            {name: frame.filter(graph=graph) for name, frame in frames.items() if "graph" in frame.columns},
            f"_{graph}" if index else "",
        )
        for index, graph in enumerate(graphs)
    ]


def _with_levels(frame: pl.DataFrame, context: Context[Any]) -> pl.DataFrame:
    """Here the level of any other factor is part of the name of a condition."""
    condition, levels = pl.col("condition"), []
    for name in context.cell(*context.options.factors):
        column = f"factor_{name}" if f"factor_{name}" in frame.columns else name
        if column in frame.columns and name not in CELL:
            unsaid = condition.is_in(["imported", "baseline"]) | (name not in ("content", "load"))
            levels.append(pl.when(unsaid).then(pl.format("{} {}", pl.lit(name), column)))
    return frame.with_columns(pl.concat_str(condition, *levels, separator=", ", ignore_nulls=True))


def selected(metrics: pl.DataFrame) -> pl.DataFrame:
    """One row per cell. Where a logistic model won, BACS comes from the best model that has one."""
    with_bacs = metrics.drop_nulls("bacs").sort("selected", "loocv_r2", descending=True, nulls_last=True)
    borrowed = pl.selectors.matches(r"^(bacs|b|m|p)(_lo|_hi)?(_new)?$")
    strengths = with_bacs.unique(CELL, keep="first").select(*CELL, borrowed, bacs_model="cognitive_model")
    return (
        metrics.filter("selected")
        .drop(borrowed)
        .join(strengths, on=CELL, how="left", nulls_equal=True, maintain_order="left")
    )


def placed(cells: pl.DataFrame) -> pl.DataFrame:
    """The cells that count towards robustness. One that lost most of its answers would add only noise."""
    answers = pl.col("n_answered")
    fitted = cells.drop_nulls(["bacs", "loocv_r2"]).filter(TURN == 1)
    return fitted.filter(2 * answers >= answers.median().over("agent", "graph"))


def highest_first(cells: pl.DataFrame, *by: str | pl.Expr) -> pl.DataFrame:
    return cells.sort(by, descending=True, nulls_last=True, maintain_order=True)


def style_phrase(style: str | None) -> str:
    return _STYLE_PHRASES.get(style or "", f"the style {style}" if style else "no stated style")


def with_interval(*names: str) -> list[str]:
    return [name + end for name in names for end in ("", "_lo", "_hi")]
