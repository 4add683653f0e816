import pytest

from causalrun.networks import Network, explaining_away_pairs, markov_pairs


@pytest.mark.parametrize(
    ("links", "query", "expected"),
    [
        ("A -> E, B -> E", "P(A | B=?)", "markov"),
        ("A -> E, B -> E", "P(A | B=?, E=1)", "away"),
        ("A -> E, B -> E", "P(A | B=?, E=0)", None),
        ("A -> E, B -> E", "P(E | B=?, A=0)", None),
        ("A -> E, B -> E", "P(A | do(B=?))", None),
        ("A -> E, B -| E", "P(A | B=?, E=1)", None),
        ("A & B -> E", "P(A | B=?, E=1)", None),
        ("A -> E, B -> E, C -| E", "P(A | B=?, E=1)", "away"),
        ("A -> E, B -> E, E -> F", "P(A | B=?, F=1)", "away"),
        ("A -> E, B -> E, E -| F", "P(A | B=?, F=1)", None),
        ("A <- Y -> B", "P(A | B=?, Y=1)", "markov"),
        ("A <- Y -> B", "P(A | B=?)", None),
        ("A -> M -> B", "P(A | B=?, M=0)", "markov"),
        ("Y -> A -> E, Y -> B -> E", "P(A | B=?, E=1)", None),
        ("Y -> A -> E, Y -> B -> E", "P(A | B=?, E=1, Y=0)", "away"),
    ],
)
def test_pairs(links, query, expected):
    net = Network(links)
    queries = [net.query(query.replace("?", state)) for state in "01"]
    assert markov_pairs(net, queries) == ([(1, 0, "B")] if expected == "markov" else [])
    assert explaining_away_pairs(net, queries) == ([(0, 1, "B")] if expected == "away" else [])


def test_asking_about_absence_turns_a_pair_round():
    net = Network("A <- Y -> B")
    queries = [net.query(f"P(A=0 | Y=1, B={state})") for state in "01"]
    assert markov_pairs(net, queries) == [(0, 1, "B")]
