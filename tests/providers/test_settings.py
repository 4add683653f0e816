"""What settings become: requests, keys, identities and refusals."""

from dataclasses import replace
from pathlib import Path

import pytest

import causalrun
from causalrun.providers import canonical, check_agent
from tests.providers.agents import ITEM, KEY, LONG, agent, provider, request
from tests.servers import FORMATS

OPENROUTER = {"base_url": "https://openrouter.ai/api/v1"}
DEEPSEEK = {"base_url": "https://api.deepseek.com"}
AZURE = {"base_url": "https://lab.openai.azure.com/openai/v1"}
STRICT = {"provider": {"require_parameters": True}}
OLLAMA = {"base_url": "http://127.0.0.1:11434/v1"}


def problems(agent):
    return list(check_agent(agent, {}, need_key=False))


@pytest.mark.parametrize(
    ("settings", "fields"),
    [
        ({"server": "vllm", "thinking_budget": 50}, {"thinking_token_budget": 50}),
        (
            {"server": "ollama", "effort": "none", "max_tokens": 9},
            {"reasoning_effort": "none", "max_tokens": 9},
        ),
        ({"server": "llama.cpp", "thinking_budget": 50}, {"reasoning_budget_tokens": 50}),
        (OPENROUTER, {}),
        (OPENROUTER | {"effort": "low"}, {"reasoning": {"effort": "low"}, **STRICT}),
        (OPENROUTER | {"thinking_budget": 50}, {"reasoning": {"max_tokens": 50}, **STRICT}),
        (OPENROUTER | {"thinking_budget": 0}, {"reasoning": {"enabled": False}, **STRICT}),
        (
            OPENROUTER | {"temperature": 0, "extra": {"provider": {"order": ["a"]}}},
            {"temperature": 0, "provider": {"require_parameters": True, "order": ["a"]}},
        ),
        (DEEPSEEK | {"effort": "none"}, {"thinking": {"type": "disabled"}}),
        (DEEPSEEK | {"effort": "max"}, {"thinking": {"type": "enabled"}, "reasoning_effort": "max"}),
        (AZURE | {"max_tokens": 9}, {"max_completion_tokens": 9}),
        ({"base_url": "https://api.openai.com/v1", "max_tokens": 9}, {"max_completion_tokens": 9}),
    ],
)
def test_dialects(settings, fields):
    assert not problems(agent("compatible", **settings))
    body = provider("compatible", **settings).body(request())
    assert body == {"model": "m", "messages": [{"role": "user", "content": ITEM.prompt}], **fields}


@pytest.mark.parametrize(
    ("format", "base", "url"),
    [
        ("responses", None, "https://api.openai.com/v1/responses"),
        ("anthropic", None, "https://api.anthropic.com/v1/messages"),
        ("gemini", None, "https://generativelanguage.googleapis.com/v1/models/m:generateContent"),
        ("compatible", "http://Node7:8000/v1/chat/completions/", "http://node7:8000/v1/chat/completions"),
        ("anthropic", "http://proxy/claude/v1/", "http://proxy/claude/v1/messages"),
        ("gemini", "http://proxy/v1beta", "http://proxy/v1beta/models/m:generateContent"),
    ],
)
def test_addresses(format, base, url):
    assert provider(format, base_url=base).live_url(stream=False) == url


@pytest.mark.parametrize(
    ("format", "settings", "variable"),
    [
        ("responses", {}, "OPENAI_API_KEY"),
        ("anthropic", {}, "ANTHROPIC_API_KEY"),
        ("gemini", {}, "GEMINI_API_KEY"),
        ("responses", {"base_url": "https://eu.api.openai.com/v1"}, "OPENAI_API_KEY"),
        ("compatible", OPENROUTER, "OPENROUTER_API_KEY"),
        ("responses", AZURE, "AZURE_OPENAI_API_KEY"),
        ("compatible", {}, None),
        ("anthropic", {"base_url": "http://127.0.0.1:9"}, None),
        ("responses", {"base_url": "http://api.openai.com/v1"}, None),
        ("responses", {"base_url": "https://api.openai.com.example/v1"}, None),
        ("compatible", {"base_url": "https://notopenrouter.ai/v1"}, None),
        ("anthropic", {"base_url": "http://127.0.0.1:9", "api_key_env": "MINE"}, "MINE"),
    ],
)
def test_a_vendors_key_goes_to_that_vendor_alone(format, settings, variable):
    assert provider(format, key=None, **settings).key_variable == variable


