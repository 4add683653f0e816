"""An event loop in a thread of its own.

The calling thread is then free to take Ctrl-C and draw progress, and may have a running loop already, as
a notebook's does.
"""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor, wait

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop

TICK_SECONDS = 0.2
LOOK_SECONDS = 0.1
"""How often the coroutine should look at `interrupts`."""


class Background:
    def __init__(self) -> None:
        self.interrupts = 0
        """After one, the coroutine should wind up. After two, it should return at once."""

    def run(
        self, main: Callable[[], Coroutine[None, None, None]], tick: Callable[[], None] = lambda: None
    ) -> None:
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
                    except KeyboardInterrupt:
                        self.interrupts += 1
            except BaseException:
                self.interrupts += 2  # Or the thread would go on with nobody watching.
                raise
        running.result()
