"""Whose fault a failure is: the item's, or the agent's. Live calls and batch jobs follow the same rule.

An error's code seldom tells, since a gateway whose money has run out sends the same 400 as a server that
dislikes one prompt. So an item is blamed only if it is rejected again between two calls that succeed.
Those two are its controls.
"""

from collections.abc import Awaitable, Callable
from typing import TypeVar
from uuid import uuid4

import tenacity

from causalrun.core.calls import Request
from causalrun.core.items import Item
from causalrun.providers.base import Action, Failure
from causalrun.run.dispatch.stops import PATIENCE_SECONDS
from causalrun.run.store.journal import Ending

T = TypeVar("T")

CONTROL = Item("(control)", "Is ice colder than steam? Answer yes or no.", {})
"""Asked where no call of the study is left to serve as a control."""

OVERLOADED = 503, 529

back_off = tenacity.wait_random_exponential(multiplier=1, min=0.1, max=60)


def control() -> Request:
    return Request(CONTROL, uuid4().hex[:16], options=("Yes", "No"))


def is_rejection(failure: Failure) -> bool:
    """Whether the item may be at fault. A model can answer one prompt with nothing, time after time."""
    empty = failure.action is Action.RETRY and failure.reply is not None
    return empty or failure.action in (Action.REJECTED, Action.FAIL_ITEM)


def is_outage(failure: Failure, *, working: bool) -> bool:
    """Whether to wait for the server. One that has never worked must say that it is overloaded."""
    return failure.action is Action.RETRY and not failure.reply and (working or failure.status in OVERLOADED)


def verdict(failure: Failure, *, has_replied: bool, between_controls: bool = False) -> Ending:
    """What the journal says of a call that brought no reply. Only `failed` is final."""
    if not is_rejection(failure):
        return "rejected" if failure.action is Action.STOP else "error"
    # Even "too long" is a setting's fault if the agent can answer nothing at all.
    named = failure.action is Action.FAIL_ITEM and has_replied
    return "failed" if named or between_controls else "rejected"


async def with_retries(
    step: Callable[[], Awaitable[T]], attempts: int, passing: Callable[[Failure], bool]
) -> T:
    """Tries `step` again, with jittered back-off, while it raises a failure that is `passing`."""
    retry = tenacity.retry_if_exception(lambda error: isinstance(error, Failure) and passing(error))
    stop = tenacity.stop_after_attempt(attempts)
    return await tenacity.AsyncRetrying(retry=retry, stop=stop, wait=_wait, reraise=True)(step)


def _wait(state: tenacity.RetryCallState) -> float:
    failure = state.outcome.exception() if state.outcome else None
    hint = failure.wait if isinstance(failure, Failure) else None
    return max(back_off(state), min(hint or 0, PATIENCE_SECONDS))
