"""Applies any analysis level by level, so that no study needs to know of the user's factors or of turns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, Literal

import polars as pl

from causalrun.analysis.base import Analysis, Context, Frames
from causalrun.core.codebook import TURN
from causalrun.core.items import Fact
from causalrun.report.blocks import Figure, Report, Section, Table

MOST_SHOWN = 12
"""Combinations of levels that get sections of their own. The tables hold them all."""
OWN_COLUMNS = ("cell", "measure", "task", "unit", "story", "variant", "value")


def tables(analyses: Sequence[Analysis], judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    """From `paired` judgments."""
    frames: Frames = {}
    for analysis in analyses:
        if analysis.tables:
            parts = defaultdict(list)
            for levels, part, inner in _split(analysis, judgments, context):
                for name, frame in analysis.tables(part, inner).items():
                    parts[name].append(_with_levels(frame, levels, judgments.schema))
            frames |= {name: pl.concat(found, how="diagonal_relaxed") for name, found in parts.items()}
    return frames


def rows_of(
    analysis: Analysis, part: Literal["units", "profiles"], judgments: pl.DataFrame, context: Context[Any]
) -> pl.DataFrame:
    """An analysis's units or profiles at every level, from `paired` judgments. See `column_of`."""
    compute, number = getattr(analysis, part), pl.col("value")
    label = "measure" if part == "units" else "task"
    schema = dict.fromkeys(("agent", "cell", label, "unit"), pl.String) | {"value": pl.Float64}
    frames = [pl.DataFrame(schema=schema)]
    for levels, rows, inner in _split(analysis, judgments, context) if compute else ():
        columns = {column_of(name): pl.lit(level, judgments.schema[name]) for name, level in levels.items()}
        frames.append(compute(rows, inner).with_columns(**columns))
    return pl.concat(frames, how="diagonal_relaxed").filter(number.is_finite())


def labelled(
    analyses: Sequence[Analysis],
    part: Literal["units", "profiles"],
    judgments: pl.DataFrame,
    context: Context[Any],
) -> pl.DataFrame:
    """Every analysis's units or profiles, with `cell` naming all that sets a cell apart."""
    judgments, book, frames = paired(judgments, context), context.codebook, []
    for analysis in analyses:
        frame = rows_of(analysis, part, judgments, context)
        added = [name for name in book.added if name in book.factors and not analysis.knows_factors]
        levels = (
            f"{name} " + pl.col(column_of(name)).cast(pl.String).fill_null("not given")
            for name in added
            if column_of(name) in frame.columns
        )
        frames.append(frame.with_columns(pl.concat_str("cell", *levels, separator=", ")))
    return pl.concat(frames, how="diagonal_relaxed")


def column_of(factor: str) -> str:
    """A factor's column among units and profiles, some of whose names a user may also have chosen."""
    return f"factor_{factor}" if factor in OWN_COLUMNS else factor


def reports(
    analyses: Sequence[Analysis], frames: Frames, judgments: pl.DataFrame, context: Context[Any]
) -> Iterator[Report]:
    judgments = paired(judgments, context)
    for analysis in analyses:
        if analysis.report:
            parts = [
                (levels, analysis.report(_frames_at(frames, levels), part, inner))
                for levels, part, inner in _split(analysis, judgments, context)
            ]
            yield _side_by_side(parts, judgments.schema) if parts[0][0] else parts[0][1]


def paired(judgments: pl.DataFrame, context: Context[Any]) -> pl.DataFrame:
    """Takes the user's levels off each item's id, so that one question has one id at every level."""
    names = sorted(name for name in context.codebook.added if name != TURN and name in judgments.columns)
    if not names or "item" not in judgments.columns:
        return judgments
    suffix = pl.concat_str((f"/{name}=" + pl.col(name).cast(pl.String) for name in names), ignore_nulls=True)
    return judgments.with_columns(pl.col("item").str.strip_suffix(suffix))


def describe(levels: Mapping[str, Fact]) -> str:
    return ", ".join(f"{name} {'not given' if level is None else level}" for name, level in levels.items())


def _split(
    analysis: Analysis, judgments: pl.DataFrame, context: Context[Any]
) -> Iterator[tuple[dict[str, Fact], pl.DataFrame, Context[Any]]]:
    book = context.codebook
    added = [name for name in book.added if name in judgments.columns]
    if analysis.knows_factors or not added or judgments.is_empty():
        yield {}, judgments, context
        return
    own = {name: levels for name, levels in book.factors.items() if name not in added}
    inner = replace(context, codebook=book.model_copy(update={"factors": own, "sampled": {}, "added": []}))
    if not (names := [name for name in added if name in book.factors]):
        yield {}, judgments.drop(added), inner
        return
    for levels, part in judgments.group_by(names, maintain_order=True):
        yield dict(zip(names, levels, strict=True)), part.drop(added), inner


def _with_levels(frame: pl.DataFrame, levels: Mapping[str, Fact], schema: pl.Schema) -> pl.DataFrame:
    """The levels follow the first column, which says whose row it is."""
    columns = (pl.lit(level, schema[name]).alias(_free(name, frame)) for name, level in levels.items())
    return frame.select(pl.nth(0), *columns, pl.exclude(frame.columns[0])) if levels else frame


def _free(name: str, frame: pl.DataFrame) -> str:
    """A factor may have the name of one of a study's results, which keeps it."""
    return f"factor_{name}" if name in frame.columns else name


def _frames_at(frames: Frames, levels: Mapping[str, Fact]) -> Frames:
    def part(frame: pl.DataFrame) -> pl.DataFrame:
        for name, level in levels.items():
            if column := next((key for key in (f"factor_{name}", name) if key in frame.columns), None):
                frame = frame.filter(pl.col(column).eq_missing(pl.lit(level))).drop(column)
        return frame

    return {name: part(frame) for name, frame in frames.items()}


def _side_by_side(parts: list[tuple[dict[str, Fact], Report]], schema: pl.Schema) -> Report:
    """One summary for all levels, and each section once for each combination of them."""
    first = parts[0][1]
    summary = first.summary
    if summary:
        rows = (
            _with_levels(report.summary.frame, levels, schema) for levels, report in parts if report.summary
        )
        summary = replace(summary, frame=pl.concat(rows, how="diagonal_relaxed"))
    by_title = defaultdict(list)
    for number, (levels, report) in enumerate(islice(parts, MOST_SHOWN), 1):
        for section in report.sections:
            blocks = [
                replace(
                    block, name=f"{block.name}_{number}", caption=f"{block.caption} For {describe(levels)}."
                )
                if isinstance(block, Table | Figure)
                else block
                for block in section.blocks
            ]
            by_title[section.title].append(
                Section(f"{section.title} ({describe(levels)})", section.lead, blocks)
            )
    sections = [section for found in by_title.values() for section in found]
    if len(parts) > MOST_SHOWN and sections:
        lead = f"The sections above show {MOST_SHOWN} of {len(parts):,} combinations of levels."
        sections.append(Section("Further levels", f"{lead} The tables in the run folder hold them all."))
    findings = [
        f"For {describe(levels)}: {finding}"
        for levels, report in parts[:2]
        for finding in report.findings[:1]
    ]
    return replace(first, summary=summary, sections=sections, findings=findings)
