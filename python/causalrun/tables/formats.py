"""From a file or a frame to its header and its rows, within stated limits."""

import codecs
import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice, repeat, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from pydantic_core import from_json

from causalrun.core.errors import InputError
from causalrun.tables.workbooks import sheets

MAX_BYTES = 500_000_000
"""Of a file, and of a workbook once unpacked."""
MAX_ROWS = 20_000_000
MAX_COLUMNS = 10_000
"""Qualtrics writes five for each question that it times."""
MAX_CELL = 10_000_000
BATCH_ROWS = 10_000
HEADER_WITHIN = 100
"""How many rows are searched for the header."""

_TEXT = (".csv", ".tsv", ".txt")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON = (".jsonl", ".ndjson", ".json")
SUFFIXES = (*_TEXT, *_WORKBOOKS, *_JSON, ".parquet")

_QUOTES = 'Write a quote inside quotes as "", or save the table as a workbook.'


def _as_windows(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error("cp1252", _as_windows)


class Part(NamedTuple):
    """Some rows of a table."""

    header: Sequence[str]
    body: pl.DataFrame
    rows: pl.Series
    separator: str = ""
    problem: str = ""


def parts(source: Any, place: str, wanted: Sequence[str], size: int) -> Iterator[Part]:
    """The table in parts, where it can be of at most `size` rows. Its header has most `wanted` names."""
    count = 0
    try:
        for part in _load(source, wanted, size) if isinstance(source, Path) else [_whole(_as_polars(source))]:
            count += part.body.height
            _check_size(place, count, len(part.header))
            yield part
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{place}: not readable as text. Save it as UTF-8.") from None
    except pl.exceptions.PolarsError as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"{place}: not readable as a table ({reason}). Save it again.") from None


def key(title: object) -> str:
    """Equal for the spellings of one column's name."""
    return re.sub(r"[\s_.-]+", "_", str(title or "").strip().casefold())


