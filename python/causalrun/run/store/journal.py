"""The append-only record of replies: the only thing in a run that costs money to make."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict
from uuid import uuid4

import orjson

from causalrun.run.store.shards import Shard

SPARE_BYTES = 4_000_000
"""Disk space set aside while running, and given up to the replies in flight if the disk fills."""

Ending: TypeAlias = Literal["complete", "truncated", "refused", "failed", "error", "rejected"]
"""The last two are asked again by the next run."""


class Record(TypedDict):
    agent: str
    fingerprint: str
    item: str
    key: str
    repeat: int
    outcome: Ending
    text: str
    """The reply, or the error where there was none."""
    at: float
    thinking: NotRequired[str | None]
    stop: NotRequired[str | None]
    usage: NotRequired[Any]
    model: NotRequired[str | None]
    request_id: NotRequired[str | None]
    seconds: NotRequired[float | None]
    cost: NotRequired[float | None]


class Journal:
    """One process's files. It never appends to an earlier one, so a half-written line needs no repair."""

    def __init__(self, folder: Path, shard: Shard, *, spare: bool = False) -> None:
        self.trouble: OSError | None = None
        """Why the run must stop, once a write has failed."""
        self._folder = folder / "journal"
        self._folder.mkdir(exist_ok=True)
        self._shard = shard
        self._files: list[FileIO] = []
        self._current: FileIO | None = None
        self._unsynced = False
        self._spare = folder / f".spare-{shard.tag}"
        if spare:
            with suppress(OSError):  # With less room than this, the first failed write stops the run.
                self._spare.write_bytes(os.urandom(SPARE_BYTES))

    def append(self, record: Record) -> None:
        """One write, so that the reply outlives the process. Raises OSError if it could not be kept."""
        line = orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
        try:
            self._write(line)
        except OSError as error:
            self.trouble = error
            self._spare.unlink(missing_ok=True)
            self._write(line)

    def sync(self) -> None:
        """Called a few times a second, since a sync for each reply would cost more than its call."""
        if self._unsynced:
            self._unsynced = False
            try:
                for file in self._files:
                    os.fsync(file.fileno())
            except OSError as error:
                self.trouble = error

    def close(self) -> None:
        self.sync()
        for file in self._files:
            file.close()
        self._spare.unlink(missing_ok=True)

    def _write(self, line: bytes) -> None:
        file, self._current = self._current or self._open(), None
        while line:
            line = line[file.write(line) :]
        self._current, self._unsynced = file, True

    def _open(self) -> FileIO:
        name = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{self._shard.tag}-{uuid4().hex[:6]}.jsonl"
        self._files.append(FileIO(self._folder / name, "x"))
        return self._files[-1]
