"""Stress: one unchanged equation, three meta-causal states.

Internal stress suppresses itself below one half and reinforces itself above. The equation is from the
plotting code of Willig et al. (ICLR 2025). The final clip and the two workloads are ours.
"""

import numpy as np

from causalrun.metacausal import Model, lmcd_observed
from causalrun.metacausal.case import Case
from causalrun.metacausal.equations import Array

KINDS = {-1: "self-suppressing", 0: "neutral", 1: "self-reinforcing"}


def internal(internal_prev: Array, external: Array) -> Array:
    load = 0.95 * np.minimum(internal_prev + 0.5 * external, 1)
    return np.asarray(np.clip(1.01 * (1 / (1 + np.exp(-15 * (load - 0.5))) - 0.5) + 0.5, 0, 1))


def model(hard_days: float = 0.3) -> Model:
    """External stress is 1 on this share of days, and 0 on the others."""
    return Model(
        {"external": lambda luck: luck < hard_days, "internal": internal},
        noise={"luck": lambda rng, size: rng.random(size)},
        initial={"internal": 0},
        # The self-loop's type is a judgement about the system, so no derivative would give it.
        identify={
            ("external", "internal"): 1,
            ("internal", "internal"): lambda internal: np.sign(internal - 0.5),
        },
        label=lambda state: KINDS[state["internal", "internal"]],
    )


def case(seed: int = 0) -> Case:
    shares = {"light workload": 0.1, "heavy workload": 0.3}
    return Case(
        "Stress",
        "A rested person shakes off one hard day, but two in a row tip internal stress into sustaining "
        "itself. We simulate 1,000 people for 20 days, with 10% or 30% hard days. The equation is from "
        "Willig et al. (ICLR 2025); its clip to the range from 0 to 1 and the workloads are ours.",
        {
            name: lmcd_observed(model(share).simulate(1000, 20, seed=seed), model())
            for name, share in shares.items()
        },
        model(),
    )
