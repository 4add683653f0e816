from pathlib import Path

import click

from causalrun.core.errors import InputError, suggest

_SHOWN = 3


@click.command("prompts")
@click.argument("config", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="Export to a .csv, .jsonl or .parquet file.")
@click.option("--where", "pairs", multiple=True, metavar="COLUMN=VALUE", help="Only these, such as task=VI.")
@click.option("--all", "everything", is_flag=True, help="Print every prompt, not a sample.")
def command(config: Path, out: Path | None, pairs: tuple[str, ...], everything: bool) -> None:
    """Show or export the prompts that CONFIG would send."""
    import polars as pl

    from causalrun.config.preview import export, prompts
    from causalrun.core.labels import printable

    frame = prompts(config)
    for pair in pairs:
        name, _, value = pair.partition("=")
        if name not in frame.columns:
            raise InputError(f"--where {pair}: no such column. {suggest(name, frame.columns)}")
        column = frame[name].cast(pl.String)
        frame = frame.filter(column == value)
        if frame.is_empty():
            known = column.drop_nulls().unique(maintain_order=True).head(30)
            raise InputError(f"--where {pair}: no prompt has that value. {suggest(value, known)}")
    if out:
        export(frame, out, config)
        click.echo(f"Wrote {len(frame):,} prompts to {out}.")
        return

    last = len(frame) - 1
    shown = frame if everything else frame[sorted({last * step // (_SHOWN - 1) for step in range(_SHOWN)})]
    for item, system, prompt in shown.select("item", "system_prompt", "prompt").iter_rows():
        click.secho(f"── {printable(item)}", bold=True)
        text = f"[system] {system}\n\n{prompt}" if system else prompt
        click.echo("\n".join(map(printable, text.split("\n"))) + "\n")
    if len(shown) < len(frame):
        click.echo(
            f"These are {len(shown)} of {len(frame):,} prompts. See more with --where, --all or --out."
        )
