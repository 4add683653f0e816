"""Ratings drawn from the hierarchical model itself, for its tests and benchmarks."""

import numpy as np
import polars as pl


def population(circuit, levels, mu, taus, sigma, random, *, lapse=0.0, repeats=1, shared=0.0):
    """A cell in which each unit answers every query. `levels` has each unit's level, by grouping."""
    logits = np.array(mu) + sum(
        random.normal(0, taus[name], (max(own) + 1, len(mu)))[own] for name, own in levels.items()
    )
    values = circuit.lower + np.subtract(circuit.upper, circuit.lower) / (1 + np.exp(-logits))
    predicted = circuit.predict(values)
    errors = shared**0.5 * random.normal(size=predicted.shape)
    errors = errors + (1 - shared) ** 0.5 * random.normal(size=(repeats, *predicted.shape))
    ratings = (predicted + sigma * errors).clip(0, 1)
    lapsed = random.random(ratings.shape) < lapse
    ratings[lapsed] = random.integers(0, 101, lapsed.sum()) / 100
    repeat, unit, query = np.indices(ratings.shape).reshape(3, -1)
    groupings = {name: np.asarray(own)[unit] for name, own in levels.items()}
    return pl.DataFrame({**groupings, "query": query, "repeat": repeat, "value": ratings.ravel()})


def people(count):
    return {"participant": np.arange(count)}


def stories(count, versions=4):
    return {"story": np.arange(count).repeat(versions), "version": np.arange(count * versions)}


def from_prior(circuit, levels, random, *, lapse=False):
    """True values by name, and a cell that they gave."""
    size, sigma = len(circuit.parameters), 0.0
    mu, taus = random.normal(0, 1.5, size), {name: np.abs(random.normal(0, 1, size)) for name in levels}
    while sigma < 0.003:
        sigma = abs(random.normal(0, 0.25))
    truth = {"sigma": sigma} | ({"lapse": random.beta(1, 19)} if lapse else {})
    for place, parameter in enumerate(circuit.parameters):
        truth[f"mu_{parameter}"] = mu[place]
        truth |= {f"tau_{parameter}_{name}": tau[place] for name, tau in taus.items()}
    return truth, population(circuit, levels, mu, taus, sigma, random, lapse=truth.get("lapse", 0))
