"""The faults of real servers, met as a user meets them: through a config and its results."""

import asyncio

import pytest

from tests.runs import statuses
from tests.servers import streams
from tests.servers.server import respond

SMALL = {"stories": ["economy"], "polarities": ["ppp"]}
CALLS = 20


def once(fault):
    """Meets the fifth call alone."""
    return lambda call: fault(call) if call.number == 4 else call.reply()


def continued(call):
    if "continuationToken" in call.body:
        return call.reply("0")
    payload = call.payload("5", stop="CONTINUATION")
    payload["candidates"][0]["continuationToken"] = "bmV4dA=="
    return respond(payload)


def unasked_stream(call):
    return call.stream(streams.events(call.api, call.payload()))


ANSWERED = {"answered": CALLS}
SWEEPS = {
    "end": ("compatible", {}, lambda call: call.reply(stop="end"), ANSWERED),
    "empty": ("gemini", {}, once(lambda call: call.reply("")), ANSWERED),
    "zero usage": (
        "chat",
        {},
        once(lambda call: call.reply("I'd", stop=None, usage={"input": 0, "output": 0})),
        ANSWERED,
    ),
    "continuation": ("gemini", {}, continued, ANSWERED),
    "stream": ("anthropic", {}, unasked_stream, ANSWERED),
    "header": ("responses", {}, lambda call: respond(call.payload(), 200, {"x-long": "a" * 9000}), ANSWERED),
    "cap": (
        "chat",
        {"max_tokens": 9},
        once(lambda call: call.reply("I'd say 7", usage={"output": 9})),
        {"answered": CALLS - 1, "truncated": 1},
    ),
    "block": (
        "responses",
        {},
        once(lambda call: respond({"error": {"code": "content_filter"}}, 400)),
        {"answered": CALLS - 1, "refused": 1},
    ),
}


def sweep(runs, server, format, settings, answer):
    async def script(call):
        response = answer(call)
        return await response if asyncio.iscoroutine(response) else response

    server.script = script
    return runs.configure(server.agent(format, **settings), **SMALL).batch()


@pytest.mark.parametrize("fault", SWEEPS)
def test_a_sweep_ends_with_the_right_statuses(runs, server, fault):
    *setup, expected = SWEEPS[fault]
    assert statuses(sweep(runs, server, *setup)) == expected


STOPS = {
    "budget": (
        "chat",
        {},
        lambda call: respond({"error": {"type": "budget_exceeded"}}, 429),
        "spending limit",
    ),
    "model": (
        "gemini",
        {"model": "gemini-2.5-pro"},
        lambda call: call.reply(model="gemini-3.1-pro"),
        "retired",
    ),
    "thinking": (
        "compatible",
        {"effort": "none"},
        lambda call: call.reply(thinking="Let me see."),
        "turned off",
    ),
}


@pytest.mark.parametrize("fault", STOPS)
def test_an_agent_stops_after_a_few_calls_and_loses_none(runs, server, fault):
    *setup, words = STOPS[fault]
    results = sweep(runs, server, *setup)
    assert results.left == CALLS and len(server.calls) <= 3 and words in results.stops[setup[0]]
    assert statuses(sweep(runs, server, *setup[:2], lambda call: call.reply())) == ANSWERED


def test_a_reported_cost_is_the_cost(runs, server):
    def billed(call):
        payload = call.payload()
        return respond(payload | {"usage": payload["usage"] | {"cost": 0.5}})

    results = sweep(runs, server, "compatible", {"price": {"input": 1, "output": 1}}, billed)
    assert results.judgments["cost"].sum() == CALLS * 0.5
