"""Judgments from a user's own table, and from the trial files of Rehder and Waldmann (2017)."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from causalrun.analysis.base import HUMANS
from causalrun.core.codebook import Codebook
from causalrun.studies.collider import layout
from causalrun.studies.collider.columns import FACTS
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.tasks import LINKS, QUERIES, TASK_NAMES, TASKS, Query
from causalrun.studies.network.ratings import of_ratings
from causalrun.tables.cells import chosen
from causalrun.tables.factors import levels
from causalrun.tables.form import Form, complete, same
from causalrun.tables.reading import Table, read_table

# The letter i and the numeral I happen to name the same task, so the two alphabets can be mixed.
_TASKS = {
    f"{prefix}{spelling}": task.name
    for number, task in enumerate(TASKS, 1)
    for spelling in (task.name.lower(), task.letter, number, f"{number}.0")
    for prefix in ("", "task", "task ", "task_")
}
_SPELLINGS = {
    "style": layout.STYLES,
    "domain": {**same(("economy", "sociology", "weather")), "society": "sociology"},
    "polarity": same(a + b + c for a in "pm" for b in "pm" for c in "pm"),
}


def _describe(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    # Items may have supplied what the table does not say.
    table = replace(table, frame=rows.select("task", "graph", "queried"))
    task = chosen(table, "task", _TASKS, f"{TASK_NAMES[0]} to {TASK_NAMES[-1]}, 1 to 11, or a to k")
    graph = chosen(table, "graph", same(LINKS))
    table.refuse("queried", ~rows["queried"].is_between(1, 2), "is out of range. Give 1 to 2.")
    return rows.with_columns(task, graph, queried=pl.when(~task.is_in(["I", "III"])).then("queried"))


def form(options: Options, codebook: Codebook) -> Form:
    own = Form(
        FACTS, "task", lambda title: title.lower() in _TASKS, _SPELLINGS, _describe, own_files=read_people
    )
    return of_ratings(own, "collider")


def completed(judgments: pl.DataFrame) -> pl.DataFrame:
    return complete(judgments, Form(FACTS).schema({"judgment": float, "confidence": float}))


def read_people(path: Path) -> pl.DataFrame | None:
    """From a trial file or the authors' repository, and None for anything else."""
    files = layout.trial_files(path) if path.is_dir() else [path] * _holds_trials(path)
    return pl.concat(map(read_trials, files)) if files else None


def _holds_trials(source: Path) -> bool:
    if not source.is_file():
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
    return completed(trials.with_columns(pl.lit(value).alias(name) for name, value in shared.items()))
