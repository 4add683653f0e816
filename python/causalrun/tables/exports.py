"""Files as Qualtrics, jsPsych and PsychoJS write them, and folders with a file for each person."""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from causalrun.core.errors import InputError, suggest
from causalrun.tables.formats import SUFFIXES, key
from causalrun.tables.reading import EmptyTableError, read_whole
from causalrun.tables.table import Table

FILE, FINISHED, PREVIEW = "_file", "_finished", "_preview"

OF_THE_TOOL = re.compile(
    "(start|end|recorded)date|ipaddress|progress|duration_.*|finished|recipient.*|externalreference|location.*"
    "|distributionchannel|userlanguage|.*_((first|last)_click|page_submit|click_count)|consent|list|responseid"
    "|trial_(type|index)|time_elapsed|internal_node_id|plugin_version|stimulus|rt|response|slider_start"
    "|date|expname|expstart|psychopyversion|os|framerate|.*_(started|stopped|rt|ran|order|this[a-z]+)"
    "|prolific_pid|study_id|session(_id)?"
)
"""The columns that these tools add by themselves."""

_MARKS = ("responseid", "startdate", "ipaddress", "trial_type", "trial_index", "psychopyversion", "expname")
_log = logging.getLogger(__name__)


def read_export(source: Any, wanted: Sequence[str], columns: Mapping[str, str]) -> Table:
    """Every column of a file, a frame or a folder. Those `wanted` or mapped in `columns` get our name."""
    if isinstance(source, Path) and source.is_dir():
        table = _folder(source, [*wanted, *columns.values(), *_MARKS])
    else:
        table = read_whole(source, [*wanted, *columns.values(), *_MARKS])
    titles = {key(title): title for title in table.frame.columns}
    if "responseid" in titles or {"startdate", "finished"} <= titles.keys():
        table = _qualtrics(table, titles)
    elif {"trial_type", "trial_index"} <= titles.keys():
        table = _jspsych(table)
    elif {"psychopyversion", "expname"} & titles.keys():
        table = replace(table, tool="PsychoJS")
    return _renamed(table, wanted, columns)


def column_of(table: Table, name: str, setting: str) -> str:
    """The table's spelling of a column that a setting names."""
    if name in table.frame.columns:
        return name
    titles = [title for title in table.frame.columns if not title.startswith("_")]
    for title in titles:
        if key(title) == key(name):
            return title
    raise InputError(f'{table.name}: no column "{name}", which `{setting}` names. {suggest(name, titles)}')


def table_files(folder: Path, but: Collection[str] = ()) -> list[Path]:
    """Of a table that was saved in two formats, only one."""
    files = [path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and path.name not in but]
    files.sort(key=lambda path: SUFFIXES.index(path.suffix.lower()), reverse=True)
    stems = {path.stem: path for path in files if not re.match(r"[.~]|readme", path.name.lower())}
    return sorted(stems.values())


def _folder(folder: Path, wanted: Sequence[str]) -> Table:
    frames, rows, spellings, groups = [], [], dict[str, str](), False
    for path in table_files(folder):
        try:
            table = read_whole(path, wanted)
        except EmptyTableError:
            _log.warning("%s: holds no rows, so it is left out.", path)
            continue
        names = {title: spellings.setdefault(key(title), title) for title in table.frame.columns}
        frames.append(table.frame.rename(names).with_columns(pl.lit(path.stem).alias(FILE)))
        rows.append(table.rows.cast(pl.String) + f" of {path.name}")
        groups |= table.point_may_group
    if not frames:
        raise InputError(f"{folder}: holds neither a run, a survey, published data nor tables. Name one.")
    return Table(str(folder), pl.concat(frames, how="diagonal_relaxed"), pl.concat(rows), groups)


