"""The replies of two models, or of two hosts of a model, are never pooled under one agent's name."""

import polars as pl

CONFIGURED = "configured_agent"
"""The column that has the agent's name in the config, in judgments where some agent was split."""

_SOURCE = ("agent", "served_model", "served_host")


def told_apart(judgments: pl.LazyFrame) -> pl.LazyFrame:
    """An agent that was served by several becomes `NAME [MODEL]` or `NAME [MODEL via HOST]` for each."""
    model, host = pl.col("served_model"), pl.col("served_host")
    found = judgments.group_by(_SOURCE).len().collect(engine="streaming")
    found = found.sort("len", *_SOURCE, descending=True)
    # A row that does not name its model, or its host, goes with the commonest that it can be.
    models = found.with_columns(model=model.fill_null(model.drop_nulls().first().over("agent")))
    hosts = models.with_columns(host=host.fill_null(host.drop_nulls().first().over("agent", "model")))
    source = pl.concat_str("model", "host", separator=" via ", ignore_nulls=True)
    split = hosts.select(*_SOURCE, _source=source).filter(pl.col("_source").n_unique().over("agent") > 1)
    if split.is_empty():
        return judgments
    suffix = pl.format(" [{}]", "_source").fill_null("")
    named = judgments.join(split.lazy(), _SOURCE, "left", nulls_equal=True, maintain_order="left")
    return named.with_columns(pl.col("agent").alias(CONFIGURED), pl.col("agent", "family") + suffix).drop(
        "_source"
    )
