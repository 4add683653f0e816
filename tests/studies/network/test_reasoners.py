from random import Random

import pytest

import causalrun
from causalrun.design.reasoners import varied
from causalrun.studies.network.reasoners import REASONERS
from tests.studies.network.test_design import GARDEN, IMAGINE, items

QUERIES = ["P(watering | do(mould=1))", IMAGINE, "P(watering[mould=0] | watering=1, mould=1)"]


def ratings(model, story=GARDEN, queries=QUERIES, **parameters):
    agent = varied(REASONERS[model], {"noise": 0, **parameters})
    return [float(agent.answer(item, Random(0), None)) for item in items(stories=[story], queries=queries)]


@pytest.mark.parametrize(
    ("model", "parameters", "expected"),
    [
        ("normative", {}, [50, 25, 100]),
        ("do-as-see", {}, [80, 25, 100]),
        ("do-as-see", {"do_as_see": 0.5}, [65, 25, 100]),
        ("imagine-as-do", {}, [50, 16, 50]),
        ("backtracking", {}, [50, 16, 30]),
        ("normative", {"imagine_as_do": 0.2, "backtracking": 0.5}, [50, 18.7, 55]),
        ("normative", {"use_numbers": False, "p": 0.3, "b": 0.5, "m": 0.5}, [30, 66.67, 100]),
    ],
)
def test_known_values(model, parameters, expected):
    assert ratings(model, **parameters) == pytest.approx(expected)


def test_its_own_values_stand_in_for_numbers_that_are_not_stated():
    assert ratings("normative", "A -> C, B -| C", ["P(C | A, B)"], b=0.5, m=0.5, v=0.2) == [60]


def test_the_biased_agent_violates_the_markov_condition():
    present, absent = ratings("biased", queries=["P(watering | spray=1)", "P(watering | spray=0)"])
    assert present > absent + 3


def test_weights_above_one_are_refused():
    with pytest.raises(ValueError, match="more than 1"):
        ratings("backtracking", imagine_as_do=0.1)


def test_a_known_effect_of_a_factor(tmp_path):
    parameters = {"noise": 0, "when": {"world": {"open": {"b": 0.5}}}}
    config = {
        "study": "network",
        "stories": "A -> B",
        "queries": "P(B | A=0)",
        "factors": {"world": {"closed": "Little else matters.", "open": "Much else matters."}},
        "system": "{world}",
        "agents": [{"provider": "simulated", "model": "normative", "parameters": parameters}],
    }
    judgments = causalrun.batch(config, out=tmp_path, analysis=False, quiet=True).judgments
    assert dict(judgments["world", "judgment"].rows()) == {"closed": 20, "open": 50}


def test_a_network_too_large_for_the_sampler_is_refused_at_once():
    agents = [{"provider": "simulated", "model": "biased"}]
    with pytest.raises(causalrun.InputError, match=r"agents\[0\]: the mutation sampler takes at most 8"):
        causalrun.prompts({"study": "network", "stories": " -> ".join("ABCDEFGHI"), "agents": agents})
