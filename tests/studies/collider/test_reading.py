import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalrun.design.stories.wording import INSTRUCTIONS
from causalrun.studies.collider.reading import read_reply

TAGGED = "<likelihood>75</likelihood><confidence>80</confidence>"
SEVENTY_FIVE = [
    *("75", " 75\n", "75.", "75.0", "**75**", "*75*", "`75`", '"75"', "'75'", "(75)", "[75]", "$75$", "75!"),
    *("75%", "75 %", "75 percent", "75/100", "75 / 100", "75 out of 100", "**75%**.", "~75", "About 75."),
    *("```\n75\n```", "# 75", "\\boxed{75}", "The final answer is $\\boxed{75}$", "\\(75\\%\\)", "\ufeff75"),
    "$$\\boxed{75\\%}$$",
    "75<|im_end|>",
    "The effect is present.\n\nAnswer: **75**\n\nThis assumes a prior of 50%.",
    "Likelihood: 75",
    "**Likelihood:** 75",
    "Likelihood (0-100): 75",
    "likelihood = 75",
    "Answer: 75",
    "Final answer:\n\n**75**",
    "Likelihood: 75 (fairly likely)",
    "Likelihood: 75\nExplanation: the base rate is 50% and the cause works 80% of the time.",
    "75\n\nOne cause is absent, so the other rises from a prior of 50.",
    "75. The other cause is absent.",
    "75 - the other cause is not present",
    "75, because the other cause is not present.",
    "75% likely",
    "On a scale from 0 to 100, I'd say 75.",
    "On a scale of 0 to 100, I’d say 75.",
    "On a scale from 0 (certainly not) to 100 (certainly), I would rate this at 75.",
    "On a 0-100 scale: 75",
    "I'd say 75 on a scale of 0 to 100.",
    "Out of 100, I'd say 75.",
    "I would estimate the likelihood to be around 75%.",
    "I'd rate it 75 out of 100.",
    "I think it's 75.",
    "There is a 75% chance that this economy has low interest rates.",
    "The likelihood that high u8jzPde0Ig is present is 75.",
    "The probability of C1 is 75%.",
    "Since the other cause is not present, the likelihood is 75.",
    "My estimate is 75. Let me know if you need more.",
    "Here is my estimate:\n\n**75**\n\nIt reflects the absent cause.",
    "0 means completely unlikely and 100 means completely likely. My answer is 75.",
    "The prior is 50. The effect raises it by 25.\n\n75",
    "The links are:\n1. A causes C.\n2. B causes C.\n\nSo the likelihood is 75.\n\n75",
    "P(A) = 0.5 and P(C|A) = 0.9. Therefore, the likelihood is approximately 75%.",
    "I'd say 40. Wait, the other cause is absent. Final answer: 75",
    "<think>Perhaps 20, or <likelihood>30</likelihood>.</think>\n75",
    '{"likelihood": 75}',
    '```json\n{\n  "reasoning": "The prior is 50.",\n  "likelihood": 75\n}\n```',
    "<answer>75</answer>",
    "<response>75</response>",
    "<likelihood> 75% </likelihood>",
    "<LIKELIHOOD>**75**</LIKELIHOOD>",
    "<response><likelihood>75</likelihood><confidence>8",
    "<response><likelihood>75</likelihood><confidence>high</confidence></response>",
    "The form is <likelihood>NUMBER</likelihood>, so: <likelihood>75</likelihood>",
]
WITH_CONFIDENCE = [
    f"<response>{TAGGED}</response>",
    f"<response>{TAGGED}",
    f"```xml\n<response>\n{TAGGED}\n</response>\n```",
    f"<response><explanation>An error of 429 is < 500, so 40 or 60.</explanation>{TAGGED}</response>",
    f"{TAGGED} I repeat: {TAGGED}",
    "Likelihood: 75 Confidence: 80",
    "Likelihood: 75, Confidence: 80",
    "Confidence: 80\nLikelihood: 75",
    "Some reasoning about 2 causes.\n**Likelihood:** 75%\n**Confidence level:** 80%",
    "Likelihood:\n75\nConfidence:\n80",
    "75 (confidence: 80)",
    "I'd say 75, with a confidence of 80.",
    '{"likelihood": 75, "confidence": 80}',
]
OTHER_NUMBERS = [("0", 0), ("1", 1), ("100", 100), ("0.0", 0), ("66.7", 66.7), ("0.5%", 0.5), ("80.", 80)]
UNREADABLE = [
    *("", " ", "Unknown", "Cannot determine", "150", "100.5", "-5", "−5", "0.85", ".85", "1.0", "1e2", "007"),
    *("40 or 60", "60-70", "60–70%", "60 to 70", "75 80", "75, 80", "75\n80", "66,7", "1,000", "8/10", "2/3"),
    *("<5", ">95", "≥ 90", "5²", "٧٥", "75?", "50/50", "3 in 4", "10:30", "75 or so, maybe 80", "75 ± 10"),
    "0 means completely unlikely and 100 means completely likely.",
    "Rate this on a scale from 0 (certainly not) to 100 (certainly).",
    "0 (certainly not) to 100 (certainly)",
    "0 = certainly not\n100 = certainly",
    "0: completely unlikely\n100: completely likely",
    "0 - certainly not\n100 - certainly",
    "100 means completely likely.",
    "The answer is a number between 0 and 100.",
    "The answer is between 60 and 70.",
    "The likelihood is at least 60.",
    "The likelihood is less than 50.",
    "The likelihood is above 50%.",
    "The likelihood is 60 or more.",
    "The likelihood is not 50.",
    "The likelihood is 60, at most.",
    "I wouldn't say 50.",
    "The likelihood rises by 20%.",
    "It is 20% more likely.",
    "It is 70% unlikely.",
    "There is a 30% chance that the cause is absent.",
    "The prior probability is 50%.",
    "If the cause is present, the probability is 80%.",
    "On a scale of 1 to 10, I'd say 7.",
    "On a scale from 0 to 10:\n7",
    "I'd say 7 out of 10.",
    "I'd say 40. Or I'd say 60.",
    "I'd say 40. Actually, it must be higher.",
    "40 or\n60",
    "Answer: 40\nAnswer: 60",
    "Prior: 50%\nLikelihood: 80%\nPosterior: 67%",
    "The link has a strength of 80%. The probability of the effect is 84%. So the cause is quite likely.",
    "It is probably there. My confidence in this estimate is modest, let's say 60.",
    "So I would put the likelihood a little under the midpoint of 50.",
    "One cause is there. I estimate it at 50. However, the second pushes it up.",
    "The likelihood is 1 - p",
    "There are 2 causes.",
    "Step 1",
    "1. The interest rates are low.",
    "1. Look at the effect.\n2. Look at the cause.\n3.",
    "Confidence: 80",
    "Confidence:\n80",
    "How sure I am:\n80",
    "I am 80% confident.",
    "Likelihood: high\nConfidence: 80",
    "Likelihood: 0.85",
    "Error: 429",
    "Error code:\n42",
    "Error: OpenAI API error: Error code: 429 - retry in 20",
    "I can't give a number from 0 to 100.",
    "<response><likelihood>5",
    "<response><likelihood>5</likeli",
    "<response><explanation>The prior is\n50",
    "<response><confidence>80</confidence></response>",
    "<think>I'd say 75.",
    "<likelihood>0.85</likelihood>",
    "<likelihood>60-70</likelihood>",
    "<likelihood>150</likelihood> 75",
    "<likelihood>40</likelihood><likelihood>60</likelihood>",
    "<likelihood>40</likelihood> No: <likelihood>6",
    "<likelihood>7<b>5</b></likelihood>",
    *INSTRUCTIONS.values(),
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, (75, None)) for text in SEVENTY_FIVE),
        *((text, (75, 80)) for text in WITH_CONFIDENCE),
        *((text, (number, None)) for text, number in OTHER_NUMBERS),
        *((text, None) for text in UNREADABLE),
    ],
)
def test_replies(text, expected):
    assert read_reply(text) == expected


