from collections.abc import Callable, Sequence
from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from causalrun.fitting.cells import Job

__all__ = [
    "Model",
    "chi_squared_tail",
    "estimate",
    "instruction_sets",
    "jackknife",
    "optimised",
    "permutation_tests",
    "sample_posterior",
    "score_names",
    "t_quantile",
    "t_tail",
]

_Array: TypeAlias = NDArray[np.float64]

@final
class Model:
    @staticmethod
    def of_network(
        bounds: Sequence[tuple[float, float]],
        family: str,
        longest: int,
        variables: Sequence[tuple[list[int], bool]],
        links: Sequence[tuple[int, int, bool]],
        queries: Sequence[tuple[int, bool, list[tuple[int, ...]], list[int]]],
    ) -> Model: ...
    @staticmethod
    def of_function(
        bounds: Sequence[tuple[float, float]], function: Callable[[int, _Array], _Array], queries: int
    ) -> Model: ...
    @property
    def columns(self) -> list[int]: ...
    def predict(self, points: _Array, *, slopes: bool) -> _Array: ...
    def fit(
        self,
        means: _Array,
        weights: _Array,
        fitted: _Array,
        huber_delta: float | None,
        thorough: bool,
        threads: int | None,
        instructions: str | None,
    ) -> bool: ...

def t_tail(t: float, freedom: float) -> float: ...
def t_quantile(p: float, freedom: float) -> float: ...
def chi_squared_tail(x: float, freedom: float) -> float: ...
def permutation_tests(
    values: _Array, problems: list[tuple[int, int, list[int]]], draws: int, seed: int
) -> list[float]: ...
def optimised() -> bool: ...
def instruction_sets() -> list[str]: ...
def score_names() -> list[str]: ...
def estimate(job: Job) -> tuple[_Array, _Array]: ...
def jackknife(job: Job) -> list[_Array]: ...
def sample_posterior(
    model: Model,
    cells: Sequence[tuple[list[list[int]], Sequence[NDArray[np.uint32]], Sequence[_Array], int]],
    lengths: tuple[int, int, int, int],
    acceptance: float,
    lapses: bool,
    threads: int | None,
    progress: Callable[[int], None],
) -> list[tuple[_Array, NDArray[np.float32], int, int] | None]: ...
