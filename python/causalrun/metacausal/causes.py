"""Which variables decide an edge's type, and who is to credit for a variable's value."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from causalrun.core.errors import InputError, suggest
from causalrun.metacausal.equations import LAG, Array, Values, checked, gather, numeric
from causalrun.metacausal.model import Model
from causalrun.metacausal.states import Edge

MAX_POINTS = 200_000
"""An edge's grid is searched in full up to this size, and sampled beyond it."""


@dataclass(frozen=True)
class Witness:
    """Two value vectors that differ in one variable and give an edge different types.

    Examples
    --------
    >>> from causalrun.metacausal.examples import lamp
    >>> witness = meta_variables(lamp.MODEL)["on"]
    >>> witness.edge, witness.types
    (('power', 'light'), (0, 1))
    """

    edge: Edge
    values: tuple[dict[str, float], dict[str, float]]
    """Of all that the edge's rule reads. Nothing else can matter to it."""
    types: tuple[int, int]


@dataclass(frozen=True)
class Attribution:
    """What `attribute` finds.

    Examples
    --------
    >>> from causalrun.metacausal.examples import lamp
    >>> found = attribute(lamp.MODEL, {"on": 1, "power": 1}, "light")
    >>> found.root_causes, list(found.meta_causes)
    (('power',), ['on'])
    """

    causes: tuple[str, ...]
    """The target's ancestors along the edges that are active now."""
    root_causes: tuple[str, ...]
    """Those causes that have no active parent."""
    meta_causes: dict[str, Witness]
    """The variables that decide the types of those edges."""


def meta_variables(
    model: Model, *, grid: Mapping[str, ArrayLike] | None = None, edges: Iterable[Edge] | None = None
) -> dict[str, Witness]:
    """The variables that alone can change the type of one of `edges` (default: any), each with a witness.

    A variable takes the values in `grid`, else its `levels`, else some that a short simulation visits.
    Finding no witness proves nothing unless every combination of values was tried.

    Parameters
    ----------
    model : Model
    grid : dict, optional
        The values to try, by variable.
    edges : list of (cause, effect), optional

    Examples
    --------
    >>> from causalrun.metacausal.examples import lamp
    >>> list(meta_variables(lamp.MODEL))
    ['on']
    """
    chosen = list(model.edges if edges is None else edges)
    for edge in chosen:
        if edge not in model.typers:
            known = [" → ".join(edge) for edge in model.edges]
            raise InputError(f"The model has no edge {' → '.join(edge)}. {suggest(' → '.join(edge), known)}")
    axes = _axes(model, grid or {}, {name for edge in chosen for name in model.typers[edge].reads})
    found: dict[str, Witness] = {}
    for edge in chosen:
        for name in model.typers[edge].reads:
            is_new = name.removesuffix(LAG) in model.variables and name not in found
            if is_new and (witness := _search(model, edge, name, axes)):
                found[name] = witness
    return {name: found[name] for name in model.names if name in found}


def attribute(
    model: Model, values: Values, target: str, *, grid: Mapping[str, ArrayLike] | None = None
) -> Attribution:
    """The classical causes and the meta-causes of `target` in one process state.

    An edge that the model's `identify` does not list is followed where it is present.

    Parameters
    ----------
    model : Model
    values : dict or frame
        One sample, with all that the equations of the target and of its causes read.
    target : str
    grid : dict, optional
        As in `meta_variables`.

    Examples
    --------
    >>> from causalrun.metacausal.examples import lamp
    >>> attribute(lamp.MODEL, {"on": 1, "power": 1}, "light").causes
    ('power',)
    """
    model.require([target], "The target")
    model = _with_every_edge(model)
    arrays, size = gather(values, model.names)
    edges: list[Edge] = []
    reached = [target]
    for effect in reached:
        for edge in (edge for edge in model.edges if edge[1] == effect):
            if len(types := np.unique(model.typers[edge](arrays, size))) != 1:
                raise InputError(f"The values are in {len(types)} meta-causal states. Give a single sample.")
            if types[0]:
                edges.append(edge)
                reached += [edge[0]] if edge[0] not in reached else []
    causes = tuple(name for name in model.nodes if name in reached and name != target)
    driven = {effect for cause, effect in edges if cause != effect}
    roots = tuple(name for name in causes if name not in driven)
    return Attribution(causes, roots, meta_variables(model, grid=grid, edges=sorted(edges)))


