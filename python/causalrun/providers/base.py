"""The interface of a provider. Waiting and retrying are the dispatcher's business."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Hashable, Iterator, Mapping
from contextlib import asynccontextmanager
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeAlias

import orjson

from causalrun.core.calls import Reply, Request
from causalrun.core.items import Item
from causalrun.core.labels import printable
from causalrun.providers import secrets
from causalrun.providers.agents import Agent
from causalrun.providers.prices import Tariff, tariff

if TYPE_CHECKING:
    from causalrun.providers.batches import Batches

Json: TypeAlias = dict[str, Any]
Meter: TypeAlias = Literal["requests", "tokens", "input_tokens", "output_tokens"]
OnLimits: TypeAlias = Callable[[Mapping[Meter, float]], None]
Problem: TypeAlias = tuple[str, str]
"""A setting, and what is wrong with it."""

GENERATION = frozenset(
    {"max_tokens", "temperature", "top_p", "effort", "thinking_budget", "thinking_summary"}
    | {"logprobs", "constrain"}
)
"""The settings that change a reply, whoever gives it."""
_FOR_ALL = {"name", "family", "provider", "model", "price", "attempts"} | {
    "concurrency",
    "requests_per_minute",
    "tokens_per_minute",
    "quota",
}
_INSTEAD = {
    "api": "Only `openai` has a choice of formats, and it takes a `base_url` too.",
    "batch": "Only `openai`, `anthropic` and `gemini` have batch jobs.",
    "parameters": "Put request fields under `extra`.",
    "server": "Only `openai-compatible` has dialects.",
}
_MAX_MESSAGE = 500


class Action(Enum):
    """What to do about a failed call."""

    THROTTLE = auto()
    """Slow everyone on the quota, then try again."""
    RETRY = auto()
    """Back off, then try again."""
    STOP = auto()
    """No call of this agent can work: money, daily quota, key, model or setting."""
    FAIL_ITEM = auto()
    """Plainly this item's fault, such as a prompt that is too long."""
    REJECTED = auto()
    """A bad request that may be the item's fault or the agent's. Only other calls can tell which."""


class Failure(Exception):
    """A call that brought no reply that can stand."""

    def __init__(
        self,
        action: Action,
        message: str,
        *,
        remedy: str = "",
        wait: float | None = None,
        status: int | None = None,
        cost: float | None = None,
        reply: Reply | None = None,
    ) -> None:
        super().__init__(message)
        self.action, self.message, self.remedy = action, message, remedy
        self.wait = wait
        """Seconds that the server asked us to wait."""
        self.status = status
        """The HTTP status, if a server answered with an error."""
        self.cost = 0 if cost is None and action is Action.THROTTLE else cost
        """US dollars: 0 if surely nothing was billed, and None if something may have been."""
        self.reply = reply
        """What was paid for, such as an empty reply or another model's."""