def test_headers():
    assert provider("compatible", key=None).headers == {"content-type": "application/json"}
    assert provider("compatible", **AZURE).headers["api-key"] == KEY
    assert provider("compatible", key="eyJ.a.b", **AZURE).headers["authorization"] == "Bearer eyJ.a.b"
    assert provider("anthropic", extra={"top_k": 5}).headers["anthropic-version"] == "2023-06-01"
    assert provider("anthropic", headers={"Anthropic-Version": "next"}).headers["anthropic-version"] == "next"


@pytest.mark.parametrize(
    ("format", "settings", "key"),
    [
        ("compatible", {"base_url": None}, "base_url"),
        ("compatible", {"batch": True}, "batch"),
        ("compatible", AZURE | {"batch": True}, "batch"),
        ("responses", AZURE | {"batch": True}, "batch"),
        ("compatible", {"api": "responses"}, "api"),
        ("compatible", {"thinking_budget": 5}, "thinking_budget"),
        ("compatible", OPENROUTER | {"thinking_budget": 5, "effort": "low"}, "thinking_budget"),
        ("chat", {"thinking_summary": True}, "thinking_summary"),
        ("responses", {"thinking_budget": 0}, "thinking_budget"),
        ("responses", {"server": "vllm"}, "server"),
        ("responses", {"parameters": {"noise": 1}}, "parameters"),
        ("responses", {"extra": {"stream": True}}, "extra"),
        ("responses", {"extra": {"max_output_tokens": 9}}, "extra"),
        ("responses", {"effort": "low", "extra": {"reasoning": {"effort": "high"}}}, "extra"),
        ("responses", {"effort": "low", "extra": {"reasoning": None}}, "extra"),
        ("responses", {"temperature": 1, "extra": {"temperature": {}}}, "extra"),
        ("responses", {"extra": {"input": {"a": 1}}}, "extra"),
        ("anthropic", {"thinking_budget": 1000}, "thinking_budget"),
        ("anthropic", {"thinking_budget": 2000, "max_tokens": 2000}, "max_tokens"),
        ("anthropic", {"thinking_budget": -1, "effort": "none"}, "thinking_budget"),
        ("anthropic", {"thinking_budget": 0, "thinking_summary": True}, "thinking_summary"),
        ("anthropic", {"temperature": 1.5}, "temperature"),
        ("gemini", {"thinking_budget": 0, "effort": "low"}, "thinking_budget"),
        ("gemini", {"extra": {"generation_config": {"seed": 1}}}, "extra"),
        ("gemini", {"extra": {"generationConfig": {"candidateCount": 2}}}, "extra"),
        ("gemini", {"provider": "gemni"}, "provider"),
        ("simulated", {"provider": "simulated", "top_p": 0.5}, "top_p"),
        # What a server would accept, and then drop or merge.
        ("gemini", {"model": "gemini-3.8-flash", "temperature": 0}, "temperature"),
        ("gemini", {"model": "gemini-3.6-flash", "extra": {"generationConfig": {"topK": 3}}}, "extra"),
        ("gemini", {"model": "gemini-3.8-flash", "effort": "none"}, "effort"),
        ("anthropic", {"model": "claude-fable-5-2", "effort": "none"}, "effort"),
        ("anthropic", {"model": "claude-opus-5-5", "thinking_budget": 0}, "thinking_budget"),
        ("compatible", DEEPSEEK | {"top_p": 0.5}, "top_p"),
        ("compatible", DEEPSEEK | {"effort": "medium"}, "effort"),
        ("chat", DEEPSEEK | {"temperature": 0}, "temperature"),
        ("compatible", {"server": "llama.cpp", "effort": "low"}, "effort"),
        ("compatible", OLLAMA | {"model": "qwen3", "effort": "high"}, "effort"),
        ("compatible", OLLAMA | {"model": "gpt-oss:20b", "effort": "none"}, "effort"),
        ("compatible", OLLAMA | {"extra": {"top_k": 5}}, "extra"),
        ("compatible", {"server": "ollama", "extra": {"options": {"num_ctx": 9000}}}, "extra"),
        ("chat", OLLAMA | {"max_tokens": 9}, "max_tokens"),
        # Token probabilities and constraints.
        ("anthropic", {"logprobs": True}, "logprobs"),
        ("responses", {"logprobs": True, "effort": "low"}, "logprobs"),
        ("compatible", DEEPSEEK | {"constrain": True}, "constrain"),
        ("chat", {"constrain": True, "extra": {"response_format": {"type": "json_object"}}}, "extra"),
    ],
)
def test_settings_that_cannot_be_honoured(format, settings, key):
    assert [found for found, _ in problems(agent(format, **settings))] == [key]


