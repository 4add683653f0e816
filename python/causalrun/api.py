"""The commands as functions. Each raises InputError where its command exits with status 2."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from causalrun.cli.display import Display
from causalrun.run.observer import Observer
from causalrun.run.store.shards import Shard

if TYPE_CHECKING:
    import polars as pl

    from causalrun.run.results import Results
    from causalrun.run.status import Status

Where: TypeAlias = str | PathLike[str]
Config: TypeAlias = Where | Mapping[str, Any]
"""A YAML file, or a dict with the same keys."""


def batch(
    config: Config,
    *,
    out: Where | None = None,
    sweep: str | None = None,
    shard: str | None = None,
    analysis: bool = True,
    retry_failed: bool = False,
    wait: bool = True,
    quiet: bool = False,
) -> Results:
    """Runs a study or resumes it. `Results.complete` tells whether any call is left.

    With `wait=False` it returns once batch jobs are submitted, and a later call collects them.
    """
    from causalrun.run.batch import batch

    return batch(
        _config(config),
        Observer() if quiet else Display(),
        out=_path(out),
        sweep=sweep,
        shard=None if shard is None else Shard.parse(shard),
        analysis=analysis,
        retry_failed=retry_failed,
        wait=wait,
    )


def analyze(*sources: Where | Any, out: Where | None = None, quiet: bool = False, **settings: Any) -> Results:
    """Analyses run folders, published data, table files, or polars or pandas frames, together.

    `settings` are the keys of a config's `analysis:` block, such as `scale=1`.
    """
    from causalrun.run.analysis import analyze

    found = [Path(source) if isinstance(source, str | PathLike) else source for source in sources]
    return analyze(found, Observer() if quiet else Display(), out=_path(out), settings=settings)


def estimate(config: Config, *, out: Where | None = None, sweep: str | None = None) -> pl.DataFrame:
    """The calls, tokens, dollars and minutes that `batch` would still take, by agent. Sends nothing."""
    from causalrun.run.estimate import estimate

    return estimate(_config(config), out=_path(out), sweep=sweep)


def prompts(config: Config) -> pl.DataFrame:
    """What would be sent, a row for each item."""
    from causalrun.config.preview import prompts

    return prompts(_config(config))


def status(run: Where) -> Status:
    """How far a run is. Safe while it is live."""
    from causalrun.run.status import status

    return status(Path(run))


def init(folder: Where = ".") -> list[Path]:
    """Writes a starter config and story, and returns their paths. Overwrites nothing."""
    from causalrun.config.starter import write_starter

    return write_starter(Path(folder))


def _config(config: Config) -> Path | Mapping[str, Any]:
    return config if isinstance(config, Mapping) else Path(config)


def _path(where: Where | None) -> Path | None:
    return None if where is None else Path(where)
