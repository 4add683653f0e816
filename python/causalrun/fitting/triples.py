"""The collider, the fork and the chain, and the 11 tasks that are asked of them.

Each graph has the outer variables 1 and 2 and the middle variable E. A task speaks of Ci and Cj, the outer
variables in either order.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from causalrun.core.errors import InputError, suggest
from causalrun.fitting import arrays
from causalrun.fitting.circuit import Circuit, find_model
from causalrun.fitting.custom import CognitiveModel
from causalrun.fitting.models import Query

LINKS = {
    "collider": (("1", "E"), ("2", "E")),
    "fork": (("E", "1"), ("E", "2")),
    "chain": (("1", "E"), ("E", "2")),
}
GRAPHS = tuple(LINKS)

TASK_ROLES = {
    "I": ("E", {"Ci": 0, "Cj": 0}),
    "II": ("E", {"Ci": 0, "Cj": 1}),
    "III": ("E", {"Ci": 1, "Cj": 1}),
    "IV": ("Ci", {"Cj": 1}),
    "V": ("Ci", {"Cj": 0}),
    "VI": ("Ci", {"E": 1, "Cj": 1}),
    "VII": ("Ci", {"E": 1}),
    "VIII": ("Ci", {"E": 1, "Cj": 0}),
    "IX": ("Ci", {"E": 0, "Cj": 1}),
    "X": ("Ci", {"E": 0}),
    "XI": ("Ci", {"E": 0, "Cj": 0}),
}
"""What each task asks about, and what it gives as seen."""
TASKS = tuple(TASK_ROLES)
QUERIES = tuple((task, queried) for task in TASKS for queried in ([None] if task in ("I", "III") else [1, 2]))
"""Each task with the outer variable that is Ci. Tasks I and III single out neither."""


class Description(NamedTuple):
    parameters: tuple[str, ...]
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    n_queries: int
    """11 for `TASKS`, or 20 for `QUERIES` where it matters which outer variable is asked about."""


def question(task: str, queried: int | None) -> Query:
    """A task as a query, with outer variable `queried` as Ci."""
    target, seen = TASK_ROLES[task]
    names = {"E": "E", "Ci": "1", "Cj": "2"} | ({"Ci": "2", "Cj": "1"} if queried == 2 else {})
    return names[target], 1, tuple((names[role], state) for role, state in seen.items()), (), ()


def suits(model: str | CognitiveModel, graph: str) -> bool:
    """Whether `model` is defined on `graph`. A prior for each root needs two roots."""
    return graph == "collider" or not (isinstance(model, str) and model.endswith("-cause-priors"))


def circuit(model: str | CognitiveModel, graph: str) -> Circuit:
    """`model` on the 20 `QUERIES`."""
    if graph not in GRAPHS:
        raise InputError(f"graph: found {graph!r}. {suggest(graph, GRAPHS)}")
    if not suits(found := find_model(model), graph):
        shared = str(model).removesuffix("-priors")
        raise InputError(f"{model} has two priors, but a {graph} has one root. Use {shared}.")
    return _circuit(found, graph, QUERIES)


def describe(model: str | CognitiveModel, graph: str = "collider") -> Description:
    """A model's parameters in order, their bounds, and how many queries it tells apart.

    Examples
    --------
    >>> describe("noisy-or-cause").parameters
    ('b', 'm1', 'm2', 'p')
    """
    found = _fewest_queries(circuit(model, graph), graph)
    return Description(found.parameters, found.lower, found.upper, len(found.queries))


def fit_means(
    means: ArrayLike,
    weights: ArrayLike,
    *,
    model: str | CognitiveModel = "noisy-or",
    threads: int | None = None,
    graph: str = "collider",
    huber_delta: float | None = None,
    thorough: bool = False,
) -> NDArray[np.float64]:
    """The parameters that fit each row of `means` best, as an (n, k) array.

    Parameters
    ----------
    means
        (n, 11) mean judgments from 0 to 1, for tasks I to XI. A chain, or a model with a strength for each
        cause, takes (n, 20) in the order of `causalrun.fitting.QUERIES`.
    weights
        Of the same shape, usually how many judgments each mean has. Zero leaves a task out.
    model
        One of `causalrun.fitting.MODELS`, or your own. `describe` there lists its parameters in order.
    threads
        How many to use; all cores by default. The result is the same for any number.
    graph
        "collider", "fork" or "chain". `causalrun.Network` fits any other.
    huber_delta
        Errors beyond this count linearly. The default is squared error.
    thorough
        Try more starts, on every problem, and converge further, as `analyze` does.

    Raises
    ------
    InputError
        A ValueError that names the first entry or option at fault.

    Examples
    --------
    >>> means = predict([[0.2, 0.6, 0.5]])
    >>> fit_means(means, [[24] * 11]).round(3).tolist()
    [[0.2, 0.6, 0.5]]
    """
    found = _fewest_queries(circuit(model, graph), graph)
    columns = "task" if len(found.queries) == len(TASKS) else "query in causalrun.fitting.QUERIES"
    means = arrays.table(means, "means", len(found.queries), columns)
    return found.fit(means, weights, threads=threads, huber_delta=huber_delta, thorough=thorough)


def predict(
    parameters: ArrayLike, *, model: str | CognitiveModel = "noisy-or", graph: str = "collider"
) -> NDArray[np.float64]:
    """What a model predicts for each row of (n, k) `parameters`, in the columns that `fit_means` takes.

    Examples
    --------
    >>> predict([[0.2, 0.6, 0.5]])[0, :3].round(3).tolist()
    [0.2, 0.68, 0.872]
    """
    found = _fewest_queries(circuit(model, graph), graph)
    names, lower, upper = found.parameters, found.lower, found.upper
    parameters = arrays.table(parameters, "parameters", len(names), f"of {', '.join(names)}")
    ranges = ", ".join(
        f"{name} from {low:g} to {high:g}" for name, low, high in zip(names, lower, upper, strict=True)
    )
    # A probability of exactly 0 or 1 is welcome, and moves to its bound.
    inside = np.clip(parameters, lower, upper)
    arrays.require(np.abs(parameters - inside) <= 2e-6, parameters, "parameters", f"Give {ranges}.")
    return found.predict(inside)


@cache
def _circuit(model: str | CognitiveModel, graph: str, queries: tuple[tuple[str, int | None], ...]) -> Circuit:
    links = [(cause, effect, False) for cause, effect in LINKS[graph]]
    made = Circuit(("1", "2", "E"), links, [question(*query) for query in queries], model)
    if isinstance(model, str) and "-cause" in model:
        # The outer variable's number says enough: m1 for m_1_E or m_E_1, and p1 for p_1.
        made.parameters = tuple(
            name.replace("_E", "").replace("_", "") if role.variable else name
            for name, role in zip(made.parameters, made.roles, strict=True)
        )
    return made


@cache
def _fewest_queries(full: Circuit, graph: str) -> Circuit:
    """The same model on the 11 tasks, if it answers alike whichever outer variable is Ci."""
    answers = {(task, column) for (task, _), column in zip(QUERIES, full.compiled().columns, strict=True)}
    return (
        _circuit(full.model, graph, tuple((task, 1) for task in TASKS))
        if len(answers) == len(TASKS)
        else full
    )
