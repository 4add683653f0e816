"""Which part of a run a process works on, and the locks that keep two processes off one part."""

import errno
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from causalrun.core.errors import InputError

MAX_SHARDS = 1000
GATE_SECONDS = 30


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
    with gate(folder):
        for other in _held(folder):
            if other == shard or other.total != shard.total:
                part = f" as shard {other.number}/{other.total}" if other.total > 1 else ""
                raise InputError(
                    f"{folder}: another causalrun process is already running here{part} and holds the lock, "
                    f"so nothing was sent. Wait for it, or watch it with `causalrun status {folder}`."
                    + ("" if has_flock(folder) else f" {without_flock(folder)}")
                )
        lock = _lock(folder, shard.tag).acquire(blocking=False)
    with lock:
        yield


def running(folder: Path) -> list[Shard]:
    """The shards that a live process is working on."""
    if not any(folder.glob("locks/shard*.lock")):
        return []
    try:
        with gate(folder):
            return list(_held(folder))
    except OSError:  # A folder that we may only read.
        return []


def gate(folder: Path) -> AbstractContextManager[object]:
    """Held for a moment around a look at the locks or a change of the manifest."""
    try:
        return _lock(folder, "gate").acquire(-1 if has_flock(folder) else GATE_SECONDS)
    except Timeout:
        raise InputError(f"{folder}: stays locked. {without_flock(folder)}") from None


@cache
def has_flock(folder: Path) -> bool:
    try:
        with FileLock(folder / "locks" / "gate.lock", blocking=False, fallback_to_soft=False):
            return True
    except OSError as error:
        return error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def without_flock(folder: Path) -> str:
    return (
        "This file system has no flock, so a process that is killed may leave the run locked. "
        f"If that happens and none is running, delete {folder / 'locks'} and run the same command."
    )


def _lock(folder: Path, name: str) -> BaseFileLock:
    """Without flock, a lock is a file that exists for as long as it is held."""
    path = folder / "locks" / f"{name}.lock"
    return FileLock(path) if has_flock(folder) else SoftFileLock(path.with_suffix(".soft.lock"))


def _held(folder: Path) -> Iterator[Shard]:
    for shard in sorted({Shard.of(path) for path in folder.glob("locks/shard*.lock")}):
        try:
            with _lock(folder, shard.tag).acquire(blocking=False):
                pass
        except Timeout:
            yield shard
