"""Hierarchical fits beside nutpie's: the same posterior, and effective draws for each second of one core.

Needs `pip install nutpie pymc arviz`. Run it from the repository's root:

    PYTHONPATH=. python benches/hierarchical.py [people diamond 500 5000 published cells] [--split]

`published` fits every published cell, and `cells` a few of them beside nutpie. They and `people` need
CAUSALRUN_DATA. nutpie's time leaves out its compilation, and ours includes everything.
`--split` gives nutpie a likelihood that is split by hand into ends and inside, for pm.Censored.
"""

import argparse
import os
import time
from itertools import product
from pathlib import Path

import arviz as az
import numpy as np
import nutpie
import polars as pl
import pymc as pm
import pytensor.tensor as pt
from measure import print_table

from causalrun.analysis.base import Context
from causalrun.fitting import triples
from causalrun.fitting.hierarchical import Sampling, sample
from causalrun.networks import Network
from causalrun.networks.selection import choose_queries
from causalrun.studies.collider import Options
from causalrun.studies.collider.published import read_published
from causalrun.studies.network.trials import Trials
from tests.fitting.populations import people, population

COLLIDER = triples.circuit("noisy-or", "collider")
SHORT = {"500": Sampling(chains=2, warmup=200, draws=400), "5000": Sampling(chains=1, warmup=100, draws=150)}
"""nutpie's runs where the default would take too long. Its warm-up is then charged as if it were tuned."""


def noisy_or(asked, b, m, p):
    """Each unit's answer to each distinct query that only sees, and the place of each query among those."""
    states = [
        dict(zip(asked.variables, bits, strict=True)) for bits in product((0, 1), repeat=len(asked.variables))
    ]

    def chance(name, state):
        causes = [state[cause] for cause, effect, _ in asked.links if effect == name]
        absent = (1 - b) * (1 - m) ** sum(causes) if causes else 1 - p
        return 1 - absent if state[name] else absent

    joint = pt.stack([pt.mul(*(chance(name, state) for name in state)) for state in states], axis=1)
    _, first, places = np.unique(
        asked.circuit().predict([[0.13, 0.71, 0.37]])[0].round(12), return_index=True, return_inverse=True
    )
    queries = [asked.queries[place] for place in first]
    whole = np.array(
        [[all(state[name] == on for name, on in query[2]) for query in queries] for state in states], float
    )
    part = whole * [[state[query[0]] == query[1] for query in queries] for state in states]
    return (joint @ part) / (joint @ whole), places


def peer_model(circuit, fit, split):
    """The same model in PyMC, with the usual non-centred effects."""
    units = fit.ratings.filter(pl.col("unit").is_first_distinct())
    unit, query, value = (fit.ratings[name].to_numpy() for name in ("unit", "query", "value"))
    with pm.Model() as model:
        logits = pm.Normal("mu", 0, 1.5, shape=3)
        for name, count in fit.groupings.items():
            effects = pm.HalfNormal(f"tau_{name}", 1, shape=3) * pm.Normal(f"z_{name}", shape=(count, 3))
            logits = logits + (
                effects if count == len(units) else effects[units[name].rank("dense").to_numpy() - 1]
            )
        sigma = pm.HalfNormal("sigma", 0.25)
        answers, places = noisy_or(circuit.questions, *(pm.math.sigmoid(logits[:, at]) for at in range(3)))
        predicted = answers[unit, places[query]]
        if split:
            inside = (value > 0) & (value < 1)
            pm.Normal("inside", predicted[inside], sigma, observed=value[inside])
            beyond = -pt.abs(predicted[~inside] - value[~inside]) / sigma
            pm.Potential("ends", pm.logcdf(pm.Normal.dist(), beyond))
        else:
            pm.Censored("rating", pm.Normal.dist(predicted, sigma), lower=0, upper=1, observed=value)
    return model


def peer(circuit, fit, sampling, split):
    """nutpie's draws under our names, its seconds and its divergences."""
    kept = ["mu", "sigma", *(f"tau_{name}" for name in fit.groupings)]
    compiled = nutpie.compile_pymc_model(peer_model(circuit, fit, split), var_names=kept)
    start = time.process_time()
    trace = nutpie.sample(
        compiled,
        chains=sampling.chains,
        tune=sampling.warmup,
        draws=sampling.draws,
        cores=1,
        seed=1,
        progress_bar=False,
    )
    seconds, draws = time.process_time() - start, {"sigma": trace.posterior["sigma"].values}
    if sampling != Sampling():
        early, kept = (int(part["n_steps"].sum()) for part in (trace.warmup_sample_stats, trace.sample_stats))
        seconds *= min(1, 1.5 * kept / (early + kept))
    for place, parameter in enumerate(circuit.parameters):
        draws[f"mu_{parameter}"] = trace.posterior["mu"].values[..., place]
        for name in fit.groupings:
            draws[f"tau_{parameter}_{name}"] = trace.posterior[f"tau_{name}"].values[..., place]
    return draws, seconds, int(trace.sample_stats["diverging"].sum())