def test_published_reasoning_never_reads_as_another_number_than_its_tag(published):
    """Real prose whose answer is known: each explanation, read without the tags after it."""
    read = 0
    for path in sorted((published / "causalign" / "output_llm").glob("rw17_indep_causes/*/*CoT*.csv")):
        for reply in pl.read_csv(path, separator=";", infer_schema=False)["response"].unique():
            explanation = re.search("<explanation>(.*)</explanation>", reply, re.DOTALL)
            if explanation and (tagged := read_reply(reply)) and (prose := read_reply(explanation[1])):
                assert prose.judgment == pytest.approx(tagged.judgment, abs=1), reply
                read += 1
    assert read > 300


PIECES = [
    *(
        "<likelihood>",
        "</likelihood>",
        "<confidence>",
        "</confidence>",
        "<think>",
        "</think>",
        "\\boxed{",
        "}",
    ),
    *("Likelihood:", "confidence ", "I'd say ", "on a scale from 0 to 100", " or ", "%", "/100", "**", "²"),
    *("0", "1", "7", "50", "100", ".", ". ", ",", "-", ":", " ", "\n", "(", "0 means "),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join))
def test_any_text_gives_a_number_in_range_or_nothing(text):
    assert all(value is None or 0 <= value <= 100 for value in read_reply(text) or ())


@given(st.integers(2, 100), st.integers(0, 100), st.data())
def test_a_cut_off_reply_never_gives_another_number(likelihood, confidence, data):
    reply = (
        f"<response><explanation>The prior is\n50\nso I'd say 1.</explanation>"
        f"<likelihood>{likelihood}</likelihood><confidence>{confidence}</confidence></response>"
    )
    cut = reply[: data.draw(st.integers(0, len(reply)))]
    assert read_reply(cut) in (None, (likelihood, None), (likelihood, confidence))


@pytest.mark.timeout(60)
@pytest.mark.parametrize("piece", [*PIECES, "1a", "a1", "1:\n", "my ", "final ", "1. ", "I'd say 5, ", "a"])
def test_a_long_loop_is_read_to_its_end(piece):
    """Quadratic time on 300 kB would run into the timeout."""
    loop = piece * (300_000 // len(piece))
    assert read_reply(f"{loop} 5 confidence 40 or 100") in (None, (1, None), (5, None))
