"""Two locks: an action with no effect on any value can still change what causes what.

Opening one lock leaves the door shut, but makes the other lock matter. The idea is from Moritz Willig's
talk "Beyond Causal Parrots" (2025); the dynamics are ours.
"""

import numpy as np

from causalrun.metacausal import MetaState, Model, direct_effect, lmcd_observed
from causalrun.metacausal.case import Case

STATES = {(0, 0): "neither matters", (0, 1): "lower matters", (1, 0): "upper matters", (1, 1): "both matter"}


def label(state: MetaState) -> str:
    return STATES[state["upper", "door"], state["lower", "door"]]


def model(*, in_turn: bool = False) -> Model:
    """A lock that is tried opens half the time, and stays open. `in_turn`, the lower waits for the upper."""
    return Model(
        {
            "upper": lambda upper_prev, upper_try: np.maximum(upper_prev, upper_try),
            "lower": lambda lower_prev, lower_try, upper_prev: np.maximum(
                lower_prev, lower_try * (upper_prev if in_turn else 1)
            ),
            "door": lambda upper, lower: upper * lower,
        },
        noise=dict.fromkeys(["upper_try", "lower_try"], lambda rng, size: rng.integers(2, size=size)),
        initial={"upper": 0, "lower": 0},
        levels={"upper": (0, 1), "lower": (0, 1)},
        identify={("upper", "door"): "presence", ("lower", "door"): "presence"},
        label=label,
    )


def case(seed: int = 0) -> Case:
    shut, opened = ({"upper": upper, "lower": 0} for upper in (0, 1))
    before, after = (label(model().states(values)[0]) for values in (shut, opened))
    effect = direct_effect(model().do(lower=0), model().simulate(1, 1), "upper", "door")
    plans = {"both at once": model(), "upper first": model(in_turn=True)}
    return Case(
        "Two locks",
        "A door opens when both its locks are open, and a lock matters when turning it would move the door. "
        "We simulate 1,000 doors for 6 steps, trying both locks at once or the upper one first. The idea is "
        'from Willig\'s talk "Beyond Causal Parrots" (2025); the dynamics are ours.',
        {name: lmcd_observed(plan.simulate(1000, 6, seed=seed), plan) for name, plan in plans.items()},
        model(),
        f"With both locks shut, opening the upper one has an effect on the door of {effect:g}, yet it "
        f'changes the state from "{before}" to "{after}".',
    )
