"""Which files are ours in a folder that the first release wrote. It listed its report, but not its tables."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_TABLES = (
    *("metrics", "profiles", "domain_fits", "participant_fits", "domain_pairs", "agent_pairs", "robustness"),
    *("contrasts", "lengths", "factors", "groups", "wordings", "edges", "synonyms", "ratings", "sweeps"),
    *("questions", "systems", "changes", "trend", "transitions", "states", "generator", "smcate"),
)


def recognise(folder: Path, index: Path, checksum: Callable[[Path], str]) -> dict[str, list[str]]:
    """The checksum of each file that it wrote, or an empty list for a table that has been edited.

    A table is ours if an analysis or a run has been in the folder, it has one of our names, and its
    CSV and Parquet files agree. If they differ, the one that was saved last has been edited.
    """
    found: dict[str, list[str]] = {}
    if not index.exists() and not (folder / "journal").is_dir():
        return found
    with suppress(FileNotFoundError, ValueError):
        found |= {name: [listed] for name, listed in json.loads(index.read_bytes()).items()}
    if (judgments := folder / "judgments.parquet").is_file():
        found[judgments.name] = [checksum(judgments)]
    for name in _TABLES:
        parquet, csv = folder / f"{name}.parquet", folder / f"{name}.csv"
        if parquet.is_file():
            agree = csv.is_file() and _as_csv(parquet) == csv.read_bytes()
            untouched = agree or (csv.is_file() and parquet.stat().st_mtime <= csv.stat().st_mtime)
            found[parquet.name] = [checksum(parquet)] if untouched else []
            found[csv.name] = [checksum(csv)] if agree else []
    return found


def _as_csv(parquet: Path) -> bytes | None:
    import polars as pl

    from causalrun.tables.writing import spreadsheet_safe

    try:
        return spreadsheet_safe(pl.read_parquet(parquet, glob=False)).write_csv().encode()
    except pl.exceptions.PolarsError:
        return None
