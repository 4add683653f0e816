"""Fits and predictions on plain arrays."""

import os
from numbers import Integral, Real
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from causalrun import _core
from causalrun.core.errors import InputError, suggest
from causalrun.fitting.models import TASKS, describe


def fit_means(
    means: ArrayLike,
    weights: ArrayLike,
    *,
    model: str = "noisy-or",
    threads: int | None = None,
    graph: str = "collider",
    huber_delta: float | None = None,
    thorough: bool = False,
) -> NDArray[np.float64]:
    """The parameters that fit each row of `means` best, as an (n, k) array.

    Args:
        means: (n, 11) mean judgments from 0 to 1, for tasks I to XI. A chain, or a model with a strength
            for each cause, takes (n, 20) in the order of `causalrun.fitting.QUERIES`.
        weights: of the same shape, usually how many judgments each mean has. Zero leaves a task out.
        model: one of `causalrun.fitting.MODELS`. `describe` there lists its parameters in order.
        threads: how many to use; all cores by default. The result is the same for any number.
        graph: "collider", "fork" or "chain".
        huber_delta: errors beyond this count linearly. The default is squared error.
        thorough: try more starts, on every problem, and converge further, as `analyze` does.

    Raises:
        InputError: a ValueError that names the first entry or option at fault.
    """
    shape = describe(model, graph)
    columns = "task" if shape.n_queries == len(TASKS) else "query in causalrun.fitting.QUERIES"
    means = _table(means, "means", shape.n_queries, columns)
    weights = _table(weights, "weights", shape.n_queries, columns)
    if len(means) != len(weights):
        raise InputError(
            f"means has {len(means)} rows and weights has {len(weights)}. Give a weight for each mean."
        )
    if threads is not None and not (isinstance(threads, Integral) and 0 < threads < 2**31):
        raise InputError(f"threads: found {threads!r}. Give a whole number from 1, or None for all cores.")
    if huber_delta is not None and not (isinstance(huber_delta, Real) and 0.001 <= huber_delta <= 1):
        raise InputError(f"huber_delta: found {huber_delta!r}. Give 0.001 to 1, or None for squared error.")
    instructions = os.environ.get("CAUSALRUN_SIMD") or None
    if instructions and instructions not in (available := _core.instruction_sets()):
        raise InputError(
            f"CAUSALRUN_SIMD: this processor has no {instructions!r}. {suggest(instructions, available)}"
        )

    fitted = np.empty((len(means), len(shape.parameters)))
    if not _core.fit_means(
        means, weights, fitted, model, graph, huber_delta, thorough, threads, instructions
    ):
        _explain(means, weights)
    return fitted


def predict(
    parameters: ArrayLike, *, model: str = "noisy-or", graph: str = "collider"
) -> NDArray[np.float64]:
    """What a model predicts for each row of (n, k) `parameters`, in the columns that `fit_means` takes."""
    shape = describe(model, graph)
    parameters = _table(parameters, "parameters", len(shape.parameters), f"of {', '.join(shape.parameters)}")
    ranges = ", ".join(
        f"{name} from {lower:g} to {upper:g}" for name, lower, upper in zip(*shape[:3], strict=True)
    )
    # A probability of exactly 0 or 1 is welcome, and moves to its bound.
    inside = np.clip(parameters, shape.lower, shape.upper)
    _require(np.abs(parameters - inside) <= 2e-6, parameters, "parameters", f"Give {ranges}.")
    return _core.predict(inside, model, graph).reshape(-1, shape.n_queries)


def _table(values: ArrayLike, name: str, width: int, columns: str) -> NDArray[np.float64]:
    if isinstance(values, np.ndarray) and hasattr(values, "mask") and np.any(values.mask):
        raise InputError(f"{name} has masked entries. Fill them; a weight of 0 leaves a task out.")
    try:
        table = np.asarray(values)
        table = np.require(table.astype(np.float64, casting="same_kind", copy=False), requirements=["C", "A"])
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} is not a table of real numbers ({error}). Give an (n, {width}) array."
        ) from None
    if table.ndim != 2 or table.shape[1] != width:
        raise InputError(
            f"{name} has shape {table.shape}. Give (n, {width}), with a column for each {columns}."
        )
    return table


def _explain(means: NDArray[np.float64], weights: NDArray[np.float64]) -> NoReturn:
    """Finds the fault that the core met. Looking only now keeps the checks off the fast path."""
    _require(
        np.isfinite(means), means, "means", "For a missing task, give any mean from 0 to 1 and a weight of 0."
    )
    _require((means >= 0) & (means <= 1), means, "means", "Means lie from 0 to 1: divide ratings by 100.")
    _require(np.isfinite(weights) & (weights >= 0), weights, "weights", "Give a finite number, 0 or more.")
    with np.errstate(over="ignore"):
        totals = weights.sum(axis=1)
    row = int(np.argmax(totals) if totals.max() > 1e289 else np.argmin(totals))
    raise InputError(
        f"weights[{row}] sums to {totals[row]:g}. Give a total from 1e-290 to 1e290, or drop the row."
    )


def _require(valid: NDArray[np.bool_], values: NDArray[np.float64], name: str, remedy: str) -> None:
    if not valid.all():
        row, column = np.unravel_index(np.argmin(valid), valid.shape)
        raise InputError(f"{name}[{row}, {column}] is {values[row, column]:g}. {remedy}")
