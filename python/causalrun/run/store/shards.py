"""Which part of a run a process works on, and the locks that keep two processes off one part."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from filelock import FileLock, Timeout

from causalrun.core.errors import InputError

MAX_SHARDS = 1000


class Shard(NamedTuple):
    number: int = 0
    total: int = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
        if not match or not int(match[1]) < int(match[2]) <= MAX_SHARDS:
            raise InputError(f'shard "{text}": write I/N, with I from 0 to N - 1 and N at most {MAX_SHARDS}.')
        return cls(int(match[1]), int(match[2]))

    @classmethod
    def of(cls, path: Path) -> Self:
        """The shard that wrote a file, from the file's name."""
        match = re.search(r"shard(\d+)of(\d+)", path.name)
        return cls(int(match[1]), int(match[2])) if match else cls()

    @property
    def tag(self) -> str:
        return f"shard{self.number}of{self.total}"

    def owns(self, keys: np.ndarray, repeats: int) -> np.ndarray:
        """Whether each call is this shard's, repeat by repeat."""
        # By identity and not by position, so that a call keeps its shard when items are added.
        first = (keys % self.total).astype(np.int32)
        owners = (np.arange(repeats, dtype=np.int32)[:, None] + first) % self.total
        owned: np.ndarray = owners.ravel() == self.number
        return owned


@contextmanager
def claim(folder: Path, shard: Shard) -> Iterator[None]:
    """Holds the shard for this process. The system frees the lock when the process dies."""
    (folder / "locks").mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "locks" / f"{shard.tag}.lock", blocking=False)
    with gate(folder):
        for other in _held(folder):
            if other == shard or other.total != shard.total:
                part = f" as shard {other.number}/{other.total}" if other.total > 1 else ""
                raise InputError(
                    f"{folder}: another causalrun process is already running here{part} and holds the lock, "
                    f"so nothing was sent. Wait for it, or watch it with `causalrun status {folder}`."
                )
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def running(folder: Path) -> list[Shard]:
    """The shards that a live process is working on."""
    if not any(folder.glob("locks/shard*.lock")):
        return []
    try:
        with gate(folder):
            return list(_held(folder))
    except OSError:  # A folder that we may only read.
        return []


def gate(folder: Path) -> FileLock:
    """Held for a moment around a look at the locks or a change of the manifest."""
    return FileLock(folder / "locks" / "gate.lock")


def _held(folder: Path) -> Iterator[Shard]:
    for path in sorted(folder.glob("locks/shard*.lock")):
        try:
            with FileLock(path, blocking=False):
                pass
        except Timeout:
            yield Shard.of(path)
