"""Cognitive models that users write as Python functions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import isfinite
from numbers import Real
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from causalrun.core.errors import InputError, suggest
from causalrun.fitting.models import MODELS, Link, Parameter, Query, Role

if TYPE_CHECKING:
    from causalrun.fitting.circuit import Circuit

Bounds: TypeAlias = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Questions:
    """A network and the queries asked of it: what a cognitive model's function gets first.

    Attributes
    ----------
    variables
        Their names.
    links
        Each is (cause, effect, prevents).
    queries
        Each is (target, state, seen, done, supposed). The last three hold pairs of a name and 0 or 1.
    combine_all
        The variables whose generating causes act only together.
    """

    variables: tuple[str, ...]
    links: tuple[Link, ...]
    queries: tuple[Query, ...]
    combine_all: tuple[str, ...] = ()
    _circuits: dict[str, "Circuit"] = field(default_factory=dict, init=False, repr=False, compare=False)

    def circuit(self, model: str = "noisy-or") -> "Circuit":
        """A built-in model of these queries."""
        from causalrun.fitting.circuit import Circuit

        if model not in self._circuits:
            network = self.variables, self.links, self.queries
            self._circuits[model] = Circuit(*network, model, combine_all=self.combine_all)
        return self._circuits[model]

    def predict(self, model: str = "noisy-or", /, **values: ArrayLike) -> NDArray[np.float64]:
        """A built-in model's (n, queries) answers, from a number or n numbers for each of its parameters."""
        circuit = self.circuit(model)
        if missing := [name for name in circuit.parameters if name not in values]:
            raise InputError(f"{model} needs {', '.join(circuit.parameters)} here. Give {missing[0]} too.")
        if unknown := [name for name in values if name not in circuit.parameters]:
            raise InputError(f'{model} has no "{unknown[0]}" here. {suggest(unknown[0], circuit.parameters)}')
        return circuit.predict(
            np.column_stack(np.broadcast_arrays(*map(values.__getitem__, circuit.parameters)))
        )


class CognitiveModel:
    """Your own theory of how an agent answers. It gets the same fits, folds and intervals as a built-in one.

    Parameters
    ----------
    function
        Called as `function(questions, **parameters)`, with the `Questions` and an array of n values for each
        parameter. It returns an (n, len(questions.queries)) array of answers from 0 to 1. Its slopes are
        taken by finite differences, so it must draw no random numbers, and should use double precision.
    bounds
        The least and greatest value of each parameter, by name. Where they depend on the network, give a
        function from the `Questions` to such a mapping.
    name
        What tables and configs call it. The default is the function's name.

    Examples
    --------
    >>> from causalrun import Network
    >>> from causalrun.fitting import CognitiveModel
    >>> def cautious(questions, m, trust):
    ...     exact = questions.predict("noisy-or", b=0.1, m=m, p=0.5)
    ...     return 0.5 + trust[:, None] * (exact - 0.5)
    >>> model = CognitiveModel(cautious, {"m": (0, 1), "trust": (0, 1)})
    >>> network, queries = Network("A -> B"), ["P(B | A=0)", "P(B | A=1)"]
    >>> network.fit(queries, [0.3, 0.66], model=model).round(3).tolist()
    [0.8, 0.5]
    """

    def __init__(
        self,
        function: Callable[..., ArrayLike],
        bounds: Bounds | Callable[[Questions], Bounds],
        *,
        name: str | None = None,
    ) -> None:
        self.function, self.bounds = function, bounds
        self.name: str = name or str(getattr(function, "__name__", type(function).__name__))
        if not callable(function):
            raise InputError(
                f"A cognitive model needs a function, and {function!r:.60} is none. Give it first."
            )
        if self.name in MODELS:
            raise InputError(f'"{self.name}" is a built-in cognitive model. Give yours another name.')
        if not callable(bounds):
            self._checked(bounds)

    def __repr__(self) -> str:
        return f"<CognitiveModel {self.name}>"

    def parameters(self, questions: Questions) -> list[Parameter]:
        """Its parameters on these questions."""
        return self._checked(self.bounds(questions) if callable(self.bounds) else self.bounds)

    def answer(
        self, questions: Questions, values: Mapping[str, NDArray[np.float64]], count: int
    ) -> NDArray[np.float64]:
        """Calls the function on `count` values of each parameter, and checks what it returns."""
        returned, shape = self.function(questions, **values), (count, len(questions.queries))
        answers = np.asarray(returned)
        if answers.shape != shape or answers.dtype.kind not in "fiub":
            raise InputError(
                f'model "{self.name}": returned {answers.dtype} of shape {answers.shape}. Return numbers of '
                f"shape {shape}: a row for each value of the parameters, and a column for each query."
            )
        if answers.dtype.kind == "f" and answers.dtype.itemsize < 8:
            raise InputError(
                f'model "{self.name}": returned {answers.dtype}, too coarse for slopes. Use float64.'
            )
        if not (proper := np.abs(answers - 0.5) <= 0.5 + 1e-9).all():
            row, column = np.argwhere(~proper)[0]
            at = ", ".join(f"{name}={numbers[row]:g}" for name, numbers in values.items())
            raise InputError(
                f'model "{self.name}": answered {answers[row, column]:g} to {questions.queries[column]} '
                f"at {at}. Return a number from 0 to 1 everywhere within the bounds, or narrow them."
            )
        return answers.astype(np.float64, copy=False)

    def _checked(self, bounds: object) -> list[Parameter]:
        example = 'such as {"m": (0, 1)}'
        if not isinstance(bounds, Mapping) or not bounds:
            raise InputError(
                f'model "{self.name}": bounds is {bounds!r:.60}. Give a range by name, {example}.'
            )
        for name, ends in bounds.items():
            match list(ends) if np.iterable(ends) else None:
                case [Real() as low, Real() as high] if (
                    isinstance(name, str) and low < high and isfinite(float(high) - float(low))
                ):
                    continue
            raise InputError(
                f'model "{self.name}": the bounds of {name!r} are {ends!r}. Give two finite numbers, the '
                f"lesser first, {example}."
            )
        return [
            Parameter(name, Role("other"), (float(low), float(high))) for name, (low, high) in bounds.items()
        ]
