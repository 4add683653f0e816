import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from causalrun.fitting import MODELS, triples
from causalrun.fitting.cells import Design, Method, estimate, jackknife
from tests.fitting import resamples, worlds

QUESTIONS = worlds.random_questions(2, 4, 4, 24)
CIRCUITS = {model: QUESTIONS.circuit(model) for model in ("noisy-or", "logistic")}
TASKS = [str(query // 2) for query in range(24)]
ROWS = resamples.simulate(CIRCUITS["noisy-or"], 2)


def gap(draws):
    return {"gap": draws.means[:, 0] - draws.means[:, 1]}


DESIGN = Design(CIRCUITS, TASKS, {"gap": (-1, 1)}, gap)


@pytest.mark.parametrize("units", [4, 12])
@pytest.mark.parametrize("model", MODELS[:10])
def test_resamples_are_fitted_as_well_as_by_the_thorough_search(model, units):
    circuit, sampler = triples.circuit(model, "collider"), "sampler" in model
    rows = resamples.simulate(circuit, 2 if sampler else 6, units=units, lapses=0.1)
    found = resamples.compare(circuit, rows, 40, folds=False)
    assert np.mean(found.excess > 1e-5) <= (0.05 if sampler else 0.005)
    assert found.excess.max() < 1e-3
    assert np.quantile(np.abs(found.parameters), 0.75) < 0.005


@pytest.mark.parametrize("model", ["noisy-or", "logistic", "noisy-or-cause"])
def test_the_folds_of_resamples_give_the_interval_that_thorough_fits_do(model):
    circuit = worlds.random_questions(2, 4, 4, 36).circuit(model)
    found = resamples.compare(circuit, resamples.simulate(circuit, 2), 20)
    assert np.abs(found.loocv).max() < 0.03


def test_a_fold_holds_out_every_query_of_its_task():
    circuit, rows = CIRCUITS["noisy-or"], ROWS.filter(cell=0)
    means = rows.group_by("query").agg(pl.mean("value")).sort("query")["value"].to_numpy()
    fitted = circuit.fit(np.tile(means, (12, 1)), 1 - np.repeat(np.eye(12), 2, axis=1), thorough=True)
    expected = circuit.predict(fitted).reshape(12, 12, 2).mean(axis=2).diagonal()
    found = estimate(rows, DESIGN, Method(resamples=0), int).predictions[0]
    assert found["held_out"].to_numpy() == pytest.approx(expected, abs=1e-6)


def test_the_pseudo_values_of_a_linear_measure_are_those_of_the_units():
    rows = ROWS.filter(cell=0)
    values = rows["value"].to_numpy().reshape(12, 12, 2).mean(axis=2)
    found = jackknife(rows, DESIGN, Method(), int).pseudo_values.filter(cognitive_model="logistic")
    assert found["gap"].to_numpy() == pytest.approx(values[:, 0] - values[:, 1])


def test_without_folds_only_their_interval_is_missing():
    both, whole = (
        estimate(ROWS, DESIGN, Method(resamples=100, resample_folds=flag), int).fits[0]
        for flag in (True, False)
    )
    needing = ["loocv_r2_lo", "loocv_r2_hi", "wins"]
    assert_frame_equal(both.drop(needing), whole.drop(needing), check_exact=True)
    assert whole[needing].null_count().row(0) == (2, 2, 2)


def test_a_cell_depends_on_neither_threads_nor_other_cells():
    together = estimate(ROWS, DESIGN, Method(resamples=700, threads=3), int)
    alone = estimate(ROWS.filter(cell=1), DESIGN, Method(resamples=700, threads=1), int)
    for first, second in zip([together.observed, *together.fits], [alone.observed, *alone.fits], strict=True):
        assert_frame_equal(first.filter(cell=1), second, check_exact=True)


def test_an_error_in_a_measure_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        estimate(ROWS, Design({}, TASKS, {"gap": (0, 1)}, lambda draws: 1 // 0), Method(), int)
