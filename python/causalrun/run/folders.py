"""Where a config's run goes, and which other runs lie beside it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeAlias

from causalrun.core.errors import InputError
from causalrun.run.store.manifest import NAME, Manifest, read_manifest

Config: TypeAlias = Path | Mapping[str, Any]

_PERIODS = {"daily": "%Y-%m-%d", "weekly": "%G-W%V", "monthly": "%Y-%m"}


def sweep_label(period: str | None, given: str | None) -> str | None:
    if given is None:
        return period and datetime.now(UTC).strftime(_PERIODS[period])
    if not re.fullmatch(r"\w[\w.-]{0,99}", given):
        raise InputError(f'sweep "{given}": it names a folder, so use letters, digits, dots and dashes.')
    return given


def run_folder(config: Config, out: Path | None, sweep: str | None) -> Path:
    """By default beside the config, so that the same command resumes from any working directory."""
    if out is None:
        if not isinstance(config, Path):
            raise InputError("out: a config that is no file needs it. Name a folder for the run.")
        out = config.parent / "runs" / config.stem
    return out / sweep if sweep else out


def runs_in(parent: Path, pattern: str, study: str) -> Iterator[tuple[Path, Manifest]]:
    """The runs of a study in the folders that match, the most recently used first."""
    for path in sorted(
        parent.glob(f"{pattern}/{NAME}"), key=lambda path: (path.stat().st_mtime, path), reverse=True
    ):
        with suppress(InputError):
            if (manifest := read_manifest(path.parent)).study == study:
                yield path.parent, manifest
