"""Medication: the drug with the better direct effect traps its patients.

Drug A lowers a temperature more than drug B, but also wears down immunity more, so fevers keep coming.
The equations and drugs are from Willig et al. (NeurIPS 2025). The distribution of exposure and the rate
at which immunity matures are ours, so the numbers are not the paper's.
"""

import numpy as np

from causalrun.metacausal import Model, direct_effect, lmcd
from causalrun.metacausal.case import Case

DRUGS = {"A": (0.95, 0.75), "B": (0.6, 0.4)}
"""The share of a fever's temperature that a dose removes, and the immunity that it costs."""
STATES = {(0, 0): "none", (1, 0): "mild", (1, 1): "medicated"}


def model(drug: str) -> Model:
    relief, harm = DRUGS[drug]
    return Model(
        {
            "exposure": lambda germs: germs,
            "immunity": lambda immunity_prev, medication_prev, t: (
                immunity_prev + 0.55 / (1 + np.exp(-t)) - harm * medication_prev
            ),
            "fever": lambda exposure_prev, immunity: np.maximum(exposure_prev - immunity, 0),
            "medication": lambda fever: fever > 0.5,
            "temperature": lambda fever, medication: fever * (1 - relief * medication),
        },
        noise={"germs": lambda rng, size: rng.uniform(2, 8, size)},
        initial={"immunity": 2, "exposure": 0, "medication": 0},
        # An edge is present when its cause is at work. Derivatives would not tell these states apart.
        identify={
            ("fever", "temperature"): lambda fever: fever > 0,
            ("medication", "temperature"): lambda medication: medication == 1,
        },
        label=lambda state: STATES[state["fever", "temperature"], state["medication", "temperature"]],
    )


def case(seed: int = 0, patients: int = 200_000) -> Case:
    strategies, effects = {}, {}
    for drug in DRUGS:
        treated = model(drug)
        lives = treated.simulate(patients, 10, seed=seed)
        strategies[drug] = lmcd(treated, lives.filter(t=9), seed=seed)
        effects[drug] = direct_effect(treated, lives.filter(lives["t"] > 0), "medication", "temperature")
    stays = {drug: dynamics.stability("medicated").stay for drug, dynamics in strategies.items()}
    return Case(
        "Medication",
        f"Two fever drugs, A and B, both weaken immunity. We simulate {patients:,} patients on each for 10 "
        "steps of two years, then one step more. The equations are from Willig et al. (NeurIPS 2025). The "
        "distribution of exposure and the maturing of immunity are ours, so these numbers are not the "
        "paper's.",
        strategies,
        model("A"),
        f"The direct effect prefers drug {min(effects, key=effects.__getitem__)}: a dose changes the "
        f"temperature by {effects['A']:.2f} with A and {effects['B']:.2f} with B. sMCATE prefers drug "
        f"{min(stays, key=stays.__getitem__)}: a patient on medication still needs it a step later with "
        f"probability {stays['A']:.2f} under A and {stays['B']:.2f} under B.",
    )
