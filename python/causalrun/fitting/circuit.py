"""A cognitive model of some queries on a network, compiled in the core."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from math import ceil
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from causalrun import _core
from causalrun.core import plugins
from causalrun.core.errors import InputError, suggest
from causalrun.fitting import arrays
from causalrun.fitting.custom import CognitiveModel, Questions
from causalrun.fitting.flags import NO_EFFECT, looseness
from causalrun.fitting.models import CHANCE, MODELS, Link, Query, States, tie

MOST_VARIABLES, MOST_CAUSES = 12, 6
MOST_SAMPLED, MOST_SAMPLED_IN_A_FIT = 8, 6
"""The most variables for the mutation sampler, which follows a chain over every state."""
MOST_FITTED = 128
"""The most parameters in a fit. Only `table` can have more."""
LONGEST_CHAIN = 1000
"""The greatest `chain_length` in a prediction. A fit searches a shorter range."""


class Circuit:
    """One cognitive model's answers to some queries on one network.

    `causalrun.Network` builds these from text. A built-in model becomes an arithmetic circuit with exact
    derivatives, which runs on many rows at once.

    Parameters
    ----------
    variables
        Their names.
    links
        Each is (cause, effect, prevents).
    queries
        Each is (target, state, seen, done, supposed). The last three hold pairs of a name and 0 or 1: the
        evidence, the interventions, and the premise of a counterfactual.
    model
        One of `MODELS`, a `CognitiveModel`, or the name of one that is registered or installed.
    combine_all
        The variables whose generating causes act only together.

    Attributes
    ----------
    parameters, lower, upper, roles
        For each parameter in order: its name, the range that a fit searches, and its `Role`.

    Examples
    --------
    >>> seeing, doing = ("A", 1, (("B", 1),), (), ()), ("A", 1, (), (("B", 1),), ())
    >>> circuit = Circuit(["A", "B"], [("A", "B", False)], [seeing, doing], "noisy-or")
    >>> circuit.parameters
    ('b', 'm', 'p')
    >>> circuit.predict([[0.2, 0.75, 0.5]]).round(3).tolist()
    [[0.8, 0.5]]
    """

    def __init__(
        self,
        variables: Iterable[str],
        links: Iterable[Link],
        queries: Iterable[Query],
        model: str | CognitiveModel = "noisy-or",
        *,
        combine_all: Iterable[str] = (),
    ) -> None:
        self.questions = asked = Questions(tuple(variables), tuple(links), tuple(queries), tuple(combine_all))
        self.queries, self.model = asked.queries, find_model(model)
        self.name = self.model if isinstance(self.model, str) else self.model.name
        _check(asked)
        if isinstance(self.model, CognitiveModel):
            self._tying, listed = None, self.model.parameters(asked)
        else:
            self._tying = tie(self.model, asked.variables, asked.links, asked.queries)
            listed = self._tying.parameters
        self.parameters = tuple(parameter.name for parameter in listed)
        self.roles = tuple(parameter.role for parameter in listed)
        self.lower, self.upper = (tuple(parameter.bounds[end] for parameter in listed) for end in (0, 1))
        if twice := [name for name, count in Counter(self.parameters).items() if count > 1]:
            raise InputError(
                f'Two parameters would be called "{twice[0]}". Rename a variable that has a "_".'
            )

        self._samples = self._tying is not None and self._tying.family == "mutation-sampler"
        if self._samples and len(asked.variables) > MOST_SAMPLED:
            raise InputError(
                f"{self.name} goes through every state, so it takes at most {MOST_SAMPLED} variables, "
                f"and this network has {len(asked.variables)}. Use another model, or a smaller network."
            )
        # A prediction takes chances of exactly 0 and 1, and longer chains than a fit would try.
        self._domain = np.array(
            [(0, 1) if self._tying and p.bounds == CHANCE else p.bounds for p in listed], float
        ).T
        if self._samples:
            self._domain[1, -1] = LONGEST_CHAIN
        self._compiled: dict[int, _core.Model] = {}
        self._fittable = False
        self.compiled()

    def __repr__(self) -> str:
        return f"<Circuit {self.name}: {len(self.parameters)} parameters, {len(self.queries)} queries>"

    def predict(
        self, values: ArrayLike, *, impossible: Literal["raise", "nan"] = "raise"
    ) -> NDArray[np.float64]:
        """The (n, queries) answers at (n, k) `values` of the parameters. Chances may be exactly 0 or 1.

        Evidence whose chance is 0 raises an InputError, or with `impossible="nan"` gives NaN.
        """
        if impossible not in ("raise", "nan"):
            raise InputError(f'impossible: found {impossible!r}. Give "raise" or "nan".')
        answers = self._evaluate(values, slopes=False)
        if impossible == "raise" and np.isnan(answers).any():
            row, column = np.argwhere(np.isnan(answers))[0]
            raise InputError(
                f"query {self.queries[column]}: the evidence is impossible under values[{row}], which "
                "give it a chance of 0. Change the evidence, or move the values off 0 and 1."
            )
        return answers

    def slopes(self, values: ArrayLike) -> NDArray[np.float64]:
        """The (n, k, queries) derivatives of the answers, at (n, k) `values` within the bounds."""
        columns, size = self.compiled().columns, len(self.parameters)
        distinct, table = len(set(columns)), self._evaluate(values, slopes=True)
        return table[:, distinct:].reshape(len(table), distinct, size)[:, columns].transpose(0, 2, 1)

    def fit(
        self,
        means: ArrayLike,
        weights: ArrayLike,
        *,
        threads: int | None = None,
        huber_delta: float | None = None,
        thorough: bool = False,
    ) -> NDArray[np.float64]:
        """The (n, k) values that fit each row of (n, queries) `means` best. `fit_means` has the options."""
        self.require_fittable()
        means = arrays.table(means, "means", len(self.queries), "query")
        weights = arrays.table(weights, "weights", len(self.queries), "query")
        if len(means) != len(weights):
            raise InputError(
                f"means has {len(means)} rows and weights has {len(weights)}. Give a weight for each mean."
            )
        arrays.check_options(threads, huber_delta)
        fitted, options = np.empty((len(means), len(self.parameters))), (huber_delta, thorough, threads)
        with self._within_limits():
            valid = self.compiled().fit(means, weights, fitted, *options, arrays.instruction_set())
        return fitted if valid else arrays.explain(means, weights)

    def unidentified(self, weights: ArrayLike | None = None) -> tuple[str, ...]:
        """The parameters whose values the answers cannot settle, however exact they are.

        `weights` has a number for each query, and 0 leaves that query out.
        """
        width, span = len(self.queries), np.subtract(self.upper, self.lower)
        used = arrays.table(
            [np.ones(width) if weights is None else np.ravel(weights)], "weights", width, "query"
        )
        arrays.require(used >= 0, used, "weights", "Give a number, 0 or more.")
        slopes = np.nan_to_num(self.slopes(self._typical(5))) * span[:, None] * (used > 0)
        loose = looseness(slopes).min(axis=0) > 1 / NO_EFFECT
        return tuple(name for name, flat in zip(self.parameters, loose, strict=True) if flat)

    def require_fittable(self) -> None:
        """Raises an InputError if no answers to these queries could be fitted."""
        if self._fittable:
            return
        if not self.queries:
            raise InputError("queries: there are none to fit. Give at least one.")
        if len(self.parameters) > MOST_FITTED:
            raise InputError(
                f"{self.name} has {len(self.parameters)} parameters on this network, and a fit takes at most "
                f"{MOST_FITTED}. Use a model that shares more of them, such as noisy-or-free."
            )
        if self._samples and (size := len(self.questions.variables)) > MOST_SAMPLED_IN_A_FIT:
            raise InputError(
                f"{self.name} goes through every state, so a fit takes at most {MOST_SAMPLED_IN_A_FIT} "
                f"variables, and this network has {size}. Use another model, or a smaller network."
            )
        if np.isnan(answers := self.predict(self._typical(1), impossible="nan")[0]).any():
            query = self.queries[np.argmax(np.isnan(answers))]
            raise InputError(f"query {query}: the evidence contradicts itself. Change it, or drop the query.")
        none = np.empty((0, len(self.queries)))
        with self._within_limits():
            self.compiled().fit(none, none, np.empty((0, len(self.parameters))), None, False, None, None)
        self._fittable = True

    def compiled(self, longest: int = 64) -> _core.Model:
        """The core's side of this, which is right for a `chain_length` of up to `longest`."""
        if longest in self._compiled:
            return self._compiled[longest]
        asked, model, bounds = self.questions, self.model, list(zip(self.lower, self.upper, strict=True))
        if isinstance(model, CognitiveModel):
            # The core keeps a function's first error, so each use gets a model of its own.
            def answer(count: int, values: NDArray[np.float64]) -> NDArray[np.float64]:
                columns = values.reshape(count, len(bounds)).T.copy()
                return model.answer(asked, dict(zip(self.parameters, columns, strict=True)), count).ravel()

            return _core.Model.of_function(bounds, answer, len(asked.queries))

        assert self._tying
        place = {name: index for index, name in enumerate(asked.variables)}

        def bits(states: States) -> tuple[int, ...]:
            return tuple(
                sum({1 << place[name] for name, state in states if state == value}) for value in (1, 0)
            )

        variables = [
            (base, name in asked.combine_all) for name, base in zip(place, self._tying.bases, strict=True)
        ]
        links = [(place[cause], place[effect], bool(prevents)) for cause, effect, prevents in asked.links]
        queries = [
            (place[target], bool(state), [bits(seen), bits(done), bits(supposed)], strengths)
            for (target, state, seen, done, supposed), strengths in zip(
                asked.queries, self._tying.strengths, strict=True
            )
        ]
        with self._within_limits():
            made = _core.Model.of_network(bounds, self._tying.family, longest, variables, links, queries)
        return self._compiled.setdefault(longest, made)

    def _evaluate(self, values: ArrayLike, *, slopes: bool) -> NDArray[np.float64]:
        values = arrays.table(values, "values", len(self.parameters), f"of {', '.join(self.parameters)}")
        if not (inside := (self._domain[0] <= values) & (values <= self._domain[1])).all():
            at = np.argwhere(~inside)[0, 1]
            low, high = self._domain[:, at]
            arrays.require(inside, values, "values", f"Give {self.parameters[at]} from {low:g} to {high:g}.")
        longest = 64
        if self._samples:
            # The chain moves by ratios of states' chances, which at 0 and 1 exist only as limits.
            values = np.hstack([values[:, :-1].clip(1e-12, 1 - 1e-12), values[:, -1:]])
            longest *= ceil(values[:, -1].max(initial=1) / longest)
        with self._within_limits():
            table = (
                self.compiled(longest).predict(values, slopes=slopes)
                if len(values) and self.queries
                else np.empty(0)
            )
        distinct = len(set(self.compiled().columns)) if slopes else 0
        return table.reshape(len(values), distinct * (1 + values.shape[1]) if slopes else len(self.queries))

    def _typical(self, count: int) -> NDArray[np.float64]:
        """Values well inside the bounds, and otherwise in no special relation."""
        positions = np.random.default_rng(0).uniform(0.2, 0.6, (count, len(self.parameters)))
        return self.lower + positions * np.subtract(self.upper, self.lower)

    @contextmanager
    def _within_limits(self) -> Iterator[None]:
        try:
            yield
        except OverflowError as error:
            if not self._tying:  # It arose in the user's own function.
                raise
            raise InputError(
                f"{self.name} needs {error} for these {len(self.queries)} queries. Ask fewer, or use fewer "
                "links: counterfactuals about variables with many causes cost the most."
            ) from None


