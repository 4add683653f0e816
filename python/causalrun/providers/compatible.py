"""Servers that speak OpenAI's Chat format, each with its own words for reasoning and its own errors."""

from collections.abc import Iterator

from causalrun.core.items import Item
from causalrun.providers import errors
from causalrun.providers.anthropic import CACHE_MARK
from causalrun.providers.base import Json
from causalrun.providers.errors import Verdict
from causalrun.providers.hosts import DEFAULT_URLS
from causalrun.providers.openai import Chat
from causalrun.providers.values import as_object, given


class Compatible(Chat):
    def settings(self) -> Json:
        agent = self.agent
        if self.server == "azure" or self.root == DEFAULT_URLS["openai"]:
            return super().settings()
        sampling = given(temperature=agent.temperature, top_p=agent.top_p)
        chosen = sampling | self._reasoning()
        if chosen and self.server == "openrouter":
            # Or it may route to a host that lacks a setting, and drop that setting without a word.
            chosen["provider"] = {"require_parameters": True}
        return given(model=agent.model, max_tokens=agent.max_tokens, **chosen)

    def _reasoning(self) -> Json:
        effort, budget = self.agent.effort, self.agent.thinking_budget
        if self.server == "openrouter":
            switched = budget in (0, -1)
            amount = {"enabled": budget == -1} if switched else {"max_tokens": budget}
            return given(reasoning=given(effort=effort, **amount))
        if self.server == "deepseek" and effort:
            on = {"thinking": {"type": "enabled"}, "reasoning_effort": effort}
            return {"thinking": {"type": "disabled"}} if effort == "none" else on
        return given(reasoning_effort=effort, thinking_token_budget=budget)

    def problems(self) -> Iterator[tuple[str, str]]:
        yield from super().problems()
        agent = self.agent
        if agent.batch and self.server != "azure":
            yield "batch", "needs `provider: openai`, `anthropic` or `gemini`. Remove it."
        if agent.thinking_budget is None:
            return
        if self.server not in ("vllm", "openrouter"):
            yield (
                "thinking_budget",
                "only vLLM and OpenRouter take one. Add `server: vllm`, or use `effort` or `extra`.",
            )
        elif self.server == "openrouter" and agent.effort:
            yield "thinking_budget", "OpenRouter takes this or `effort`, not both. Remove one."

    def cautions(self) -> Iterator[str]:
        yield from super().cautions()
        agent = self.agent
        if self.server == "llama.cpp" and agent.effort:
            yield "llama.cpp may accept `effort` and ignore it. Use the server's --reasoning flags."
        thinks = as_object(self.fields.get("thinking")).get("type") != "disabled"
        if self.server == "deepseek" and thinks and (agent.temperature, agent.top_p) != (None, None):
            yield "DeepSeek ignores temperature and top_p while it thinks. `effort: none` turns that off."

    def body(self, item: Item) -> Json:
        # Elsewhere the prompt stays whole: some servers put a line break between parts.
        if self.server == "openrouter" and self.agent.model.startswith("anthropic/") and self.caches(item):
            return self.chat(self.fields, item, self.marked(item, "text", CACHE_MARK))
        return self.chat(self.fields, item, item.prompt)

    def metered_output(self, output: float) -> float:
        return super().metered_output(output) if self.server == "azure" else output

    def judge(self, status: int, error: Json, message: str, wait: float | None) -> Verdict | None:
        if status == 402 and wait:  # OpenRouter, while calls in flight hold all the credit.
            return errors.THROTTLE
        if status == 403 and "reasons" in as_object(error.get("metadata")):  # OpenRouter's moderation.
            return errors.BAD_ITEM
        return super().judge(status, error, message, wait)
