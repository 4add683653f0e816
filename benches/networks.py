"""Times fits of networks that are not built in, beside Numba, on one core.

    python benches/networks.py [SECONDS_FOR_EACH_TIMING]

The means are those of random parameters, with noise of SD 0.06. Half of the queries see, and half do.
"""

import os
import sys
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1]))

import numba_network
import numpy as np
from measure import print_table

from causalrun import _core
from causalrun.fitting import Questions
from tests.fitting.worlds import random_questions


def cases():
    four, eight, twelve = (
        random_questions(1, size, size + size // 12 * 3, count, ("see", "do"), together=0)
        for size, count in [(4, 24), (8, 48), (12, 72)]
    )
    diamond = tuple((cause, effect, False) for cause, effect in ["AB", "AC", "BD", "CD"])
    return {"diamond": Questions(four.variables, diamond, four.queries), "4": four, "8": eight, "12": twelve}


def problems(circuit, count, noise=0.06):
    random = np.random.default_rng(0)
    exact = circuit.predict(random.uniform(0.05, 0.95, (count, len(circuit.parameters))))
    return (exact + random.normal(0, noise, exact.shape)).clip(0, 1), np.ones_like(exact)


def timed(fit, means, weights, seconds):
    """Microseconds of CPU time a fit, and the fits, for as many problems as take about `seconds`."""
    fit(means[:2], weights[:2])
    count = 8
    while True:
        start = time.process_time()
        fitted = fit(means[:count], weights[:count])
        if (spent := time.process_time() - start) > seconds / 2 or count >= len(means):
            return spent / len(fitted) * 1e6, fitted
        count *= 2


def compare(name, questions, model, seconds):
    circuit = questions.circuit(model)
    start = time.process_time()
    circuit.require_fittable()
    compiling, (means, weights) = time.process_time() - start, problems(circuit, 2**15)
    network = numba_network.prepare(questions, model)
    slow, theirs = timed(lambda *data: numba_network.fit(*data, *network), means, weights, 4 * seconds)
    row = [name, len(questions.links), len(circuit.queries), len(circuit.parameters), f"{slow:,.0f}"]
    for instructions in _core.instruction_sets()[::-1]:
        os.environ["CAUSALRUN_SIMD"] = instructions
        fast, ours = timed(lambda *data: circuit.fit(*data, threads=1), means, weights, seconds)
        row.insert(5, f"{fast:,.2f} ({slow / fast:,.0f}x)")
    count = min(len(ours), len(theirs))
    losses = [np.square(circuit.predict(fit[:count]) - means[:count]).mean(axis=1) for fit in (ours, theirs)]
    gaps = losses[0] - losses[1]
    return [*row, f"{(gaps > 1e-6).sum()} / {(gaps < -1e-6).sum()} of {count:,}", f"{1000 * compiling:.0f}"]


if __name__ == "__main__":
    if not _core.optimised():
        sys.exit("This is a debug build. Run `maturin develop --release` first.")
    seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 2
    print("Microseconds a fit on one core, and the speed beside Numba's\n")
    sizes, ends = (
        ["variables", "links", "queries", "parameters"],
        ["loss higher / lower by 1e-6", "ms to compile"],
    )
    print_table(
        [*sizes, "Numba", *_core.instruction_sets(), *ends],
        (
            compare(*case, model, seconds)
            for case in cases().items()
            for model in ("noisy-or", "noisy-or-free")
        ),
    )
