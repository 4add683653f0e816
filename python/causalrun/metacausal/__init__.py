"""Meta-causal models: systems whose causal links appear, vanish or change type (Willig et al., 2025)."""

from causalrun.metacausal.causes import Attribution, Witness, attribute, direct_effect, meta_variables
from causalrun.metacausal.contrast import Contrast, smcate
from causalrun.metacausal.dynamics import Dynamics, Pathway, Stability, align
from causalrun.metacausal.model import Model
from causalrun.metacausal.observed import lmcd_by_strategy, lmcd_observed
from causalrun.metacausal.sampled import lmcd
from causalrun.metacausal.states import MetaState

__all__ = [
    "Attribution",
    "Contrast",
    "Dynamics",
    "MetaState",
    "Model",
    "Pathway",
    "Stability",
    "Witness",
    "align",
    "attribute",
    "direct_effect",
    "lmcd",
    "lmcd_by_strategy",
    "lmcd_observed",
    "meta_variables",
    "smcate",
]
