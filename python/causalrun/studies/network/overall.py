"""An agent's measures over all of its networks."""

import polars as pl

from causalrun.analysis.stats import mean_test
from causalrun.fitting.cells import ENDS
from causalrun.networks import CONFUSIONS
from causalrun.studies.network import MEASURES, RUNG_MEASURES
from causalrun.studies.network.metrics import BESIDE


def overall(metrics: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Each measure's mean over the networks, which are the units of its t interval.

    A measure that only one network has keeps that network's own interval.
    """
    cells = metrics.filter("selected")
    found = cells.group_by(keys, maintain_order=True).agg(
        pl.sum("n_answered"),
        pl.col("incomplete").any(),
        pl.mean(*BESIDE),
        n_networks=(pl.col("n_answered") > 0).sum().cast(pl.Int64),
    )
    for name, measure in (RUNG_MEASURES | MEASURES).items():
        ends, known = [name + end for end in ENDS], cells.drop_nulls(name)
        lone = pl.len().over(keys) == 1
        means = mean_test(
            known.filter(~lone), keys, f"{name}_unbounded" if name in CONFUSIONS else name, name
        )
        both = pl.concat(
            part.select(*keys, pl.col(ends).clip(measure.low, measure.high))
            for part in (means, known.filter(lone))
        )
        found = found.join(both, keys, "left", nulls_equal=True, maintain_order="left")
    return found.select(pl.exclude(BESIDE), *BESIDE)
