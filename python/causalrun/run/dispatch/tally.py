"""What one agent has done in this process, over all rounds. The display reads it."""

import time
from collections import Counter
from dataclasses import replace

from causalrun.core.calls import Reply
from causalrun.run.backlog import Backlog
from causalrun.run.dispatch.stops import Stop

MOST_MESSAGES = 100


class Tally:
    def __init__(self, backlog: Backlog) -> None:
        self.stop: Stop | None = None
        self.errors: Counter[str] = Counter()
        """The calls that ended without a reply, by message."""
        self.refusals: Counter[str] = Counter()
        """By the provider's category."""
        self.given_up: set[tuple[str, int]] = set()
        """The key and repeat of each call that is left to the next run."""
        self.retries = 0
        self.unconfirmed = 0
        """Attempts that brought nothing, but may have been billed."""
        self.working = False
        """Whether a call has succeeded."""
        self.start_round(backlog)
        self.began = time.monotonic(), self.done

    def start_round(self, backlog: Backlog) -> None:
        self.backlog, self.agent = backlog, backlog.agent
        self.total, self.done = backlog.total, backlog.total - backlog.left
        self.totals = replace(backlog.totals)

    @property
    def left(self) -> int:
        return self.total - self.done

    @property
    def has_replied(self) -> bool:
        return self.working or self.backlog.has_replied

    def count_refusal(self, reply: Reply) -> None:
        if reply.category:
            _count(self.refusals, reply.category)

    def count_error(self, message: str) -> None:
        _count(self.errors, message)


def _count(counts: Counter[str], name: str) -> None:
    counts[name if len(counts) < MOST_MESSAGES or name in counts else "others"] += 1
