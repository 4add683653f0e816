"""Scoring yes/no judgments. They need `gold` and `judgment` (True for yes), `item` and `status`.

A reply with no verdict is wrong: leaving it out would reward a model for dodging hard questions.
A failed or pending call is no reply, and is in no denominator.
"""

import polars as pl

from causalrun.analysis.stats import wilson
from causalrun.core.judgments import ANSWERED

_STATUS = pl.col("status")
REPLIED = ~_STATUS.is_in(["failed", "pending"])
SAID_YES = (ANSWERED & pl.col("judgment")).fill_null(False)
CORRECT = (ANSWERED & (pl.col("judgment") == pl.col("gold"))).fill_null(False)

TALLIES = {
    "n_replies": REPLIED,
    "n_abstained": _STATUS == "unparsed",
    "n_refused": _STATUS == "refused",
    "n_truncated": _STATUS == "truncated",
    "n_missing": ~REPLIED,
}
"""What to count in every table of scores, by column name."""

HEARD = pl.col("n_replies") > pl.col("n_truncated")
"""Whether a tallied group can be scored. If every reply was cut off, a score would measure `max_tokens`."""

NOTE = (
    pl.when(pl.col("n_replies") == 0)
    .then(pl.lit("no replies yet"))
    .when(pl.col("n_truncated") > 0)
    .then(pl.format("{} of {} replies cut off: raise max_tokens", "n_truncated", "n_replies"))
    .when(pl.col("n_missing") > 0)
    .then(pl.format("{} calls failed or pending", "n_missing"))
    .alias("note")
)


def score(judgments: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Per group: `accuracy` and `balanced_accuracy` with 95% intervals, `always_yes`, `yes_rate` and counts.

    Repeats of one item are not independent, so each item counts once, with its share of right replies.
    """
    counts = {"n_correct": CORRECT, **TALLIES}
    items = (
        judgments.lazy()
        .with_columns(n_yes=SAID_YES, **counts)
        .group_by(*dict.fromkeys([*keys, "item", "gold"]), maintain_order=True)
        .agg(pl.col("n_yes", *counts).sum().cast(pl.Int64))
    )
    asked, gold = pl.col("n_replies") > 0, pl.col("gold")
    right, said_yes = (
        pl.when(asked).then(pl.col(name) / pl.col("n_replies")) for name in ("n_correct", "n_yes")
    )
    groups = items.group_by(keys, maintain_order=True).agg(
        pl.col(*counts).sum(),
        n_items=asked.sum().cast(pl.Int64),
        yeses=(asked & gold).sum(),
        right_yeses=(right * gold).sum(),
        right_noes=(right * ~gold).sum(),
        yes_rate=said_yes.mean(),
    )
    n, yeses = pl.col("n_items") * HEARD, pl.col("yeses") * HEARD
    return (
        groups.with_columns(
            *wilson(pl.col("right_yeses"), yeses, "on_yes"),
            *wilson(pl.col("right_noes"), n - yeses, "on_no"),
        )
        .select(
            *keys,
            *wilson(pl.col("right_yeses") + pl.col("right_noes"), n, "accuracy"),
            *_balanced_accuracy(),
            pl.when(HEARD).then(yeses / n).alias("always_yes"),
            pl.when(HEARD).then("yes_rate"),
            "n_items",
            *counts,
            NOTE,
        )
        .collect()
    )


def _balanced_accuracy() -> list[pl.Expr]:
    """The mean of the accuracies on yes and on no, with their intervals joined as in Newcombe (1998)."""
    mean = (pl.col("on_yes") + pl.col("on_no")) / 2
    below, above = (
        pl.sum_horizontal(
            ((pl.col(f"{side}_{end}") - pl.col(side)) ** 2 for side in ("on_yes", "on_no")),
            ignore_nulls=False,
        ).sqrt()
        / 2
        for end in ("lo", "hi")
    )
    name = "balanced_accuracy"
    return [mean.alias(name), (mean - below).alias(f"{name}_lo"), (mean + above).alias(f"{name}_hi")]


def accuracy_units(judgments: pl.DataFrame, cell: pl.Expr) -> pl.DataFrame:
    """Each item's share of right replies, in the shape of `Study.units`."""
    return (
        judgments.with_columns(cell=cell)
        .filter(REPLIED)
        .filter((_STATUS != "truncated").any().over("agent", "cell"))
        .group_by("agent", "cell", unit="item", maintain_order=True)
        .agg(value=CORRECT.mean())
        .select("agent", "cell", pl.lit("accuracy").alias("measure"), "unit", "value")
    )


def describe_unread(scores: pl.DataFrame) -> str | None:
    """A warning for a report, if the token limit or missing calls shaped these tallied scores."""
    replies, cut, missing = (scores[name].sum() for name in ("n_replies", "n_truncated", "n_missing"))
    sentences = []
    if cut:
        sentences.append(
            f"{cut:,} of {replies:,} replies were cut off before a verdict, which lowers the scores. "
            "Raise max_tokens to measure the model and not the limit."
        )
    if missing:
        sentences.append(f"{missing:,} calls failed or are pending, and are left out.")
    return " ".join(sentences) or None
