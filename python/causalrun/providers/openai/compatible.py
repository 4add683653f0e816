"""Servers that speak OpenAI's Chat format, each with its own words for reasoning and for constraints."""

from collections.abc import Iterator

import orjson

from causalrun.core.calls import Request
from causalrun.providers.anthropic.messages import CACHE_MARK
from causalrun.providers.base import Json, Problem
from causalrun.providers.hosts import DEFAULT_URLS
from causalrun.providers.http.values import given
from causalrun.providers.openai.chat import Chat

_BUDGET_FIELDS = {"vllm": "thinking_token_budget", "llama.cpp": "reasoning_budget_tokens"}


class Compatible(Chat):
    honours = Chat.honours - {"api", "batch"} | {"server"}
    must_say_whole = True

    def settings(self) -> Json:
        agent = self.agent
        if self.server == "azure" or self.root == DEFAULT_URLS["openai"]:
            return super().settings()
        chosen = self.sampling() | self._reasoning()
        if (chosen or agent.constrain) and self.server == "openrouter":
            # Or it may route to a host that lacks a setting, and drop that setting without a word.
            chosen["provider"] = {"require_parameters": True}
        return given(model=agent.model, max_tokens=agent.max_tokens, **chosen)

    def _reasoning(self) -> Json:
        effort, budget = self.agent.effort, self.agent.thinking_budget
        if self.server == "openrouter":
            amount = {"enabled": budget == -1} if budget in (0, -1) else {"max_tokens": budget}
            return given(reasoning=given(effort=effort, **amount))
        if self.server == "deepseek" and effort:
            on = {"thinking": {"type": "enabled"}, "reasoning_effort": effort}
            return {"thinking": {"type": "disabled"}} if effort == "none" else on
        own = {_BUDGET_FIELDS[self.server]: budget} if self.server in _BUDGET_FIELDS else {}
        return given(reasoning_effort=effort, **own)

    def problems(self) -> Iterator[Problem]:
        agent = self.agent
        if not agent.base_url:
            yield "base_url", "missing. Give the server's address, such as http://127.0.0.1:8000/v1."
        yield from super().problems()
        if agent.thinking_budget is None:
            return
        if self.server not in ("openrouter", *_BUDGET_FIELDS):
            remedy = "Name the `server`, or use `effort` or `extra`."
            yield "thinking_budget", f"only vLLM, llama.cpp and OpenRouter take one. {remedy}"
        elif self.server == "openrouter" and agent.effort:
            yield "thinking_budget", "OpenRouter takes this or `effort`, not both. Remove one."

    def prompt(self, request: Request) -> Json:
        # Elsewhere the prompt stays whole: some servers put a line break between parts.
        claude = self.server == "openrouter" and self.agent.model.startswith("anthropic/")
        return self.chat(self.fields, request, CACHE_MARK if claude and self.caches(request.item) else None)

    def constraint(self, options: tuple[str, ...]) -> Json:
        """The bare option where the server can, so that the first token is the answer."""
        if self.agent.server == "vllm":
            return {"structured_outputs": {"choice": list(options)}}
        if self.agent.server == "llama.cpp":
            return {"grammar": "root ::= " + " | ".join(orjson.dumps(option).decode() for option in options)}
        return super().constraint(options)
