"""Telling a quota that is used up from stray refusals, which a busy service sends however slowly we call.

Strays are spread evenly. A quota's refusals come in clusters, with quiet stretches between them.
"""

from collections import deque
from math import sqrt

BLOCK = 100
"""Calls over which refusals are counted."""
BLOCKS = 5
FEWEST_BLOCKS = 2
CHANCE = 2e-5
"""A run of refusals that is less likely than this, were they all strays, means a quota."""
STRAY_SHARE = 0.1, 0.7
"""What is assumed until a quota has shown itself, and the most that is ever put down to strays."""


class Refusals:
    """Calls are known by their tickets, which count them in the order sent."""

    def __init__(self) -> None:
        self.recent: set[int] = set()
        self._blocks: deque[int] = deque(maxlen=BLOCKS)
        """The refusals in each of the latest whole blocks."""
        self._block_start = self._in_block = self._restarted = 0
        self._quota_seen = False

    def means_quota(self, ticket: int) -> bool:
        """Takes in a refusal, and tells whether there are now too many for chance."""
        self.recent = {other for other in self.recent if other > ticket - BLOCK} | {ticket}
        while ticket >= self._block_start + BLOCK:
            self._blocks.append(self._in_block)
            self._block_start, self._in_block = self._block_start + BLOCK, 0
        self._in_block += 1
        first = last = ticket
        while first - 1 in self.recent:
            first -= 1
        while last + 1 in self.recent:
            last += 1
        # The quietest block has none of a quota's refusals, but fewer strays than usual too.
        known = len(self._blocks) >= FEWEST_BLOCKS or not self._quota_seen
        share = 1.5 * min(self._blocks, default=0) / BLOCK if known else 0
        share = min(max(share, 1e-3 if self._quota_seen else STRAY_SHARE[0]), STRAY_SHARE[1])
        expected = share * BLOCK
        found = share ** (last - first + 1) < CHANCE or len(self.recent) > expected + 4 * sqrt(expected) + 3
        self._quota_seen |= found
        return found

    def restart(self, ticket: int) -> None:
        """Begins a block with the first call after a pause, when a quota is least likely to refuse."""
        self.recent.clear()
        if ticket - self._restarted >= BLOCK:  # Or with many strays no block would ever be whole.
            self._block_start, self._in_block = ticket, 0
        self._restarted = ticket
