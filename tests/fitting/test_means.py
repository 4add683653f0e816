import multiprocessing
import signal
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from causalrun import InputError, _core, fit_means
from causalrun.fitting import MODELS, QUERIES, describe, predict
from tests.fitting import reference

ONES = np.ones((2, 11))
HALVES = ONES / 2


def changed(array, value):
    array = array.copy()
    array[1, 4] = value
    return array


def test_published_predictions():
    noisy_or = [0.2, 0.68, 0.872, 0.5, 0.5, 0.5619, 0.6382, 0.7727, 0.2857, 0.2857, 0.2857]
    sampler = [0.1202, 0.6484, 0.9089, 0.5858, 0.36, 0.6647, 0.6916, 0.7521, 0.2681, 0.2005, 0.1835]
    assert predict([[0.2, 0.6, 0.5]])[0] == pytest.approx(noisy_or, abs=5e-5)
    assert predict([[0.2, 0.6, 0.5, 6]], model="mutation-sampler")[0] == pytest.approx(sampler, abs=5e-5)


@pytest.mark.parametrize(("model", "graph"), reference.CASES)
def test_predictions_add_up_the_eight_states_and_fits_invert_them(model, graph):
    shape = describe(model, graph)
    assert list(zip(shape.lower, shape.upper, strict=True)) == reference.BOUNDS[model]
    parameters = np.random.default_rng(0).uniform(shape.lower, shape.upper, (19, len(shape.lower)))
    exact = reference.predict(parameters, model, graph)
    assert predict(parameters, model=model, graph=graph) == pytest.approx(exact, abs=1e-12)
    fitted = fit_means(exact, np.ones_like(exact), model=model, graph=graph)
    assert reference.predict(fitted, model, graph) == pytest.approx(exact, abs=1e-4)


def assert_optimal(means, weights, model, graph="collider", delta=None):
    fitted = fit_means(means, weights, model=model, graph=graph, huber_delta=delta)
    ours = reference.loss(fitted, means, weights, model, graph, delta or np.inf)
    theirs = [
        reference.fit(*row, model, graph, delta or np.inf)[0] for row in zip(means, weights, strict=True)
    ]
    assert max(ours - theirs) < 1e-6


@pytest.mark.parametrize(("model", "graph"), reference.CASES)
def test_fits_are_as_good_as_a_dense_grid_and_scipy(model, graph):
    count = 20 if model in MODELS[:2] and graph == "collider" else 1 if "sampler" in model else 2
    for kind in reference.KINDS:
        assert_optimal(*reference.problems(kind, count, model, graph), model, graph)


@pytest.mark.parametrize("model", ["noisy-or", "noisy-or-role", "logistic"])
@pytest.mark.parametrize("delta", [0.01, 0.1])
def test_huber_fits_are_as_good_as_scipy(model, delta):
    for kind in reference.KINDS:
        assert_optimal(*reference.problems(kind, 2, model), model, delta=delta)


@pytest.mark.parametrize("model", MODELS[:2])
@pytest.mark.parametrize("kind", reference.KINDS)
def test_shortcuts_lose_nothing_to_the_thorough_search(model, kind):
    means, weights = reference.problems(kind, 1000, model)
    quick, thorough = (
        reference.loss(fit_means(means, weights, model=model, thorough=flag), means, weights, model)
        for flag in (False, True)
    )
    assert max(quick - thorough) < 1e-6


def test_swapping_the_causes_swaps_their_parameters():
    model = "noisy-or-cause-priors"
    means, weights = reference.problems("near", 10, model)
    swap = [QUERIES.index((task, queried and 3 - queried)) for task, queried in QUERIES]
    swapped = fit_means(means[:, swap], weights[:, swap], model=model)
    assert swapped[:, [0, 2, 1, 4, 3]] == pytest.approx(fit_means(means, weights, model=model), abs=1e-3)


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e40])
def test_only_the_ratios_of_weights_matter(scale):
    means, weights = reference.problems("near", 50)
    losses = [reference.loss(fit_means(means, weights * by), means, weights) for by in (1, scale)]
    assert losses[0] == pytest.approx(losses[1], abs=1e-8)


@pytest.mark.parametrize(
    ("model", "count"), [("noisy-or", 10_000), ("logistic", 100), ("mutation-sampler", 20)]
)
def test_a_fit_depends_on_neither_threads_nor_neighbours(model, count):
    means, weights = reference.problems("missing", count, model)
    fitted = fit_means(means, weights, model=model, threads=1)
    assert np.array_equal(fitted, fit_means(means, weights, model=model, threads=3))
    assert np.array_equal(fitted[::-3], fit_means(means[::-3], weights[::-3], model=model))


@pytest.mark.parametrize("instructions", _core.instruction_sets())
@pytest.mark.parametrize("model", ["noisy-or", "noisy-or-role", "logistic-cause-priors"])
def test_every_instruction_set_agrees(instructions, model, monkeypatch):
    means, weights = reference.problems("missing", 70, model)
    widest = reference.loss(fit_means(means, weights, model=model), means, weights, model)
    monkeypatch.setenv("CAUSALRUN_SIMD", instructions)
    assert reference.loss(fit_means(means, weights, model=model), means, weights, model) == pytest.approx(
        widest, abs=1e-6
    )


