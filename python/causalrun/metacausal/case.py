"""A system to report on: what `causalrun meta` gets from an example or a table."""

from collections.abc import Mapping
from dataclasses import dataclass

from causalrun.metacausal.dynamics import Dynamics
from causalrun.metacausal.model import Model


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
