"""The one reader of users' tables: CSV, TSV, Excel, Parquet, JSON Lines, and polars or pandas frames."""

import csv
import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import orjson
import polars as pl

from causalrun.core.errors import InputError

MAX_BYTES = 500_000_000
"""Of a file, and of a workbook once unpacked."""
MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
HEADER_WITHIN = 100
"""How many rows are searched for the header."""

_TEXT = (".csv", ".tsv", ".txt")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = (*_TEXT, *_WORKBOOKS, *_JSON_LINES, ".parquet")

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ROWS_NAMED = 5
_MISSING = ("", "na", "n/a", "#n/a", "#nv", "nan", "null", "none", "<na>")


@dataclass(frozen=True)
class Table:
    name: str
    frame: pl.DataFrame
    """The columns found, under the names asked for. Text is stripped, and blanks are null."""
    rows: pl.Series
    """Each row's number as its author sees it."""
    point_may_group: bool = False
    """Files with semicolons come from places where 1.234 can be a whole number."""

    def text(self, column: str) -> pl.Series:
        """A column as text, all null if the table lacks it."""
        if column not in self.frame.columns:
            return pl.repeat(None, self.frame.height, dtype=pl.String, eager=True).alias(column)
        values = self.frame[column]
        if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object, pl.Duration):
            raise InputError(f'{self.name}: column "{column}" holds {values.dtype}. Give one value a cell.')
        if values.dtype.is_float():
            return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return values.cast(pl.String)

    def numbers(self, column: str, *, within: tuple[float, float] | None = None, unit: str = "") -> pl.Series:
        """A column as finite floats, with decimal points or commas. Blanks and NA are null.

        Values may end in `unit`, and must lie `within` the bounds, which also settle what 1,234 means.
        """
        if column in self.frame.columns and self.frame[column].dtype.is_numeric():
            values = self.frame[column].cast(pl.Float64).fill_nan(None)
        else:
            values = self._parse(column, within, unit)
        self.refuse(column, values.is_infinite(), "is not finite. Give a number.")
        if within:
            low, high = within
            self.refuse(column, ~values.is_between(low, high), f"is out of range. Give {low:g} to {high:g}.")
        return values

    def refuse(self, column: str, wrong: pl.Series, cause: str) -> None:
        """Raises InputError for the rows where `wrong` is true, if any. `cause` follows the value."""
        places = wrong.arg_true()
        if places.is_empty():
            return
        values = self.text(column)
        problems = []
        for place in places.head(_ROWS_NAMED):
            found = "(blank)" if values[place] is None else orjson.dumps(values[place][:60]).decode()
            problems.append(f"{self.name}, row {self.rows[place]}: {column} {found} {cause}")
        if len(places) > _ROWS_NAMED:
            problems.append(f"{self.name}: {len(places):,} rows in all have this problem.")
        raise InputError(*problems)

    def _parse(self, column: str, within: tuple[float, float] | None, unit: str) -> pl.Series:
        cells = self.text(column)
        # Each spelling is read once: a million judgments have a few hundred.
        spellings = cells.drop_nulls().unique()
        spellings = spellings.filter(~spellings.str.to_lowercase().is_in(_MISSING))
        text = spellings.str.strip_suffix(unit).str.strip_chars().str.replace("−", "-", literal=True)
        point, comma = _decimals(text, ".", ","), _decimals(text, ",", ".")

        def refuse(wrong: pl.Series, cause: str) -> None:
            self.refuse(column, cells.is_in(spellings.filter(wrong).implode()), cause)

        refuse(point.is_null() & comma.is_null(), "is not a number. Correct it, or leave the cell empty.")
        if point.has_nulls() and comma.has_nulls():
            rarer = min(point, comma, key=lambda values: -values.null_count()).is_not_null()
            refuse(
                rarer & (point.is_null() | comma.is_null()),
                "has another decimal mark than other rows. Use points or commas throughout.",
            )
        readings = [values for values in (point, comma) if not values.has_nulls()]
        if not self.point_may_group and not text.str.contains(",", literal=True).any():
            readings = readings[:1]
        if within and len(readings) == 2:
            readings = [values for values in readings if values.is_between(*within).all()] or readings[:1]
        refuse(
            readings[0] != readings[-1],
            "may have a decimal mark or a thousands separator. Remove the separator, or add a final 0.",
        )
        if spellings.is_empty():
            return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True).alias(column)
        return cells.replace_strict(spellings, readings[0], default=None, return_dtype=pl.Float64)


