"""What a batch API answers: how to create a job, how to find it again, and how to read its results."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Container
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from causalrun.core.calls import Reply, Request
from causalrun.providers.base import Action, Failure, Json
from causalrun.providers.http.reading import Blocked
from causalrun.providers.http.values import as_text

if TYPE_CHECKING:
    from causalrun.providers.http.connection import Connection
    from causalrun.providers.http.remote import Remote

REQUEST_SECONDS = 900
"""The longest that a request about a job can take."""

Result: TypeAlias = tuple[str, Reply | Failure]
"""A request's id, and what became of it."""

CANCELLED = Failure(Action.STOP, "someone cancelled a batch job", remedy="Run again to submit the rest.")


class Progress(NamedTuple):
    ended: bool
    state: str
    """In the provider's own word."""
    replies: int
    """How many requests the provider says that it has answered."""
    details: Json
    failure: Failure | None = None
    """Why the job failed as a whole. THROTTLE means that the queue had no room for it."""


class Undecided(Exception):
    """A job that may be ours cannot be told from someone else's until it ends."""


class Batches(ABC):
    """For use while the provider is open. A failure's cost is 0 only if surely no job was created."""

    def __init__(self, provider: Remote) -> None:
        self.provider = provider

    @property
    def connection(self) -> Connection:
        return self.provider.connection

    @abstractmethod
    def request(self, id: str, request: Request) -> Json:
        """One entry of a job."""

    async def stage(self, label: str, requests: list[bytes]) -> str | None:
        """Any step before `create`. It is free, and safe to repeat."""
        return None

    @abstractmethod
    async def create(self, label: str, requests: list[bytes], staged: str | None) -> str:
        """The new job's id. Each call of this is paid for."""

    @abstractmethod
    async def find(self, label: str, size: int, staged: str | None, others: Container[str]) -> str | None:
        """The id of the job that `create` made without telling us, or None. It is none of `others`."""

    @abstractmethod
    async def look(self, id: str) -> Progress: ...

    @abstractmethod
    def results(self, id: str, progress: Progress) -> AsyncGenerator[Result, None]:
        """Of a job that has ended, in any order, and without the requests that it never got to."""

    def read(self, payload: Json) -> Reply | Failure:
        try:
            return self.provider.accepted(self.provider.read(payload))
        except Failure as failure:
            return self.failed(failure)

    def failed(self, failure: Failure) -> Reply | Failure:
        return failure.refusal if isinstance(failure, Blocked) else failure

    def required(self, payload: Json, field: str) -> str:
        if not (text := as_text(payload.get(field))):
            raise self.provider.no_reply(payload)
        return text
