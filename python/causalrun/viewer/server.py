"""The viewer's page and what it asks for. It only reads, and only this machine can reach it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
from aiohttp import web

from causalrun.core.errors import InputError
from causalrun.viewer.calls import PAGE, Calls, Snapshot

_FILES = {
    "/": ("page.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}
_LONGEST_SEARCH = 500


@asynccontextmanager
async def serving(folder: Path, port: int = 0) -> AsyncIterator[str]:
    """Gives the page's address. Port 0 is any free one."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        runner = web.AppRunner(
            _application(Calls(folder, Path(scratch)), folder.resolve().name), access_log=None
        )
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, "127.0.0.1", port).start()
            except OSError as error:
                raise InputError(f"port {port}: {error.strerror}. Choose another with --port.") from None
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/"
        finally:
            await runner.cleanup()


def _application(calls: Calls, name: str) -> web.Application:
    async def file(request: web.Request) -> web.Response:
        resource, kind = _FILES[request.path]
        return web.Response(
            body=files(__package__).joinpath(resource).read_bytes(), content_type=kind, charset="utf-8"
        )

    async def state(request: web.Request) -> web.Response:
        calls.refresh()
        now = calls.snapshot
        known = {"facets": now.facets, "version": id(now), "texts": now.prompts is not None} if now else {}
        return _json({"name": name, "page": PAGE, "reading": calls.reading, "problem": calls.problem} | known)

    async def search(request: web.Request) -> web.Response:
        now, query = snapshot(), request.query
        chosen = {column: query[f"is {column}"] for column in now.facets if f"is {column}" in query}
        text = query.get("text", "")[:_LONGEST_SEARCH]
        return _json(await asyncio.to_thread(now.search, chosen, text, _number(request, "offset")))

    async def item(request: web.Request) -> web.Response:
        return _json(
            await asyncio.to_thread(snapshot().item, request.query.get("id", ""), _number(request, "repeat"))
        )

    def snapshot() -> Snapshot:
        if calls.snapshot is None:
            raise web.HTTPServiceUnavailable
        return calls.snapshot

    application = web.Application(middlewares=[_only_local])
    routes = {**dict.fromkeys(_FILES, file), "/state": state, "/calls": search, "/item": item}
    application.add_routes(web.get(path, handler) for path, handler in routes.items())
    return application


@web.middleware
async def _only_local(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    """Another site could point a name of its own at this machine, and so read the replies."""
    if request.url.host not in ("127.0.0.1", "localhost"):
        raise web.HTTPForbidden
    response = await handler(request)
    response.headers.update(_HEADERS)
    return response


def _number(request: web.Request, name: str) -> int:
    text = request.query.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _json(content: Any) -> web.Response:
    return web.Response(body=orjson.dumps(content), content_type="application/json")
