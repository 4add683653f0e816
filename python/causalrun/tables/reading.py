"""The one reader of users' tables: CSV, TSV, Excel, Parquet, JSON Lines, and polars or pandas frames."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from causalrun.core.errors import InputError
from causalrun.tables.formats import BATCH_ROWS, MAX_ROWS, Part, key, parts
from causalrun.tables.table import Table, name_keys

__all__ = ["Table", "name_keys", "read_table", "text_batches"]


class EmptyTableError(InputError):
    pass


def read_table(
    source: Path | pl.DataFrame | Any,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    others: bool = False,
) -> Table:
    """The named columns, whatever their letter case and wherever the header is. `others` keeps the rest."""
    return _joined(source, required, partial(_match, required=required, optional=optional, others=others))


def read_whole(source: Path | pl.DataFrame | Any, wanted: Sequence[str]) -> Table:
    """Every named column. `wanted` are names that tell the header from a title above it."""
    return _joined(source, wanted, _EVERY_COLUMN)


def _joined(
    source: Any, wanted: Sequence[str], name: Callable[[str, Sequence[str]], dict[int, str]]
) -> Table:
    tables = list(_tables(source, wanted, name, MAX_ROWS))
    # A column at a time, so that the table is never held twice.
    columns = [
        pl.concat(table.frame.drop_in_place(name) for table in tables).rechunk()
        for name in tables[0].frame.columns
    ]
    return replace(tables[0], frame=pl.DataFrame(columns), rows=pl.concat(table.rows for table in tables))


def text_batches(path: Path, wanted: Sequence[str] = ()) -> Iterator[Table]:
    """Every named column as text, a batch of rows at a time. Only a workbook is held in memory whole.

    Blank cells are null, and all else stays as written, `NA` and `007` included. `wanted` are names that
    tell the header from a title above it. They need not all be columns.
    """
    for table in _tables(path, wanted, _EVERY_COLUMN, BATCH_ROWS):
        yield replace(table, frame=pl.DataFrame([_as_text(table, cells) for cells in table.frame]))


def _as_text(table: Table, cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested():
        texts = [None if cell is None else orjson.dumps(cell, str).decode() for cell in cells.to_list()]
        return pl.Series(cells.name, texts, pl.String)
    return table.text(cells.name)


def _tables(
    source: Any, wanted: Sequence[str], name: Callable[[str, Sequence[str]], dict[int, str]], size: int
) -> Iterator[Table]:
    place = str(source) if isinstance(source, Path) else "the data frame"
    names, empty = None, True
    for part in parts(source, place, wanted, size):
        names = names or name(place, part.header)
        if part.problem:  # Only now, since a wrong header explains more than a row that does not fit it.
            raise InputError(f"{place}, {part.problem}")
        part = _without_labels(part)
        # Numbers for names until the end, since polars takes some names for patterns.
        body = pl.DataFrame([_tidy(part.body.to_series(at).alias(str(at))) for at in names])
        filled = body.select(pl.any_horizontal(False, pl.all().is_not_null())).to_series()
        kept = filled & ~_repeats_header(place, part)
        if kept.any():
            empty = False
            frame = pl.DataFrame(dict(zip(names.values(), body.filter(kept), strict=True)))
            yield Table(place, frame, part.rows.filter(kept), part.separator == ";")
    if empty:
        raise EmptyTableError(f"{place}: no rows below the header. Is this the right file?")


def _tidy(cells: pl.Series) -> pl.Series:
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    text = cells.cast(pl.String).str.strip_chars()
    return text.set(blank, None) if (blank := text.eq_missing("")).any() else text


def _without_labels(part: Part) -> Part:
    """Below its header, Qualtrics writes a row of question texts and, except in a workbook, one of ids."""
    if not part.body.width or not part.body.height or part.body.dtypes[0] != pl.String:
        return part
    first = part.body.to_series(0)
    ids = first.str.starts_with('{"ImportId"').fill_null(False)
    labels = ids | (ids.shift(-1, fill_value=False) & first.ne_missing(part.header[0]))
    if (
        "ResponseId" in part.header
        and (cells := part.body.to_series(part.header.index("ResponseId"))).dtype == pl.String
    ):
        labels |= cells.eq_missing("Response ID")
    return part._replace(body=part.body.filter(~labels), rows=part.rows.filter(~labels))


def _repeats_header(place: str, part: Part) -> pl.Series:
    """Files that were joined end to end repeat their header, and must agree on it."""
    repeats, titles = pl.repeat(False, part.body.height, eager=True), list(map(key, part.header))
    first = next((at for at, title in enumerate(titles) if title), None)
    if first is None or (cells := part.body.to_series(first).alias("first")).dtype != pl.String:
        return repeats
    found = cells.unique()
    squeezed = found.str.to_lowercase().str.replace_all(r"[\s_.-]", "")
    found = found.filter(squeezed.is_in([title.replace("_", "") for title in titles if title]))
    for at in cells.is_in(found.implode()).arg_true():
        row = list(map(key, part.body.row(at)))[: len(titles)]
        if row == titles:
            repeats[at] = True
        elif len(set(row) & set(titles) - {""}) > max(len(titles) / 2, 1):
            raise InputError(
                f"{place}, row {part.rows[at]}: a second header, whose columns differ from the first. "
                "Give the joined tables the same columns in the same order."
            )
    return repeats


def _match(
    name: str, header: Sequence[str], required: Sequence[str], optional: Sequence[str], others: bool
) -> dict[int, str]:
    """The name that each kept column gets, by position."""
    wanted = {key(column): column for column in (*required, *optional)}
    names: dict[int, str] = {}
    spare, taken = {}, set()
    for index, title in enumerate(header):
        title = title.strip()
        if key(title) not in wanted:
            spare[key(title)] = title
        if column := wanted.get(key(title), title if others else None):
            if column in taken:
                raise InputError(f'{name}: two columns are called "{column}". Rename or remove one.')
            names[index] = column
            taken.add(column)
    problems = []
    for spelling, column in wanted.items():
        if column in taken:
            continue
        near = get_close_matches(spelling, spare, n=1, cutoff=0.88)
        if near and (column in required or not others):
            problems.append(
                f'{name}: no column "{column}", but there is "{spare[near[0]]}". '
                f'Rename it to "{column}", or to something else if it is not meant.'
            )
        elif column in required:
            found = ", ".join(filter(None, header))[:200] or "none"
            problems.append(f'{name}: no column "{column}". Add or rename one. Columns found: {found}.')
    if problems:
        raise InputError(*problems)
    return names


_EVERY_COLUMN = partial(_match, required=(), optional=(), others=True)
