import hashlib
import re

import pytest

from causalrun.core.errors import InputError
from causalrun.core.settings import check
from causalrun.design import crossing
from causalrun.design.stories.library import COLLIDERS, built_in
from causalrun.studies.collider import Design


def items(seed=0, **keys):
    design = check(Design, keys, "config.yaml")
    found = {item.id: item for item in crossing.items(design, seed)}
    assert len(found) == crossing.count(design)
    return found


def test_the_default_design():
    found = items().values()
    assert len(found) == len({item.prompt for item in found}) == 1920
    assert all(item.facts.keys() == Design.facts.keys() for item in found)
    prefixes = [item.prompt[: item.shared] for item in found]
    assert prefixes == [prefix for prefix in dict.fromkeys(prefixes) for _ in range(40)]
    assert all(item.prompt[item.shared :].startswith("Now consider") for item in found)


def test_prompts_stay_as_they_were():
    """A changed prompt makes users buy its replies again. Change this digest only on purpose."""
    text = "".join(f"{name}{item.prompt}" for name, item in sorted(items().items()))
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "327f9338b7555b83"


def test_a_prompt_does_not_depend_on_its_neighbours():
    everything = items(seed=3, conditions={"style": ["confidence", "cot", "direct"]})
    few = items(seed=3, stories="weather", polarities="mpm", tasks="IX", conditions={"load": "overloaded"})
    assert len(few) == 8
    assert few.items() <= everything.items()


def test_all_the_stories_leave_the_first_three_as_they_were():
    found = items(stories="all")
    assert items().items() <= found.items()
    assert len({item.prompt for item in found.values()}) == 4 * 1920


def test_the_seed_changes_only_abstract_prompts():
    other = items(seed=1)
    assert all((item == other[name]) == name.startswith("story") for name, item in items().items())


@pytest.mark.parametrize(
    ("name", "observed", "asked"),
    [
        ("economy/ppp/I", "normal interest rates and normal trade deficits", "high retirement savings"),
        ("economy/pmm/II.2", "low interest rates and normal trade deficits", "low retirement savings"),
        ("weather/mmp/IV.1", "high air pressure", "low ozone levels"),
        ("weather/mpm/VIII.2", "low humidity and normal ozone levels", "low air pressure"),
        ("sociology/ppp/X.1", "normal socio-economic mobility", "high urbanization"),
    ],
)
def test_queries_in_words(name, observed, asked):
    prompt = items()[f"story-plain/direct/{name}"].prompt
    assert f"has {observed}. How likely" in prompt
    assert f"has {asked}?" in prompt


@pytest.mark.parametrize("story", COLLIDERS)
def test_each_link_is_followed_by_the_mechanism_for_its_poles(story):
    prompts = "".join(item.prompt for item in items(stories=story, tasks="I").values()).lower()
    for link in built_in(story).links:
        assert len(link.mechanisms) == 4
        for poles, mechanism in link.mechanisms.items():
            cause, effect = poles.split(" -> ")
            before = re.findall(rf"\n([^.\n]*)\. {re.escape(mechanism.lower())}", prompts)
            verb = "cause" if link.cause.endswith("s") else "causes"
            assert set(before) == {f"{cause} {link.cause} {verb} {effect} {link.effect}"}


@pytest.mark.parametrize(
    ("story", "alphabet"), [("economy", "[A-Za-z0-9]"), ("sociology", "[^A-Za-z ]"), ("weather", r"\S")]
)
def test_abstract_prompts_keep_nothing_of_the_story(story, alphabet):
    for item in items(stories=story, tasks="I", conditions={"content": "abstract"}).values():
        assert re.search(rf"labelled {alphabet}{{10}}, {alphabet}{{10}} and {alphabet}{{10}}\.", item.prompt)
        assert not any(word in item.prompt for word in ("normal", *built_in(story).variables, "ozone"))


def test_overload_only_adds_text():
    found = items(tasks="I")
    for name, plain in found.items():
        if "-plain" in name:
            lines = plain.prompt.split("\n"), found[name.replace("plain", "overloaded")].prompt.split("\n")
            assert all(long.startswith(short) for short, long in zip(*lines, strict=True))
            assert sum(short != long for short, long in zip(*lines, strict=True)) == 5


def test_own_distractor_instructions_and_system_prompt():
    found = items(
        conditions={"load": "overloaded", "style": "confidence"},
        distractor={"text": ["Cats {purr}.", "Dogs bark."], "after": "introduction", "passages": 3},
        instructions={"confidence": "Two numbers, please."},
        system="Be brief.",
        independence=False,
    )
    for item in found.values():
        assert item.prompt.split("\n")[0].endswith(". Cats {purr}. Dogs bark. Cats {purr}.")
        assert item.prompt.count("Dogs") == 1
        assert item.prompt.endswith("\nTwo numbers, please.")
        assert item.system == "Be brief."
        assert "by itself" not in item.prompt


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"stories": "economi"}, 'Did you mean "economy"'),
        ({"stories": ["economy", "absent.yaml"]}, r"stories\[1\]: absent.yaml: No such file"),
        ({"stories": "diamond"}, "no collider, fork or chain.*Use `study: network`"),
        ({"polarities": ["ppp", "mmm"]}, "no story has the polarity mmm"),
        ({"instructions": {"confidence": "x"}}, "`instructions.confidence` reaches no prompt"),
        ({"distractor": {"text": "x"}, "conditions": {"load": "plain"}}, "`distractor` reaches no prompt"),
        ({"distractor": {"text": ["x", "y"], "after": "introduction"}}, "room for 1 of the 2"),
        ({"distractor": {"text": "x", "source": "lorem"}}, "Keep one"),
        ({"distractor": {"source": "weather"}}, "a story of this run"),
    ],
)
def test_mistakes(keys, message):
    with pytest.raises(InputError, match=message):
        items(**keys)
