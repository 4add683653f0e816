"""OpenAI's Chat Completions format, read as any compatible server writes it."""

from collections.abc import AsyncIterator, Iterator
from typing import Any, ClassVar

from causalrun.core.calls import Reply, Request
from causalrun.providers.base import Action, Json, Problem, conversation
from causalrun.providers.http.replies import INTERRUPTED, OUTCOMES, TOP_LOGPROBS
from causalrun.providers.http.values import as_object, as_objects, as_text, given
from causalrun.providers.openai import servers
from causalrun.providers.openai.base import BREAKPOINT, OpenAI, json_schema, token_choices


class Chat(OpenAI):
    format = "openai-chat"
    route = "chat/completions"
    stream_fields: ClassVar[Json] = {"stream": True, "stream_options": {"include_usage": True}}

    def settings(self) -> Json:
        agent = self.agent
        own = given(max_completion_tokens=agent.max_tokens, reasoning_effort=agent.effort)
        return {"model": agent.model, **own, **self.sampling()}

    def sampling(self) -> Json:
        agent = self.agent
        return given(
            temperature=agent.temperature,
            top_p=agent.top_p,
            logprobs=agent.logprobs or None,
            top_logprobs=TOP_LOGPROBS if agent.logprobs and "top_logprobs" not in agent.extra else None,
        )

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.agent.thinking_summary:
            yield "thinking_summary", "the Chat format cannot ask for it; any that comes is kept. Remove it."

    def prompt(self, request: Request) -> Json:
        if self.has_breakpoints and self.caches(request.item):
            return self.chat(self.cached_fields, request, BREAKPOINT)
        return self.chat(self.fields, request)

    def chat(self, fields: Json, request: Request, cache_mark: Json | None = None) -> Json:
        item, messages = request.item, conversation(request)
        if cache_mark:
            messages[0]["content"] = self.marked(item, "text", cache_mark)
        if item.system:
            messages.insert(0, {"role": "system", "content": item.system})
        return {**fields, "messages": messages}

    def constraint(self, options: tuple[str, ...]) -> Json:
        return {"response_format": {"type": "json_schema", "json_schema": json_schema(options)}}

    async def assemble(self, events: AsyncIterator[Json]) -> Json | None:
        whole: Json = {}
        ending: Json = {}
        text, thinking, refusal, tokens = [], [], [], []
        async for event in events:
            whole |= {name: value for name, value in event.items() if value}
            for choice in as_objects(event.get("choices"))[:1]:
                delta = as_object(choice.get("delta") or choice.get("message"))
                text.append(_text_of(delta.get("content")))
                thinking.append(_thinking_of(delta))
                refusal.append(as_text(delta.get("refusal")))
                tokens += as_objects(as_object(choice.get("logprobs")).get("content"))
                ending |= {name: choice[name] for name in ("finish_reason", "error") if choice.get(name)}
        if not (ending or whole.get("done")):
            return None
        message = {"content": "".join(text), "reasoning": "".join(thinking), "refusal": "".join(refusal)}
        return whole | {"choices": [{"message": message, "logprobs": {"content": tokens}, **ending}]}

    def read(self, payload: Json) -> Reply:
        try:
            choice = payload["choices"][0]
            message = choice["message"]
            text = message.get("content")
        except (LookupError, TypeError, AttributeError):
            raise self.no_reply(payload) from None
        stop = as_text(choice.get("finish_reason"))
        if stop in INTERRUPTED or choice.get("error"):
            raise self.no_reply({"error": choice.get("error") or payload.get("error") or f"ended by {stop}"})
        thinking = _thinking_of(message)
        if type(text) is not str:
            text = _text_of(text)
        if "think>" in text:
            text, thinking = _split_thinking(text, thinking)
        # Some servers never give a reason.
        outcome = OUTCOMES.get(stop.lower(), "failed") if stop else "complete"
        if refusal := as_text(message.get("refusal")):
            outcome, text = "refused", text or refusal
        reply = Reply(outcome, text, thinking if thinking.strip() else None, stop or None)
        if self.agent.logprobs:
            reply.logprobs = token_choices(as_object(choice.get("logprobs")).get("content")) or None
        if outcome == "refused":  # Azure says which of its filters did it.
            filters = as_object(choice.get("content_filter_results")).items()
            reply.category = (
                ", ".join(name for name, found in filters if as_object(found).get("filtered")) or None
            )
        self.finished(reply, payload, "prompt_tokens", "completion_tokens")
        if not self.server and payload.get("system_fingerprint") == "fp_ollama":
            for setting, problem in servers.dropped("ollama", self.agent, self.fields):
                raise self.unfit(
                    reply, Action.STOP, f"the server is Ollama, which drops `{setting}`", problem
                )
            self.server = "ollama"
        return reply


def _text_of(content: object) -> str:
    """Content that is a list of parts, a bare number or nothing."""
    if type(content) in (str, int, float):
        return str(content)
    return "".join(as_text(part.get("text")) for part in as_objects(content) if part.get("type") == "text")


def _thinking_of(message: Json) -> str:
    content: Any = message.get("content")
    if (
        type(content) is list
        and (inside := [_text_of(part.get("thinking")) for part in as_objects(content)])
        and any(inside)
    ):
        return "".join(inside)
    return as_text(message.get("reasoning_content") or message.get("reasoning"))


def _split_thinking(text: str, thinking: str) -> tuple[str, str]:
    """Takes off a leading <think> block. A chat template may hold its start, and a cap may cut its end."""
    before, closed, after = text.lstrip().partition("</think>")
    if not before.startswith("<think>") and (not closed or "<think>" in before):
        return text, thinking
    return after.lstrip(), thinking + before.removeprefix("<think>").strip()
