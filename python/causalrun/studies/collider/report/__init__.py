"""The collider study's report: a summary, the five questions, every cell, and the methods."""

import polars as pl

from causalrun.report.blocks import Report, Section, Table
from causalrun.studies.base import Context, Frames
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.report.findings import listed
from causalrun.studies.collider.report.methods import methods
from causalrun.studies.collider.report.questions import QUESTIONS
from causalrun.studies.collider.report.view import HEADINGS, STYLE_ORDER, View, views, with_interval
from causalrun.studies.collider.statistics import IS_HUMAN

_MEASURES = ("spearman", "loocv_r2", "bacs", "ea", "mv")


def build(frames: Frames, judgments: pl.DataFrame, context: Context[Options]) -> Report:
    everything = views(frames, judgments)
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
        [*sections, _every_cell(cells)],
        methods(cells, judgments, context),
    )


def _summary(graphs: list[View]) -> Table:
    """A row for each agent. One that has no fit in the main condition and style shows its nearest that has."""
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
                agent=pl.when(note != "").then(pl.format("{} ({})", "agent", note)).otherwise("agent")
            ).sort("spearman", "loocv_r2", descending=True, nulls_last=True, maintain_order=True),
        ]
    frame = pl.concat(parts).select("agent", *["graph"] * (len(graphs) > 1), "n_answered", *_MEASURES)
    caption = (
        "Alignment with people (ρ), fit of a small causal model (LOOCV R²), rule-following (BACS), explaining "
        f"away (EA) and Markov violation (MV).{graphs[0].scope(style=True) if len(graphs) == 1 else ''}"
    )
    if any(view.graph != "collider" for view in graphs):
        caption += " On a fork or chain, EA (VIII − VI) should be 0 and MV (|IV − V|) should not."
    return Table("summary", caption, frame, HEADINGS)


def _every_cell(cells: pl.DataFrame) -> Section:
    varying = [
        key
        for key in ("graph", "condition", "style", "temperature")
        if cells.filter(~IS_HUMAN)[key].n_unique() > 1
    ]
    fitted, unfitted = cells.filter("fitted"), cells.filter(~pl.col("fitted"))
    lead = f"{fitted.height:,} of {cells.height:,} cells could be fitted. A cell is one agent in one condition and style."
    results = fitted.select(
        "agent", *varying, "n_answered", "cognitive_model", *with_interval(*_MEASURES, "mae")
    )
    gaps = unfitted.select("agent", *varying, "n_answered", "reason")
    caption = "Every fitted cell with its selected model and 95% intervals. metrics.csv has every model and measure."
    return Section(
        "All agents and conditions",
        lead,
        [
            Table("agents", caption, results, HEADINGS) if results.height else None,
            Table("unfitted", "The cells that have no fit, and why.", gaps, HEADINGS)
            if gaps.height
            else None,
        ],
    )
