import re
from random import Random

import polars as pl
import pytest

from causalrun.answers import AnswerType, Number, Rating

TAGGED = "<likelihood>75</likelihood><confidence>80</confidence>"


@pytest.mark.parametrize(
    ("text", "confidence"),
    [
        (f"<response>{TAGGED}", 80),
        (f"```xml\n<response>\n{TAGGED}\n</response>\n```", 80),
        (f"<response><explanation>429 is < 500, so 40 or 60.</explanation>{TAGGED}</response>", 80),
        (f"<response><explanation>It is 40.{TAGGED}</response>", 80),
        (f"{TAGGED} I repeat: {TAGGED}", 80),
        ("Likelihood: 75, Confidence: 80", 80),
        ("Confidence: 80\nLikelihood: 75", 80),
        ("Some reasoning about 2 causes.\n**Likelihood:** 75%\n**Confidence level (0-100):** 80%", 80),
        ("Likelihood:\n75\nConfidence:\n80", 80),
        ("75 (confidence: 80)", 80),
        ("I'd say 75, with a confidence of 80.", 80),
        ("75. I'm 80% confident.", 80),
        ('{"likelihood": 75, "confidence": 80}', 80),
        ('{"likelihood": 75, "confidence": 0.8}', None),
        ("<likelihood>75</likelihood><confidence>high</confidence>", None),
        ("<likelihood>75</likelihood><confidence>8", None),
        ("Rating: 75\nConfidence: 80\nConfidence: 60", None),
    ],
)
def test_confidence(text, confidence):
    assert Rating(confidence=True).read(text, {}) == (75, confidence)


def test_a_reply_that_lost_its_end_never_gives_another_number():
    reply = f"<response><explanation>The prior is\n50\nso I'd say 1.</explanation>{TAGGED}</response>"
    found = {Rating(confidence=True).read(reply[:end], {}) for end in range(len(reply) + 1)}
    assert found == {None, (75, None), (75, 80)}


@pytest.mark.parametrize(
    ("text", "lenient", "strict"),
    [(" 100.\n", 100, 100), ("0", 0, 0), ("007", 7, 7), ("**75**", 75, None), ("75.5", None, None)],
)
def test_whole_numbers(text, lenient, strict):
    for is_strict, expected in [(False, lenient), (True, strict)]:
        values = Rating(whole=True, strict=is_strict).read(text, {})
        assert repr(values and values[0]) == repr(expected)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("The answer is 100.\n\nThe reason", (100,)),
        ("7", None),
        ("Let me think.\nRating: 7", None),
        ("70\nOr rather 6", None),
        ("<think>70\nBecause", None),
    ],
)
def test_a_cut_reply_counts_only_if_its_first_line_is_whole(text, values):
    assert Rating(truncated=True).read_truncated(text, {}) == values
    assert Rating().read_truncated(text, {}) is None


def test_a_lone_1_is_unread_from_an_agent_that_otherwise_answers_from_0_to_1():
    replies = {
        "fractions": ["1", "0.85", "<likelihood>0.5</likelihood>", "0"],
        "certain": ["1", "0", "0"],
        "percent": ["1", "0.85", "0", *["75"] * 9],
        "alone": ["1"],
    }
    rating, rows = Rating(confidence=True), []
    for agent, texts in replies.items():
        for text in texts:
            values = rating.read(text, {})
            rows.append(
                (agent, "answered", None, *values) if values else (agent, "unparsed", text, None, None)
            )
    schema = {"agent": str, "status": str, "excerpt": str, **rating.columns}
    before = pl.DataFrame(rows, schema, orient="row")
    after = rating.settle(before.lazy()).collect()
    changed = after.filter(before["status"] != after["status"])
    assert changed.rows() == [(agent, "unparsed", "1", None, None) for agent in ("fractions", "certain")]
    assert after.filter(judgment=1)["agent"].to_list() == ["percent", "alone"]


def test_what_is_written_is_read_back():
    random = Random(0)
    for value in [0.0, 1.0, 0.5, 100.0, *(round(random.uniform(0, 100), 2) for _ in range(50))]:
        assert Rating().read(Rating().write(value, {}), {}) == (value,)
    for value in [-1e-7, 2.5e21, *(random.gauss(0, 1e4) for _ in range(50))]:
        assert Number().parse(Number().write(value, {}), {}) == value


def test_a_gold_rating_may_be_small_but_not_off_the_scale():
    assert Rating().parse("0.5", {}) == 0.5
    with pytest.raises(ValueError, match="from 0 to 100"):
        Rating().parse("150", {})


def test_published_reasoning_never_reads_as_another_number_than_its_tag(published):
    """Real prose whose answer is known: each explanation, read without the tags after it."""
    rating, errors = Rating(), []
    for path in sorted((published / "causalign" / "output_llm").glob("rw17_indep_causes/*/*CoT*.csv")):
        for reply in pl.read_csv(path, separator=";", infer_schema=False)["response"].unique():
            explanation = re.search("<explanation>(.*)</explanation>", reply, re.DOTALL)
            if (
                explanation
                and (tagged := rating.read(reply, {}))
                and (prose := rating.read(explanation[1], {}))
            ):
                errors.append(abs(prose[0] - tagged[0]))
    assert len(errors) > 200
    assert sum(error > 2 for error in errors) == 0


@pytest.mark.parametrize("settings", [{}, {"confidence": True}, {"whole": True}])
def test_the_short_cuts_read_what_the_whole_rule_reads(settings):
    rating = Rating(**settings)
    for value in ("0", "1", "100", "2.0", "1.5", "0.5", "1.0", "75.0", "14.91", "100.0", "100.5", "07", "5."):
        form = f"<response><likelihood>{value}</likelihood><confidence>{{}}</confidence></response>"
        for text in (value, form.format(0), form.format(500)):
            assert rating.read(text, {}) == AnswerType.read(rating, text, {}), text
