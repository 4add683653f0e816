"""Spare cores for pure Python work, which threads cannot share out.

A forked copy of a process that has threads may hang on a lock that one of them held. So nothing ever waits
for a copy: whatever it has not finished by the time it is needed is simply done here.
"""

import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Generic, TypeVar

T = TypeVar("T")

_MOST_COPIES = 3
_LIFETIME = 30
"""In seconds. It ends a copy whose parent was killed."""


def with_spare_cores(works: Iterable[Callable[[], T]]) -> list[T]:
    """Each work's result. A work must have no other effect, and gains nothing here if it uses polars.

    >>> with_spare_cores(text.upper for text in "ab")
    ['A', 'B']
    """
    # Elsewhere there is no fork, or the system's own libraries do not survive one.
    if sys.platform != "linux" or (spare := min(len(os.sched_getaffinity(0)) - 1, _MOST_COPIES)) < 1:
        return [work() for work in works]
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        queue = _Queue[T](Path(scratch), spare)
        try:
            for work in works:
                queue.works.append(work)
                queue.offer()
            # The copies go from the front, so that at most one work for each of them is done twice.
            return [queue.pop() for _ in range(len(queue.works))][::-1]
        finally:
            queue.stop()


class _Queue(Generic[T]):
    def __init__(self, folder: Path, spare: int) -> None:
        self.works: list[Callable[[], T]] = []
        self._folder, self._spare = folder, spare
        self._copies: list[int] = []

    def offer(self) -> None:
        """Starts a copy, if a core is free and a work is unclaimed."""
        self._copies = [copy for copy in self._copies if _runs(copy)]
        claims = map(self._claim, range(len(self.works)))
        if len(self._copies) >= self._spare or all(claim.exists() for claim in claims):
            return
        parent = os.getpid()
        try:
            with suppress(OSError), warnings.catch_warnings(action="ignore"):
                if copy := os.fork():
                    self._copies.append(copy)
                else:
                    self._serve()
        finally:
            if os.getpid() != parent:  # Whatever happens, a copy never returns to the caller's code.
                os._exit(0)

    def pop(self) -> T:
        work, claim = self.works.pop(), self._claim(len(self.works))
        if (done := claim.with_suffix(".done")).exists():
            return pickle.loads(done.read_bytes())  # type: ignore[no-any-return]
        with suppress(OSError):
            claim.touch()
        self.offer()
        return work()

    def stop(self) -> None:
        for copy in filter(_runs, self._copies):
            with suppress(OSError):
                os.kill(copy, signal.SIGKILL)
                os.waitpid(copy, 0)

    def _serve(self) -> None:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_LIFETIME)
        for number, work in enumerate(self.works):
            with suppress(FileExistsError), self._claim(number).open("xb") as file:
                pickle.dump(work(), file)
                file.flush()
                os.link(file.name, self._claim(number).with_suffix(".done"))

    def _claim(self, number: int) -> Path:
        return self._folder / str(number)


def _runs(copy: int) -> bool:
    try:
        return os.waitpid(copy, os.WNOHANG)[0] == 0
    except ChildProcessError:
        return False
