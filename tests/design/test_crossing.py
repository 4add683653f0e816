"""The user's factors, in every study."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import causalrun
from causalrun import InputError
from causalrun.config.plan import load_plan

WORLD = {"closed": "Nothing else can cause it.", "open": "Other things may cause it too."}
STUDIES = {
    "collider": ({"conditions": {"content": "story", "load": "plain", "style": "direct"}}, "normative"),
    "chains": ({"lengths": [3, 4], "shots": [0, 2]}, "tracer"),
    "discovery": ({"graphs": "health"}, "oracle"),
    "strength": ({"repeats": 5}, "unbiased"),
    "switching": ({"conditions": {"style": "direct"}, "instances": 4}, "meta-causal"),
}
every_study = pytest.mark.parametrize("study", STUDIES)


def config(study="collider", parameters=None, **keys):
    own, model = STUDIES[study]
    agent = {"provider": "simulated", "model": model, "parameters": parameters or {}}
    return {"study": study, **own, "agents": [agent], **keys}


@every_study
def test_levels_are_crossed_and_reach_the_system_prompt_the_closing_and_the_template(study):
    plain = causalrun.prompts(config(study))
    found = causalrun.prompts(
        config(
            study,
            factors={
                "world": WORLD,
                "persona": ["a nurse", "a judge", "a cook"],
                "frame": {"x": "<", "y": "["},
            },
            system="You are {persona}.",
            instructions='{world} Reply as {"answer": 1} or {braces}.',
            template="{frame}{prompt}>",
        )
    )
    assert found.height == found["item"].n_unique() == 12 * plain.height
    assert set(found.group_by("world", "persona", "frame").len()["len"]) == {plain.height}
    for row in found.sample(30, seed=0).iter_rows(named=True):
        assert row["system_prompt"] == f"You are {row['persona']}."
        assert row["prompt"].count(WORLD[row["world"]] + ' Reply as {"answer": 1} or {braces}.') == 1
        assert (row["prompt"][0], row["prompt"][-1]) == ("<" if row["frame"] == "x" else "[", ">")


@every_study
def test_a_factor_splits_the_metrics_and_a_sampled_one_does_not(study, tmp_path):
    factors = {"world": WORLD, "persona": ["a nurse", "a judge"]}
    settings = {"analysis": {"resamples": 0}} if study == "collider" else {}
    plain = causalrun.batch(config(study, **settings), out=tmp_path / "plain", quiet=True)
    keys = {"factors": factors, "sampled": ["persona"], "system": "{world} You are {persona}.", **settings}
    run = causalrun.batch(config(study, **keys), out=tmp_path / "run", quiet=True)
    assert {"world", "persona"} <= set(run.judgments.columns)
    agents = pl.col("agent") != "humans"
    assert "persona" not in run.metrics.columns
    each = plain.metrics.filter(agents).height
    assert dict(run.metrics.filter(agents)["world"].value_counts().rows()) == {"closed": each, "open": each}
    assert_frame_equal(causalrun.analyze(run.folder, quiet=True).metrics, run.metrics)


def test_a_simulated_agent_can_have_a_known_effect(tmp_path):
    when = {"when": {"world": {"open": {"slip": 1}}}}
    run = causalrun.batch(
        config("chains", when, factors={"world": WORLD}, instructions="{world}"), out=tmp_path, quiet=True
    )
    means = dict(run.metrics.group_by("world").agg(pl.mean("accuracy")).rows())
    assert means == pytest.approx({"closed": 1, "open": 0.5}, abs=0.12)


def test_a_placeholder_may_stand_in_a_story_or_in_another_factors_level():
    scenario = {"name": "s", "setting": "{place}.", "a": "rain", "b": "mud", "c": "delay"}
    factors = {"place": {"near": "In {town}", "far": "Far from {town}"}, "town": ["Ely", "Rye"]}
    prompts = causalrun.prompts(config("strength", scenarios=[scenario], factors=factors))
    assert {prompt.split(". ")[1] for prompt in prompts["prompt"]} == {
        *("In Ely", "In Rye", "Far from Ely", "Far from Rye")
    }


def test_adding_a_level_or_reordering_factors_keeps_every_item():
    def items(factors):
        found = causalrun.prompts(config("strength", factors=factors, system="{a}{b}"))
        return set(found.select("item", "system_prompt", "prompt").rows())

    assert items({"a": ["x"], "b": ["y", "z"]}) < items({"b": ["z", "y"], "a": ["w", "x"]})


def test_a_studys_own_factor_may_be_listed_with_the_others():
    listed = config("chains", factors={"shots": [0, 2]})
    del listed["shots"]
    assert causalrun.prompts(listed).equals(causalrun.prompts(config("chains")))
    styles = config(conditions={"load": "plain"}, factors={"style": "cot"})
    assert set(causalrun.prompts(styles)["style"]) == {"cot"}


def test_a_factor_that_misses_some_prompts_says_which():
    plan = load_plan(config(conditions={"load": "plain"}, factors={"world": WORLD}, instructions="{world}"))
    assert {cell["style"] for cell in plan.codebook.inert["world"]} == {"cot"}
    assert "world changes no prompt with style cot." in next(plan.cautions)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"factors": {"world": WORLD}}, r"factors.world: changes no prompt. Put \{world\}"),
        ({"factors": {"world": WORLD}, "system": "{world} {wrold}"}, r"Did you mean \{world\}"),
        ({"factors": {"task": WORLD}, "system": "{task}"}, 'already have a column "task"'),
        ({"factors": {"agent": WORLD}, "system": "{agent}"}, 'already have a column "agent"'),
        ({"factors": {"style": WORLD}, "system": "{style}"}, "a factor of this study"),
        ({"factors": {"a b": WORLD}}, "one word"),
        ({"factors": {"w": "text"}}, "give its levels"),
        ({"factors": {"w": {"a": "same", "b": "same"}}}, 'level "b" repeats'),
        ({"factors": {"w": {"a": "Yes", "and so on": None}}}, "holds a comma"),
        ({"factors": {"a": ["{b}"], "b": ["{a}"]}, "system": "{a}"}, "their own placeholder"),
        ({"factors": {"world": WORLD}, "system": "{world}", "sampled": "wold"}, 'Did you mean "world"'),
        ({"factors": {"w": ["one"]}, "system": "{w}", "sampled": "w"}, "has one level"),
        ({"template": "No place for it"}, r"needs \{prompt\} once"),
        ({"instructions": {"cot": "Think."}}, "instructions.cot` reaches no prompt"),
        (
            {"factors": {name: list(range(999)) for name in "abc"}, "system": "{a}{b}{c}"},
            "limit of 20,000,000",
        ),
        ({"parameters": {"when": {"lode": {"plain": {}}}}}, 'when.lode: .* Did you mean "load"'),
        ({"parameters": {"when": {"load": {"plane": {}}}}}, 'Did you mean "plain"'),
        ({"parameters": {"when": {"load": {"plain": {"b": 2}}}}}, "when.load.plain.b: found 2"),
    ],
)
def test_a_mistake_is_named_before_anything_is_sent(keys, message):
    with pytest.raises(InputError, match=message):
        load_plan(config(**keys))
