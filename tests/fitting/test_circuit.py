import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.special import expit

from causalrun import InputError
from causalrun.fitting import MODELS, Circuit, Questions, Role, predict, triples
from tests.fitting import worlds

LINKS = (("A", "C", False), ("B", "C", False), ("C", "D", False), ("B", "D", True))


def ask(target, seen=(), done=(), supposed=()):
    return target, 1, *(tuple(dict(given).items()) for given in (seen, done, supposed))


def drawn(circuit, seed, count=1):
    return np.random.default_rng(seed).uniform(circuit.lower, circuit.upper, (count, len(circuit.lower)))


def named(circuit, values):
    return dict(zip(circuit.parameters, values[0], strict=True))


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("certain", [0, 0.4])
def test_all_three_rungs_equal_a_sum_over_every_coin(seed, certain):
    questions = worlds.random_questions(seed, 3 + seed % 4, 2 + seed % 6, 18)
    circuit = questions.circuit("noisy-or-free")
    values = drawn(circuit, seed)
    values = np.where(np.random.default_rng([seed, 1]).random(values.shape) < certain, values.round(), values)
    expected = worlds.by_coins(questions, named(circuit, values))
    assert circuit.predict(values, impossible="nan")[0] == pytest.approx(expected, abs=1e-12, nan_ok=True)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("model", ["logistic-free", "table"])
def test_logistic_and_table_models_imagine_with_one_draw_for_each_variable(model, seed):
    questions = worlds.random_questions(seed, 3 + seed % 3, 2 + seed % 6, 18)
    circuit = questions.circuit(model)
    values = named(circuit, drawn(circuit, seed))

    def chance(name, causes):
        if not causes:
            return values[f"p_{name}"]
        if model == "table":
            return values[f"p_{name}|" + ",".join(f"{cause}={state}" for cause, state in causes.items())]
        makers = [cause for cause in causes if (cause, name, False) in questions.links]
        if name in questions.combine_all and not all(causes[cause] for cause in makers):
            causes = causes | dict.fromkeys(makers, 0)
        return expit(
            values[f"w0_{name}"] + sum(values[f"w_{cause}_{name}"] * on for cause, on in causes.items())
        )

    assert circuit.predict([list(values.values())])[0] == pytest.approx(
        worlds.by_draws(questions, chance), abs=1e-12
    )


@pytest.mark.parametrize("length", [2, 7.3, 200])
def test_the_mutation_sampler_equals_powers_of_its_matrix(length):
    questions = worlds.random_questions(1, 5, 6, 9)
    circuit = questions.circuit("mutation-sampler-free")
    values = drawn(circuit, 0)
    values[0, -1] = length
    assert circuit.predict(values)[0] == pytest.approx(
        worlds.by_chain(questions, named(circuit, values)), abs=1e-10
    )


def test_a_long_chain_comes_close_to_the_norm_on_every_rung():
    questions = worlds.random_questions(2, 4, 4, 12)
    values = dict.fromkeys(questions.circuit().parameters, 0.4)
    sampled = questions.predict("mutation-sampler", **values, chain_length=1000)
    assert sampled == pytest.approx(questions.predict(**values), abs=0.01)


def test_the_order_of_the_variables_changes_no_answer():
    questions = worlds.random_questions(3, 7, 12, 30)
    backwards = Questions(
        questions.variables[::-1], questions.links[::-1], questions.queries, questions.combine_all
    )
    circuit = questions.circuit("noisy-or-free")
    values = named(circuit, drawn(circuit, 0))
    assert backwards.predict("noisy-or-free", **values) == pytest.approx(
        questions.predict("noisy-or-free", **values)
    )


def test_the_largest_network_is_consistent_across_the_rungs():
    dense = worlds.random_questions(0, 12, 51, 0)
    # Supposing what is so changes nothing, and with no facts, imagining is doing.
    queries = [
        *(ask("L", {"A": 1, "K": 0}, supposed=supposed) for supposed in ({"A": 1}, {})),
        *(ask("L", **{rung: {"B": 0}}) for rung in ("supposed", "done")),
    ]
    circuit = Circuit(dense.variables, dense.links, queries, "noisy-or-free")
    found = circuit.predict(drawn(circuit, 0, 3))
    assert found[:, ::2] == pytest.approx(found[:, 1::2], abs=1e-12)


@pytest.mark.parametrize("model", MODELS)
def test_slopes_equal_central_differences(model):
    circuit = worlds.random_questions(4, 4, 4, 9).circuit(model)
    values, steps = drawn(circuit, 1), 1e-6 * np.eye(len(circuit.parameters))
    differences = (circuit.predict(values + steps) - circuit.predict(values - steps)) / 2e-6
    assert circuit.slopes(values)[0] == pytest.approx(differences, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "names"),
    [
        ("noisy-or", "b m p v"),
        ("noisy-or-role", "b m_queried m_other p v"),
        ("noisy-or-cause", "b m_A_C m_B_C m_C_D p v_B_D"),
        ("noisy-or-cause-priors", "b m_A_C m_B_C m_C_D p_A p_B v_B_D"),
        ("noisy-or-free", "b_C b_D m_A_C m_B_C m_C_D p_A p_B v_B_D"),
        ("logistic", "w0 w p w_prevent"),
        ("logistic-free", "w0_C w0_D w_A_C w_B_C w_C_D p_A p_B w_B_D"),
        ("mutation-sampler", "b m p v chain_length"),
        ("bayesian-sampler-cause", "b m_A_C m_B_C m_C_D p v_B_D d"),
    ],
)
def test_parameters_are_named_for_what_they_belong_to(model, names):
    assert Circuit("ABCD", LINKS, [], model).parameters == tuple(names.split())


