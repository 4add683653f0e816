import os
import signal

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

from causalrun import InputError
from causalrun.fitting import CognitiveModel, hierarchical, triples
from causalrun.fitting.convergence import diagnose
from causalrun.fitting.hierarchical import Sampling, sample
from causalrun.networks import Network
from tests.fitting.populations import people, population, stories

COLLIDER = triples.circuit("noisy-or", "collider")
MU = [-1.5, 1.0, 0.0]


def simulated(levels, sigma=0.15, seed=0, circuit=COLLIDER, mu=MU, **others):
    taus = dict.fromkeys(levels, 0.4)
    return population(circuit, levels, mu, taus, sigma, np.random.default_rng(seed), **others)


def fit(cell, circuit=COLLIDER, sampling=Sampling(), **options):  # noqa: B008
    [found] = sample(circuit, [cell], sampling, **options)
    return found


@pytest.mark.parametrize("lapse", [False, True])
def test_the_posterior_is_that_of_weighting_the_prior_by_scipys_likelihood(lapse):
    """With few ratings, importance sampling is exact enough. Versions nest in stories, and cross the rest."""
    levels = {"story": [0, 0, 1, 1], "other": [0, 1, 0, 1], "version": [0, 1, 2, 3]}
    unit, query = [0, 0, 1, 1, 2, 2, 3], [0, 3, 19, 5, 0, 12, 19]
    value = np.array([0.0, 0.85, 1.0, 0.7, 0.3, 0.2, 0.55])
    random, count = np.random.default_rng(1), 200_000
    mu, sigma = random.normal(0, 1.5, (count, 3)), np.abs(random.normal(0, 0.25, (count, 1)))
    rate = random.beta(1, 19, (count, 1)) * lapse
    taus = {name: np.abs(random.normal(size=(count, 1, 3))) for name in levels}
    logits = mu[:, None] + sum(
        taus[name] * random.normal(size=(count, 4, 3))[:, levels[name]] for name in levels
    )
    values = special.expit(logits).clip(1e-6, 1 - 1e-6)
    predicted = np.column_stack(
        [COLLIDER.predict(values[:, u])[:, q] for u, q in zip(unit, query, strict=True)]
    )
    z, end = (value - predicted) / sigma, np.isin(value, [0, 1])
    attentive = np.where(end, special.ndtr(-np.abs(z)), stats.norm.pdf(z) / sigma)
    weights = ((1 - rate) * attentive + rate * np.where(end, 1, 99) / 101).prod(axis=1) * (
        sigma[:, 0] > 0.003
    )
    expected = {"sigma": sigma[:, 0], **({"lapse": rate[:, 0]} if lapse else {})}
    for place, parameter in enumerate("bmp"):
        expected[f"mu_{parameter}"] = mu[:, place]
        expected |= {f"tau_{parameter}_{name}": tau[:, 0, place] for name, tau in taus.items()}

    cell = pl.DataFrame(
        {name: np.take(own, unit) for name, own in levels.items()} | {"query": query, "value": value}
    )
    found = fit(cell, sampling=Sampling(lapse, draws=2500))
    for name, prior in expected.items():
        draws, (ess, _) = found.draws[name], found.diagnostics[name]
        error = draws.std() * np.sqrt(1 / ess + (weights**2).sum() / weights.sum() ** 2)
        assert abs(draws.mean() - np.average(prior, weights=weights)) < 4 * error, name


@pytest.mark.parametrize(
    ("model", "mu"),
    [("logistic", [-0.5, 1, 0]), ("bayesian-sampler", [*MU, -1]), ("noisy-or-role", [-1.5, 1, 0, 0])],
)
def test_other_models_are_recovered_on_another_network(model, mu):
    queries = [f"P({a} | {b}={on})" for a in "ABCD" for b in "ABCD" if a != b for on in (0, 1)]
    circuit = Network("A -> B, A -> C, B -> D, C -> D").circuit([*queries, "P(A)", "P(D | do(B=1))"], model)
    found = fit(simulated(people(20), 0.05, circuit=circuit, mu=mu), circuit)
    for parameter, truth in zip(circuit.parameters, mu, strict=True):
        draws = found.draws[f"mu_{parameter}"]
        assert abs(draws.mean() - truth) < 3.5 * draws.std() < 1.5


