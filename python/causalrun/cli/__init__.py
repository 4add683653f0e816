"""The command line: a thin file for each command, which imports its work only when it runs."""

import gc
import io
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from causalrun.core.errors import InputError
from causalrun.core.labels import printable

BAD_INPUT = 2
INCOMPLETE = 3
USELESS = 5

_COMMANDS = (
    *("init", "prompts", "plan", "batch", "status", "view", "survey"),
    *("analyze", "compare", "export", "bundle", "meta", "schema"),
)


def _load_plugins(ctx: click.Context, option: click.Parameter, files: tuple[str, ...]) -> None:
    if files:
        import_module("causalrun.core.plugins").load(files)


plugin_option = click.option(
    "--plugin",
    multiple=True,
    metavar="FILE",
    expose_value=False,
    callback=_load_plugins,
    help="A Python file that adds a study, provider, answer type or model.",
)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not record.name.startswith("causalrun.run."):  # The display shows those among its progress.
            click.echo(printable(record.getMessage()), err=True)


@contextmanager
def showing_warnings() -> Iterator[None]:
    """Prints the warnings that are logged meanwhile."""
    logger, handler = logging.getLogger("causalrun"), _Notes(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with showing_warnings():
                return super().invoke(ctx)
        except InputError as error:
            _stop(BAD_INPUT, *(f"Error: {problem}" for problem in error.problems))
        except KeyboardInterrupt:
            _stop(INCOMPLETE, "Interrupted. Nothing received is lost: run the same command to resume.")
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            cause = f"Error: {place}{error.strerror or error}."
            if isinstance(
                error, FileNotFoundError | FileExistsError | NotADirectoryError | IsADirectoryError
            ):
                _stop(BAD_INPUT, f"{cause} Check the path.")
            _stop(INCOMPLETE, f"{cause} Check disk space and permissions, then run the same command.")


def _stop(status: int, *lines: str) -> None:
    click.echo("\n".join(lines), err=True)
    sys.exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="causalrun", prog_name="causalrun")
def commands() -> None:
    """Measure how language models reason about cause and effect, and compare them with people.

    Exit status: 0 complete; 2 bad config or input, nothing sent; 3 incomplete, and the same command
    resumes; 4 drift, with `compare --fail-on-drift`; 5 complete, but an agent has no answer in over a
    fifth of its rows.
    """


def _interrupt(number: int, frame: object) -> None:
    """The name tells the dispatcher that nobody is there to interrupt a second time."""
    raise KeyboardInterrupt(signal.Signals(number).name)


def main() -> None:
    # A scheduler's SIGTERM, or a closed terminal, gets the same orderly stop as Ctrl-C, unless under nohup.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and (name != "SIGHUP" or not signal.getsignal(number)):
            signal.signal(number, _interrupt)
    # A log that is not UTF-8 must not fail a run over a Greek letter.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # Imports and calls make many objects and few cycles, so the default spends a tenth of a run collecting.
    # An analysis makes hardly any but its figures, and ends soon after them.
    gc.set_threshold(2_000_000 if sys.argv[1:2] == ["analyze"] else 50_000, 20, 20)
    try:
        commands(prog_name="causalrun")
    finally:
        gc.freeze()  # Or the interpreter looks through every object once more on its way out.
