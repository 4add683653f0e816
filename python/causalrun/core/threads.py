"""Long work in other threads, which Ctrl-C still stops."""

import asyncio
import ctypes
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Generic, TypeVar

T = TypeVar("T")


class _Worker(threading.Thread, Generic[T]):
    """Starts at once. Its `outcome` is None if it is interrupted."""

    def __init__(self, work: Callable[[], T]) -> None:
        super().__init__()
        self.outcome: Future[T | None] = Future()
        self._work, self._begun, self._working = work, threading.Event(), True
        self.start()
        self._begun.wait()

    def run(self) -> None:
        try:
            try:
                self._begun.set()
                self.outcome.set_result(self._work())
            finally:
                # polars passes Ctrl-C on to any thread, so a second may be on its way. It arrives by here.
                self._working = False
                time.sleep(0)
        except KeyboardInterrupt:
            if not self.outcome.done():
                self.outcome.set_result(None)
        except BaseException as error:
            self.outcome.set_exception(error)

    def result(self) -> T:
        if (result := self.outcome.result()) is None:
            raise KeyboardInterrupt
        return result

    def interrupt(self) -> None:
        if self._working:
            error = ctypes.py_object(KeyboardInterrupt)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self.ident or 0), error)


def side_by_side(works: Sequence[Callable[[], T]]) -> list[T]:
    """Each work's result, which is never None. The first runs here, and its error or Ctrl-C stops all."""
    workers: list[_Worker[T]] = []
    try:
        workers.extend(map(_Worker, works[1:]))
        return [works[0](), *map(_Worker.result, workers)]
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
