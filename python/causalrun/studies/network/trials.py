"""Judgments as trials, and their cells in batches that one call to the core can take."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from causalrun.analysis import cells
from causalrun.analysis.accuracy import LEAST_READ, REPLIED
from causalrun.analysis.base import Context
from causalrun.core.judgments import ANSWERED
from causalrun.studies.network.metrics import completed
from causalrun.studies.network.options import RatingOptions
from causalrun.studies.network.people import IS_HUMAN, People, as_judgments
from causalrun.studies.network.questions import Questionnaire

LONE_STORY = pl.when(pl.col("domain").n_unique() == 1).then(pl.first("domain"))
"""The story of a group of trials, if they all have the same."""
_COLUMNS: dict[Any, Any] = {
    **dict.fromkeys(("agent", "condition", "style", "graph", "numbers", "status", "rung"), pl.String),
    **dict.fromkeys(("domain", "polarity", "participant"), pl.String),
    **dict.fromkeys(("temperature", "judgment", "truth"), pl.Float64),
    "repeat": pl.Int64,
}
_OF_SUMMARY = {"weight": pl.Float64, "scatter": pl.Float64}
_VALUE = pl.col("value")


class Batch(NamedTuple):
    """Cells on one network, which allow the same models."""

    cells: pl.DataFrame
    """Their keys and counts. Only those that are `scored` have answers here."""
    answers: pl.DataFrame
    """Trials with their `cell` and their unit's `label`, in which `query` is a place in `asked`."""
    asked: Questionnaire
    obstacles: dict[str, str | None]
    """For each cognitive model, why it cannot be fitted."""


