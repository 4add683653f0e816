from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from causalrun.cli import plugin_option
from causalrun.core.labels import printable, shown_cost


@click.command("status")
@click.argument("run", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@plugin_option
def command(run: Path, as_json: bool) -> None:
    """Show how far the run in folder RUN is. Safe while it is live."""
    import orjson

    from causalrun.analysis.accounting import with_shown_costs
    from causalrun.cli.terminal import show
    from causalrun.core.judgments import STATUSES, label_simulated
    from causalrun.report.blocks import Table
    from causalrun.run.run import Run
    from causalrun.run.status import status

    found = status(Run.open(run))
    if as_json:
        click.echo(
            orjson.dumps(vars(found) | {"agents": found.agents.to_dicts()}, option=orjson.OPT_INDENT_2)
        )
        return

    agents = label_simulated(found.agents, found.agents.filter("simulated")["agent"])
    agents = with_shown_costs(agents).select("agent", *STATUSES, "cost")
    show(Table("status", f"Calls of the {found.study} study, by status.", agents), most=len(agents))
    if found.left:
        lines = [f"{'Running' if found.running else 'Not running'}, with {found.left:,} calls left."]
    elif found.complete:
        lines = ["No call is left." if found.useless else "Complete."]
    else:
        remedy = "They are being written." if found.running else f"Run `causalrun analyze {run}`."
        lines = [f"No call is left, but the results are missing or out of date. {remedy}"]
    for name, stop in found.stops.items():
        lines.append(f"{name} stopped: {stop['cause'].rstrip('.')}. {stop['remedy']}")
    lines += describe_useless(found.useless)
    for name, count in found.agents.select("agent", "asked_again").iter_rows():
        lines += [f"{name}: {count:,} rows were asked again after a change of `max_tokens`."] if count else []
    for job in found.jobs:
        when = f"{job.submitted:%Y-%m-%d %H:%M} UTC"
        lines.append(
            f"{job.agent}: {job.calls:,} calls are in batch job {job.id or '(unconfirmed)'}, from {when}."
        )
    spent, held, budget, earlier = map(
        shown_cost, (found.spent, found.held, found.budget, found.spent_earlier)
    )
    if found.budget is not None:
        lines.append(f"Of a budget of {budget}, {spent} is spent and {held} is held for unsettled calls.")
    if found.spent_earlier:
        lines.append(f"{earlier} of the {spent} went to agents or settings that have left the config.")
    click.echo("\n".join(map(printable, lines)))


def describe_useless(shares: Mapping[str, float]) -> Iterator[str]:
    for name, share in shares.items():
        yield (
            f"{printable(name)} has no answer in {share:.0%} of its rows. "
            "The columns `status` and `excerpt` of the judgments say why."
        )
