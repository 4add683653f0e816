from pathlib import Path

import click

from causalrun.cli import plugin_option


@click.command("export")
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("tables", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="A .csv, .parquet or .jsonl file."
)
@plugin_option
def command(run: Path, tables: tuple[Path, ...], out: Path) -> None:
    """Write a row for each judgment of RUN, with its prompt, reply and factors.

    People's rows come from the run's `humans`, and from any TABLES or survey folders.
    """
    from causalrun.run.transcripts import export

    click.echo(f"Wrote {export(run, out, tables)}.")
