"""A system to report on: what `causalrun meta` gets from an example, a table or a user's models."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from causalrun.core.errors import InputError
from causalrun.core.plugins import run_file
from causalrun.metacausal.dynamics import Dynamics
from causalrun.metacausal.model import Model
from causalrun.metacausal.observed import lmcd_observed

MAX_STEPS = 20_000_000


@dataclass(frozen=True)
class Case:
    title: str
    about: str
    """What the system is, how it was sampled, and whose equations these are."""
    strategies: Mapping[str, Dynamics]
    """sMCATE compares each later one with the first."""
    model: Model | None = None
    finding: str = ""
    """A result of the example's own, computed from its model."""


def simulated_case(path: Path, rollouts: int, steps: int, seed: int) -> Case:
    """Each model that a user's Python file names is a strategy, in the order of the file."""
    names = {name: value for name, value in run_file(path).items() if not name.startswith("_")}
    models = {name: value for name, value in names.items() if isinstance(value, Model)}
    if not models:
        raise InputError(f"{path}: defines no model. Add a line such as `usual = Model(...)`.")
    if rollouts * steps > MAX_STEPS:
        raise InputError(
            f"{rollouts:,} rollouts of {steps:,} steps are over the limit of {MAX_STEPS:,} in all. Lower "
            "either."
        )
    strategies = {
        name: lmcd_observed(model.simulate(rollouts, steps, seed=seed), model)
        for name, model in models.items()
    }
    about = f"The models in {path.name}, each simulated for {rollouts:,} rollouts of {steps:,} steps."
    return Case(path.name, about, strategies, next(iter(models.values())))
