"""What the APIs reached over HTTP have in common."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar
from urllib.parse import parse_qsl, urlencode, urlsplit

import orjson

from causalrun.core.items import CHARACTERS_PER_TOKEN, Item
from causalrun.core.labels import printable
from causalrun.providers import errors
from causalrun.providers.agents import Agent
from causalrun.providers.base import Action, Failure, Json, Meter, Provider
from causalrun.providers.errors import Verdict
from causalrun.providers.hosts import base_url
from causalrun.providers.values import as_count, as_text, flattened, given, merged

_MAX_MESSAGE = 500
_MAX_SEARCHED = 4000

# Fields and headers for billing and bookkeeping. They leave a reply as it is, so changing one buys nothing
# again. Adding to these sets changes stored identities.
_NEUTRAL_FIELDS = {
    "metadata",
    "prompt_cache_key",
    "prompt_cache_options",
    "safety_identifier",
    "serviceTier",
    "service_tier",
    "store",
    "user",
}
_NEUTRAL_HEADERS = {
    "anthropic-workspace-id",
    "http-referer",
    "openai-organization",
    "openai-project",
    "user-agent",
    "x-goog-user-project",
    "x-title",
}

_FOR_LIVE_CALLS = {"concurrency", "requests_per_minute", "tokens_per_minute", "quota", "timeout"}

_PROMPT = "the study writes the prompt"
_CAP = "use `max_tokens`, which the budget can see"
_ONE_REPLY = "one reply is read from each call; use `repeats`"
_RESERVED = {
    "model": "use `model`",
    "stream": "replies are read whole",
    "background": "replies are read whole",
    **dict.fromkeys(["messages", "input", "contents"], _PROMPT),
    **dict.fromkeys(["n", "generationConfig.candidateCount"], _ONE_REPLY),
    **dict.fromkeys(["max_tokens", "max_completion_tokens", "max_output_tokens"], _CAP),
    "generationConfig.maxOutputTokens": _CAP,
}


class Remote(Provider):
    format: ClassVar[str]
    """The wire format's name in identities. It can never change."""
    limit_headers: ClassVar[Mapping[Meter, str]] = {}
    cache_minimum: int
    """The fewest tokens that the service will cache."""

    def __init__(self, agent: Agent, key: str | None) -> None:
        super().__init__(agent, key)
        url = urlsplit(base_url(agent))
        self.root = self.root_of(f"{url.scheme}://{url.netloc.lower()}{url.path}".rstrip("/"))
        self.query = dict(parse_qsl(url.query))
        self.url = self.address(self.route())
        self.headers = {"content-type": "application/json", **self.own_headers(), **agent.headers}
        self.fields = merged(self.settings(), agent.extra)
        """All of a request but the prompt."""

    @abstractmethod
    def root_of(self, url: str) -> str:
        """What routes are added to, from a base URL in any of its usual forms."""

    @abstractmethod
    def route(self) -> str: ...

    @abstractmethod
    def own_headers(self) -> dict[str, str]: ...

    @abstractmethod
    def settings(self) -> Json:
        """The agent's settings under this API's names."""

    @abstractmethod
    def judge(self, status: int, error: Json, message: str, wait: float | None) -> Verdict | None:
        """The verdict on an error that means more than its status says."""

    def address(self, route: str, **parameters: object) -> str:
        query = urlencode(self.query | given(**parameters))
        return f"{self.root}/{route}?{query}" if query else f"{self.root}/{route}"

    def identity(self) -> Json:
        # In the config's words rather than the API's, so that a release can follow a renamed field.
        agent = self.agent
        identity = given(
            format=self.format,
            endpoint=self.root,
            model=agent.model,
            max_tokens=self.max_output,
            effort=agent.effort,
            thinking_budget=agent.thinking_budget,
            thinking_summary=agent.thinking_summary or None,
            temperature=agent.temperature,
            top_p=agent.top_p,
            extra={name: value for name, value in agent.extra.items() if name not in _NEUTRAL_FIELDS},
            headers={name: value for name, value in agent.headers.items() if name not in _NEUTRAL_HEADERS},
        )
        in_order: Json = orjson.loads(orjson.dumps(identity, option=orjson.OPT_SORT_KEYS))
        return in_order

    def problems(self) -> Iterator[tuple[str, str]]:
        agent = self.agent
        if agent.parameters:
            yield "parameters", "only simulated agents have these. Put request fields under `extra`."
        if agent.api and agent.provider != "openai":
            yield "api", "only `provider: openai` has a choice, and it takes a `base_url` too. Remove one."
        if agent.server and agent.provider != "openai-compatible":
            yield "server", "only `provider: openai-compatible` has dialects. Remove it."
        own = flattened(self.settings())
        for path, value in flattened(agent.extra).items():
            if path in _RESERVED:
                yield "extra", f"cannot set {path}: {_RESERVED[path]}."
            elif path in own and not (isinstance(value, dict) and isinstance(own[path], dict)):
                yield "extra", f"{path} would replace what the agent's own settings send. Keep one of them."

    def cautions(self) -> Iterator[str]:
        if self.agent.batch and (unused := sorted(_FOR_LIVE_CALLS & self.agent.model_fields_set)):
            yield f"batch jobs make no use of {', '.join(unused)}."

    def caches(self, item: Item) -> bool:
        return item.shared + len(item.system or "") >= self.cache_minimum * CHARACTERS_PER_TOKEN

    def marked(self, item: Item, kind: str, mark: Json) -> list[Json]:
        """The prompt as blocks of text, with `mark` on the one that ends the shared prefix."""
        head, tail = item.prompt[: item.shared], item.prompt[item.shared :]
        if not (head.strip() and tail.strip()):  # Blank blocks are refused.
            return [{"type": kind, "text": item.prompt, **mark}]
        return [{"type": kind, "text": head, **mark}, {"type": kind, "text": tail}]

    def limits(self, headers: Mapping[str, str]) -> dict[Meter, float]:
        return {
            meter: limit
            for meter, name in self.limit_headers.items()
            if name in headers and (limit := errors.positive(headers[name]))
        }

    def classify(self, status: int, headers: Mapping[str, str], body: bytes) -> Failure:
        return self.failure(status, errors.parse_error(body), {k.lower(): v for k, v in headers.items()})

    def failure(self, status: int, error: Json, headers: Mapping[str, str]) -> Failure:
        said = as_text(error.get("message")) or str(error or "no message")
        message = said[:_MAX_SEARCHED]
        wait = self.wait_in(error) or errors.retry_after(headers)
        verdict = self.judge(status, error, message, wait)
        if verdict is None:
            verdict = errors.by_status(status, message)
            advice = headers.get("x-should-retry")
            if advice == "true" and verdict != errors.THROTTLE:
                verdict = errors.RETRY
            elif advice == "false":
                verdict = {errors.RETRY: errors.REJECTED, errors.THROTTLE: errors.NO_QUOTA}.get(
                    verdict, verdict
                )
        if verdict == errors.BAD_KEY and not self.key:
            verdict = errors.NO_KEY
        return Failure(
            verdict.action, f"HTTP {status}: {self.quoted(said)}", remedy=verdict.remedy, wait=wait
        )

    def wait_in(self, error: Json) -> float | None:
        """A retry hint in the error itself."""
        return None

    def status_of(self, error: Json) -> int:
        """The status that an error would have come with, had it not been inside a 200 or a batch."""
        code = as_count(error.get("code"))
        return code if code and 400 <= code < 600 else 500

    def no_reply(self, payload: Json) -> Failure:
        """For a 200 response that holds an error, or nothing that this API would send."""
        if not payload.get("error"):
            return Failure(
                Action.RETRY,
                f"no reply in the response: {self.quoted(str(payload))}",
                remedy="Check that `provider` and `base_url` belong together.",
            )
        error = errors.error_in(payload)
        return self.failure(self.status_of(error), error, {})

    def quoted(self, text: str) -> str:
        """A server's words on one short line. The key goes first, or the cut could leave half of it."""
        return " ".join(printable(self.hide_key(text)[:_MAX_SEARCHED]).split())[:_MAX_MESSAGE]
