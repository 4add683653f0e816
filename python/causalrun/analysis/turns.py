"""How often an answer changes from one turn of a conversation to the next."""

from typing import Any

import polars as pl

from causalrun.analysis.accuracy import CORRECT, share
from causalrun.analysis.base import Analysis, Context, Frames
from causalrun.core.codebook import TURN
from causalrun.core.judgments import ANSWERED
from causalrun.report import plots
from causalrun.report.blocks import Report, Section, Table

_HEADINGS = {
    "changed": "Share changed",
    "mean_change": "Mean change",
    "to_right": "Wrong to right",
    "to_wrong": "Right to wrong",
    "n_pairs": "Conversations",
}


def _tables(judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    """`turns`: per cell and turn from 1, over the conversations in which this and the last turn were read."""
    if TURN not in context.codebook.factors:
        return {}
    keys = _keys(judgments, context)
    unit = context.codebook.details.get("unit")
    call = list(dict.fromkeys([*keys, *context.codebook.sampled, "item", "repeat"]))
    scored = "gold" in judgments.columns
    answers = judgments.filter(ANSWERED).with_columns(_right=CORRECT if scored else None)
    before = answers.select(*call, _before="judgment", _was_right="_right").with_columns(pl.col(TURN) + 1)
    now, then = pl.col("judgment"), pl.col("_before")
    measures = {"changed": now != then}
    if judgments.schema["judgment"].is_numeric():
        measures["mean_change"] = now - then
    if scored:
        right, was_right = pl.col("_right"), pl.col("_was_right")
        measures |= {"to_right": right & ~was_right, "to_wrong": was_right & ~right}
    items = (
        answers.join(before, call, nulls_equal=True, maintain_order="left")
        .group_by(*dict.fromkeys([*keys, "item", unit or "item"]), maintain_order=True)
        .agg(*(value.mean().alias(f"_{name}") for name, value in measures.items()), _pairs=pl.len())
    )
    means = items.group_by(keys, maintain_order=True).agg(
        *(pl.mean(f"_{name}").alias(name) for name in measures if name != "changed"),
        n_pairs=pl.sum("_pairs").cast(pl.Int64),
    )
    changed = share(items, keys, pl.col("_changed"), "changed", unit)
    return {"turns": changed.join(means, keys, nulls_equal=True, maintain_order="right")}


def _report(frames: Frames, judgments: pl.DataFrame, context: Context[Any]) -> Report:
    title = "How often do answers change when asked again?"
    if "turns" not in frames:
        return Report()
    turns = frames["turns"].drop("simulated", strict=False)
    if turns.is_empty():
        return Report(sections=[Section(title, "No conversation has two answers in a row yet.")])
    others = [
        key for key in _keys(judgments, context) if key not in ("agent", TURN) and turns[key].n_unique() > 1
    ]
    labels = (pl.format("{} {}", pl.lit(key), key) for key in [*others, TURN])
    turns = turns.with_columns(_condition=pl.concat_str(labels, separator=", "))
    most = turns.sort("changed", descending=True, maintain_order=True).row(0, named=True)
    lead = "No answer changed from one turn to the next."
    if most["changed"]:
        known = most["changed_lo"] is not None
        interval = f" (95% interval {most['changed_lo']:.0%} to {most['changed_hi']:.0%})" if known else ""
        lead = (
            f"Answers changed most often for {most['agent']} at {most['_condition']}: {most['changed']:.0%}"
            f"{interval} differed from the answer one turn earlier."
        )
    caption = "The share of answers that differ from the previous turn's, with 95% intervals."
    figure = plots.dots(
        "turns", caption, turns, values={"changed": "Share changed"}, panels="_condition", limits=(0, 1)
    )
    table = Table(
        "turns",
        caption,
        turns.select(
            "agent",
            *others,
            TURN,
            pl.col("^changed.*$"),
            *(name for name in _HEADINGS if name != "changed" and name in turns.columns),
        ),
        _HEADINGS,
    )
    methods = (
        "Each follow-up was sent with the agent's own earlier replies. A change is any difference between "
        "two answers in a row, in conversations where both could be read. Sampling alone makes some answers "
        "change at a temperature above zero."
    )
    return Report(sections=[Section(title, lead, [figure, table])], methods=methods, findings=[lead])


def _keys(judgments: pl.DataFrame, context: Context[Any]) -> list[str]:
    return [key for key in context.cell("agent") if key in judgments.columns]


ANALYSIS = Analysis(tables=_tables, report=_report, knows_factors=True)
