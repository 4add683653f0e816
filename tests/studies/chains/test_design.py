import re
from collections import Counter

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalrun.core.errors import InputError
from causalrun.core.settings import check
from causalrun.design import crossing
from causalrun.studies.chains.design import Design


def items(seed=0, **settings):
    return list(crossing.items(Design(**settings), seed))


def solve(question):
    """The graph that a question's text describes, and whether a path answers it."""
    graph = nx.DiGraph(re.findall(r"(\w+) causes (\w+)", question))
    cause, effect = re.search(r"Does (\w+) cause (\w+)\?", question).groups()
    return graph, cause in graph and effect in nx.descendants(graph, cause)


@given(st.integers(0, 2**32), st.integers(2, 45))
def test_gold_is_reachability_in_the_prompt(seed, length):
    found = items(seed, lengths=length, items_per_length=16)
    for item in found:
        graph, reachable = solve(item.prompt)
        assert item.facts["gold"] == reachable
        assert len(graph) == length
        assert {item.facts["cause"], item.facts["effect"]} <= set(graph)
    assert sum(item.facts["gold"] for item in found) == 8


def test_the_published_layout_has_fifteen_yeses():
    found = items(layout="published")
    assert [item.facts["gold"] for item in found] == [solve(item.prompt)[1] for item in found]
    assert [index for index, item in enumerate(found) if not item.facts["gold"]] == [3, 4, 5, 10, 12]


def test_worked_examples_are_right_and_share_no_letter_with_the_items():
    for item in items(shots=8, lengths=30, items_per_length=8):
        *examples, question = item.prompt.split("\n\n")
        assert [solve(text)[1] for text in examples] == [text.endswith("yes.") for text in examples]
        assert (len(examples), item.prompt[item.shared :], question[-3:]) == (8, question, "\nA:")
        assert not set("MVWXYZ") & set(solve(question)[0])


def test_nothing_but_the_links_gives_the_answer_away():
    facts = [item.facts for item in items(lengths=8, items_per_length=4000)]
    assert set(Counter((f["gold"], f["shuffled"], f["renamed"]) for f in facts).values()) == {500}
    yes, no = (sum(f["distance"] for f in facts if f["gold"] == gold) / 2000 for gold in (True, False))
    assert yes == pytest.approx(no, abs=0.2)
    assert {f["query"] for f in facts} == {"forward", "backward", "broken", "flipped"}


def test_asking_for_more_changes_no_item():
    more = {
        "layout": ["published", "generated"],
        "lengths": [3, 9, 5],
        "items_per_length": 20,
        "shots": [2, 0],
    }
    many = {item.id: item for item in items(**more)}
    assert len(many) == crossing.count(Design(**more))
    assert all(many[item.id] == item for item in items(lengths=5, items_per_length=6))
    assert any(many[item.id] != item for item in items(seed=1, lengths=5, items_per_length=6))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"items_per_length": 7}, "even number"),
        ({"shots": 9}, "shots"),
        ({"lengths": [1]}, "lengths"),
        ({"layout": "published", "lengths": 4}, "Remove lengths"),
        ({"lengths": 1000, "items_per_length": 100_000}, "over the limit"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(InputError, match=message):
        check(Design, settings, "config")
