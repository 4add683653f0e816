"""What a batch API answers: how to create a job, how to find it again, and how to read its results."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Container
from typing import NamedTuple, Protocol, TypeAlias

from causalrun.core.calls import Reply
from causalrun.core.items import Item
from causalrun.providers.base import Action, Failure, Json
from causalrun.providers.remote import Remote
from causalrun.providers.values import as_text

Result: TypeAlias = tuple[str, Reply | Failure]
"""A request's id, and what became of it."""

CANCELLED = Failure(Action.STOP, "someone cancelled a batch job", remedy="Run again to submit the rest.")


class Wire(Protocol):
    """Single attempts over HTTP. Each raises Failure."""

    async def get(self, url: str) -> Json: ...

    async def post(self, url: str, body: bytes) -> Json: ...

    async def upload(self, url: str, name: str, content: bytes, **fields: str) -> Json: ...

    def lines(self, url: str) -> AsyncGenerator[Json, None]: ...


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
    def __init__(self, provider: Remote, wire: Wire) -> None:
        self.provider, self.wire = provider, wire

    @abstractmethod
    def request(self, id: str, item: Item) -> Json:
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
            return self.provider.read(payload)
        except Failure as failure:
            return failure

    def required(self, payload: Json, field: str) -> str:
        if not (text := as_text(payload.get(field))):
            raise self.provider.no_reply(payload)
        return text
