"""Results as files that other programs open."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import polars as pl
import polars.selectors as cs

from causalrun.core.errors import InputError
from causalrun.core.files import replacing

_SINKS: dict[str, Callable[[pl.LazyFrame, Path], object]] = {
    ".csv": lambda rows, path: spreadsheet_safe(rows).sink_csv(path),
    ".jsonl": lambda rows, path: rows.sink_ndjson(path),
    ".parquet": lambda rows, path: rows.sink_parquet(path, row_group_size=20_000),
}
_Frame = TypeVar("_Frame", pl.DataFrame, pl.LazyFrame)


def write_frames(frames: Mapping[str, pl.DataFrame], folder: Path) -> None:
    """Writes NAME.parquet, which is exact, and NAME.csv, which is safe to open in a spreadsheet."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in frames.items():
        frame.write_parquet(folder / f"{name}.parquet")
        if not name.endswith("_draws"):  # Samples of a posterior would take hundreds of megabytes as text.
            spreadsheet_safe(frame).write_csv(folder / f"{name}.csv")


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in _SINKS:
        raise InputError(f"{path}: unknown kind of file. End its name in .csv, .jsonl or .parquet.")


def write_table(rows: pl.LazyFrame, path: Path) -> None:
    """In the format that the name ends in, a part at a time."""
    check_suffix(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        _SINKS[path.suffix.lower()](rows, draft)


def spreadsheet_safe(frame: _Frame) -> _Frame:
    """Puts an apostrophe before each text that a spreadsheet would run as a formula."""
    texts = cs.string() | cs.categorical() | cs.enum()
    return frame.with_columns(texts.cast(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1"))
