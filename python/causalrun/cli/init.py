from pathlib import Path

import click


@click.command("init")
@click.argument("folder", default=".", type=click.Path(path_type=Path))
def command(folder: Path) -> None:
    """Write a commented starter config and story."""
    from causalrun.config.starter import write_starter

    config, story = write_starter(folder)
    click.echo(f"Wrote {config} and {story}. They need no key: try `causalrun batch {config}`.")
