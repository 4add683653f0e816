"""Identification: the type that each edge has in a given process state."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from causalrun.core.errors import InputError, suggest
from causalrun.metacausal.equations import Array, Arrays, Equation, Function
from causalrun.metacausal.states import Edge

Default: TypeAlias = Literal["presence", "sign"]
Rule: TypeAlias = Default | Function | int

_NUDGE = 1e-6
_ROUNDING = 8 * np.finfo(float).eps


@dataclass(frozen=True)
class Written:
    """The user's own rule for an edge."""

    rule: Equation

    @property
    def reads(self) -> tuple[str, ...]:
        return self.rule.reads

    def __call__(self, values: Arrays, size: int) -> Array:
        output = self.rule(values, size)
        if output.dtype in (np.bool_, np.int8):
            return output.view(np.int8)
        types = output.clip(-128, 127).astype(np.int8)
        if (wrong := types != output).any():
            found = output[wrong.argmax()]
            raise InputError(f"{self.rule.title} gave {found}. A type is a whole number from -128 to 127.")
        return types


@dataclass(frozen=True)
class Probed:
    """The default rule: does the effect's equation respond to a change in this cause alone?"""

    equation: Equation
    cause: str
    levels: Sequence[float] | None
    signed: bool

    @property
    def reads(self) -> tuple[str, ...]:
        return self.equation.reads

    def __call__(self, values: Arrays, size: int) -> Array:
        with np.errstate(all="ignore"):
            base = self.equation(values, size).astype(float, copy=False)
            here, rounding = values[self.cause], _ROUNDING * np.abs(base)

            def change(value: Array) -> Array:
                """Signed as a slope is."""
                difference: Array = self.equation.unchecked({**values, self.cause: value}) - base
                return np.where(value < here, -difference, difference)

            if self.levels is None:
                nudge = _NUDGE * np.maximum(np.abs(here), 1)
                above, below = change(here + nudge), change(here - nudge)
                # Both sides must agree, so that max(z, 0) is active only for z > 0. At the edge
                # of an equation's domain one side is NaN, and fmin and fmax take the other.
                rises, falls = np.fmin(above, below) > rounding, np.fmax(above, below) < -rounding
            else:
                changes = np.array([change(np.full(size, level)) for level in self.levels])
                rises, falls = (changes > rounding).any(axis=0), (changes < -rounding).any(axis=0)
        if not self.signed:
            return np.asarray(rises | falls).view(np.int8)
        return np.where(rises & falls, 2, rises.view(np.int8) - falls.view(np.int8))


Typer: TypeAlias = Written | Probed


def typers(
    identify: Default | Mapping[Edge, Rule],
    mechanisms: Mapping[str, Equation],
    causes: Sequence[str],
    levels: Mapping[str, Sequence[float]],
    known: Collection[str],
) -> dict[Edge, Typer]:
    """What gives each edge its type. Every other pair has the type 0."""
    rules: Mapping[Edge, Rule]
    if isinstance(identify, str):
        edges = ((cause, effect) for effect in mechanisms for cause in mechanisms[effect].reads)
        rules = {edge: identify for edge in edges if edge[0] in causes}
    elif isinstance(identify, Mapping):
        rules = identify
    else:
        raise InputError('`identify` should be "presence", "sign" or {(cause, effect): rule}.')
    found: dict[Edge, Typer] = {}
    for (cause, effect), rule in rules.items():
        title = f'The rule for "{cause}" → "{effect}"'
        for name, choices in ((cause, causes), (effect, mechanisms)):
            if name not in choices:
                raise InputError(
                    f'{title} names "{name}", which can have no such edge. {suggest(name, choices)}'
                )
        if not isinstance(rule, str):
            found[cause, effect] = Written(Equation(title, rule, known))
        elif rule not in ("presence", "sign"):
            raise InputError(f'{title} is "{rule}". {suggest(rule, ("presence", "sign"))}')
        elif cause not in mechanisms[effect].reads:
            raise InputError(f'{title} is "{rule}", but that equation does not read "{cause}". Write a rule.')
        else:
            found[cause, effect] = Probed(mechanisms[effect], cause, levels.get(cause), rule == "sign")
    return found
