from pathlib import Path

import click

from causalrun.cli import plugin_option


@click.command("bundle")
@click.argument("run", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A new .zip file.")
@plugin_option
def command(run: Path, out: Path) -> None:
    """Pack RUN for sharing, with no key, local path or recruitment id."""
    from causalrun.cli.display import Display
    from causalrun.run.bundle import bundle

    click.echo(f"Wrote {bundle(run, out, Display())}. `causalrun analyze {out}` opens it anywhere.")
