"""The values expected here were derived apart from this code, exactly or in closed form."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from causalrun.metacausal import align, attribute, direct_effect, lmcd, meta_variables, smcate
from causalrun.metacausal.examples import follower, judge, locks, medication, stress, tag


@pytest.mark.parametrize(
    ("internal", "external", "after"),
    [(0.2, 0, 0.004566), (0.5, 0, 0.406407), (0.52, 0, 0.477290), (0.55, 0, 0.584419), (0.3, 0.6, 0.743183)],
)
def test_stress_steps(internal, external, after):
    stepped = stress.model().do(external=external).step({"internal": internal})
    assert stepped["internal"] == pytest.approx([after], abs=5e-7)


@pytest.mark.parametrize(("days", "course"), [(1, [0.406407, 0.149865, 0, 0]), (2, [0.406407, 1, 1, 1])])
def test_two_hard_days_tip_a_rested_person(days, course):
    run = stress.model().do(external=lambda t: t < days).simulate(1, 4)
    assert run["internal"].to_list() == pytest.approx(course, abs=5e-7)


def test_stress_has_three_states_and_one_meta_variable():
    types = stress.model().types({"internal": [0.2, 0.5, 0.52]})
    assert types.tolist() == [[[0, 1], [0, sign]] for sign in (-1, 0, 1)]
    assert list(meta_variables(stress.model())) == ["internal"]


def test_the_followers_policy_is_the_meta_cause_and_no_classical_one():
    model = follower.model(0.3)
    run = model.simulate(50, 5)
    states = model.states(run)
    assert [state["b_position", "a_position"] for state in states] == run["policy"].to_list()
    assert run["policy"].n_unique() == 2
    assert not any(state["a_position", "b_position"] for state in states)
    blame = attribute(model, run.filter(policy=1).head(1), "a_position")
    assert blame.causes == blame.root_causes == ("b_position",)
    assert list(blame.meta_causes) == list(meta_variables(model)) == ["policy"]
    assert attribute(model, run.filter(policy=0).head(1), "a_position").causes == ("a_position_prev",)


def test_opening_one_lock_changes_the_state_but_not_the_door():
    model = locks.model()
    shut, opened = (model.do(upper=upper, lower=0).simulate(1, 1) for upper in (0, 1))
    assert shut["door"].item() == opened["door"].item() == 0
    assert [str(model.states(run)[0]) for run in (shut, opened)] == ["no edges", "lower → door"]
    assert list(meta_variables(model)) == ["upper", "lower"]


@pytest.mark.parametrize("speed", [1, 1.4])
def test_tag_is_read_from_positions_and_switches_at_each_tag(speed):
    model = tag.model(speed)
    game = model.simulate(30, 200)
    types = model.types(game.select("a", "a_prev", "b", "b_prev"))
    a, b = model.nodes.index("a"), model.nodes.index("b")
    assert types[:, b, a].tolist() == game["it"].to_list() == (-types[:, a, b]).tolist()
    assert len(np.unique(types, axis=0)) == 2 and len(np.unique(types != 0, axis=0)) == 1
    touched = (game["a_prev"] - game["b_prev"]).abs() < tag.REACH
    assert touched.sum() > 100 and (touched == (game["it"] != game["it_prev"])).all()


def test_medication_has_a_better_direct_effect_and_worse_dynamics_under_drug_a():
    expected = {
        "A": [[0.4508, 0.0833, 0.4659], [0.2648, 0.0833, 0.6519], [0.0349, 0.0190, 0.9461]],
        "B": [[0.5881, 0.0833, 0.3286], [0.5635, 0.0833, 0.3532], [0.4707, 0.0833, 0.4460]],
    }
    dynamics, effects = {}, {}
    for drug, matrix in expected.items():
        model = medication.model(drug)
        lives = model.simulate(200_000, 10)
        dynamics[drug] = lmcd(model, lives.filter(t=9))
        assert dynamics[drug].states == ("none", "mild", "medicated")
        assert_allclose(dynamics[drug].probabilities, matrix, atol=0.02)
        effects[drug] = [
            direct_effect(model, lives.filter(t=t), "medication", "temperature") for t in range(1, 10)
        ]
    assert np.less(effects["A"], effects["B"]).all()
    assert_allclose([np.mean(effects["A"]), np.mean(effects["B"])], [-2.6465, -0.9844], atol=0.01)
    contrast = smcate(dynamics["A"], dynamics["B"])
    assert_allclose(contrast.effect[:, 2], [-0.137, -0.299, -0.500], atol=0.02)
    assert (contrast.high[:, 2] < 0).all()


def test_the_judges_counts_are_exact():
    eager, reflected = align(*judge.case().strategies.values())
    assert eager.states == ("unbiased", "biased")
    assert eager.counts.tolist() == [[1680, 960], [480, 480]]
    assert reflected.counts.tolist() == [[3600, 0], [0, 0]] and reflected.undefined == ("biased",)
    assert_allclose(eager.exponential(), [[0.756474, 0.243526], [0.334848, 0.665152]], atol=5e-7)
    assert_allclose(smcate(eager, reflected).effect, [[4 / 11, -4 / 11], [np.nan, np.nan]])


def test_the_judge_from_the_model_agrees_with_the_judge_observed():
    model = judge.model("eager")
    days = model.simulate(720, 6)
    assert lmcd(model, days.filter(pl.col("t") < 5)).counts.tolist() == [[1680, 960], [480, 480]]
    assert days["bias"].sum() / 720 == pytest.approx(13 / 6)
    assert list(meta_variables(model)) == ["fatigue", "complexity"]
