"""The collider study's report: a summary, the five questions, every cell, and the methods."""

import polars as pl

from causalrun.analysis.base import Context, Frames
from causalrun.report.blocks import Report, Section, Table
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.report.findings import listed, plural
from causalrun.studies.collider.report.methods import methods
from causalrun.studies.collider.report.questions import QUESTIONS
from causalrun.studies.collider.report.view import (
    FIRST_REASON,
    HEADINGS,
    STYLE_ORDER,
    View,
    highest_first,
    views,
    with_interval,
)
from causalrun.studies.network.people import IS_HUMAN, with_people

_MEASURES = ("spearman", "loocv_r2", "bacs", "ea", "mv")


def build(frames: Frames, judgments: pl.DataFrame, context: Context[Options]) -> Report:
    judgments = with_people(judgments, context)
    everything = views(frames, context)
    # People's data on a graph that no agent saw answers none of the questions.
    graphs = [view for view in everything if view.has_agents] or everything
    sections = []
    for title, question in QUESTIONS.items():
        (lead, blocks), *others = [question(view) for view in graphs]
        for view, (sentence, more) in zip(graphs[1:], others, strict=True):
            blocks += [f"On the {view.graph}: {sentence}", *more]
        sections.append(Section(title, f"On the {graphs[0].graph}: {lead}" if others else lead, blocks))
    cells = pl.concat(view.cells for view in everything)
    return Report(
        f"Causal judgments on the {listed([view.graph for view in graphs])}",
        _summary(graphs),
        [*sections, _tables(graphs[0], cells)],
        methods(cells, judgments, context),
    )


def _summary(graphs: list[View]) -> Table:
    """A row for each agent. One with no fit in the main condition and style shows its nearest fit."""
    parts = []
    for view in graphs:
        differs = {key: pl.col(key).ne_missing(view.main[key]) for key in ("condition", "style")}
        nearest = view.agents.sort(
            ~pl.col("fitted"), *differs.values(), STYLE_ORDER, maintain_order=True
        ).unique("agent", keep="first", maintain_order=True)
        notes = [pl.when(differs[key]).then(pl.col(key).fill_null(f"no {key}")) for key in differs]
        note = pl.concat_str(notes, separator=", ", ignore_nulls=True)
        parts += [
            view.people_cell,
            nearest.with_columns(
                agent=pl.when(note != "", pl.col("n_answered") > 0)
                .then(pl.format("{} ({})", "agent", note))
                .otherwise("agent")
            ).pipe(highest_first, "spearman", "loocv_r2"),
        ]
    frame = pl.concat(parts).select("agent", *["graph"] * (len(graphs) > 1), "n_answered", *_MEASURES)
    caption = (
        "Alignment with people (ρ), fit of a small causal model (LOOCV R²), rule-following (BACS), "
        "explaining away (EA) and Markov violation (MV)."
    )
    if len(graphs) == 1:
        caption += graphs[0].scope(style=True)
    if any(view.graph != "collider" for view in graphs):
        caption += " On a fork or chain, EA (VIII − VI) should be 0 and MV (|IV − V|) should not."
    return Table("summary", caption, frame, HEADINGS)


def _tables(view: View, cells: pl.DataFrame) -> Section:
    agents = cells.filter(~IS_HUMAN | IS_HUMAN.all())
    keys = ["graph"] * (cells["graph"].n_unique() > 1)
    keys += [key for key in ("condition", "style", "temperature") if agents[key].n_unique() > 1]
    fitted, unfitted = cells.filter("fitted"), cells.filter(~pl.col("fitted"))
    tables = [
        Table(
            "agents",
            f"Each agent's measures with 95% intervals.{view.scope(style=True)}",
            view.compared.filter(pl.col("n_answered") > 0).select("agent", *with_interval(*_MEASURES, "mae")),
            HEADINGS,
        ),
        Table(
            "cells",
            "Every fitted cell with its selected model. metrics.csv has every model, measure and interval.",
            fitted.select("agent", *keys, "n_answered", "cognitive_model", *_MEASURES),
            HEADINGS,
        ),
        Table(
            "unfitted",
            "The cells that have no fit, and why.",
            unfitted.select("agent", *keys, "n_answered", FIRST_REASON),
            HEADINGS,
        ),
    ]
    return Section(
        "All agents and conditions",
        f"{fitted.height:,} of {plural(cells.height, 'cell')} could be fitted. "
        "A cell is one agent in one condition and style.",
        [table for table in tables if table.frame.height],
    )
