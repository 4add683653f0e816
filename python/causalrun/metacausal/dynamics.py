"""The Markov chain over meta-causal states that LMCD estimates, and the questions that it answers."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from causalrun.core.errors import InputError, suggest
from causalrun.metacausal.equations import Array
from causalrun.metacausal.pathways import likeliest

MAX_STATES = 1000


@dataclass(frozen=True)
class Pathway:
    """A route through states, and the chance of taking it.

    Examples
    --------
    >>> chain = Dynamics(("well", "ill"), [[3, 1], [1, 1]])
    >>> chain.pathways("well", "ill")
    [Pathway(states=('well', 'ill'), probability=0.25)]
    """

    states: tuple[str, ...]
    probability: float


@dataclass(frozen=True)
class Stability:
    """How long a state lasts.

    Examples
    --------
    >>> chain = Dynamics(("well", "ill"), [[3, 1], [1, 1]])
    >>> chain.stability("well")
    Stability(stay=0.75, mean_stay=4.0)
    """

    stay: float
    """The chance of being in the state one step later."""
    mean_stay: float
    """Steps in a row spent in the state, the first included. Infinite if it was never left."""


@dataclass(frozen=True, eq=False)
class Dynamics:
    """Counted transitions: `counts[u, v]` went from `states[u]` to `states[v]`.

    A state never seen as a source has a row of NaN. What depends on such a row raises InputError,
    unless you pass `absorb=True` to assume that the state is never left.

    Examples
    --------
    >>> chain = Dynamics(("well", "ill"), [[3, 1], [1, 1]])
    >>> chain.reach("well", "ill", steps=2)
    0.4375
    """

    states: tuple[str, ...]
    counts: Array
    moves: pl.DataFrame | None = field(default=None, repr=False)
    """`rollout`, `source` and `target` of each transition. None if all are independent."""

    def __post_init__(self) -> None:
        counts, size = np.asarray(self.counts), len(set(self.states))
        if (
            size != len(self.states)
            or counts.shape != (size, size)
            or not np.all((counts >= 0) & (counts % 1 == 0))
        ):
            raise InputError("Give states that differ, and a whole count from 0 up for each pair of them.")
        object.__setattr__(self, "states", tuple(self.states))
        object.__setattr__(self, "counts", counts.astype(np.int64))

    @property
    def probabilities(self) -> Array:
        """P: each row of counts over its sum."""
        totals = self.counts.sum(axis=1, keepdims=True)
        return np.asarray(self.counts / np.where(totals > 0, totals, np.nan))

    @property
    def undefined(self) -> tuple[str, ...]:
        """The states never seen as a source."""
        return tuple(state for state, row in zip(self.states, self.counts, strict=True) if not row.any())

    @property
    def generator(self) -> Array:
        """The rate matrix P − I, whose defined rows sum to 0."""
        return self.probabilities - np.eye(len(self.states))

    def exponential(self, time: float = 1, *, absorb: bool = False) -> Array:
        """exp(time · (P − I)): the transition matrix of a chain that jumps by P at the rate 1."""
        if not 0 <= time < math.inf:
            raise InputError(f"The time is {time}. Give a finite number from 0 up.")
        matrix = self._completed(np.ones(len(self.states), bool), absorb)
        # A Poisson mixture of the powers of P over a short time, squared up. No term is negative,
        # so nothing cancels, and scaling each row to sum to 1 supplies the factor exp(-time).
        halvings = max(math.frexp(time)[1], 0)
        total = term = np.eye(len(matrix))
        for jumps in range(1, 20):
            term = term @ matrix * (math.ldexp(time, -halvings) / jumps)
            total = total + term
        return _power(total, 2**halvings)

    def distribution(
        self, start: str | Mapping[str, float], steps: int, *, absorb: bool = False
    ) -> dict[str, float]:
        """The chance of being in each state after `steps`, from a state or from chances by state."""
        return dict(zip(self.states, self._walk(start, steps, None, absorb).tolist(), strict=True))

    def reach(
        self, start: str | Mapping[str, float], target: str, steps: int, *, absorb: bool = False
    ) -> float:
        """The chance of a visit to `target` within `steps`. Starting there counts."""
        goal = self.index(target)
        return float(self._walk(start, steps, goal, absorb)[goal])

    def stability(self, state: str) -> Stability:
        """NaN for a state never seen as a source."""
        row = self.counts[self.index(state)]
        stay = float(row[self.index(state)] / row.sum()) if row.any() else math.nan
        return Stability(stay, math.inf if stay == 1 else 1 / (1 - stay))

    def pathways(
        self, start: str, target: str, *, avoid: Collection[str] = (), most: int = 5
    ) -> list[Pathway]:
        """The likeliest routes of observed transitions that repeat no state, best first."""
        matrix = np.nan_to_num(self.probabilities)
        barred = [self.index(state) for state in ([avoid] if isinstance(avoid, str) else avoid)]
        matrix[barred, :] = matrix[:, barred] = 0
        routes = likeliest(matrix, self.index(start), self.index(target), most)
        return [Pathway(tuple(self.states[i] for i in route), chance) for chance, route in routes]

    def over(self, states: Sequence[str]) -> Dynamics:
        """The same transitions in this order of states, which may add unseen ones."""
        position = {state: index for index, state in enumerate(states)}
        if missing := [state for state in self.states if state not in position]:
            raise InputError(f'The order leaves out the state "{missing[0]}". Add it.')
        counts, places = np.zeros((len(states), len(states)), np.int64), [position[s] for s in self.states]
        counts[np.ix_(places, places)] = self.counts
        return replace(self, states=tuple(states), counts=counts)

    def frame(self) -> pl.DataFrame:
        """`source`, `target`, `count` and `probability`, which is null in an undefined row."""
        return pairs(self.states, count=self.counts, probability=self.probabilities)

    def index(self, state: str) -> int:
        if state not in self.states:
            raise InputError(f'The state "{state}" was never seen. {suggest(state, self.states)}')
        return self.states.index(state)

    def _walk(self, start: str | Mapping[str, float], steps: int, goal: int | None, absorb: bool) -> Array:
        chances = np.zeros(len(self.states))
        for state, chance in ({start: 1.0} if isinstance(start, str) else start).items():
            chances[self.index(state)] = chance
        if chances.min() < 0 or not math.isclose(chances.sum(), 1, abs_tol=1e-6) or steps < 0 or steps % 1:
            raise InputError(
                "Give starting chances from 0 up that sum to 1, and a whole number of steps from 0 up."
            )
        walking = np.arange(len(self.states)) != goal
        left = (chances > 0) & walking & (steps > 0)
        for _ in range(min(int(steps), len(self.states)) - 1):
            left |= self.counts[left].any(axis=0) & walking
        matrix = self._completed(left, absorb)
        matrix[~walking] = np.eye(len(matrix))[~walking]
        return np.asarray(chances @ _power(matrix, int(steps)))

    def _completed(self, needed: Array, absorb: bool) -> Array:
        undefined = np.count_nonzero(self.counts, axis=1) == 0
        if not absorb and (undefined & needed).any():
            state = self.states[(undefined & needed).argmax()]
            raise InputError(
                f'The state "{state}" was never seen as a source, so what '
                "follows it is unknown. Sample it, or pass absorb=True to assume that it is never left."
            )
        return np.where(undefined[:, None], np.eye(len(self.states)), self.probabilities)


def align(*strategies: Dynamics) -> list[Dynamics]:
    """Each over the union of their states.

    Examples
    --------
    >>> first, second = align(Dynamics(("well",), [[3]]), Dynamics(("ill",), [[2]]))
    >>> second.states, second.counts.tolist()
    (('well', 'ill'), [[0, 0], [0, 2]])
    """
    states = list(dict.fromkeys(state for dynamics in strategies for state in dynamics.states))
    check_size(len(states))
    return [dynamics.over(states) for dynamics in strategies]


def check_size(states: int) -> None:
    if states > MAX_STATES:
        raise InputError(f"Found {states:,} states, over the limit of {MAX_STATES:,}. Group them by a label.")


def pairs(states: Sequence[str], **matrices: Array) -> pl.DataFrame:
    """Matrices as columns, with a row for each source and target."""
    names, position = pl.Series(states, dtype=pl.String), np.arange(len(states))
    ends = {"source": names[position.repeat(len(states))], "target": names[np.tile(position, len(states))]}
    return pl.DataFrame(ends | {name: pl.Series(m.ravel(), nan_to_null=True) for name, m in matrices.items()})


def _power(matrix: Array, exponent: int) -> Array:
    """Rows are scaled to sum to 1 at each squaring, or rounding would grow with the exponent."""
    result = np.eye(len(matrix))
    while exponent:
        matrix = matrix / matrix.sum(axis=1, keepdims=True)
        exponent, odd = divmod(exponent, 2)
        result = result @ matrix if odd else result
        matrix = matrix @ matrix if exponent else matrix
    return result
