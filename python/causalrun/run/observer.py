"""What a run tells whoever is watching. This one leaves it to the standard `logging`."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from causalrun.run.dispatch.tally import Tally

log = logging.getLogger("causalrun")
log.addHandler(logging.NullHandler())


class Observer:
    def note(self, message: str) -> None:
        """Something that the user should know."""
        log.info("%s", message)

    @contextmanager
    def sending(self, tallies: Mapping[str, "Tally"]) -> Iterator[Callable[[], None]]:
        """Around the calls. What it yields is called a few times a second, while `tallies` fills up."""
        yield lambda: None

    @contextmanager
    def stage(self, name: str) -> Iterator[Callable[[int, int], None]]:
        """Around other long work. What it yields is told the steps done and the steps in all."""
        yield lambda done, total: None
