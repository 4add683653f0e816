"""A stand-in for a model, which needs no key and no network."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import lru_cache
from math import log
from random import Random
from typing import Any, Protocol, Self

from causalrun.core.calls import Reply, Request, TokenChoice, Usage
from causalrun.core.items import CHARACTERS_PER_TOKEN, Item
from causalrun.providers.agents import Agent
from causalrun.providers.base import Json, OnLimits, Provider

DRAWS = 200
"""A reasoner gives only text, so its token probabilities are the shares among this many of its answers."""
VARIATION = "variation"
"""The parameter that makes an agent vary. Its items gain a fact of this name, which seeds what is drawn."""


class Reasoner(Protocol):
    def answer(self, item: Item, random: Random, temperature: float | None) -> str: ...

    def model_dump(self, *, mode: str) -> dict[str, Any]: ...


class Simulated(Provider):
    honours = frozenset({"parameters", "temperature", "max_tokens", "logprobs", "constrain"})
    paid = False

    def __init__(self, agent: Agent, variables: Mapping[str, str], reasoner: Reasoner | None = None) -> None:
        super().__init__(agent, variables)
        self.reasoner, self._fingerprint = reasoner, ""

    def identity(self, seed: int = 0, sweep: str | None = None) -> Json:
        assert self.reasoner
        always = self.agent.model_dump(include={"provider", "model", "temperature", "max_tokens"})
        parameters = self.reasoner.model_dump(mode="json")
        return always | super().identity() | {"parameters": parameters, "seed": seed, "sweep": sweep}

    @asynccontextmanager
    async def open(self, fingerprint: str = "", on_limits: OnLimits | None = None) -> AsyncIterator[Self]:
        self._fingerprint = fingerprint
        yield self

    async def ask(self, request: Request) -> Reply:
        """Seeded by the call's identity, so that a resumed or sharded run gives the same replies."""
        await asyncio.sleep(0)
        agent, item = self.agent, request.item
        turn = f" {len(request.turns)}" if request.turns else ""
        random = Random(f"{self._fingerprint} {item.id} {request.repeat}{turn}")
        if agent.parameters.get(VARIATION):
            drawn = {"participant": participant(request.repeat), VARIATION: self._fingerprint}
            request = replace(request, item=replace(item, facts=item.facts | drawn))
        text = self._answer(request, random)
        kept = text[: agent.max_tokens * CHARACTERS_PER_TOKEN] if agent.max_tokens else text
        taken = _tokens(item.prompt) + sum(map(_tokens, request.turns))
        usage = Usage(input=taken, output=_tokens(kept), thinking=0, cache_read=0, cache_write=0)
        reply = Reply("complete" if kept == text else "truncated", kept, usage=usage)
        reply.model = f"simulated {agent.model}"
        if agent.logprobs:
            reply.logprobs = self._logprobs(kept, request, random)
        return reply

    def _answer(self, request: Request, random: Random) -> str:
        assert self.reasoner
        text = self.reasoner.answer(request.item, random, self.agent.temperature)
        if not (self.agent.constrain and request.options):
            return text
        named = _split(text, request.options)[1].lower()
        chosen = (option for option in request.options if option.lower() == named)
        return next(chosen, None) or random.choice(request.options)

    def _logprobs(self, text: str, request: Request, random: Random) -> list[TokenChoice]:
        before, token, after = _split(text, request.options)
        others = (_split(self._answer(request, random), request.options)[1] for _ in range(DRAWS - 1))
        counts = Counter([token, *others])
        likeliest = [(word, round(log(count / DRAWS), 4)) for word, count in counts.most_common(20)]
        return [entry for entry in [(before, []), (token, likeliest), (after, [])] if entry[0]]


def is_population(provider: str, parameters: Mapping[str, Any]) -> bool:
    """Whether each repeat of such an agent is another simulated participant."""
    variation = parameters.get(VARIATION)
    known = provider == "simulated" and isinstance(variation, dict)
    return known and parameters[VARIATION].get("participant") is not None


def participant(repeat: int) -> str:
    return f"simulated-{repeat + 1}"


@lru_cache(4096)
def _split(text: str, options: tuple[str, ...]) -> tuple[str, str, str]:
    """The text before, at and after its answer, which is the last option named or else the first word."""
    words = "|".join(map(re.escape, sorted(options, key=len, reverse=True)))
    named = list(re.finditer(rf"(?<!\w)({words})(?!\w)", text, re.I)) if options else []
    found = named[-1] if named else re.search(r"\w+", text)
    return (text[: found.start()], found[0], text[found.end() :]) if found else ("", text, "")


def _tokens(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)
