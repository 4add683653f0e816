"""Position bias: over all rotations, an agent that ignores order picks each place equally often."""

from string import ascii_uppercase
from typing import Any

import polars as pl

from causalrun.analysis.accuracy import CORRECT, average, share
from causalrun.analysis.base import Context, Frames
from causalrun.core.judgments import ANSWERED
from causalrun.report import plots
from causalrun.report.blocks import Report, Section, Table

_KEYS = ["agent", "position"]
_HEADINGS = {"picked": "Picked", "bias": "Beyond its share", "accuracy": "Accuracy when right"}
_METHODS = (
    "Each choice was asked once in every rotation of its options. The bias towards a position is the share "
    "of answers that picked it, minus the share that it would get if order did not matter. It is computed "
    "on the questions that were answered in every rotation, with a t interval over questions or their "
    "units."
)


def analyze(judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    if "rotation" not in judgments.columns:
        return {}
    unit = context.codebook.details["unit"] or "question_id"
    question = list(dict.fromkeys(["agent", "question_id", unit]))
    answers = judgments.filter(ANSWERED)
    answers = answers.filter(pl.col("rotation").n_unique().over(question) == pl.col("n_options"))
    scored = "gold" in answers.columns
    questions = pl.concat(
        answers.drop_nulls(f"option_{letter}")
        .group_by(*question, "rotation", maintain_order=True)
        .agg(
            _picked=(pl.col("judgment") == pl.col(f"option_{letter}")).mean(),
            _fair=1 / pl.first("n_options"),
            _right=CORRECT.filter(pl.col("gold_option") == letter).mean()
            if scored
            else pl.lit(None, pl.Float64),
        )
        .group_by(question, maintain_order=True)
        .agg(pl.mean("_picked", "_fair", "_right"), position=pl.lit(letter))
        for letter in ascii_uppercase
        if f"option_{letter}" in answers.columns
    )
    positions = questions.group_by(_KEYS, maintain_order=True).agg(picked=pl.mean("_picked"))
    parts = [average(questions, _KEYS, pl.col("_picked") - pl.col("_fair"), "bias", unit)]
    if scored:
        parts.append(share(questions, _KEYS, pl.col("_right"), "accuracy", context.codebook.details["unit"]))
    for part in parts:
        positions = positions.join(part, _KEYS, maintain_order="left")
    return {"positions": positions.sort(_KEYS)}


def build(frames: Frames, judgments: pl.DataFrame, context: Context[Any]) -> Report:
    title = "Does the order of the options matter?"
    if "positions" not in frames:
        return Report()
    positions = frames["positions"].drop("simulated", strict=False)
    if positions.is_empty():
        return Report(sections=[Section(title, "No question has an answer in every rotation yet.")])
    most = positions.sort("bias", descending=True, maintain_order=True).row(0, named=True)
    lead = "No agent favours any position."
    if most["bias"] > 1e-9:
        lead = (
            f"The largest lean is that of {most['agent']} towards position {most['position']}, which it "
            f"picked {most['picked']:.0%} of the time where {most['picked'] - most['bias']:.0%} would be "
            "even."
        )
    caption = "How much more often each position was picked than its even share, with 95% intervals."
    figure = plots.dots(
        "positions", caption, positions, values={"bias": "Bias"}, panels="position", reference=0
    )
    table = Table("positions", caption, positions, _HEADINGS)
    return Report(sections=[Section(title, lead, [figure, table])], methods=_METHODS)
