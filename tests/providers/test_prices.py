import subprocess
import sys
from datetime import UTC, datetime

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalrun.providers.prices import tariff
from tests.providers.agents import agent


def used(input, output, cache_read=None, cache_write=None):
    return {
        "input": input,
        "output": output,
        "thinking": None,
        "cache_read": cache_read,
        "cache_write": cache_write,
    }


LISTED = [
    ("responses", "openai", {"model": "gpt-6.3-astra"}, None),
    ("responses", "openai", {"model": "gpt-6.3-astra", "batch": True}, {"processing": "batch"}),
    (
        "chat",
        "openai",
        {"model": "gpt-6.2-sol", "extra": {"service_tier": "priority"}},
        {"service_tier": "priority"},
    ),
    ("anthropic", "anthropic", {"model": "claude-opus-5-6", "batch": True}, {"processing": "batch"}),
    ("anthropic", "anthropic", {"model": "claude-haiku-5-5", "base_url": "http://127.0.0.1:9"}, None),
    ("gemini", "google", {"model": "gemini-3.1-pro-preview"}, None),
    (
        "compatible",
        "openrouter",
        {"model": "openai/gpt-4o", "base_url": "https://openrouter.ai/api/v1"},
        None,
    ),
]


@pytest.mark.parametrize(("format", "seller", "settings", "context"), LISTED)
def test_costs_equal_the_price_lists_own(format, seller, settings, context):
    ours = tariff(agent(format, **settings))
    for counts in [
        (500, 70, 0, 0),
        (5000, 9, 3000, 1000),
        *[(n, 50, 7, 0) for n in (200_000, 200_001, 272_001)],
    ]:
        names = "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"
        usage = genai_prices.Usage(**dict(zip(names, counts, strict=True)))
        theirs = genai_prices.calc_price(usage, settings["model"], provider_id=seller, price_context=context)
        assert ours.cost(used(*counts)) == pytest.approx(float(theirs.total_price))


@given(st.sampled_from(LISTED), st.lists(st.integers(0, 400_000), min_size=6, max_size=6))
def test_no_usage_costs_more_than_the_ceiling(listed, counts):
    prices = tariff(agent(listed[0], **listed[2]))
    (taken, most_taken), (made, most_made) = sorted(counts[:2]), sorted(counts[2:4])
    assert 0 <= prices.cost(used(taken, made, *counts[4:])) <= prices.ceiling(most_taken, most_made)


def test_a_price_that_changes_through_the_day_is_taken_at_its_highest():
    usage, now = genai_prices.Usage(input_tokens=500, output_tokens=70), datetime.now(UTC)
    hourly = [
        genai_prices.calc_price(
            usage, "deepseek-flash", provider_id="deepseek", genai_request_timestamp=moment
        )
        for moment in (now.replace(hour=hour) for hour in range(24))
    ]
    ours = tariff(agent("compatible", model="deepseek-flash", base_url="https://api.deepseek.com"))
    assert ours.cost(used(500, 70)) == pytest.approx(float(max(price.total_price for price in hourly)))


@pytest.mark.parametrize(
    ("format", "settings"),
    [
        ("responses", {"model": "not-yet-made"}),
        ("responses", {"model": "gpt-6.3-astra", "extra": {"service_tier": "not-yet-sold"}}),
        ("gemini", {"model": "gemini-1.5-pro", "batch": True}),
        ("compatible", {"model": "gpt-6.3-astra"}),
        ("compatible", {"model": "gpt-6.3-astra", "base_url": "https://llm.example/v1"}),
    ],
)
def test_unknown_prices(format, settings):
    assert tariff(agent(format, **settings)) is None


def test_the_configs_price_stands_as_it_is():
    price = {"input": 2, "output": 10, "cache_read": 0}
    ours = tariff(agent("anthropic", model="claude-opus-5-6", batch=True, price=price))
    assert ours.cost(used(3_000_000, 1_000_000, 1_000_000, 1_000_000)) == pytest.approx(2 + 0 + 2.5 + 10)
    assert ours.cost(used(None, 5)) is ours.cost(used(5, None)) is ours.cost(None) is None


def test_a_local_server_never_loads_the_price_list():
    code = """
import sys
from causalrun.providers.agents import AgentEntry
from causalrun.providers.prices import tariff
tariff(AgentEntry(provider="openai-compatible", model="m", base_url="http://127.0.0.1:9").expand()[0])
sys.exit("genai_prices" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
