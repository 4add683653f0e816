from collections import Counter
from itertools import pairwise, product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalrun.surveys.controls import Control
from causalrun.surveys.lists import QuestionList, deal
from causalrun.surveys.wording import Question
from tests.surveys.configs import made


def crossed(groups, levels, stories, size):
    return [
        Question(str(at), f"{at[:3]}", "", Control("text"), dict(zip("gwsq", at, strict=True)))
        for at in product(*map(range, (groups, levels, stories, size)))
    ]


def flat(held):
    return [question for part in held.parts for question in part]


@given(*[st.integers(1, 4)] * 3, st.integers(1, 25), st.integers(4, 70), st.integers(0, 9))
def test_lists_share_out_the_items_within_the_limit(groups, levels, stories, size, limit, seed):
    questions = crossed(groups, levels, stories, size)
    lists = deal(questions, ["g"], ["w"] * (levels > 1), limit, seed)
    assert Counter(one.id for held in lists for one in flat(held)) == Counter(one.id for one in questions)
    for held in lists:
        facts = [one.facts for one in flat(held)]
        assert len(held) <= limit
        assert len({one["g"] for one in facts}) == 1
        assert len({one["w"] for one in facts}) == levels
        if len(lists) // groups >= levels:
            assert len({(one["s"], one["q"]) for one in facts}) == len(facts)


def test_stories_stay_whole_and_rotate_through_the_levels():
    lists = deal(crossed(1, 3, 3, 10), [], ["w"], 30, 0)
    assert len(lists) == 3
    for held in lists:
        assert [len(part) for part in held.parts] == [10] * 3
        assert all({part[0].facts[name] for part in held.parts} == {0, 1, 2} for name in "ws")


def test_every_list_has_some_of_a_smaller_level():
    questions = [one for one in crossed(1, 2, 1, 20) if one.facts["w"] or one.facts["q"] < 10]
    lists = deal(questions, [], ["w"], 8, 0)
    assert [Counter(one.facts["w"] for one in flat(held)) for held in lists] == [{0: 2, 1: 4}] * 5


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_each_story_comes_in_each_place_and_after_each_other_equally_often(count):
    held = QuestionList(0, [[one] for one in crossed(1, 1, count, 1)])
    orders = [[one.id for one in held.ordered(row, [], Random(0))] for row in range(3, 3 + 2 * count)]
    places = Counter(pair for order in orders for pair in enumerate(order))
    successions = Counter(pair for order in orders for pair in pairwise(order))
    assert list(places.values()) == [2] * count**2
    assert list(successions.values()) == [2] * count * (count - 1)


@pytest.mark.parametrize(
    ("study", "version"),
    [("collider", "polarity"), ("strength", "condition"), ("discovery", "wording"), ("switching", "links")],
)
def test_nobody_gets_two_versions_of_a_question(study, version, tmp_path):
    items = made(tmp_path, {"study": study}, questions=1000).items
    assert items[version].n_unique() > 1 == items.group_by("survey_list").n_unique()[version].max()


def test_factors_are_between_unless_listed_and_the_seed_decides(tmp_path):
    config = {"study": "chains", "lengths": 4, "factors": {"who": ["Al", "Bo"]}, "system": "You are {who}."}

    def levels(found):
        return found.items.group_by("survey_list").n_unique()["who"].to_list()

    assert levels(made(tmp_path, config)) == [1, 1]
    assert levels(made(tmp_path, config, within="who")) == [2]
    checks = [{"question": "Choose no.", "answer": "no"}] * 2
    orders = [
        [
            one.id
            for one in made(tmp_path, config | {"seed": seed}, questions=8, checks=checks).design.ordered(
                1, 0
            )
        ]
        for seed in (1, 1, 2)
    ]
    assert orders[0] == orders[1] != orders[2]
    assert all(0 < order.index("check_1") < 5 < order.index("check_2") for order in orders)