def name_keys(names: pl.Series) -> pl.Series:
    """Equal for names that differ only in case, spacing, a final full stop or how letters are encoded."""
    return names.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_suffix(".")


def _decimals(text: pl.Series, mark: str, group: str) -> pl.Series:
    """The numbers under one convention, null where the text does not follow it."""
    groups = f"[{group} '’\u00a0\u202f]"
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}({groups}[0-9]{{3}})+)"
    follows = text.str.contains(f"^[-+]?({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?$")
    plain = text.str.replace_all(groups, "").str.replace(mark, ".", literal=True)
    return plain.cast(pl.Float64, strict=False).set(~follows, None)


class _Sheet(NamedTuple):
    header: Sequence[str | None]
    body: pl.DataFrame
    rows: pl.Series
    separator: str = ""


def read_table(
    source: Path | pl.DataFrame | Any,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    others: bool = False,
) -> Table:
    """The named columns, whatever their letter case and wherever the header is. `others` keeps the rest."""
    name = str(source) if isinstance(source, Path) else "the data frame"
    try:
        sheet = _load(source, required) if isinstance(source, Path) else _whole(_as_polars(source))
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}. Check the path.") from None
    except (pl.exceptions.PolarsError, csv.Error, zipfile.BadZipFile) as error:
        reason = str(error).partition("\n")[0][:200]
        remedy = "Look for a stray or unclosed quote, or save it again."
        raise InputError(f"{name}: not readable as a table ({reason}). {remedy}") from None
    _check_size(name, sheet.body.height, sheet.body.width)
    names = _match(name, sheet.header, required, optional, others)
    body = sheet.body.select(pl.nth(index).alias(column) for index, column in names.items())
    body = body.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
    body = body.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    wanted = ~pl.all_horizontal(pl.all().is_null())
    if required and all(body.schema[column] == pl.String for column in required):
        # Files that were joined end to end repeat their header.
        titles = {column: (sheet.header[index] or "").strip() for index, column in names.items()}
        wanted &= ~pl.all_horizontal(pl.col(column).eq_missing(titles[column]) for column in required)
    kept = body.select(wanted).to_series()
    if not kept.any():
        raise InputError(f"{name}: no rows below the header. Is this the right file?")
    return Table(name, body.filter(kept), sheet.rows.filter(kept), sheet.separator == ";")


def _key(title: object) -> str:
    return re.sub(r"[\s_.-]+", "_", str(title or "").strip().casefold())


def _match(
    name: str, header: Sequence[str | None], required: Sequence[str], optional: Sequence[str], others: bool
) -> dict[int, str]:
    """The name that each kept column gets, by position."""
    wanted = {_key(column): column for column in (*required, *optional)}
    names: dict[int, str] = {}
    spare = {}
    for index, title in enumerate(header):
        title = (title or "").strip()
        if _key(title) not in wanted:
            spare[_key(title)] = title
        if column := wanted.get(_key(title), title if others else None):
            if column in names.values():
                raise InputError(f'{name}: two columns are called "{column}". Rename or remove one.')
            names[index] = column
    problems = []
    for key, column in wanted.items():
        if column in names.values():
            continue
        near = get_close_matches(key, spare, n=1, cutoff=0.88)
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


