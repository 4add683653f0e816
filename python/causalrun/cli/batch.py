from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from causalrun.cli import INCOMPLETE
from causalrun.core.labels import shown_cost, shown_name

if TYPE_CHECKING:
    import polars as pl


@click.command("batch")
@click.argument("config", type=click.Path(path_type=Path))
@click.option(
    "--out", type=click.Path(path_type=Path), help="The run folder. [default: runs/NAME beside CONFIG]"
)
@click.option("--no-analysis", is_flag=True, help="Stop after judgments.parquet.")
@click.option("--dry-run", is_flag=True, help="Send nothing; estimate calls, tokens, cost and time.")
@click.option("--sweep", metavar="LABEL", help="Run in this subfolder, in place of the current period's.")
@click.option("--shard", metavar="I/N", help="Make only part I (from 0) of N of the calls, and no analysis.")
@click.option("--retry-failed", is_flag=True, help="Also ask again what the provider rejected for good.")
@click.option("--no-wait", is_flag=True, help="Exit once batch jobs are submitted; the next run collects.")
def command(
    config: Path,
    out: Path | None,
    no_analysis: bool,
    dry_run: bool,
    sweep: str | None,
    shard: str | None,
    retry_failed: bool,
    no_wait: bool,
) -> None:
    """Run the study in CONFIG, or resume it."""
    from causalrun.cli.display import Display
    from causalrun.cli.terminal import show
    from causalrun.run.store.shards import Shard

    part = None if shard is None else Shard.parse(shard)
    if dry_run:
        from causalrun.run.estimate import estimate

        _show_estimate(estimate(config, out=out, sweep=sweep, shard=part, retry_failed=retry_failed))
        return

    from causalrun.run.batch import batch

    results = batch(
        config,
        Display(),
        out=out,
        sweep=sweep,
        shard=part,
        analysis=not no_analysis,
        retry_failed=retry_failed,
        wait=not no_wait,
    )
    if results.summary:
        show(results.summary)
    click.echo(f"Report: {results.report}" if results.summary else f"Run folder: {results.folder}")
    if not results.complete:
        click.echo(f"Incomplete: {results.left:,} calls are left. Run the same command to resume.", err=True)
        sys.exit(INCOMPLETE)


def _show_estimate(needs: pl.DataFrame) -> None:
    import polars as pl

    from causalrun.cli.terminal import show
    from causalrun.report.blocks import Table

    def cost(low: float | None, high: float | None, *, simulated: bool = False) -> str:
        least = shown_cost(low, simulated=simulated)
        return least if low is None else f"{least} to {shown_cost(high)}"

    rows = [
        {
            "agent": shown_name(row["agent"], simulated=row["simulated"]),
            "calls": row["calls"],
            "input_tokens": row["input_tokens"],
            "output_tokens": f"{row['output_tokens_lo']:,} to {row['output_tokens_hi']:,}",
            "cost": cost(row["cost_lo"], row["cost_hi"], simulated=row["simulated"]),
            "least_time": "no limit set" if row["minutes"] is None else f"{row['minutes']:,.1f} min",
        }
        for row in needs.iter_rows(named=True)
    ]
    show(Table("estimate", "Estimates. Output includes thinking.", pl.DataFrame(rows)), most=len(rows))
    if in_jobs := needs["in_jobs"].sum():
        most = shown_cost(None if needs["jobs_cost_hi"].has_nulls() else float(needs["jobs_cost_hi"].sum()))
        click.echo(f"Not counted: {in_jobs:,} calls that open batch jobs hold. Their cost, at most: {most}.")
    priced = needs.drop_nulls("cost_lo")
    unpriced = len(needs.filter(pl.col("cost_lo").is_null(), ~pl.col("simulated")))
    totals = [cost(float(priced["cost_lo"].sum()), float(priced["cost_hi"].sum()))] if len(priced) else []
    totals += [f"unknown for {unpriced} of {len(needs)} agents"] if unpriced else []
    click.echo(
        f"{needs['calls'].sum():,} calls to make. Cost: {', and '.join(totals) or 'none'}. Nothing was sent."
    )
