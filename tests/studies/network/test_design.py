import hashlib
import json
from collections import Counter

import pytest

from causalrun.core.errors import InputError
from causalrun.core.settings import check
from causalrun.design import crossing
from causalrun.networks import Network
from causalrun.studies.network.design import Design

GARDEN = {
    "name": "garden",
    "introduction": "Gardeners compare beds.",
    "case": "bed",
    "cases": "beds",
    "variables": {
        "watering": {"poles": "heavy", "base_rate": 0.5},
        "spray": {"poles": "copper", "absent": "no", "base_rate": 0.25},
        "mould": {"poles": "grey", "absent": "no", "base_rate": 0.2},
    },
    "links": [
        {"cause": "watering", "effect": "mould", "strength": 0.75},
        {"cause": "spray", "effect": "mould", "kind": "prevents", "strength": 0.8},
    ],
}
SEE, DO, IMAGINE = (
    "P(mould | watering=0)",
    "P(mould | do(watering=0))",
    "P(mould[watering=0] | watering=1, mould=1)",
)


def design(**keys):
    return check(Design, keys, "config.yaml")


def items(seed=0, **keys):
    made = design(**keys)
    count = crossing.count(made)
    found = list(crossing.items(made, seed))
    assert len({item.id for item in found}) == len(found) == count
    assert all(item.facts.keys() == crossing.codebook(made).columns.keys() for item in found[:1])
    return found


def test_the_default_design():
    found = items()
    assert len({item.prompt for item in found}) == 400
    assert Counter(item.facts["rung"] for item in found) == {"see": 200, "do": 100, "imagine": 100}
    for item in found:
        numbered = item.facts["domain"].endswith("-numbers")
        assert ("%" in item.prompt) == (item.facts["truth"] is not None) == numbered
    assert [item.facts["query"] for item in found[:40]] == [item.facts["query"] for item in found[40:80]]
    assert list(design().cautions(0)) == []


def test_prompts_stay_as_they_were():
    """A changed prompt makes users buy its replies again. Change this digest only on purpose."""
    conditions = {"content": ["story", "abstract"], "other_causes": ["some", "none", "unstated"]}
    text = "".join(item.id + item.prompt for item in items(conditions=conditions))
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "292e276e7dfe8497"


def test_each_rung_has_its_own_words_and_its_truth():
    see, do, imagine = items(stories=[GARDEN], queries=[SEE, "p(Mould|do(watering = 0))", IMAGINE])
    assert [item.facts["query"] for item in (see, do, imagine)] == [SEE, DO, IMAGINE]
    # The spray stops a fifth of all mould. Of the mould in watered beds, the leak gives 0.2 in 0.8.
    assert [item.facts["truth"] for item in (see, do, imagine)] == [16, 16, 25]
    assert "No one has intervened. You observe that this bed has normal watering." in see.prompt
    assert "intervenes so that this bed has normal watering" in do.prompt
    assert "observe" not in do.prompt
    assert "has heavy watering and grey mould. Now imagine" in imagine.prompt
    assert "same bed had normal watering" in imagine.prompt
    assert "Copper spray prevents grey mould. This link takes effect in 80%" in see.prompt


def test_other_causes_change_the_words_and_the_truth():
    some, none, unstated = items(
        stories=[GARDEN], queries=SEE, factors={"other_causes": ["some", "none", "unstated"]}
    )
    assert [item.facts["truth"] for item in (some, none, unstated)] == [16, 0, 16]
    assert "can also bring about grey mould" in some.prompt
    assert "Nothing but these links can bring about grey mould" in none.prompt
    assert "20%" not in none.prompt
    assert "can also" not in unstated.prompt
    assert "Nothing but" not in unstated.prompt


def test_truth_needs_only_the_numbers_that_matter():
    story = GARDEN | {"links": [{"cause": "watering", "effect": "mould"}, GARDEN["links"][1]]}
    keys = {"stories": [story], "queries": [SEE, IMAGINE]}
    assert [item.facts["truth"] for item in items(**keys)] == [16, None]
    assert (
        "1 of its 2 queries have no `truth`, since it does not state m_watering_mould"
        in list(design(**keys).cautions(0))[-1]
    )


