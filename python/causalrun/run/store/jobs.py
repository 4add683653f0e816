"""Batch jobs that a provider may hold. Each has a file from before its creation until it is collected."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import orjson
from pydantic import BaseModel, ConfigDict, Field

from causalrun.core.errors import InputError
from causalrun.core.files import replacing
from causalrun.core.labels import printable
from causalrun.providers.agents import Agent
from causalrun.run.store.holds import ReservedFile
from causalrun.run.store.journal import CallId
from causalrun.run.store.shards import Shard


class Job(BaseModel):
    """All that a later run needs to find and collect a job, whatever its config says by then."""

    model_config = ConfigDict(defer_build=True)

    path: Path = Field(default=Path(), exclude=True)
    label: str
    """Ours, and part of the id of each request in the job."""
    agent: Agent
    fingerprint: str
    size: int
    ceiling: float | None
    """The most that it can cost, where that is known."""
    created: float
    staged: str | None
    """What the provider's step before creation gave."""
    queued: int
    """The agent's calls that earlier jobs held at the time."""
    room: int | None
    """The most calls that the provider's queue was thought to take."""
    id: str | None = None
    """The provider's, once it has confirmed the job."""

    def write(self, folder: Path, shard: Shard, calls: list[CallId]) -> None:
        (folder / "jobs").mkdir(exist_ok=True)
        name = f"{datetime.fromtimestamp(self.created, UTC):%Y%m%dT%H%M%S.%f}-{shard.tag}-{self.label}"
        self.path = folder / "jobs" / f"{name}.json"
        with replacing(self.path.with_suffix(".calls")) as draft:
            draft.write_bytes(orjson.dumps(calls))
        self.save()

    def __str__(self) -> str:
        return f"batch job {printable(self.id)}" if self.id else "an unconfirmed batch job"

    @property
    def shard(self) -> Shard:
        return Shard.of(self.path)

    @property
    def collected(self) -> bool:
        return self._journal.exists()

    @property
    def _journal(self) -> Path:
        return self.path.parent.with_name("journal") / f"{self.path.stem}.jsonl"

    def save(self) -> None:
        with replacing(self.path) as draft:
            draft.write_bytes(self.model_dump_json(indent=2).encode())

    def calls(self) -> list[CallId]:
        path = self.path.with_suffix(".calls")
        try:
            calls: list[CallId] = orjson.loads(path.read_bytes())
        except (FileNotFoundError, ValueError):
            if not self.path.exists():  # Another shard has just closed it.
                return []
            raise _damaged(path, self.path) from None
        return calls

    @contextmanager
    def results(self) -> Iterator[BinaryIO]:
        """The job's own journal file. It appears whole or not at all, so no reply is entered twice."""
        self._journal.parent.mkdir(exist_ok=True)
        for draft in self._journal.parent.glob(f".{self._journal.name}.*"):
            draft.unlink()
        with replacing(self._journal) as draft, draft.open("wb") as file:
            yield file

    def keep_reserved(self, calls: int) -> None:
        """Leaves the worst case counted for calls that may have been billed, once the job is closed."""
        if calls and self.ceiling:
            file = ReservedFile(self.path.parents[1], self.shard, self.label)
            with closing(file):
                file.write(self.ceiling * calls / self.size)

    def close(self) -> None:
        self.path.unlink(missing_ok=True)
        self.path.with_suffix(".calls").unlink(missing_ok=True)


def read_jobs(folder: Path) -> list[Job]:
    """Oldest first. Read them before the journal, and each call of a closing job is in one or the other."""
    jobs = []
    for path in sorted(folder.glob("jobs/[0-9]*.json")):
        try:
            jobs.append(Job.model_validate(orjson.loads(path.read_bytes()) | {"path": path}))
        except FileNotFoundError:
            continue
        except (ValueError, TypeError):
            raise _damaged(path, path) from None
    return jobs


def open_jobs(folder: Path) -> list[Job]:
    return [job for job in read_jobs(folder) if not job.collected]


def _damaged(path: Path, job: Path) -> InputError:
    return InputError(
        f"{path}: missing or damaged, so a batch job cannot be collected. Restore it, or cancel the job with "
        f"the provider and delete {job.name} to ask its calls again."
    )
