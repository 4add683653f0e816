import pytest

from causalrun import InputError
from causalrun.config.plan import load_plan
from tests.runs import NORMATIVE

LOCAL = {"name": "local", "provider": "openai-compatible", "base_url": "http://127.0.0.1:1/v1", "model": "m"}


def problems(runs):
    with pytest.raises(InputError) as caught:
        load_plan(runs.config)
    return [problem.removeprefix(f"{runs.config}: ") for problem in caught.value.problems]


@pytest.mark.parametrize(
    ("agents", "settings", "place", "remedy"),
    [
        ([LOCAL], {"repeat": 2}, "repeat", 'Did you mean "repeats"?'),
        ([LOCAL], {"repeats": "many"}, "repeats", "integer"),
        ([LOCAL], {"repeats": True}, "repeats", "Give a number"),
        ([LOCAL], {"repeats": 0}, "repeats", "greater than or equal to 1"),
        ([LOCAL], {"study": "colider"}, "study", 'Did you mean "collider"?'),
        ([LOCAL], {"conditions": {"stile": "cot"}}, "conditions.stile", 'Did you mean "style"?'),
        ([LOCAL], {"analysis": {"resampels": 5}}, "analysis.resampels", 'Did you mean "resamples"?'),
        ([], {}, "agents", "at least one"),
        (["gpt"], {}, "agents[0]", "key: value"),
        ([LOCAL | {"temprature": 0}], {}, "agents[0].temprature", 'Did you mean "temperature"?'),
        ([LOCAL | {"temperature": [0, "hot"]}], {}, "agents[0].temperature[1]", "number"),
        ([LOCAL | {"model": 4.1}], {}, "agents[0].model", "quotes"),
        ([LOCAL | {"api_key_env": "UNSET_KEY"}], {}, "agents[0].api_key_env", "UNSET_KEY is not set"),
        ([LOCAL | {"name": "Humans"}], {}, "agents[0].name", "baseline"),
        ([LOCAL, LOCAL], {}, "agents[1]", "duplicate"),
        ([LOCAL | {"max_tokens": 5}], {"budget": 1}, "agents[0].price", "unknown"),
        ([LOCAL | {"price": {"input": 1, "output": 1}}], {"budget": 1}, "agents[0].max_tokens", "bound"),
        ([NORMATIVE | {"model": "normatif"}], {}, "agents[0].model", 'Did you mean "normative"?'),
        ([NORMATIVE | {"parameters": {"b": 2}}], {}, "agents[0].parameters.b", "less than"),
        ([NORMATIVE], {"budget": 1}, "budget", "Give one a `price`"),
        ([NORMATIVE], {"analysis": {"scale": 1}}, "analysis.scale", "Remove it"),
        ([NORMATIVE | {"effort": "low"}], {}, "agents[0].effort", "Remove it"),
    ],
)
def test_a_mistake_is_named_with_its_place_and_a_remedy(runs, agents, settings, place, remedy):
    [problem] = problems(runs.configure(*agents, **settings))
    assert problem.startswith(f"{place}: ")
    assert remedy in problem


def test_all_problems_are_named_at_once(runs):
    faulty = LOCAL | {"concurency": 3, "temperature": "hot", "api_key_env": "UNSET_KEY"}
    found = problems(runs.configure(faulty, LOCAL, repeats="x", colour=1))
    assert {problem.split(":")[0] for problem in found} == {
        "repeats",
        "colour",
        "agents[0].concurency",
        "agents[0].temperature",
        "agents[0].api_key_env",
        "agents[1]",
    }


def test_too_large_a_sweep_is_refused(runs):
    assert "limit of 20,000,000 calls" in problems(runs.configure(LOCAL, repeats=10**12))[0]


def test_keys_come_from_the_environment_before_the_env_file(runs, monkeypatch):
    runs.configure(LOCAL | {"api_key_env": "SOME_KEY"})
    (runs.config.parent / ".env").write_text("SOME_KEY='from-$file'\r\n", encoding="utf-8-sig")
    assert load_plan(runs.config).providers[0].key == "from-$file"
    monkeypatch.setenv("SOME_KEY", "from-the-shell\n")
    plan = load_plan(runs.config)
    assert plan.providers[0].key == "from-the-shell"
    assert "from-the-shell" not in repr(plan)
