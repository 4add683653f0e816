"""Long work in other threads, which Ctrl-C still stops."""

import asyncio
import ctypes
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Generic, TypeVar, cast

T = TypeVar("T")


class _Worker(threading.Thread, Generic[T]):
    """Starts at once. Its `outcome` is None if it is interrupted."""

    def __init__(self, work: Callable[[], T]) -> None:
        super().__init__()
        self.outcome: Future[T | None] = Future()
        self._work, self._begun = work, threading.Event()
        self.start()
        self._begun.wait()

    def run(self) -> None:
        try:
            self._begun.set()
            self.outcome.set_result(self._work())
        except KeyboardInterrupt:
            if not self.outcome.done():
                self.outcome.set_result(None)
        except BaseException as error:
            self.outcome.set_exception(error)

    def interrupt(self) -> None:
        if not self.outcome.done():
            error = ctypes.py_object(KeyboardInterrupt)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self.ident or 0), error)


def side_by_side(works: Sequence[Callable[[], T]]) -> list[T]:
    """Each work's result. The first runs in this thread, and an error or Ctrl-C stops the others."""
    workers: list[_Worker[T]] = []
    try:
        workers.extend(map(_Worker, works[1:]))
        return [works[0](), *(cast(T, worker.outcome.result()) for worker in workers)]
    finally:
        for worker in workers:
            worker.interrupt()
        for worker in workers:
            worker.join()


async def interruptibly(work: Callable[[], T]) -> T:
    """Cancelling the caller is Ctrl-C to `work`, which is then awaited while it winds up."""
    worker = _Worker(work)
    finished, cancelled = asyncio.wrap_future(worker.outcome), None
    while not finished.done():
        try:
            with suppress(Exception):  # It is raised below.
                await asyncio.shield(finished)
        except asyncio.CancelledError as error:
            cancelled = error
            worker.interrupt()
    result = finished.result()
    if cancelled or result is None:
        raise cancelled or asyncio.CancelledError
    return result