@given(
    st.sampled_from(["noisy-or", "noisy-or-role", "logistic", "bayesian-sampler"]),
    arrays(float, (2, 11), elements=st.floats(0, 1)),
    arrays(float, (2, 11), elements=st.floats(0, 1e100)),
)
def test_valid_input_gives_parameters_within_bounds(model, means, weights):
    weights[:, 0] += 1e-3
    fitted, shape = fit_means(means, weights, model=model), describe(model)
    assert np.all((shape.lower <= fitted) & (fitted <= shape.upper))


def test_any_array_of_numbers_will_do():
    means, weights = reference.problems("extremes", 3)
    expected = fit_means(means, weights)
    assert np.array_equal(fit_means(means.tolist(), np.asfortranarray(weights.astype(int))), expected)
    assert np.array_equal(fit_means(means.astype(">f4"), weights), expected)
    assert fit_means(np.empty((0, 11)), np.empty((0, 11))).shape == (0, 3)


@pytest.mark.parametrize("model", ["noisy-or", "logistic"])
@pytest.mark.parametrize(
    ("means", "weights", "options", "message"),
    [
        (changed(HALVES, np.nan), ONES, {}, r"means\[1, 4\] is nan.*weight of 0"),
        (changed(HALVES, np.inf), ONES, {}, r"means\[1, 4\] is inf"),
        (changed(HALVES, 75), ONES, {}, r"means\[1, 4\] is 75.*divide ratings by 100"),
        (changed(HALVES, -1e-60), ONES, {}, r"means\[1, 4\] is -1e-60"),
        (HALVES, changed(ONES, -1), {}, r"weights\[1, 4\] is -1"),
        (HALVES, changed(ONES, np.nan), {}, r"weights\[1, 4\] is nan"),
        (HALVES, changed(ONES, np.inf), {}, r"weights\[1, 4\] is inf"),
        (HALVES, ONES * [[1], [0]], {}, r"weights\[1\] sums to 0"),
        (HALVES, ONES * [[1], [1e300]], {}, r"weights\[1\] sums to 1.1e\+301"),
        (HALVES[0], ONES[0], {}, r"means has shape \(11,\)"),
        (HALVES, ONES[:, :10], {}, r"weights has shape \(2, 10\)"),
        (HALVES, ONES[:1], {}, "2 rows and weights has 1"),
        ([["a"] * 11], ONES, {}, "not a table of real numbers"),
        ([[0.5], [0.5, 0.5]], ONES, {}, "not a table of real numbers"),
        (HALVES + 1j, ONES, {}, "not a table of real numbers"),
        (np.ma.masked_equal(HALVES, 0.5), ONES, {}, "masked"),
        (HALVES, ONES, {"model": "noisy_or"}, 'Did you mean "noisy-or"'),
        (HALVES, ONES, {"graph": "loop"}, "collider, fork, chain"),
        (HALVES, ONES, {"graph": "chain"}, r"\(n, 20\)"),
        (HALVES, ONES, {"model": "noisy-or-cause-priors", "graph": "fork"}, "one root"),
        (HALVES, ONES, {"threads": 0}, "threads"),
        (HALVES, ONES, {"huber_delta": np.nan}, "huber_delta"),
    ],
)
def test_bad_input_is_named(model, means, weights, options, message):
    with pytest.raises(InputError, match=message):
        fit_means(means, weights, **{"model": model} | options)


def test_a_fault_is_found_deep_in_a_large_input():
    means, weights = reference.problems("near", 9000)
    weights[8765, 10] = -1
    with pytest.raises(InputError, match=r"weights\[8765, 10\]"):
        fit_means(means, weights)


def test_predict_takes_certainty_but_nothing_beyond():
    assert predict([[0, 1, 0.5]])[0, :3] == pytest.approx([0, 1, 1], abs=1e-5)
    with pytest.raises(InputError, match=r"parameters\[0, 3\] is 1e\+09.*chain_length from 2 to 64"):
        predict([[0.2, 0.6, 0.5, 1e9]], model="mutation-sampler")


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
def test_fits_run_in_a_forked_process():
    problems = reference.problems("near", 9000)
    expected = fit_means(*problems)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(fit_means, problems).get(60), expected)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_a_fit_that_would_take_many_minutes():
    script = """
import os, signal, sys, threading
import numpy as np
from causalrun import fit_means
assert "polars" not in sys.modules
signal.signal(signal.SIGINT, signal.default_int_handler)
means = np.random.default_rng(0).random((500_000, 11))
threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
fit_means(means, means, model="mutation-sampler", threads=1)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60, check=False)
    assert result.returncode == -signal.SIGINT
    assert b".fit(" in result.stderr


@pytest.mark.parametrize("thorough", [False, True])
def test_an_optimum_deep_in_an_upper_corner_is_found(thorough):
    means = np.array([[0, 2, 1, 2, 2, 2, 2, 1, 2, 1, 1], [0, 2, 2, 1, 2, 1, 2, 0, 2, 1, 0]]) / 2
    weights = np.array([[11, 8, 7, 15, 8, 14, 15, 23, 22, 20, 8], [18, 23, 17, 15, 18, 9, 14, 6, 15, 18, 11]])
    fitted = fit_means(means, weights, graph="fork", thorough=thorough)
    inside = np.array([[0.7115, 0.6510, 0.7610], [0.4986, 0.8340, 0.9309]])
    ours, local = (reference.loss(point, means, weights, "noisy-or", "fork") for point in (fitted, inside))
    assert (ours < local - 4e-4).all()
