"""Tag: two meta-causal states with the same graph.

Each player's position always drives the other's, so only the edges' types say who is chasing. The rule
that identifies them is from Willig et al. (ICLR 2025) and needs only positions. The dynamics are ours, as is
storing A's behaviour on the edge B → A, so that a row is always a cause. The players run along a line.
"""

import numpy as np

from causalrun.metacausal import MetaState, Model, lmcd_observed
from causalrun.metacausal.case import Case
from causalrun.metacausal.equations import Array

CHASING, ESCAPING = 1, -1
REACH = 1.0


def it(it_prev: Array, a_prev: Array, b_prev: Array) -> Array:
    """1 while A chases and -1 while B does. The roles swap on contact."""
    return np.where(np.abs(a_prev - b_prev) < REACH, -it_prev, it_prev)


def run(role: Array, own: Array, other: Array, pace: Array) -> Array:
    """The chaser is the faster, except after a tag: then it stumbles while the other sprints clear."""
    tagged = np.abs(own - other) < REACH
    speed = np.where(role == CHASING, np.where(tagged, 0.05, 0.5), np.where(tagged, 2, 0.2))
    return np.asarray(own + role * np.sign(other - own) * speed * pace)


def label(state: MetaState) -> str:
    roles = {(CHASING, ESCAPING): "A chases", (ESCAPING, CHASING): "B chases"}
    return roles.get((state["b", "a"], state["a", "b"]), str(state))


def model(a_speed: float = 1) -> Model:
    return Model(
        {
            "it": it,
            "a": lambda it, a_prev, b_prev, a_pace: run(it, a_prev, b_prev, a_pace),
            "b": lambda it, a_prev, b_prev, b_pace: run(-it, b_prev, a_prev, b_pace),
        },
        noise={
            "a_pace": lambda rng, size: a_speed * rng.uniform(0.8, 1.2, size),
            "b_pace": lambda rng, size: rng.uniform(0.8, 1.2, size),
        },
        initial={"it": 1, "a": 0, "b": 3},
        switches=["it"],
        # A player is chasing when its velocity points at the other.
        identify={
            ("b", "a"): lambda a, a_prev, b: np.sign((a - a_prev) * (b - a)),
            ("a", "b"): lambda b, b_prev, a: np.sign((b - b_prev) * (a - b)),
        },
        label=label,
    )


def case(seed: int = 0) -> Case:
    games = {
        "evenly matched": model().simulate(200, 100, seed=seed),
        "A faster": model(1.4).simulate(200, 100, seed=seed),
    }
    return Case(
        "Tag",
        "One player chases and the other flees, and they swap on contact. Both states have the same two "
        "edges, with their types swapped (1 is chasing, -1 escaping). We simulate 200 games of 100 steps, "
        "and identify the states from positions alone, by the rule of Willig et al. (ICLR 2025). The "
        "dynamics are ours.",
        {name: lmcd_observed(game.select("rollout", "t", "a", "b"), model()) for name, game in games.items()},
        model(),
    )
