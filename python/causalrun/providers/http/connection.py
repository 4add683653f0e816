"""Single attempts over HTTP, for live calls and batch jobs alike. Each raises Failure."""

from __future__ import annotations

import json
import socket
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from io import BytesIO
from typing import TYPE_CHECKING, Any

import aiohttp
import orjson
from aiohttp.http import HttpProcessingError
from yarl import URL

from causalrun.providers.base import Action, Failure, Json, OnLimits
from causalrun.providers.batches import REQUEST_SECONDS
from causalrun.providers.http.deadlines import Deadlines
from causalrun.providers.http.prepared import MAX_HEADER_BYTES, PreparedPost, Response

if TYPE_CHECKING:
    from causalrun.providers.http.remote import Remote

MAX_REPLY_BYTES = 10_000_000
MAX_STREAM_BYTES = 400_000_000
"""A stream wraps each token in a few hundred bytes, or a few thousand with its probabilities."""
CONNECT_SECONDS = 30

_FOR_JOBS = aiohttp.ClientTimeout(total=REQUEST_SECONDS, sock_connect=CONNECT_SECONDS, sock_read=180)
_BROKEN = (aiohttp.ClientError, HttpProcessingError, OSError)


class Connection:
    def __init__(self, provider: Remote, on_limits: OnLimits | None) -> None:
        self._provider, self._on_limits = provider, on_limits
        timeout = provider.agent.timeout
        # The pool has no limit, so that no time is spent waiting for a turn.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=_kept_alive),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=min(timeout, CONNECT_SECONDS)),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=provider.headers,
            # Looked up once, where `trust_env` would do it in a thread for every call.
            proxy=provider.proxy,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
        )
        self._deadlines = Deadlines(timeout, str(URL(provider.root).origin()))
        self._posts: dict[URL, PreparedPost] = {}
        self._responses = 0
        self.streamed = False
        """Whether any response has come as a stream."""

    async def close(self) -> None:
        self._deadlines.close()
        await self._session.close()

    async def call(self, url: URL, body: Json) -> Json:
        """A live call's response, put together if it came as a stream."""
        deadlines = self._deadlines
        try:
            with deadlines as times:
                if not (post := self._posts.get(url)):
                    post = self._posts[url] = PreparedPost(self._session, url, self._provider.proxy)
                response = await post.send(orjson.dumps(body))
                try:
                    # Limits seldom change, so later responses are only sampled.
                    self._responses += 1
                    ok = response.status == 200
                    if self._on_limits and (self._responses < 64 or not self._responses % 16 or not ok):
                        self._on_limits(self._provider.limits(response.headers))
                    if not ok:
                        raise await self._refusal(response)
                    content, chunks, size = response.content, [], 0
                    while not content.at_eof():
                        chunk = await content.readany()
                        if not chunk or chunk.isspace():  # DeepSeek sends blank lines while a call is stuck.
                            chunks += [chunk] if size else []
                            continue
                        deadlines.heard(times)
                        if not size and not chunk.startswith(b"{") and _is_stream(response, chunk):
                            return await self._streamed(chunk, content, lambda: deadlines.heard(times))
                        chunks.append(chunk)
                        if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                            raise _too_large(MAX_REPLY_BYTES)
                finally:
                    response.connection.release()
        except _BROKEN as error:
            raise self._explain(error, self._provider.agent.timeout) from None
        return parse_json(b"".join(chunks))

    async def _streamed(self, start: bytes, content: aiohttp.StreamReader, heard: Callable[[], None]) -> Json:
        async def chunks() -> AsyncGenerator[bytes, None]:
            yield start
            size = 0
            with suppress(aiohttp.ClientPayloadError):  # The reply may be whole all the same.
                async for chunk in content.iter_any():
                    if not chunk.isspace():
                        heard()
                    if (size := size + len(chunk)) > MAX_STREAM_BYTES:
                        raise _too_large(MAX_STREAM_BYTES)
                    yield chunk

        async def events() -> AsyncGenerator[Json, None]:
            data: list[bytes] = []
            async for line in _lines(chunks()):
                if line.startswith(b"data:"):
                    data.append(line[5:])
                elif not line.strip() and (text := b"\n".join(data).strip()):
                    data.clear()
                    event = {"done": True} if text == b"[DONE]" else parse_json(text)
                    if event.get("error") or event.get("type") == "error":
                        raise self._provider.no_reply({"error": event.get("error") or event})
                    yield event

        self.streamed = True
        async with aclosing(events()) as stream:
            payload = await self._provider.assemble(stream)
        if payload is None:
            raise Failure(Action.RETRY, "the stream broke off, and the call may have been billed")
        return payload

    async def get(self, url: str) -> Json:
        return await self._json("GET", url)

    async def post(self, url: str, body: bytes) -> Json:
        return await self._json("POST", url, BytesIO(body))

    async def upload(self, url: str, name: str, content: bytes, **fields: str) -> Json:
        form = aiohttp.FormData(fields)
        form.add_field("file", BytesIO(content), filename=name)
        payload = form()
        return await self._json("POST", url, payload, {"content-type": payload.content_type})

    async def lines(self, url: str) -> AsyncGenerator[Json, None]:
        async with self._job_request("GET", url) as response:
            async for line in _lines(response.content.iter_any()):
                if line.strip():
                    yield parse_json(line)

    async def _json(self, method: str, url: str, data: Any = None, headers: Json | None = None) -> Json:
        async with self._job_request(method, url, data, headers) as response:
            return parse_json(await response.read())

    @asynccontextmanager
    async def _job_request(
        self, method: str, url: str, data: Any = None, headers: Json | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with self._session.request(
                method, url, data=data, headers=headers, allow_redirects=False, timeout=_FOR_JOBS
            ) as response:
                if response.status >= 300:
                    failure = await self._refusal(response)
                    if response.status >= 500 or response.status == 409:
                        failure.cost = None  # The job may have been made before the server failed.
                    raise failure
                yield response
        except _BROKEN as error:
            raise self._explain(error, REQUEST_SECONDS) from None

    async def _refusal(self, response: aiohttp.ClientResponse | Response) -> Failure:
        body = b""
        while len(body) < MAX_HEADER_BYTES and not response.content.at_eof():
            body += await response.content.readany()
        return self._provider.classify(response.status, response.headers, body)

    def _explain(self, error: Exception, seconds: float) -> Failure:
        # str() and not repr(), which would show the request's headers.
        detail = self._provider.quoted(str(error)) or type(error).__name__
        if isinstance(error, aiohttp.ClientConnectorCertificateError) or "WRONG_VERSION_NUMBER" in detail:
            remedy = "Check `base_url`, or name a certificate in SSL_CERT_FILE."
            return Failure(Action.STOP, detail, remedy=remedy, cost=0)
        if isinstance(error, aiohttp.ClientHttpProxyError):
            action = Action.STOP if error.status in (401, 403, 407) else Action.RETRY
            remedy = "Check the address and password in HTTPS_PROXY or ALL_PROXY."
            return Failure(action, f"the proxy answered HTTP {error.status}", remedy=remedy, cost=0)
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            remedy = "Check `base_url` and any proxy, and that the server is running."
            return Failure(Action.RETRY, detail, remedy=remedy, cost=0)
        if isinstance(error, TimeoutError):
            message = f"the server was silent for {seconds:g} s, and may bill the call all the same"
            return Failure(Action.RETRY, message, remedy="Raise `timeout`.")
        return Failure(Action.RETRY, f"the connection broke, and the call may have been billed: {detail}")


def _is_stream(response: Response, start: bytes) -> bool:
    """Whether these are server-sent events, which a gateway may label as anything."""
    return "text/event-stream" in response.headers.get(
        "content-type", ""
    ).lower() or start.lstrip().startswith((b"data:", b"event:", b":"))


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes, None]:
    """The last is always empty. aiohttp's own iterator would refuse a long line."""
    rest = bytearray()
    async for chunk in chunks:
        whole, ended, start = chunk.rpartition(b"\n")
        if ended:
            for line in (bytes(rest) + whole).split(b"\n"):
                yield line
            rest.clear()
        rest += start
    yield bytes(rest)
    yield b""


def _too_large(limit: int) -> Failure:
    message = f"the reply is larger than the limit of {limit:,} bytes"
    return Failure(Action.FAIL_ITEM, message, remedy="Set `max_tokens`.")


def parse_json(body: bytes) -> Json:
    payload = None
    try:
        payload = orjson.loads(body)
    except ValueError:
        # A reply cut off inside an emoji, or with -Infinity in its logprobs, has been paid for all the same.
        with suppress(ValueError, RecursionError):
            lenient = json.loads(body.decode(errors="replace"), parse_constant=lambda _: None)
            payload = orjson.loads(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))
    if not isinstance(payload, dict):
        raise Failure(Action.RETRY, "the response is not a JSON object", remedy="Check `base_url`.")
    return payload


def _kept_alive(address: aiohttp.AddrInfoType) -> socket.socket:
    """Probes a silent connection, which a router may otherwise drop while a model thinks."""
    family, kind, protocol, _, _ = address
    connection = socket.socket(family, kind, protocol)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):  # Systems differ in which they have.
        if hasattr(socket, option):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), 60)
    return connection
