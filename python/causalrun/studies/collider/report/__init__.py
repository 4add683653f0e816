"""The collider study's report: findings, a summary, the five questions, every cell, and the methods."""

import polars as pl

from causalrun.analysis.base import Context, Frames
from causalrun.report.blocks import Report, Section
from causalrun.report.references import DETTKI, REHDER
from causalrun.report.words import listed, plural
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.report.questions import QUESTIONS, as_published
from causalrun.studies.network.people import IS_HUMAN
from causalrun.studies.network.report import findings, methods
from causalrun.studies.network.report.view import View
from causalrun.studies.network.report.view import with_interval as with_interval

_MEASURES = ["distance", "spearman", "loocv_r2", "bacs", "ea", "mv_signed"]
_CAPTION = (
    "The distance from people, the rank correlation with them (ρ), the fit of a small causal model (LOOCV "
    "R²), rule-following (BACS), explaining away (EA) and the Markov violation (MV), with 95% intervals."
)
_TASKS = (
    "The questions are the 11 tasks of Rehder and Waldmann (2017), as Dettki, Wu and Rehder (2026) put "
    "them to language models. Each asks how likely one of three variables is, given others."
)


def build(frames: Frames, judgments: pl.DataFrame, context: Context[Options]) -> Report:
    everything = _views(frames, context)
    # People's data on a graph that no agent saw answers none of the questions.
    views = [view for view in everything if view.has_agents] or everything
    first, sections, opening = views[0], [], []
    for title, question in QUESTIONS.items():
        answers = [question(view) for view in views]
        lead, blocks = answers[0].lead(first), answers[0].blocks
        for view, answer in zip(views[1:], answers[1:], strict=True):
            blocks += [answer.lead(view), *answer.blocks]
        sections.append(Section(title, lead, blocks))
        opening += answers[0].findings
    stories = first.rows_of("domain_fits", first.headline)
    told = f" The intervals hold for these {stories['domain'].n_unique()} stories." if stories.height else ""
    return Report(
        f"Causal judgments on the {listed([view.rows['graph'][0] for view in views])}",
        first.summary(_MEASURES, _CAPTION + _SCREENED * (first.rows["graph"][0] != "collider")),
        [*sections, *[as_published(first)] * context.options.as_published, _tables(first, everything)],
        [
            f"{_TASKS} {methods.data(frames['metrics'], judgments, context.options)}",
            methods.fits(frames["metrics"], context),
        ],
        first.opening(opening, told),
        [DETTKI, REHDER],
    )


_SCREENED = (
    " On a fork or chain, it is EA (task VIII less VI) that should be 0, and MV (IV less V) that should not."
)


def _views(frames: Frames, context: Context[Options]) -> list[View]:
    """One for each graph that has cells, those with agents first, and of them the collider."""
    only_people = frames["metrics"].group_by("graph").agg(IS_HUMAN.all())
    graphs = only_people.sort("agent", pl.col("graph") != "collider", "graph")["graph"]
    named = only_people.filter(~pl.col("agent") | pl.col("agent").all())["graph"].to_list() != ["collider"]
    views = []
    for place, graph in enumerate(graphs):
        own = {name: frame.filter(graph=graph) for name, frame in frames.items() if "graph" in frame.columns}
        views.append(View(_selected(own["metrics"]), own, context, graph * named, f"_{graph}" * bool(place)))
    return views


def _selected(metrics: pl.DataFrame) -> pl.DataFrame:
    """One row for each cell. Where a logistic model won, BACS comes from the best model that has one."""
    keys = metrics.columns[: metrics.columns.index("cognitive_model")]
    with_bacs = metrics.drop_nulls("bacs").sort("selected", "loocv_r2", descending=True, nulls_last=True)
    borrowed = pl.selectors.matches(r"^(bacs|b|m|p)(_lo|_hi)?(_new)?$")
    strengths = with_bacs.unique(keys, keep="first").select(*keys, borrowed, bacs_model="cognitive_model")
    selected = metrics.filter("selected").drop(borrowed)
    return selected.join(strengths, keys, "left", nulls_equal=True, maintain_order="left")


def _tables(view: View, everything: list[View]) -> Section:
    cells = pl.concat(each.cells for each in everything)
    agents = cells.filter(~IS_HUMAN | IS_HUMAN.all())
    keys = ["graph"] * (len(everything) > 1) + [
        key for key in ("setting", "temperature") if agents[key].n_unique() > 1
    ]
    cells = cells.with_columns(
        setting=pl.when(~IS_HUMAN | pl.col("setting").is_in(agents["setting"].implode())).then("setting")
    )
    fitted, unfitted = cells.filter("fitted"), cells.filter(~pl.col("fitted"))
    gaps = ["share_read"] * fitted["incomplete"].any()
    measures = [f"^{name}(_lo|_hi)?(_new)?$" for name in [*_MEASURES, "mae"]]
    blocks = [
        view.table(
            "agents",
            f"Each agent's measures with 95% intervals.{view.scope()}",
            view.compared.filter(pl.col("n_answered") > 0).select("agent", *measures),
        ),
        view.table(
            "cells",
            "Every fitted cell with its selected model. metrics.csv has every model, measure and interval.",
            fitted.select("agent", *keys, "n_answered", *gaps, "cognitive_model", *_MEASURES),
        ),
        view.table(
            "unfitted",
            "The cells that have no fit, and why.",
            unfitted.select("agent", *keys, "n_answered", findings.FIRST_REASON),
        ),
    ]
    lead = "A cell is one agent in one condition. "
    lead += f"{fitted.height:,} of {plural(cells.height, 'cell')} could be fitted."
    if count := int(fitted["incomplete"].sum()):
        lead += f" Of those, {plural(count, 'has', 'have')} answers to under 95% of the prompts."
    return Section("All agents and conditions", lead, blocks)