class Trials:
    """A study's judgments and its people, in the columns that the analysis works on.

    The user's factors go by `_NAME` here, so that no name of theirs meets one of ours.
    """

    def __init__(self, judgments: pl.DataFrame, context: Context[RatingOptions]) -> None:
        self.options, self.seed, book = context.options, context.seed, context.codebook
        self.preset = preset = self.options.preset
        named = context.cell(
            *preset.keys, *(name for name in self.options.factors if name not in self.options.sampled)
        )
        self.names = {
            name if name in preset.keys else f"_{name}": name
            for name in named
            if name in preset.keys or name in judgments.columns
        }
        """Each key's own name, by its name here."""
        self.keys = list(self.names)
        self.added = [key for key, name in self.names.items() if name in (*book.added, *self.options.factors)]
        self.sampled = [f"_{name}" for name in book.sampled if name in judgments.columns]
        names = self.names | {key: key[1:] for key in self.sampled}
        used = {name: name for name in (*_COLUMNS, preset.task, "queried")} | names
        rows = judgments.select(**{key: name for key, name in used.items() if name in judgments.columns})
        # Trials are made a chunk at a time, so that the judgments are never copied whole.
        self._sources = [rows]
        people = rows.filter(IS_HUMAN & ANSWERED)
        if preset.summary and people.is_empty():
            summary = preset.summary().filter(pl.col("graph").is_in(rows["graph"].unique().implode()))
            people = pl.concat([people, as_judgments(summary)], how="diagonal_relaxed")
            self._sources.append(people)
        self.people = People(self._trials(people), self.keys, self.added)
        self._questionnaires: dict[tuple[str, str | None], Questionnaire] = {}

    def cells(self, *level: str) -> pl.DataFrame:
        """The cells, split further by any `level`, for which trials without one are left out."""
        keys, seeded_by = [*self.keys, *level], list(dict.fromkeys([*self.preset.keys, *self.added, *level]))
        kinds = {key: kind for key, kind in _COLUMNS.items() if key in keys}
        found = (
            cells.listed(completed(rows, kinds).cast(kinds), keys, seeded_by, self.seed).with_columns(
                source=place
            )
            for place, rows in enumerate(self._sources)
        )
        table = pl.concat(found, how="vertical_relaxed")
        return (table.drop_nulls(level) if level else table).with_row_index("cell")

    def chunks(
        self, table: pl.DataFrame, *, by_row: bool = False, beside_people: bool = True
    ) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Some cells with their counts, and the labelled answers of those that get a score."""
        for some, rows in chain.from_iterable(
            cells.chunks(table.filter(source=place), rows) for place, rows in enumerate(self._sources)
        ):
            trials = self._trials(rows)
            leave_out = not self.options.as_published
            references = self.people.references(trials, leave_out=leave_out) if beside_people else None
            trials = trials.with_columns(reference=references).drop(self.keys)
            answers = trials.drop_nulls("value")
            some = (
                some.join(_counts(trials), "cell", maintain_order="left")
                .join(
                    cells.survey(answers, self.sampled, by_row=by_row), "cell", "left", maintain_order="left"
                )
                .with_columns(pl.col("n_answered", "n_prompts").fill_null(0))
            )
            read = pl.col("n_answered") / (pl.col("n_answered") + pl.col("n_garbled"))
            some = some.with_columns(
                scored=(pl.col("n_answered") > 0) & ((read >= LEAST_READ) | self.options.as_published)
            )
            yield some, cells.labelled(answers.join(some.filter("scored"), "cell", "semi"), some)

    def batches(self, table: pl.DataFrame, *, by_row: bool = False) -> Iterator[Batch]:
        for some, answers in self.chunks(table, by_row=by_row):
            kinds: dict[tuple[Any, ...], list[int]] = defaultdict(list)
            models = self.options.models()
            # Cells whose units are queries go apart, since their resamples are fitted with fewer folds.
            setting = pl.coalesce("^numbers$", None).alias("stated"), pl.col("resampled_by") == "query"
            groups = some.group_by("graph", *setting, "n_tasks", "queries_known", maintain_order=True)
            for graph, numbers, by_query, *allowing, members in groups.agg("cell").rows():
                asked = self.questionnaire(graph, numbers)
                obstacles = tuple((name, asked.obstacle(model, *allowing)) for name, model in models.items())
                kinds[graph, numbers, obstacles, bool(by_query)] += members
            for (graph, numbers, obstacles, _), members in kinds.items():
                asked, chosen = self.questionnaire(graph, numbers), pl.col("cell").is_in(members)
                places = asked.first_queries | {name: place for place, name in enumerate(asked.tasks)}
                place = pl.col("query").replace_strict(places, return_dtype=pl.UInt32)
                yield Batch(
                    some.filter(chosen), answers.filter(chosen).with_columns(place), asked, dict(obstacles)
                )

    def renamed(self, frame: pl.DataFrame, taken: Collection[str] = ()) -> pl.DataFrame:
        """Gives the factors their names back. One with the name of a result becomes `factor_NAME`."""
        factors = {key: name for key, name in self.names.items() if key != name and key in frame.columns}
        return frame.rename(
            {
                key: f"factor_{name}" if name in (*frame.columns, *taken) else name
                for key, name in factors.items()
            }
        )

    def _trials(self, rows: pl.DataFrame) -> pl.DataFrame:
        task, query = pl.col(self.preset.task).cast(pl.String), self.preset.query
        return (
            completed(rows, _COLUMNS | _OF_SUMMARY)
            .cast(_COLUMNS)
            .with_columns(
                task=task,
                query=pl.coalesce(query, task),
                known=query.is_not_null(),
                variant=pl.concat_str("domain", "polarity", separator="/", ignore_nulls=True).replace(
                    "", None
                ),
                value=pl.when(ANSWERED).then(pl.col("judgment") / 100),
                summary=pl.col("weight").is_not_null(),
                weight=pl.col("weight").fill_null(1),
                scatter=pl.col("scatter").fill_null(0),
            )
        )

    def questionnaire(self, graph: str, numbers: str | None) -> Questionnaire:
        if (graph, numbers) not in self._questionnaires:
            rows = (
                self._sources[0]
                .lazy()
                .filter(pl.coalesce("^numbers$", None).eq_missing(numbers), graph=graph)
            )
            queries = rows.select(pl.col(self.preset.task).unique()).collect().to_series().to_list()
            self._questionnaires[graph, numbers] = self.preset.questionnaire(graph, numbers, queries)
        return self._questionnaires[graph, numbers]


def _counts(trials: pl.DataFrame) -> pl.DataFrame:
    answered, weight = _VALUE.is_not_null(), pl.col("weight")
    return trials.group_by("cell").agg(
        n_asked=weight.sum().cast(pl.Int64),
        n_replies=(weight * REPLIED).sum(),
        n_garbled=pl.col("status").is_in(["unparsed", "truncated"]).sum(),
        n_tasks=pl.col("task").filter(answered).n_unique().cast(pl.Int64),
        summary=pl.col("summary").any(),
        queries_known=(pl.col("known") | ~answered).all(),
        has_reference=(pl.col("reference").is_not_null() & answered).any(),
        story=LONE_STORY,
    )
