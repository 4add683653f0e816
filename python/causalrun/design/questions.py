"""A user's table of questions. It is read in batches, so that a million rows need little memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import polars as pl

from causalrun.core.errors import InputError, suggest
from causalrun.tables.reading import text_batches
from causalrun.tables.table import Table

# Only what prints back as it was typed is a number, so that a code such as 007 stays text.
_SPELLINGS = {int: r"^(0|-?[1-9][0-9]{0,14})$", float: r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,17})?$"}


@dataclass(frozen=True)
class Questions:
    path: Path
    wanted: tuple[str, ...]
    """Columns that tell the header from a title above it."""
    types: dict[str, type]
    """Every column, and whether it holds int, float or str."""

    @classmethod
    def open(cls, path: Path, wanted: tuple[str, ...]) -> "Questions":
        if not path.is_file():
            raise InputError(f"{path}: no such file. Check the path under `items`.")
        return _surveyed(path, wanted, path.stat().st_mtime_ns)

    def batches(self) -> Iterator[Table]:
        """Every cell as text, and a blank one as null."""
        return text_batches(self.path, self.wanted)

    def column(self, name: str) -> str | None:
        """The column that a config means, whatever the letter case."""
        alike = [column for column in self.types if column.casefold() == name.strip().casefold()]
        return name if name in self.types else alike[0] if len(alike) == 1 else None

    def required(self, name: str, key: str) -> str:
        if (column := self.column(name)) is None:
            raise InputError(
                f'{self.path}: no column "{name}", which `{key}` names. {suggest(name, self.types)}'
            )
        return column


@lru_cache(maxsize=8)
def _surveyed(path: Path, wanted: tuple[str, ...], changed: int) -> Questions:
    possible: dict[str, list[type]] = {}
    for batch in text_batches(path, wanted):
        for name in batch.frame.columns:
            kinds, cells = possible.get(name, list(_SPELLINGS)), batch.frame[name]
            possible[name] = [kind for kind in kinds if cells.str.contains(_SPELLINGS[kind]).all()]
    return Questions(path, wanted, {name: (*kinds, str)[0] for name, kinds in possible.items()})


def refuse_repeats(questions: Questions, hashes: pl.Series, rows: pl.Series, cause: str) -> None:
    """Raises InputError for the first two of the `rows` that have equal `hashes`."""
    if len(repeats := (~hashes.is_first_distinct()).arg_true()):
        first, second = rows.filter(hashes == hashes[repeats[0]]).head(2)
        more = f" In all, {len(repeats):,} rows repeat an earlier one." if len(repeats) > 1 else ""
        raise InputError(f"{questions.path}, rows {first} and {second}: {cause}{more}")
