"""Simulated agents for the chains study."""

from random import Random

from causalrun.core.items import Item
from causalrun.core.settings import Probability
from causalrun.design.reasoners import Guesser, Reasoner, say


class Tracer(Reasoner):
    """Follows the links, and guesses if it loses its way."""

    slip: Probability = 0
    """The chance of losing its way at each link between the two variables."""

    def answer(self, item: Item, random: Random, temperature: float | None) -> str:
        lost = random.random() >= (1 - self.slip) ** int(item.facts["distance"] or 0)
        return say(random.random() < 0.5 if lost else item.facts["gold"])


class Parrot(Reasoner):
    """Says yes when the premises mention the cause before the effect, whatever they say about them."""

    def answer(self, item: Item, random: Random, temperature: float | None) -> str:
        words = item.prompt.rpartition("We know that")[2].replace(",", "").replace(".", "").split()
        return say(words.index(str(item.facts["cause"])) < words.index(str(item.facts["effect"])))


REASONERS = {"tracer": Tracer(), "parrot": Parrot(), "always-yes": Guesser(yes_rate=1), "random": Guesser()}
