import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalrun.studies.strength.reading import read_cut_rating, read_rating

DIGITS = [("75", 75), (" 100.\n", 100), ("0", 0), ("007", 7)]
DECORATED = [
    "**75**",
    "Rating: 75",
    "75/100",
    "75%",
    "<answer>75</answer>",
    r"That gives $\boxed{75}$.",
    "75\n\nOn a scale of 1 to 100, the link is likely.",
    "Somewhere from 60 to 80.\n\n**Final answer:** 75",
    "It is likely. So my rating is 75.",
    "<think>40?</think>75",
]
UNREADABLE = [
    *("", "1.0", "75.5", "101", "-5", "75..", "٧٥", "7*5", "1,000", "9" * 5000, "7/10", "60-70", "40 or 60"),
    *("40\n60", "40\nOr maybe 60.", "about 70", "The highest rating is 100.", "Steps:\n2\nThen think."),
]


@pytest.mark.parametrize(
    ("text", "lenient", "strict"),
    [(t, r, r) for t, r in DIGITS]
    + [(t, 75, None) for t in DECORATED]
    + [(t, None, None) for t in UNREADABLE],
    ids=lambda value: repr(value)[:30],
)
def test_reading(text, lenient, strict):
    assert (read_rating(text, strict=False), read_rating(text, strict=True)) == (lenient, strict)


@given(
    st.lists(
        st.sampled_from(["Rating: ", "\n", ".", "%", "**"]) | st.text("0123456789") | st.text(max_size=3)
    )
)
def test_a_rating_is_on_the_scale(pieces):
    assert read_rating("".join(pieces), strict=False) in (None, *range(101))


@pytest.mark.parametrize("piece", ["0 ", "1", "Rating: ", "1\n2\n", ". "])
def test_long_repetition_is_no_rating(piece):
    assert read_rating(piece * (300_000 // len(piece)), strict=False) is None


@pytest.mark.parametrize(
    ("text", "rating"),
    [
        ("The answer is 100.\n\nThe reason", 100),
        ("7", None),
        ("Let me think.\nRating: 7", None),
        ("70\nOr rather 6", None),
    ],
)
def test_a_cut_reply_counts_only_if_its_first_line_is_whole(text, rating):
    assert read_cut_rating(text) == rating
