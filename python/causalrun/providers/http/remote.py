"""A provider reached over HTTP: building a request from settings, and sending it live."""

from __future__ import annotations

import time
from abc import abstractmethod
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from functools import cached_property
from typing import ClassVar, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

import orjson
from yarl import URL

from causalrun.core.calls import Reply, Request
from causalrun.core.items import CHARACTERS_PER_TOKEN, Item
from causalrun.providers import secrets
from causalrun.providers.agents import Agent
from causalrun.providers.base import GENERATION, Failure, Json, Meter, OnLimits, Problem
from causalrun.providers.batches import Batches
from causalrun.providers.hosts import base_url, host_of, redirected
from causalrun.providers.http import errors, proxies
from causalrun.providers.http.connection import Connection
from causalrun.providers.http.reading import Blocked, Reading
from causalrun.providers.http.values import flattened, given, merged
from causalrun.providers.identities import NEUTRAL_FIELDS, NEUTRAL_HEADERS

TOKENS_PER_SECOND = 128_000 / 3600
"""The slow pace by which Anthropic's SDK decides that a call must be streamed."""
USUAL_OUTPUT = 16_384
"""The most that a call without `max_tokens` is expected to generate."""
_LONG_EFFORTS = {"high", "xhigh", "max"}
_LONG_SECONDS = 30
_WHOLE = {"stream": False}

_RESERVED = {
    "model": "use `model`",
    "stream": "use `stream`",
    "background": "use `batch`",
    **dict.fromkeys(["messages", "input", "contents"], "the study writes the prompt"),
    **dict.fromkeys(
        ["n", "generationConfig.candidateCount"], "one reply is read from each call; use `repeats`"
    ),
    **dict.fromkeys(
        ["max_tokens", "max_completion_tokens", "max_output_tokens", "generationConfig.maxOutputTokens"],
        "use `max_tokens`, which the budget can see",
    ),
}


