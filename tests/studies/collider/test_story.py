import copy
from importlib.resources import files

import pytest
import yaml

from causalrun.core.errors import InputError
from causalrun.core.settings import check
from causalrun.design import crossing
from causalrun.studies.collider import Design

STORY = {
    "graph": "chain",
    "introduction": "Vets study {herds}.",
    "case": "herd",
    "cases": "herds",
    "variables": {
        "yield": {"description": "Yield is milk.", "poles": "low", "base_rate": 0.07},
        "stress": {"poles": ["high", "low"], "absent": "moderate"},
        "noise": {"poles": "loud", "absent": "no", "base_rate": 0.3},
    },
    "links": [
        {
            "cause": "stress",
            "effect": "yield",
            "mechanisms": {"high -> low": "Hormones.", "low→low": "Sloth."},
        },
        {"cause": "noise", "effect": "stress", "strength": 0.855},
    ],
    "wording": {"observation": "{Observed} in one {case}!", "question": "Odds of {asked}, 0 to 100?"},
}


def load(tmp_path, story, **keys):
    (tmp_path / "cows.yaml").write_text(yaml.safe_dump(story, sort_keys=False), encoding="utf-8")
    design = check(Design, {"stories": "cows.yaml", **keys}, tmp_path / "config.yaml")
    design.count()
    return design


def prompts(design):
    return {item.id: item.prompt for item in crossing.items(design, 0)}


def test_everything_given_is_said(tmp_path):
    assert prompts(load(tmp_path, STORY))["story-plain/direct/cows/pmp/VIII.1"].split("\n\n") == [
        "Vets study {herds}.",
        "The variables:\n"
        "Yield is milk. Some herds have low yield, while the rest have normal yield. "
        "When nothing described here brings it about, 7% of herds still have low yield.\n"
        "Some herds have low stress, while the rest have moderate stress.\n"
        "Some herds have loud noise, while the rest have no noise. Of all herds, 30% have loud noise.",
        "The causal links:\nLow stress causes low yield. Sloth.\n"
        "Loud noise causes low stress. This link takes effect in 85.5% of the herds that have loud noise.",
        "The two links work separately: whether one takes effect has no bearing on the other.",
        # A chain starts at outer variable 1, wherever that is listed.
        "Low stress and normal yield in one herd! Odds of loud noise, 0 to 100?",
        "Reply with one number from 0 to 100 and nothing else.",
    ]


def test_no_built_in_sentence_has_to_stay(tmp_path):
    wording = {
        "variables_heading": "Variablen:",
        "links_heading": "Ursachen:",
        "states": "{Present} oder {absent}.",
        "base_rate": "Rate {percent}.",
        "leak": "Sonst {percent}.",
        "link": "{Cause} bewirkt {effect}.",
        "strength": "Zu {percent}.",
        "independence": "{First}, {middle}, {second}.",
        "observation": "{Observed}.",
        "both": "{one} und {other}",
        "question": "{Asked}?",
    }
    design = load(tmp_path, STORY | {"wording": wording}, instructions={"direct": "Zahl."})
    prompt = prompts(design)["story-plain/direct/cows/ppp/VI.1"]
    assert prompt.endswith(
        "Loud noise, high stress, low yield.\n\nHigh stress und low yield. Loud noise?\n\nZahl."
    )
    assert not {"the", "have", "and", "causes"} & set(prompt.lower().split())


def test_the_abstract_twin_keeps_graph_and_numbers(tmp_path):
    design = load(tmp_path, STORY, conditions={"content": "abstract"})
    for item in crossing.items(design, 0):
        assert item.facts["graph"] == "chain"
        assert all(number in item.prompt for number in ("7%", "30%", "85.5%"))
        assert "herd" not in item.prompt


def test_a_fork_asks_about_the_common_cause_in_task_one(tmp_path):
    links = [{"cause": "noise", "effect": "yield"}, {"cause": "noise", "effect": "stress"}]
    found = prompts(load(tmp_path, STORY | {"graph": "fork", "links": links}))
    assert (
        "Normal yield and moderate stress in one herd! Odds of loud noise"
        in found["story-plain/cot/cows/ppp/I"]
    )


