"""Arrays and frames in and out of the Rust core. `cells` is imported apart, because it loads polars."""

from causalrun.fitting.means import fit_means, predict
from causalrun.fitting.models import GRAPHS, MODELS, QUERIES, TASKS, describe

__all__ = ["GRAPHS", "MODELS", "QUERIES", "TASKS", "describe", "fit_means", "predict"]
