"""The columns that every study's judgments have, whatever their source."""

import polars as pl

STATUSES = ("answered", "unparsed", "truncated", "refused", "failed", "pending")
EXCERPT_LENGTH = 300

COLUMNS = pl.Schema(
    {
        "agent": pl.String,
        "family": pl.String,
        "simulated": pl.Boolean,
        "effort": pl.String,
        "temperature": pl.Float64,
        "top_p": pl.Float64,
        "item": pl.String,
        "repeat": pl.Int64,
        "status": pl.String,
        "excerpt": pl.String,
        "served_model": pl.String,
        "input_tokens": pl.Int64,
        "output_tokens": pl.Int64,
        "thinking_tokens": pl.Int64,
        "cost": pl.Float64,
    }
)

ANSWERED = pl.col("status") == "answered"


def excerpt(text: str) -> str:
    """Both ends of a reply that gave no answer: enough to see why."""
    half = EXCERPT_LENGTH // 2
    return text if len(text) <= EXCERPT_LENGTH else f"{text[:half]} … {text[-half:]}"


def conform(judgments: pl.DataFrame) -> pl.DataFrame:
    """Adds the common columns that an imported source lacks. `agent` and `status` must be there."""
    defaults = {"family": pl.col("agent"), "simulated": pl.lit(False), "repeat": pl.lit(0)}
    return judgments.with_columns(
        (pl.col(name) if name in judgments.columns else defaults.get(name, pl.lit(None)))
        .cast(kind)
        .alias(name)
        for name, kind in COLUMNS.items()
    )
