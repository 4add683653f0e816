"""Streams, silence, proxies and TLS, against servers on this machine."""

import asyncio
import socket
import threading
from base64 import b64encode

import pytest

from causalrun.providers import build_provider, check_agent
from causalrun.providers.base import Action
from tests.providers.agents import KEY, agent, answering, ask, outcome, provider, request
from tests.servers import FORMATS, streams
from tests.servers.batches import BatchServer
from tests.servers.server import respond

formats = pytest.mark.parametrize("format", FORMATS)
TEXT = "After all that, I'd say 75."


def in_turn(entry, calls=2):
    """What comes of several attempts at one request."""

    async def attempts():
        async with provider(**entry).open() as opened:
            return [
                (await asyncio.gather(opened.ask(request()), return_exceptions=True))[0] for _ in range(calls)
            ]

    return asyncio.run(attempts())


@formats
def test_a_gateway_that_streams_unless_told_not_to(server, format):
    async def script(call):
        if call.body.get("stream") is False:
            return call.reply(TEXT)
        whole = b": waiting\r\n\r\n" + b"".join(streams.events(call.api, call.payload(TEXT))).replace(
            b"\n", b"\r\n"
        )
        return await call.stream(whole[start : start + 97] for start in range(0, len(whole), 97))

    server.script = script
    assert [reply.text for reply in in_turn(server.agent(format))] == [TEXT, TEXT]
    assert format == "gemini" or server.calls[-1].body["stream"] is False


@pytest.mark.parametrize(
    ("settings", "streams"),
    [
        ({}, False),
        ({"max_tokens": 21_000, "effort": "high"}, False),
        ({"max_tokens": 22_000}, True),
        ({"effort": "high"}, True),
        ({"thinking_budget": 8000}, True),
        ({"timeout": 60}, True),
        ({"max_tokens": 99_000, "stream": False}, False),
    ],
)
def test_calls_that_may_be_long_are_streamed(settings, streams):
    assert provider("anthropic", **settings).streams == streams


@formats
def test_a_call_may_outlast_the_timeout_while_it_is_heard(server, format):
    async def script(call):
        events = streams.events(call.api, call.payload(TEXT))
        return await call.stream(events, pause=1.2 / len(events))

    server.script = script
    assert ask(server.agent(format, timeout=0.8)).text == TEXT and server.calls[0].streamed


@formats
@pytest.mark.parametrize("fault", ["silence", "end", "error"])
def test_half_a_stream_is_no_reply_and_may_have_been_billed(server, format, fault):
    async def script(call):
        half = streams.events(call.api, call.payload(TEXT))[:5]
        if fault == "error":
            half.append(streams.encoded({"type": "error", "error": {"type": "overloaded_error"}}))
        return await call.stream([b"".join(half)], pause=5 if fault == "silence" else 0)

    server.script = script
    failure = outcome(server.agent(format, stream=True, timeout=0.3 if fault == "silence" else 60))
    assert (failure.action, failure.cost) == (Action.RETRY, None)
    assert fault == "error" or "bill" in failure.message


def test_a_stream_that_breaks_after_its_last_word_is_a_reply(server):
    async def script(call):
        response = await call.stream([b"".join(streams.events(call.api, call.payload(TEXT))[:-1])], pause=0.2)
        call.reset()
        return response

    server.script = script
    assert ask(server.agent(stream=True)).text == TEXT


def test_blank_lines_are_silence(server):
    server.script = lambda call: call.stream([b"\n"] * 200, pause=0.02)
    assert "silent" in outcome(server.agent(timeout=0.3)).message


@formats
def test_after_a_gateway_gives_up_calls_are_streamed(server, format):
    answering(server, lambda call: call.reply() if call.streamed else respond({}, 524))
    failure, reply = in_turn(server.agent(format))
    assert (failure.cost, failure.status, reply.text) == (None, 524, "50")


@formats
def test_a_server_that_refuses_streams_is_asked_without(server, format):
    refusal = {"error": {"message": "Your organization must be verified to stream this model."}}
    answering(server, lambda call: respond(refusal, 400) if call.streamed else call.reply())
    assert [reply.text for reply in in_turn(server.agent(format, max_tokens=50_000))] == ["50", "50"]
    assert [call.streamed for call in server.calls] == [True, False, False]
    assert outcome(server.agent(format, stream=True)).action is Action.REJECTED


def test_a_queue_at_a_server_with_one_slot_is_no_timeout(server):
    slot = asyncio.Lock()

    async def script(call):
        async with slot:
            await asyncio.sleep(0.1)
        return call.reply()

    async def two_agents():
        one, other = (provider(**server.agent(timeout=0.8, model=model)) for model in "ab")
        async with one.open(), other.open():
            return await asyncio.gather(*(api.ask(request()) for api in [one] * 12 + [other] * 3))

    server.script = script
    assert len(asyncio.run(two_agents())) == len(server.calls) == 15


