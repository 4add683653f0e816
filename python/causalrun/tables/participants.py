"""Who gave each answer, who is left out, and which rows were pasted twice."""

import logging
import operator
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from hashlib import blake2b

import polars as pl

from causalrun.core.errors import InputError
from causalrun.tables.exports import FILE, FINISHED, PREVIEW, column_of
from causalrun.tables.formats import key
from causalrun.tables.settings import Exclude
from causalrun.tables.table import Table, name_keys

PASSED, REASON = "_passed", "_reason"
FEWEST_ALIKE = 5
"""Fewer answers than this may well be the same by chance."""

_RECRUITED = "prolific(_?p?id)?|(mturk|worker)_?id|e_?mail|ip(_?address)?"
_NAMES = (
    r"(participant|subject|subj|sub|respondent|person|ppt|pp)(_?(id|nr|no|num|number|code))?|p_?id",
    "response_?id|run_id",
    "prolific(_?p?id)?|(mturk|worker)_?id",
)
# Prolific's and Mechanical Turk's ids, and email and IP addresses, even inside a file's name.
_IDENTIFYING = r"[0-9a-fA-F]{24}|(^|[^A-Za-z0-9])A[A-Z0-9]{11,}|@|\d+\.\d+\.\d+\.\d+|(:[0-9a-fA-F]*){3}"
_BOUNDS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TRUTHS = {"true": ["yes", "1"], "false": ["no", "0"]}
_log = logging.getLogger(__name__)


def identified(table: Table, taken: Collection[str], mapped: str) -> Table:
    """With `participant` in one spelling, and free of recruitment ids. The columns `taken` name nobody."""
    spare = [cells.name for cells in table.frame if cells.name not in taken and cells.count()]
    found = (title for pattern in _NAMES for title in spare if re.fullmatch(pattern, key(title)))
    title = "participant" if "participant" in table.frame.columns else next(found, "participant")
    ids = table.given(title)
    if title != "participant" and not table.tool:
        _log.warning(
            '%s: "%s" is read as participant. List it under `ignore` if it is not.', table.name, title
        )
    if FILE in table.frame.columns and "agent" not in table.frame.columns:
        # An id may be entered on one screen only, or not at all.
        files = pl.DataFrame([ids.alias("id"), table.frame[FILE]])
        ids = files.select(pl.coalesce("id", pl.col("id").drop_nulls().first().over(FILE), FILE)).to_series()
        if files.with_columns(id=ids).n_unique() > ids.n_unique():
            _log.warning("%s: some files name the same participant, and count as one person's.", table.name)
    written = ids.drop_nulls().unique(maintain_order=True)
    if written.is_empty():
        return table
    names = written.to_frame("id").select(pl.first("id").over(name_keys(written))).to_series()
    private = names.str.contains(_IDENTIFYING)
    if re.fullmatch(_RECRUITED, key(mapped or title)) or private.any():
        # The digest of all ids tells one table's people from another's, and gives none of them away.
        digest = blake2b("\n".join(names.unique().sort()).encode(), digest_size=3).hexdigest()
        names = f"{digest}-" + names.rank("dense").cast(pl.String).str.zfill(len(str(len(names))))
    frame = table.frame.drop(title, strict=False)
    return replace(table, frame=frame.with_columns(participant=ids.replace(written, names)))


def marked(table: Table, rules: Exclude) -> Table:
    """With the first `REASON` for which each row is left out."""
    reasons = [pl.when(wrong).then(pl.lit(reason)) for reason, wrong in _reasons(table, rules)]
    reason = pl.coalesce(*reasons, pl.lit(None, pl.String)).alias(REASON)
    return replace(table, frame=table.frame.with_columns(reason))


