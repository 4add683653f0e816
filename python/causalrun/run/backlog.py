"""What one agent has still to be asked. How it is sent is the dispatcher's business."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from causalrun.core.calls import Reply, Request
from causalrun.core.errors import InputError
from causalrun.core.items import Item
from causalrun.run.conversations import Message
from causalrun.run.store.ledger import State
from causalrun.run.store.shards import Shard

if TYPE_CHECKING:
    from pathlib import Path

    from causalrun.providers.base import Provider
    from causalrun.run.run import Run
    from causalrun.run.store.jobs import Job
    from causalrun.run.store.manifest import StoredAgent

FIRST_CALLS = 32
"""An untried agent starts with calls from all over the study. If they all fail, no one item is to blame."""
CONVERSATIONS_ON_TRIAL = 15
"""With `clarify`, so many are taken to their end before a verdict that an agent's replies are useless."""


@dataclass
class Scope:
    """Which of a run's missing calls one command makes."""

    shard: Shard | None = None
    retry_failed: bool = False
    limit: int | None = None
    """The most calls for each agent."""
    keep_going: bool = False
    """Whether to go on with an agent whose replies are useless."""
    chosen: dict[str, set[int]] = field(default_factory=dict)
    """The calls that have been counted against each agent's limit."""

    def __post_init__(self) -> None:
        if self.limit is not None and (type(self.limit) is not int or self.limit < 1):
            raise InputError(f"limit: found {self.limit!r}. Give a whole number of calls, from 1.")

    @property
    def part(self) -> Shard:
        """Without shards, the whole run is the one part."""
        return self.shard or Shard()


