"""A user's function of named arrays, and the checks on what goes in and comes out."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from inspect import signature
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from causalrun.core.errors import InputError, suggest

Array: TypeAlias = NDArray[Any]
Function: TypeAlias = Callable[..., ArrayLike]
Values: TypeAlias = Mapping[str, ArrayLike] | pl.DataFrame
"""Process states by name: an array with an entry for each sample, or one number for them all."""
Arrays: TypeAlias = dict[str, Array]
"""Checked values. Each has one dimension, and all have the same length."""

LAG = "_prev"


class Equation:
    """A function whose arguments are named after what it reads."""

    def __init__(self, title: str, function: Function | float, known: Collection[str]) -> None:
        self.title = title
        self.function = function if callable(function) else lambda: function
        try:
            parameters = signature(self.function).parameters.values()
        except ValueError:
            raise InputError(f"{title} has no named arguments. Wrap it in a lambda.") from None
        # An argument with a default is a constant, as in `lambda dose, gain=gain: ...`.
        self.reads = tuple(p.name for p in parameters if p.name in known or p.default is p.empty)
        for name in self.reads:
            if name not in known:
                raise InputError(f'{title} names "{name}", which is no variable. {suggest(name, known)}')

    def __call__(self, values: Arrays, size: int) -> Array:
        return checked(self.title, self.unchecked(values), size)

    def unchecked(self, values: Arrays) -> ArrayLike:
        try:
            arguments = {name: values[name] for name in self.reads}
        except KeyError as error:
            raise InputError(f'{self.title} needs "{error.args[0]}". Add it to the values.') from None
        try:
            return self.function(**arguments)
        except Exception as error:
            error.add_note(f"{self.title} raised this. It is given whole arrays: use np.where for `if`.")
            raise


def checked(title: str, output: ArrayLike, size: int) -> Array:
    """`output` as a read-only array of `size` finite numbers."""
    array = np.asarray(output)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{title} gave {array.dtype} values. Give numbers, with a code for each category.")
    if array.shape not in ((), (size,)):
        raise InputError(f"{title} gave the shape {array.shape}. Give one number per sample: ({size},).")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        sample = int(np.isfinite(array).argmin())
        found = "NaN" if np.isnan(array.flat[sample]) else "infinity"
        raise InputError(f"{title} gave {found} for sample {sample}. Give a finite number for each.")
    # Read-only, so that `x += 1` in one equation cannot change what the next one sees.
    if not array.ndim:
        return np.broadcast_to(array, size)
    array = array.view()
    array.flags.writeable = False
    return array


def numeric(array: Array) -> Array:
    """True + True is True in NumPy, and 0 - 1 is 255 in a byte, so variables are held as wide numbers."""
    if array.dtype.itemsize == 8 and array.dtype.kind != "u":
        return array
    wide = array.astype(np.float64 if array.dtype.kind == "f" else np.int64)
    wide.flags.writeable = False
    return wide


def gather(
    values: Values, names: Iterable[str], *, keep: Collection[str] | None = None
) -> tuple[Arrays, int]:
    """Those of `names` that `values` has (or just those to `keep`), checked, and the number of samples."""
    found = {name: np.asarray(values[name]) for name in names if name in values}
    size = max((len(array) for array in found.values() if array.ndim), default=1)
    kept = (name for name in found if keep is None or name in keep)
    return {name: numeric(checked(f'The input "{name}"', found[name], size)) for name in kept}, size