def _reasons(table: Table, rules: Exclude) -> Iterator[tuple[str, pl.Series]]:
    frame, own = table.frame, pl.col("own")
    # A row that names nobody stands for a person.
    nobody = pl.when(pl.col("participant").is_null()).then(pl.int_range(pl.len()))
    people = pl.DataFrame([table.text("agent"), table.text("participant")]).with_columns(nobody=nobody)

    def by_person(cells: pl.Series, found: pl.Expr) -> pl.Series:
        return people.with_columns(own=cells).select(found.over(people.columns)).to_series()

    if PREVIEW in frame.columns:
        yield "a preview, a test or spam", frame[PREVIEW]
    if FINISHED in frame.columns and rules.unfinished:
        yield "did not finish", ~by_person(frame[FINISHED], own.any(ignore_nulls=False))
    if PASSED in frame.columns and rules.failed_checks:
        yield "failed an attention check", ~by_person(frame[PASSED], own.all())
    for name, values in rules.checks.items():
        passed = by_person(_matches(table, name, values, "checks"), own.all() & own.any())
        yield f"failed the check {name}", ~passed
    if rules.faster_than or rules.slower_than:
        if "seconds" not in frame.columns:
            raise InputError(f'{table.name}: no column "seconds" for a rule on time. Map one in `columns`.')
        # One value on all of a person's rows is their total.
        total = pl.when(own.min().eq_missing(own.max())).then(own.max()).otherwise(own.sum())
        taken = by_person(table.numbers("seconds"), total)
        if rules.faster_than:
            yield f"took less than {rules.faster_than:g} seconds", taken < rules.faster_than
        if rules.slower_than:
            yield f"took more than {rules.slower_than:g} seconds", taken > rules.slower_than
    for name, values in rules.where.items():
        yield f"{name} is {' or '.join(values)}", _matches(table, name, values, "where")
    for name, values in rules.unless.items():
        found = _matches(table, name, values, "unless")
        yield f"{name} is not {' or '.join(values)}", ~found.fill_null(False)


def _matches(table: Table, name: str, values: Sequence[str], rule: str) -> pl.Series:
    """Null where the cell is blank."""
    title = column_of(table, name, f"exclude.{rule}")
    bounds = [bound for value in values if (bound := re.fullmatch(r"([<>]=?) *(-?\d*\.?\d+)", value))]
    words = pl.Series([word for value in values for word in (value, *_TRUTHS.get(value, ()))])
    cells = table.given(title).str.replace(r"^(-?\d+)[.,]0+$", "$1")
    found = name_keys(cells).is_in(name_keys(words).implode())
    for sign, number in (bound.groups() for bound in bounds):
        found |= _BOUNDS[sign](table.numbers(title), float(number))
    if not found.any() and rule == "where" and not bounds:
        _log.warning("%s: exclude.where: no %s is %s.", table.name, title, " or ".join(values))
    return found


def by_answers(
    table: Table, rows: pl.DataFrame, asked: pl.Series, rest: pl.Series, rules: Exclude
) -> pl.Series:
    """The `REASON`s that lie in the answers. `asked` and `rest` are hashes of all else that a row holds."""
    frame = rows.select("agent", "participant", "judgment", asked=asked, rest=rest)
    frame = frame.with_columns(row=frame.hash_rows())
    frame = frame.with_columns(copy=_copies(frame))
    reason: pl.Expr = pl.when("copy").then(pl.lit("pasted twice"))
    if rules.same_answer:
        if not rows["participant"].count():
            raise InputError(f"{table.name}: `same_answer` needs a participant. Map one in `columns`.")
        given = pl.col("judgment").filter(~pl.col("copy")).drop_nulls()
        flat = ((given.n_unique() == 1) & (given.len() > 2)).over("agent", "participant")
        same = pl.when(flat, pl.col("participant").is_not_null()).then(pl.lit("gave one answer throughout"))
        reason = pl.coalesce(reason, same)
    return frame.select(reason.alias(REASON)).to_series()


def _copies(frame: pl.DataFrame) -> pl.Series:
    """The rows that were pasted a second time.

    Equal rows may be true repeats if the same questions also got different answers, or, where no participant
    is named, if they come three times or more. They are then copies only if a whole stretch repeats.
    """
    if not (later := ~frame["row"].is_first_distinct()).any():
        return later
    row, named, who = pl.col("row"), pl.col("participant").is_not_null(), ("agent", "participant")
    frame = frame.with_columns(later=later, copies=pl.len().over(row), nth=pl.int_range(pl.len()).over(row))
    asked_once = (row.n_unique() == pl.col("asked").n_unique()).over("agent")
    copy = asked_once & pl.col("later") & (named | (pl.max("copies").over("agent") == 2))
    doubled = ((pl.col("copies") % 2 == 0).all() & (row.n_unique() >= FEWEST_ALIKE)).over(who)
    half = ~asked_once & doubled & (pl.col("nth") >= pl.col("copies") // 2)
    steps = range(2 * FEWEST_ALIKE)
    stretch = pl.struct(row.shift(-step).alias(str(step)) for step in steps).hash()
    frame = frame.with_columns(start=named & (row != row.shift(-1)) & ~stretch.is_first_distinct())
    again = pl.any_horizontal(pl.col("start").shift(step) for step in steps).fill_null(False)
    return frame.select(copy | half | (again & pl.col("later") & ~doubled)).to_series()
