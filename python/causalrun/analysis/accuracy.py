"""Scoring judgments against `gold`.

A reply that could not be read is neither right nor wrong, so a score is over the replies that were read,
beside the share read and the scores if all the others were wrong or right. A reply that says in words that
it cannot tell was read: it is wrong. A failed or pending call is no reply, and is in no denominator.
"""

import polars as pl

from causalrun.analysis.stats import Z_95, t_critical, wilson
from causalrun.core.judgments import ANSWERED

LEAST_READ = 0.5
"""A cell with a smaller share of its replies read gets no score."""

_STATUS = pl.col("status")
_ABSTAINED = pl.coalesce("^abstained$", False) & (_STATUS == "unparsed")
REPLIED = ~_STATUS.is_in(["failed", "pending"])
READ = ANSWERED | _ABSTAINED
SAID_YES = (ANSWERED & pl.col("judgment")).fill_null(False)
CORRECT = (ANSWERED & (pl.col("judgment") == pl.col("gold"))).fill_null(False)

TALLIES = {
    "n_replies": REPLIED,
    "n_read": READ,
    "n_abstained": _ABSTAINED,
    "n_unparsed": (_STATUS == "unparsed") & ~_ABSTAINED,
    "n_refused": _STATUS == "refused",
    "n_truncated": _STATUS == "truncated",
    "n_missing": ~REPLIED,
}
"""What to count in every table of scores, by column name."""

_REPLIES, _READ = pl.col("n_replies"), pl.col("n_read")
SHARE_READ = pl.when(_REPLIES > 0).then(_READ / _REPLIES).alias("share_read")
SCORED = (SHARE_READ >= LEAST_READ).fill_null(False)
NOTE = (
    pl.when(_REPLIES == 0)
    .then(pl.lit("no replies yet"))
    .when(pl.col("n_truncated") > 0)
    .then(pl.format("{} of {} replies cut off: raise max_tokens", "n_truncated", "n_replies"))
    .when(_READ < _REPLIES)
    .then(pl.format("{} of {} replies read", "n_read", "n_replies"))
    .when(pl.col("n_missing") > 0)
    .then(pl.format("{} calls failed or pending", "n_missing"))
    .alias("note")
)


def score(judgments: pl.DataFrame, keys: list[str], unit: str | None = None) -> pl.DataFrame:
    """Per group: `accuracy` with its 95% interval, its worst and best case, and counts.

    Yes/no judgments also get `balanced_accuracy`, `always_yes` and `yes_rate`. Repeats of one item are not
    independent, so each item counts once, with its share of right replies. Nor are items that share the
    column `unit`.
    """
    yes_no = judgments.schema["gold"] == pl.Boolean
    counts = {"n_correct": CORRECT, **TALLIES}
    items = (
        judgments.lazy()
        .group_by(*dict.fromkeys([*keys, "item", "gold", unit or "item"]), maintain_order=True)
        .agg(
            **{name: counted.sum().cast(pl.Int64) for name, counted in counts.items()},
            _right=CORRECT.filter(READ).mean(),
            _yes=SAID_YES.filter(READ).mean() if yes_no else pl.lit(None),
        )
        .collect()
    )
    right, gold, correct = pl.col("_right"), pl.col("gold"), pl.col("n_correct")
    parts = {"accuracy": right}
    if yes_no:
        parts |= {"_on_yes": pl.when(gold).then(right), "_on_no": pl.when(~gold).then(right)}
    asked = pl.when(_REPLIES > 0).then(_REPLIES)
    groups = items.group_by(keys, maintain_order=True).agg(
        pl.col(*counts).sum(),
        n_items=right.count().cast(pl.Int64),
        accuracy_worst=(correct / asked).mean(),
        accuracy_best=((correct + asked - _READ) / asked).mean(),
        **({"always_yes": gold.filter(_READ > 0).mean(), "yes_rate": pl.mean("_yes")} if yes_no else {}),
    )
    for name, part in parts.items():
        groups = groups.join(
            share(items, keys, part, name, unit), keys, nulls_equal=True, maintain_order="left"
        )
    scores = [pl.col("^accuracy(_lo|_hi)?$")]
    if yes_no:
        scores += [*_balanced_accuracy(independent=unit is None), pl.col("always_yes", "yes_rate")]
    return groups.select(
        *keys,
        *(pl.when(SCORED).then(column) for column in scores),
        SHARE_READ,
        "accuracy_worst",
        "accuracy_best",
        "n_items",
        *counts,
        NOTE,
    )


def share(
    items: pl.DataFrame, keys: list[str], value: pl.Expr, name: str, unit: str | None = None
) -> pl.DataFrame:
    """Per group: the mean of a value from 0 to 1 as `name`, with Wilson's 95% interval. Nulls are left out.

    Where items share a `unit`, the interval is that of as many independent items as would be equally
    precise (Korn and Graubard, 1998).
    """
    if unit is None:
        sums = items.group_by(keys).agg(_total=value.sum(), _size=value.count())
        return sums.select(*keys, *wilson(pl.col("_total"), pl.col("_size"), name))
    mean, size = pl.col(name), pl.col("_size")
    # With every answer alike, nothing shows how far units differ, so each counts as one item.
    effective = (
        pl.when(mean.is_between(0, 1, closed="none"))
        .then(pl.min_horizontal(size, mean * (1 - mean) / pl.col("_variance")))
        .otherwise("_units")
    ) * (Z_95 / t_critical(pl.col("_freedom"))) ** 2
    bounds = wilson(mean * effective, effective, name)[1:]
    return _clustered(items, keys, value, name, unit).select(*keys, name, *bounds)


