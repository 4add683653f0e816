from pathlib import Path

import click

from causalrun.cli import plugin_option


@click.command("view")
@click.argument("run", type=click.Path(path_type=Path))
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@plugin_option
def command(run: Path, port: int, no_browser: bool) -> None:
    """Read and search every call of RUN in a local page. It follows a live run."""
    import asyncio
    import webbrowser
    from contextlib import suppress

    from causalrun.viewer.server import serving

    async def serve() -> None:
        async with serving(run, port) as address:
            click.echo(f"The calls are at {address}. Press Ctrl-C to stop.")
            if not no_browser:
                asyncio.get_running_loop().run_in_executor(None, webbrowser.open, address)
            await asyncio.Event().wait()

    with suppress(KeyboardInterrupt):
        asyncio.run(serve())
