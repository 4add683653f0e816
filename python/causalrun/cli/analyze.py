from pathlib import Path

import click

from causalrun.cli import plugin_option
from causalrun.core.errors import InputError


@click.command("analyze")
@click.argument("sources", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out", type=click.Path(path_type=Path), help="[default: the run folder, or runs/NAME-analysis]"
)
@click.option(
    "--set", "pairs", multiple=True, metavar="KEY=VALUE", help="An `analysis:` setting, such as scale=1-7."
)
@plugin_option
def command(sources: tuple[Path, ...], out: Path | None, pairs: tuple[str, ...]) -> None:
    """Analyse run folders, surveys, tables of judgments or published data.

    Several SOURCES of one study are analysed together. A run, a survey or a config among them says what
    the items in a table are. Nothing is sent.
    """
    from causalrun.cli.display import Display
    from causalrun.cli.terminal import show, show_findings
    from causalrun.core.yaml import parse_yaml
    from causalrun.run.analysis import analyze

    settings = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set {pair}: has no value. Write it as KEY=VALUE.")
        settings[key.strip()] = parse_yaml(value.encode(), f"--set {key}")
    results = analyze(sources, Display(), out=out, settings=settings)
    show_findings(results.findings)
    if results.summary:
        show(results.summary)
    click.echo(f"Report: {results.report}")
