"""Anthropic's Messages API."""

import re
from collections.abc import Iterator, Mapping
from typing import ClassVar

from causalrun.core.calls import Outcome, Reply, Usage
from causalrun.core.items import Item
from causalrun.providers import errors
from causalrun.providers.agents import Agent
from causalrun.providers.base import Json, Meter
from causalrun.providers.errors import Verdict
from causalrun.providers.remote import Remote
from causalrun.providers.values import as_count, as_object, as_objects, as_text, given

VERSION = "2026-10-21"
SAMPLING_VERSION = "2023-06-01"
"""The last version with temperature, top_p and top_k."""
ANSWER_TOKENS = 16_384
"""The API demands a cap. Without `max_tokens` it is this, plus any thinking budget."""
CACHE_MARK = {"cache_control": {"type": "ephemeral"}}

_OUTCOMES: dict[str, Outcome] = {
    "end_turn": "complete",
    "stop_sequence": "complete",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refused",
}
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
_NO_MONEY = re.compile(r"credit balance|usage limits?|spend(ing)? limit", re.I)


class Anthropic(Remote):
    format = "anthropic-messages"
    # The lowest of any model. Marking a prefix that is too short for its model costs nothing.
    cache_minimum = 512
    limit_headers: ClassVar[Mapping[Meter, str]] = {
        "requests": "anthropic-ratelimit-requests-limit",
        "tokens": "anthropic-ratelimit-tokens-limit",
        "input_tokens": "anthropic-ratelimit-input-tokens-limit",
        "output_tokens": "anthropic-ratelimit-output-tokens-limit",
    }

    def __init__(self, agent: Agent, key: str | None) -> None:
        super().__init__(agent, key)
        self.max_output = self.fields["max_tokens"]

    def root_of(self, url: str) -> str:
        return url.removesuffix("/messages").removesuffix("/v1") + "/v1"

    def route(self) -> str:
        return "messages"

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

    def problems(self) -> Iterator[tuple[str, str]]:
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
        if (agent.temperature or 0) > 1:
            yield "temperature", f"found {agent.temperature:g}. Anthropic takes 0 to 1."

    def body(self, item: Item) -> Json:
        content = self.marked(item, "text", CACHE_MARK) if self.caches(item) else item.prompt
        body = {**self.fields, "messages": [{"role": "user", "content": content}]}
        if item.system:
            body["system"] = item.system
        return body

    def read(self, payload: Json) -> Reply:
        content = payload.get("content")
        if type(content) is not list:
            raise self.no_reply(payload)
        answer, thoughts = [], []
        for block in as_objects(content):
            if block.get("type") == "text":
                answer.append(as_text(block.get("text")))
            elif thought := as_text(block.get("thinking")):
                thoughts.append(thought)
        stop = as_text(payload.get("stop_reason"))
        return Reply(
            _OUTCOMES.get(stop, "failed"),
            "".join(answer),
            "\n\n".join(thoughts) or None,
            stop or None,
            _usage(counts) if (counts := as_object(payload.get("usage"))) else None,
            as_text(payload.get("model")) or None,
            as_text(payload.get("id")) or None,
        )

    def status_of(self, error: Json) -> int:
        return _STATUSES.get(as_text(error.get("type")), 500)

    def judge(self, status: int, error: Json, message: str, wait: float | None) -> Verdict | None:
        capped = as_object(error.get("details")).get("error_code") == "enforced_spend_limit_reached"
        if capped or (status == 400 and _NO_MONEY.search(message)):
            return errors.NO_MONEY
        return errors.BAD_ITEM if status == 400 and "content filtering" in message else None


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
