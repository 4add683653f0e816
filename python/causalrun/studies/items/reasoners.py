"""Simulated agents for a table of questions."""

from random import Random

from causalrun.core.items import Fact, Item
from causalrun.core.settings import Probability
from causalrun.design.reasoners import Reasoner


class Knower(Reasoner):
    """Knows the gold answer to some of the questions, and guesses at the rest."""

    knowledge: Probability = 1
    """The chance of knowing the answer. With no gold column, it always guesses."""
    first_option: Probability = 0
    """The chance that a guess is the first option, or yes, and not a random one."""

    def answer(self, item: Item, random: Random, temperature: float | None) -> str:
        gold = item.facts.get("gold")
        knows = random.random() < self.knowledge and gold is not None
        return self.reader.write(gold if knows else self._guess(item, random), item.facts)

    def _guess(self, item: Item, random: Random) -> Fact:
        if options := self.reader.options(item.facts):
            option = options[0] if random.random() < self.first_option else random.choice(options)
            return self.reader.parse(option, item.facts)
        kind = self.reader.columns["judgment"]
        return "unknown" if kind is str else random.random() < 0.5 if kind is bool else random.randint(0, 100)


REASONERS = {
    "oracle": Knower(),
    "random": Knower(knowledge=0),
    "first-option": Knower(knowledge=0, first_option=1),
}
