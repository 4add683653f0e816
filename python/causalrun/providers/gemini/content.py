"""Gemini's generateContent format."""

import re
from collections.abc import AsyncIterator, Iterator, Mapping
from itertools import zip_longest
from typing import ClassVar

from causalrun.core.calls import Reply, Request, Usage
from causalrun.providers.agents import Agent
from causalrun.providers.base import Action, Failure, Json, Meter, Problem, conversation
from causalrun.providers.gemini import models
from causalrun.providers.gemini.batches import GeminiBatches, resource
from causalrun.providers.http import errors
from causalrun.providers.http.errors import Error, Verdict
from causalrun.providers.http.remote import Remote
from causalrun.providers.http.replies import OUTCOMES, TOP_LOGPROBS, answer_schema, token_choice
from causalrun.providers.http.values import as_count, as_object, as_objects, as_text, given

MAX_CONTINUATIONS = 32

_RPC_STATUSES = {3: 400, 5: 404, 7: 403, 8: 429, 9: 400, 16: 401}
"""Errors in a batch carry gRPC's codes."""


class Gemini(Remote):
    format = "gemini-generate-content"
    batch_api = GeminiBatches
    cache_minimum = 2048
    stream_fields: ClassVar[Json] = {}

    def __init__(self, agent: Agent, variables: Mapping[str, str]) -> None:
        super().__init__(agent, variables)
        self._paused: dict[tuple[str, int], tuple[Reply, str]] = {}
        """Replies whose continuation failed, so that the next attempt buys only the rest."""

    def root_of(self, url: str) -> str:
        return re.sub(r"/v1(alpha|beta)?$", "", url)

    @property
    def version(self) -> str:
        """The one in `base_url`, else the stable one, which lacks aliases and previews."""
        if named := re.search(r"/(v1(alpha|beta)?)/*$", self.agent.base_url or ""):
            return named[1]
        return "v1beta" if re.search(r"-(latest|preview|exp)\b", self.agent.model) else "v1"

    def live_url(self, *, stream: bool) -> str:
        model = f"{self.version}/{resource(self.agent.model)}"
        return (
            self.address(f"{model}:streamGenerateContent", alt="sse")
            if stream
            else self.address(f"{model}:generateContent")
        )

    def own_headers(self) -> dict[str, str]:
        return {"x-goog-api-key": self.key} if self.key else {}

    def settings(self) -> Json:
        agent = self.agent
        off = agent.effort == "none"
        thinking = given(
            thinkingLevel=agent.effort.upper() if agent.effort and not off else None,
            thinkingBudget=0 if off else agent.thinking_budget,
            includeThoughts=agent.thinking_summary or None,
        )
        generation = given(
            maxOutputTokens=agent.max_tokens,
            thinkingConfig=thinking,
            temperature=agent.temperature,
            topP=agent.top_p,
            responseLogprobs=agent.logprobs or None,
            logprobs=TOP_LOGPROBS if agent.logprobs else None,
        )
        return given(generationConfig=generation)

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.agent.effort and self.agent.thinking_budget is not None:
            yield "thinking_budget", "Gemini takes this or `effort`, not both. Remove one."
        if "generation_config" in self.agent.extra:
            yield "extra", "write generation_config as generationConfig, so that it merges with the rest."
        yield from models.dropped(self.agent, self.fields)

    def prompt(self, request: Request) -> Json:
        contents = [
            {"role": "user" if turn["role"] == "user" else "model", "parts": [{"text": turn["content"]}]}
            for turn in conversation(request)
        ]
        body = {**self.fields, "contents": contents}
        if request.item.system:
            body["systemInstruction"] = {"role": "user", "parts": [{"text": request.item.system}]}
        return body

    def constraint(self, options: tuple[str, ...]) -> Json:
        schema = {"responseMimeType": "application/json", "responseJsonSchema": answer_schema(options)}
        return {"generationConfig": schema}

    async def generate(self, request: Request) -> Reply:
        """A long reply comes in parts, each with a token that asks for the next."""
        body, call = self.body(request), (request.key, request.repeat)
        reply, token = self._paused.pop(call, (None, ""))
        for _ in range(MAX_CONTINUATIONS):
            try:
                payload = await self.send(body | {"continuationToken": token} if token else body)
                part = self.read(payload)
            except Failure as failure:
                if reply and failure.action in (Action.RETRY, Action.THROTTLE):
                    self._paused[call] = reply, token
                    if (
                        failure.cost == 0
                    ):  # What has been bought is charged now, in case the rest never comes.
                        failure.cost, reply.cost = self.cost(reply), 0 if self.tariff else None
                elif reply:
                    failure.cost, failure.reply = self.cost(reply), self.hide_in(reply)
                raise
            reply = self._joined(reply, part) if reply else part
            if reply.stop != "CONTINUATION":
                break
            token = as_text(as_objects(payload["candidates"])[0].get("continuationToken"))
            made = (reply.usage and reply.usage["output"]) or 0
            if not token or (self.max_output and made >= self.max_output):
                break
        assert reply
        return reply

    def _joined(self, start: Reply, rest: Reply) -> Reply:
        """Each part is billed as a call of its own."""
        first, second = self.cost(start), self.cost(rest)
        rest.cost = None if first is None or second is None else first + second
        rest.text = start.text + rest.text
        rest.thinking = (start.thinking or "") + (rest.thinking or "") or None
        rest.logprobs = (start.logprobs or []) + (rest.logprobs or []) or None
        if start.usage and rest.usage:
            for name in ("input", "output", "thinking", "cache_read"):
                if earlier := start.usage[name]:
                    rest.usage[name] = earlier + (rest.usage[name] or 0)
        return rest

    async def assemble(self, events: AsyncIterator[Json]) -> Json | None:
        whole: Json = {}
        candidate: Json = {}
        parts: list[Json] = []
        tokens: dict[str, list[Json]] = {"chosenCandidates": [], "topCandidates": []}
        async for event in events:
            whole |= event
            for piece in as_objects(event.get("candidates"))[:1]:
                candidate |= piece
                parts += as_objects(as_object(piece.get("content")).get("parts"))
                for name, found in tokens.items():
                    found += as_objects(as_object(piece.get("logprobsResult")).get(name))
        joined = candidate | {"content": {"parts": parts}, "logprobsResult": tokens}
        ended = candidate.get("finishReason") or as_object(whole.get("promptFeedback")).get("blockReason")
        return whole | {"candidates": [joined]} if ended else None

    def read(self, payload: Json) -> Reply:
        candidate = next(iter(as_objects(payload.get("candidates"))), {})
        blocked = as_text(as_object(payload.get("promptFeedback")).get("blockReason"))
        if not (stop := as_text(candidate.get("finishReason")) or blocked):
            raise self.no_reply(payload)
        if stop == "PUP_LIMITED_DISABLED":
            raise Failure(Action.STOP, f"the account is restricted ({stop})", remedy="Ask Google to lift it.")
        answer: list[str] = []
        thoughts: list[str] = []
        for part in as_objects(as_object(candidate.get("content")).get("parts")):
            (thoughts if part.get("thought") else answer).append(as_text(part.get("text")))
        counts = as_object(payload.get("usageMetadata"))
        reply = Reply(
            "refused" if blocked else OUTCOMES.get(stop.lower(), "failed"),
            "".join(answer),
            "".join(thoughts) or None,
            stop,
            _usage(counts) if counts else None,
            as_text(payload.get("modelVersion")) or None,
            as_text(payload.get("responseId")) or None,
        )
        if reply.outcome == "refused":
            reply.category = stop
        if self.agent.logprobs:
            found = as_object(candidate.get("logprobsResult"))
            places = zip_longest(
                as_objects(found.get("chosenCandidates")), as_objects(found.get("topCandidates"))
            )
            reply.logprobs = [
                token_choice(chosen, as_object(top).get("candidates"), "logProbability")
                for chosen, top in places
                if chosen
            ] or None
        tier = counts.get("serviceTier")
        return self.priced(reply, service_tier=tier, serviceTier=tier) if tier else reply

    def metered(self, input: float, output: float, cached: float = 0) -> dict[Meter, float]:
        return super().metered(input, output) | {"tokens": input}

    def status_of(self, fields: Json) -> int:
        return _RPC_STATUSES.get(as_count(fields.get("code")) or 0) or super().status_of(fields)

    def judge(self, error: Error) -> Verdict | None:
        if "API_KEY_" in error.codes:
            return errors.BAD_KEY
        if "FAILED_PRECONDITION" in error.codes:
            return Verdict(
                Action.STOP, "Check that billing is on and that the API is offered in your region."
            )
        if error.status == 429 and re.search(r"\blimit: 0\b", error.message):
            return Verdict(
                Action.STOP, "Your plan has no quota for this model. Turn on billing or change it."
            )
        return None


def _usage(counts: Json) -> Usage:
    prompt, thinking = as_count(counts.get("promptTokenCount")), as_count(counts.get("thoughtsTokenCount"))
    answer = as_count(counts.get("candidatesTokenCount"))
    # Google's JSON leaves out zeros, so beside a prompt's count a missing one means none.
    known = prompt is not None or answer is not None
    return {
        "input": prompt,
        "output": (answer or 0) + (thinking or 0) if known else None,
        "thinking": thinking,
        "cache_read": as_count(counts.get("cachedContentTokenCount")),
        "cache_write": None,
    }
