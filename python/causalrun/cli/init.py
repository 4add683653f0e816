from pathlib import Path

import click


@click.command("init")
@click.argument("folder", default=".", type=click.Path(path_type=Path))
@click.option(
    "--study",
    default="collider",
    show_default=True,
    help="Or network, items, chains, discovery, strength or switching.",
)
def command(folder: Path, study: str) -> None:
    """Write a commented starter config, with a schema for editors."""
    from causalrun.config.starter import write_starter

    written = write_starter(folder, study)
    click.echo(
        f"Wrote {' and '.join(map(str, written))}. No key is needed: try `causalrun batch {written[0]}`."
    )
