"""The prompts are solved here from their text alone, with none of the code that wrote them."""

import re
from collections import Counter, defaultdict

import numpy as np
import pytest

from causalrun.design import crossing
from causalrun.studies.switching import Design

ITEMS = list(crossing.items(Design(instances=48, conditions={"style": "direct"}), 3))


def solve(prompt):
    gate, rule = re.search(r"Each day, the (.+?) equals (.+)\.", prompt).groups()
    limits = {
        name: int(limit) for name, limit in re.findall(r"The (.+) is high when it is above (\d+)", prompt)
    }
    cases = re.findall(r"when the (.+) is (\w+) and the (.+) is (\w+), the (.+?) equals (.+)\.", prompt)
    first, second, outcome = cases[0][0], cases[0][2], cases[0][4]
    table = {(case[1] == "high", case[3] == "high"): case[5] for case in cases}
    today = {
        name: int(value) for name, value in re.findall(r"the ([\w ]+?) is (\d+)", prompt.split("Today")[1])
    }
    past = int(re.search(r"(?:was|is day) (\d+)", prompt)[1])
    feeder = next(name for name in today if f"that day's {name}" in rule)
    source = re.search(r"link from the (.+?) to the", prompt)

    def active(inputs):
        inputs = [today[feeder], *inputs]
        if "number of the day" in rule:
            gates = [value + past + day for day, value in enumerate(inputs)]
        elif "minus" in rule:
            gates = past + np.cumsum(np.array(inputs) - int(rule.split()[-1]))
        else:
            gates = np.add(inputs, [past, *inputs[:-1]])
        days = [today | {gate: value} for value in gates]
        return [source[1] in table[day[first] > limits[first], day[second] > limits[second]] for day in days]

    if "active today?" in prompt:
        return active([])[0]
    if change := re.search(r"Tomorrow we set the .+ to (\d+),", prompt):
        return active([int(change[1])])[1]
    if plans := re.findall(r"[AB]: set the (.+) to (\d), then (\d), then (\d)", prompt):
        fits = [name == outcome or not any(active(list(map(int, values)))[1:]) for name, *values in plans]
    else:
        seen = {key: source[1] in formula if source else formula for key, formula in table.items()}
        matters = {
            first: any(seen[True, other] != seen[False, other] for other in (True, False)),
            second: any(seen[other, True] != seen[other, False] for other in (True, False)),
        }
        fits = [matters[name] for name in re.findall(r"[AB]: the (.+)", prompt)]
    assert sorted(fits) == [False, True]
    return fits[0]


def test_every_prompt_has_its_gold_answer_in_its_text():
    assert [item.id for item in ITEMS if solve(item.prompt) != item.facts["gold"]] == []


def test_answers_are_balanced_and_twins_share_theirs():
    cells, twins = Counter(), defaultdict(set)
    for item in ITEMS:
        cells[tuple(item.facts[key] for key in ("content", "system", "question", "links", "gold"))] += 1
        twins[item.facts["pair"]].add(item.facts["gold"])
    assert set(cells.values()) == {24} and all(len(answers) == 1 for answers in twins.values())


def test_the_graph_alone_settles_every_control_and_no_switching_question():
    for item in ITEMS:
        facts = item.facts
        unhelpful = None if facts["question"] in ("decider", "policy") else True
        assert facts["by_graph"] == (facts["gold"] if facts["links"] == "fixed" else unhelpful)


@pytest.mark.parametrize("question", ["active", "decider", "intervention", "policy"])
def test_counting_words_does_not_predict_a_switching_answer(question):
    design = Design(instances=120, questions=question, conditions={"style": "direct", "content": "story"})
    items = [item for item in crossing.items(design, 0) if item.facts["links"] == "switching"]
    bags = [Counter(re.findall(r"\w+", item.prompt)) for item in items]
    words = sorted(set().union(*bags))
    counts = np.array([[bag[word] for word in words] for bag in bags], float)
    counts -= counts.mean(axis=0)
    gold, test = np.array([item.facts["gold"] for item in items]), np.arange(len(items)) // 4 % 2 == 0
    weights = np.linalg.solve(
        counts[~test].T @ counts[~test] + 10 * np.eye(len(words)), counts[~test].T @ (gold[~test] - 0.5)
    )
    assert np.mean((counts[test] @ weights > 0) == gold[test]) < 0.62


def test_items_keep_their_identity_in_a_smaller_design():
    design = Design(instances=4, systems="echo", conditions={"style": "direct"})
    small, prompts = list(crossing.items(design, 3)), {item.id: item.prompt for item in ITEMS}
    assert len(small) == crossing.count(design) and len(prompts) == len(ITEMS)
    assert all(prompts[item.id] == item.prompt for item in small)
    assert not any(prompts[item.id] == item.prompt for item in crossing.items(design, 4))
