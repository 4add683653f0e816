"""The collider study as a case of ratings on a network: three graphs, 11 named tasks, and people."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import polars as pl

from causalrun.fitting import triples
from causalrun.studies.collider.tasks import QUERIES
from causalrun.studies.network.questions import Pair, Preset, Questionnaire

SUMMARY = Path(__file__).with_name("data") / "people.csv"
SCORES = SUMMARY.with_name("people_scores.csv")


def questionnaire(graph: str, numbers: str | None, queries: Sequence[str]) -> Questionnaire:
    return Questionnaire(
        {query.key: query.task.name for query in QUERIES},
        partial(triples.circuit, graph=graph),
        [Pair("ea", "VIII", "VI"), Pair("mv_signed", "IV", "V")],
        fewest_tasks=9,
    )


def shipped(path: Path) -> pl.DataFrame:
    return pl.read_csv(path.read_bytes(), comment_prefix="#")


_TASK = pl.col("task").cast(pl.String)
COLLIDER = Preset(
    keys=("condition", "agent", "style", "temperature", "graph"),
    task="task",
    query=pl.when(_TASK.is_in(["I", "III"]))
    .then(_TASK)
    .otherwise(_TASK + "." + pl.col("queried").cast(pl.String)),
    questionnaire=questionnaire,
    screened=("fork", "chain"),
    default_graph="collider",
    summary=lambda: shipped(SUMMARY).with_columns(condition=pl.lit("rw17")),
    scores=partial(shipped, SCORES),
)
