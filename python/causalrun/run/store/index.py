"""Where each record of the journal is, in 21 bytes a record, and what the records cost."""

import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import astuple, dataclass, replace
from enum import IntEnum
from operator import add
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeAlias

import numpy as np
import orjson

from causalrun.core.items import CHARACTERS_PER_TOKEN
from causalrun.run.store.shards import Shard

Price: TypeAlias = Callable[[Any], float | None]
Reader: TypeAlias = Callable[[int], dict[str, Any]]


class Outcome(IntEnum):
    """Where a call has several records, the first reply stands, or else the highest of the others."""

    REJECTED = 1
    ERROR = 2
    FAILED = 3
    COMPLETE = 4
    TRUNCATED = 5
    REFUSED = 6


ENTRY = np.dtype([("call", "<u8"), ("place", "<i8"), ("output", "<i4"), ("outcome", "u1")])
"""`call` is the key XOR the repeat. `output` counts tokens, and is negative where that is an estimate."""

_pack = struct.Struct("<QqiB").pack
_OUTCOMES = {outcome.name.lower(): outcome.value for outcome in Outcome}
_OFFSET_BITS = 44
_OPEN_FILES = 64


@dataclass(slots=True)
class Totals:
    """Over all that an agent has stored, its replies to earlier prompts included."""

    replies: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    unpriced: int = 0
    dearest: float = 0.0
    """The highest cost of one call."""

    def add(self, usage: Any, cost: float | None) -> None:
        self.replies += 1
        if usage:
            self.input_tokens += usage["input"] or 0
            self.output_tokens += usage["output"] or 0
        if cost is None:
            self.unpriced += 1
        else:
            self.cost += cost
            if cost > self.dearest:
                self.dearest = cost

    def __add__(self, other: Self) -> Self:
        sums = type(self)(*map(add, astuple(self), astuple(other)))
        return replace(sums, dearest=max(self.dearest, other.dearest))

    @property
    def known_cost(self) -> float | None:
        return None if self.unpriced and not self.cost else self.cost


class Index:
    def __init__(self, folder: Path, prices: Mapping[str, Price]) -> None:
        """`prices`, by fingerprint, value the replies that were stored while their price was unknown."""
        self.totals: dict[str, Totals] = defaultdict(Totals)
        """By fingerprint."""
        self.spent: dict[Shard, float] = defaultdict(float)
        self.damaged = 0
        """Whole lines that are no record. A file's unfinished last line is not counted."""
        self.sizes: dict[Path, int] = {}
        """How much of each file has been read."""
        self._folder, self._prices = folder, prices
        self._entries: dict[str, np.ndarray] = {}
        self.refresh()

    def refresh(self) -> bool:
        """Takes in what has been written since the last look, and tells whether there was anything."""
        for path in sorted(self._folder.glob("journal/*.jsonl")):
            self.sizes.setdefault(path, 0)
        news: dict[str, bytearray] = defaultdict(bytearray)
        for number, path in enumerate(self.sizes):
            self._read(path, number << _OFFSET_BITS, news)
        for fingerprint, packed in news.items():
            entries = np.frombuffer(packed, ENTRY)
            if fingerprint in self._entries:
                entries = np.concatenate([self._entries[fingerprint], entries])
            rank = Outcome.COMPLETE.value - entries["outcome"].clip(max=Outcome.COMPLETE.value)
            self._entries[fingerprint] = entries[np.lexsort([rank, entries["call"]])]
        return bool(news)

    def find(self, fingerprint: str, calls: np.ndarray) -> np.ndarray:
        """The entry that stands for each call. Its outcome is 0 where there is none."""
        entries = self._entries.get(fingerprint)
        if entries is None or not len(entries):
            return np.zeros(len(calls), ENTRY)
        found: np.ndarray = entries.take(entries["call"].searchsorted(calls), mode="clip")
        found["outcome"][found["call"] != calls] = 0
        return found

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        """A function from an entry's place to its record."""
        paths = list(self.sizes)
        files: dict[int, BinaryIO] = {}

        def record(place: int) -> Any:
            number, offset = divmod(place, 1 << _OFFSET_BITS)
            if number not in files:
                if len(files) == _OPEN_FILES:
                    stack.close()
                    files.clear()
                files[number] = stack.enter_context(paths[number].open("rb", 1 << 15))
            file = files[number]
            file.seek(offset)
            return orjson.loads(file.readline())

        with ExitStack() as stack:
            yield record

    def _read(self, path: Path, base: int, news: dict[str, bytearray]) -> None:
        offset, spent, complete = self.sizes[path], 0.0, Outcome.COMPLETE.value
        with path.open("rb", 1 << 20) as file:
            file.seek(offset)
            for line in file:
                try:
                    record = orjson.loads(line)
                    fingerprint, outcome = record["fingerprint"], _OUTCOMES[record["outcome"]]
                    usage, cost = record.get("usage"), record.get("cost")
                    output = (usage and usage["output"]) or -_estimate(record)
                    call = int(record["key"], 16) ^ record["repeat"]
                    news[fingerprint] += _pack(call, base + offset, min(output, 1 << 30), outcome)
                except (ValueError, KeyError, TypeError, struct.error):
                    if not line.endswith(b"\n"):
                        break  # Cut off by a crash, or still being written.
                    self.damaged += bool(line.strip())
                else:
                    if cost is None and usage and fingerprint in self._prices:
                        cost = self._prices[fingerprint](usage)
                    if usage or outcome >= complete:
                        self.totals[fingerprint].add(usage, cost)
                    elif cost:
                        self.totals[fingerprint].cost += cost
                    spent += cost or 0
                offset += len(line)
        self.sizes[path] = offset
        self.spent[Shard.of(path)] += spent


def authors(folder: Path) -> dict[str, list[str]]:
    """For each fingerprint in the journal, the names that its agent has had, oldest first."""
    start = re.compile(rb'\{"agent":("(?:[^"\\]|\\.)*"),"fingerprint":"(\w+)"')
    pairs: dict[tuple[Any, ...], None] = {}
    for path in sorted(folder.glob("journal/*.jsonl")):
        with path.open("rb", 1 << 20) as file:
            pairs |= dict.fromkeys(match.groups() for match in map(start.match, file) if match)
    names = defaultdict(list)
    for name, fingerprint in pairs:
        with suppress(ValueError):
            names[fingerprint.decode()].append(orjson.loads(name))
    return dict(names)


def _estimate(record: Mapping[str, Any]) -> int:
    return (len(record["text"]) + len(record.get("thinking") or "")) // CHARACTERS_PER_TOKEN
