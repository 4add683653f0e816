"""Does `fit_means` find the global optimum? Compares it with the slow reference that the tests use.

    python benches/accuracy.py [PROBLEMS_PER_MODEL] [SEED]

The problems are split evenly over four kinds and the graphs that a model has.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1]))

import numpy as np
from measure import print_table

from causalrun import fit_means
from tests.fitting import reference


def compare(model, count, seed):
    graphs = [graph for name, graph in reference.CASES if name == model]
    gaps = []
    for graph in graphs:
        for kind in reference.KINDS:
            means, weights = reference.problems(kind, -(-count // (4 * len(graphs))), model, graph, seed)
            ours = reference.loss(
                fit_means(means, weights, model=model, graph=graph), means, weights, model, graph
            )
            gaps.extend(
                ours
                - [reference.fit(*problem, model, graph)[0] for problem in zip(means, weights, strict=True)]
            )
    gaps = np.array(gaps)
    return model, len(gaps), (gaps > 1e-6).sum(), f"{gaps.max():.0e}", (gaps < -1e-6).sum()


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 100
    models = sorted(reference.BOUNDS, key=lambda model: model != "mutation-sampler")
    with ProcessPoolExecutor(int(os.environ.get("PROCESSES", "2"))) as pool:
        rows = pool.map(compare, models, [count] * len(models), [seed] * len(models))
        print_table(
            ["model", "problems", "worse by over 1e-6", "largest excess", "better by over 1e-6"], rows
        )
