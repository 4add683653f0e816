from pathlib import Path

import click

from causalrun.core.labels import printable, shown_cost


@click.command("status")
@click.argument("run", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(run: Path, as_json: bool) -> None:
    """Show how far the run in folder RUN is. Safe while it is live."""
    import orjson

    from causalrun.analysis.accounting import with_shown_costs
    from causalrun.cli.terminal import show
    from causalrun.core.judgments import label_simulated
    from causalrun.report.blocks import Table
    from causalrun.run.status import status

    found = status(run)
    if as_json:
        fields = vars(found) | {"complete": not found.left, "agents": found.agents.to_dicts()}
        click.echo(orjson.dumps(fields, option=orjson.OPT_INDENT_2))
        return

    agents = label_simulated(found.agents, found.agents.filter("simulated")["agent"])
    agents = with_shown_costs(agents).drop("rows", "input_tokens", "output_tokens")
    show(Table("status", f"Calls of the {found.study} study, by status.", agents), most=len(agents))
    state = f"{'Running' if found.running else 'Not running'}, with {found.left:,} calls left."
    click.echo(state if found.left else "Complete.")
    for job in found.jobs:
        when = f"{job.submitted:%Y-%m-%d %H:%M} UTC"
        line = f"{job.agent}: {job.calls:,} calls are in batch job {job.id or '(unconfirmed)'}, from {when}."
        click.echo(printable(line))
    if found.budget is not None:
        spent, held, budget = map(shown_cost, (found.spent, found.held, found.budget))
        click.echo(f"Of a budget of {budget}, {spent} is spent and {held} is held for unsettled calls.")
