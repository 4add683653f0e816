from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from causalrun.fitting.cells import Method, Rows

__all__ = [
    "chi_squared_tail",
    "describe",
    "estimate",
    "fit_means",
    "instruction_sets",
    "jackknife",
    "measure_names",
    "model_names",
    "optimised",
    "predict",
    "t_quantile",
    "t_tail",
]

def t_tail(t: float, freedom: float) -> float: ...
def t_quantile(p: float, freedom: float) -> float: ...
def chi_squared_tail(x: float, freedom: float) -> float: ...
def optimised() -> bool: ...
def instruction_sets() -> list[str]: ...
def model_names() -> list[str]: ...
def measure_names() -> tuple[list[str], list[str]]: ...
def describe(model: str, graph: str) -> tuple[list[tuple[str, float, float]], int] | None: ...
def predict(parameters: NDArray[np.float64], model: str, graph: str) -> NDArray[np.float64]: ...
def fit_means(
    means: NDArray[np.float64],
    weights: NDArray[np.float64],
    fitted: NDArray[np.float64],
    model: str,
    graph: str,
    huber_delta: float | None,
    thorough: bool,
    threads: int | None,
    instructions: str | None,
) -> bool: ...
def estimate(
    rows: Rows, method: Method, graph: str, progress: Callable[[int], None]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def jackknife(
    rows: Rows, method: Method, graph: str, progress: Callable[[int], None]
) -> NDArray[np.float64]: ...
