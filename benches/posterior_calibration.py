"""Whether hierarchical fits are calibrated: ranks of the truth among the draws, and coverage of a high BACS.

python benches/posterior_calibration.py [SIMULATIONS] [ranks] [coverage]
"""

import sys
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from measure import print_table
from scipy import special, stats

from causalrun.fitting import triples
from causalrun.fitting.hierarchical import Sampling, sample
from tests.fitting.populations import from_prior, people, population, stories

COLLIDER = triples.circuit("noisy-or", "collider")
BRIEF = Sampling(warmup=300, draws=500)


def ranks(count):
    """Simulation-based calibration (Talts and others, 2018): truths from the prior rank uniformly."""
    rows = []
    for name, levels, lapse in [
        ("12 people", people(12), False),
        ("3 stories in 4 versions", stories(3), False),
        ("12 people who lapse", people(12), True),
    ]:
        random, found = np.random.default_rng(1), defaultdict(list)
        truths, cells = zip(
            *(from_prior(COLLIDER, levels, random, lapse=lapse) for _ in range(count)), strict=True
        )
        for truth, fit in zip(truths, sample(COLLIDER, cells, BRIEF._replace(lapse=lapse)), strict=True):
            for key in truth if fit.draws else ():
                found[key].append((fit.draws[key] < truth[key]).mean())
        least = min(stats.kstest(own, "uniform").pvalue for own in found.values())
        inside = np.mean(np.abs(np.array(list(found.values())) - 0.5) < 0.475)
        rows.append(
            [name, f"{len(found['sigma'])} of {count}", f"{min(1, least * len(found)):.2f}", f"{inside:.1%}"]
        )
    print_table(["design", "estimates", "least p of uniform ranks (Bonferroni)", "95% intervals cover"], rows)


def coverage(count):
    """A leak of 0.02 and a strength of 0.98, in units whose logits vary with an SD of 0.2."""
    rows, mu = [], special.logit([0.02, 0.98, 0.5])
    for name, levels, others in [
        ("48 people", people(48), {}),
        ("3 stories in 4 versions", stories(3), {}),
        ("the same, 5 repeats that share half their error", stories(3), {"repeats": 5, "shared": 0.5}),
    ]:
        for noise in (0.02, 0.1, 0.2):
            random, taus = np.random.default_rng(2), dict.fromkeys(levels, 0.2)
            cells = [population(COLLIDER, levels, mu, taus, noise, random, **others) for _ in range(count)]
            draws = [fit.draws["bacs"] for fit in sample(COLLIDER, cells, BRIEF) if fit.draws]
            covered = np.mean([0.025 <= (own < 0.96).mean() <= 0.975 for own in draws])
            rows.append(
                [name, str(noise), f"{len(draws)} of {count}", f"{np.mean(draws):.3f}", f"{covered:.0%}"]
            )
    print_table(["design", "noise SD", "estimates", "mean BACS", "covered"], rows)


if __name__ == "__main__":
    given = sys.argv[1:]
    simulations = int(given.pop(0)) if given and given[0].isdigit() else 200
    for part in given or ["ranks", "coverage"]:
        {"ranks": ranks, "coverage": coverage}[part](simulations)