def find_model(model: object) -> str | CognitiveModel:
    """A built-in model's name, or the `CognitiveModel` that `model` is or names."""
    if isinstance(model, CognitiveModel) or (isinstance(model, str) and model in MODELS):
        return model
    if model not in (known := plugins.names("models")):
        raise InputError(f"model: found {model!r}. {suggest(model, [*MODELS, *known])}")
    found = plugins.find("models", model)
    if not isinstance(found, CognitiveModel):
        raise InputError(f'plugin "{model}" is {found!r:.60}. Make it a CognitiveModel, with its bounds.')
    return found


def _check(asked: Questions) -> None:
    names: Sequence[str] = asked.variables
    if not 0 < len(set(names)) == len(names) <= MOST_VARIABLES:
        raise InputError(
            f"variables: found {len(names)}. Give 1 to {MOST_VARIABLES}, each with its own name."
        )
    states = [pair for target, state, a, b, c in asked.queries for pair in ((target, state), *a, *b, *c)]
    for name in (*asked.combine_all, *(name for link in asked.links for name in link[:2]), *dict(states)):
        if name not in names:
            raise InputError(f'The network has no variable "{name}". {suggest(name, names)}')
    for name, state in states:
        if state not in (0, 1):
            raise InputError(f"queries: {name} has the state {state!r}. Give 0 or 1.")
    for query in asked.queries:
        if any(len(set(given)) > len(dict(given)) for given in query[3:]):
            raise InputError(f"query {query}: sets a variable to both 0 and 1. Give it one state.")
    causes = {name: [cause for cause, effect, _ in asked.links if effect == name] for name in names}
    for name, found in causes.items():
        if not len(set(found)) == len(found) <= MOST_CAUSES:
            raise InputError(
                f"{name} has the causes {', '.join(found)}. Give at most {MOST_CAUSES}, each once."
            )
    try:
        TopologicalSorter(causes).prepare()
    except CycleError as error:
        raise InputError(
            f"The links form a cycle, {' -> '.join(error.args[1])}. Remove one of them."
        ) from None
