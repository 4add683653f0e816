"""How many tokens a call may use, before it is made."""

from causalrun.core.calls import Usage
from causalrun.core.items import CHARACTERS_PER_TOKEN, Item
from causalrun.providers.base import Meter, Provider

FRAMING_TOKENS = 64
"""More than the roles and separators that a chat template adds."""


def characters(item: Item) -> int:
    return len(item.prompt) + len(item.system or "")


def most_input_tokens(item: Item) -> int:
    """A bound that holds for any tokeniser, since a token is at least a byte."""
    return len(item.prompt.encode()) + len((item.system or "").encode()) + FRAMING_TOKENS


class Forecast:
    """What a call will count against a quota, judged by the agent's latest replies."""

    def __init__(self, provider: Provider | None) -> None:
        self._provider = provider
        self._per_character = 1 / CHARACTERS_PER_TOKEN
        self._output = 0.0
        self._replies = 0

    def expect(self, item: Item) -> dict[Meter, float]:
        return self._use(characters(item) * self._per_character, self._output)

    def observe(self, item: Item, usage: Usage) -> dict[Meter, float]:
        """What the call did count."""
        length = max(characters(item), 1)
        taken, made = usage["input"] or length * self._per_character, usage["output"] or 0
        self._replies += 1
        weight = max(1 / self._replies, 0.1)
        self._per_character += weight * (taken / length - self._per_character)
        self._output += weight * (made - self._output)
        return self._use(taken, made)

    def _use(self, taken: float, made: float) -> dict[Meter, float]:
        metered = self._provider.metered_output(made) if self._provider else made
        return {"requests": 1, "tokens": taken + metered, "input_tokens": taken, "output_tokens": made}