def test_draws_depend_on_the_seed_and_not_on_threads_order_or_other_cells():
    cell, other = simulated(people(8)), simulated(people(5), seed=1)
    alone = fit(cell, seeds=[7], threads=1)
    _, beside = sample(COLLIDER, [other, cell.reverse()], seeds=[3, 7], threads=3)
    assert np.array_equal(alone.draws["bacs"], beside.draws["bacs"])
    assert np.array_equal(alone.units, beside.units)
    assert not np.array_equal(alone.draws["bacs"], fit(cell, seeds=[8]).draws["bacs"])


def test_identical_repeats_add_nothing_and_independent_ones_do():
    once = simulated(people(8))
    copied = fit(pl.concat(once.with_columns(repeat=number) for number in range(4)))
    independent = fit(simulated(people(8), repeats=4))
    assert copied.shared == 1 > 0.4 > independent.shared
    assert copied.draws["sigma"].std() == pytest.approx(fit(once).draws["sigma"].std(), rel=0.1)
    assert independent.draws["sigma"].std() < 0.8 * copied.draws["sigma"].std()


def test_lapses_are_told_from_noise():
    cell = simulated(people(20), 0.05, lapse=0.15)
    draws = fit(cell, sampling=Sampling(lapse=True)).draws
    assert (draws["lapse"].mean(), draws["sigma"].mean()) == pytest.approx((0.15, 0.05), rel=0.3)
    assert fit(cell).draws["sigma"].mean() > 0.1


def test_a_grouping_that_adds_nothing_has_no_effects():
    cell = simulated(stories(4, versions=1)).with_columns(participant=None)
    assert fit(cell).groupings == {"story": 4}


@pytest.mark.parametrize(
    ("count", "words"), [(1, "No grouping has more than one level"), (2, "Too few units")]
)
def test_too_few_units_give_no_estimate(count, words):
    found = fit(simulated(people(count)))
    assert found.reason.startswith(words)
    assert f"participant has {count}" in found.reason
    assert not found.draws


def test_constant_ratings_give_no_estimate_and_exact_ones_the_truth():
    assert "Every rating is the same" in fit(simulated(people(4)).with_columns(value=1.0)).reason
    exact = population(COLLIDER, stories(3), MU, {"story": 0, "version": 0}, 0, np.random.default_rng(0))
    assert fit(exact).draws["mu_b"].mean() == pytest.approx(MU[0], abs=0.02)


def test_chains_that_never_agree_are_retried_and_give_no_estimate(monkeypatch):
    monkeypatch.setattr(hierarchical, "WORST_RHAT", 0.5)
    found = fit(simulated(people(4)), sampling=Sampling(warmup=200, draws=100))
    assert (found.attempts, found.draws) == (len(hierarchical.ACCEPTANCES), {})
    assert "the chains disagree" in found.reason


def test_bad_input_is_refused():
    cell = simulated(people(4))
    own = CognitiveModel(lambda questions, b: questions.predict(b=b, m=0.5, p=0.5), {"b": (0.1, 0.9)})
    with pytest.raises(InputError, match="no gradient"):
        fit(cell, triples.circuit(own, "collider"))
    for wrong in (pl.col("value") * 100, pl.col("query") + 1, pl.lit(None, pl.Float64).alias("value")):
        with pytest.raises(InputError, match="from 0 to 1"):
            fit(cell.with_columns(wrong))


@pytest.mark.skipif(os.name == "nt", reason="signals")
def test_progress_shows_and_ctrl_c_stops_the_work():
    def interrupt(steps):
        if steps:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        fit(simulated(people(200)), sampling=Sampling(warmup=10**7), progress=interrupt)


def autocorrelated(carry, shift):
    draws = np.random.default_rng(0).standard_t(3, (4, 501))
    for at in range(1, 501):
        draws[:, at] += carry * draws[:, at - 1]
    return draws.round(1) + np.array([[0], [0], [0], [shift]])


@pytest.mark.parametrize(
    ("carry", "shift", "arviz"),
    [
        (0, 0, (2048.343074, 1.0021312)),
        (-0.6, 0, (6602.059991, 1.0050815)),
        (0.9, 0, (150.272985, 1.0146588)),
        (0.5, 3, (11.205499, 1.2831063)),
    ],
)
def test_diagnostics_are_those_of_arviz(carry, shift, arviz):
    """`az.ess` and `az.rhat` of ArviZ 0.23.4 gave these."""
    assert diagnose(autocorrelated(carry, shift)) == pytest.approx(arviz, rel=1e-6)
