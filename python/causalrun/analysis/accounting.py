"""The report's account of every row: how it ended, what it used, and samples of what could not be read."""

from typing import Any

import polars as pl

from causalrun.analysis.base import Analysis, Context, Frames
from causalrun.core.judgments import ANSWERED, STATUSES
from causalrun.core.labels import shown_cost
from causalrun.report.blocks import Report, Section, Table

SAMPLES_EACH = 2
MOST_SAMPLES = 30

_TOKENS = ("input_tokens", "output_tokens", "thinking_tokens")


def count_statuses(judgments: pl.DataFrame) -> pl.DataFrame:
    counts = ((pl.col("status") == status).sum().alias(status) for status in STATUSES)
    return judgments.group_by("agent", maintain_order=True).agg(pl.len().alias("rows"), *counts)


def with_shown_costs(agents: pl.DataFrame) -> pl.DataFrame:
    """Turns the columns `cost` and `simulated` into one of text."""
    rows = agents.select("cost", "simulated").iter_rows()
    costs = [shown_cost(dollars, simulated=simulated) for dollars, simulated in rows]
    return agents.with_columns(cost=pl.Series(costs, dtype=pl.String)).drop("simulated")


def describe_statuses(judgments: pl.DataFrame) -> str:
    counts = dict(judgments["status"].value_counts().rows())
    others = [f"{counts[status]:,} {status}" for status in STATUSES[1:] if status in counts]
    lead = f"All {len(judgments):,} rows hold an answer."
    if others:
        answered = counts.get("answered", 0)
        lead = f"{answered:,} of {len(judgments):,} rows hold an answer; the rest are {', '.join(others)}."
    if "clarified" in judgments.columns and (again := judgments["clarified"].sum()):
        lead += f" {again:,} were asked once more, for the answer alone."
    if "asked_again" in judgments.columns and (again := judgments["asked_again"].sum()):
        lead += f" {again:,} were asked again after a change of max_tokens."
    if "refusal" in judgments.columns:
        for category, count in judgments["refusal"].drop_nulls().value_counts(sort=True).head(3).rows():
            lead += f" {count:,} were refused as {category}."
    return lead


def _report(frames: Frames, judgments: pl.DataFrame, context: Context[Any]) -> Report:
    tables = [
        Table("statuses", "Rows by status.", count_statuses(judgments)),
        _usage(judgments),
        _samples(judgments),
    ]
    shown = [table for table in tables if len(table.frame)]
    return Report(sections=[Section("What became of each prompt?", describe_statuses(judgments), shown)])


def _usage(judgments: pl.DataFrame) -> Table:
    sums = (pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()) for name in (*_TOKENS, "cost"))
    served = pl.col("served_model").drop_nulls().unique(maintain_order=True).head(5).str.join(", ")
    usage = judgments.group_by("agent", maintain_order=True).agg(served, *sums, pl.first("simulated"))
    usage = usage.filter(pl.col("input_tokens").is_not_null() | (pl.col("served_model") != ""))
    caption = "Tokens and cost in US dollars of the replies analysed here. Output includes thinking."
    return Table("usage", caption, with_shown_costs(usage))


def _samples(judgments: pl.DataFrame) -> Table:
    unread = judgments.select("agent", "status", "excerpt").filter(~ANSWERED, pl.col("excerpt").is_not_null())
    samples = (
        unread.unique(maintain_order=True)
        .filter(pl.int_range(pl.len()).over("agent", "status") < SAMPLES_EACH)
        # Statuses take turns, so that one provider's errors cannot fill the table.
        .sort(pl.int_range(pl.len()).over("status"), maintain_order=True)
        .head(MOST_SAMPLES)
        .sort("status", "agent")
    )
    return Table("unread", "Samples of the replies that gave no answer.", samples, {"excerpt": "Reply"})


ANALYSIS = Analysis(report=_report, knows_factors=True)
