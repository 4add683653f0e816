"""The switching study's page."""

from typing import Any

import polars as pl

from causalrun.analysis.accuracy import describe_unread
from causalrun.analysis.base import Context, Frames
from causalrun.report import plots
from causalrun.report.blocks import Report, Section, Table
from causalrun.report.references import META_CAUSAL
from causalrun.report.words import spanned, who
from causalrun.studies.switching.analysis import CELL, LINKS

_HEADINGS = {"accuracy_fixed": "Fixed links", "accuracy_switching": "Switching links", "n_pairs": "Pairs"}
_SCORES = [
    f"{name}{end}" for name in ("accuracy_fixed", "accuracy_switching", "drop") for end in ("", "_lo", "_hi")
]
_WORDING = pl.concat_str("content", "style", separator=", ").alias("wording")
_METHODS = (
    "This is causalrun's own benchmark, built on the meta-causal models of Willig et al. (2025). It has no "
    "human baseline. Each question is about a seeded system in which two readings switch two links. Its "
    "control has the same names, numbers and answer, but its links never change. Answers are computed from "
    "the system's model, and half are yes (or A), so chance is 0.5. A switching question also takes some "
    "arithmetic that its control does not need, and the drop includes the cost of that.\n\n"
    "A reply that says that it cannot tell counts as wrong. One that could not be read is left out, as is a "
    "failed or pending call, and a row with under half of its replies read has no score. Accuracies "
    "have 95% Wilson intervals. The drop is the control's accuracy minus the switching question's, over "
    "the pairs with both replies read, with Agresti and Min's 95% interval. Repeats of an item count once."
)


def build(frames: Frames, judgments: pl.DataFrame, context: Context[Any]) -> Report:
    metrics = frames["metrics"]
    caption = "Accuracy when links are fixed and when they can switch, and the drop. Chance is 0.5."
    summary = Table("accuracy", caption, metrics.select(*CELL, *_SCORES), _HEADINGS)
    long = pl.concat(
        metrics.select(
            "agent",
            _WORDING,
            links=pl.lit(links),
            **{f"accuracy{end}": f"accuracy_{links}{end}" for end in ("", "_lo", "_hi")},
        )
        for links in LINKS
    )
    figure = plots.dots(
        "fixed-and-switching",
        "Accuracy with 95% intervals.",
        long,
        values={"accuracy": "Accuracy"},
        series="links",
        panels="wording",
        reference=0.5,
        reference_label="chance",
        limits=(0, 1),
    )
    sections = [
        Section(
            "Does accuracy fall when links can switch?", _lead(metrics), [describe_unread(metrics), figure]
        ),
        _breakdown(frames["questions"], "question"),
        _breakdown(frames["systems"], "system"),
    ]
    return Report(
        "Switching causal links",
        summary,
        sections,
        _METHODS,
        [section.lead for section in sections],
        [META_CAUSAL],
    )


def _lead(metrics: pl.DataFrame) -> str:
    scored = metrics.drop_nulls("drop").with_columns(_WORDING)
    if scored.is_empty():
        return "No question and its control both have a reply yet."
    first, wordings = scored.filter(wording=scored["wording"][0]), scored["wording"].n_unique()
    return (
        f"The drop in accuracy from fixed to switching links {spanned(first, 'drop')}. It is clearly above "
        f"0 for {who(first, pl.col('drop_lo') > 0)}."
    ) + f" This is for “{first['wording'][0]}” prompts, of {wordings} conditions in all." * (wordings > 1)


def _breakdown(scores: pl.DataFrame, by: str) -> Section:
    drops = scores.group_by(by, maintain_order=True).agg(pl.col("drop").mean()).drop_nulls()
    listed = ", ".join(f"{drop:.2f} for {name}" for name, drop in drops.iter_rows())
    figure = plots.dots(
        f"by-{by}",
        f"The drop in accuracy for each {by}, with 95% intervals.",
        scores.with_columns(_WORDING),
        values={"drop": "Drop in accuracy"},
        series="wording",
        panels=by,
        reference=0,
    )
    table = Table(
        f"by-{by}", f"Accuracy for each {by}.", scores.select(*CELL, by, *_SCORES, "n_pairs"), _HEADINGS
    )
    lead = f"The mean drop over agents and wordings is {listed}." if listed else "Nothing is scored yet."
    return Section(f"Does the drop depend on the {by}?", lead, [figure, table])
