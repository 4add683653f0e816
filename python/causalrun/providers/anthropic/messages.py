"""Anthropic's Messages format."""

import re
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import ClassVar

from causalrun.core.calls import Reply, Request, Usage
from causalrun.providers.agents import Agent
from causalrun.providers.anthropic.batches import AnthropicBatches
from causalrun.providers.base import Json, Meter, Problem, conversation
from causalrun.providers.http.remote import Remote
from causalrun.providers.http.replies import OUTCOMES, answer_schema
from causalrun.providers.http.values import as_count, as_object, as_objects, as_text, given

VERSION = "2026-10-21"
SAMPLING_VERSION = "2023-06-01"
"""The last version with temperature, top_p and top_k."""
ANSWER_TOKENS = 16_384
"""The API demands a cap. Without `max_tokens` it is this, plus any thinking budget."""
CACHE_MARK = {"cache_control": {"type": "ephemeral"}}

_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}
_ALWAYS_THINKS = re.compile(r"claude-(fable|mythos|(opus|sonnet|haiku)-5[-.]5\b)")


class Anthropic(Remote):
    format = "anthropic-messages"
    batch_api = AnthropicBatches
    # The lowest of any model. Marking a prefix that is too short for its model costs nothing.
    cache_minimum = 512
    limit_headers: ClassVar[Mapping[Meter, str]] = {
        "requests": "anthropic-ratelimit-requests-limit",
        "tokens": "anthropic-ratelimit-tokens-limit",
        "input_tokens": "anthropic-ratelimit-input-tokens-limit",
        "output_tokens": "anthropic-ratelimit-output-tokens-limit",
    }

    def __init__(self, agent: Agent, variables: Mapping[str, str]) -> None:
        super().__init__(agent, variables)
        self.max_output = self.fields["max_tokens"]

    def root_of(self, url: str) -> str:
        return url.removesuffix("/messages").removesuffix("/v1") + "/v1"

    def live_url(self, *, stream: bool) -> str:
        return self.address("messages")

    def own_headers(self) -> dict[str, str]:
        samples = {"temperature", "top_p", "top_k"} & {*self.settings(), *self.agent.extra}
        version = {"anthropic-version": SAMPLING_VERSION if samples else VERSION}
        return version | ({"authorization": f"Bearer {self.key}"} if self.key else {})

    def settings(self) -> Json:
        agent = self.agent
        return given(
            model=agent.model,
            max_tokens=agent.max_tokens or ANSWER_TOKENS + max(agent.thinking_budget or 0, 0),
            thinking=self._thinking(),
            output_config=given(effort=None if agent.effort == "none" else agent.effort),
            temperature=agent.temperature,
            top_p=agent.top_p,
        )

    def _thinking(self) -> Json:
        agent = self.agent
        if agent.thinking_budget == 0 or agent.effort == "none":
            return {"type": "disabled"}
        display = {"display": "summarized"} if agent.thinking_summary else {}
        if agent.thinking_budget and agent.thinking_budget > 0:
            return {"type": "enabled", "budget_tokens": agent.thinking_budget, **display}
        return {"type": "adaptive", **display} if agent.thinking_budget or display else {}

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        agent, budget = self.agent, self.agent.thinking_budget or 0
        if 0 < budget < 1024:
            yield (
                "thinking_budget",
                f"found {budget}. Anthropic takes 1024 or more, 0 (off) or -1 (adaptive).",
            )
        if agent.max_tokens and budget >= agent.max_tokens:
            yield "max_tokens", f"includes thinking, so raise it above the thinking budget of {budget}."
        if budget and agent.effort == "none":
            yield "thinking_budget", "`effort: none` turns thinking off. Remove one."
        if agent.thinking_summary and self._thinking()["type"] == "disabled":
            yield "thinking_summary", "thinking is turned off, so there is nothing to summarise. Remove it."
        if self._thinking().get("type") == "disabled" and _ALWAYS_THINKS.search(agent.model):
            setting = "effort" if agent.effort == "none" else "thinking_budget"
            yield setting, f"{agent.model} cannot turn thinking off. Use `effort: low`."
        if agent.logprobs:
            yield "logprobs", "Anthropic gives no token probabilities. Remove it, and use `repeats`."
        if (agent.temperature or 0) > 1:
            yield "temperature", f"found {agent.temperature:g}. Anthropic takes 0 to 1."

    def prompt(self, request: Request) -> Json:
        item, messages = request.item, conversation(request)
        if self.caches(item):
            messages[0]["content"] = self.marked(item, "text", CACHE_MARK)
        body = {**self.fields, "messages": messages}
        if item.system:
            body["system"] = item.system
        return body

    def constraint(self, options: tuple[str, ...]) -> Json:
        # Anthropic's SDK sends an enum without a type.
        schema = answer_schema(options) | {"properties": {"answer": {"enum": list(options)}}}
        return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}

    async def assemble(self, events: AsyncIterator[Json]) -> Json | None:
        message: Json = {}
        usage: Json = {}
        text, thinking = [], []
        async for event in events:
            piece = as_object(event.get("delta") or event.get("content_block") or event.get("message"))
            if event.get("type") in ("message_start", "message_delta"):
                message |= piece
                usage |= given(
                    **as_object(event.get("usage") or piece.get("usage"))
                )  # Counts are cumulative.
            else:
                text.append(as_text(piece.get("text")))
                thinking.append(as_text(piece.get("thinking")))
        content = [
            {"type": "thinking", "thinking": "".join(thinking)},
            {"type": "text", "text": "".join(text)},
        ]
        return message | {"content": content, "usage": usage} if message.get("stop_reason") else None

    def read(self, payload: Json) -> Reply:
        content, stop = payload.get("content"), as_text(payload.get("stop_reason"))
        if type(content) is not list or not stop:
            raise self.no_reply(payload)
        answer, thoughts = [], []
        for block in as_objects(content):
            if block.get("type") == "text":
                answer.append(as_text(block.get("text")))
            elif thought := as_text(block.get("thinking")):
                thoughts.append(thought)
        counts = as_object(payload.get("usage"))
        reply = Reply(
            OUTCOMES.get(stop.lower(), "failed"),
            "".join(answer),
            "\n\n".join(thoughts) or None,
            stop,
            _usage(counts) if counts else None,
            as_text(payload.get("model")) or None,
            as_text(payload.get("id")) or None,
        )
        if reply.outcome == "refused":
            details = as_object(payload.get("stop_details"))
            reply.category = as_text(details.get("category")) or None
            reply.text = reply.text or as_text(details.get("explanation"))
        return self.priced(reply, speed=counts.get("speed"), inference_geo=counts.get("inference_geo"))

    def metered(self, input: float, output: float, cached: float = 0) -> dict[Meter, float]:
        """What is read from the cache is outside the limits."""
        return super().metered(max(input - cached, 0), output)

    def status_of(self, fields: Json) -> int:
        return _STATUSES.get(as_text(fields.get("type")), 500)


def _usage(counts: Json) -> Usage:
    fresh = as_count(counts.get("input_tokens"))
    read = as_count(counts.get("cache_read_input_tokens"))
    written = as_count(counts.get("cache_creation_input_tokens"))
    return {
        "input": None if fresh is None else fresh + (read or 0) + (written or 0),
        "output": as_count(counts.get("output_tokens")),
        "thinking": as_count(as_object(counts.get("output_tokens_details")).get("thinking_tokens")),
        "cache_read": read,
        "cache_write": written,
    }
