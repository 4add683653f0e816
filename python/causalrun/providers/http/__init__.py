"""What the APIs reached over HTTP have in common. A vendor's folder adds only its own words."""

# The earlier interface, until its callers have moved.
from typing import Any

from causalrun.core.calls import Request
from causalrun.providers.base import Failure


class Unbilled(Failure):
    pass


def unbilled(failure: Failure) -> Failure:
    if failure.cost != 0:
        return failure
    return Unbilled(failure.action, failure.message, remedy=failure.remedy, wait=failure.wait)


def open_session(provider: Any) -> Any:
    return provider.open()


class HttpCaller:
    def __init__(self, provider: Any, session: Any, on_limits: Any) -> None:
        self._provider = provider
        if hasattr(provider, "connection"):
            provider.connection._on_limits = on_limits

    async def ask(self, item: Any, repeat: int) -> Any:
        try:
            return await self._provider.ask(Request(item, item.id, repeat))
        except Failure as failure:
            raise unbilled(failure) from None
