from itertools import combinations
from random import Random

import networkx as nx
import pytest

from causalrun import InputError
from causalrun.networks import Network


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("A -> C, B -> C, C -> D, B -| D", "A -> C, B -> C, B -| D, C -> D"),
        ("B->C<-A", "A -> C, B -> C"),
        ("A → B → C;\r\n D ⊣ C\n", "A -> B, D -| C, B -> C"),
        ("soil  nitrogen -> well-being, rain", "soil nitrogen -> well-being, rain"),
        ("B & A -> C, D -| C", "A & B -> C, D -| C"),
        ('"R&D" -> sales', '"R&D" -> sales'),
    ],
)
def test_spellings(typed, canonical):
    assert str(Network(typed)) == canonical
    assert Network(canonical) == Network(typed)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("", "no variables"),
        ("A -> B, B -> C, C -> A", "cycle: A -> B -> C -> A"),
        ("A -> A", "cycle: A -> A"),
        ("A -> B, A -| B", 'two links from "A" to "B"'),
        ("A ->", "expected a variable, but found the end"),
        ("A --> B", 'found "A -"'),
        ("A > B", 'found "A > B"'),
        ("A => B", "expected an arrow or a comma"),
        ("A <-> B", 'found "> B"'),
        ("A -- B", "expected a variable"),
        ("A -> B & C", "joins only causes"),
        ("A & B -> C, D -> C", 'Add "D"'),
        (" -> ".join("ABCDEFGHIJKLM"), "13 variables, and the limit is 12"),
        (", ".join(f"{name} -> Z" for name in "ABCDEFG"), '"Z" has 7 parents, and the limit is 6'),
    ],
)
def test_refusals(typed, message):
    with pytest.raises(InputError, match=message):
        Network(typed)


def test_d_separation_agrees_with_networkx():
    random = Random(0)
    found = set()
    for _ in range(300):
        names = random.sample("ABCDEFG", 7)
        links = [pair for pair in combinations(names, 2) if random.random() < 0.3]
        peer = nx.DiGraph(links)
        peer.add_nodes_from(names)
        one, other, *given = random.sample(names, random.randint(2, 5))
        found.add(expected := nx.is_d_separator(peer, one, other, set(given)))
        assert Network(links, variables=names).separated(one, other, given) == expected
    assert found == {True, False}
