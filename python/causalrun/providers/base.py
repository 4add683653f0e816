"""What a provider answers: how to ask, how to read a reply, and what an error means.

Waiting and retrying are the dispatcher's business.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, Literal, TypeAlias

from causalrun.core.calls import Reply
from causalrun.core.items import Item
from causalrun.providers.agents import Agent

Json: TypeAlias = dict[str, Any]
Meter: TypeAlias = Literal["requests", "tokens", "input_tokens", "output_tokens"]


class Action(Enum):
    """What to do about a failed call."""

    THROTTLE = auto()
    """Slow everyone on the quota, then try again."""
    RETRY = auto()
    """Back off, then try again."""
    STOP = auto()
    """No call of this agent can work: money, daily quota, key or model."""
    FAIL_ITEM = auto()
    """Plainly this item's fault: too long, or against a policy."""
    REJECTED = auto()
    """A bad request that may be the item's fault or a setting's. A streak of them tells which."""


class Failure(Exception):
    """A call that brought no reply."""

    def __init__(self, action: Action, message: str, *, remedy: str = "", wait: float | None = None) -> None:
        super().__init__(message)
        self.action = action
        self.message = message
        self.remedy = remedy
        self.wait = wait
        """Seconds that the server asked us to wait."""


class Provider(ABC):
    """One agent's view of an API."""

    url: str
    headers: dict[str, str]

    def __init__(self, agent: Agent, key: str | None) -> None:
        self.agent = agent
        self.key = key
        self.max_output = agent.max_tokens
        """The cap on output tokens that requests carry, if any."""

    @abstractmethod
    def body(self, item: Item) -> Json:
        """The request, with only the settings that the user gave."""

    @abstractmethod
    def read(self, payload: Json) -> Reply:
        """The reply in a 200 response. Raises Failure for an error inside it or an unknown shape."""

    @abstractmethod
    def classify(self, status: int, headers: Mapping[str, str], body: bytes) -> Failure:
        """What any other response means."""

    @abstractmethod
    def identity(self) -> Json:
        """Endpoint, model and generation settings: all that changes a reply, and never the key."""

    def hide_key(self, text: str) -> str:
        # A short key is a placeholder for a local server, such as `none`, and may be a word of a reply.
        return text.replace(self.key, "[key]") if self.key and len(self.key) >= 8 else text

    def hide_key_in(self, reply: Reply) -> Reply:
        if self.key:
            for field in ("text", "thinking", "stop", "model", "request_id"):
                if (text := getattr(reply, field)) and self.key in text:
                    setattr(reply, field, self.hide_key(text))
        return reply

    def limits(self, headers: Mapping[str, str]) -> dict[Meter, float]:
        """The per-minute limits that a response's headers state."""
        return {}

    def metered_output(self, output: float) -> float:
        """The output tokens that a call counts against a `tokens` limit, if it generates `output`."""
        return output

    def caches(self, item: Item) -> bool:
        """Whether the item's shared prefix is long enough to be cached, so that one should go first."""
        return False
