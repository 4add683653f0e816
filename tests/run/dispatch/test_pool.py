"""What a run does when a provider misbehaves, against a real server in each wire format."""

import asyncio
from collections import Counter
from email.utils import formatdate
from time import time

import pytest
from aiohttp import web

from tests.runs import ITEMS, statuses
from tests.servers import FORMATS

pytestmark = pytest.mark.usefixtures("no_back_off")
every_format = pytest.mark.parametrize("format", FORMATS)


@every_format
def test_each_reply_is_bought_once(runs, server, format):
    runs.configure(server.agent(format))
    assert statuses(runs.batch()) == {"answered": ITEMS}
    assert runs.batch().complete
    assert len(server.calls) == len({call.prompt for call in server.calls}) == ITEMS


@every_format
def test_throttling_uses_up_no_attempts(runs, server, format):
    seen = Counter()

    async def script(call):
        seen[call.prompt] += 1
        throttled = call.prompt == server.calls[0].prompt and seen[call.prompt] <= 4
        return call.error("rate_limit", retry_after=0.01) if throttled else call.reply()

    server.script = script
    assert statuses(runs.configure(server.agent(format, attempts=1)).batch()) == {"answered": ITEMS}
    assert len(server.calls) == ITEMS + 4


@pytest.mark.parametrize(
    "hint",
    [
        lambda: {"Retry-After": "1.5"},
        lambda: {"retry-after-ms": "1500"},
        lambda: {"Retry-After": formatdate(time() + 2.6, usegmt=True)},
    ],
)
def test_a_hint_pauses_every_agent_on_the_quota(runs, server, hint):
    async def script(call):
        if call.number == 0:
            return web.Response(status=429, headers=hint())
        await asyncio.sleep(0.5 if call.number < 2 else 0)
        return call.reply()

    server.script = script
    agents = (server.agent(name=name, model=name, quota="ours", concurrency=1) for name in "ab")
    assert runs.configure(*agents, tasks=["I"]).batch().complete
    assert server.calls[2].time - server.calls[0].time > 1.4


def test_a_stray_refusal_delays_its_own_call_and_no_other(runs, server):
    async def script(call):
        return call.error("rate_limit", retry_after=2) if call.number == 50 else call.reply()

    server.script = script
    assert runs.configure(server.agent(concurrency=1)).batch().complete
    stray, again = (call for call in server.calls if call.prompt == server.calls[50].prompt)
    assert again.time - stray.time >= 1.99
    assert again.number > 52


def test_waiting_in_the_queue_of_a_one_slot_server_is_no_time_out(runs, server):
    slot = asyncio.Lock()

    async def script(call):
        async with slot:
            await asyncio.sleep(0.04)
        return call.reply()

    server.script = script
    results = runs.configure(server.agent(timeout=0.7), tasks=["I", "II", "III"]).batch()
    assert results.complete and len(server.calls) == len(results.judgments) == 48


async def cut_off(call):
    response = web.StreamResponse(headers={"Content-Length": "1000"})
    await response.prepare(call.request)
    await response.write(b'{"id": ')
    return call.reset()


async def trickle(call):
    response = web.StreamResponse()
    await response.prepare(call.request)
    while call.request.transport and not call.request.transport.is_closing():
        await response.write(b" ")
        await asyncio.sleep(0.05)
    return response


async def hang(call):
    await asyncio.sleep(3600)


def at_once(respond):
    async def fault(call):
        return respond(call)

    return fault


FAULTS = [
    at_once(lambda call: call.error("server")),
    at_once(lambda call: call.error("overloaded")),
    at_once(lambda call: call.error("server", status=200)),
    at_once(lambda call: call.reset()),
    at_once(lambda call: web.Response(text="<html>Bad gateway</html>")),
    at_once(lambda call: web.Response(text="[]")),
    at_once(lambda call: web.Response(text="{}")),
    at_once(lambda call: web.Response(text="\n\n")),
    cut_off,
]


@every_format
def test_passing_faults_are_retried(runs, server, format):
    tried = set()

    async def script(call):
        if call.prompt in tried:
            return call.reply()
        tried.add(call.prompt)
        return await FAULTS[len(tried) % len(FAULTS)](call)

    server.script = script
    assert statuses(runs.configure(server.agent(format)).batch()) == {"answered": ITEMS}
    assert len(server.calls) == 2 * ITEMS


@pytest.mark.parametrize("fault", [hang, trickle])
def test_an_attempt_has_a_deadline(runs, server, fault):
    async def script(call):
        return await fault(call) if call.number == 5 else call.reply()

    server.script = script
    assert statuses(runs.configure(server.agent(timeout=1, concurrency=4)).batch()) == {"answered": ITEMS}


def test_what_still_fails_is_retried_by_the_next_run(runs, server):
    async def script(call):
        broken = call.number >= 9 and call.prompt == server.calls[9].prompt
        return call.error("server") if broken else call.reply()

    usual, server.script = server.script, script
    results = runs.configure(server.agent(attempts=3)).batch()
    assert (statuses(results), results.left) == ({"answered": ITEMS - 1, "failed": 1}, 1)
    server.script = usual
    assert statuses(runs.batch()) == {"answered": ITEMS}
    assert len(server.calls) == ITEMS + 3


def test_a_dead_server_stops_its_agent_after_a_few_calls(runs, server):
    server.script = at_once(lambda call: call.error("server"))
    results = runs.configure(server.agent(attempts=2)).batch()
    assert "call after call fails" in results.stops["compatible"]
    assert len(server.calls) <= 10


