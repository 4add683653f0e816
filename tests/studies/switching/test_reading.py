import pytest

from causalrun.studies.switching.reading import Verdict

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
        "B: 9, 12, 14 is high.\nA: stays low.\nFinal answer: A",
        r"\boxed{A}",
        "A\n\nPlan B fails on day two.",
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
    facts = {"question": "decider", "option_a": "soil warmth", "option_b": "vent opening"}
    assert Verdict().read(text, facts) == (None if choice is None else (choice,))


@pytest.mark.parametrize(("question", "written"), [("policy", ["A", "B"]), ("active", ["Yes", "No"])])
def test_each_kind_of_item_is_read_as_it_is_asked(question, written):
    facts = {"question": question, "style": "direct", "option_a": None, "option_b": None}
    assert [Verdict().write(value, facts) for value in (True, False)] == written
    assert [Verdict().read(f"Final answer: {word}", facts) for word in written] == [(True,), (False,)]
    assert Verdict().read_truncated(f"{written[0]}: the link", facts) == (None if "A" in written else (True,))
