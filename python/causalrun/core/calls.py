"""The two ends of a call: what a provider is asked, and what comes back."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, TypedDict

from causalrun.core.items import Item

Outcome: TypeAlias = Literal["complete", "truncated", "refused", "failed"]

TokenChoice: TypeAlias = tuple[str, list[tuple[str, float]]]
"""A generated token, and the likeliest tokens at its place with their log-probabilities."""


@dataclass(slots=True)
class Request:
    """One call to one agent."""

    item: Item
    key: str
    """The part of the reply's identity that stands for the item and its conversation."""
    repeat: int = 0
    turns: tuple[str, ...] = ()
    """What followed the item's prompt: the agent's reply and our next message, in turn."""
    options: tuple[str, ...] = ()
    """The only replies allowed, for an agent with `constrain`."""


class Usage(TypedDict):
    """Tokens, counted alike for every provider. None is unknown, not zero."""

    input: int | None
    """Cache reads and writes included."""
    output: int | None
    """Thinking included."""
    thinking: int | None
    cache_read: int | None
    cache_write: int | None


@dataclass(slots=True)
class Reply:
    """Something that was paid for, and so is kept and never asked again.

    A provider of your own returns one in place of a text when it has more to tell, such as the tokens used.

    Examples
    --------
    >>> Reply("truncated", "I would say 7", model="small-2").outcome
    'truncated'
    """

    outcome: Outcome
    text: str
    thinking: str | None = None
    stop: str | None = None
    """The provider's own word for why it stopped."""
    usage: Usage | None = None
    model: str | None = None
    request_id: str | None = None
    host: str | None = None
    """Who served the model, where a router chooses among several."""
    cost: float | None = None
    """US dollars, where the response settles it better than the list price does."""
    category: str | None = None
    """The provider's reason for a refusal."""
    logprobs: list[TokenChoice] | None = None
