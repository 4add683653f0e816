from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from causalrun.cli import INCOMPLETE, USELESS, plugin_option
from causalrun.cli.status import describe_useless
from causalrun.core.labels import shown_cost, shown_name

if TYPE_CHECKING:
    from causalrun.run.estimate import Estimate


@click.command("batch")
@click.argument("config", type=click.Path(path_type=Path))
@click.option(
    "--out", type=click.Path(path_type=Path), help="The run folder. [default: runs/NAME beside CONFIG]"
)
@click.option("--no-analysis", is_flag=True, help="Stop after judgments.parquet.")
@click.option("--dry-run", is_flag=True, help="Send nothing; estimate calls, tokens, cost and time.")
@click.option("--sweep", metavar="LABEL", help="Run in this subfolder, in place of the current period's.")
@click.option("--shard", metavar="I/N", help="Make only part I (from 0) of N of the calls, and no analysis.")
@click.option("--limit", type=int, metavar="N", help="Make at most N calls for each agent, as a trial.")
@click.option("--retry-failed", is_flag=True, help="Also ask again what the provider rejected for good.")
@click.option("--keep-going", is_flag=True, help="Go on with an agent whose first replies give no answer.")
@click.option("--no-wait", is_flag=True, help="Exit once batch jobs are submitted; the next run collects.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before buying again what an edit has set aside.")
@plugin_option
def command(config: Path, out: Path | None, sweep: str | None, shard: str | None, **flags: Any) -> None:
    """Run the study in CONFIG, or resume it."""
    from causalrun.cli.display import Display
    from causalrun.cli.terminal import show, show_findings
    from causalrun.run.backlog import Scope
    from causalrun.run.batch import Batch
    from causalrun.run.store.shards import Shard

    part = None if shard is None else Shard.parse(shard)
    scope = Scope(part, flags["retry_failed"], flags["limit"], flags["keep_going"])
    batch = Batch(config=config, out=out, sweep=sweep, scope=scope, observer=Display())
    if flags["dry_run"]:
        _show_estimates(batch.estimate())
        return
    if not flags["yes"] and all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        batch.confirm = _confirm
    results = batch.run(analysis=not flags["no_analysis"], wait=not flags["no_wait"])
    show_findings(results.findings)
    if results.summary:
        show(results.summary)
    click.echo(f"Report: {results.report}" if results.frames else f"Run folder: {results.folder}")
    for line in describe_useless(results.useless):
        click.echo(line, err=True)
    if not results.complete:
        trial = scope.limit and not results.stops
        remedy = "Run it without --limit to make them." if trial else "Run the same command to resume."
        click.echo(f"Incomplete: {results.left:,} calls are left. {remedy}", err=True)
        sys.exit(INCOMPLETE)
    if results.useless:
        sys.exit(USELESS)


def _confirm() -> bool:
    try:
        return click.confirm("Go on?", err=True)
    except click.Abort:
        return False


def _show_estimates(needs: list[Estimate]) -> None:
    import polars as pl

    from causalrun.cli.terminal import show
    from causalrun.report.blocks import Table
    from causalrun.run.estimate import total_cost

    def cost(need: Estimate) -> str:
        least = shown_cost(need.cost_lo, simulated=need.simulated)
        return least if need.cost_lo is None else f"{least} to {shown_cost(need.cost_hi)}"

    rows = [
        {
            "agent": shown_name(need.agent, simulated=need.simulated),
            "calls": need.calls,
            "input_tokens": need.input_tokens,
            "output_tokens": f"{need.output_tokens_lo:,} to {need.output_tokens_hi:,}",
            "cost": cost(need),
            "least_time": "no limit set" if need.minutes is None else f"{need.minutes:,.1f} min",
        }
        for need in needs
    ]
    show(Table("estimate", "Estimates. Output includes thinking.", pl.DataFrame(rows)), most=len(rows))
    if in_jobs := sum(need.in_jobs for need in needs):
        ceilings = [need.jobs_cost_hi for need in needs]
        most = shown_cost(None if None in ceilings else sum(filter(None, ceilings)))
        click.echo(f"Not counted: {in_jobs:,} calls that open batch jobs hold. Their cost, at most: {most}.")
    click.echo(f"{total_cost(needs)} Nothing was sent.")