def _check_size(name: Path | str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(f"{name}: over the limit of {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns. Split it.")


def _load(path: Path, wanted: Sequence[str], size: int) -> Iterable[Part]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes. Split it.")
    suffix = path.suffix.lower()
    if suffix in _TEXT:
        return _delimited(path, wanted, min(size, 10 * BATCH_ROWS))
    if suffix in _WORKBOOKS:
        return [_workbook(path, wanted)]
    if suffix in _JSON:
        return _json_lines(path, size)
    if suffix == ".parquet":
        scan = pl.scan_parquet(path, glob=False)
        _check_size(path, count := scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return (_whole(scan.slice(start, size).collect(), start) for start in range(0, count, size))
    raise InputError(f"{path}: not a kind of table that can be read. Use one of {', '.join(SUFFIXES)}.")


def _whole(frame: pl.DataFrame, above: int = 0) -> Part:
    return Part(frame.columns, frame, pl.int_range(above + 1, above + 1 + frame.height, eager=True))


def _as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame):
        return frame
    if not hasattr(frame, "reset_index") or not hasattr(frame, "columns"):
        raise InputError(f"Expected a path, or a polars or pandas frame, but found {type(frame).__name__}.")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    # Through lists, because polars' own conversion needs pyarrow and refuses columns of mixed types.
    return pl.DataFrame(
        [
            pl.Series(str(title), values.astype(object).where(values.notna(), None).tolist(), strict=False)
            for title, values in frame.items()
        ]
    )


@contextmanager
def _lines(path: Path) -> Iterator[Iterator[str]]:
    """UTF-8, UTF-16 or Windows-1252, without the byte-order mark that each of several joined files has."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    with path.open(encoding=encoding, errors="cp1252") as text:
        yield map(str.removeprefix, text, repeat("\ufeff"))


def _likeness(row: Iterable[object], wanted: Sequence[str]) -> tuple[int, int]:
    """Ranks a row as the header: by the wanted names that it has, then by its filled cells."""
    keys = {key(cell) for cell in row if cell}
    found = len(keys.intersection(map(key, wanted)))
    return found, len(keys) if found else min(len(keys), 2)


def _delimited(path: Path, wanted: Sequence[str], size: int) -> Iterator[Part]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    with _lines(path) as lines:
        top = list(islice(lines, HEADER_WITHIN)) or [""]
        splits = {
            (index, separator): next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
            for index, line in enumerate(top)
            for separator in ",;\t|"
        }
        above, separator = max(splits, key=lambda split: _likeness(splits[split], wanted))
        lines, records = chain(top[above:], lines), list[list[str]]()
        read = partial(csv.reader, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            header = next(read(lines))
            above += 1
            yield _records(header, [], above, separator)
            while block := list(islice(lines, size)):
                text, marks = "".join(block), set(map(str.count, block, repeat(separator)))
                if '"' not in text and marks == {len(header) - 1} != {0}:
                    # polars is quicker, but lets stray quotes and ragged rows pass.
                    body = pl.read_csv(
                        text.encode(), has_header=False, separator=separator, infer_schema=False
                    )
                    yield _whole(body, above)._replace(header=header, separator=separator)
                else:
                    records.extend(islice(read(chain(block, lines)), len(block)))
                    yield _records(header, records, above, separator)
                above += len(block)
                records.clear()
        except csv.Error:
            row = above + len(records) + 1
            raise InputError(f"{path}, row {row}: a stray or unclosed quote. {_QUOTES}") from None


def _records(header: list[str], records: list[list[str]], above: int, separator: str) -> Part:
    width, widths = len(header), set(map(len, records))
    columns = islice(zip_longest([""] * width, *records), width)
    body = pl.DataFrame([pl.Series(str(at), cells, pl.String)[1:] for at, cells in enumerate(columns)])
    part = _whole(body, above)._replace(header=header, separator=separator)
    # A bare decimal comma can push even an empty last cell over the edge.
    exact = separator == "," and width in widths
    for row, cells in enumerate(records if max(widths, default=0) > width else (), above + 1):
        if "".join(cells[width:]).strip() or (exact and len(cells) > width and any(cells)):
            remedy = f"Put quotes around any value that holds {separator!r}, such as a decimal with a comma."
            return part._replace(problem=f"row {row}: more cells than the header has. {remedy}")
    if width > 2:
        # Two stray quotes make one cell of the rows between them. In prose, a space follows a comma.
        lines = pl.concat_str(pl.all().fill_null(""), separator=separator).str.split("\n")
        marks = pl.element().str.count_matches(separator, literal=True)
        is_row = marks - pl.element().str.count_matches(f"{separator} ", literal=True) == width - 1
        for row in part.rows.filter(
            body.select((lines.list.len() > 1) & lines.list.eval(is_row).list.all()).to_series()
        ):
            return part._replace(problem=f"row {row}: a stray quote takes in the rows below it. {_QUOTES}")
    return part


def _json_lines(path: Path, size: int) -> Iterator[Part]:
    header = list(dict.fromkeys(name for _, record in _objects(path) for name in record))
    _check_size(path, 0, len(header))
    objects = _objects(path)
    while batch := dict(islice(objects, size)):
        columns = (_json_column(name, [record.get(name) for record in batch.values()]) for name in header)
        yield Part(header, pl.DataFrame(list(columns)), pl.Series(list(batch)))


def _objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    with _lines(path) as lines:
        first = next(lines, "")
        # jsPsych saves one list of objects.
        whole = path.suffix.lower() == ".json" and first.lstrip().startswith("[")
        records = _parsed(first + "".join(lines)) if whole else map(_parsed, chain([first], lines))
        for row, record in enumerate([None] if records is None else records, 1):
            if not isinstance(record, dict):
                raise InputError(f"{path}, row {row}: not a whole JSON object. Give one a line, or one list.")
            yield row, record


def _parsed(text: str) -> Any:
    try:
        return from_json(text) if text.strip() else {}
    except ValueError:
        return None


def _json_column(name: str, values: list[Any]) -> pl.Series:
    """Mixed values become text, so that none is coerced or dropped. Python writes a missing one as NaN."""
    values = [value if value == value else None for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if kinds not in ({int}, {float}, {int, float}, {bool}, {str}):
        values = [
            each if each is None or type(each) is str else json.dumps(each, ensure_ascii=False)
            for each in values
        ]
    return pl.Series(name, values, dtype=pl.Float64 if kinds == {int, float} else None, strict=False)


def _workbook(path: Path, wanted: Sequence[str]) -> Part:
    found = {}
    for title, cells in sheets(path, MAX_BYTES):
        top = cells.head(HEADER_WITHIN).fill_null("").rows() or [()]
        header = max(top, key=lambda row: _likeness(row, wanted))
        above = top.index(header) + 1
        found[title] = _whole(cells.slice(above), above)._replace(header=header)
    best = max(found.values(), key=lambda part: _likeness(part.header, wanted))
    most = _likeness(best.header, wanted)[0]
    if (
        most
        and len(rivals := [title for title in found if _likeness(found[title].header, wanted)[0] == most]) > 1
    ):
        raise InputError(f"{path}: sheets {', '.join(rivals)} each hold a table. Save one to a file.")
    return best
