"""Checks of the arrays and options that go to the core, which name the first entry at fault."""

import os
from numbers import Integral, Real
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from causalrun import _core
from causalrun.core.errors import InputError, suggest


def check_options(threads: int | None, huber_delta: float | None) -> None:
    if threads is not None and not (isinstance(threads, Integral) and 0 < threads < 2**31):
        raise InputError(f"threads: found {threads!r}. Give a whole number from 1, or None for all cores.")
    if huber_delta is not None and not (isinstance(huber_delta, Real) and 0.001 <= huber_delta <= 1):
        raise InputError(f"huber_delta: found {huber_delta!r}. Give 0.001 to 1, or None for squared error.")


def instruction_set() -> str | None:
    """That which the environment asks for, or None for the widest."""
    instructions = os.environ.get("CAUSALRUN_SIMD") or None
    if instructions and instructions not in (available := _core.instruction_sets()):
        raise InputError(
            f"CAUSALRUN_SIMD: this processor has no {instructions!r}. {suggest(instructions, available)}"
        )
    return instructions


def table(values: ArrayLike, name: str, width: int, columns: str) -> NDArray[np.float64]:
    if isinstance(values, np.ndarray) and hasattr(values, "mask") and np.any(values.mask):
        raise InputError(f"{name} has masked entries. Fill them; a weight of 0 leaves a query out.")
    try:
        array = np.asarray(values)
        array = np.require(array.astype(np.float64, casting="same_kind", copy=False), requirements=["C", "A"])
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} is not a table of real numbers ({error}). Give an (n, {width}) array."
        ) from None
    if array.ndim != 2 or array.shape[1] != width:
        raise InputError(
            f"{name} has shape {array.shape}. Give (n, {width}), with a column for each {columns}."
        )
    return array


def explain(means: NDArray[np.float64], weights: NDArray[np.float64]) -> NoReturn:
    """Finds the fault that the core met. Looking only now keeps the checks off the fast path."""
    require(
        np.isfinite(means),
        means,
        "means",
        "For a missing query, give any mean from 0 to 1 and a weight of 0.",
    )
    require((means >= 0) & (means <= 1), means, "means", "Means lie from 0 to 1: divide ratings by 100.")
    require(np.isfinite(weights) & (weights >= 0), weights, "weights", "Give a finite number, 0 or more.")
    with np.errstate(over="ignore"):
        totals = weights.sum(axis=1)
    row = int(np.argmax(totals) if totals.max() > 1e289 else np.argmin(totals))
    raise InputError(
        f"weights[{row}] sums to {totals[row]:g}. Give a total from 1e-290 to 1e290, or drop the row."
    )


def require(valid: NDArray[np.bool_], values: NDArray[np.float64], name: str, remedy: str) -> None:
    if not valid.all():
        row, column = np.unravel_index(np.argmin(valid), valid.shape)
        raise InputError(f"{name}[{row}, {column}] is {values[row, column]:g}. {remedy}")
