"""Which stored record stands for each call of the current config."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from causalrun.run.store.index import Index, Outcome, Reader, Totals
from causalrun.run.store.manifest import Manifest, StoredAgent

_CHUNK = 1 << 17
_NOWHERE = np.iinfo(np.int64).max


class State(IntEnum):
    PENDING = 0
    REJECTED = 1
    ERROR = 2
    """This state and those before it are asked by the next run."""
    FAILED = 3
    REPLIED = 4
    WAITING = 5
    """For the reply to an earlier turn."""
    NEEDLESS = 6
    """The conversation has ended, or the reply needs no clarifying."""


class Entries(NamedTuple):
    """What the journal holds for some calls."""

    states: np.ndarray
    places: np.ndarray
    cut: np.ndarray
    """Whether an earlier reply was set aside, because it does not fit the agent's present `max_tokens`."""


class Ledger(Index):
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        super().__init__(folder, {fingerprint: price.cost for fingerprint, price in manifest.prices.items()})
        self._caps = {fingerprint: manifest.cap(fingerprint) for fingerprint in manifest.identities}
        # Some servers say `stop` where they cut a reply short. A simulated agent says so truly, and a
        # constrained reply is known to be whole.
        self._silent_cuts = {
            fingerprint: self._caps[fingerprint]
            for fingerprint, identity in manifest.identities.items()
            if identity.get("provider") != "simulated" and not identity.get("constrain")
        }

    def totals_of(self, agent: StoredAgent) -> Totals:
        return sum((self.totals[fingerprint] for fingerprint in agent.fingerprints), Totals())

    def entries(self, agent: StoredAgent, calls: np.ndarray) -> Entries:
        """`calls` are keys XOR repeats. A reply under the agent's present settings comes first."""
        found = Entries(*(np.zeros(len(calls), kind) for kind in (np.uint8, np.int64, np.bool_)))
        for start in range(0, len(calls), _CHUNK):
            part = slice(start, start + _CHUNK)
            states, places, cut = (column[part] for column in found)
            first_cut = np.full(len(states), _NOWHERE)
            for fingerprint in agent.fingerprints:
                entries = self.find(fingerprint, calls[part])
                fits = self._fits(entries, fingerprint, self._caps[agent.fingerprint])
                state = entries["outcome"].clip(max=State.REPLIED.value)
                better = fits & (state > states)
                states[better], places[better] = state[better], entries["place"][better]
                first_cut = np.where(~fits & (state == State.REPLIED), entries["place"], first_cut).clip(
                    max=first_cut
                )
            cut[:] = first_cut < np.where(states == State.REPLIED, places, _NOWHERE)
        return found

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        def record(place: int) -> dict[str, Any]:
            found = read(place)
            usage = found.get("usage")
            if usage and usage["output"] == self._silent_cuts.get(found["fingerprint"], inf):
                found["outcome"] = found["outcome"].replace("complete", "truncated")
            if usage and found.get("cost") is None and found["fingerprint"] in self._prices:
                found["cost"] = self._prices[found["fingerprint"]](usage)
            return found

        with super().reader() as read:
            yield record

    def _fits(self, entries: np.ndarray, fingerprint: str, cap: float) -> np.ndarray:
        """Whether each record could as well have come under `cap`."""
        then, outcome, output = self._caps[fingerprint], entries["outcome"], entries["output"]
        if then == cap:
            return np.ones(len(entries), np.bool_)
        cut = (outcome == Outcome.TRUNCATED) | (output == self._silent_cuts.get(fingerprint, inf))
        replied = outcome >= Outcome.COMPLETE
        if cap > then:  # A call may also have failed for its cap, but not for too low a one.
            return np.asarray((replied & ~cut) | (outcome == Outcome.FAILED))
        # With no cap of ours, a reply was cut by the server's own, which may be lower than the new one.
        too_long = np.abs(output) >= cap
        return np.asarray(replied & np.where(cut, too_long | (then < inf), ~too_long))
