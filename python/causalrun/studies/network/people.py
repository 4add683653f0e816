"""People as the baseline: the user's own participants, or else a summary that the study ships."""

from collections.abc import Collection, Sequence
from functools import cached_property

import polars as pl

from causalrun.analysis.base import HUMANS

IS_HUMAN = pl.col("agent") == HUMANS
_STORY = ("domain", "polarity")
_SUMS = ("total", "n")


def as_judgments(summary: pl.DataFrame) -> pl.DataFrame:
    """Rows that each stand for `weight` judgments, whose squared deviations add up to `scatter`."""
    return summary.select(
        *("condition", "graph", *_STORY, "task"),
        agent=pl.lit(HUMANS),
        status=pl.lit("answered"),
        judgment="mean",
        weight=pl.col("n").cast(pl.Float64),
        scatter=(pl.col("n") - 1) * (pl.col("sd").fill_null(0) / 100) ** 2,
    )


class People:
    """People's means, for an agent at the same levels as they were.

    They are matched on whatever sets their own cells apart, and on each of the user's factors, `added`, for
    which they have a level. People who met one of the study's own conditions stand for all of them.
    """

    def __init__(self, trials: pl.DataFrame, keys: Sequence[str], added: Collection[str]) -> None:
        self._rows = trials.filter(IS_HUMAN, pl.col("value").is_not_null())
        cells = self._rows.select(keys).unique()

        def varies(key: str, *within: str) -> bool:
            return bool(cells.select((pl.col(key).n_unique().over("graph", *within) > 1).any()).item())

        factors = [key for key in keys if key not in ("agent", "graph", "condition")]
        matched = [key for key in factors if varies(key) or (key in added and cells[key].count())]
        # A condition's name often only spells out the levels of factors.
        self.on = ["graph", *matched, *["condition"] * varies("condition", *matched)]

    @cached_property
    def task_means(self) -> pl.DataFrame:
        mean = (pl.col("value") * pl.col("weight")).sum() / pl.sum("weight")
        return self._rows.group_by(*self.on, "task").agg(people=mean.round(12))

    def references(self, trials: pl.DataFrame, *, leave_out: bool) -> pl.Series:
        """People's mean for each trial's story and task, pooled over what either side leaves unnamed.

        With `leave_out`, a person's own answers are no part of the mean that they are set against.
        """
        keys = self._sums.drop(_SUMS).columns
        rows = trials.select(*keys, "agent", "participant", "value", "summary").join(
            self._sums, keys, "left", nulls_equal=True, maintain_order="left"
        )
        total, n = map(pl.col, _SUMS)
        own = IS_HUMAN & ~pl.col("summary")
        if leave_out and rows.select(own.any()).item():
            # An answer that names no person is left out by itself.
            person = [
                *keys,
                "agent",
                "participant",
                pl.when(pl.col("participant").is_null()).then("row").alias("alone"),
            ]
            value = pl.when(own).then(100 * pl.col("value"))
            rows = rows.with_row_index("row").with_columns(
                total - value.sum().over(person), n - value.count().over(person)
            )
        # Rounding keeps equal means tied.
        return rows.select(reference=pl.when(n > 0).then(total / n).round(9)).to_series()

    @cached_property
    def _sums(self) -> pl.DataFrame:
        keys, weight = (
            [*self.on, "task", *(name for name in _STORY if self._rows[name].count())],
            pl.col("weight"),
        )
        sums = (
            self._rows.with_columns(pl.lit(None, pl.String).alias(name) for name in unnamed)
            .group_by(keys)
            .agg(total=(100 * pl.col("value") * weight).sum(), n=weight.sum())
            for unnamed in ([], ["domain"], ["polarity"], _STORY)
        )
        return pl.concat(sums).unique(keys, keep="last")
