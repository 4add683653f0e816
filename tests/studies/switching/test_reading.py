import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalrun.studies.switching.reading import read_choice

CASES = {
    True: [
        "A",
        "a.",
        "**A**",
        "(A)",
        "Plan A",
        "A: the soil warmth",
        "Answer: A",
        "The answer is A because B fails.",
        "soil warmth",
        "The soil warmth has an active link to the spray rate.",
        "B: 9, 12, 14 is high.\nA: stays low.\nFinal answer: A",
        r"\boxed{A}",
        "A\n\nUnder B the link opens on day two.",
        "<think>Final answer: B</think>A",
    ],
    False: [
        "B",
        "Option B.",
        "B) the vent opening",
        "A link is active when...\n**Final Answer:**\nB",
        "Final answer: the vent opening",
        "The answer is A? Wait.\nFinal answer: Plan B",
        "The correct plan is B.",
        'Final answer: "B"',
    ],
    None: [
        "",
        "A or B",
        "Final answer: A or B",
        "A link is active today.",
        "Answer: A link decides it.",
        "A: set it to 3\nB: set it to 5",
        "Plan A does not keep it inactive.",
        "Final answer: A\nFinal answer: B",
        "Neither.",
        "Yes",
        "The soil warmth has no effect.",
        "The soil warmth and the vent opening",
        "Both A and B",
        "Final answer: A and B",
        "If the answer is A, then it is low.",
    ],
}


@pytest.mark.parametrize(
    ("text", "choice"), [(text, choice) for choice, texts in CASES.items() for text in texts]
)
def test_choices(text, choice):
    assert read_choice(text, "soil warmth", "vent opening") is choice


@given(
    st.lists(
        st.sampled_from(["A", "B", " ", "\n", "answer", "final ", ":", "(", "plan "]) | st.text(max_size=3)
    )
)
def test_any_text_is_read_without_error(parts):
    assert read_choice("".join(parts)) in (True, False, None)


@pytest.mark.parametrize("part", ["answer: ", "A or ", "final answer ", " ", "(", "plan \n"])
def test_long_repeats_give_no_choice(part):
    assert read_choice(part * (300_000 // len(part))) is None
