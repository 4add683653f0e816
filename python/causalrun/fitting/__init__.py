"""Arrays and frames in and out of the Rust core. `cells` is imported apart, because it loads polars."""

from causalrun.fitting.circuit import Circuit
from causalrun.fitting.custom import CognitiveModel, Questions
from causalrun.fitting.models import MODELS, Role
from causalrun.fitting.triples import GRAPHS, QUERIES, TASKS, describe, fit_means, predict

__all__ = [
    "GRAPHS",
    "MODELS",
    "QUERIES",
    "TASKS",
    "Circuit",
    "CognitiveModel",
    "Questions",
    "Role",
    "describe",
    "fit_means",
    "predict",
]
