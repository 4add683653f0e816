"""Follower: the cause of a value is not the cause of its being caused.

While A follows B, the root cause of A's position is B's. The meta-cause is A's policy, which put that
edge there. The idea is from Willig et al. (ICLR 2025); the dynamics are ours.
"""

import numpy as np

from causalrun.metacausal import Model, attribute, lmcd_observed
from causalrun.metacausal.case import Case
from causalrun.metacausal.equations import Array

STAND_STILL, FOLLOW = 0, 1
GAP = 1.0


def a_position(policy: Array, b_position: Array, a_position_prev: Array, wobble: Array) -> Array:
    return np.where(policy == FOLLOW, b_position - GAP + wobble, a_position_prev)


def model(whims: float = 0.05) -> Model:
    """`whims` is the chance that A changes policy in a step."""
    return Model(
        {
            "policy": lambda policy_prev, whim: np.where(whim < whims, 1 - policy_prev, policy_prev),
            "a_position": a_position,
            "b_position": lambda wander: 5 + wander,
        },
        noise={
            "whim": lambda rng, size: rng.random(size),
            "wander": lambda rng, size: rng.normal(0, 2, size),
            "wobble": lambda rng, size: rng.normal(0, 0.1, size),
        },
        initial={"policy": FOLLOW, "a_position": 0},
        levels={"policy": (STAND_STILL, FOLLOW)},
        # The policy points at an edge. As an ordinary parent it would be a classical cause too.
        switches=["policy"],
        label=lambda state: "following" if state["b_position", "a_position"] else "standing still",
    )


def case(seed: int = 0) -> Case:
    following = model().do(policy=FOLLOW).simulate(1, 1, seed=seed)
    blame = attribute(model(), following, "a_position")
    whims = {"steady": 0.05, "fickle": 0.3}
    return Case(
        "Follower",
        "B wanders. A follows B or stands still, and changes policy in 5% or 30% of steps. We simulate 1,000 "
        "pairs for 20 steps. The idea is from Willig et al. (ICLR 2025); the dynamics are ours.",
        {
            name: lmcd_observed(model(rate).simulate(1000, 20, seed=seed), model())
            for name, rate in whims.items()
        },
        model(),
        f"While A follows, the classical root cause of its position is {', '.join(blame.root_causes)}, "
        f"and the meta-cause is {', '.join(blame.meta_causes)}.",
    )
