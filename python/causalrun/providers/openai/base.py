"""What OpenAI's two formats share, at OpenAI and at the servers that copy them."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import ClassVar

from causalrun.core.calls import Reply, Request, TokenChoice, Usage
from causalrun.providers.agents import Server
from causalrun.providers.base import Action, Json, Meter, Problem
from causalrun.providers.hosts import host_of, server_of
from causalrun.providers.http import errors
from causalrun.providers.http.errors import Error, Verdict
from causalrun.providers.http.remote import Remote
from causalrun.providers.http.replies import answer_schema, token_choice
from causalrun.providers.http.values import as_count, as_number, as_object, as_objects, as_text, merged
from causalrun.providers.openai import servers
from causalrun.providers.openai.batches import OpenAIBatches

BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}

_CODES = {
    "invalid_api_key": errors.BAD_KEY,
    "model_not_found": errors.NOT_FOUND,
    "data_residency_mismatch": Verdict(Action.STOP, "Set `base_url` to your project's region."),
}
_STATUSES = {
    "rate_limit_exceeded": 429,
    "slow_down": 429,
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "context_length_exceeded": 400,
}
_OVER_LIMIT = re.compile(r"Request too large.{0,300}?Limit (\d{1,12}), Requested (\d{1,12})")


class OpenAI(Remote):
    honours = Remote.honours | {"api"}
    route: ClassVar[str]
    batch_api = OpenAIBatches
    cache_minimum = 1024
    limit_headers: ClassVar[Mapping[Meter, str]] = {
        "requests": "x-ratelimit-limit-requests",
        "tokens": "x-ratelimit-limit-tokens",
    }

    @cached_property
    def server(self) -> Server | None:
        return server_of(self.agent)

    @cached_property
    def has_breakpoints(self) -> bool:
        """Older models find a shared prefix by themselves, and refuse to be told."""
        version = re.match(r"(?:ft:)?gpt-(\d)(?:\.(\d+))?\b", self.agent.model)
        return version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)

    @cached_property
    def cached_fields(self) -> Json:
        return merged({"prompt_cache_options": {"mode": "explicit"}}, self.fields)

    def root_of(self, url: str) -> str:
        return url.removesuffix("/chat/completions").removesuffix("/responses")

    def live_url(self, *, stream: bool) -> str:
        return self.address(self.route)

    def own_headers(self) -> dict[str, str]:
        if not self.key:
            return {}
        # Azure takes its keys in a header of its own, and Entra ID tokens, which are JWTs, as usual.
        if self.server == "azure" and not self.key.startswith("eyJ"):
            return {"api-key": self.key}
        return {"authorization": f"Bearer {self.key}"}

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from servers.dropped(self.server, self.agent, self.fields)
        agent = self.agent
        if agent.provider == "openai" and agent.thinking_budget is not None:
            yield "thinking_budget", "OpenAI has no token budget for thinking. Use `effort`."
        if agent.provider == "openai" and agent.batch and self.server == "azure":
            yield "batch", "Azure's batch jobs are not supported. Remove it."
        at_openai = self.server == "azure" or (agent.provider == "openai" and not self.server)
        if agent.logprobs and at_openai and agent.effort not in (None, "none"):
            yield "logprobs", "OpenAI's models give these only without reasoning. Set `effort: none`."

    def objection(self, reply: Reply, request: Request | None) -> tuple[str, str] | None:
        taken = reply.usage and reply.usage["input"]
        if request and taken and self._may_cut_prompts and servers.was_cut(request, taken, self.server):
            cause = f"the server read only {taken:,} tokens of a longer prompt"
            return cause, "Raise its context size: for Ollama, with OLLAMA_CONTEXT_LENGTH."
        return super().objection(reply, request)

    @cached_property
    def _may_cut_prompts(self) -> bool:
        return not host_of(self.agent)

    def metered(self, input: float, output: float, cached: float = 0) -> dict[Meter, float]:
        """OpenAI and Azure count the whole cap against the limit."""
        whole = self.agent.provider == "openai" or self.server == "azure"
        charged = (self.max_output or output) if whole else output
        return super().metered(input, output) | {"tokens": input + charged}

    def status_of(self, fields: Json) -> int:
        named = _STATUSES.get(as_text(fields.get("code"))) or _STATUSES.get(as_text(fields.get("type")))
        return named or super().status_of(fields)

    def judge(self, error: Error) -> Verdict | None:
        sizes = _OVER_LIMIT.search(error.message[:4000]) if error.status == 429 else None
        if sizes and int(sizes[2]) > int(sizes[1]):
            if (self.max_output or 0) >= int(sizes[1]):
                return Verdict(Action.STOP, "Lower `max_tokens`: it counts in full against this limit.")
            return errors.BAD_ITEM
        return _CODES.get(as_text(error.fields.get("code")))

    def finished(self, reply: Reply, payload: Json, taken: str, made: str) -> Reply:
        """The reply with what a response says around it. The formats name tokens `taken` and `made`."""
        reply.model = as_text(payload.get("model")) or None
        reply.request_id = as_text(payload.get("id")) or None
        if "provider" in payload:  # OpenRouter.
            reply.host = as_text(payload["provider"]) or None
        if counts := as_object(payload.get("usage")):
            reply.usage = _usage(counts, taken, made)
            if "cost" in counts:
                reply.cost = _reported_cost(counts)
        return (
            self.priced(reply, service_tier=payload["service_tier"]) if "service_tier" in payload else reply
        )


def json_schema(options: tuple[str, ...]) -> Json:
    return {"name": "answer", "schema": answer_schema(options), "strict": True}


def token_choices(entries: object) -> list[TokenChoice]:
    return [
        token_choice(entry, entry.get("top_logprobs"), "logprob")
        for entry in as_objects(entries)
        if "logprob" in entry
    ]


def _usage(counts: Json, taken: str, made: str) -> Usage:
    cache = as_object(counts.get(taken + "_details"))
    prompt, output = as_count(counts.get(taken)), as_count(counts.get(made))
    thinking = as_count(as_object(counts.get(made + "_details")).get("reasoning_tokens"))
    total = as_count(counts.get("total_tokens"))
    if total and prompt and total - prompt > (output or 0):
        # Some servers bill thinking but leave it out of the output.
        thinking = thinking or (None if output is None else total - prompt - output)
        output = total - prompt
    elif thinking and output is not None and thinking > output:
        output += thinking
    return {
        "input": prompt,
        "output": output,
        "thinking": thinking,
        "cache_read": as_count(cache.get("cached_tokens", counts.get("prompt_cache_hit_tokens"))),
        "cache_write": as_count(cache.get("cache_write_tokens")),
    }


def _reported_cost(counts: Json) -> float | None:
    cost = as_number(as_object(counts["cost"]).get("total_cost", counts["cost"]))
    if cost is not None and counts.get("is_byok"):  # With the user's own key, OpenRouter's is only its fee.
        cost += as_number(as_object(counts.get("cost_details")).get("upstream_inference_cost")) or 0
    return cost if cost is not None and 0 <= cost < 1e6 else None
