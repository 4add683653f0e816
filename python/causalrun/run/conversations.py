"""Follow-up turns and requests to clarify. Which of them exist depends on the replies so far.

Each item is put to an agent once for each repeat, and each time opens a conversation. Arrays have a slot
for each, at `repeat * items + item`.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from hashlib import sha256
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import orjson

from causalrun.answers.base import AnswerType
from causalrun.run.store.index import Reader
from causalrun.run.store.ledger import Ledger, State
from causalrun.run.store.manifest import Manifest, StoredAgent
from causalrun.run.store.prompts import Prompts


class Message(NamedTuple):
    """One of our messages, in each of an agent's conversations."""

    turn: int
    clarifies: bool
    """Whether it asks again for that turn's answer alone. Later turns are sent without this exchange."""
    calls: np.ndarray
    """Each call's key XOR its repeat."""
    states: np.ndarray
    places: np.ndarray
    cut: np.ndarray

    def missing(self, last: State) -> np.ndarray:
        """The calls in a state up to `last`, and those that are sure to follow an earlier turn."""
        return np.asarray((self.states <= last) | ((self.states == State.WAITING) & (not self.clarifies)))


def next_key(key: str, reply: str, message: str) -> str:
    """The key of a later turn, which so covers all its history. It must never change."""
    return sha256(orjson.dumps([key, reply, message])).hexdigest()[:16]


class Conversations:
    def __init__(self, manifest: Manifest, prompts: Prompts, ledger: Ledger, answer: AnswerType) -> None:
        self._manifest, self._prompts, self._ledger, self._answer = manifest, prompts, ledger, answer
        self.items = len(prompts.keys)
        self._derived: dict[tuple[str, int, bool], tuple[np.ndarray, np.ndarray]] = {}
        """The places of a turn's replies and the calls that follow, so that each reply is read once."""

    def messages(self, agent: StoredAgent) -> list[Message]:
        """The turns in order, each followed by its request to clarify if the config has `clarify`."""
        found = [turn := Message(0, False, self._openings, *self._ledger.entries(agent, self._openings))]
        for follow_up in [*self._manifest.follow_up, None]:
            if self._manifest.clarify:
                found.append(self._after(agent, turn, None))
            if follow_up is not None:
                found.append(turn := self._after(agent, turn, follow_up))
        return found

    def history(self, messages: list[Message], last: Message, slot: int, read: Reader) -> list[str]:
        """What has been said after the prompt, up to the reply that `last` answers."""
        turns = [one for one in messages if not one.clarifies][: last.turn + last.clarifies]
        said = []
        for turn, follow_up in zip(turns, [*self._manifest.follow_up, ""], strict=False):
            said += [read(int(turn.places[slot]))["text"], follow_up]
        return said[:-1]

    def walk(self, wanted: np.ndarray) -> Iterator[tuple[int, int, bytes]]:
        """The slot, repeat and line of the prompts file for each wanted conversation, a repeat at a time."""
        rows = wanted.reshape(-1, self.items)
        for repeat in np.flatnonzero(rows.any(axis=1)).tolist():
            lines = enumerate(self._prompts.lines(), repeat * self.items)
            for slot, line in compress(lines, rows[repeat].tobytes()):
                yield slot, repeat, line

    @cached_property
    def _openings(self) -> np.ndarray:
        return np.ravel(np.arange(self._manifest.repeats, dtype=np.uint64)[:, None] ^ self._prompts.keys)

    def _after(self, agent: StoredAgent, turn: Message, follow_up: str | None) -> Message:
        """The next turn, or with no `follow_up` the request to clarify this one."""
        replies, which = (
            np.where(turn.states == State.REPLIED, turn.places, -1),
            (agent.name, turn.turn, follow_up is None),
        )
        known, calls = self._derived.get(which) or (np.full_like(replies, -1), np.zeros_like(turn.calls))
        calls = np.where(replies == known, calls, np.uint64(0))
        self._derived[which] = replies, calls
        with self._ledger.reader() as read:
            for slot, repeat, line in self.walk((replies != known) & (replies >= 0)):
                record = read(int(turn.places[slot]))
                # No API takes an empty reply as history, and a refusal ends the conversation.
                if record["outcome"] == "refused" or not record["text"].strip():
                    continue
                if message := self._reminder(record, line) if follow_up is None else follow_up:
                    calls[slot] = int(next_key(record["key"], record["text"], message), 16) ^ repeat
        states, places, cut = self._ledger.entries(agent, calls)
        states[calls == 0] = State.NEEDLESS
        states[(turn.states < State.FAILED) | (turn.states == State.WAITING)] = State.WAITING
        return Message(turn.turn + (follow_up is not None), follow_up is None, calls, states, places, cut)

    def _reminder(self, record: Mapping[str, Any], line: bytes) -> str | None:
        facts = self._prompts.decode(line).facts
        unread = record["outcome"] == "complete" and not self._answer.read(record["text"], facts)
        return self._answer.reminder(facts) if unread else None
