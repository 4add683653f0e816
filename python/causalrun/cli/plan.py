from pathlib import Path
from typing import Any

import click

from causalrun.cli import plugin_option


@click.command("plan")
@click.argument("config", type=click.Path(path_type=Path))
@click.option("--effect", metavar="MEASURE=SIZE", multiple=True, help="The effect to find, such as ea=0.1.")
@click.option("--pilot", type=click.Path(path_type=Path), help="A run that shows how much answers vary.")
@click.option("--factor", help="The factor that has the effect, or none.  [default: the config's first]")
@click.option("--participants", is_flag=True, help="Plan the number of people, and not of stories.")
@click.option("--separate", metavar="MODEL,MODEL", help="Pick the queries that tell these models apart.")
@click.option("--queries", type=int, help="How many --separate picks for each network.  [default: 8]")
@click.option("--out", type=click.Path(path_type=Path), help="[default: runs/NAME-plan beside CONFIG]")
@plugin_option
def command(config: Path, effect: tuple[str, ...], out: Path | None, **options: Any) -> None:
    """Find how large a study must be, or which queries it should ask.

    Nothing is sent, and no key is needed.
    """
    from causalrun.cli.terminal import show, show_findings
    from causalrun.planning import plan

    out = out or config.parent / "runs" / f"{config.stem}-plan"
    advice = plan(config, effect=" ".join(effect) if effect else None, out=out, **options)
    if advice.summary:
        show(advice.summary)
    show_findings(advice.findings)
    if advice.yaml:
        click.echo(f"\n# For the config:\n{advice.yaml}\n")
    click.echo(f"Report: {advice.report}")
