"""What a run tells whoever is watching. This one says nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from causalrun.run.dispatch.work import Work


class Observer:
    def note(self, message: str) -> None:
        """Something that the user should know."""

    @contextmanager
    def sending(self, works: Sequence[Work]) -> Iterator[Callable[[], None]]:
        """Around the calls. What it yields is called a few times a second."""
        yield lambda: None

    @contextmanager
    def stage(self, name: str) -> Iterator[Callable[[int, int], None]]:
        """Around other long work. What it yields is told the steps done and the steps in all."""
        yield lambda done, total: None
