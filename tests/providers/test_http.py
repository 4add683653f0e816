import socket

import pytest
from aiohttp import web

import causalrun
from causalrun.providers.http import connection as http
from tests.runs import ITEMS, NORMATIVE, finish
from tests.servers import FORMATS, Server

KEY = "sk-test-4f9a1c7e2b8d6035"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)


def test_an_echoed_key_reaches_no_file_and_no_log(runs, server):
    async def script(call):
        assert call.key == KEY and KEY not in str(call.request.url)
        if call.model == "rejected":
            return call.error("bad_key", message=f"Incorrect key: {KEY}")
        if call.number % 10 == 9:
            # Wherever a long message is cut, part of one of these keys is there.
            return call.error("too_long", message=f"maximum context length {call.number * '.'}{KEY * 100}")
        return call.reply(f"Your key is {KEY}", thinking=KEY, model=KEY)

    server.script = script
    agents = [server.agent(format, api_key_env="TEST_KEY") for format in FORMATS]
    runs.configure(
        *agents, server.agent(name="rejected", model="rejected", api_key_env="TEST_KEY"), NORMATIVE
    )
    status, output = finish(runs.start())
    results = causalrun.analyze(runs.out, quiet=True, resamples=0)

    assert status == 3
    assert "[key]" in output
    assert KEY[:12] not in output + results.judgments.write_csv()
    assert not [
        file for file in runs.out.rglob("*") if file.is_file() and KEY[:12].encode() in file.read_bytes()
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_no_redirect_is_followed(runs, server, format):
    with Server() as elsewhere:

        async def script(call):
            return web.Response(status=307, headers={"Location": elsewhere.url + call.request.path})

        server.script = script
        results = runs.configure(server.agent(format, api_key_env="TEST_KEY")).batch()
    assert not elsewhere.calls
    assert results.left == ITEMS
    assert "base_url" in results.stops[format]


def test_connections_are_kept_alive(runs, server, monkeypatch):
    flags, factory = [], http._kept_alive

    def watched(address):
        connection = factory(address)
        flags.append(connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
        return connection

    monkeypatch.setattr(http, "_kept_alive", watched)
    runs.configure(server.agent()).batch()
    assert flags and all(flags)


def test_a_server_that_is_not_running_is_named(runs, no_back_off):
    with Server() as server:
        runs.configure(server.agent())
    assert "that the server is running" in runs.batch().stops["compatible"]


@pytest.mark.parametrize("token", [KEY, "0b7c52e9d1a44f6e9c3d8a1f5e7b2c90"])
def test_a_key_in_the_path_is_sent_and_reaches_no_file(runs, server, token, caplog):
    async def script(call):
        assert call.request.path == f"/{token}/v1/chat/completions"
        return call.reply() if call.number < 9 else call.error("unknown_model", message=call.request.path)

    server.script = script
    stops = runs.configure(server.agent(base_url=f"{server.url}/{token}/v1")).batch().stops
    stored = b"".join(file.read_bytes() for file in runs.out.rglob("*") if file.is_file())
    assert "/[key]/v1" in stops["compatible"] and token not in stored.decode(errors="replace") + caplog.text


def test_the_agents_own_key_is_refused_wherever_it_stands(runs, server, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "plain-words")
    for place in ({"base_url": f"{server.url}/plain-words/v1"}, {"extra": {"note": ["plain-words"]}}):
        with pytest.raises(causalrun.InputError, match="holds the key in TEST_KEY") as raised:
            runs.configure(server.agent(api_key_env="TEST_KEY", **place)).batch()
        assert "plain-words" not in str(raised.value)
