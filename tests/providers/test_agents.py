import pytest

from causalrun.core.errors import InputError
from causalrun.core.settings import check
from causalrun.providers.agents import AgentEntry

SECRET = "Zx81kQp0Lm37Vb29Nc64Rt55Yh12"


def entry(**settings):
    return check(AgentEntry, {"provider": "openai", "model": "m"} | settings, "config")


def test_lists_expand_into_agents_named_by_what_differs():
    agents = entry(name="gpt", model=["a", "b"], effort=["low", "high"], temperature=0, batch=True).expand()
    assert [agent.name for agent in agents] == ["gpt/a@low", "gpt/a@high", "gpt/b@low", "gpt/b@high"]
    assert {(agent.family, agent.temperature, agent.batch) for agent in agents} == {
        ("gpt/a", 0, True),
        ("gpt/b", 0, True),
    }
    assert [agent.name for agent in entry(temperature=[0, 0.7]).expand()] == ["m@t=0", "m@t=0.7"]


@pytest.mark.parametrize(
    "settings",
    [
        {"api_key_env": f"sk-{SECRET}"},
        {"api_key_env": f"gsk_{SECRET}"},
        {"api_key_env": [SECRET]},
        {"base_url": f"https://me:{SECRET}@host/v1"},
        {"base_url": f"https://host/v1?key={SECRET}"},
        {"base_url": f"host/{SECRET}"},
        {"base_url": f"https://me:{SECRET}/x@host"},
        {"headers": {"Authorization": SECRET}},
        {"headers": {"x-api-key": SECRET}},
        {"headers": {"x-title": f"{SECRET}\r\nother: 1"}},
        {"extra": {"api_key": SECRET}},
        {"extra": {"extra_headers": {"Authorization": SECRET}}},
        {"extra": {"fallbacks": [{"virtual_key": SECRET}]}},
        {"extra": {"metadata": {"note": f"sk-{SECRET}"}}},
        {"extra": {"callback": f"https://me:{SECRET}@host"}},
        {"parameters": {"token": SECRET}},
        {"moved_from": f"https://host/v1?key={SECRET}"},
    ],
)
def test_a_key_in_the_config_is_refused_and_not_shown(settings):
    with pytest.raises(InputError, match=next(iter(settings))) as raised:
        entry(**settings)
    assert SECRET not in str(raised.value)


def test_fields_that_only_look_like_keys_pass():
    extra = {
        "prompt_cache_key": SECRET,
        "checkpoint": "hf_llama_finetune_v2",
        "schema": {"password": {"type": "string"}},
    }
    address = "https://lab.openai.azure.com/openai/deployments/gpt-4o-2024-08-06-longcontext"
    stored = entry(extra=extra, base_url=address).model_dump()
    assert (stored["extra"], stored["base_url"]) == (extra, address)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"base_url": "127.0.0.1:8000/v1"}, "not a web address"),
        ({"base_url": "http://host:port"}, "not a web address"),
        ({"base_url": "http://a..b/v1"}, "not a web address"),
        ({"api_key_env": "$MY_KEY"}, "name of a variable"),
        ({"model": "m\n"}, "line break"),
        ({"thinking_budget": -2}, "-1"),
        ({"extra": {"seed": 2**70}}, "JSON"),
        ({"model": [f"m{n}" for n in range(1000)], "temperature": list(range(1000))}, "1,000,000 agents"),
    ],
)
def test_mistakes(settings, words):
    with pytest.raises(InputError, match=words):
        entry(**settings)
