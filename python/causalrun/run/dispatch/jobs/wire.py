"""HTTP for batch jobs."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Iterable
from contextlib import asynccontextmanager
from io import BytesIO
from typing import Any

import aiohttp

from causalrun.providers import make_provider
from causalrun.providers.agents import Agent
from causalrun.providers.base import Action, Failure, Json
from causalrun.providers.batches import batches_of
from causalrun.providers.batches.base import Batches
from causalrun.providers.http import CONNECT_SECONDS, Unbilled, open_session, parse_json
from causalrun.providers.remote import Remote
from causalrun.run.dispatch.background import LOOK_SECONDS, Background

AT_ONCE = 3
"""Agents or jobs handled together, each of which can hold a whole job in memory."""
REQUEST_SECONDS = 900
_TIMEOUT = aiohttp.ClientTimeout(total=REQUEST_SECONDS, sock_connect=CONNECT_SECONDS, sock_read=180)


class HttpWire:
    """A failure is Unbilled only where the server surely created nothing."""

    def __init__(self, provider: Remote, session: aiohttp.ClientSession) -> None:
        self._provider, self._session = provider, session

    async def get(self, url: str) -> Json:
        return await self._json("GET", url)

    async def post(self, url: str, body: bytes) -> Json:
        return await self._json("POST", url, BytesIO(body))

    async def upload(self, url: str, name: str, content: bytes, **fields: str) -> Json:
        form = aiohttp.FormData(fields)
        form.add_field("file", BytesIO(content), filename=name)
        return await self._json("POST", url, form)

    async def lines(self, url: str) -> AsyncGenerator[Json, None]:
        async with self._open("GET", url) as response:
            # Iterating over the stream would refuse a long line.
            rest = bytearray()
            async for chunk in response.content.iter_any():
                whole, ended, start = chunk.rpartition(b"\n")
                if ended:
                    for line in filter(bytes.strip, (bytes(rest) + whole).split(b"\n")):
                        yield parse_json(line)
                    rest.clear()
                rest += start
            if rest.strip():
                yield parse_json(bytes(rest))

    async def _json(self, method: str, url: str, data: Any = None) -> Json:
        async with self._open(method, url, data) as response:
            return parse_json(await response.read())

    @asynccontextmanager
    async def _open(self, method: str, url: str, data: Any = None) -> AsyncIterator[aiohttp.ClientResponse]:
        provider, headers = self._provider, dict(self._provider.headers)
        if not isinstance(data, BytesIO):
            del headers["content-type"]
        try:
            async with self._session.request(
                method, url, data=data, headers=headers, allow_redirects=False, timeout=_TIMEOUT
            ) as response:
                if response.status >= 300:
                    found = provider.classify(response.status, response.headers, await response.read())
                    if response.status >= 500 or response.status in (408, 409):
                        raise found
                    raise Unbilled(found.action, found.message, remedy=found.remedy, wait=found.wait)
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            unsent = isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
            message = provider.quoted(str(error)) or type(error).__name__
            raise (Unbilled if unsent else Failure)(Action.RETRY, message) from None


@asynccontextmanager
async def open_batches(agent: Agent, key: str | None) -> AsyncIterator[Batches]:
    provider = make_provider(agent, key)
    async with open_session(provider) as session:
        yield batches_of(provider, HttpWire(provider, session))


def run_all(steps: Iterable[Awaitable[None]]) -> None:
    """Ctrl-C cancels them."""
    remaining, background = iter(steps), Background()

    async def work() -> None:
        for step in remaining:
            await step

    async def supervise() -> None:
        # On return, the loop cancels the workers that are left.
        workers = {asyncio.create_task(work()) for _ in range(AT_ONCE)}
        while workers and not background.interrupts:
            done, workers = await asyncio.wait(workers, timeout=LOOK_SECONDS)
            for worker in done:
                worker.result()

    background.run(supervise)
    if background.interrupts:
        raise KeyboardInterrupt
