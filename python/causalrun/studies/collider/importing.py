"""Judgments from a user's own table, and from the trial files of Rehder and Waldmann (2017)."""

from pathlib import Path

import polars as pl

from causalrun.analysis.base import HUMANS
from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError
from causalrun.studies.collider import layout
from causalrun.studies.collider.columns import FACTS
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.tasks import LINKS, QUERIES, TASK_NAMES, TASKS, Query
from causalrun.studies.network.ratings import RatingTable, chosen, same
from causalrun.tables.factors import levels
from causalrun.tables.reading import Table, read_table

# The letter i and the numeral I happen to name the same task, so the two alphabets can be mixed.
_TASKS = {
    f"{prefix}{spelling}": task.name
    for number, task in enumerate(TASKS, 1)
    for spelling in (task.name.lower(), task.letter, number, f"{number}.0")
    for prefix in ("", "task ")
}
_SPELLINGS = {
    "style": layout.STYLES,
    "domain": {**same(("economy", "sociology", "weather")), "society": "sociology"},
    "polarity": same(a + b + c for a in "pm" for b in "pm" for c in "pm"),
}


def _describe(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    task = chosen(table, "task", _TASKS, f"{TASK_NAMES[0]} to {TASK_NAMES[-1]}, 1 to 11, or a to k")
    graph = chosen(table, "graph", same(LINKS))
    return rows.with_columns(task, graph, queried=pl.when(~task.is_in(["I", "III"])).then("queried"))


TABLE = RatingTable(FACTS, "task", _describe, _SPELLINGS)


def read_judgments(source: Path | pl.DataFrame, options: Options) -> pl.DataFrame:
    """Anyone's judgments, one a row."""
    if _holds_trials(source):
        return read_trials(source)
    try:
        return TABLE.judgments(source, options).with_columns(pl.col("graph").fill_null("collider"))
    except InputError as error:
        if 'no column "task"' not in str(error) or "query" not in str(error).lower():
            raise
        hint = 'A `query` column needs its network, as in `--set network="A -> C, B -> C"`.'
        raise InputError(*error.problems, f"{hint} If `graph` holds it, use `--set study=network`.") from None


def read_people(path: Path, options: Options, codebook: Codebook, logged: bool = False) -> pl.DataFrame:
    """From a table, a trial file or the authors' repository. `graph` is null unless they say."""
    if not path.is_dir():
        return read_trials(path) if _holds_trials(path) else TABLE.people(path, options, codebook, logged)
    if files := layout.trial_files(path):
        return pl.concat(map(read_trials, files))
    raise InputError(f"{path}: holds no raw/human/rw17 trial files. Name a table of people's judgments.")


def _holds_trials(source: Path | pl.DataFrame) -> bool:
    if not isinstance(source, Path) or not source.is_file():
        return False
    with source.open("rb") as file:
        top = file.read(1000).lower()
    return b"attr.polarity" in top and b"aggr.type" in top


def _trial_types(middle: str, outer: str) -> dict[str, Query]:
    """The queries as the `type` column writes them, such as CA|E=1,CB=0."""
    names = (middle, f"{outer}A", f"{outer}B")
    return {
        f"{names[query.target]}|" + ",".join(f"{names[at]}={on}" for at, on in query.observed.items()): query
        for query in QUERIES
    }


def read_trials(source: Path | pl.DataFrame) -> pl.DataFrame:
    """One of Rehder and Waldmann's files. `type` says both the graph and the query."""
    table = read_table(source, ("s", "domain", "attr.polarity", "y", "type"))
    known = pl.DataFrame(
        [
            (spelling, graph, condition, query.task.name, query.queried)
            for graph, condition, letters in (("collider", "rw17", "EC"), ("fork", "rw17-fork", "CE"))
            for spelling, query in _trial_types(*letters).items()
        ],
        ["type", "graph", "condition", "task", "queried"],
        orient="row",
    )
    trials = pl.DataFrame(
        {
            "type": table.text("type").str.to_uppercase(),
            "participant": table.text("s"),
            "domain": levels(table, "domain", _SPELLINGS["domain"]),
            "polarity": table.text("attr.polarity").str.to_lowercase(),
            "judgment": table.numbers("y", within=(0, 100)),
        }
    ).join(known, "type", how="left", maintain_order="left")
    table.refuse("type", trials["task"].is_null(), "is no query about a collider or a fork. Correct it.")
    table.refuse("y", trials["judgment"].is_null(), "is missing. Fill it in, or remove the row.")
    shared = {"agent": HUMANS, "status": "answered", "style": "direct", "content": "story", "load": "plain"}
    return TABLE.complete(trials.with_columns(pl.lit(value).alias(name) for name, value in shared.items()))
