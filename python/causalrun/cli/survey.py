from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from causalrun.cli import plugin_option
from causalrun.core.errors import InputError

if TYPE_CHECKING:
    from causalrun.surveys.folder import Survey


@click.command("survey")
@click.argument("config", type=click.Path(path_type=Path))
@click.option(
    "--out", type=click.Path(path_type=Path), help="The folder. By default surveys/NAME beside CONFIG."
)
@click.option("--serve", is_flag=True, help="Host the survey as a page, until Ctrl-C.")
@click.option("--host", help="By default 127.0.0.1, which only this computer reaches.")
@click.option("--port", type=click.IntRange(0, 65535), help="By default 8000.")
@plugin_option
def command(config: Path, out: Path | None, serve: bool, **address: Any) -> None:
    """Give the items of CONFIG to people, through Qualtrics or as a page."""
    address = {key: value for key, value in address.items() if value is not None}
    if address and not serve:
        raise InputError(f"--{next(iter(address))} is for the page. Add --serve.")

    import asyncio

    from causalrun.surveys import survey
    from causalrun.surveys.folder import PAYMENTS

    made = survey(config, out=out)
    sizes = sorted(map(len, made.design.lists.values()))
    each = f"{sizes[0]} to {sizes[-1]}" if sizes[0] < sizes[-1] else sizes[0]
    click.echo(
        f"Items: {sum(sizes):,}. Lists: {len(sizes):,}. Questions a person: {each}, besides any checks."
    )
    click.echo(f"Read what people will read in {made.folder / 'items.csv'}.")
    if serve:
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve(made, address))
    else:
        click.echo(
            f"Add --serve to host it, or import {made.folder / 'qualtrics.qsf'} into Qualtrics. "
            "That file has not met the live service, so preview it there."
        )
    if len(people := made.participants()):
        click.echo(
            f"Began: {len(people):,}. Finished: {people['finished'].sum():,}. "
            f"Failed a check: {(people['failed_checks'] > 0).sum():,}. "
            f"For payment, see {made.folder / PAYMENTS}."
        )


async def _serve(survey: Survey, address: dict[str, Any]) -> None:
    import asyncio

    async with survey.serving(**address) as link:
        click.echo(f"Serving at {link} until Ctrl-C.")
        await asyncio.Event().wait()
