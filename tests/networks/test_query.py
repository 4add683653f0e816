import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalrun import InputError
from causalrun.networks import CONFUSIONS, Network, Query

NET = Network("A -> C, B -> C, C -> D, B -| D")


@pytest.mark.parametrize(
    ("typed", "canonical", "rung"),
    [
        ("P(D)", "P(D)", "see"),
        ("P(D|B=0,A=1)", "P(D | A=1, B=0)", "see"),
        (" pr( d = 1 ∣ a & ¬b ) ", "P(D | A=1, B=0)", "see"),
        ("P(~D | A=true; B==No)", "P(D=0 | A=1, B=0)", "see"),
        ("P(D | A=1, do(B=0))", "P(D | do(B=0), A=1)", "do"),
        ("P(D | DO (B=0), do(A))", "P(D | do(A=1, B=0))", "do"),
        ("P(D[B=0] | D=1, B=1)", "P(D[B=0] | B=1, D=1)", "imagine"),
        ("P(D_{B=0} = 0 | D)", "P(D[B=0]=0 | D=1)", "imagine"),
        ("P(D[do(B=0)] | do(A=1), C=0)", "P(D[B=0] | do(A=1), C=0)", "imagine"),
    ],
)
def test_spellings(typed, canonical, rung):
    query = NET.query(typed)
    assert (str(query), query.rung) == (canonical, rung)
    assert NET.query(canonical) == query


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("", 'expected "P\\(", but found the end'),
        ("D | A=1", 'expected "P\\(", but found "D"'),
        ("P(D | A=1", 'expected "\\)", but found the end'),
        ("P(D | A=2)", '1 for present or 0 for absent, but found "2"'),
        ("P(D | A=1 B=0)", 'found "1 B"'),
        ("P(D | A!=1)", 'found "!"'),
        ("P(D | )", "expected a variable"),
        ("P(D, C | A=1)", 'found ","'),
        ("P(D | see(A=1))", 'expected "do\\("'),
        ("P(D | A=1) + 1", "expected the end"),
        ("P(D | Z=1)", 'no variable is "Z"'),
        ("P(D | A=1, a=0)", 'impossible, since "A" is both 0 and 1'),
        ("P(D | do(A=1), A=0)", "impossible"),
        ("P(D | A=1, A=1)", "given twice"),
        ("P(D | D=1)", "which it asks about"),
        ("P(D[D=0] | A=1)", "which it asks about"),
        ("P(D | " + "A=1, " * 20_000 + ")", "limit"),
        (Query("D", seen=(("A", 2),)), 'the state of "A" is 2'),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(typed, message):
    with pytest.raises(InputError, match=message):
        NET.query(typed)


def test_rival_readings():
    def rivals(text):
        return {name: str(rival) for name, rival in NET.rivals(text).items()}

    assert rivals("P(D | A=1)") == {}
    assert rivals("P(D | do(B=0), A=1)") == {"do_as_see": "P(D | A=1, B=0)"}
    assert rivals("P(D[B=0] | B=1, D=1)") == {"imagine_as_do": "P(D | do(B=0))", "backtracking": "P(D | B=0)"}
    assert rivals("P(D[B=0] | do(A=1, B=1), D=1)") == {
        "imagine_as_do": "P(D | do(A=1, B=0))",
        "backtracking": "P(D | do(A=1), B=0)",
    }
    assert set(CONFUSIONS) == {"do_as_see", "imagine_as_do", "backtracking"}


NAMES = st.text('ab -_>|<&,"=()[]{}é', min_size=1, max_size=6).filter(str.strip)


@given(st.lists(NAMES, min_size=3, max_size=3, unique=True))
def test_any_names_survive_being_written(names):
    first, second, third = names
    net = Network([(first, second), (second, third, True)])
    assert Network(str(net)) == net
    for query in Query(third, 0, ((first, 1),), ((second, 0),)), Query(third, supposed=((first, 0),)):
        assert net.query(str(query)) == query
