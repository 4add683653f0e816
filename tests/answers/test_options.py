from math import log
from string import ascii_uppercase

import polars as pl
import pytest

from causalrun.answers import Choice, Rating, Text, YesNo
from causalrun.core.errors import InputError


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Yes, because A causes B and", (True,)),
        ("**No**\n\nThe link runs", (False,)),
        ("B links them. The answer is yes.\n\nQ: We know that", (True,)),
        ("No", None),
        ("Yes, it seems so, but", None),
        ("At first sight the answer is no. But", None),
        ("Yes, it seems. Final answer: no", None),
        ("<think>Yes, since", None),
    ],
)
def test_a_cut_reply_counts_only_if_its_verdict_came_first_or_was_finished(text, values):
    assert YesNo().read_truncated(text, {}) == values


def test_only_a_reply_that_says_it_cannot_tell_abstains():
    rows = [
        ("unparsed", "There is not enough information.", True),
        ("unparsed", "I can't say.", True),
        ("unparsed", "<think>I can't say.</think>Oui", False),
        ("unparsed", "Yes. Wait, no.", False),
        ("refused", "I cannot answer.", False),
        ("answered", None, False),
    ]
    expected = pl.DataFrame(rows, ["status", "excerpt", "abstained"], orient="row")
    assert YesNo().settle(expected.drop("abstained").lazy()).collect().equals(expected)


@pytest.mark.parametrize(
    ("options", "text", "chosen"),
    [
        (["B", "A"], "Answer: A", "A"),
        (["X", "Y", "Z"], "I'd say Y.", "Y"),
        (["x", "y"], "**y**", "y"),
        (["1", "10", "1.5", "-1"], "Answer: 10.", "10"),
        (["1", "10", "1.5", "-1"], "It is 1.5", "1.5"),
        (["1", "10", "1.5", "-1"], "Answer: -1", "-1"),
        (["1", "10", "1.5", "-1"], "B) 10", "10"),
        (["1", "10", "1.5", "-1"], "Answer: 100", None),
        (["1", "10", "1.5", "-1"], "Answer: 1/2", None),
        (["cat", "cat food", "category"], "Cat food.", "cat food"),
        (["cat", "cat food", "category"], "The answer is cat.", "cat"),
        (["cat", "cat food", "category"], "Cat, or cat food", None),
        (["likely", "not likely"], "Not likely.", "not likely"),
        (["likely", "unlikely"], "Not likely.", None),
        (["Yes", "No, but it could"], "B. No, but it could", "No, but it could"),
        (["C++", "C#", "Rust"], "Answer: C#", "C#"),
        (["$5", "$50"], "**$50**", "$50"),
        (["CO", "Co"], "Co", "Co"),
        (["CO", "Co"], "co.", None),
        (["A causes B", "B causes A"], "Answer: B causes A.", "B causes A"),
        (["A causes B", "B causes A"], "A. A causes B", "A causes B"),
        ([f"item {n}" for n in range(26)], "The answer is Z.", "item 25"),
        ([f"item {n}" for n in range(26)], "I think the answer is I.", "item 8"),
    ],
)
def test_options_that_are_easily_confused(options, text, chosen):
    assert Choice(options=options).read(text, {}) == (chosen and (chosen,))


def test_options_from_facts():
    choice, facts = Choice(facts=["a", "b", "c"]), {"a": "B", "b": "X", "c": None}
    assert choice.options(facts) == ("A", "B")
    assert choice.reminder(facts) == "Reply with A or B and nothing else."
    found = [choice.read(text, facts) for text in ("A", "B", "X", "C", "A. B", "B) X")]
    assert found == [("B",), ("X",), ("X",), None, ("B",), ("X",)]
    assert [choice.write(text, facts) for text in ("B", "X")] == ["A", "B"]