def test_the_same_settings_pass_where_they_work():
    assert not problems(agent("gemini", model="gemini-2.5-flash", temperature=0, effort="none"))
    assert not problems(agent("anthropic", model="claude-opus-4-5", effort="none"))
    assert not problems(agent("compatible", **DEEPSEEK, top_p=0.5, effort="none"))
    assert not problems(agent("compatible", **OLLAMA, model="gpt-oss:20b", effort="high", extra={"seed": 1}))


def test_identities_are_pinned():
    """Stored replies are found by these. A release that changes one makes users pay again."""
    assert [provider(format).identity() for format in FORMATS] == [
        {"format": "openai-chat", "endpoint": "http://127.0.0.1:8000/v1", "model": "m"},
        {"format": "openai-chat", "endpoint": "https://api.openai.com/v1", "model": "m"},
        {"format": "openai-responses", "endpoint": "https://api.openai.com/v1", "model": "m"},
        {
            "format": "anthropic-messages",
            "endpoint": "https://api.anthropic.com/v1",
            "model": "m",
            "max_tokens": 16_384,
        },
        {
            "format": "gemini-generate-content",
            "endpoint": "https://generativelanguage.googleapis.com",
            "model": "m",
        },
    ]
    settings = {"max_tokens": 9, "effort": "low", "thinking_budget": 0, "thinking_summary": True}
    settings |= {"temperature": 0.0, "top_p": 0.5, "extra": {"a": 1}, "headers": {"b": "c"}}
    assert provider("gemini", **settings).identity() == provider("gemini").identity() | settings


@pytest.mark.parametrize(
    ("format", "before", "after", "same"),
    [
        ("compatible", {"base_url": "http://localhost:8000/v1"}, {}, True),
        ("compatible", {"base_url": "http://localhost:8001/v1"}, {}, False),
        ("compatible", {"headers": {"X-Trace-Id": "1", "Helicone-Property-Run": "2"}}, {}, True),
        ("compatible", {"headers": {"x-portkey-provider": "a"}}, {}, False),
        ("anthropic", {"headers": {"anthropic-beta": "a"}}, {}, False),
        ("chat", {"base_url": f"http://gate/{'a1' * 16}"}, {"base_url": f"http://gate/{'b2' * 16}"}, False),
        ("gemini", {"model": "gemini-3.8-flash", "temperature": 0}, {"model": "gemini-3.8-flash"}, True),
        ("gemini", {"temperature": 0}, {}, False),
        ("compatible", DEEPSEEK | {"effort": "medium", "top_p": 0.5}, DEEPSEEK | {"effort": "high"}, True),
        ("compatible", DEEPSEEK | {"effort": "none", "top_p": 0.5}, DEEPSEEK | {"effort": "none"}, False),
    ],
)
def test_edits_that_leave_replies_the_same(format, before, after, same):
    first, second = (canonical(provider(format, **settings).identity()) for settings in (before, after))
    assert (first == second) == same


@pytest.mark.parametrize("format", FORMATS)
def test_billing_and_pacing_leave_the_identity_alone(format):
    other = provider(
        format,
        key="another",
        name="renamed",
        api_key_env="OTHER",
        batch=True,
        concurrency=3,
        requests_per_minute=5,
        price={"input": 1, "output": 2},
        extra={"service_tier": "flex"},
        headers={"OpenAI-Project": "lab"},
    )
    assert other.identity() == provider(format).identity()


@pytest.mark.parametrize("format", FORMATS)
def test_only_a_long_prefix_is_cached(format):
    api = provider(format, model="gpt-6")
    short = replace(LONG, shared=1000)
    assert api.caches(LONG) and not api.caches(short)
    assert api.body(request(short)) == api.body(request(replace(LONG, shared=0)))


@pytest.mark.parametrize("prompt", [LONG.prompt[: LONG.shared], LONG.prompt[: LONG.shared] + "\n"])
def test_no_block_is_blank(prompt):
    api = provider("compatible", **OPENROUTER, model="anthropic/claude")
    blocks = api.body(request(replace(LONG, prompt=prompt)))["messages"][0]["content"]
    assert blocks == [{"type": "text", "text": prompt, "cache_control": {"type": "ephemeral"}}]


def test_the_papers_config_loads_and_has_a_price(tmp_path):
    needs = causalrun.estimate(Path(__file__).parents[2] / "configs/paper.yaml", out=tmp_path)
    assert set(needs["calls"]) == {1920} and needs["cost_lo"].null_count() == 0
