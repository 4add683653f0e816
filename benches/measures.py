"""Times the collider study's measures, from judgments to frames, each case in a process of its own.

    python benches/measures.py

With CAUSALRUN_DATA set, it also times reading and measuring the published data.
"""

import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from measure import measure, print_table

# The number of simulated agents, or None for the published data; and the options.
CASES = {
    "published, pooled": (None, {"levels": "pooled"}),
    "published, with domains and participants": (None, {}),
    "published, Huber, 200 resamples": (
        None,
        {"loss": "huber", "huber_delta": 0.1, "resamples": 200, "levels": "pooled"},
    ),
    "10 agents": (10, {}),
    "1,000 agents": (1000, {}),
    "10,000 agents, pooled": (10_000, {"levels": "pooled"}),
    "2 agents, `mutation-sampler`": (2, {"cognitive_models": "mutation-sampler"}),
}


def run(agents, options):
    import numpy as np

    from causalrun.analysis.base import Context
    from causalrun.core.judgments import conform
    from causalrun.studies.collider.options import Options
    from causalrun.studies.collider.published import read_published
    from causalrun.studies.network.analysis import analyze
    from tests.fitting.agents import simulate

    if agents:
        parameters = np.random.default_rng(0).uniform([0.05, 0.4, 0.3], [0.4, 0.95, 0.7], (agents, 3))
        judgments = simulate(parameters, variety=0.05, noise=0.1)
    else:
        judgments = conform(read_published(Path(os.environ["CAUSALRUN_DATA"]) / "causalign"))
    analyze(judgments, Context(Options(**options)))


def rows():
    for name, (agents, _) in CASES.items():
        if agents or os.environ.get("CAUSALRUN_DATA"):
            cost = measure(sys.executable, __file__, name)
            each = 1000 * cost.cpu / (agents or 293)
            yield name, f"{cost.seconds:.1f}", f"{cost.cpu:.1f}", f"{each:.1f}", f"{cost.megabytes:.0f}"


if __name__ == "__main__":
    if len(sys.argv) > 1:
        run(*CASES[sys.argv[1]])
    else:
        print("Two models and 2,000 resamples unless stated, with start-up and reading\n")
        print_table(["case", "seconds", "CPU seconds", "CPU ms a cell", "peak MB"], rows())