@pytest.mark.parametrize("place", ["story", "variable"])
def test_causes_that_act_only_together(place):
    story = GARDEN | {"links": [link | {"kind": "generates"} for link in GARDEN["links"]]}
    variables = story["variables"] | {"mould": story["variables"]["mould"] | {"combine": "all"}}
    story |= {"combine": "all"} if place == "story" else {"variables": variables}
    queries = ["P(mould | watering=1, spray=0)", "P(mould | watering=1, spray=1)"]
    found = items(stories=[story], queries=queries, conditions={"content": ["story", "abstract"]})
    assert [item.facts["truth"] for item in found] == [20, 68, 20, 68]
    assert all("only together" in item.prompt and "on their own" not in item.prompt for item in found)


def test_chosen_evidence_is_possible_with_and_without_other_causes():
    story = GARDEN | {"variables": GARDEN["variables"] | {"mould": {"poles": "grey", "base_rate": 1}}}
    found = items(stories=[story], conditions={"other_causes": ["some", "none"]})
    assert len(found) > 40
    assert all(0 <= item.facts["truth"] <= 100 for item in found)


def test_any_graph_has_an_abstract_twin():
    graph = "A -> B -> C -> D -> E -> F -> G -> H -> I -> J -> K -> L, A -| L"
    keys = {"conditions": {"content": "abstract", "load": "overloaded"}, "queries": {"do": 2}}
    for item in items(stories=graph, **keys):
        assert Network(item.facts["graph"]) == Network(graph)
        assert "twelve properties" in item.prompt
        assert (item.prompt.count(" causes "), item.prompt.count(" prevents ")) == (11, 2)


def test_queries_go_to_the_stories_that_they_are_about():
    found = items(stories=[GARDEN, "diamond"], queries=[DO, "P(buses | roads)"])
    assert [(item.facts["domain"], item.facts["rung"]) for item in found] == [
        ("garden", "do"),
        ("diamond", "see"),
    ]


def test_parameters_that_cannot_be_identified_are_named():
    shared, free = design(stories=[GARDEN], queries=["P(watering)", "P(mould | ~spray, ~watering)"]).cautions(
        0
    )
    assert "cannot identify m, v in the model noisy-or." in shared
    assert "m_watering_mould, p_spray, v_spray_mould" in free


@pytest.mark.parametrize("queries", [None, [DO], {"see": 3}])
def test_the_recorded_design_gives_the_same_items(queries):
    made = design(stories=[GARDEN, "watering -> mould"], queries=queries)
    again = design(**json.loads(json.dumps(made.model_dump(mode="json", exclude_defaults=True))))
    assert list(again.items(0)) == list(made.items(0))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"queries": "P(mold | spray)"}, 'no variable is "mold". Did you mean "mould"'),
        ({"queries": ["P(mould | spray=1", "watering=0)"]}, "Put each query in quotes"),
        ({"queries": [SEE, "P(mould | ~watering)"]}, "listed twice"),
        ({"queries": []}, "queries"),
        ({"queries": {"imagin": 3}}, 'Did you mean "imagine"'),
        ({"queries": {"see": 0}}, "no queries"),
        ({"queries": {"do": 150}}, r'queries.do: story "garden" has only \d+'),
        ({"queries": {"see": 201}}, "200"),
        (
            {"queries": SEE, "stories": [GARDEN, "diamond"]},
            'no query is about the variables of story "diamond"',
        ),
        ({"stories": "A -> B -> A"}, "cycle: A -> B -> A"),
        (
            {"queries": "P(spray | mould, ~watering)", "conditions": {"other_causes": "none"}},
            "when there are no other causes: the evidence in .* is impossible",
        ),
        (
            {"queries": SEE, "stories": [GARDEN | {"wording": {"intervention": "Give it {set}."}}]},
            "wording.intervention reaches no prompt",
        ),
    ],
)
def test_mistakes(keys, message):
    with pytest.raises(InputError, match=message):
        items(**{"stories": [GARDEN]} | keys)
