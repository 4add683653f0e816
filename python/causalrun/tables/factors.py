"""The further columns of a user's table: factors, columns to ignore, and those that nobody declared."""

import logging
from collections.abc import Mapping, Sequence

import polars as pl

from causalrun.core.errors import InputError
from causalrun.tables.table import MISSING, Table, name_keys

FEW = 12
"""A column with no more values than this may be a condition."""

_log = logging.getLogger(__name__)


def levels(table: Table, column: str, spellings: Mapping[str, str] | None = None) -> pl.Series:
    """A column of names. Those in `spellings`, in any letter case, take the spelling given there.

    Names that differ only in case or spacing are refused, since they would split a cell in two unnoticed.
    """
    text = table.text(column)
    found = text.drop_nulls().unique(maintain_order=True)
    tidy = found.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True)
    meant = dict(spellings or {})
    known = dict(zip(name_keys(pl.Series(list(meant), dtype=pl.String)), meant.values(), strict=True))
    first: dict[str, str] = {}
    names = {}
    for written, name, plain in zip(found, tidy, name_keys(tidy), strict=True):
        names[written] = name if name in meant.values() else known.get(plain, name)
        if plain not in known and first.setdefault(plain, name) != name:
            table.refuse(column, text == written, f'is elsewhere written "{first[plain]}". Use one spelling.')
    return text.replace({written: name for written, name in names.items() if written != name})


def refuse_hidden(name: str, undeclared: pl.DataFrame, identity: pl.DataFrame) -> None:
    """Raises InputError if an undeclared column looks like a condition.

    That is a column of a few values which alone tells apart rows that have the same `identity`.
    """
    plain = [column for column in undeclared if not column.dtype.is_nested() and column.dtype != pl.Object]
    few = [column for column in plain if 1 < column.n_unique() <= FEW]
    if few:
        rows = identity.hash_rows()

        def distinct(columns: Sequence[pl.Series]) -> int:
            return pl.DataFrame([rows.alias(""), *columns]).n_unique()

        # Further labels, such as the ids of trials, may be what the rows differ in. Measurements are not.
        labelled = any(column.n_unique() > FEW and not _is_numeric(column) for column in plain)
        known = distinct([])
        telling = [column for column in few if distinct([column]) > known]
        if telling and (not labelled or distinct(telling) == len(rows)):
            column = max(telling, key=lambda column: distinct([column]))
            values = ", ".join(f"{value!s:.30}" for value in column.drop_nulls().unique(maintain_order=True))
            raise InputError(
                f'{name}: only the column "{column.name}" ({values}) tells some of its rows apart. '
                f"Is it a factor? Say `--set factors=[{column.name}]` to analyse each level, "
                f"`sampled=[{column.name}]` if its levels stand for many others, or `ignore=[{column.name}]` "
                "to pool them. In a config, these keys go under `analysis:`."
            )


def log_unused(name: str, undeclared: pl.DataFrame) -> None:
    if undeclared.width:
        _log.warning(
            "%s: not used: %s. Declare a condition under `factors`, and list other columns under `ignore`.",
            name,
            ", ".join(undeclared.columns)[:500],
        )


def _is_numeric(column: pl.Series) -> bool:
    text = column.drop_nulls().head(100).cast(pl.String)
    return (text.str.contains(r"^[-+]?[\d.,]+$") | text.is_in(MISSING)).all()
