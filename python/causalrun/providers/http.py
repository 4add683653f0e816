"""One attempt at one call over HTTP."""

import json
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import orjson
from yarl import URL

from causalrun.core.calls import Reply
from causalrun.core.items import Item
from causalrun.providers.base import Action, Failure, Meter, Provider
from causalrun.providers.deadlines import Deadlines

MAX_REPLY_BYTES = 10_000_000
CONNECT_SECONDS = 30


class Unbilled(Failure):
    """A failure that cannot have cost money: the server refused the call, or never got it."""


def open_session(provider: Provider) -> aiohttp.ClientSession:
    """The caller sets the deadline. The pool has no limit, so none of that is spent waiting for a turn."""
    url, timeout = URL(provider.url), provider.agent.timeout
    local = url.host in ("localhost", "::1") or str(url.host).startswith("127.")
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, socket_factory=_kept_alive),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=min(timeout, CONNECT_SECONDS)),
        cookie_jar=aiohttp.DummyCookieJar(),
        # Looked up once, where `trust_env` would do it in a thread for every call.
        proxy=None if local or proxy_bypass(str(url.host)) else getproxies().get(url.scheme),
    )


class HttpCaller:
    def __init__(
        self,
        provider: Provider,
        session: aiohttp.ClientSession,
        on_limits: Callable[[Mapping[Meter, float]], None],
    ) -> None:
        self._provider, self._session, self._on_limits = provider, session, on_limits
        self._url = URL(provider.url)
        session.headers.update(provider.headers)
        self._deadlines = Deadlines(provider.agent.timeout)
        self._responses = 0

    async def ask(self, item: Item, repeat: int) -> Reply:
        """Raises Failure. Nothing that comes out of here holds the key."""
        provider = self._provider
        data = orjson.dumps(provider.body(item))
        try:
            with self._deadlines:
                async with self._session.post(self._url, data=data, allow_redirects=False) as response:
                    body = await _read(response.content)
        except (aiohttp.ClientError, OSError) as error:
            raise self._explain(error) from None

        # Limits seldom change, so later responses are only sampled.
        self._responses += 1
        if self._responses < 64 or not self._responses % 16 or response.status != 200:
            self._on_limits(provider.limits(response.headers))
        if response.status != 200:
            raise self._refusal(response, body)
        return provider.hide_key_in(provider.read(parse_json(body)))

    def _refusal(self, response: aiohttp.ClientResponse, body: bytes) -> Failure:
        found = self._provider.classify(response.status, response.headers, body)
        # A gateway that gave up waiting does not stop the model behind it.
        kind = Failure if response.status in (502, 504, 524) else Unbilled
        return kind(found.action, found.message, remedy=found.remedy, wait=found.wait)

    def _explain(self, error: Exception) -> Failure:
        # str() and not repr(), which would show the request's headers.
        detail = self._provider.hide_key(str(error))[:300] or type(error).__name__
        if isinstance(error, aiohttp.ClientSSLError):
            return Unbilled(
                Action.STOP, detail, remedy="Check base_url, or name a certificate in SSL_CERT_FILE."
            )
        if isinstance(error, aiohttp.ClientHttpProxyError):
            return Unbilled(
                Action.RETRY, f"the proxy answered HTTP {error.status}", remedy="Check HTTPS_PROXY."
            )
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            return Unbilled(Action.RETRY, detail, remedy="Check base_url, and that the server is running.")
        if isinstance(error, TimeoutError):
            message = f"no complete reply within {self._provider.agent.timeout:g} s"
            return Failure(Action.RETRY, message, remedy="Raise timeout or lower concurrency.")
        return Failure(Action.RETRY, f"the connection broke: {detail}")


async def _read(stream: aiohttp.StreamReader) -> bytes:
    chunks, size = [], 0
    while not stream.at_eof():
        chunks.append(await stream.readany())
        size += len(chunks[-1])
        if size > MAX_REPLY_BYTES:
            message = f"the reply is larger than the limit of {MAX_REPLY_BYTES:,} bytes"
            raise Failure(Action.FAIL_ITEM, message, remedy="Set max_tokens.")
    return b"".join(chunks)


def parse_json(body: bytes) -> dict[str, Any]:
    payload = None
    try:
        payload = orjson.loads(body)
    except ValueError:
        # A reply cut off inside an emoji, or with -Infinity in its logprobs, has been paid for all the same.
        with suppress(ValueError, RecursionError):
            lenient = json.loads(body.decode(errors="replace"), parse_constant=lambda _: None)
            payload = orjson.loads(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))
    if not isinstance(payload, dict):
        raise Failure(Action.RETRY, "the response is not a JSON object", remedy="Check base_url.")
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