def direct_effect(
    model: Model, values: Values, cause: str, effect: str, *, between: tuple[float, float] = (0, 1)
) -> float:
    """The mean change in `effect` when `cause` is set to one value, then the other, in the same step.

    Each sample keeps its past and its noise, so this is blind to what a strategy does over time.

    Parameters
    ----------
    model : Model
    values : dict or frame
        The samples, with their noise and lagged values.
    cause, effect : str
    between : (float, float)
        The two values of the cause.

    Examples
    --------
    >>> from causalrun.metacausal.examples import lamp
    >>> direct_effect(lamp.MODEL, {"press": [1, 0, 0, 0]}, "power", "light")
    0.25
    """
    model.require([cause, effect], "The direct effect")
    arrays, size = gather(values, model.names)
    low, high = (model.do(**{cause: value}).solve(arrays, size)[effect] for value in between)
    return float(np.mean(high - low))


def _with_every_edge(model: Model) -> Model:
    """A rule for a cause also stands for its value of the step before."""
    if isinstance(model.identify, str):
        return model
    listed = {(cause.removesuffix(LAG), effect) for cause, effect in model.identify}
    edges = replace(model, identify="presence").edges
    others = [(cause, effect) for cause, effect in edges if (cause.removesuffix(LAG), effect) not in listed]
    return replace(model, identify={**model.identify, **dict.fromkeys(others, "presence")})


def _axes(model: Model, grid: Mapping[str, ArrayLike], names: set[str]) -> dict[str, Array]:
    stated: dict[str, ArrayLike] = {**model.discrete, **{name + LAG: grid[name] for name in grid}, **grid}
    for name in grid:
        if name not in model.names or not np.size(grid[name]):
            raise InputError(
                f'The grid of "{name}" is empty or names no variable. {suggest(name, model.names)}'
            )
    if unstated := names - stated.keys():
        rollouts = max((int(np.size(value)) for value in model.initial.values()), default=1)
        run = model.simulate(rollouts if rollouts > 1 else 200, 20)
        for name in unstated:
            visited = np.unique(run[name].to_numpy())
            stated[name] = visited[np.unique(np.linspace(0, len(visited) - 1, 21).round().astype(int))]
    return {
        name: numeric(checked(f'The grid of "{name}"', np.ravel(stated[name]), np.size(stated[name])))
        for name in names
    }


def _search(model: Model, edge: Edge, varied: str, axes: Mapping[str, Array]) -> Witness | None:
    """Lays out the grid with `varied` changing fastest, so that neighbours differ in nothing else."""
    typer, length = model.typers[edge], len(axes[varied])
    others = [name for name in typer.reads if name != varied]
    picks = _combinations([len(axes[name]) for name in others], max(MAX_POINTS // length, 1))
    values = {name: np.repeat(axes[name][pick], length) for name, pick in zip(others, picks, strict=True)}
    values[varied] = np.tile(axes[varied], picks.shape[1])
    types = typer(values, len(values[varied])).reshape(-1, length)
    changes = np.argwhere(types[:, 1:] != types[:, :-1])
    if not len(changes):
        return None
    row, column = changes[len(changes) // 2]
    first, second = (
        {name: values[name][row * length + column + i].item() for name in typer.reads} for i in (0, 1)
    )
    return Witness(edge, (first, second), (int(types[row, column]), int(types[row, column + 1])))


def _combinations(lengths: Sequence[int], most: int) -> Array:
    """A row of positions for each axis: every combination, or a seeded sample of `most`."""
    if (count := math.prod(lengths)) <= most:
        return np.indices(lengths).reshape(len(lengths), count)
    return np.random.default_rng(0).integers(lengths, size=(most, len(lengths))).T
