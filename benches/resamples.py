"""How fast, and how well, each model is fitted in folds and resamples, on one core.

    python benches/resamples.py [CELLS]

A cell is a simulated agent that answers the collider's 20 queries in each of 12 stories, and guesses one
time in ten. Its time is for 2,000 resamples, each fitted whole and without each of the 11 tasks. The other
columns set 100 resamples of each cell beside thorough fits of the same resamples.
"""

import os
import sys
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1]))

import numpy as np
from measure import print_table

from causalrun.fitting import QUERIES, triples
from causalrun.fitting.cells import Design, Method, estimate
from tests.fitting import reference, resamples


def measure(model, cells):
    circuit, cells = triples.circuit(model, "collider"), max(cells // 5, 1) if "mutation" in model else cells
    rows, design = (
        resamples.simulate(circuit, cells, lapses=0.1),
        Design({model: circuit}, [task for task, _ in QUERIES]),
    )
    found = resamples.compare(circuit, rows, 100, folds=False)
    start = time.process_time()
    estimate(rows, design, Method(threads=1), int)
    return (
        f"`{model}`",
        f"{(time.process_time() - start) / cells * 1000:.1f}",
        f"{(found.excess > 1e-5).sum()} of {len(found.excess):,}",
        f"{found.excess.max():.0e}",
        f"{(np.abs(found.parameters) > 0.02).sum()} of {len(found.parameters)}",
    )


if __name__ == "__main__":
    cells = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    print_table(
        [
            "model",
            "CPU ms a cell",
            "loss higher by 1e-5",
            "largest excess",
            "intervals off by 2% of the range",
        ],
        (measure(model, cells) for model in reference.BOUNDS),
    )
