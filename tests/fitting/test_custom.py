import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from causalrun import InputError
from causalrun.core import plugins
from causalrun.fitting import Circuit, CognitiveModel
from causalrun.fitting.cells import Design, Method, estimate, jackknife
from tests.fitting import resamples, worlds

QUESTIONS = worlds.random_questions(2, 4, 4, 24)
BUILT_IN = QUESTIONS.circuit("noisy-or")
BOUNDS = dict(zip(BUILT_IN.parameters, zip(BUILT_IN.lower, BUILT_IN.upper, strict=True), strict=True))
TASKS = [str(query) for query in range(24)]
HALVES = np.full((2, 24), 0.5)


def circuit(model):
    return Circuit(
        QUESTIONS.variables, QUESTIONS.links, QUESTIONS.queries, model, combine_all=QUESTIONS.combine_all
    )


def copy(questions, **values):
    return questions.predict("noisy-or", **values)


@pytest.mark.parametrize("huber_delta", [None, 0.1])
def test_a_function_gets_the_same_folds_and_intervals_as_a_built_in_model(huber_delta):
    rows, method = resamples.simulate(BUILT_IN, 2), Method(huber_delta, resamples=100)
    design = Design({"built in": BUILT_IN, "own": circuit(CognitiveModel(copy, BOUNDS))}, TASKS)
    ours, theirs = estimate(rows, design, method, int).fits
    compared = pl.col(name + end for name in [*BOUNDS, "mse", "loocv_r2"] for end in ("", "_lo", "_hi"))
    assert_frame_equal(ours.select(compared), theirs.select(compared), abs_tol=5e-3)
    ours, theirs = jackknife(rows, design, method, int).pseudo_values.partition_by("cognitive_model")
    assert_frame_equal(ours.select(*BOUNDS), theirs.select(*BOUNDS), abs_tol=0.01)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_size_of_a_range_does_not_matter(scale):
    def wave(questions, rate, height):
        assert rate.min() >= -scale and rate.max() <= 3 * scale
        return 0.5 + height[:, None] * np.sin(np.outer(rate / scale, np.arange(len(questions.queries)) / 8))

    own, truth = (
        circuit(CognitiveModel(wave, {"rate": (-scale, 3 * scale), "height": (0, 0.5)})),
        [[2.6 * scale, 0.3]],
    )
    assert own.fit(own.predict(truth), np.ones((1, 24)))[0] == pytest.approx(truth[0], rel=1e-5)


def test_bounds_may_depend_on_the_network_and_idle_parameters_are_named():
    def base_rates(questions, **rates):
        return np.column_stack([rates[query[0]] for query in questions.queries])

    model = CognitiveModel(base_rates, lambda questions: dict.fromkeys(questions.variables, (0, 1)))
    own = Circuit("AB", [], [("A", 1, (), (), ())] * 2, model)
    assert (own.parameters, own.unidentified()) == (("A", "B"), ("B",))
    assert own.fit([[0.2, 0.6]], [[3, 1]])[0, 0] == pytest.approx(0.3)


def test_a_registered_model_is_found_by_name(monkeypatch):
    monkeypatch.setitem(plugins._registered, "models", {})
    plugins.register(CognitiveModel(copy, BOUNDS, name="mine"))
    assert circuit("mine").name == "mine"


def test_an_error_in_the_function_reaches_the_caller_and_spoils_no_later_fit():
    faults = [KeyError("mine")]

    def flaky(questions, **values):
        if faults and len(values["b"]) > 100:
            raise faults.pop()
        return copy(questions, **values)

    own, rows = circuit(CognitiveModel(flaky, BOUNDS)), resamples.simulate(BUILT_IN, 3)
    with pytest.raises(KeyError, match="mine"):
        estimate(rows, Design({"own": own}, TASKS), Method(), int)
    truth = [[0.3] * len(BOUNDS)]
    assert own.fit(BUILT_IN.predict(truth), np.ones((1, 24)))[0] == pytest.approx(truth[0], abs=1e-4)


@pytest.mark.parametrize(
    ("function", "bounds", "message"),
    [
        (lambda _, x: x, {"x": (0, 1)}, r"Return numbers of shape \(\d+, 24\)"),
        (lambda _, x: None, {"x": (0, 1)}, "returned object"),
        (lambda _, x: np.outer(x, np.full(24, 100)), {"x": (0, 1)}, "at x=.*from 0 to 1"),
        (lambda _, x: np.outer(np.where(x > 0.9, np.nan, x), np.ones(24)), {"x": (0, 1)}, "answered nan"),
        (lambda _, x: np.outer(x, np.ones(24)).astype("f4"), {"x": (0, 1)}, "Use float64"),
        (copy, {"b": (0.1, 0.9)}, "Give m too"),
        (copy, BOUNDS | {"q": (0, 1)}, 'has no "q"'),
        (copy, {}, "Give a range by name"),
        (copy, {"b": (1, 0)}, "the lesser first"),
        (copy, {"b": (0, np.inf)}, "two finite numbers"),
        (copy, {"b": 1}, "two finite numbers"),
        (BOUNDS, copy, "needs a function"),
    ],
)
def test_a_faulty_model_is_named(function, bounds, message):
    with pytest.raises(InputError, match=message):
        circuit(CognitiveModel(function, bounds)).fit(HALVES, HALVES)