def _renamed(table: Table, wanted: Sequence[str], columns: Mapping[str, str]) -> Table:
    ours = {key(name): name for name in wanted}
    mapped = {ours.get(key(name), name): column_of(table, own, "columns") for name, own in columns.items()}
    found = {name: table.frame[title] for name, title in mapped.items()}
    for title in table.frame.columns:
        name = ours.get(key(title), title)
        if name in found and name not in mapped:
            raise InputError(f'{table.name}: two columns are called "{name}". Rename or remove one.')
        if name not in mapped and title not in mapped.values():
            found[name] = table.frame[title]
    return replace(table, frame=pl.DataFrame(found))


def _qualtrics(table: Table, titles: Mapping[str, str]) -> Table:
    """An export holds either labels or numbers, even in the columns that Qualtrics adds."""

    def cells(name: str) -> pl.Series:
        return table.text(titles.get(name, name)).str.to_lowercase()

    frame = table.frame.with_columns(
        cells("status").str.contains("preview|test|spam|^(1|2|8|9|12|17)$").alias(PREVIEW),
        (~cells("finished").is_in(["0", "false"])).alias(FINISHED),
    )
    if "seconds" not in titles and "duration_(in_seconds)" in titles:
        frame = frame.with_columns(seconds=table.text(titles["duration_(in_seconds)"]))
    return replace(table, frame=frame.drop(titles.get("status", ""), strict=False), tool="Qualtrics")


def _jspsych(table: Table) -> Table:
    """The survey plugins store a page's answers as one JSON object, whose names become columns."""
    frame, responses = table.frame, table.text("response")
    pages: dict[str, dict[str, Any]] = {}
    for text in responses.filter(responses.str.starts_with("{")).unique():
        with suppress(ValueError):
            pages[text] = {name: str(value) for name, value in orjson.loads(text).items() if value != ""}
    if pages:
        named = pl.from_dicts([page | {"": text} for text, page in pages.items()], infer_schema_length=None)
        named = named.drop(frame.columns, strict=False)
        lone = {text: next(iter(page.values())) for text, page in pages.items() if len(page) == 1}
        frame = (
            frame.with_columns(responses.alias(""), response=responses.replace(lone))
            .join(named, "", "left", maintain_order="left")
            .drop("")
        )
    if "seconds" not in frame.columns and "rt" in frame.columns:
        frame = frame.with_columns(seconds=table.text("rt").cast(pl.Float64, strict=False) / 1000)
    return replace(table, frame=frame, tool="jsPsych")


def trials(table: Table, asked: Sequence[str]) -> Table:
    """Of a file with a row for each screen, the rows that hold an answer to a question, as `judgment`."""
    frame = table.frame
    # A column that is filled on every screen says something of the person, and nothing of a question.
    if varying := [name for name in asked if frame[name].has_nulls()]:
        table = table.filter(pl.any_horizontal(pl.col(varying).is_not_null()))
    if "judgment" not in frame.columns:
        filled = [cells.name for cells in table.frame if cells.count()]
        found = [name for name in filled if re.fullmatch(r"(.+\.)?response", name)]
        if len(found) != 1:
            raise InputError(
                f"{table.name}: which column holds the answers? Name it, as in "
                f'`--set "columns={{judgment: {next(iter(found), "NAME")}}}"`. {suggest("", found or filled)}'
            )
        table = replace(table, frame=table.frame.rename({found[0]: "judgment"}))
    cells = table.text("judgment")
    return table.filter(cells.is_not_null() & ((cells != "null") | (table.tool == "survey")))


def check_screens(table: Table, coded: bool) -> None:
    """Raises InputError where a jsPsych response would be read as something that the person did not say."""
    kinds = table.text("trial_type").drop_nulls().unique(maintain_order=True)
    if len(kinds) > 1:
        raise InputError(
            f"{table.name}: the answers come from several kinds of screen ({', '.join(kinds):.200}). Keep "
            f'one, as in `--set "exclude={{unless: {{trial_type: {kinds[-1]}}}}}"`, or ignore trial_type.'
        )
    if not coded and kinds.str.contains("button|likert").any():
        raise InputError(
            f"{table.name}: jsPsych stores the place of a button, counted from 0. Say what each means, as in "
            '`--set "codes={0: yes, 1: no}"`, or for ratings `--set scale=[0,6]`.'
        )