def test_a_failed_continuation_buys_only_the_rest(server):
    def script(call):
        if "continuationToken" in call.body:
            return call.error("overloaded") if call.number == 1 else call.reply("5")
        payload = call.payload("7", stop="CONTINUATION")
        payload["candidates"][0]["continuationToken"] = "bmV4dA=="
        return respond(payload)

    answering(server, script)
    failure, reply = in_turn(server.agent("gemini", price={"input": 0, "output": 1e6}))
    assert (failure.cost, reply.cost, reply.text, len(server.calls)) == (1, 1, "75", 3)
    assert ask(server.agent("gemini", max_tokens=1)).outcome == "truncated"


@pytest.mark.parametrize("batch", [False, True])
def test_a_header_of_9_kb(batch):
    async def long_header(request, response):
        response.headers["set-cookie"] = "a" * 9000

    server = BatchServer()
    server.app.on_response_prepare.append(long_header)
    with server:
        assert outcome(server.agent("responses", batch=batch)).text == "50"


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize(
    ("answer", "action"),
    [(b"\x15\x03\x03\x00\x02\x02\x50", Action.RETRY), (b"HTTP/1.1 400 No\r\n\r\n", Action.STOP)],
)
def test_a_tls_alert_is_retried_and_a_server_without_tls_is_not(batch, answer, action):
    def serve():
        with listener.accept()[0] as connection:
            connection.recv(65_536)
            connection.sendall(answer)
            connection.recv(65_536)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve)
        thread.start()
        url = f"https://127.0.0.1:{listener.getsockname()[1]}/v1"
        failure = outcome({"provider": "openai", "base_url": url, "batch": batch})
        thread.join()
    assert (failure.action, failure.cost) == (action, 0)


@pytest.fixture
def proxied(monkeypatch):
    """Sets the only proxy. The agent's host is a name that cannot exist, so only the proxy can answer."""
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)

    def through(variable, address):
        monkeypatch.setenv(variable, address)
        return {"provider": "openai-compatible", "base_url": "http://model.invalid/v1"}

    return through


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "ALL_PROXY", "all_proxy"])
@pytest.mark.parametrize("scheme", ["http://", ""])
def test_a_proxy_is_used_with_or_without_a_scheme(server, proxied, variable, scheme):
    assert ask(proxied(variable, server.url.replace("http://", f"{scheme}me:pw@"))).text == "50"
    assert server.calls[0].headers["host"] == "model.invalid"
    assert server.calls[0].headers["proxy-authorization"] == "Basic bWU6cHc="


def test_no_proxy_is_honoured(server, proxied, monkeypatch):
    entry = proxied("ALL_PROXY", server.url)
    monkeypatch.setenv("NO_PROXY", "other.invalid,model.invalid")
    assert provider(**entry).proxy is None


def test_a_proxys_password_is_in_no_message(server, proxied):
    answering(server, lambda call: respond({"error": f"{dict(call.headers)} for p@ss-42"}, 407))
    failure = outcome(proxied("HTTP_PROXY", server.url.replace("//", "//me:p%40ss-42@")))
    assert failure.action is Action.STOP
    assert "ss-42" not in failure.message and b64encode(b"me:p@ss-42").decode() not in failure.message
    for address in (
        "socks5://me:ss-42@127.0.0.1:1",
        "http://me:ss-42/x@127.0.0.1:1",
        "me:ss-42@127.0.0.1:port",
    ):
        [(_, problem)] = check_agent(agent(**proxied("HTTP_PROXY", address)), {})
        assert "HTTP_PROXY" in problem and "ss-42" not in problem


@pytest.mark.parametrize(
    ("format", "variable", "key_variable"),
    [
        ("responses", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
        ("chat", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
        ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    ],
)
def test_the_sdks_variables_name_a_gateway(server, format, variable, key_variable):
    async def send():
        async with api.open():
            return await api.ask(request())

    variables = {variable: server.agent(format)["base_url"], key_variable: KEY}
    api = build_provider(agent(format), variables)
    assert api.root.startswith(server.url)
    assert asyncio.run(send()).text == "50" and server.calls[0].key == KEY
    assert api.earlier_identities() == [provider(format).identity()]
    assert build_provider(agent(format, base_url="http://own.invalid"), variables).key is None
    [(_, problem)] = check_agent(agent(format), variables | {variable: "gateway"})
    assert variable in problem


@pytest.mark.parametrize(
    ("period", "limits"), [("10", {"requests": 30}), ("60", {"requests": 5}), ("86400", {})]
)
def test_azures_renewal_period(server, period, limits):
    async def send():
        async with provider(**server.agent(server="azure")).open(on_limits=told.append) as api:
            await api.ask(request())

    headers = {"x-ratelimit-limit-requests": "5", "x-ratelimit-renewalperiod-requests": period}
    answering(server, lambda call: respond(call.payload(), 200, headers))
    told = []
    asyncio.run(send())
    assert told == [limits]
