"""The append-only record of replies: the only thing in a run that costs money to make."""

import os
import time
from contextlib import suppress
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict
from uuid import uuid4

import orjson

from causalrun.core.calls import Reply, TokenChoice
from causalrun.providers.base import Failure
from causalrun.run.store.shards import Shard

SPARE_MEGABYTES = 4, 64
"""The least and the most disk space to set aside, for the replies in flight if the disk fills."""

Ending: TypeAlias = Literal["complete", "truncated", "refused", "failed", "error", "rejected"]
"""The last two are asked again by the next run."""

CallId: TypeAlias = tuple[str, int, str]
"""A call's key, its repeat and its item's id."""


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
    host: NotRequired[str]
    category: NotRequired[str]
    logprobs: NotRequired[list[TokenChoice]]


class Recorder:
    """Makes one agent's lines of the journal, for live and batch calls alike."""

    def __init__(self, agent: str, fingerprint: str) -> None:
        self._agent, self._fingerprint = agent, fingerprint

    def reply(self, call: CallId, reply: Reply, cost: float | None, seconds: float | None = None) -> bytes:
        return _line(self._paid(call, reply, cost, seconds))

    def charge(self, call: CallId, failure: Failure, cost: float | None) -> bytes:
        """A failed attempt's line if it was billed, and otherwise nothing. Its call stays pending."""
        if not (failure.reply or cost):
            return b""
        record = self._paid(call, failure.reply or Reply("failed", failure.message), cost, None)
        record["outcome"] = "rejected"
        return _line(record)

    def failure(self, call: CallId, outcome: Ending, message: str) -> bytes:
        return _line(self._record(call, outcome, message))

    def _paid(self, call: CallId, reply: Reply, cost: float | None, seconds: float | None) -> Record:
        record = self._record(call, reply.outcome, reply.text)
        record["thinking"], record["stop"], record["usage"] = reply.thinking, reply.stop, reply.usage
        record["model"], record["request_id"] = reply.model, reply.request_id
        record["cost"], record["seconds"] = cost, seconds
        if reply.host:
            record["host"] = reply.host
        if reply.category:
            record["category"] = reply.category
        if reply.logprobs:
            record["logprobs"] = reply.logprobs
        return record

    def _record(self, call: CallId, outcome: Ending, text: str) -> Record:
        return {
            "agent": self._agent,
            "fingerprint": self._fingerprint,
            "item": call[2],
            "key": call[0],
            "repeat": call[1],
            "outcome": outcome,
            "text": text,
            "at": time.time(),
        }


def _line(record: Record) -> bytes:
    return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)


class Journal:
    """One process's files. It never appends to an earlier one, so a half-written line needs no repair."""

    def __init__(self, folder: Path, shard: Shard) -> None:
        self.trouble: OSError | None = None
        """Why the run must stop, once a write has failed."""
        self.rescued: Path | None = None
        """Where `close` has left the replies that the disk never took."""
        self._folder = folder / "journal"
        self._folder.mkdir(exist_ok=True)
        self._shard = shard
        self._files: list[FileIO] = []
        self._current: FileIO | None = None
        self._unsynced = False
        self._unwritten: list[bytes] = []
        self._spare = folder / f".spare-{shard.tag}"
        self._spare.unlink(missing_ok=True)
        self._spare_megabytes = self._in_flight = self._longest = 0

    def expect(self, in_flight: int) -> None:
        """Sets disk space aside for so many paid replies, and keeps it up with their size."""
        self._in_flight = in_flight
        self._grow_spare()

    def append(self, line: bytes) -> None:
        """One write, so that the reply outlives the process. A failure sets `trouble`."""
        try:
            self._write(line)
        except OSError as error:
            self.trouble = error
            self._unwritten.append(line)
            self._write_again()
        if len(line) > self._longest:
            self._longest = len(line)
            self._grow_spare()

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
        self._write_again()
        self.sync()
        for file in self._files:
            file.close()
        if self._unwritten:
            self.rescued = Path(mkdtemp(prefix="causalrun-"), self._new_name())
            self.rescued.write_bytes(b"".join(self._unwritten))

    def _grow_spare(self) -> None:
        least, most = SPARE_MEGABYTES
        wanted = min(least + (2 * self._in_flight * self._longest >> 20), most)
        if self._in_flight and wanted > self._spare_megabytes and not self.trouble:
            # Random, as zeros take no space on a disk that compresses.
            with suppress(OSError), self._spare.open("ab") as file:
                file.writelines([os.urandom(1 << 20)] * (wanted - self._spare_megabytes))
            self._spare_megabytes = wanted

    def _write_again(self) -> None:
        with suppress(OSError):
            self._spare.unlink(missing_ok=True)
            while self._unwritten:
                self._write(self._unwritten[0])
                del self._unwritten[0]

    def _write(self, line: bytes) -> None:
        file, self._current = self._current or self._open(), None
        while line:
            line = line[file.write(line) :]
        self._current, self._unsynced = file, True

    def _open(self) -> FileIO:
        self._files.append(FileIO(self._folder / self._new_name(), "x"))
        return self._files[-1]

    def _new_name(self) -> str:
        return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{self._shard.tag}-{uuid4().hex[:6]}.jsonl"
