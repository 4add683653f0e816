import sys
from pathlib import Path
from typing import Literal

import click

from causalrun.cli import plugin_option

DRIFT = 4


@click.command("compare")
@click.argument("runs", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="[default: runs/comparison]")
@click.option(
    "--against",
    type=click.Choice(["first", "previous"]),
    default="first",
    show_default=True,
    help="The run that each later one is compared with.",
)
@click.option(
    "--alpha",
    type=float,
    default=0.01,
    show_default=True,
    help="The chance of any false alarm that the tests allow themselves, all together.",
)
@click.option("--fail-on-drift", is_flag=True, help=f"Exit with status {DRIFT} if a measure changed.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@plugin_option
def command(
    runs: tuple[Path, ...],
    out: Path | None,
    against: Literal["first", "previous"],
    alpha: float,
    fail_on_drift: bool,
    as_json: bool,
) -> None:
    """Show what changed between runs of one study, oldest first."""
    import orjson

    from causalrun.cli.terminal import show
    from causalrun.core.labels import printable
    from causalrun.run.compare import compare

    comparison = compare(*runs, out=out or Path("runs", "comparison"), against=against, alpha=alpha)
    if as_json:
        found = {
            "drift": comparison.drift,
            "verdict": comparison.verdict,
            "notes": comparison.notes,
            "report": str(comparison.report),
            "changes": comparison.changes.to_dicts(),
        }
        click.echo(orjson.dumps(found, option=orjson.OPT_INDENT_2))
    else:
        show(comparison.summary)
        for note in comparison.notes:
            click.echo(f"Note: {printable(note)}")
        click.echo(f"{comparison.verdict}\nReport: {comparison.report}")
    if fail_on_drift and comparison.drift:
        sys.exit(DRIFT)
