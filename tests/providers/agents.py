import asyncio

import orjson

from causalrun.core.calls import Request
from causalrun.core.items import Item
from causalrun.providers import build_provider
from causalrun.providers.agents import AgentEntry
from causalrun.providers.base import Failure

KEY = "sk-test-0123456789"
PROMPT = "Is é → E? " * 3
ITEM = Item("one", PROMPT, {})
SHARED = "The story so far. " * 600
LONG = Item("long", SHARED + "And the question?", {}, shared=len(SHARED))

ENTRIES = {
    "compatible": {"provider": "openai-compatible", "base_url": "http://127.0.0.1:8000/v1"},
    "chat": {"provider": "openai", "api": "chat"},
    "responses": {"provider": "openai"},
    "anthropic": {"provider": "anthropic"},
    "gemini": {"provider": "gemini"},
}

WAYS = [(format, False) for format in ENTRIES] + [
    (format, True) for format in ENTRIES if format != "compatible"
]
"""Each format, live and as a batch job."""


def agent(format=None, **settings):
    [only] = AgentEntry.model_validate({"model": "m"} | ENTRIES.get(format, {}) | settings).expand()
    return only


def provider(format=None, key=KEY, **settings):
    """Only for building and reading. Tests that send take their `base_url` from a local server."""
    chosen = agent(format, **settings)
    if key and not build_provider(chosen, {}).key_variable:
        chosen = agent(format, **settings, api_key_env="TEST_KEY")
    return build_provider(chosen, {build_provider(chosen, {}).key_variable: key})


def request(item=ITEM, **details):
    return Request(item, "key", **details)


def ask(entry, item=ITEM, **details):
    """One live call to the agent of a local server."""

    async def send():
        async with provider(**entry).open() as opened:
            return await opened.ask(request(item, **details))

    return asyncio.run(send())


def outcome(entry, item=ITEM, **details):
    """The reply or the failure of a live call, or of a job of one call if the entry says `batch`."""

    async def job():
        async with provider(**entry).open() as opened:
            api = opened.batches
            requests = [orjson.dumps(api.request("label-0", request(item, **details)))]
            id = await api.create("label", requests, await api.stage("label", requests))
            [(_, result)] = [result async for result in api.results(id, await api.look(id))]
            return result

    try:
        return asyncio.run(job()) if entry.get("batch") else ask(entry, item, **details)
    except Failure as failure:
        return failure


def answering(server, respond):
    async def script(call):
        return respond(call)

    server.script = script
