"""Every answer type against model-labelled replies, and the laws that hold for all of them."""

import json
from pathlib import Path
from random import Random

import pytest

from causalrun.answers import Choice, Number, Rating, Text, YesNo
from causalrun.studies.chains.reading import Link
from causalrun.studies.switching.reading import Verdict

OPTIONS = ["rain", "the sprinkler", "a burst pipe", "none of the above"]
FACTS = {"cause": "A", "effect": "C", "question": "active"}
READERS = {
    "rating": [Rating(), Rating(confidence=True), Rating(whole=True)],
    "number": [Number()],
    "yes-no": [YesNo(), Link(), Verdict()],
    "choice": [Choice(options=OPTIONS)],
}
EVERY_READER = [reader for readers in READERS.values() for reader in readers]
CASES = [json.loads(line) for line in Path(__file__).with_name("replies.jsonl").read_bytes().splitlines()]


def judgment(reader, text):
    return (reader.read(text, FACTS) or [None])[0]


@pytest.mark.parametrize(("kind", "reader"), [(kind, each) for kind in READERS for each in READERS[kind]])
def test_no_reply_is_misread_and_the_plain_ones_are_read(kind, reader):
    wrong = {}
    for case in (case for case in CASES if case["answer"] == kind):
        found, right = judgment(reader, case["text"]), case["right"]
        may_skip = case["may_skip"] or (reader.columns["judgment"] is int and right and right % 1)
        if found != right and not (may_skip and found is None):
            wrong[case["text"]] = found
    assert not wrong


THINKING = [
    *(f"<{tag}>{{}}</{tag}>" for tag in ("think", "thinking", "thought", "reasoning", "seed:think")),
    *("[THINK]{}[/THINK]", "◁think▷{}◁/think▷", "{}</think>", "<|channel>thought\n{}<channel|>"),
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
]
FORMS = [
    *("{}", "{}.", "**{}**", "Answer: {}", "I'd say {}.", "The answer is {}.", "Final answer: {}"),
    *("\\boxed{{{}}}", '{{"answer": "{}"}}', "<answer>{}</answer>", "Let me see. So the answer is {}."),
]
CORRECTIONS = [
    *("Wait, {}.", "Sorry, I meant {}.", "Correction: {}", "Make that {}.", "{}", "Or {}?", "But {} fits."),
    *("On balance {} is better.", "Besser: {}", "(Looking again, it has to be {}.)", "Answer: {}", "-> {}"),
]
UNKNOWN = ["<scratch>{}</scratch>", "[notes]{}[/notes]", "<|a|>{}<|b|>", "«{}»\n", "((({})))\n"]
VALUES = {"rating": range(2, 101), "number": range(-50, 500), "yes-no": ["Yes", "No"], "choice": "ABCD"}


def drafts(kind, count=400):
    random = Random(kind)
    for _ in range(count):
        draft, final = map(str, random.sample(VALUES[kind], 2))
        yield random, random.choice(READERS[kind]), draft, final


@pytest.mark.parametrize("kind", READERS)
def test_a_draft_in_thinking_changes_nothing(kind):
    for random, reader, draft, final in drafts(kind):
        thinking = random.choice(THINKING).format(random.choice(FORMS).format(draft))
        reply = thinking + random.choice(["", " ", "\n\n"]) + random.choice(FORMS).format(final)
        assert judgment(reader, reply) == judgment(reader, final) is not None, reply
        assert reader.read(thinking, FACTS) is reader.read_truncated(thinking, FACTS | {"style": ""}) is None


@pytest.mark.parametrize("kind", READERS)
def test_a_draft_that_is_corrected_or_in_an_unknown_wrapper_is_never_the_answer(kind):
    for random, reader, draft, final in drafts(kind):
        first = random.choice(FORMS).format(draft)
        for reply in (
            first + random.choice([" ", "\n", "\n\n"]) + random.choice(CORRECTIONS).format(final),
            random.choice(UNKNOWN).format(first) + random.choice(FORMS).format(final),
        ):
            assert judgment(reader, reply) in (None, judgment(reader, final)), reply


PIECES = [
    *("<likelihood>", "</likelihood>", "<confidence>", "<think>", "</think>", "<explanation>", "<a>", "</a>"),
    *(
        "\\boxed{",
        "}",
        '{"a":',
        '"',
        "[",
        "Answer: ",
        "confidence ",
        "I'd say ",
        "0 to 100",
        " or ",
        "%",
        "/",
    ),
    *(
        "**",
        "²",
        "٧",
        "0",
        "1",
        "50",
        ".",
        ". ",
        ",",
        "-",
        ":",
        " ",
        "\n",
        "(",
        ")",
        "e",
        "yes",
        "no",
        "but ",
    ),
    *("A", "rain", "~~", "İ", "\ue001", "out of ", "A causes C"),
]


def test_any_text_is_read_without_an_error():
    random = Random(0)
    for _ in range(1500):
        text = "".join(random.choices(PIECES, k=random.randint(1, 9)))
        for reader in EVERY_READER:
            values = reader.read(text, FACTS)
            assert values is None or isinstance(values[0], reader.columns["judgment"]), text
        assert 0 <= (judgment(READERS["rating"][0], text) or 0) <= 100, text


@pytest.mark.timeout(60)
@pytest.mark.parametrize("piece", PIECES)
def test_a_long_loop_does_not_hide_the_final_answer_or_hang(piece):
    """Quadratic time would run into the timeout."""
    loop = piece * (200_000 // len(piece))
    assert judgment(Rating(), f"{loop}\n\nFinal answer: 75") in (None, 75)
    assert judgment(Text(pattern="Paris"), loop) is None


def test_an_answer_is_read_after_any_length_of_reasoning():
    assert judgment(Rating(), "One cause gives 40. " * 5000 + "\nAnswer: 75") == 75


@pytest.mark.parametrize(
    ("reader", "text", "values"),
    [
        (YesNo(), "Yes, sometimes; other times not.", None),
        (YesNo(), "Yes, provided that B is on.", None),
        (YesNo(), "No, except through B.", None),
        (YesNo(), "Yes, there is no causal link.", None),
        (YesNo(), "Yes, I'm sure.", None),
        (YesNo(), "No, I am not certain.", None),
        (YesNo(), "Yes, you're right.", None),
        (YesNo(), "Yes, I am quite sure. The answer is no.", (False,)),
        (YesNo(), "Yes. I am sure: no.", (False,)),
        (Rating(), "There is a 30% chance that it won't happen.", None),
        (Rating(), "There is a 30% chance given that B is not present.", (30,)),
    ],
)
def test_a_conditional_answer_or_one_to_another_question_is_not_read(reader, text, values):
    assert reader.read(text, {}) == values


@pytest.mark.parametrize(
    "text",
    [
        "No, it's not independent: A causes C",
        "No, they are not unrelated.",
        "No, A really does lead to C.",
        "No. A is a cause of C.",
        "Yes, they are independent.",
    ],
)
def test_a_verdict_on_a_link_is_unread_if_the_reply_goes_on_to_claim_the_opposite(text):
    assert judgment(Link(), text) is None
