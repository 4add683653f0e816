"""Many POSTs to one address, with the request built once.

`ClientSession.post` builds the same request anew for each call, which is a third of all the CPU that a call
takes. This keeps aiohttp's connections, TLS, proxies and parser, and leaves out only that step. aiohttp does
not document the protocol object used here, which is why pyproject.toml bounds its version from above.
"""

import asyncio
from typing import NamedTuple

import aiohttp
from aiohttp.connector import Connection
from multidict import CIMultiDictProxy
from yarl import URL

MAX_HEADER_BYTES = 256_000


class Response(NamedTuple):
    status: int
    headers: CIMultiDictProxy[str]
    content: aiohttp.StreamReader
    connection: Connection
    """To be released. It is used again only if the content was read to its end."""


class PreparedPost:
    def __init__(self, session: aiohttp.ClientSession, url: URL, proxy: str | URL | None) -> None:
        assert session.connector
        self._connector, self._timeout, self._head = session.connector, session.timeout, b""
        self._request = aiohttp.ClientRequest(
            "POST",
            url,
            headers=session.headers,
            proxy=URL(proxy) if proxy else None,
            loop=asyncio.get_running_loop(),
        )

    async def send(self, body: bytes) -> Response:
        try:
            connection = await self._connector.connect(self._request, [], self._timeout)
        except TimeoutError:
            raise aiohttp.ConnectionTimeoutError(f"no connection to {self._request.url.host}") from None
        try:
            if (protocol := connection.protocol) is None or protocol.transport is None:
                raise aiohttp.ServerDisconnectedError
            protocol.set_response_params(
                read_until_eof=True, max_line_size=MAX_HEADER_BYTES, max_field_size=MAX_HEADER_BYTES
            )
            protocol.transport.write(b"%b%d\r\n\r\n%b" % (self._head or self._written(), len(body), body))
            message, content = await protocol.read()
            while 100 <= message.code < 200:  # Such as 103 Early Hints, ahead of the response itself.
                message, content = await protocol.read()
        except BaseException:
            connection.close()
            raise
        return Response(message.code, message.headers, content, connection)

    def _written(self) -> bytes:
        """Only once connected, as that adds any proxy's password to the headers."""
        request = self._request
        target = request.url if request.proxy and not request.is_ssl() else request.url.raw_path_qs
        fields = [
            f"{name}: {value}" for name, value in request.headers.items() if name.lower() != "content-length"
        ]
        self._head = "\r\n".join([f"POST {target} HTTP/1.1", *fields, "Content-Length: "]).encode()
        return self._head
