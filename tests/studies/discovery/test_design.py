import pytest

from causalrun.core.errors import InputError
from causalrun.core.settings import check
from causalrun.design import crossing
from causalrun.studies.discovery.design import Design


def prompts(**settings):
    design = check(Design, settings, "config")
    found = {item.id: item.prompt for item in crossing.items(design, 0)}
    assert len(found) == crossing.count(design)
    assert Design.model_validate(design.model_dump(mode="json")).model_dump() == design.model_dump()
    return found


def test_the_classic_graphs_take_330_prompts_and_synonyms_change_none():
    bare, full = prompts(synonyms=False), prompts()
    assert (len(bare), len(full)) == (330, 330 + 7 * 6 * 5)
    assert bare.items() <= full.items()


def test_verbs_agree_with_the_first_variable():
    found = prompts()
    assert found["recovery/preconditions/treatment/causes"].startswith(
        "Are preconditions a cause of treatment?"
    )
    assert found["recovery/treatment/preconditions/influences"].startswith("Does treatment have")
    assert found["health/eating habits/age/related"].startswith("Are eating habits causally related to age?")


def test_a_graph_of_ones_own():
    graph = {
        "name": "g",
        "edges": ["a/b->{c}", ["a", "b/{c}"]],
        "variables": ["a/b", "{c}", "a", "b/{c}", "e"],
    }
    found = prompts(graphs=graph, wordings="causes")
    assert len(found) == 20
    assert found["g/e/{c}/causes"].startswith("Is e a cause of {c}?")


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("helth", 'Did you mean "health"'),
        ({"edges": ["a -> b", "b -> c", "c -> a"]}, "cycle .*c -> a"),
        ({"edges": ["a -> b", "b -> b"]}, "cycle b -> b"),
        ({"edges": ["a -> b -> c"]}, "not one edge"),
        ({"edges": ["a <-> b"]}, "not one edge"),
        ({"edges": ["rain -> mud", "Rain -> floods"]}, '"rain" and "Rain"'),
        ({"edges": ["rain -> mud"], "variables": ["rain", "mudd"]}, 'Did you mean "mudd"'),
        ({"edges": ["a -> b"], "synonyms": {"a": "b"}}, "same name"),
        ({"edges": ["a -> b"], "plural": ["c"]}, '"c" is not one of'),
        ({"edges": [f"a -> b{n}" for n in range(200)]}, "201 variables"),
        ({"edges": ["a -> b"], "name": "cancer"}, "own name"),
    ],
)
def test_refusals(graph, message):
    with pytest.raises(InputError, match=message):
        prompts(graphs=["cancer", graph if isinstance(graph, str) else {"name": "g"} | graph])
