"""Long work in a thread of its own, for callers that have an event loop to keep free."""

import asyncio
import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


async def interruptibly(work: Callable[[], T]) -> T:
    """Cancelling the caller is Ctrl-C to `work`, which is then awaited while it winds up."""
    outcome: Future[T | None] = Future()
    begun = threading.Event()

    def run() -> None:
        try:
            begun.set()
            outcome.set_result(work())
        except KeyboardInterrupt:
            if not outcome.done():
                outcome.set_result(None)
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run)
    thread.start()
    begun.wait()
    finished, cancelled = asyncio.wrap_future(outcome), None
    while not finished.done():
        try:
            with suppress(Exception):  # It is raised below.
                await asyncio.shield(finished)
        except asyncio.CancelledError as error:
            cancelled = error
            if not outcome.done():
                interrupt = ctypes.py_object(KeyboardInterrupt)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), interrupt)
    result = finished.result()
    if cancelled or result is None:
        raise cancelled or asyncio.CancelledError
    return result
