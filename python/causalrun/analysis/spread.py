"""How far an agent's measures move from one condition to another, beyond what noise alone would show."""

import polars as pl

from causalrun.analysis.sampled import limits
from causalrun.analysis.stats import t_critical
from causalrun.analysis.units import Cells, temperature_order

_VALUE, _MEAN, _CELLS = pl.col("value"), pl.col("mean"), pl.col("n_cells")


def robustness(cells: Cells) -> pl.DataFrame:
    """Each agent's `spread`: the root of its measures' variances over cells, less their sampling variances.

    A measure with no floor, such as R², counts as zero below zero, which already says that the model fails.
    """
    names, agent = list(cells.analysis.spread), ["agent", *cells.apart]
    floored = [name for name in names if limits(name, cells.analysis.measures)[0] == float("-inf")]
    below, own = pl.col("measure").is_in(floored) & (_MEAN < 0), ["id", "measure"]
    size = pl.len().cast(pl.Float64).over(own)
    rows = (
        _placed(cells, names)
        .join(cells.values.filter(pl.col("measure").is_in(names)), "id", maintain_order="left_right")
        .with_columns(mean=_VALUE.mean().over(own), n=size)
        .with_columns(
            lowest=_MEAN,
            mean=pl.when(below).then(0.0).otherwise(_MEAN),
            error=pl.when(below).then(0.0).otherwise((_VALUE - _MEAN) / (size * (size - 1)).sqrt()),
        )
    )
    measure = [*agent, "measure"]
    shared = (
        rows.group_by(*measure, "unit")
        .agg(pl.sum("error"))
        .group_by(measure)
        .agg(shared=(pl.col("error") ** 2).sum())
    )
    measures = (
        rows.group_by(*agent, *own, maintain_order=True)
        .agg(pl.first("mean", "lowest", "n"), noise=(pl.col("error") ** 2).sum())
        .group_by(measure, maintain_order=True)
        .agg(
            _MEAN.mean(),
            pl.min("lowest"),
            pl.sum("noise"),
            pl.mean("n"),
            seen=_MEAN.var(),
            n_cells=pl.len().cast(pl.Int64),
        )
        .join(shared, measure, nulls_equal=True, maintain_order="left")
        # An error that all cells share, as a story's own, moves none of them against the others.
        .with_columns(
            noise=((pl.col("noise") - pl.col("shared") / _CELLS) / (_CELLS - 1)).fill_nan(None).clip(0)
        )
    )
    noise = pl.col("noise")
    agents = measures.group_by(agent, maintain_order=True).agg(
        _CELLS.first(),
        *(_MEAN.filter(measure=name).first().alias(f"mean_{name}") for name in names),
        *(pl.col("lowest").filter(measure=name).first().alias(f"worst_{name}") for name in floored),
        seen=pl.when(_CELLS.first() > 1).then(pl.sum("seen")),
        noise=pl.when(noise.null_count() == 0).then(noise.sum()),
        slope=4 * noise.max() / (_CELLS.first() - 1),
        floor=2 * (noise**2).sum() / (_CELLS.first() - 1),
        n=pl.min("n"),
    )
    spread = _spread(as_published=cells.context.as_published)
    return agents.select(*agent, _CELLS, *spread, "^(mean|worst)_.*$")


def _placed(cells: Cells, names: list[str]) -> pl.DataFrame:
    """The cells at the lowest temperature that have every measure, and half the usual answers."""
    whole = (
        cells.values.filter(pl.col("measure").is_in(names)).group_by("id").agg(pl.col("measure").n_unique())
    )
    answers = pl.col("answers")
    return (
        cells.table.join(whole.filter(measure=len(names)), "id", "semi", maintain_order="left")
        .join(cells.sizes, "id", maintain_order="left")
        .filter(temperature_order(cells.keys)[0] == 1)
        .filter(2 * answers >= answers.median().over("agent", *cells.apart))
        .select("agent", *cells.apart, "id")
    )


def _spread(*, as_published: bool) -> list[pl.Expr]:
    """The interval holds each true variance v within t × √(slope × v + floor) of the estimate."""
    seen, slope = pl.col("seen"), pl.col("slope")
    if as_published:
        return [seen.sqrt().alias("spread")]
    estimate, t = seen - pl.col("noise"), t_critical((pl.col("n") - 1).clip(1)) ** 2
    half = (t * (slope * estimate.clip(0) + pl.col("floor")) + (t * slope / 2) ** 2).sqrt()
    centre = estimate + t * slope / 2
    skew = slope * (t - 1) / 6  # A variance over few cells is often far too large (Cornish and Fisher).
    ends = {"spread": estimate, "spread_lo": centre - half - skew, "spread_hi": centre + half}
    return [end.clip(0).sqrt().alias(name) for name, end in ends.items()]
