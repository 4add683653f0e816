"""A causal network with its cognitive models: what they predict, and how they fit."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from causalrun.core.errors import InputError, suggest
from causalrun.fitting import Circuit, CognitiveModel
from causalrun.fitting.circuit import find_model
from causalrun.networks.graph import Graph
from causalrun.networks.query import Query, States

Queries: TypeAlias = Iterable[str | Query] | str

FREE = "noisy-or-free"
"""The model that has a parameter for every number that a story can state."""


class Network(Graph):
    """Up to 12 binary variables, with up to 6 parents each and no cycles.

    Parameters
    ----------
    links
        A text in which `->` generates, `-|` prevents, and `A & B -> C` joins causes that act only together.
        Or a list of (cause, effect) and (cause, effect, prevents) tuples.
    variables
        Any variables that have no link.
    combine_all
        The variables whose generating causes act only together.

    Examples
    --------
    >>> net = Network("A -> C, B -> C, C -> D, B -| D")
    >>> net.variables
    ('A', 'B', 'C', 'D')
    >>> print(net.query("P(d | ~b, a)"))
    P(D | A=1, B=0)
    """

    def query(self, query: str | Query) -> Query:
        """A query, checked against this network, with its variables in the order of `variables`.

        Two spellings of one question give equal results, whose `str` is the query's canonical text.
        """
        given = Query.parse(query) if isinstance(query, str) else query
        try:
            found = Query(self.variable(given.target), given.state, *map(self.ordered, given[2:]))
        except InputError as error:
            raise InputError(f'query "{str(query).strip():.200}": {error}') from None
        return found.checked()

    def ordered(self, pairs: States) -> States:
        """(variable, state) pairs in the order of `variables`."""
        named = [(self.variable(name), state) for name, state in pairs]
        return tuple(sorted(named, key=lambda pair: self.variables.index(pair[0])))

    def rivals(self, query: str | Query) -> dict[str, Query]:
        """`Query.rivals`, each in canonical form."""
        return {name: self.query(rival) for name, rival in self.query(query).rivals().items()}

    def circuit(self, queries: Queries, model: str | CognitiveModel = "noisy-or") -> Circuit:
        """The compiled form of these queries under a model. The latest ones are kept."""
        listed = (queries,) if isinstance(queries, str | Query) else tuple(queries)
        for query in listed:
            if not isinstance(query, str | Query):
                raise InputError(f'queries: found {query!r:.60}. Give texts such as "P(D | A=1)".')
        return _compiled(self, listed, find_model(model))

    def parameters(self, model: str | CognitiveModel = "noisy-or") -> list[str]:
        """The names of a model's parameters, in the order of the columns of `predict` and `fit`."""
        return list(self.circuit((), model).parameters)

    def predict(
        self,
        queries: Queries,
        values: ArrayLike | Mapping[str, ArrayLike],
        model: str | CognitiveModel = "noisy-or",
    ) -> NDArray[np.float64]:
        """Each query's answer, from 0 to 1, for each row of `values`.

        Parameters
        ----------
        queries
            Texts such as "P(D | do(B=0), A=1)".
        values
            An (n, k) array with a column for each of `parameters(model)`, or those columns by name.
        model
            The name of a built-in model, or your own `CognitiveModel`.

        Returns
        -------
        An (n, len(queries)) array. If `values` is one flat row, so is the result.

        Raises
        ------
        InputError
            For a malformed query, a value out of range, or evidence that the values make impossible.

        Examples
        --------
        >>> net = Network("A -> B")
        >>> net.predict(["P(A | B=1)", "P(A | do(B=1))"], {"b": 0.2, "m": 0.75, "p": 0.5}).round(3).tolist()
        [0.8, 0.5]
        """
        circuit = self.circuit(queries, model)
        if isinstance(values, Mapping):
            _check_names(values, circuit.parameters)
            values = np.stack(np.broadcast_arrays(*(values[name] for name in circuit.parameters)), axis=-1)
        flat = _is_flat(values)
        answers = circuit.predict(np.atleast_2d(values) if flat else values)
        return answers[0] if flat else answers

    def fit(
        self,
        queries: Queries,
        means: ArrayLike,
        weights: ArrayLike | None = None,
        model: str | CognitiveModel = "noisy-or",
        *,
        threads: int | None = None,
        huber_delta: float | None = None,
        thorough: bool = False,
    ) -> NDArray[np.float64]:
        """The values that fit each row of `means` best, by weighted least squares.

        Parameters
        ----------
        queries, model
            As for `predict`.
        means
            An (n, len(queries)) array of mean judgments, from 0 to 1.
        weights
            Of the same shape, usually the number of judgments in each mean. Zero leaves a query out.
            By default all are equal.
        threads
            How many to use; all cores by default. The result is the same for any number.
        huber_delta
            Errors beyond this count linearly. The default is squared error.
        thorough
            Try more starts and converge further, as `analyze` does.

        Returns
        -------
        An (n, k) array with a column for each of `parameters(model)`. If `means` is one flat row, so is it.

        Examples
        --------
        >>> net = Network("A -> B")
        >>> net.fit(["P(A)", "P(B | A=0)", "P(B | A=1)"], [[0.5, 0.2, 0.8]]).round(3).tolist()
        [[0.2, 0.75, 0.5]]
        """
        circuit, flat = self.circuit(queries, model), _is_flat(means)
        if weights is None:
            weights = np.ones((*([] if flat else np.shape(means)[:1]), len(circuit.queries)))
        if flat:
            means, weights = np.atleast_2d(means, weights)
        fitted = circuit.fit(means, weights, threads=threads, huber_delta=huber_delta, thorough=thorough)
        return fitted[0] if flat else fitted

    def unidentified(self, queries: Queries, model: str | CognitiveModel = "noisy-or") -> list[str]:
        """The parameters whose values the answers to these queries cannot settle, however exact they are."""
        return list(self.circuit(queries, model).unidentified())

    @classmethod
    def read_bif(
        cls, path: str | PathLike[str], *, present: Mapping[str, str] | None = None
    ) -> tuple[Self, list[float]]:
        """A network from a BIF file, and its chances as values of the model `table`.

        A link prevents if its cause lowers the chance of its effect and never raises it.

        Parameters
        ----------
        path
            The file. Every variable in it must have two states.
        present
            The state that counts as 1, by variable, wherever names such as `yes` and `no` do not tell.
        """
        from causalrun.networks.bif import read

        return read(cls, Path(path), present or {})

    def write_bif(
        self, path: str | PathLike[str], values: ArrayLike | Mapping[str, ArrayLike], model: str = "noisy-or"
    ) -> None:
        """Writes the chances that one row of `values` gives, as a BIF file for pyAgrum, pgmpy or bnlearn."""
        from causalrun.networks.bif import written

        Path(path).write_text(written(self, values, model), encoding="utf-8")


@lru_cache(maxsize=256)
def _compiled(network: Network, queries: tuple[str | Query, ...], model: str | CognitiveModel) -> Circuit:
    checked = [network.query(query) for query in queries]
    return Circuit(network.variables, network.links, checked, model, combine_all=network.combine_all)


def _is_flat(table: ArrayLike) -> bool:
    if isinstance(table, list | tuple):
        return bool(table) and np.isscalar(table[0])
    return np.ndim(table) == 1


def _check_names(given: Iterable[str], names: Iterable[str]) -> None:
    for name in given:
        if name not in names:
            raise InputError(f'values: the model has no parameter "{name}". {suggest(name, names)}')
    if missing := [name for name in names if name not in given]:
        raise InputError(f"values: {', '.join(missing)} missing. Give every parameter of the model.")
