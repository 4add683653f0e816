"""Judge: a cause that cannot be changed can still be kept from acting.

Fatigue biases a decision only when it meets a hard case. Nobody can stop fatigue, but hearing the hard cases
first keeps its edge off. The equations and policies are from Willig et al. (NeurIPS 2025). The pool of cases
is ours, so the numbers are not the paper's.
"""

from itertools import permutations
from typing import Literal

import numpy as np

from causalrun.metacausal import Model, lmcd_observed
from causalrun.metacausal.case import Case

POOL = (1, 2, 3, 3, 4, 4)
DAYS = np.array(list(permutations(POOL)))
"""Every order in which the cases can arrive. Each is one rollout."""


def model(policy: Literal["eager", "reflected"]) -> Model:
    """The eager judge hears cases as they come. The reflected one takes the hardest that is left."""
    schedule = {"eager": DAYS, "reflected": np.sort(DAYS)[:, ::-1]}[policy]
    return Model(
        {
            "fatigue": lambda fatigue_prev: fatigue_prev + 0.5,
            # After its last case the day's order starts again.
            "complexity": lambda rollout, t: schedule[rollout % len(DAYS), t % len(POOL)],
            "bias": lambda fatigue, complexity: np.maximum(fatigue + complexity - 5, 0),
        },
        initial={"fatigue": 0},
        identify={("fatigue", "bias"): "presence", ("complexity", "bias"): "presence"},
        label=lambda state: "biased" if state["fatigue", "bias"] else "unbiased",
    )


def case(seed: int = 0) -> Case:
    """Every order is counted, so the seed plays no part."""
    judges = {"eager": model("eager"), "reflected": model("reflected")}
    days = {name: judge.simulate(len(DAYS), len(POOL)) for name, judge in judges.items()}
    bias = {name: run["bias"].sum() / len(DAYS) for name, run in days.items()}
    return Case(
        "Judge",
        "A judge hears six cases a day and tires. The eager judge takes them as they come, and the "
        "reflected one takes the hardest first. We count all 720 orders of arrival. The equations are from "
        "Willig et al. (NeurIPS 2025). The pool of cases is ours, so these numbers are not the paper's.",
        {name: lmcd_observed(days[name], judge) for name, judge in judges.items()},
        judges["eager"],
        f"With the same cases and the same fatigue, a day's total bias averages {bias['eager']:.2f} for the "
        f"eager judge and {bias['reflected']:.2f} for the reflected one.",
    )
