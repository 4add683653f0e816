"""OpenAI's two formats: Responses and Chat Completions."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import ClassVar

from causalrun.core.calls import Outcome, Reply, Usage
from causalrun.core.items import Item
from causalrun.providers import errors
from causalrun.providers.agents import Server
from causalrun.providers.base import Action, Failure, Json, Meter
from causalrun.providers.errors import Verdict
from causalrun.providers.hosts import host_of
from causalrun.providers.remote import Remote
from causalrun.providers.values import as_count, as_object, as_objects, as_text, given, merged

_BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}
_EXPLICIT_CACHE = {"prompt_cache_options": {"mode": "explicit"}}

_CODES = {
    **dict.fromkeys(
        [
            "insufficient_quota",
            "billing_hard_limit_reached",
            "credit_balance_exhausted",
            "organization_usage_limit_exceeded",
            "organization_spend_limit_exceeded",
            "project_spend_limit_exceeded",
        ],
        errors.NO_MONEY,
    ),
    **dict.fromkeys(
        [
            "context_length_exceeded",
            "string_above_max_length",
            "invalid_prompt",
            "content_filter",
            "content_policy_violation",
            "bio_policy",
            "misalignment_policy_violation",
        ],
        errors.BAD_ITEM,
    ),
    "invalid_api_key": errors.BAD_KEY,
    "model_not_found": errors.NOT_FOUND,
    "data_residency_mismatch": Verdict(Action.STOP, "Set `base_url` to your project's region."),
}
_STATUSES = {"rate_limit_exceeded": 429, "slow_down": 429, "invalid_request_error": 400}
_OVER_LIMIT = re.compile(r"Request too large.*?Limit (\d+), Requested (\d+)")
_DAILY = re.compile(r"per[ -]day", re.I)


class _OpenAI(Remote):
    cache_minimum = 1024
    limit_headers: ClassVar[Mapping[Meter, str]] = {
        "requests": "x-ratelimit-limit-requests",
        "tokens": "x-ratelimit-limit-tokens",
    }

    @cached_property
    def server(self) -> Server | None:
        host = host_of(self.agent)
        return self.agent.server or (host.server if host else None)

    @cached_property
    def has_breakpoints(self) -> bool:
        """Older models find a shared prefix by themselves, and refuse to be told."""
        version = re.match(r"(?:ft:)?gpt-(\d)(?:\.(\d+))?\b", self.agent.model)
        return version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)

    @cached_property
    def cached_fields(self) -> Json:
        return merged(_EXPLICIT_CACHE, self.fields)

    def root_of(self, url: str) -> str:
        return url.removesuffix("/chat/completions").removesuffix("/responses")

    def own_headers(self) -> dict[str, str]:
        if not self.key:
            return {}
        # Azure takes its keys in a header of its own, and Entra ID tokens, which are JWTs, as usual.
        if self.server == "azure" and not self.key.startswith("eyJ"):
            return {"api-key": self.key}
        return {"authorization": f"Bearer {self.key}"}

    def problems(self) -> Iterator[tuple[str, str]]:
        yield from super().problems()
        if self.agent.provider == "openai" and self.agent.thinking_budget is not None:
            yield "thinking_budget", "OpenAI has no token budget for thinking. Use `effort`."
        if self.agent.batch and self.server == "azure":
            yield "batch", "Azure's batch jobs are not supported. Remove it."

    def reached_cap(self, usage: Usage | None) -> bool:
        return bool(usage and self.max_output and (usage["output"] or 0) >= self.max_output)

    def metered_output(self, output: float) -> float:
        return self.max_output or output

    def status_of(self, error: Json) -> int:
        named = _STATUSES.get(as_text(error.get("code"))) or _STATUSES.get(as_text(error.get("type")))
        return named or super().status_of(error)

    def judge(self, status: int, error: Json, message: str, wait: float | None) -> Verdict | None:
        if known := _CODES.get(as_text(error.get("code"))) or _CODES.get(as_text(error.get("type"))):
            return known
        if status != 429:
            return None
        if (sizes := _OVER_LIMIT.search(message)) and int(sizes[2]) > int(sizes[1]):
            if (self.max_output or 0) >= int(sizes[1]):
                return Verdict(Action.STOP, "Lower `max_tokens`: it counts in full against this limit.")
            return errors.BAD_ITEM
        return errors.NO_QUOTA if _DAILY.search(message) else None


class Responses(_OpenAI):
    format = "openai-responses"

    def route(self) -> str:
        return "responses"

    def settings(self) -> Json:
        agent = self.agent
        return given(
            model=agent.model,
            max_output_tokens=agent.max_tokens,
            reasoning=given(effort=agent.effort, summary="auto" if agent.thinking_summary else None),
            temperature=agent.temperature,
            top_p=agent.top_p,
        )

    def body(self, item: Item) -> Json:
        if self.has_breakpoints and self.caches(item):
            content = self.marked(item, "input_text", _BREAKPOINT)
            body = {**self.cached_fields, "input": [{"role": "user", "content": content}]}
        else:
            body = {**self.fields, "input": item.prompt}
        if item.system:
            body["instructions"] = item.system
        return body

    def read(self, payload: Json) -> Reply:
        status = as_text(payload.get("status"))
        if status not in ("completed", "incomplete"):
            raise self.no_reply(payload)
        answer, thoughts, refused = [], [], False
        for entry in as_objects(payload.get("output")):
            kind = entry.get("type")
            if kind == "reasoning":
                parts = as_objects(entry.get("content") or entry.get("summary"))
                thoughts += [as_text(part.get("text")) for part in parts]
            elif kind == "message" and entry.get("phase") != "commentary":
                for part in as_objects(entry.get("content")):
                    refused |= part.get("type") == "refusal"
                    answer.append(as_text(part.get("text") or part.get("refusal")))
        stop = as_text(as_object(payload.get("incomplete_details")).get("reason")) or status
        usage: Usage | None = None
        if counts := as_object(payload.get("usage")):
            cache = as_object(counts.get("input_tokens_details"))
            usage = {
                "input": as_count(counts.get("input_tokens")),
                "output": as_count(counts.get("output_tokens")),
                "thinking": as_count(as_object(counts.get("output_tokens_details")).get("reasoning_tokens")),
                "cache_read": as_count(cache.get("cached_tokens")),
                "cache_write": as_count(cache.get("cache_write_tokens")),
            }
        outcome = "refused" if refused else _RESPONSE_OUTCOMES.get(stop, "failed")
        # llama.cpp calls a reply completed even when the cap has cut it.
        if outcome == "complete" and self.reached_cap(usage) and not host_of(self.agent):
            outcome = "truncated"
        return Reply(
            outcome,
            "".join(answer),
            "\n\n".join(thoughts) or None,
            stop,
            usage,
            as_text(payload.get("model")) or None,
            as_text(payload.get("id")) or None,
        )


_RESPONSE_OUTCOMES: dict[str, Outcome] = {
    "completed": "complete",
    "max_output_tokens": "truncated",
    "reasoning_deadline_exceeded": "truncated",
    "content_filter": "refused",
}


class Chat(_OpenAI):
    """Reads replies as any compatible server writes them, since `base_url` can lead to one."""

    format = "openai-chat"

    def route(self) -> str:
        return "chat/completions"

    def settings(self) -> Json:
        agent = self.agent
        return given(
            model=agent.model,
            max_completion_tokens=agent.max_tokens,
            reasoning_effort=agent.effort,
            temperature=agent.temperature,
            top_p=agent.top_p,
        )

    def problems(self) -> Iterator[tuple[str, str]]:
        yield from super().problems()
        if self.agent.thinking_summary:
            yield "thinking_summary", "the Chat format cannot ask for it; any that comes is kept. Remove it."

    def body(self, item: Item) -> Json:
        if self.has_breakpoints and self.caches(item):
            return self.chat(self.cached_fields, item, self.marked(item, "text", _BREAKPOINT))
        return self.chat(self.fields, item, item.prompt)

    @staticmethod
    def chat(fields: Json, item: Item, content: str | list[Json]) -> Json:
        user = {"role": "user", "content": content}
        system = item.system
        return {**fields, "messages": [{"role": "system", "content": system}, user] if system else [user]}

    def read(self, payload: Json) -> Reply:
        try:
            choice = payload["choices"][0]
            message = choice["message"]
            text = message.get("content")
        except (LookupError, TypeError, AttributeError):
            raise self.no_reply(payload) from None
        stop = as_text(choice.get("finish_reason"))
        if stop in _INTERRUPTED or choice.get("error"):
            raise self.no_reply({"error": choice.get("error") or payload.get("error") or f"ended by {stop}"})
        thinking = as_text(message.get("reasoning_content") or message.get("reasoning"))
        if type(text) is not str:
            text, thinking = _text_of(text), thinking or _thinking_of(text)
        if "think>" in text:
            text, thinking = _split_thinking(text, thinking)
        usage = _chat_usage(counts) if (counts := as_object(payload.get("usage"))) else None
        output = usage["output"] if usage else None
        outcome = _CHAT_OUTCOMES.get(stop.lower(), "failed")
        if refusal := as_text(message.get("refusal")):
            outcome, text = "refused", text or refusal
        elif outcome == "complete" and not (text or thinking or output) and (output == 0 or not stop):
            raise Failure(Action.RETRY, "the server generated nothing")
        elif not stop and self.reached_cap(usage):
            outcome = "truncated"
        model, request_id = as_text(payload.get("model")), as_text(payload.get("id"))
        return Reply(outcome, text, thinking or None, stop or None, usage, model or None, request_id or None)


_INTERRUPTED = {"error", "abort", "insufficient_system_resource"}
_CHAT_OUTCOMES: dict[str, Outcome] = {
    "stop": "complete",
    "eos": "complete",
    "eos_token": "complete",
    "end_turn": "complete",
    "stop_sequence": "complete",
    "": "complete",  # Some servers never give a reason.
    "length": "truncated",
    "model_length": "truncated",
    "max_tokens": "truncated",
    "content_filter": "refused",
}


def _text_of(content: object) -> str:
    """Content that is a list of parts, a bare number or nothing."""
    if type(content) in (str, int, float):
        return str(content)
    return "".join(as_text(part.get("text")) for part in as_objects(content) if part.get("type") == "text")


def _thinking_of(content: object) -> str:
    return "".join(_text_of(part.get("thinking")) for part in as_objects(content))


def _split_thinking(text: str, thinking: str) -> tuple[str, str]:
    """Takes off a leading <think> block. A chat template may hold its start, and a cap may cut its end."""
    before, closed, after = text.lstrip().partition("</think>")
    if not before.startswith("<think>") and (not closed or "<think>" in before):
        return text, thinking
    return after.lstrip(), thinking + before.removeprefix("<think>").strip()


def _chat_usage(counts: Json) -> Usage:
    cache = as_object(counts.get("prompt_tokens_details"))
    prompt, output = as_count(counts.get("prompt_tokens")), as_count(counts.get("completion_tokens"))
    total = as_count(counts.get("total_tokens"))
    if total and prompt and total - prompt > (output or 0):
        output = total - prompt  # Some servers bill thinking but leave it out of `completion_tokens`.
    return {
        "input": prompt,
        "output": output,
        "thinking": as_count(as_object(counts.get("completion_tokens_details")).get("reasoning_tokens")),
        "cache_read": as_count(cache.get("cached_tokens", counts.get("prompt_cache_hit_tokens"))),
        "cache_write": as_count(cache.get("cache_write_tokens")),
    }
