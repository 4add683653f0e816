"""What the analysis of ratings needs to know of a study, and of the questions on one of its networks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from causalrun.core.errors import InputError
from causalrun.fitting import Circuit, CognitiveModel
from causalrun.fitting.cells import Array
from causalrun.studies.network.confusions import Confusions

TEXTBOOK = {"b": 0.2, "m": 0.6, "p": 0.5, "v": 0.6}
"""A noisy-OR network that was fitted to nobody."""


class Pair(NamedTuple):
    """Two tasks. The mean of the first less that of the second, over all such pairs, is a `measure`."""

    measure: str
    first: str
    second: str


@dataclass(frozen=True)
class Questionnaire:
    """The questions on one network."""

    tasks: Mapping[str, str]
    """The task of each query, by the query's name. Queries that differ only by symmetry share a task."""
    circuit: Callable[[str | CognitiveModel], Circuit]
    """Gives a model of the queries, in that order."""
    pairs: Sequence[Pair]
    fewest_tasks: int = 0
    confusions: Confusions | None = None

    @cached_property
    def task_names(self) -> list[str]:
        return list(dict.fromkeys(self.tasks.values()))

    @cached_property
    def task_places(self) -> list[int]:
        """Where each query's task stands in `task_names`."""
        return [self.task_names.index(task) for task in self.tasks.values()]

    @cached_property
    def first_queries(self) -> dict[str, int]:
        """The place of each task's first query."""
        return {task: self.task_places.index(place) for place, task in enumerate(self.task_names)}

    @cached_property
    def textbook(self) -> Array:
        circuit = self.circuit("noisy-or")
        answers: Array = circuit.predict([[TEXTBOOK[name] for name in circuit.parameters]])[0].round(9)
        return answers

    def obstacle(self, model: str | CognitiveModel, n_tasks: int, queries_known: bool) -> str | None:
        """Why `model` cannot be fitted to a cell."""
        try:
            circuit = self.circuit(model)
            circuit.require_fittable()
        except InputError as error:
            return f"Not fitted: {error}"
        # With fewer, a fold has hardly more means than the model has parameters.
        if n_tasks < (needed := max(self.fewest_tasks, len(circuit.parameters) + 2)):
            return f"Too few answers: a fit needs {needed} tasks."
        if not queries_known:
            inside = np.linspace(0.3, 0.6, len(circuit.parameters)) * np.subtract(
                circuit.upper, circuit.lower
            )
            answers = circuit.predict([circuit.lower + inside])[0]
            if not np.allclose(answers, answers[[self.first_queries[task] for task in self.tasks.values()]]):
                return "Not fitted: the data do not say which variable each question asked about."
        return None


@dataclass(frozen=True, kw_only=True)
class Preset:
    """How one study's judgments describe their networks and questions."""

    keys: tuple[str, ...]
    """The columns that set a cell apart, besides the factors."""
    task: str
    """The column of the judgments that names the task."""
    query: pl.Expr
    """The name of each row's query, which is null where only the task is known."""
    questionnaire: Callable[[str, str | None, Sequence[str]], Questionnaire]
    """For a `graph`, its stated `numbers`, and the queries that the judgments have for them."""
    measures: tuple[str, ...] = ()
    """The study's own columns of `metrics`, besides those that every network has."""
    screened: tuple[str, ...] = ()
    """The graphs on which the Markov condition sets `ea` to 0, and not `mv_signed`."""
    default_graph: str | None = None
    summary: Callable[[], pl.DataFrame] | None = None
    """People's `mean`, `sd` and `n` for each task of each story, for judgments that come without people."""
    scores: Callable[[], pl.DataFrame] | None = None
    """The measures of those people that a summary cannot give."""

    @property
    def any_network(self) -> bool:
        """Whether each story brings a network and queries of its own."""
        return self.default_graph is None
