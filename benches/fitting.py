"""Times `fit_means` beside Numba and SciPy, then each other model.

    python benches/fitting.py

With CAUSALRUN_DATA set, the first column holds resamples and folds of the published cells.
"""

import os
import sys
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1]))

import numba_fit
import numpy as np
import polars as pl
from measure import print_table
from scipy.optimize import least_squares

from causalrun import _core, fit_means
from causalrun.fitting import TASKS
from causalrun.studies.collider.published import read_published
from tests.fitting import reference

COUNT = 200_000


def published_problems(folder):
    """What `analyze` fits: each cell with its stories resampled, whole and without each task."""
    answers = read_published(Path(folder) / "causalign").filter(status="answered", graph="collider")
    cells = answers.partition_by("condition", "agent", "style", "temperature")
    cells = [cell for cell in cells if cell["task"].n_unique() == len(TASKS)]
    random, means, weights = np.random.default_rng(0), [], []
    for cell in cells:
        story = cell.select(pl.struct("domain", "polarity").rank("dense") - 1).to_series().to_numpy()
        places = (story, cell["task"].replace_strict(TASKS, range(11)).to_numpy())
        counts, sums = np.zeros((2, story.max() + 1, 11))
        np.add.at(counts, places, 1)
        np.add.at(sums, places, cell["judgment"].to_numpy() / 100)
        draws = random.multinomial(
            len(counts), np.ones(len(counts)) / len(counts), COUNT // 12 // len(cells) + 1
        )
        means.append(np.repeat((draws @ sums / np.maximum(draws @ counts, 1)).clip(0, 1), 12, axis=0))
        weights.append(((draws @ counts)[:, None] * (1 - np.eye(12, 11, -1))).reshape(-1, 11))
    return np.vstack(means)[:COUNT], np.vstack(weights)[:COUNT]


def scipy_fit(means, weights):
    points, table = numba_fit.GRIDS[:2]
    merged = [0, 1, 2, 3, 3, 4, 5, 6, 7, 7, 7]
    for y, root in zip(means, np.sqrt(weights), strict=True):
        start = points[np.square((table[merged].T - y) * root).sum(axis=1).argmin()]
        least_squares(
            lambda x, y=y, root=root: (np.array(numba_fit.predictions(*x))[merged, 0] - y) * root,
            start,
            bounds=reference.CHANCE,
        )


def core(threads=1, instructions="", **options):
    def fit(means, weights):
        os.environ["CAUSALRUN_SIMD"] = instructions
        return fit_means(means, weights, threads=threads, **options)

    return fit


def nanoseconds(fit, problems, count, runs=5):
    """Per problem, at best."""
    means, weights = (array[:count] for array in problems)
    fit(means[:2], weights[:2])
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        fit(means, weights)
        times.append(time.perf_counter() - start)
    return min(times) / count * 1e9


def headline():
    sets = {f"`{kind}`": reference.problems(kind, COUNT, seed=9) for kind in reference.KINDS}
    if folder := os.environ.get("CAUSALRUN_DATA"):
        sets = {"published": published_problems(folder)} | sets
    rivals = {
        "Numba, tuned by hand": (numba_fit.fit_means, COUNT, 3),
        "SciPy `least_squares`, one start": (scipy_fit, 200, 1),
        **{f"causalrun, {name}, 1 thread": (core(1, name), COUNT, 5) for name in _core.instruction_sets()},
        "causalrun, 2 threads": (core(2), COUNT, 9),
    }
    times = {
        name: [nanoseconds(fit, problems, *size) for problems in sets.values()]
        for name, (fit, *size) in rivals.items()
    }
    numba = times["Numba, tuned by hand"]
    rows = [
        [name, *(f"{ours:,.0f} ({theirs / ours:.3g}x)" for ours, theirs in zip(row, numba, strict=True))]
        for name, row in times.items()
    ]
    gaps = [
        reference.loss(fit_means(*problems), *problems)
        - reference.loss(numba_fit.fit_means(*problems), *problems)
        for problems in sets.values()
    ]
    rows.append(
        [
            "losses that differ from Numba's by over 1e-6",
            *(f"{(gap > 1e-6).sum()} up, {(gap < -1e-6).sum()} down" for gap in gaps),
        ]
    )
    print(f"`noisy-or`: nanoseconds a fit on {COUNT:,} problems, and speed beside Numba's\n")
    print_table(["implementation", *sets], rows)


def other_models():
    cases = [(model, {"model": model}) for model in reference.BOUNDS]
    cases += [(f"noisy-or, {graph}", {"graph": graph}) for graph in ("fork", "chain")]
    cases += [("noisy-or, Huber", {"huber_delta": 0.1})]
    rows = []
    for name, options in cases:
        model, graph = options.get("model", "noisy-or"), options.get("graph", "collider")
        count = 200 if "sampler" in model else 2000
        sets = [reference.problems(kind, count, model, graph, seed=9) for kind in ("near", "noise")]
        times = [nanoseconds(core(**options), problems, count, 2) for problems in sets]
        times.append(nanoseconds(core(**options), sets[0], 1, 20))
        rows.append([name, *(f"{time / 1000:,.2f}" for time in times)])
    print("\nMicroseconds a fit, on one thread\n")
    print_table(["model", "`near`", "`noise`", "a call with one problem"], rows)


if __name__ == "__main__":
    if not _core.optimised():
        sys.exit("This is a debug build. Run `maturin develop --release` first.")
    headline()
    other_models()
