"""The cognitive models that the core knows, and the questions that they answer."""

from typing import NamedTuple

from causalrun import _core
from causalrun.core.errors import InputError, suggest

MODELS = tuple(_core.model_names())
GRAPHS = ("collider", "fork", "chain")
TASKS = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI")
QUERIES = tuple((task, queried) for task in TASKS for queried in ([None] if task in ("I", "III") else [1, 2]))
"""Each task with the outer variable that is Ci. Tasks I and III single out neither."""


class Description(NamedTuple):
    parameters: tuple[str, ...]
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    n_queries: int
    """11 for `TASKS`, or 20 for `QUERIES` where it matters which outer variable is asked about."""


def describe(model: str, graph: str = "collider") -> Description:
    """A model's parameters in order, their bounds, and how many queries it tells apart."""
    if model not in MODELS:
        raise InputError(f"model: found {model!r}. {suggest(model, MODELS)}")
    if graph not in GRAPHS:
        raise InputError(f"graph: found {graph!r}. {suggest(graph, GRAPHS)}")
    found = _core.describe(model, graph)
    if found is None:
        raise InputError(
            f"{model} has two priors, but a {graph} has one root. Use {model.removesuffix('-priors')}."
        )
    names, lower, upper = zip(*found[0], strict=True)
    return Description(names, lower, upper, found[1])


def suits(model: str, graph: str) -> bool:
    """Whether `model` is defined on `graph`."""
    return _core.describe(model, graph) is not None