def _check_size(name: Path | str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(f"{name}: over the limit of {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns. Split it.")


def _check_bytes(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes. Split it.")


def _load(path: Path, required: Sequence[str]) -> _Sheet:
    _check_bytes(path, path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in _TEXT:
        return _delimited(path, required)
    if suffix in _WORKBOOKS:
        return _workbook(path, required)
    if suffix in _JSON_LINES:
        return _json_lines(path)
    if suffix == ".parquet":
        scan = pl.scan_parquet(path, glob=False)
        _check_size(path, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return _whole(scan.collect())
    raise InputError(f"{path}: not a kind of table that can be read. Use one of {', '.join(SUFFIXES)}.")


def _numbered(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)


def _whole(frame: pl.DataFrame) -> _Sheet:
    return _Sheet(frame.columns, frame, _numbered(1, frame.height))


def _as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame):
        return frame
    if not hasattr(frame, "reset_index") or not hasattr(frame, "columns"):
        raise InputError(f"Expected a path, or a polars or pandas frame, but found {type(frame).__name__}.")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    # Through lists, because polars' own conversion needs pyarrow and refuses columns of mixed types.
    return pl.DataFrame(
        pl.Series(str(title), values.astype(object).where(values.notna(), None).tolist(), strict=False)
        for title, values in frame.items()
    )


def _decode(path: Path) -> str:
    from charset_normalizer import from_bytes

    # Of the encodings that fit, the first wins: the library's own ranking can prefer garbled UTF-8.
    fitting = from_bytes(
        path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False
    )
    if not fitting:
        raise InputError(f"{path}: not readable as text. Save it as UTF-8.")
    text = str(min(fitting, key=lambda match: _ENCODINGS.index(match.encoding)))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _likeness(row: Iterable[object], required: Sequence[str]) -> tuple[int, int]:
    """Ranks a row as the header: by the required names that it has, then by its filled cells."""
    keys = {_key(cell) for cell in row if cell}
    return sum(_key(column) in keys for column in required), len(keys)


def _delimited(path: Path, required: Sequence[str]) -> _Sheet:
    text = _decode(path)
    top = text[:1_000_000].split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    candidates = (
        (index, separator, next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), []))
        for index, line in enumerate(top)
        for separator in ",;\t|"
    )
    index, separator, header = max(candidates, key=lambda found: _likeness(found[2], required))
    _check_size(path, text.count("\n"), len(header))
    below = text[sum(len(line) + 1 for line in top[: index + 1]) :]
    if f"{separator} " in top[index]:
        below = below.replace(f'{separator} "', f'{separator}"')
    # A header of our own, one column wider, shows which rows have too many cells.
    wider = separator.join(map(str, range(len(header) + 1)))
    body = pl.read_csv(
        f"{wider}\n{below}".encode(), separator=separator, infer_schema=False, truncate_ragged_lines=True
    )
    rows = _numbered(index + 2, body.height)
    spilled = rows.filter(body[:, -1].str.strip_chars() != "")
    if separator == "," and spilled.is_empty() and (",\n" in below or below.endswith(",")):
        # A bare decimal comma can also push an empty last cell over the edge.
        lines = pl.Series([below]).str.replace_all('"[^"]*"', "").str.split("\n")[0].head(body.height)
        commas = lines.str.count_matches(",", literal=True)
        if (commas == len(header) - 1).any():
            spilled = (commas >= len(header)).arg_true() + index + 2
    if len(spilled) and _likeness(header, required)[0] == len(required):
        raise InputError(
            f"{path}, row {spilled[0]}: more cells than the header has. "
            f"Put quotes around any value that holds {separator!r}, such as a number with a decimal comma."
        )
    return _Sheet(header, body, rows, separator)


def _json_lines(path: Path) -> _Sheet:
    records, rows = [], []
    # Python programs write a missing number as NaN, which JSON lacks.
    text = re.sub(r'": ?NaN(?=[,}])', '":null', _decode(path))
    for row, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError:
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{path}, row {row}: not a whole JSON object. Give one a line.")
        records.append(record)
        rows.append(row)
    header = list(dict.fromkeys(chain.from_iterable(records)))
    _check_size(path, len(rows), len(header))
    body = pl.DataFrame(_json_column(key, [record.get(key) for record in records]) for key in header)
    return _Sheet(header, body, pl.Series(rows, dtype=pl.Int64))


def _json_column(key: str, values: list[Any]) -> pl.Series:
    """Mixed values become text, so that none is coerced or dropped."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds not in ({int}, {float}, {int, float}, {bool}, {str}):
        values = [None if value is None else str(value) for value in values]
    return pl.Series(key, values, dtype=pl.Float64 if kinds == {int, float} else None, strict=False)


def _workbook(path: Path, required: Sequence[str]) -> _Sheet:
    import fastexcel

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_bytes(path, sum(part.file_size for part in archive.infolist()))
    sheets = {}
    try:
        book = fastexcel.read_excel(path)
        for title in book.sheet_names:
            cells = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
            top = list(islice(cells.iter_rows(), HEADER_WITHIN)) or [()]
            header = max(top, key=lambda row: _likeness(row, required))
            body = cells.slice(top.index(header) + 1)
            sheets[title] = _Sheet(header, body, _numbered(top.index(header) + 2, body.height))
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"{path}: not readable as a workbook ({reason}). Save it again.") from None
    complete = [title for title in sheets if _likeness(sheets[title].header, required)[0] == len(required)]
    if len(complete) > 1:
        raise InputError(f"{path}: sheets {', '.join(complete)} each hold a table. Save one to a file.")
    return max(sheets.values(), key=lambda sheet: _likeness(sheet.header, required))