class Remote(Reading):
    honours = GENERATION | {
        "base_url",
        "moved_from",
        "api_key_env",
        "extra",
        "headers",
        "timeout",
        "stream",
        "batch",
    }
    format: ClassVar[str]
    """The wire format's name in identities. It can never change."""
    batch_api: ClassVar[type[Batches]]
    limit_headers: ClassVar[Mapping[Meter, str]] = {}
    cache_minimum: ClassVar[int]
    """The fewest tokens that the service will cache."""
    stream_fields: ClassVar[Json] = {"stream": True}
    connection: Connection

    def __init__(self, agent: Agent, variables: Mapping[str, str]) -> None:
        super().__init__(redirected(agent, variables), variables)
        url = urlsplit(base_url(self.agent))
        self.root = self.root_of(f"{url.scheme}://{url.netloc.lower()}{url.path}".rstrip("/"))
        self.query = dict(parse_qsl(url.query))
        self.fields = merged(self.settings(), agent.extra)
        """All of a request but the prompt."""
        self.headers = {"content-type": "application/json", **self.own_headers(), **agent.headers}
        self.batches = self.batch_api(self)
        self.streams = self._may_be_long() if agent.stream is None else agent.stream
        self._may_switch = agent.stream is None

    @abstractmethod
    def root_of(self, url: str) -> str:
        """What routes are added to, from a base URL in any of its usual forms."""

    @abstractmethod
    def live_url(self, *, stream: bool) -> str: ...

    @abstractmethod
    def own_headers(self) -> dict[str, str]: ...

    @abstractmethod
    def settings(self) -> Json:
        """The agent's settings under this API's names. Only those that the user gave are sent."""

    @abstractmethod
    def prompt(self, request: Request) -> Json:
        """`fields` with the request's messages."""

    @abstractmethod
    def constraint(self, options: tuple[str, ...]) -> Json:
        """The fields that limit a reply to the options."""

    @abstractmethod
    async def assemble(self, events: AsyncIterator[Json]) -> Json | None:
        """The response that a stream's events add up to, or None if it broke off."""

    def body(self, request: Request) -> Json:
        """The same for a live call and in a batch job."""
        body = self.prompt(request)
        return (
            merged(body, self.constraint(request.options))
            if self.agent.constrain and request.options
            else body
        )

    @asynccontextmanager
    async def open(self, fingerprint: str = "", on_limits: OnLimits | None = None) -> AsyncIterator[Self]:
        self._urls = URL(self.live_url(stream=False)), URL(self.live_url(stream=True))
        self.connection = Connection(self, on_limits)
        try:
            yield self
        finally:
            await self.connection.close()

    async def ask(self, request: Request) -> Reply:
        try:
            return self.accepted(await self.generate(request), request)
        except Blocked as blocked:
            return blocked.refusal

    async def generate(self, request: Request) -> Reply:
        return self.read(await self.send(self.body(request)))

    async def send(self, body: Json) -> Json:
        """Unless `stream` is set, calls are streamed once one has proved long, and not if that is refused."""
        streams, sent = self.streams, time.monotonic()
        try:
            if streams:
                return await self.connection.call(self._urls[1], body | self.stream_fields)
            return await self.connection.call(self._urls[0], body | _WHOLE if self.must_say_whole else body)
        except Failure as failure:
            if self.agent.stream is not None:
                raise
            if streams and _refuses_streams(failure):
                self.streams = self._may_switch = False
                return await self.send(body)
            slow = time.monotonic() - sent >= min(self.agent.timeout, _LONG_SECONDS)
            if self._may_switch and failure.cost is None and (slow or failure.status in (504, 524)):
                self.streams = True
            raise

    @property
    def must_say_whole(self) -> bool:
        """Some gateways stream unless told not to, and then leave the usage out."""
        return self.connection.streamed and "stream" in self.stream_fields

    def _may_be_long(self) -> bool:
        agent = self.agent
        if not agent.max_tokens and agent.effort in _LONG_EFFORTS:
            return True
        most = agent.max_tokens or USUAL_OUTPUT + max(agent.thinking_budget or 0, 0)
        return most / TOKENS_PER_SECOND > min(agent.timeout, 600)

    def address(self, route: str, **parameters: object) -> str:
        query = urlencode(self.query | given(**parameters))
        return f"{self.root}/{route}?{query}" if query else f"{self.root}/{route}"

    @property
    def key_variable(self) -> str | None:
        """A vendor's usual variable serves only its own host, so that a mistyped `base_url` gets no key."""
        host = host_of(self.agent)
        return self.agent.api_key_env or (host.key_variable if host else None)

    @cached_property
    def proxy(self) -> str | None:
        return proxies.proxy_for(self.root)

    @cached_property
    def hidden(self) -> list[str]:
        return [
            *super().hidden,
            *(part for part in secrets.tokens_in(self.root) if len(part) >= secrets.SHORTEST),
        ]

    def quoted(self, text: str) -> str:
        return super().quoted(secrets.hide(text, [*self.hidden, *proxies.passwords_in(self.proxy or "")]))

    def identity(self, seed: int = 0, sweep: str | None = None) -> Json:
        # In the config's words rather than the API's, so that a release can follow a renamed field.
        agent = self.agent
        identity = given(
            format=self.format,
            endpoint=secrets.masked_address(self.root),
            **agent.model_dump(include={"model", *GENERATION}, exclude_defaults=True)
            | {"max_tokens": self.max_output},
            extra={name: value for name, value in agent.extra.items() if name not in NEUTRAL_FIELDS},
            headers={name: value for name, value in agent.headers.items() if name not in NEUTRAL_HEADERS},
        )
        in_order: Json = orjson.loads(orjson.dumps(identity, option=orjson.OPT_SORT_KEYS))
        return in_order

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.agent.batch and self.agent.stream:
            yield "stream", "batch jobs are never streamed. Remove it."
        own = flattened(merged(self.settings(), self.constraint(("",)) if self.agent.constrain else {}))
        for path, value in flattened(self.agent.extra).items():
            if path in _RESERVED:
                yield "extra", f"cannot set {path}: {_RESERVED[path]}."
            elif path in own and not (isinstance(value, dict) and isinstance(own[path], dict)):
                yield "extra", f"{path} would replace what the agent's own settings send. Keep one of them."

    def access_problems(self) -> Iterator[Problem]:
        yield from super().access_problems()
        if self.proxy and (problem := proxies.proxy_problem(self.proxy)):
            yield "provider", problem

    def caches(self, item: Item) -> bool:
        return item.shared + len(item.system or "") >= self.cache_minimum * CHARACTERS_PER_TOKEN

    def marked(self, item: Item, kind: str, mark: Json) -> list[Json]:
        """The prompt as blocks of text, with `mark` on the one that ends the shared prefix."""
        head, tail = item.prompt[: item.shared], item.prompt[item.shared :]
        if not (head.strip() and tail.strip()):  # Blank blocks are refused.
            return [{"type": kind, "text": item.prompt, **mark}]
        return [{"type": kind, "text": head, **mark}, {"type": kind, "text": tail}]

    def limits(self, headers: Mapping[str, str]) -> dict[Meter, float]:
        """The per-minute limits that a response's headers state."""
        limits = {}
        for meter, name in self.limit_headers.items():
            if name in headers and (limit := errors.positive(headers[name])):
                # Azure states a period. Spreading a day's allowance over the day would only slow a short run.
                period = errors.positive(headers.get(f"x-ratelimit-renewalperiod-{meter}")) or 60
                if period <= 3600:
                    limits[meter] = limit * 60 / period
        return limits


def _refuses_streams(failure: Failure) -> bool:
    """As OpenAI does to an unverified organisation, and a gateway that lacks Gemini's route for streams."""
    status = failure.status
    return status in (404, 405, 501) or (
        status in (400, 403, 422) and "stream" in failure.message.lower().replace("upstream", "")
    )