class Backlog:
    """One agent's calls in one shard, as the journal and the open batch jobs stand at one moment."""

    def __init__(
        self, run: Run, stored: StoredAgent, provider: Provider, jobs: Sequence[Job], scope: Scope
    ) -> None:
        self.provider, self.agent, self.tariff = provider, provider.agent, provider.tariff
        self.fingerprint = stored.fingerprint
        self.totals = run.ledger.totals_of(stored)
        self.messages = run.conversations.messages(stored)
        self.has_replied = bool((self.messages[0].states == State.REPLIED).any())
        self._run, self._scope = run, scope

        self.owned = owned = scope.part.owns(run.prompts.keys, run.manifest.repeats)
        last = State.FAILED if scope.retry_failed else State.ERROR
        self.ready = [owned & (message.states <= last) for message in self.messages]
        """For each message, the conversations in which it is to be sent now."""
        self.total = _count([owned & message.missing(State.REPLIED) for message in self.messages])
        self.left = _count([owned & message.missing(last) for message in self.messages])
        """The calls that are missing, those in open jobs and later turns included."""
        self.cut = _count([ready & one.cut for one, ready in zip(self.messages, self.ready, strict=True)])
        """Those among them that had a reply, which does not fit the present `max_tokens`."""

        before = _count(self.ready)
        self.wanted_jobs = self._set_aside([job for job in jobs if job.fingerprint in stored.fingerprints])
        """The open batch jobs that hold missing calls."""
        self.held = before - _count(self.ready)
        """How many calls those hold."""
        later = [owned & one.missing(State.PENDING) & (one.states == State.WAITING) for one in self.messages]
        self.missing = [now | then for now, then in zip(self.ready, later, strict=True)]
        """For each message, the conversations that still need it, leaving out those in open jobs."""
        if run.manifest.clarify and not self.agent.batch and self.left and self._evidence is not None:
            begun = _count([owned & (one.states == State.PENDING) for one in self.messages[1:]])
            self.ready[0] &= _spread(
                self.ready[0], run.conversations.items, 0 if begun else CONVERSATIONS_ON_TRIAL
            )
        if scope.limit is not None:
            self._limit(scope.limit, scope.chosen.setdefault(self.agent.name, set()))
        self.unsent = _count(self.ready)
        """How many requests there are."""

    def requests(self) -> Generator[Request, None, None]:
        """One whole repeat after another, so that a run cut short has a balanced design.

        Conversations that have begun come first. Calls that failed before come last, so that they can never
        block the others.
        """
        pairs = list(zip(self.messages, self.ready, strict=True))
        for message, ready in [*pairs[1:], pairs[0]]:
            fresh = ready & (message.states == State.PENDING)
            if not self.has_replied:
                first = _spread(fresh, self._run.conversations.items, FIRST_CALLS)
                fresh &= ~first
                yield from sorted(self._requests(message, first), key=lambda request: request.key)
            yield from self._requests(message, fresh)
        for message, ready in pairs:
            yield from self._requests(message, ready & (message.states != State.PENDING))

    def useless(self, request: Request, reply: Reply) -> bool:
        """Whether a reply gives no answer, while none of the agent's stored replies does."""
        return self._evidence is not None and not self._answers(
            request.item, reply.outcome, reply.text, reply.logprobs
        )

    @property
    def useless_before(self) -> int:
        """How many stored replies give no answer, if none gives one."""
        return self._evidence or 0

    @cached_property
    def _evidence(self) -> int | None:
        """The count of useless replies, or None for an agent that is not on trial."""
        if self._scope.keep_going or self.agent.simulated:
            return None
        with self._run.ledger.reader() as read:
            for message in self.messages:
                for slot, _, line in self._run.conversations.walk(message.states == State.REPLIED):
                    record, item = read(int(message.places[slot])), self._run.prompts.decode(line)
                    if self._answers(item, record["outcome"], record["text"], record.get("logprobs")):
                        return None
        # A reply that is yet to be clarified may still prove useful.
        unclarified = _count([one.states < State.FAILED for one in self.messages if one.clarifies])
        return _count([one.states == State.REPLIED for one in self.messages]) - unclarified

    def _answers(self, item: Item, outcome: str, text: str, logprobs: Any) -> bool:
        answer = self._run.answer
        read = {"complete": answer.read, "truncated": answer.read_truncated}.get(outcome)
        return bool(
            read and (read(text, item.facts) or (logprobs and answer.probabilities(logprobs, item.facts)))
        )

    def _requests(self, message: Message, wanted: np.ndarray) -> Iterator[Request]:
        run, with_options = self._run, self.agent.constrain or self.agent.logprobs
        decode, key, later = run.prompts.decode, run.prompts.key, message is not self.messages[0]
        with run.ledger.reader() as read:
            for slot, repeat, line in run.conversations.walk(wanted):
                request = Request(decode(line), key(line), repeat)
                if later:
                    facts = request.item.facts
                    ours = (
                        run.answer.reminder(facts)
                        if message.clarifies
                        else run.manifest.follow_up[message.turn - 1]
                    )
                    request.turns = (*run.conversations.history(self.messages, message, slot, read), ours)
                    request.key = f"{int(message.calls[slot]) ^ repeat:016x}"
                if with_options:
                    request.options = run.answer.options(request.item.facts)
                yield request

    def _set_aside(self, jobs: Sequence[Job]) -> set[Path]:
        """Keeps the calls that jobs hold from being made again, and gives the jobs that hold any."""
        if not jobs:
            return set()
        held = [
            np.array([int(key, 16) ^ repeat for key, repeat, _ in job.calls()], np.uint64) for job in jobs
        ]
        calls, owners = np.concatenate(held), np.repeat(np.arange(len(jobs)), list(map(len, held)))
        wanted = np.zeros(len(calls), np.bool_)
        for message, ready in zip(self.messages, self.ready, strict=True):
            wanted |= np.isin(calls, message.calls[ready])
            ready[ready] = ~np.isin(message.calls[ready], calls)
        return {jobs[number].path for number in np.unique(owners[wanted])}

    def _limit(self, limit: int, chosen: set[int]) -> None:
        """Keeps to a sample from all over the study, the same for every agent, and to whole conversations."""
        openings, *later = self.messages
        turns = [one for one in later if not one.clarifies]

        def among_chosen(message: Message) -> np.ndarray:
            return np.isin(message.calls, np.fromiter(chosen, np.uint64))

        for message, ready in reversed(list(zip(self.messages, self.ready, strict=True))):
            slots, room = np.flatnonzero(ready & ~among_chosen(message)), limit - len(chosen)
            if message is openings:
                room = max(
                    room - _count([among_chosen(openings) & (one.states == State.WAITING) for one in turns]),
                    0,
                )
                room = room // (1 + len(turns)) or min(room, 1)
            order = np.lexsort([openings.calls[slots], slots // self._run.conversations.items])
            chosen.update(message.calls[slots[order[:room]]].tolist())
            ready &= among_chosen(message)


def _count(masks: Sequence[np.ndarray]) -> int:
    return sum(int(np.count_nonzero(mask)) for mask in masks)


def _spread(wanted: np.ndarray, items: int, most: int) -> np.ndarray:
    """Up to `most` of the wanted slots, evenly spaced over the first repeat that has any."""
    start = int(wanted.argmax()) // items * items
    slots, found = start + np.flatnonzero(wanted[start : start + items]), np.zeros_like(wanted)
    if len(slots):
        found[slots[np.linspace(0, len(slots) - 1, most).astype(int)]] = True
    return found
