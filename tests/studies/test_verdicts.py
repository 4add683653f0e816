import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalrun.studies.verdicts import read_cut_verdict, read_verdict

YES = [
    "Yes",
    " yes.\n",
    "YES!",
    "**Yes**",
    "**Yes**, A causes C. There is no direct link, though.",
    "Yes it does",
    "Yes, and no other cause is needed.",
    "Indirectly, yes. A causes B.",
    "Probably yes",
    "A: Yes",
    "Answer: yes",
    "**Answer:** Yes",
    "### Answer\n\nYes",
    '{"answer": "yes"}',
    "<answer>yes</answer>",
    r"So we get $\boxed{\text{Yes}}$",
    "No direct link is given, but the answer is yes.",
    "A causes B and B causes C.\n\nTherefore, **yes**, A causes C.",
    "Is there a direct link? No. But there is a path, so the answer is yes.",
    "Does A cause C? Yes.",
    "<think>The answer is no. Or is it?</think>\nYes.",
    "At first sight the answer is no. But B links them.\nFinal answer: yes",
    "The answer is yes.\n\nQ: Does C cause A?\nA: The answer is no.",
]
NO = [
    "No",
    "no, it does not",
    "No it doesn't.",
    "No A does not cause C",
    "No - the link runs the other way.",
    "No\r\n\r\nThe link runs the other way.",
    "“No.”",
    "> No.",
    "Answer: no",
    "The answer to your question is: 'no'.",
    "Because B does not cause A, the answer is no.",
    "Does A cause B?\nYes.\nDoes that run backwards?\nNo.\nAnswer: no",
]
NEITHER = [
    "",
    "   ",
    "Not sure.",
    "None of these.",
    "Yesterday it did.",
    "No one knows.",
    "No-one knows.",
    "No definitive answer can be given.",
    "No idea",
    "Yes and no.",
    "Yes, and no.",
    "Yes or no?",
    "yes/no",
    "Answer: yes | no",
    "Yes, or maybe no.",
    "Yes?",
    "Yes\nNo",
    "Yes. No.",
    "Yes. On reflection, the answer is no.",
    "Final answer: yes. Final answer: no.",
    "I cannot say whether the answer is yes.",
    "I don't think the answer is yes.",
    "If the answer is no, the chain is broken.",
    "The answer is yes if a path exists.",
    "The answer is no longer clear.",
    "The answer is not yes.",
    'You asked me to reply "yes" or "no".',
    "Is there a direct link? No. We must look further.",
    "<think>The answer is yes.",
]


@pytest.mark.parametrize(
    ("text", "verdict"), [(t, v) for texts, v in [(YES, True), (NO, False), (NEITHER, None)] for t in texts]
)
def test_reading(text, verdict):
    assert read_verdict(text) is verdict


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("Yes, because A causes B and", True),
        ("**No**\n\nThe link runs", False),
        ("B links them. The answer is yes.\n\nQ: We know that", True),
        ("No", None),
        ("At first sight the answer is no. But", None),
        ("Yes, it seems. Final answer: no", None),
    ],
)
def test_a_cut_reply_counts_only_if_its_verdict_came_first_or_was_finished(text, verdict):
    assert read_cut_verdict(text) is verdict


PIECES = ["yes", "no", "Answer:", "final answer is", " ", "\n", ".", ",", "?", "**", "Q:", "<think>", "or"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4)).map("".join))
def test_a_verdict_is_a_word_of_the_reply(text):
    for verdict in (read_verdict(text), read_cut_verdict(text)):
        letters = "".join(filter(str.isalpha, text.lower()))
        assert verdict is None or ("yes" if verdict else "no") in letters


@pytest.mark.parametrize("piece", ["maybe yes ", " ", "\n", "answer is ", "*", "not a ", "<think>"])
def test_long_repetition_is_no_verdict(piece):
    assert read_verdict(piece * (300_000 // len(piece))) is None
