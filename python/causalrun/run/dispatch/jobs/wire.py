"""The earlier interface to batch jobs, until its callers have moved."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Iterable
from contextlib import asynccontextmanager
from typing import Any

from causalrun.core.calls import Request
from causalrun.providers import make_provider
from causalrun.providers.agents import Agent
from causalrun.providers.base import Failure
from causalrun.providers.batches import REQUEST_SECONDS as REQUEST_SECONDS
from causalrun.providers.http import unbilled
from causalrun.run.dispatch.background import LOOK_SECONDS, Background

AT_ONCE = 3


@asynccontextmanager
async def open_batches(agent: Agent, key: str | None) -> AsyncIterator[Any]:
    async with make_provider(agent, key).open() as provider:
        api: Any = provider.batches
        request, create = api.request, api.create

        async def created(*arguments: Any) -> Any:
            try:
                return await create(*arguments)
            except Failure as failure:
                raise unbilled(failure) from None

        api.request, api.create = lambda id, item: request(id, Request(item, id)), created
        yield api


def run_all(steps: Iterable[Awaitable[None]]) -> None:
    """Ctrl-C cancels them."""
    remaining, background = iter(steps), Background()

    async def work() -> None:
        for step in remaining:
            await step

    async def supervise() -> None:
        # On return, the loop cancels the workers that are left.
        workers = {asyncio.create_task(work()) for _ in range(AT_ONCE)}
        while workers and not background.interrupts:
            done, workers = await asyncio.wait(workers, timeout=LOOK_SECONDS)
            for worker in done:
                worker.result()

    background.run(supervise)
    if background.interrupts:
        raise KeyboardInterrupt
