"""An event loop in a thread of its own.

The calling thread is then free to take Ctrl-C and draw progress, and may have a running loop already, as
a notebook's does.
"""

import asyncio
import sys
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from math import inf

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop

TICK_SECONDS = 0.2
GRACE_SECONDS = 8.0
"""How long to wait after a signal that no second Ctrl-C will follow. Docker kills after 10."""


class Background:
    def __init__(self) -> None:
        self.interrupted = False
        """Once set, the coroutine should wind up."""
        self._deadline = inf

    @property
    def out_of_time(self) -> bool:
        """Whether the coroutine should return at once."""
        return time.monotonic() >= self._deadline

    def run(self, main: Callable[[], Coroutine[None, None, None]], tick: Callable[[], None]) -> None:
        def run_loop() -> None:
            with asyncio.Runner(loop_factory=new_event_loop) as runner:
                runner.run(main())

        with ThreadPoolExecutor(1) as thread:
            try:
                running = thread.submit(run_loop)
                while not running.done():
                    try:
                        wait([running], TICK_SECONDS)
                        tick()
                    except KeyboardInterrupt as interrupt:
                        # The command line names any signal other than Ctrl-C.
                        grace = 0 if self.interrupted else GRACE_SECONDS if interrupt.args else inf
                        self.interrupted, self._deadline = True, time.monotonic() + grace
            except BaseException:
                self.interrupted, self._deadline = True, -inf  # Or the thread would go on, unwatched.
                raise
        running.result()
