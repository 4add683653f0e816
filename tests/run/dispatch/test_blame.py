"""Whose fault an error is, when its code does not say."""

import asyncio
import socket
import time
from collections import Counter

import pytest
from aiohttp import web

import causalrun
from tests.runs import ITEMS, statuses
from tests.servers import FORMATS

pytestmark = pytest.mark.usefixtures("no_back_off")


def unheard_of(status=400):
    return web.json_response({"error": {"type": "frobnicated", "message": "wallet says no"}}, status=status)


def prompts(runs):
    return causalrun.prompts(runs.config)["prompt"].to_list()


@pytest.mark.parametrize("format", FORMATS)
def test_a_late_reply_does_not_put_a_gateways_refusals_on_the_items(runs, server, format):
    async def script(call):
        if call.number >= 20:
            return unheard_of()
        await asyncio.sleep(0.03 * max(call.number - 10, 0))
        return call.reply()

    usual, server.script = server.script, script
    runs.configure(server.agent(format))
    for _ in range(2):
        results = runs.batch()
        assert statuses(results) == {"answered": 20, "pending": ITEMS - 20}
        assert "wallet says no" in results.stops[format]
    server.script = usual
    assert statuses(runs.batch()) == {"answered": ITEMS}


@pytest.mark.parametrize("burst", [range(30, 33), range(30, 70), range(ITEMS - 4, ITEMS + 5)])
@pytest.mark.parametrize("concurrency", [1, 100])
def test_a_burst_of_rejections_costs_no_item(runs, server, burst, concurrency):
    async def script(call):
        return unheard_of() if call.number in burst else call.reply()

    server.script = script
    runs.configure(server.agent(concurrency=concurrency)).batch()
    assert statuses(runs.batch()) == {"answered": ITEMS}


@pytest.mark.parametrize("place", [0, 100, ITEMS - 2])
@pytest.mark.parametrize("concurrency", [1, 100])
def test_an_item_that_is_rejected_again_between_successes_has_failed(runs, server, place, concurrency):
    bad = prompts(runs.configure(server.agent(concurrency=concurrency)))[place]

    async def script(call):
        return unheard_of() if call.prompt == bad else call.reply()

    server.script = script
    results = runs.batch()
    assert (statuses(results), results.complete) == ({"answered": ITEMS - 1, "failed": 1}, True)
    assert [call.prompt == bad for call in server.calls].count(True) == 3
    last = max(call.number for call in server.calls if call.prompt == bad)
    assert bad not in (server.calls[last - 1].prompt, server.calls[last + 1].prompt)
    asked = Counter(call.prompt for call in server.calls)
    assert all(asked[prompt] == 1 for prompt in prompts(runs) if prompt != bad)
    assert len(server.calls) <= ITEMS + 4


def test_our_own_control_suits_an_agent_that_is_held_to_options_and_is_in_no_result(runs, server):
    config = {"study": "chains", "lengths": 3, "agents": [server.agent(server="vllm", constrain=True)]}

    async def script(call):
        if call.number >= 23 and call.prompt == server.calls[23].prompt:
            return unheard_of()
        held = call.body.get("structured_outputs")
        return call.reply(held["choice"][0] if held else "Well, yes.")

    server.script = script
    results = causalrun.batch(config, out=runs.out, analysis=False, quiet=True)
    assert any(record["item"] == "(control)" for record in runs.records())
    assert (statuses(results), results.complete) == ({"answered": 23, "failed": 1}, True)


def test_a_prompt_that_a_firewall_bars_does_not_block_the_run(runs, server):
    bad = prompts(runs.configure(server.agent()))[100]

    async def script(call):
        return web.Response(status=403, text="<h1>Forbidden</h1>") if call.prompt == bad else call.reply()

    server.script = script
    assert statuses(runs.batch()) == {"answered": ITEMS - 1, "failed": 1}


def test_an_item_that_always_gets_an_empty_reply_ends_and_its_bills_count(runs, server):
    bad = prompts(runs.configure(server.agent("anthropic", attempts=2, price={"input": 1, "output": 1})))[50]

    async def script(call):
        return call.reply("" if call.prompt == bad else "50", usage={"input": 990, "output": 10})

    server.script = script
    results = runs.batch()
    assert (statuses(results), results.complete) == ({"answered": ITEMS - 1, "failed": 1}, True)
    assert causalrun.status(runs.out).spent == pytest.approx(len(server.calls) / 1000)


