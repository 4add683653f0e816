from importlib import import_module
from pathlib import Path

import click

from causalrun.core.errors import InputError, suggest
from causalrun.core.labels import printable


@click.command("meta")
@click.argument("source", metavar="EXAMPLE|TABLE")
@click.option("--out", type=click.Path(path_type=Path), help="[default: runs/meta-NAME]")
@click.option(
    "--state",
    "columns",
    multiple=True,
    metavar="COLUMN",
    help="A column that names the state. Repeat it for several, such as one per edge.  [default: state]",
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="For simulation and intervals."
)
def command(source: str, out: Path | None, columns: tuple[str, ...], seed: int) -> None:
    """Analyse a system whose causal links switch.

    EXAMPLE is stress, follower, locks, tag, medication or judge. TABLE holds observed trajectories, with
    the columns t and state, and rollout and strategy if there are several.
    """
    from causalrun.cli.terminal import show
    from causalrun.metacausal import examples, lmcd_by_strategy, report
    from causalrun.metacausal.case import Case

    path = Path(source)
    out = out or Path("runs", f"meta-{path.stem}")
    if source.lower() in examples.NAMES:
        if columns:
            raise InputError(
                f'--state names a column of a table, but "{source}" is an example. Leave it out.'
            )
        case = import_module(f"{examples.__name__}.{source.lower()}").case(seed)
    elif not path.is_file():
        raise InputError(f"{source}: neither a file nor an example. {suggest(source, examples.NAMES)}")
    else:
        about = f"Trajectories observed in {path.name}. Only consecutive steps count as a transition."
        case = Case(path.name, about, lmcd_by_strategy(path, columns or "state"))
    written = report.write(case, out, seed, [path])
    assert written.summary
    show(written.summary)
    for finding in (
        case.finding,
        *(section.lead for section in written.sections if section.title == "sMCATE"),
    ):
        if finding:
            click.echo(printable(finding))
    click.echo(f"Report: {out / 'report.html'}")