def test_the_recorded_design_needs_no_story_file(tmp_path):
    design = load(tmp_path, STORY)
    (tmp_path / "cows.yaml").unlink()
    assert prompts(check(Design, design.model_dump(mode="json"), "manifest")) == prompts(design)


def test_the_starter_story_works_with_its_comments_switched_on(tmp_path):
    text = (files("causalrun.config") / "starters" / "story.yaml").read_text(encoding="utf-8")
    for start in ("base_rate:", "strength:", "wording:", "  observation:", "  question:"):
        text = text.replace(f"# {start}", start)
    prompt = prompts(load(tmp_path, yaml.safe_load(text)))["story-plain/direct/gardening/ppp/VII.2"]
    assert all(part in prompt for part in ("30%", "80%", "walk past a plot", "to have frequent bee visits?"))


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["graph"], "collider", "do not form a collider"),
        (["links", 1, "effect"], "noise", "cycle: noise -> noise"),
        (["links", 1, "cause"], "nois", 'Did you mean "noise"'),
        (["links", 1, "mechansim"], "x", r'links\[1\].mechansim: unknown key. Did you mean "mechanism"'),
        (["links", 1, "mechanism"], "x", "one mechanism for several polarities"),
        (["links", 0, "mechanism"], "x", "Keep one"),
        (["links", 0, "mechanisms", "low -> high"], "x", '"low -> high", which would reach no prompt'),
        (["links", 0, "mechanisms", "high->low"], "x", '"high->low", which would reach no prompt'),
        (["links", 0, "mechanisms"], {"high -> low": "x"}, 'no mechanism for "low -> low"'),
        (["links", 1, "strength"], 80, "less than or equal to 1"),
        (["polarities"], "ppp", 'no polarity uses the pole "low"'),
        (["polarities"], "mpp", 'needs a second pole for "yield"'),
        (["polarities"], "pp", "needs 3 letters"),
        (["variables", "rain"], {"poles": "heavy"}, "do not form a chain"),
        (["variables", "noise", "absent"], "loud", "both a pole and the absent state"),
        (["wording", "qestion"], "{asked}?", r'wording.qestion: unknown key. Did you mean "question"'),
        (["links", 1, "kind"], "prevents", "do not form a chain"),
        (["combine"], "all", "applies to no variable"),
        (["variables", "yield", "combine"], "all", "fewer than two generate it"),
        (["introduction"], " ", "introduction"),
    ],
)
def test_mistakes_name_the_story_file(tmp_path, place, value, message):
    story = target = copy.deepcopy(STORY)
    for step in place[:-1]:
        target = target[step]
    target[place[-1]] = value
    with pytest.raises(InputError, match=rf"cows\.yaml: .*{message}"):
        load(tmp_path, story)


def test_wording_that_nothing_uses_is_refused(tmp_path):
    plain = STORY | {"links": [STORY["links"][0], {"cause": "noise", "effect": "stress"}]}
    with pytest.raises(InputError, match=r"wording\.strength reaches no prompt"):
        load(tmp_path, plain | {"wording": {"strength": "It works {percent} of the time."}})
    with pytest.raises(InputError, match="independence sentence, which is off"):
        load(tmp_path, STORY | {"wording": {"independence": "Apart."}}, independence=False)
    with pytest.raises(InputError, match=r"wording\.intervention reaches no prompt"):
        load(tmp_path, STORY | {"wording": {"intervention": "You give it {set}."}})


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("How likely?", "lacks {asked}"),
        ("{askd}?", 'Did you mean "asked"'),
        ("{tone} {odd}", "lacks {asked}"),
    ],
)
def test_placeholders_are_checked_at_every_level(tmp_path, question, message):
    factors = {"tone": ["Please.", "Now!"], "odd": ["Is there {asked}?", "Is there?"]}
    with pytest.raises(InputError, match=f'story "cows": .*{message}'):
        load(tmp_path, STORY | {"wording": {"question": question}}, factors=factors)


def test_a_factor_can_reword_the_question(tmp_path):
    factors = {"phrase": {"odds": "Odds of {asked}?", "bet": "Would you bet on {asked} in this {case}?"}}
    found = prompts(load(tmp_path, STORY | {"wording": {"question": "{phrase}"}}, factors=factors))
    assert "Would you bet on loud noise in this herd?" in found["story-plain/cot/cows/ppp/X.1/phrase=bet"]
