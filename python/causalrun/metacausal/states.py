"""Meta-causal states, and finding the distinct ones among many samples."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from causalrun.core.errors import InputError, suggest
from causalrun.metacausal.equations import Array

Edge: TypeAlias = tuple[str, str]
"""A cause and its effect."""

_CODES = 1 << 15
"""Up to this many possible rows, counting them stands in for a sort."""


@dataclass(frozen=True)
class MetaState:
    """The type of every edge. `state[cause, effect]` is 0 where there is none.

    Examples
    --------
    >>> from causalrun.metacausal.examples import lamp
    >>> (state,) = lamp.MODEL.states({"on": 1, "power": 1})
    >>> state["power", "light"]
    1
    """

    nodes: tuple[str, ...]
    active: tuple[tuple[Edge, int], ...]

    def __getitem__(self, edge: Edge) -> int:
        for name in edge:
            if name not in self.nodes:
                raise InputError(f'"{name}" is not in the type matrix. {suggest(name, self.nodes)}')
        return dict(self.active).get(edge, 0)

    @property
    def matrix(self) -> Array:
        """Over `nodes`, with a row for each cause and a column for each effect."""
        return np.array([[self[cause, effect] for effect in self.nodes] for cause in self.nodes], np.int8)

    def __str__(self) -> str:
        edges = (f"{a} → {b}" + (f" ({kind})" if kind != 1 else "") for (a, b), kind in self.active)
        return ", ".join(edges) or "no edges"


Label: TypeAlias = Callable[[MetaState], str]


def distinct(columns: Sequence[Array], size: int) -> tuple[list[list[int]], Array]:
    """The distinct rows of columns of types, and each row's position among them."""
    rows, code = _encode(columns, size)
    seen = np.bincount(code, minlength=len(rows)) > 0
    return rows[seen].tolist(), (seen.cumsum() - 1)[code]


def tally(columns: Sequence[Array], size: int) -> dict[tuple[int, ...], int]:
    """How often each distinct row of columns of types occurs."""
    rows, code = _encode(columns, size)
    counts = np.bincount(code, minlength=len(rows))
    return dict(zip(map(tuple, rows[counts > 0].tolist()), counts[counts > 0].tolist(), strict=True))


def _encode(columns: Sequence[Array], size: int) -> tuple[Array, Array]:
    """Rows that may occur, and which of them each sample has."""
    lows = [int(column.min()) if size else 0 for column in columns]
    spans = [int(column.max()) - low + 1 if size else 1 for column, low in zip(columns, lows, strict=True)]
    if (count := math.prod(spans)) > _CODES:
        packed = np.stack(columns, axis=1).astype(np.int8).view(f"V{len(columns)}").ravel()
        found, index = np.unique(packed, return_inverse=True)
        return found.view(np.int8).reshape(len(found), -1), index
    # A mixed-radix number. Its sums may wrap around on the way, but the result fits.
    code = np.zeros(size, np.uint16)
    for column, low, span in zip(columns, lows, spans, strict=True):
        if span > 1:
            code *= span
            np.add(code, column, out=code, dtype=np.uint16, casting="unsafe")
            code -= low % (1 << 16)
    places = np.array([math.prod(spans[index + 1 :]) for index in range(len(spans))], int)
    return np.arange(count)[:, None] // places % np.array(spans, int) + np.array(lows, int), code
