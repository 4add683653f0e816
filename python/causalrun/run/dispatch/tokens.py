"""How many tokens a call may use, before it is made."""

from causalrun.core.calls import Request, Usage
from causalrun.core.items import CHARACTERS_PER_TOKEN, Item
from causalrun.providers.base import Provider
from causalrun.run.dispatch.limiter import Use

FRAMING_TOKENS = 64
"""More than the roles and separators that a chat template adds to a message."""


def characters(item: Item) -> int:
    return len(item.prompt) + len(item.system or "")


def most_input_tokens(request: Request) -> int:
    """A bound that holds for any tokeniser, since a token is at least a byte."""
    item = request.item
    text = "".join((item.prompt, item.system or "", *request.turns, *request.options))
    return len(text.encode()) + FRAMING_TOKENS * (1 + len(request.turns))


class Forecast:
    """What a call will count against a quota, judged by the agent's latest replies."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._per_character = 1 / CHARACTERS_PER_TOKEN
        self._output = self._cached_share = 0.0
        self._replies = 0

    def expect(self, request: Request) -> Use:
        taken = _length(request) * self._per_character
        return self._provider.metered(taken, self._output, taken * self._cached_share)

    def observe(self, request: Request, usage: Usage) -> Use:
        """What the call did count."""
        length = _length(request)
        taken, made = usage["input"] or length * self._per_character, usage["output"] or 0
        cached = min(usage["cache_read"] or 0, taken)
        self._replies += 1
        weight = max(1 / self._replies, 0.1)
        self._per_character += weight * (taken / length - self._per_character)
        self._output += weight * (made - self._output)
        self._cached_share += weight * (cached / taken - self._cached_share)
        return self._provider.metered(taken, made, cached)


def _length(request: Request) -> int:
    return max(characters(request.item) + sum(map(len, request.turns)), 1)
