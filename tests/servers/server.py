"""One real HTTP server, in a thread of its own, for every wire format."""

import asyncio
import threading
import time
from dataclasses import dataclass

import orjson
from aiohttp import web

from tests.servers import formats, streams


@dataclass
class Call:
    """A request as it arrived, with the means to answer it in its own format."""

    api: str
    """chat, responses, anthropic or gemini."""
    number: int
    """How many came before it."""
    time: float
    """By `time.monotonic`."""
    model: str
    body: dict
    request: web.Request

    @property
    def headers(self):
        return self.request.headers

    @property
    def key(self):
        bearer = self.headers.get("Authorization", "").removeprefix("Bearer ")
        return bearer or self.headers.get("x-goog-api-key") or self.headers.get("api-key")

    @property
    def prompt(self):
        if self.api == "gemini":
            content = self.body["contents"][-1]["parts"]
        else:
            messages = self.body.get("messages") or self.body["input"]
            content = messages if isinstance(messages, str) else messages[-1]["content"]
        return content if isinstance(content, str) else "".join(part["text"] for part in content)

    @property
    def streamed(self):
        """Whether it asks for a stream."""
        return bool(self.body.get("stream") or (self.request and "streamGenerate" in self.request.path))

    def payload(self, text="50", *, stop="complete", thinking=None, model=None, usage=None, logprobs=None):
        """A reply's JSON. `stop` is complete, truncated, refused, or the provider's own word."""
        tokens = {"input": len(self.prompt) // 4, "output": len(text + (thinking or "")) // 4 + 1}
        tokens |= {"thinking": len(thinking or "") // 4, "cache_read": 0, "cache_write": 0} | (usage or {})
        payload = formats.REPLIES[self.api](model or self.model, text, stop, thinking, tokens)
        if logprobs:
            formats.add_logprobs(self.api, payload, logprobs)
        return payload

    def reply(self, text="50", *, limits=None, **details):
        """A 200. `limits` are per minute, such as `{"requests": 600}`; the rest is as for `payload`."""
        payload, headers = self.payload(text, **details), formats.limit_headers(self.api, **limits or {})
        if self.streamed:
            body = b"".join(streams.events(self.api, payload))
            return web.Response(body=body, headers=headers, content_type="text/event-stream")
        return respond(payload, 200, headers)

    async def stream(self, chunks, pause=0):
        """Sends bytes as they are, with a pause after each, whether or not a stream was asked for."""
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(self.request)
        for chunk in chunks:
            await response.write(chunk)
            await asyncio.sleep(pause)
        return response

    def error(self, kind, *, message=None, retry_after=None, limits=None, status=None):
        """One of `ERRORS`. With `status=200` it comes inside a success."""
        usual, headers, body = formats.error(self.api, kind, message, retry_after)
        return respond(body, status or usual, headers | formats.limit_headers(self.api, **limits or {}))

    def reset(self):
        """Drops the connection without a word."""
        if self.request.transport:
            self.request.transport.abort()
        return web.Response()


def respond(payload, status=200, headers=None):
    body = orjson.dumps(payload)
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


async def _answer(call):
    return call.reply()


class Server:
    """`script` is an async function from a Call to any aiohttp response, and can be replaced at any time."""

    def __init__(self, script=_answer, *, tls=None):
        self.script = script
        self.calls, self._tls = [], tls
        self.app = web.Application(client_max_size=1 << 30)
        for api, route in {
            "chat": "/{prefix:.*}chat/completions",
            "responses": "/v1/responses",
            "anthropic": "/v1/messages",
            "gemini": "/{version}/models/{model}:{method:generateContent|streamGenerateContent}",
        }.items():
            self.app.router.add_post(route, self._handler(api))

    def agent(self, format="compatible", **settings):
        """An entry for a config's `agents:` that reaches this server in one of `FORMATS`."""
        entry = {
            "compatible": {"provider": "openai-compatible", "base_url": f"{self.url}/v1"},
            "chat": {"provider": "openai", "api": "chat", "base_url": f"{self.url}/v1"},
            "responses": {"provider": "openai", "base_url": f"{self.url}/v1"},
            "anthropic": {"provider": "anthropic", "base_url": self.url},
            "gemini": {"provider": "gemini", "base_url": self.url},
        }[format]
        return {"name": format, "model": "test-model", **entry, **settings}

    def _handler(self, api):
        async def handle(request):
            body = orjson.loads(await request.read())
            model = request.match_info.get("model") or body["model"]
            call = Call(api, len(self.calls), time.monotonic(), model, body, request)
            self.calls.append(call)
            return await self.script(call)

        return handle

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(ready)), daemon=True)
        self._thread.start()
        assert ready.wait(60), "the server did not start"
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    async def _serve(self, ready):
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        runner = web.AppRunner(self.app, access_log=None, shutdown_timeout=0.05)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048, ssl_context=self._tls).start()
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"
        ready.set()
        await self._closing.wait()
        await runner.cleanup()
