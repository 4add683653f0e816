"""Every prompt as it was sent. Calls and judgments stream from this file, so memory stays flat."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from hashlib import sha256
from itertools import accumulate, compress
from operator import itemgetter
from pathlib import Path
from typing import Self

import numpy as np
import orjson

from causalrun.core.errors import InputError
from causalrun.core.files import publish
from causalrun.core.items import Fact, Item

FOLDER = "prompts"

_KEY = slice(len('{"key":"'), len('{"key":"') + 16)
_BUFFER = 1 << 16
"""Every agent that is being asked holds one."""


def item_key(item: Item) -> str:
    """The item's part of a reply's identity. Stored replies depend on it: it must never change."""
    return sha256(orjson.dumps([item.id, item.system, item.prompt])).hexdigest()[:16]


class Prompts:
    """A file of items, named after its content, so that a changed study leaves the earlier file alone."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        if not path.is_file():
            raise InputError(f"{path}: missing. `causalrun batch` with the run's config writes it again.")
        self.path = path
        self.name = name or f"{FOLDER}/{path.name}"
        """Its place in the run folder, which a draft has yet to take."""

    @classmethod
    def draft(cls, items: Iterable[Item], path: Path, run: Path) -> Self:
        """Writes the items to `path`, for the folder `run`, which is only read."""
        digest, keys = sha256(), bytearray()
        with path.open("wb", _BUFFER) as file:
            for item in items:
                key = item_key(item)
                line = orjson.dumps({"key": key, "item": item}, option=orjson.OPT_APPEND_NEWLINE)
                keys += line[_KEY]
                digest.update(line)
                file.write(line)
        name = f"{FOLDER}/{digest.hexdigest()[:16]}.jsonl"
        if (run / name).exists() and (run / name).stat().st_size == path.stat().st_size:
            return cls(run / name)
        prompts = cls(path, name)
        prompts.keys = _numbers(keys)
        earlier = sorted(run.glob(f"{FOLDER}/*.jsonl"), key=lambda file: -file.stat().st_mtime)
        prompts._inherit([cls(file) for file in earlier if file != run / name])
        return prompts

    def publish(self, run: Path) -> None:
        target = run / self.name
        # Other shards may be reading the file, and on a network disk replacing it would fail them.
        if not target.exists() or target.stat().st_size != self.path.stat().st_size:
            target.parent.mkdir(exist_ok=True)
            publish(self.path, target)
        self.path = target

    @cached_property
    def keys(self) -> np.ndarray:
        keys = bytearray()
        for line in self.lines():
            keys += line[_KEY]
        try:
            return _numbers(keys)
        except ValueError:
            raise InputError(
                f"{self.path}: damaged. Delete it: `causalrun batch` with the run's config writes it again."
            ) from None

    def lines(self) -> Iterator[bytes]:
        """A line for each item, which `decode` turns into the item where that is needed."""
        with self.path.open("rb", _BUFFER) as file:
            yield from file

    def facts(self) -> Iterator[tuple[str, dict[str, Fact]]]:
        """Each item's id and facts."""
        return map(itemgetter("id", "facts"), map(itemgetter("item"), map(orjson.loads, self.lines())))

    @staticmethod
    def decode(line: bytes) -> Item:
        return Item(**orjson.loads(line)["item"])

    @staticmethod
    def key(line: bytes) -> str:
        return line[_KEY].decode()

    def _inherit(self, earlier: list[Self]) -> None:
        """Gives each new item the key of an item that is gone and had the same text, and so its replies.

        A renamed story or a moved row changes an item's id and nothing that is sent.
        """
        new = np.ones(len(self.keys), np.bool_)
        for file in earlier:
            new &= ~np.isin(self.keys, file.keys)
        unmatched = new.copy()
        for file in earlier:
            if unmatched.any() and (gone := ~np.isin(file.keys, self.keys)).any():
                heirs, old = _pair(self._texts(unmatched), file._texts(gone))
                heirs = np.flatnonzero(unmatched)[heirs]
                self.keys[heirs], unmatched[heirs] = file.keys[gone][old], False
        if (inherited := new & ~unmatched).any():
            starts = accumulate(map(len, self.lines()), initial=0)
            with self.path.open("r+b") as out:
                for start, key in zip(compress(starts, inherited), self.keys[inherited], strict=True):
                    out.seek(start + _KEY.start)
                    out.write(b"%016x" % key)

    def _texts(self, wanted: np.ndarray) -> np.ndarray:
        items = map(self.decode, compress(self.lines(), wanted.tobytes()))
        digests = (sha256(orjson.dumps([item.system, item.prompt])).digest()[:8] for item in items)
        return np.fromiter(map(int.from_bytes, digests), np.uint64)


def _numbers(keys: bytearray) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(keys.decode()), ">u8").astype(np.uint64)


def _pair(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of equal values, one to one: the nth of a value in `first` goes with its nth in `second`."""

    def numbered(values: np.ndarray) -> np.ndarray:
        order = values.argsort(kind="stable")
        ranks = np.empty_like(values)
        ranks[order] = np.arange(len(values)) - values[order].searchsorted(values[order])
        return np.asarray(values ^ ranks)

    return np.intersect1d(numbered(first), numbered(second), assume_unique=True, return_indices=True)[1:]
