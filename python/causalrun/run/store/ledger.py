"""What the journal says about each call of the current config, in nine bytes a call."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson

from causalrun.run.store.journal import Record
from causalrun.run.store.prompts import Prompts
from causalrun.run.store.shards import Shard


class State(IntEnum):
    """Where a call has several records, the highest state stands, and the first of the replies."""

    PENDING = 0
    REJECTED = 1
    ERROR = 2
    FAILED = 3
    REPLIED = 4


_STATES = dict.fromkeys(("complete", "truncated", "refused"), State.REPLIED.value) | {
    state.name.lower(): state.value for state in (State.REJECTED, State.ERROR, State.FAILED)
}
_OFFSET_BITS = 44
_CHUNK = 20_000
_OPEN_FILES = 64


@dataclass(slots=True)
class Totals:
    """Over all stored replies of one fingerprint, those to earlier prompts included."""

    replies: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    unpriced: int = 0

    def add(self, usage: Any, cost: float | None) -> None:
        self.replies += 1
        if usage:
            self.input_tokens += usage["input"] or 0
            self.output_tokens += usage["output"] or 0
        if cost is None:
            self.unpriced += 1
        else:
            self.cost += cost

    @property
    def known_cost(self) -> float | None:
        return None if self.unpriced and not self.cost else self.cost


class Ledger:
    """A call's slot is `repeat * items + item`, in each fingerprint's `states`."""

    def __init__(
        self,
        folder: Path,
        prompts: Prompts,
        repeats: int,
        fingerprints: Iterable[str],
        prices: Mapping[str, Callable[[Any], float | None]] | None = None,
    ) -> None:
        """`prices` values the replies that were stored while their price was unknown."""
        self.prompts, self.repeats = prompts, repeats
        self.keys = np.fromiter((int(key, 16) for key, _ in prompts.lines()), np.uint64)
        self.items = len(self.keys)
        self.states = {fingerprint: bytearray(self.items * repeats) for fingerprint in fingerprints}
        self.totals: dict[str, Totals] = defaultdict(Totals)
        self.spent: dict[Shard, float] = defaultdict(float)
        self.damaged = 0
        """Whole lines that are no record. A file's unfinished last line is not counted."""
        self._folder, self._prices = folder, prices or {}
        self._order = self.keys.argsort()
        self._sorted = self.keys[self._order]
        self._places = {
            fingerprint: array("q", [0]) * len(slots) for fingerprint, slots in self.states.items()
        }
        self._read: dict[Path, int] = {}
        self.refresh()

    def refresh(self) -> None:
        """Takes in what has been written since the last look."""
        for path in sorted(self._folder.glob("journal/*.jsonl")):
            self._read.setdefault(path, 0)
        for number, path in enumerate(self._read):
            entries = self._entries(path, number << _OFFSET_BITS)
            while chunk := list(islice(entries, _CHUNK)):
                self._enter(chunk)

    def find(self, keys: Iterable[int]) -> list[int]:
        """Each key's item, or -1 where the current prompts have no such item."""
        wanted = np.fromiter(keys, np.uint64)
        ranks = self._sorted.searchsorted(wanted).clip(max=self.items - 1)
        found: list[int] = np.where(self._sorted[ranks] == wanted, self._order[ranks], -1).tolist()
        return found

    @contextmanager
    def reader(self) -> Iterator[Callable[[str, int], Record | None]]:
        """A function from a fingerprint and a slot to the record that stands for that call."""
        paths = list(self._read)
        files: dict[int, BinaryIO] = {}

        def record(fingerprint: str, slot: int) -> Record | None:
            if not self.states[fingerprint][slot]:
                return None
            number, offset = divmod(self._places[fingerprint][slot], 1 << _OFFSET_BITS)
            if number not in files:
                if len(files) == _OPEN_FILES:
                    stack.close()
                    files.clear()
                files[number] = stack.enter_context(paths[number].open("rb", 1 << 15))
            files[number].seek(offset)
            found: Record = orjson.loads(files[number].readline())
            return found

        with ExitStack() as stack:
            yield record

    def _entries(self, path: Path, base: int) -> Iterator[tuple[int, str, int, int, int]]:
        offset, shard, spent = self._read[path], Shard.of(path), 0.0
        with path.open("rb", 1 << 20) as file:
            file.seek(offset)
            for line in file:
                try:
                    record = orjson.loads(line)
                    fingerprint, state = record["fingerprint"], _STATES[record["outcome"]]
                    yield int(record["key"], 16), fingerprint, record["repeat"], state, base + offset
                except (ValueError, KeyError, TypeError):
                    if not line.endswith(b"\n"):
                        break  # Cut off by a crash, or still being written.
                    self.damaged += bool(line.strip())
                else:
                    if "usage" in record:
                        usage, cost = record["usage"], record["cost"]
                        if cost is None and usage and fingerprint in self._prices:
                            cost = self._prices[fingerprint](usage)
                        self.totals[fingerprint].add(usage, cost)
                        spent += cost or 0
                offset += len(line)
        self._read[path] = offset
        self.spent[shard] += spent

    def _enter(self, entries: list[tuple[int, str, int, int, int]]) -> None:
        items = self.find(entry[0] for entry in entries)
        for item, (_, fingerprint, repeat, state, place) in zip(items, entries, strict=True):
            states = self.states.get(fingerprint)
            if states is not None and item >= 0 and repeat < self.repeats:
                slot = repeat * self.items + item
                if states[slot] < state:
                    states[slot], self._places[fingerprint][slot] = state, place
