"""Results as files that other programs open."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl
import polars.selectors as cs


def write_frames(frames: Mapping[str, pl.DataFrame], folder: Path) -> None:
    """Writes NAME.parquet, which is exact, and NAME.csv, which is safe to open in a spreadsheet."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in frames.items():
        frame.write_parquet(folder / f"{name}.parquet")
        spreadsheet_safe(frame).write_csv(folder / f"{name}.csv")


def spreadsheet_safe(frame: pl.DataFrame) -> pl.DataFrame:
    """Puts an apostrophe before each text that a spreadsheet would run as a formula."""
    texts = cs.string() | cs.categorical() | cs.enum()
    return frame.with_columns(texts.cast(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1"))
