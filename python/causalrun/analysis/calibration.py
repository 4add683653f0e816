"""Whether an agent's token probabilities match how often it is right."""

from typing import Any

import polars as pl

from causalrun.analysis.accuracy import average, share
from causalrun.analysis.base import Analysis, Context, Frames
from causalrun.report import plots
from causalrun.report.blocks import Report, Section, Table

BINS = 10
_HEADINGS = {
    "brier": "Brier score",
    "calibration_error": "Calibration error",
    "option_mass": "Option mass",
    "n_probabilities": "Replies",
}
_METHODS = (
    "Token probabilities are taken where the answer stands in the reply, with the spellings of each option "
    "merged, and are renormalised over the options. The option mass is the share that the options held "
    "before that. The Brier score is the mean squared distance from the right answer, summed over the "
    "options and halved: 0 is certain and right, 1 is certain and wrong, and an even guess between two "
    "options scores 0.25. Confidence is the probability of the likeliest option. The calibration error is "
    f"its mean distance from that option's accuracy, in {BINS} bins of equal width; chance alone keeps it "
    "above zero."
)


def _tables(judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    """`probabilities` has a row for each cell, and `calibration` one for each bin of confidence in it."""
    if "option_mass" not in judgments.columns or "gold" not in judgments.columns:
        return {}
    rows = _scored(judgments.drop_nulls(["option_mass", "gold"]), context)
    if rows.is_empty():
        return {}
    keys, unit = _keys(judgments, context), context.codebook.details.get("unit")

    def by_item(*more: str) -> pl.DataFrame:
        return rows.group_by(*dict.fromkeys([*keys, *more, "item", unit or "item"]), maintain_order=True).agg(
            pl.mean("_brier", "_confidence", "_right", "option_mass"), _replies=pl.len().cast(pl.Int64)
        )

    items, binned, bin_keys = by_item(), by_item("bin"), [*keys, "bin"]
    bins = (
        binned.group_by(bin_keys, maintain_order=True)
        .agg(confidence=pl.mean("_confidence"), n_items=pl.len().cast(pl.Int64))
        .join(share(binned, bin_keys, pl.col("_right"), "accuracy", unit), bin_keys, nulls_equal=True)
        .sort(bin_keys)
    )
    gap = (pl.col("accuracy") - pl.col("confidence")).abs()
    errors = bins.group_by(keys).agg(calibration_error=(gap * pl.col("n_items")).sum() / pl.sum("n_items"))
    cells = items.group_by(keys, maintain_order=True).agg(
        pl.mean("option_mass"), n_probabilities=pl.sum("_replies")
    )
    for part in (errors, average(items, keys, pl.col("_brier"), "brier", unit or "item", error=True)):
        cells = part.join(cells, keys, nulls_equal=True, maintain_order="right")
    return {
        "probabilities": cells.with_columns(pl.col("^brier_.*$").clip(0, 1)).sort(keys),
        "calibration": bins,
    }


def _scored(judgments: pl.DataFrame, context: Context[Any]) -> pl.DataFrame:
    """Adds each reply's Brier score, its confidence, and whether its likeliest option is right."""
    options = [
        name for name in judgments.columns if name.startswith("p_") and name not in context.codebook.columns
    ]
    if "gold_option" in judgments.columns:
        right = pl.coalesce(pl.when(pl.col("gold_option") == name[2:]).then(name) for name in options)
    elif judgments.schema["gold"] == pl.Boolean:
        first = pl.coalesce("^p_(yes|A)$")
        right = pl.when("gold").then(first).otherwise(1 - first)
        judgments = judgments.with_columns(_first=first, _second=1 - first)
        options = ["_first", "_second"]
    else:
        return judgments.clear()
    confidence = pl.max_horizontal(options)
    tied = pl.sum_horizontal(pl.col(options) == confidence)
    return judgments.with_columns(
        _brier=(pl.sum_horizontal(pl.col(options) ** 2) - 2 * right + 1) / 2,
        _confidence=confidence,
        _right=(right == confidence) / tied,
        bin=(confidence * BINS).floor().clip(0, BINS - 1).cast(pl.Int64),
    )


def _report(frames: Frames, judgments: pl.DataFrame, context: Context[Any]) -> Report:
    if "probabilities" not in frames:
        return Report()
    cells, keys = frames["probabilities"], _keys(judgments, context)
    shown = ["agent", *(key for key in keys[1:] if cells[key].n_unique() > 1)]
    condition = pl.concat_str(
        [pl.lit(None), *(pl.format("{} {}", pl.lit(key), key) for key in shown[1:])],
        separator=", ",
        ignore_nulls=True,
    )
    low, high = (f"{value:.2f}" for value in cells.select(pl.min("brier"), most=pl.max("brier")).row(0))
    lead = (
        f"The Brier score is {low if low == high else f'between {low} and {high}'}, where 0 is perfect. "
        f"The options held {cells.select(pl.mean('option_mass')).item():.0%} of the probability on average."
    )
    figure = plots.lines(
        "calibration",
        "Accuracy of the likeliest option against its probability, with 95% intervals. "
        "A calibrated agent lies on the diagonal.",
        frames["calibration"].with_columns(_condition=condition),
        x=("confidence", "Confidence"),
        y=("accuracy", "Accuracy"),
        series="agent",
        panels="_condition" if shown[1:] else None,
        limits=(0, 1),
        diagonal="calibrated",
    )
    table = Table(
        "probabilities",
        "Token probabilities, with 95% intervals.",
        cells.select(*shown, "^brier.*$", *list(_HEADINGS)[1:]),
        _HEADINGS,
    )
    return Report(
        sections=[Section("Are the token probabilities calibrated?", lead, [figure, table])], methods=_METHODS
    )


def _keys(judgments: pl.DataFrame, context: Context[Any]) -> list[str]:
    keys = context.cell("agent", *context.codebook.details.get("by", ()))
    return [key for key in keys if key in judgments.columns]


ANALYSIS = Analysis(tables=_tables, report=_report, knows_factors=True)
