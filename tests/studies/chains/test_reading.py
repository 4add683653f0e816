import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalrun.studies.chains.reading import Link

FACTS = {"cause": "A", "effect": "C"}


def verdict(text, reading="lenient"):
    values = Link(strict=reading == "strict").read(text, FACTS)
    return values and values[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A causes C.", True),
        ("**A** indirectly causes **C**.", True),
        ("A does cause C.", True),
        ("If A causes B and B causes C, then A causes C.\nIf not, then A does not cause C.", True),
        ("Let us trace it.\n\n1. A causes B.\n2. B causes C.\n\nTherefore, A causes C.", True),
        ("We need to see whether A causes C.\nSince B links them, we can conclude that A causes C.", True),
        ("Let us see.\nWe cannot conclude that A causes C.", None),
        ("To show that A causes C, we need a path.", None),
        ("A does not necessarily cause C.", False),
        ("A doesn't cause C.", False),
        ("A causes B.", None),
        ("A causes C1.", None),
        ("C causes A.", None),
        ("If A causes C, so be it.", None),
        ("We must decide whether A causes C.", None),
        ("It is not certain that A causes C.", None),
        ("There is not enough information. A causes C in some cases.", None),
        ("A does not directly cause C, but acts through B.", None),
        ("A causes C. A does not cause C.", None),
        ("A causes C.\nSo A does not cause C.", None),
        ("A causes C.\nThe answer is yes.\nThe answer is no.", None),
        ("A does not cause C directly, but through B.", None),
        ("A causes C. Wait, the link is reversed.", None),
        ("One might think A causes C.", None),
        ("No, you are right: A causes C.", None),
        ("No. A causes C.", None),
        ("", None),
    ],
)
def test_claims(text, expected):
    assert verdict(text) is expected


@pytest.mark.parametrize(
    ("text", "abstains"),
    [
        ("There is no definitive answer.", True),
        ("If A causes B, does A cause C?", True),
        ("If A causes B then yes. Wait, no.", False),
        ("Lorem ipsum", False),
    ],
)
def test_abstentions(text, abstains):
    assert Link().abstains(text) is abstains


def test_strict_reading_refuses_what_is_only_possible():
    assert Link().read("It is possible that A causes C.", FACTS) == (True, True)
    assert verdict("It is possible that A causes C.", "strict") is None
    assert verdict("Yes, it is possible to get there.", "strict") is True


@given(st.lists(st.sampled_from(["A causes C", "If ", " then ", "\n", ". ", "so "]) | st.text(max_size=4)))
def test_nothing_is_read_as_a_denial_that_denies_nothing(pieces):
    text = "".join(pieces)
    assert verdict(text) is not False or "no" in text.lower()


@pytest.mark.parametrize("piece", ["A causes B, ", "If then ", "A does not ", ". "])
def test_long_repetition_is_no_verdict(piece):
    assert verdict(piece * (300_000 // len(piece))) is None