@pytest.mark.parametrize("begins", [0, 50, ITEMS - 1])
@pytest.mark.parametrize("concurrency", [1, 100])
def test_an_outage_longer_than_all_attempts_is_ridden_out(runs, server, begins, concurrency):
    async def script(call):
        down = call.number >= begins and call.time < server.calls[begins].time + 0.7
        return unheard_of(503) if down else call.reply()

    server.script = script
    results = runs.configure(server.agent(attempts=2, concurrency=concurrency)).batch()
    assert statuses(results) == {"answered": ITEMS}


def test_an_outage_that_does_not_end_leaves_its_calls_pending(runs, server, monkeypatch):
    monkeypatch.setattr("causalrun.run.dispatch.triage.PATIENCE_SECONDS", 0.5)

    async def script(call):
        return unheard_of(500) if call.number >= 50 else call.reply()

    server.script = script
    results = runs.configure(server.agent(attempts=2, concurrency=5)).batch()
    assert statuses(results) == {"answered": 50, "pending": ITEMS - 50}
    assert "wallet says no" in results.stops["compatible"]


def test_a_server_that_is_not_there_stops_its_agent_at_once(runs, server):
    runs.configure(server.agent(), tasks=["I"]).batch()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        fresh = server.agent(name="fresh", model="other", base_url=address)
        results = runs.configure(fresh, server.agent(base_url=address, moved_from=f"{server.url}/v1")).batch()
    assert all("server is running" in results.stops[name] for name in ("fresh", "compatible"))


@pytest.mark.parametrize("status", [429, 503])
def test_a_long_wait_shows_the_servers_words(runs, server, status, capsys, monkeypatch):
    monkeypatch.setattr("causalrun.run.dispatch.caller.LONG_WAIT_SECONDS", 0.2, raising=False)

    async def script(call):
        down = call.number >= 10 and time.monotonic() < server.calls[10].time + 0.8
        return unheard_of(status) if down else call.reply()

    server.script = script
    assert runs.configure(server.agent()).batch(quiet=False).complete
    assert capsys.readouterr().err.count(f"waiting to try again after: HTTP {status}: wallet says no") == 1


@pytest.mark.parametrize("reply", [{"text": "Hmm."}, {"text": "", "stop": "refused"}, {"stop": "truncated"}])
def test_an_agent_stops_after_thirty_useless_replies_unless_told_to_go_on(runs, server, reply):
    async def script(call):
        return call.reply(**reply)

    server.script = script
    runs.configure(server.agent())
    for _ in range(2):
        assert "--keep-going" in runs.batch().stops["compatible"]
        assert 30 <= len(server.calls) <= 32
    assert runs.batch(keep_going=True).complete


def test_the_journal_keeps_the_host_and_the_token_probabilities(runs, server):
    async def script(call):
        payload = call.payload("Yes") | {"provider": "Somewhere"}
        token = {"token": "Yes", "logprob": -0.1}
        payload["choices"][0]["logprobs"] = {"content": [token | {"top_logprobs": [token]}]}
        return web.json_response(payload)

    server.script = script
    agent = server.agent(server="openrouter", logprobs=True)
    causalrun.batch(
        {"study": "chains", "lengths": 3, "agents": [agent]}, out=runs.out, analysis=False, quiet=True
    )
    [record, *_] = runs.records()
    assert (record["host"], record["logprobs"]) == ("Somewhere", [["Yes", [["Yes", -0.1]]]])


def test_a_refusals_category_is_kept_and_shown(runs, server, capsys):
    async def script(call):
        details = {"stop_details": {"type": "refusal", "category": "reasoning_extraction"}}
        return web.json_response(call.payload("", stop="refused") | details)

    server.script = script
    runs.configure(server.agent("anthropic")).batch(quiet=False)
    shown = capsys.readouterr().err
    assert "refused as reasoning_extraction" in shown and "`effort`" in shown
    assert {record["category"] for record in runs.records()} == {"reasoning_extraction"}
