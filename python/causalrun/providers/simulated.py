"""A stand-in for a model, which needs no key and no network."""

import asyncio
from collections.abc import Callable, Iterator
from random import Random
from typing import TypeAlias

from causalrun.core.calls import Reply, Usage
from causalrun.core.items import CHARACTERS_PER_TOKEN, Item
from causalrun.providers.agents import Agent

Answer: TypeAlias = Callable[[Item, Random, float | None], str]

_HONOURED = {"name", "family", "provider", "model", "parameters", "temperature", "max_tokens", "price"} | {
    "concurrency",
    "requests_per_minute",
    "tokens_per_minute",
    "quota",
}


def problems(agent: Agent) -> Iterator[tuple[str, str]]:
    for key in sorted(agent.model_dump(exclude_defaults=True).keys() - _HONOURED):
        yield key, "a simulated agent has no use for this. Remove it."


class Simulated:
    def __init__(self, agent: Agent, answer: Answer, fingerprint: str) -> None:
        self._agent, self._answer, self._fingerprint = agent, answer, fingerprint

    async def ask(self, item: Item, repeat: int) -> Reply:
        """Seeded by the call's identity, so that a resumed or sharded run gives the same replies."""
        await asyncio.sleep(0)
        agent = self._agent
        text = self._answer(item, Random(f"{self._fingerprint} {item.id} {repeat}"), agent.temperature)
        kept = text[: agent.max_tokens * CHARACTERS_PER_TOKEN] if agent.max_tokens else text
        usage = Usage(
            input=_tokens(item.prompt), output=_tokens(kept), thinking=0, cache_read=0, cache_write=0
        )
        model = f"simulated {agent.model}"
        return Reply("complete" if kept == text else "truncated", kept, usage=usage, model=model)


def _tokens(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)
