import numpy as np
import pytest

from causalrun.core.errors import InputError
from causalrun.metacausal import Model, attribute, lmcd, meta_variables

BAD = [
    ({"x": 1, "y": lambda xx: xx}, {}, 'equation of "y" names "xx".*Did you mean "x"'),
    ({"x": lambda y: y, "y": lambda x: x}, {}, "cycle within one step: x → y → x"),
    ({"x": lambda x: x}, {}, 'Have "x" read "x_prev"'),
    ({"x": lambda: np.zeros(7)}, {}, r'"x" gave the shape \(7,\)'),
    ({"x": lambda t: t[:, None]}, {}, r'"x" gave the shape \(3, 1\)'),
    ({"x": lambda t: np.log(t - 1)}, {}, '"x" gave NaN'),
    ({"x": lambda t: 1 / t}, {}, '"x" gave infinity'),
    ({"x": lambda: None}, {}, '"x" gave object'),
    ({"x": lambda x_prev: x_prev}, {}, 'Add "x" to `initial`'),
    ({"t": 1}, {}, '"t" is reserved'),
    ({}, {}, "no equations"),
    ({"x": lambda e: e}, {"noise": {"e": lambda rng, size: [np.nan] * size}}, 'noise "e" gave NaN'),
    ({"x": 1}, {"levels": {"y": (0, 1)}}, '`levels` names "y"'),
    ({"x": 1}, {"identify": {("x", "z"): 1}}, 'names "z"'),
    ({"x": 1, "y": 1}, {"identify": {("x", "y"): 0.5}}, "A type is a whole number"),
    ({"x": 1, "y": 1}, {"identify": {("x", "y"): 300}}, "A type is a whole number"),
    ({"x": 1, "y": 1}, {"identify": {("x", "y"): "sign"}}, 'does not read "x"'),
    ({"x": 1, "y": lambda x: x}, {"identify": "signed"}, 'Did you mean "sign"'),
]


@pytest.mark.parametrize(("equations", "settings", "message"), BAD)
def test_bad_models_name_the_variable(equations, settings, message):
    with pytest.raises(InputError, match=message):
        model = Model(equations, **settings)
        model.types(model.simulate(3, 2))


def test_missing_values_are_named():
    with pytest.raises(InputError, match='needs "x"'):
        lmcd(Model({"x": lambda x_prev: x_prev}), {"x_prev": [1, 2]})


@pytest.mark.parametrize(
    ("equation", "signs"),
    [
        (lambda x: np.maximum(x, 0), [0, 0, 0, 1, 1]),
        (lambda x: np.minimum(-x, 0), [0, 0, 0, -1, -1]),
        (lambda x: x**2, [-1, -1, 0, 1, 1]),
        (lambda x: x > 0, [0, 0, 0, 0, 0]),
        (lambda x: 1e-15 * x, [1, 1, 1, 1, 1]),
    ],
)
def test_the_default_rule_is_the_derivative(equation, signs):
    values, equations = {"x": [-1e9, -0.01, 0, 0.01, 1e9]}, {"x": 0, "y": equation}
    assert Model(equations, identify="sign").types(values)[:, 0, 1].tolist() == signs
    assert Model(equations).types(values)[:, 0, 1].tolist() == np.abs(signs).tolist()


def test_a_discrete_parent_is_tried_at_its_other_values():
    model = Model({"x": 0, "y": lambda x: x == 1}, levels={"x": (0, 1, 2)}, identify="sign")
    assert model.types({"x": [0, 1, 2]})[:, 0, 1].tolist() == [1, 2, -1]


def test_truth_values_add_up_as_numbers():
    model = Model({"a": True, "b": True, "sum": lambda a, b: a + b})
    assert model.simulate(1, 1)["sum"].item() == 2


def test_lagged_edges_double_the_matrix_and_an_intervention_cuts_them():
    model = Model({"x": lambda x_prev: x_prev / 2, "y": lambda x: x}, initial={"x": 8})
    run = model.simulate(1, 3)
    assert run["y"].to_list() == [4, 2, 1] and model.nodes == ("x", "y", "x_prev", "y_prev")
    assert np.argwhere(model.states(run)[0].matrix).tolist() == [[0, 1], [2, 0]]
    assert np.argwhere(model.do(x=1).types(run)[0]).tolist() == [[0, 1]]
    assert model.do(x=1).types(run).shape == (3, 4, 4)


def test_an_intervention_cuts_written_edges_too():
    model = Model({"x": 0, "y": lambda x: x}, identify={("x", "y"): 1})
    assert model.types({"x": 1}).any() and not model.do(y=3).types({"x": 1}).any()


CHAIN = Model(
    {
        "a": 1,
        "gate": 1,
        "other": 1,
        "b": lambda a, gate: a * (gate > 2),
        "c": lambda b: b,
        "d": lambda a, other: a * other,
    },
    switches=["gate", "other"],
)
GRID = {"gate": range(5), "other": range(5)}


def test_each_witness_differs_in_one_variable_and_holds():
    found = meta_variables(CHAIN, grid=GRID)
    assert list(found) == ["gate", "other"]
    for name, witness in found.items():
        first, second = witness.values
        assert [key for key in first if first[key] != second[key]] == [name]
        types = [
            CHAIN.typers[witness.edge]({k: np.array([v]) for k, v in side.items()}, 1)[0]
            for side in witness.values
        ]
        assert tuple(types) == witness.types and types[0] != types[1]


def test_attribution_follows_only_the_targets_active_edges():
    blame = attribute(CHAIN, CHAIN.do(gate=3).simulate(1, 1), "c", grid=GRID)
    assert (blame.causes, blame.root_causes, list(blame.meta_causes)) == (("a", "b"), ("a",), ["gate"])
    assert attribute(CHAIN, CHAIN.simulate(1, 1), "c", grid=GRID).root_causes == ("b",)