@every_format
@pytest.mark.parametrize("kind", ["no_credit", "daily_quota", "bad_key", "unknown_model", "bad_parameter"])
def test_a_broken_agent_stops_and_the_others_finish(runs, server, format, kind):
    server.script = at_once(lambda call: call.error(kind) if call.model == "broken" else call.reply())
    results = runs.configure(
        server.agent(format, name="broken", model="broken"), server.agent(name="ok")
    ).batch()
    assert statuses(results, "broken") == {"pending": ITEMS}
    assert statuses(results, "ok") == {"answered": ITEMS}
    assert list(results.stops) == ["broken"]
    assert len(server.calls) <= ITEMS + 7

    server.script = at_once(lambda call: call.reply())
    assert statuses(runs.batch()) == {"answered": 2 * ITEMS}


def test_replies_in_flight_are_kept_when_the_credit_ends(runs, server):
    answered = []

    async def script(call):
        if call.number >= 60:
            return call.error("no_credit")
        await asyncio.sleep(0.2 if call.number > 40 else 0)
        answered.append(call)
        return call.reply()

    server.script = script
    assert statuses(runs.configure(server.agent()).batch()) == {"answered": 60, "pending": ITEMS - 60}


@every_format
@pytest.mark.parametrize(
    ("respond", "status"),
    [
        (lambda call: call.error("too_long"), "failed"),
        (lambda call: call.reply("", stop="truncated", thinking="hmm " * 50), "truncated"),
        (lambda call: call.reply("", stop="refused"), "refused"),
    ],
)
def test_bad_items_get_a_status_and_hold_nothing_up(runs, server, format, respond, status):
    server.script = at_once(lambda call: respond(call) if "interest rates" in call.prompt else call.reply())
    results = runs.configure(server.agent(format)).batch()
    assert statuses(results) == {"answered": 160, status: 80}
    assert runs.batch().complete
    assert len(server.calls) == ITEMS
    if status != "failed":
        assert results.judgments["input_tokens"].null_count() == 0


def test_failed_items_can_be_asked_again_on_request(runs, server):
    server.script = at_once(lambda call: call.error("too_long") if call.number == 20 else call.reply())
    assert statuses(runs.configure(server.agent()).batch())["failed"] == 1
    assert statuses(runs.batch(retry_failed=True)) == {"answered": ITEMS}


def test_unexplained_rejections_of_some_items_never_block_a_run(runs, server):
    server.script = at_once(
        lambda call: call.error("bad_parameter") if "ozone" in call.prompt else call.reply()
    )
    results = runs.configure(server.agent(concurrency=1)).batch()
    assert (statuses(results), results.complete) == ({"answered": 160, "failed": 80}, True)


def test_a_runaway_reply_is_kept_and_a_huge_one_is_refused(runs, server):
    sizes = {10: 300_000, 11: 11_000_000}
    server.script = at_once(
        lambda call: call.reply("x" * sizes[call.number] if call.number in sizes else "50")
    )
    results = runs.configure(server.agent()).batch()
    assert statuses(results) == {"answered": ITEMS - 2, "unparsed": 1, "failed": 1}
    assert "10,000,000 bytes" in results.judgments.filter(status="failed")["excerpt"][0]
    assert max(len(record["text"]) for record in runs.records()) == 300_000


def test_a_reply_that_ends_inside_an_emoji_is_kept(runs, server):
    body = rb'{"choices": [{"message": {"content": "hm \ud83d"}, "finish_reason": "length"}], "x": -Infinity}'
    server.script = at_once(lambda call: web.Response(body=body))
    assert statuses(runs.configure(server.agent()).batch(keep_going=True)) == {"truncated": ITEMS}


def test_a_stuck_provider_does_not_slow_the_others(runs, server):
    others_done = asyncio.Event()

    async def script(call):
        if call.model == "slow":
            await others_done.wait()
        elif sum(other.model == "fast" for other in server.calls) == ITEMS:
            others_done.set()
        return call.reply()

    server.script = script
    assert (
        runs.configure(*(server.agent(name=name, model=name) for name in ("slow", "fast"))).batch().complete
    )


def test_concurrency_is_a_ceiling_that_is_reached(runs, server):
    active = Counter()

    async def script(call):
        active["now"] += 1
        active["most"] = max(active["most"], active["now"])
        await asyncio.sleep(0.02)
        active["now"] -= 1
        return call.reply()

    server.script = script
    runs.configure(server.agent(concurrency=7)).batch()
    assert active["most"] == 7


def test_agents_on_one_quota_share_its_configured_limit(runs, server):
    runs.configure(
        server.agent(name="a", requests_per_minute=18_000), server.agent(name="b", temperature=1)
    ).batch()
    assert server.calls[-1].time - server.calls[0].time > 2 * ITEMS / 300 * 0.8


def test_a_token_limit_in_headers_slows_the_calls(runs, server):
    usage = {"input": 900, "output": 100}
    server.script = at_once(lambda call: call.reply(usage=usage, limits={"tokens": 60 * 200 * 1000}))
    runs.configure(server.agent("chat")).batch()
    assert server.calls[-1].time - server.calls[0].time > ITEMS / 200 * 0.8


def test_one_call_fills_the_cache_before_the_rest_of_its_group(runs, server):
    running, cached, cold = set(), set(), []

    async def script(call):
        prefix = call.body["messages"][0]["content"][0]["text"]
        cold.append(prefix in running and prefix not in cached)
        running.add(prefix)
        await asyncio.sleep(0.01)
        cached.add(prefix)
        return call.reply()

    server.script = script
    runs.configure(server.agent("anthropic"), system="Think with care. " * 2000).batch()
    assert len(cached) == 12
    assert not any(cold)