def test_roles_say_what_each_parameter_stands_for():
    roles = Circuit("ABCD", LINKS, [], "noisy-or-cause").roles
    assert (roles[0], roles[1], roles[-1]) == (
        Role("leak"),
        Role("strength", "C", "A"),
        Role("prevention", "D", "B"),
    )


def test_a_collider_under_other_names_keeps_its_roles():
    queries = [triples.question(task, 2) for task in triples.TASKS]
    circuit, values = (
        Circuit("E21", [("2", "E", False), ("1", "E", False)], queries, "noisy-or-role"),
        [[0.1, 0.9, 0.4, 0.3]],
    )
    assert circuit.predict(values) == pytest.approx(predict(values, model="noisy-or-role"))


@pytest.mark.parametrize("model", ["noisy-or", "noisy-or-free", "logistic-free", "table", "bayesian-sampler"])
@pytest.mark.parametrize("seed", range(3))
def test_fits_are_as_good_as_scipy_from_many_starts(model, seed):
    rungs = ("see", "do", "imagine")[: 3 if model.startswith(("noisy", "bayes")) else 2]
    circuit = worlds.random_questions(seed, 4 + seed, 4 + seed, 36, rungs).circuit(model)
    means = (
        circuit.predict(drawn(circuit, seed, 2)) + np.random.default_rng(0).normal(0, 0.06, (2, 36))
    ).clip(0, 1)
    for row, fitted in zip(means, circuit.fit(means, np.ones_like(means)), strict=True):
        errors = lambda x, row=row: circuit.predict([x])[0] - row  # noqa: E731
        slopes, bounds = lambda x: circuit.slopes([x])[0].T, (circuit.lower, circuit.upper)
        theirs = min(
            least_squares(errors, start, slopes, bounds, max_nfev=60).cost for start in drawn(circuit, 9, 3)
        )
        assert np.mean(errors(fitted) ** 2) < 2 * theirs / 36 + 1e-6


@pytest.mark.parametrize(
    ("queries", "weights", "expected"),
    [
        ([ask("B", {"A": 0}), ask("B", {"A": 1}), ask("A")], None, ()),
        ([ask("B", {"A": 0}), ask("B", {"A": 1}), ask("A")], [0, 1, 1], ("b", "m")),
        ([ask("B", done={"A": 0}), ask("B", done={"A": 1})], None, ("p",)),
        ([ask("B"), ask("A", done={"B": 1})], None, ("b", "m")),
        ([], None, ("b", "m", "p")),
    ],
)
def test_parameters_that_the_queries_cannot_settle_are_named(queries, weights, expected):
    assert Circuit("AB", [("A", "B", False)], queries).unidentified(weights) == expected


def test_impossible_evidence_is_named_and_spoils_no_other_answer():
    circuit = Circuit("AB", [("A", "B", False)], [ask("B", {"A": 1}), ask("B", done={"A": 1})])
    with pytest.raises(InputError, match=r"evidence is impossible under values\[1\]"):
        circuit.predict([[0, 1, 0.5], [0, 1, 0]])
    assert circuit.predict([[0, 1, 0]], impossible="nan")[0] == pytest.approx([np.nan, 1], nan_ok=True)


STAR = [(cause, "H", False) for cause in "ABCDEFG"]
DENSE = worlds.random_questions(0, 12, 51, 1)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: Circuit("AB", [("A", "B", False), ("B", "A", True)], []), "cycle, . -> . -> ."),
        (lambda: Circuit("AB", [("A", "X", False)], []), 'no variable "X"'),
        (lambda: Circuit("AB", [], [ask("A", {"X": 1})]), 'no variable "X"'),
        (lambda: Circuit("AB", [], [ask("A", {"B": 2})]), "Give 0 or 1"),
        (lambda: Circuit("AB", [], [("A", 1, (), (("B", 0), ("B", 1)), ())]), "both 0 and 1"),
        (lambda: Circuit("ABCDEFGHIJKLM", [], []), "found 13"),
        (lambda: Circuit("ABCDEFGH", STAR, []), "at most 6"),
        (lambda: Circuit("ABCDEFGHI", [], [], "mutation-sampler"), "at most 8 variables"),
        (lambda: Circuit("ABCDEFG", [], [ask("A")], "mutation-sampler").fit([[0.5]], [[1]]), "at most 6 var"),
        (lambda: Circuit("AB", [], [], "noisy_or"), 'Did you mean "noisy-or"'),
        (
            lambda: Circuit(
                ["A", "A_B", "B_C", "C"], [("A", "B_C", False), ("A_B", "C", False)], [], "noisy-or-free"
            ),
            "m_A_B_C",
        ),
        (lambda: Circuit("A", [], [ask("A")]).predict([[1.5]]), r"values\[0, 0\] is 1.5. Give p from 0 to 1"),
        (lambda: Circuit("A", [], [ask("A")]).predict([[np.nan]]), r"values\[0, 0\] is nan"),
        (lambda: Circuit("A", [], []).fit([[]], [[]]), "none to fit"),
        (lambda: Circuit("AB", [], [ask("A", {"B": 1}, {"B": 0})]).fit([[0.5]], [[1]]), "contradicts itself"),
        (lambda: DENSE.circuit("table").fit([[0.5]], [[1]]), "at most 128"),
    ],
)
def test_bad_input_is_named(act, message):
    with pytest.raises(InputError, match=message):
        act()
