from importlib import import_module
from pathlib import Path

import click

from causalrun.core.errors import InputError, suggest
from causalrun.core.labels import printable

ROLLOUTS = 2000
STEPS = 50


@click.command("meta")
@click.argument("source", metavar="EXAMPLE|TABLE|FILE.py")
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
@click.option("--rollouts", type=click.IntRange(min=1), help=f"For FILE.py.  [default: {ROLLOUTS}]")
@click.option("--steps", type=click.IntRange(min=2), help=f"For FILE.py.  [default: {STEPS}]")
def command(
    source: str,
    out: Path | None,
    columns: tuple[str, ...],
    seed: int,
    rollouts: int | None,
    steps: int | None,
) -> None:
    """Analyse a system whose causal links switch.

    EXAMPLE is stress, follower, locks, tag, medication or judge. TABLE holds observed trajectories, with
    the columns t and state, and rollout and strategy if there are several. FILE.py defines models of
    your own, each of which is simulated as a strategy.
    """
    from causalrun.cli.terminal import show
    from causalrun.metacausal import examples, lmcd_by_strategy, report
    from causalrun.metacausal.case import Case, simulated_case

    path = Path(source)
    out = out or Path("runs", f"meta-{path.stem}")
    is_example, is_code = source.lower() in examples.NAMES, path.suffix.lower() == ".py"
    if columns and (is_example or is_code):
        raise InputError(f'--state names a column of a table, but "{source}" is none. Leave it out.')
    if (rollouts or steps) and not is_code:
        raise InputError(
            f'--rollouts and --steps are for a Python file, but "{source}" is none. Leave them out.'
        )
    if is_example:
        case = import_module(f"{examples.__name__}.{source.lower()}").case(seed)
    elif is_code:
        case = simulated_case(path, rollouts or ROLLOUTS, steps or STEPS, seed)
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