class Provider(ABC):
    """Answers one agent's requests. A subclass needs only `ask`.

    Parameters
    ----------
    agent : Agent
        The model and its settings.
    variables : mapping
        The environment, over any `.env` file. `key` is the value of the one that `api_key_env` names.

    Examples
    --------
    >>> import asyncio
    >>> class Echo(Provider):
    ...     async def ask(self, request):
    ...         return Reply("complete", request.item.prompt)
    >>> echo = Echo(Agent(provider="echo", model="any", name="echo", family="echo"), {})
    >>> asyncio.run(echo.ask(Request(Item("first", "Hello?", {}), "key"))).text
    'Hello?'
    """

    honours: frozenset[str] = frozenset({"parameters", "api_key_env"})
    """The settings that it makes use of, besides names, limits and prices. Any other is refused."""
    paid: ClassVar[bool] = True
    batches: Batches
    """Its batch jobs, if it honours `batch`."""

    def __init__(self, agent: Agent, variables: Mapping[str, str]) -> None:
        self.agent, self.variables = agent, variables
        self.key = variables.get(self.key_variable) if self.key_variable else None
        self.max_output = agent.max_tokens
        """The cap on output tokens that requests carry, if any."""

    @classmethod
    def build(cls, agent: Agent, variables: Mapping[str, str]) -> Provider:
        return cls(agent, variables)

    @abstractmethod
    async def ask(self, request: Request) -> Reply:
        """One attempt. Raises Failure."""

    @asynccontextmanager
    async def open(self, fingerprint: str = "", on_limits: OnLimits | None = None) -> AsyncIterator[Self]:
        """Holds whatever `ask` needs. `on_limits` is told the per-minute limits that the service states."""
        yield self

    def identity(self, seed: int = 0, sweep: str | None = None) -> Json:
        """All that changes a reply, and never a key. Stored replies are found by it."""
        settings = {"provider", "model", "parameters", *GENERATION}
        return self.agent.model_dump(mode="json", include=settings, exclude_defaults=True)

    def earlier_identities(self, seed: int = 0, sweep: str | None = None) -> list[Json]:
        """The identity at each address in `moved_from`."""
        moves = ({"base_url": address} for address in self.agent.moved_from or ())
        return [self.build(self.agent.model_copy(update=move), {}).identity(seed, sweep) for move in moves]

    def problems(self) -> Iterator[Problem]:
        """The settings that it lacks or cannot honour."""
        stored = self.agent.model_dump(exclude_defaults=True)
        for setting in sorted(stored.keys() - _FOR_ALL - self.honours):
            remedy = _INSTEAD.get(setting, "Remove it.")
            yield setting, f"`provider: {self.agent.provider}` has no use for this. {remedy}"
        for setting in ("base_url", "moved_from", "extra", "headers", "parameters"):
            text = orjson.dumps(stored.get(setting), default=str, option=orjson.OPT_NON_STR_KEYS).decode()
            if self.key and len(self.key) >= secrets.SHORTEST and self.key in text:
                yield (
                    setting,
                    f"holds the key in {self.key_variable}. It is stored with the run, so remove it.",
                )

    def access_problems(self) -> Iterator[Problem]:
        """What stands in the way of sending, though not of a dry run."""
        if self.key_variable and (problem := secrets.key_problem(self.key_variable, self.key)):
            yield "api_key_env", problem

    @property
    def key_variable(self) -> str | None:
        """The variable that must hold the key, or None if none is sent."""
        return self.agent.api_key_env

    @property
    def quota(self) -> Hashable:
        """Agents with equal quotas share their limits. Providers limit each key's use of each model."""
        agent = self.agent
        return agent.quota or (agent.provider, agent.base_url, self.key_variable, agent.model)

    @cached_property
    def tariff(self) -> Tariff | None:
        return tariff(self.agent)

    def cost(self, reply: Reply) -> float | None:
        """US dollars, or None if unknown."""
        return self.tariff.cost(reply.usage) if reply.cost is None and self.tariff else reply.cost

    def metered(self, input: float, output: float, cached: float = 0) -> dict[Meter, float]:
        """What a call counts against each limit. `cached` is the part of its input read from a cache."""
        return {"requests": 1, "tokens": input + output, "input_tokens": input, "output_tokens": output}

    def caches(self, item: Item) -> bool:
        """Whether the item's shared prefix is long enough to be cached, so that one should go first."""
        return False

    @cached_property
    def hidden(self) -> list[str]:
        """What may reach no file and no message."""
        # A short key is a placeholder for a local server, such as `none`, and may be a word of a reply.
        return [self.key] if self.key and len(self.key) >= secrets.SHORTEST else []

    def hide_in(self, reply: Reply) -> Reply:
        for secret in self.hidden:
            for field in ("text", "thinking", "stop", "model", "request_id", "host", "category"):
                if (text := getattr(reply, field)) and secret in text:
                    setattr(reply, field, text.replace(secret, secrets.MARK))
                    reply.logprobs = None  # They spell it out token by token.
        return reply

    def quoted(self, text: str) -> str:
        """Someone else's words on one short line. Secrets go first, or the cut could leave half of one."""
        words = secrets.hide(text, self.hidden)[: 8 * _MAX_MESSAGE]
        return " ".join(printable(words).split())[:_MAX_MESSAGE]


def conversation(request: Request) -> list[Json]:
    """The request as messages with a `role` and `content`, without any system message."""
    messages = [{"role": "user", "content": request.item.prompt}]
    for number, text in enumerate(request.turns):
        messages.append({"role": "user" if number % 2 else "assistant", "content": text})
    return messages
