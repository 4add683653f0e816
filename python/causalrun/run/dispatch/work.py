"""One agent's share of a run: the calls that it still has to make, and what became of them."""

import time
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from causalrun.core.calls import Reply
from causalrun.core.items import Item
from causalrun.providers.agents import Agent
from causalrun.providers.prices import Tariff
from causalrun.run.store.journal import Ending, Journal, Record
from causalrun.run.store.ledger import Ledger, State
from causalrun.run.store.shards import Shard

PROBES = 8
"""An untried agent starts with calls from all over the study. If they all fail, no one item is to blame."""
MOST_CHARACTERS_PER_TOKEN = 8
_SKIP = 255


@dataclass(slots=True)
class Call:
    item: Item
    key: str
    repeat: int
    before: int = State.PENDING
    """What earlier runs made of it."""


class Stop(NamedTuple):
    """Why an agent's remaining calls were left for a later run."""

    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause.rstrip('.')}. {self.remedy}".rstrip()


class Work:
    def __init__(
        self,
        agent: Agent,
        fingerprint: str,
        tariff: Tariff | None,
        ledger: Ledger,
        shard: Shard,
        *,
        retry_failed: bool = False,
    ) -> None:
        self.agent, self.fingerprint, self.tariff = agent, fingerprint, tariff
        self._ledger = ledger
        self._states = np.frombuffer(ledger.states[fingerprint], np.uint8).copy()
        self.has_replied = bool((self._states == State.REPLIED).any())
        self._states[~shard.owns(ledger.keys, ledger.repeats)] = _SKIP
        if retry_failed:
            self._states[self._states == State.FAILED] = State.ERROR
        self.total = int((self._states != _SKIP).sum())
        self.done = self.total - int((self._states < State.FAILED).sum())
        """Calls that no later run will make again."""
        self.totals = replace(ledger.totals[fingerprint])
        self.errors: Counter[str] = Counter()
        """The calls that failed in this run, by message."""
        self.retries = self.throttles = 0
        self.shortened = 0
        """Replies that report far too few input tokens for their prompt."""
        self.stop: Stop | None = None

    @property
    def left(self) -> int:
        return self.total - self.done

    def asks_left(self) -> np.ndarray:
        """How many more times each item is to be asked."""
        asks: np.ndarray = (self._states < State.FAILED).reshape(self._ledger.repeats, -1).sum(axis=0)
        return asks

    def set_aside(self, calls: Iterable[tuple[str, int]]) -> None:
        """Keeps calls, given by key and repeat, from being made, as when a batch job already holds them."""
        wanted = list(calls)
        items = self._ledger.find(int(key, 16) for key, _ in wanted)
        for item, (_, repeat) in zip(items, wanted, strict=True):
            if item >= 0 and repeat < self._ledger.repeats:
                self._states[repeat * self._ledger.items + item] = _SKIP

    def calls(self) -> Generator[Call, None, None]:
        """One whole repeat after another, so that a run cut short has a balanced design.

        Calls that failed before come last, so that they can never block the others.
        """
        fresh = self._states == State.PENDING
        if not self.has_replied and fresh.any():
            slots = np.flatnonzero(fresh)
            first = slots[slots < (slots[0] // self._ledger.items + 1) * self._ledger.items]
            probes = np.zeros_like(fresh)
            probes[first[np.linspace(0, len(first) - 1, PROBES).astype(int)]] = True
            fresh &= ~probes
            del slots, first
            yield from self._walk(probes)
        yield from self._walk(fresh)
        yield from self._walk((self._states == State.REJECTED) | (self._states == State.ERROR))

    def _walk(self, wanted: np.ndarray) -> Iterator[Call]:
        prompts = self._ledger.prompts
        rows, states = (
            wanted.reshape(self._ledger.repeats, -1),
            self._states.reshape(self._ledger.repeats, -1),
        )
        for repeat in np.flatnonzero(rows.any(axis=1)).tolist():
            befores = np.where(rows[repeat], states[repeat], _SKIP).tobytes()
            for before, (key, line) in zip(befores, prompts.lines(), strict=True):
                if before != _SKIP:
                    yield Call(prompts.decode(line), key, repeat, before)

    def keep(self, journal: Journal, call: Call, reply: Reply, seconds: float | None) -> float | None:
        """Writes a reply to the journal, and gives its cost where that is known."""
        cost = self.tariff.cost(reply.usage) if self.tariff else None
        record = self._record(call, reply.outcome, reply.text)
        record["thinking"], record["stop"], record["usage"] = reply.thinking, reply.stop, reply.usage
        record["model"], record["request_id"] = reply.model, reply.request_id
        record["cost"], record["seconds"] = cost, seconds
        journal.append(record)
        self.done += 1
        self.has_replied = True
        if reply.usage and 0 < (reply.usage["input"] or 0) * MOST_CHARACTERS_PER_TOKEN < len(
            call.item.prompt
        ):
            self.shortened += 1
        self.totals.add(reply.usage, cost)
        return cost

    def fail(
        self, journal: Journal, call: Call, outcome: Literal["failed", "error", "rejected"], message: str
    ) -> None:
        """Writes a call without a reply to the journal. Only `failed` is final."""
        journal.append(self._record(call, outcome, message))
        self.done += outcome == "failed"
        self.errors[message if len(self.errors) < 100 or message in self.errors else "other errors"] += 1

    def _record(self, call: Call, outcome: Ending, text: str) -> Record:
        return {
            "agent": self.agent.name,
            "fingerprint": self.fingerprint,
            "item": call.item.id,
            "key": call.key,
            "repeat": call.repeat,
            "outcome": outcome,
            "text": text,
            "at": time.time(),
        }
