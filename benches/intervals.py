"""How often do the 95% intervals cover the truth, and how often is the true model selected?

python benches/intervals.py [SIMULATIONS]
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import numpy as np
import polars as pl
from measure import print_table

from causalrun.analysis.base import Context
from causalrun.studies.collider.measures import measure
from causalrun.studies.collider.options import Options
from tests.fitting.agents import people, simulate

SIMULATIONS = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
MEASURES = ["bacs", "ea", "mv_signed", "mv", "b", "m", "p", "mse", "mae", "r2", "loocv_r2", "spearman"]
NORMATIVE = {"parameters": [0.15, 0.7, 0.5], "model": "noisy-or", "variety": 0.08, "noise": 0.08}
BIASED = {"parameters": [0.3, 0.5, 0.5, 6], "model": "mutation-sampler", "variety": 0.06, "noise": 0.15}
SCENARIOS = {
    "normative": (NORMATIVE, {}, "units"),
    "normative, 5 repeats": (NORMATIVE, {"repeats": 5}, "units"),
    "biased": (BIASED, {}, "units"),
    "biased, 5 repeats": (BIASED, {"repeats": 5}, "units"),
    "normative, 4 stories": (NORMATIVE, {"stories": 4}, "units"),
    "normative, 5 repeats, `resample: rows`": (NORMATIVE, {"repeats": 5}, "rows"),
}
# The middle of each parameter's range for the simulated agents, and how far they spread around it.
GENERATORS = {
    "noisy-or": ([0.2, 0.65, 0.5], [0.15, 0.2, 0.2]),
    "noisy-or-role": ([0.2, 0.75, 0.45, 0.5], [0.15, 0.1, 0.1, 0.2]),
    "noisy-or-cause": ([0.2, 0.75, 0.45, 0.5], [0.15, 0.1, 0.1, 0.2]),
    "logistic": ([-1.5, 1.8, 0.5], [0.8, 0.7, 0.2]),
    "mutation-sampler": ([0.2, 0.65, 0.5, 8], [0.15, 0.2, 0.2, 4]),
    "bayesian-sampler": ([0.2, 0.65, 0.5, 0.15], [0.15, 0.2, 0.2, 0.07]),
}


def metrics(judgments, reference, **options):
    frames = measure(judgments, reference, Context(Options(levels="pooled", **options)))
    return frames["metrics"].filter(pl.col("agent") != "humans")


def coverage(agent, design, resample):
    """The truth is what the agent scores on 30,000 stories."""
    reference = people(simulate(**BIASED, stories=1)).with_columns(domain=None, polarity=None)
    truth = metrics(simulate(**agent, stories=30_000), reference, cognitive_models="noisy-or", resamples=0)
    judgments = simulate(**agent | {"parameters": [agent["parameters"]] * SIMULATIONS}, **design, seed=1)
    found = metrics(judgments, reference, cognitive_models="noisy-or", resample=resample, resamples=1000)
    covered = [
        (found[f"{name}_lo"] <= truth[name][0]) & (truth[name][0] <= found[f"{name}_hi"]) for name in MEASURES
    ]
    return [f"{100 * hits.fill_null(False).mean():.1f}" for hits in covered]


def recovery(model, criterion, count=100):
    middle, spread = GENERATORS[model]
    parameters = middle + np.random.default_rng(2).uniform(-1, 1, (count, len(middle))) * spread
    judgments = simulate(parameters, model=model, variety=0.04, noise=0.1, seed=3)
    found = metrics(judgments, None, cognitive_models=list(GENERATORS), select_by=criterion, resamples=0)
    winners = found.filter("selected")["cognitive_model"]
    return [f"{100 * (winners == rival).mean():.0f}" for rival in GENERATORS]


if __name__ == "__main__":
    print(f"Coverage in %, over {SIMULATIONS:,} simulated agents each\n")
    columns = [coverage(*scenario) for scenario in SCENARIOS.values()]
    print_table(["measure", *SCENARIOS], zip([f"`{name}`" for name in MEASURES], *columns, strict=True))
    for criterion in ("loocv_r2", "bic"):
        print(f"\nModel selected by {criterion}, in % of 100 simulated agents\n")
        print_table(
            ["true model", *GENERATORS], ([model, *recovery(model, criterion)] for model in GENERATORS)
        )