def average(
    items: pl.DataFrame, keys: list[str], value: pl.Expr, name: str, unit: str, *, error: bool = False
) -> pl.DataFrame:
    """Per group: the mean of any value as `name`, with a 95% t interval over units.

    An `error` is never negative, and a few units tend to understate it, so its upper end is on the log scale.
    """
    mean, half = pl.col(name), t_critical(pl.col("_freedom")) * pl.col("_variance").sqrt()
    low, high = mean - half, mean + half
    if error:
        low, high = (
            low.clip(lower_bound=0),
            pl.max_horizontal(high, mean * (half / mean).fill_nan(0).clip(upper_bound=1).exp()),
        )
    bounds = {f"{name}_lo": low, f"{name}_hi": high}
    return _clustered(items, keys, value, name, unit).select(*keys, name, **bounds)


def _clustered(items: pl.DataFrame, keys: list[str], value: pl.Expr, name: str, unit: str) -> pl.DataFrame:
    """The mean over items, and its variance from leaving out one unit at a time."""
    total, size = pl.col("_total"), pl.col("_size").cast(pl.Float64)
    mean, units = total.sum() / size.sum(), (size > 0).sum()
    moved = (total - size * mean) / (size.sum() - size)
    return (
        items.group_by(*keys, _unit=unit)
        .agg(_total=value.sum(), _size=value.count())
        .group_by(keys)
        .agg(
            mean.fill_nan(None).alias(name),
            size.sum(),
            _units=units,
            _variance=pl.when(units > 1).then((moved**2).sum() * (units - 1) / units),
            # A few large units leave fewer degrees of freedom than their number suggests.
            _freedom=pl.when(units > 1).then((size.sum() ** 2 / (size**2).sum() - 1).clip(1)),
        )
    )


def _balanced_accuracy(*, independent: bool) -> list[pl.Expr]:
    """The mean of the accuracies on yes and on no, with their intervals joined as in Newcombe (1998).

    A unit that has both kinds of item moves both accuracies, so there the margins are added in full.
    """
    mean, power = (pl.col("_on_yes") + pl.col("_on_no")) / 2, 2 if independent else 1
    below, above = (
        sum((pl.col(f"{side}_{end}") - pl.col(side)).abs() ** power for side in ("_on_yes", "_on_no"))
        ** (1 / power)
        / 2
        for end in ("lo", "hi")
    )
    name = "balanced_accuracy"
    return [mean.alias(name), (mean - below).alias(f"{name}_lo"), (mean + above).alias(f"{name}_hi")]


def well_read(judgments: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The replies that were read, in the groups that have enough of them for a score."""
    return judgments.filter(READ, READ.sum().over(keys) >= LEAST_READ * REPLIED.sum().over(keys))


def mean_units(
    judgments: pl.DataFrame, keys: list[str], values: dict[str, pl.Expr], unit: str = "item"
) -> pl.DataFrame:
    """Measures that are means over items, in the shape of `Analysis.units`. `keys` set the cells apart.

    A unit's value is weighted by its number of items, so that the mean over units is the measure itself.
    """
    cell = ["agent", *keys]
    total, size = pl.col("_total"), pl.col("_size")
    mean, units = (total.sum() / size.sum()).over(cell), pl.len().over(cell)
    read = well_read(judgments, cell).lazy()
    frames = (
        read.group_by(*dict.fromkeys([*cell, unit, "item"]), maintain_order=True)
        .agg(_value=value.mean())
        .drop_nulls("_value")
        .group_by(*cell, _unit=unit, maintain_order=True)
        .agg(_total=pl.sum("_value"), _size=pl.len())
        .select(
            *cell,
            measure=pl.lit(name),
            unit=pl.col("_unit").cast(pl.String),
            value=mean + (total - size * mean) * units / size.sum().over(cell),
        )
        for name, value in values.items()
    )
    return pl.concat(frames).collect()


def describe_unread(scores: pl.DataFrame) -> str | None:
    """A warning for a report, if some of the replies behind these tallied scores are left out."""
    replies, read, cut, missing = (
        int(scores[f"n_{name}"].sum()) for name in ("replies", "read", "truncated", "missing")
    )
    sentences = []
    if read < replies:
        sentences.append(
            f"{replies - read:,} of {replies:,} replies could not be read, and are left out of the scores."
        )
    if unscored := scores.filter(_REPLIES > 0, ~SCORED).height:
        sentences.append(f"{unscored:,} of {scores.height:,} rows have under half read, and get no score.")
    if cut:
        sentences.append(f"{cut:,} were cut off before an answer: raise max_tokens to ask those again.")
    if missing:
        sentences.append(f"{missing:,} calls failed or are pending, and are left out.")
    return " ".join(sentences) or None
