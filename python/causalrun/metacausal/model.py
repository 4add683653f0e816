"""A dynamic structural model: equations that take many samples through one step at once."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from causalrun.core.errors import InputError, suggest
from causalrun.metacausal.equations import (
    LAG,
    Array,
    Arrays,
    Equation,
    Function,
    Values,
    checked,
    gather,
    numeric,
)
from causalrun.metacausal.identification import Default, Rule, Typer, typers
from causalrun.metacausal.states import Edge, Label, MetaState, distinct

Noise: TypeAlias = Callable[[np.random.Generator, int], ArrayLike]
Seed: TypeAlias = int | np.random.Generator

CLOCK = ("rollout", "t")
"""What any equation may read besides variables and noise. Both count from 0."""


@dataclass(eq=False)
class Model:
    """An equation's arguments name what it reads: a variable, `NAME_prev`, a noise term, `t` or `rollout`.

    Parameters
    ----------
    equations : dict
        For each variable, a NumPy function over all samples at once, or a constant.
    noise, initial, levels, switches, identify, label
        See each field below.

    Examples
    --------
    >>> tank = Model({"level": lambda level_prev: level_prev + 2}, initial={"level": 0})
    >>> tank.simulate(rollouts=1, steps=3)["level"].to_list()
    [2, 4, 6]
    """

    equations: Mapping[str, Function | float]
    _: KW_ONLY
    noise: Mapping[str, Noise] = field(default_factory=dict)
    """Drawn afresh at each step by `draw(rng, size)`. Noise has no edges."""
    initial: Mapping[str, ArrayLike] = field(default_factory=dict)
    """The values before step 0 of the variables that are read with a lag."""
    levels: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Every value of each discrete variable."""
    switches: Collection[str] = ()
    """Variables that select a mechanism and are no ordinary parent: no edge starts at them."""
    identify: Default | Mapping[Edge, Rule] = "presence"
    """A default rule for every argument of every equation, or the edges to type, each with its rule."""
    label: Label = str
    """Names a meta-causal state. States with the same name count as one."""

    def __post_init__(self) -> None:
        self.variables = tuple(self.equations)
        self._check_names()
        lagged = tuple(name + LAG for name in self.variables)
        self.names = (*CLOCK, *self.variables, *lagged, *self.noise)
        self.mechanisms = {
            name: Equation(f'The equation of "{name}"', function, self.names)
            for name, function in self.equations.items()
        }
        self._order = self._sorted()
        causes = [name for name in self.variables + lagged if name.removesuffix(LAG) not in self.switches]
        self.discrete = {name + lag: values for name, values in self.levels.items() for lag in ("", LAG)}
        self.typers = typers(self.identify, self.mechanisms, causes, self.discrete, self.names)
        self.edges = tuple(self.typers)
        self.nodes = self.variables + (lagged if any(cause in lagged for cause, _ in self.edges) else ())
        """The rows and columns of a type matrix."""
        readers: list[Equation | Typer] = [*self.mechanisms.values(), *self.typers.values()]
        reads = {name for reader in readers for name in reader.reads}
        self.remembered = tuple(name for name in self.variables if name + LAG in reads)

    def step(self, values: Values, *, seed: Seed = 0) -> Arrays:
        """Each sample one step later, with fresh noise."""
        return self.advance(*gather(values, self.names), np.random.default_rng(seed))

    def simulate(self, rollouts: int, steps: int, *, seed: Seed = 0) -> pl.DataFrame:
        """A row for each rollout and step, with all that the equations read and gave."""
        if min(rollouts, steps) < 1:
            raise InputError(f"Found {rollouts} rollouts of {steps} steps. Ask for at least one of each.")
        if missing := [name for name in self.remembered if name not in self.initial]:
            raise InputError(f'"{missing[0]}{LAG}" has no value at step 0. Add "{missing[0]}" to `initial`.')
        rng = np.random.default_rng(seed)
        values = {
            name: numeric(checked(f'The initial value of "{name}"', value, rollouts))
            for name, value in {**self.initial, "rollout": np.arange(rollouts), "t": -1}.items()
        }
        history = []
        for _ in range(steps):
            values = self.advance(values, rollouts, rng)
            history.append(values)
        names = [name for name in self.names if name in values]
        return pl.DataFrame({name: np.stack([step[name] for step in history], 1).ravel() for name in names})

    def do(self, **equations: Function | float) -> Model:
        """The model with new equations, which cut the edges that they do not read. A number cuts them all."""
        self.require(equations, "The intervention")
        identify = self.identify
        if not isinstance(identify, str):
            parents = {
                name: {
                    read.removesuffix(LAG)
                    for read in Equation(f'The intervention on "{name}"', new, self.names).reads
                }
                for name, new in equations.items()
            }
            cut = {(a, b) for a, b in identify if b in parents and a.removesuffix(LAG) not in parents[b]}
            identify = {edge: 0 if edge in cut else rule for edge, rule in identify.items()}
        changed = replace(self, equations={**self.equations, **equations}, identify=identify)
        # Type matrices should line up with those before the intervention, even if it cut the last lag.
        changed.nodes = max(changed.nodes, self.nodes, key=len)
        return changed

    def types(self, values: Values) -> Array:
        """Each sample's type matrix over `nodes`: `[sample, cause, effect]`."""
        arrays, size = gather(values, self.names)
        matrices = np.zeros((size, len(self.nodes), len(self.nodes)), np.int8)
        for (cause, effect), typer in self.typers.items():
            matrices[:, self.nodes.index(cause), self.nodes.index(effect)] = typer(arrays, size)
        return matrices

    def states(self, values: Values) -> list[MetaState]:
        """Each sample's meta-causal state."""
        arrays, size = gather(values, self.names)
        rows, index = distinct(self.edge_types(arrays, size), size)
        states = [self.state(row) for row in rows]
        return [states[position] for position in index.tolist()]

    def edge_types(self, values: Arrays, size: int) -> list[Array]:
        """For each of `edges`, its type in each sample of checked values."""
        return [typer(values, size) for typer in self.typers.values()]

    def state(self, types: Sequence[int]) -> MetaState:
        """The state in which `edges` have these types."""
        return MetaState(
            self.nodes, tuple(sorted(pair for pair in zip(self.edges, types, strict=True) if pair[1]))
        )

    def advance(self, values: Arrays, size: int, rng: np.random.Generator) -> Arrays:
        """`step` for checked values."""
        if missing := [name for name in self.remembered if name not in values]:
            raise InputError(f'The next step needs "{missing[0]}". Add it to the values.')
        inputs = {name + LAG: values[name] for name in self.remembered}
        if "rollout" in values:
            inputs["rollout"] = values["rollout"]
        if "t" in values:
            inputs["t"] = values["t"] + 1
        for name, draw in self.noise.items():
            inputs[name] = numeric(checked(f'The noise "{name}"', draw(rng, size), size))
        return self.solve(inputs, size)

    def solve(self, inputs: Arrays, size: int) -> Arrays:
        """The variables that follow from checked noise and lagged values."""
        values = dict(inputs)
        # NumPy's warning would name a line. The check of the output names the variable.
        with np.errstate(all="ignore"):
            for name in self._order:
                values[name] = numeric(self.mechanisms[name](values, size))
        return values

    def require(self, names: Iterable[str], place: str) -> None:
        """Raises InputError unless each name is a variable's."""
        for name in names:
            if name not in self.variables:
                raise InputError(
                    f'{place} names "{name}", which is no variable. {suggest(name, self.variables)}'
                )

    def _check_names(self) -> None:
        if not self.variables:
            raise InputError("The model has no equations. Give one for each variable.")
        for name in (*self.variables, *self.noise):
            if name in CLOCK or name.endswith(LAG):
                raise InputError(f'"{name}" is reserved, as are t, rollout and NAME{LAG}. Rename it.')
            if name in self.noise and name in self.variables:
                raise InputError(f'"{name}" is both a variable and a noise term. Rename one.')
        for place in ("initial", "levels", "switches"):
            self.require(getattr(self, place), f"`{place}`")

    def _sorted(self) -> list[str]:
        parents = {
            name: set(equation.reads) & set(self.variables) for name, equation in self.mechanisms.items()
        }
        try:
            return list(
                TopologicalSorter({name: sorted(found) for name, found in parents.items()}).static_order()
            )
        except CycleError as error:
            cycle = error.args[1]
            raise InputError(
                f"The equations form a cycle within one step: {' → '.join(cycle)}. "
                f'Have "{cycle[1]}" read "{cycle[0]}{LAG}", the value of the step before.'
            ) from None