def test_without_letters_a_letter_is_no_answer():
    choice = Choice(options=["cat", "dog"], lettered=False)
    assert choice.options({}) == ("cat", "dog")
    assert (choice.read("B", {}), choice.read("Dog.", {})) == (None, ("dog",))


def test_gold_values():
    assert [YesNo().parse(text, {}) for text in ("Yes", " no", "TRUE", "0")] == [True, False, True, False]
    choice = Choice(options=["cat", "dog"])
    assert [choice.parse(text, {}) for text in ("b", "Cat")] == ["dog", "cat"]
    for answer, remedy in [(YesNo(), "yes or no"), (choice, "cat, dog")]:
        with pytest.raises(ValueError, match=remedy):
            answer.parse("bird", {})


@pytest.mark.parametrize("options", [[], ["one"], ["same", "same"], [*ascii_uppercase, "more"]])
def test_impossible_options_are_refused(options):
    with pytest.raises(InputError, match="2 to 26"):
        Choice(options=options)


def tokens(*texts, at, top):
    """Every other token is certain, so taking the wrong one shows."""
    top = [(token, log(share)) for token, share in top.items()]
    return [(text, top if index == at else [(text, 0.0)]) for index, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("texts", "at"),
    [
        (["Yes"], 0),
        (["**", "Yes", "**", ".", " The", " answer", " is", " yes"], 1),
        (["<think>", "No", ",", " yes", "</think>", "\n\n", "Yes"], 6),
        (['{"', "why", '":"', "no", " doubt", '","', "answer", '":', ' "', "yes", '"}'], 9),
        (["No", " problem", "!", " The", " answer", " is", " no", "."], 6),
        (["<think>", "Yes", "</think>", "\n", "The"], 4),
    ],
)
def test_probabilities_are_taken_where_the_answer_stands(texts, at):
    top = {"Yes": 0.2, " yes": 0.1, "No": 0.1, "The": 0.5}
    shares, mass = YesNo().probabilities(tokens(*texts, at=at, top=top), {})
    assert (shares, mass) == (pytest.approx({"yes": 0.75, "no": 0.25}), pytest.approx(0.4))


def test_probabilities_of_a_choice_merge_letter_and_text():
    logprobs = tokens("Answer", ":", " B", at=2, top={" B": 0.4, " dog": 0.2, " (A": 0.2})
    shares, mass = Choice(options=["cat", "dog", "eel"]).probabilities(logprobs, {})
    assert (shares, mass) == (pytest.approx({"A": 0.25, "B": 0.75, "C": 0}), pytest.approx(0.8))


def test_an_option_of_several_tokens_counts_by_its_first():
    logprobs = tokens("Spr", "inkler", at=0, top={"Spr": 0.6, "Rain": 0.2})
    shares, _ = Choice(options=["rain", "sprinkler"], lettered=False).probabilities(logprobs, {})
    assert shares == pytest.approx({"rain": 0.25, "sprinkler": 0.75})
    assert (
        Choice(options=["rain", "rainbow", "sprinkler"], lettered=False).probabilities(logprobs, {}) is None
    )


def test_no_probabilities_without_a_token_for_the_answer():
    assert YesNo().probabilities(tokens("<think>", "Yes", at=1, top={"Yes": 1}), {}) is None
    assert YesNo().probabilities([], {}) is None
    assert Rating().probabilities(tokens("7", "5", at=0, top={"7": 1}), {}) is None


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        (r"City: (\w+)", "[THINK]City: Rome[/THINK]**City:** Paris", "Paris"),
        (r"<city>(.*)</city>", "<city>New York</city>", "New York"),
        (r"[A-Z]->[A-Z]", "A->B, so A->B", "A->B"),
        (r"City: (\w+)", "City: Rome\nCity: Paris", None),
        (r"City: (\w+)", "City: Rome. Wait, it is Paris.", None),
        (r"(?s).*", "<think>Rome", None),
    ],
)
def test_text(pattern, text, found):
    assert Text(pattern=pattern).read(text, {}) == (found and (found,))