def ours(circuit, cell):
    start = time.process_time()
    [fit] = sample(circuit, [cell], threads=1)
    return fit, time.process_time() - start


def least_ess(draws):
    return min(
        (az.ess(own) for name, own in draws.items() if name.startswith(("mu_", "tau_", "sigma"))), default=0
    )


def compare(name, circuit, cell, split, sampling=None):
    fit, seconds = ours(circuit, cell)
    draws, peer_seconds, divergences = peer(circuit, fit, sampling or Sampling(), split)
    gaps = [
        abs(own.mean() - fit.draws[key].mean()) / np.hypot(az.mcse(own), az.mcse(fit.draws[key])).item()
        for key, own in draws.items()
        if fit.draws
    ]
    for key in fit.diagnostics:
        assert np.allclose(fit.diagnostics[key], (az.ess(fit.draws[key]), az.rhat(fit.draws[key])), rtol=1e-3)
    rate, peer_rate = least_ess(fit.draws) / seconds, least_ess(draws) / peer_seconds
    figures = (
        f"{seconds:.2f} {rate:.1f} {peer_seconds:.1f} {peer_rate:.2f} {divergences} {rate / peer_rate:.1f}"
    )
    row = [name, *figures.split(), f"{max(gaps, default=np.nan):.1f}"]
    print(row, fit.reason or "", flush=True)
    return row


def published_cells():
    trials = Trials(read_published(Path(os.environ["CAUSALRUN_DATA"], "causalign")), Context(Options()))
    for batch in trials.batches(trials.cells()):
        for cell in batch.cells.filter("scored", graph="collider").iter_rows(named=True):
            rows = batch.answers.filter(cell=cell["cell"])
            yield (
                cell["agent"],
                rows.select("participant", "query", "value", "repeat", story="domain", version="variant"),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", default=["people", "diamond", "500", "5000", "published", "cells"]
    )
    parser.add_argument("--cells", type=int, default=6, help="how many published cells nutpie also fits")
    parser.add_argument("--split", action="store_true")
    given, rows = parser.parse_args(), []
    for case in given.cases:
        random = np.random.default_rng(0)
        if case == "people":
            cell = dict(published_cells())["humans"].select("participant", "query", "value")
            rows.append(compare("48 people", COLLIDER, cell, given.split))
        elif case == "diamond":
            network = Network("A -> B, A -> C, B -> D, C -> D")
            circuit = network.circuit(choose_queries(network, {"see": 20, "do": 0, "imagine": 0}, 0))
            cell = population(circuit, {"story": np.arange(12)}, [-1.5, 1, 0], {"story": 0.5}, 0.1, random)
            rows.append(compare("diamond, 12 stories", circuit, cell, given.split))
        elif case == "published":
            cells = [cell for _, cell in published_cells()]
            fits = [
                (least_ess(fit.draws), seconds, fit.attempts)
                for fit, seconds in (ours(COLLIDER, cell) for cell in cells)
            ]
            ess, seconds, attempts = np.array(fits).T
            print(
                f"{len(cells)} cells in {seconds.sum():.0f} s: {(attempts > 0).sum()} sampled, "
                f"{(attempts > 1).sum()} retried, {(ess > 0).sum()} with estimates, "
                f"{ess.sum() / seconds.sum():.0f} ESS a second"
            )
        elif case == "cells":
            cells = [cell for _, cell in published_cells()]
            # nutpie gets no weights, so it is given whole cells without repeats, as most are.
            plain = [at for at, cell in enumerate(cells) if len(cell) == 240 and cell["repeat"].max() == 0]
            for at in random.choice(plain, given.cells, replace=False):
                rows.append(compare(f"published cell {at}", COLLIDER, cells[at], given.split))
        else:
            taus = {"participant": [1.14, 1.07, 0.41]}
            cell = population(COLLIDER, people(int(case)), [-1.3, 0.66, 0.15], taus, 0.192, random)
            rows.append(compare(f"{case} people", COLLIDER, cell, given.split, SHORT.get(case)))
    headings = ["seconds", "ESS/s", "nutpie's seconds", "its ESS/s", "its divergences", "ratio"]
    print_table(["case", *headings, "largest gap, in MC errors"], rows)


if __name__ == "__main__":
    main()
