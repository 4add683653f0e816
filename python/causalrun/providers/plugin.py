"""A user's own provider: a subclass of Provider, or just an async function from messages to text."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property
from typing import Any, Self

from causalrun.core.calls import Reply, Request
from causalrun.core.errors import InputError, suggest
from causalrun.providers import secrets
from causalrun.providers.agents import Agent
from causalrun.providers.base import (
    GENERATION,
    Action,
    Failure,
    OnLimits,
    Problem,
    Provider,
    conversation,
)

_REMEDY = "Correct the plugin, or what it calls."


class Function(Provider):
    """Calls `function(messages, **parameters)`, adding the agent's settings that the function names."""

    def __init__(
        self, agent: Agent, variables: Mapping[str, str], function: Callable[..., Awaitable[Any]]
    ) -> None:
        super().__init__(agent, variables)
        self._function, self._signature = function, inspect.signature(function)
        self._named = set(list(self._signature.parameters)[1:])
        # Only a named argument counts: `**settings` would swallow a temperature whether it is used or not.
        renamed = {"key": "api_key_env", "options": "constrain"}
        usable = {*GENERATION, *renamed.values()}
        self.honours = frozenset(
            {"parameters", *({renamed.get(name, name) for name in self._named} & usable)}
        )
        offered = agent.model_dump(include={"model", *GENERATION}, exclude_defaults=True)
        offered |= {"key": self.key} if agent.api_key_env else {}
        self._arguments = {name: offered[name] for name in offered.keys() & self._named} | agent.parameters

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        for name in self.agent.parameters.keys() & self.agent.model_fields_set & {"model", *GENERATION}:
            yield "parameters", f"{name} is also a setting of the agent. Keep one of them."
        options = {"options": ()} if self.agent.constrain and "options" in self._named else {}
        try:
            self._signature.bind([], **self._arguments | options)
        except TypeError as error:
            unknown = sorted(self._arguments.keys() - self._named)
            advice = suggest(unknown[0], self._named) if unknown and self._named else "Correct them."
            yield "parameters", f"they do not fit {self.agent.provider}{self._signature}: {error}. {advice}"

    async def ask(self, request: Request) -> Reply:
        system = [{"role": "system", "content": request.item.system}] if request.item.system else []
        options = {"options": request.options} if self.agent.constrain else {}
        given = await self._function(system + conversation(request), **self._arguments | options)
        reply: Reply = Reply("complete", given) if isinstance(given, str) else given
        return reply


class Guarded(Provider):
    """Put in front of a plugin's class: whatever goes wrong in it costs one attempt, and shows no key."""

    def __init__(self, agent: Agent, *arguments: Any) -> None:
        super().__init__(agent, *arguments)
        self.honours = frozenset({*self.honours, "timeout"})
        self._unopened: Failure | None = None

    @cached_property
    def hidden(self) -> list[str]:
        """A plugin may read any variable, and its client library may quote it in an error."""
        values = (value for name, value in self.variables.items() if secrets.is_secret_name(name))
        return [value for value in (*values, self.key or "") if len(value) >= secrets.SHORTEST]

    @asynccontextmanager
    async def open(self, fingerprint: str = "", on_limits: OnLimits | None = None) -> AsyncIterator[Self]:
        async with AsyncExitStack() as stack:
            self._unopened = None
            try:
                await stack.enter_async_context(super().open(fingerprint, on_limits))
            except Exception as error:  # This stops its own agent, and no other.
                self._unopened = Failure(Action.STOP, self._described(error), remedy=_REMEDY, cost=0)
            yield self

    async def ask(self, request: Request) -> Reply:
        if self._unopened:
            raise self._unopened
        try:
            async with asyncio.timeout(self.agent.timeout) as deadline:
                reply: object = await super().ask(request)  # type: ignore[safe-super]
        except Failure as failure:
            failure.message = self.quoted(failure.message)
            failure.reply = failure.reply and self.hide_in(failure.reply)
            raise
        except (Exception, SystemExit) as error:
            if deadline.expired():
                message = f"no reply within {self.agent.timeout:g} s"
                raise Failure(Action.RETRY, message, remedy="Raise `timeout`.") from None
            # The vendors' SDKs all name the status so.
            action = Action.THROTTLE if getattr(error, "status_code", None) == 429 else Action.RETRY
            raise Failure(action, self._described(error), remedy=_REMEDY) from None
        if not isinstance(reply, Reply) or not isinstance(reply.text, str):
            message = f"the plugin returned {type(reply).__name__}"
            raise Failure(Action.REJECTED, message, remedy="Make it return text, or a Reply that holds text.")
        reply.text = reply.text.encode(errors="replace").decode()  # JSON has no half characters.
        if self.agent.logprobs and not reply.logprobs:
            message = "the plugin gave no token probabilities"
            raise Failure(Action.STOP, message, remedy="Remove `logprobs`.", reply=self.hide_in(reply))
        return self.hide_in(reply)

    def _described(self, error: BaseException) -> str:
        return self.quoted(f"the plugin raised {type(error).__name__}: {error}")


def plugin_provider(plugin: Any, agent: Agent, variables: Mapping[str, str]) -> Provider:
    if isinstance(plugin, type) and issubclass(plugin, Provider):
        if inspect.isabstract(plugin):
            raise InputError(f'plugin "{agent.provider}" has no `ask`. Add `async def ask(self, request)`.')
        kind, more = plugin, []
    elif inspect.iscoroutinefunction(plugin):
        kind, more = Function, [plugin]
    else:
        raise InputError(f'plugin "{agent.provider}" is no `async def` or subclass of Provider. Make it one.')
    try:
        provider: Provider = type(kind.__name__, (Guarded, kind), {})(agent, variables, *more)
    except Exception as error:
        trouble = secrets.hide(
            f"{type(error).__name__}: {error}", [variables.get(agent.api_key_env or "", "\0")]
        )
        raise InputError(f'plugin "{agent.provider}" cannot be set up ({trouble}). {_REMEDY}') from None
    return provider
