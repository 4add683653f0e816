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
        reader, facts = self.reader, item.facts
        if random.random() < self.knowledge and facts.get("gold") is not None:
            return reader.write(facts["gold"], facts)
        if options := reader.options(facts):
            return options[0] if random.random() < self.first_option else random.choice(options)
        guesses: dict[type, Fact] = {str: "unknown", bool: random.random() < 0.5}
        return reader.write(guesses.get(reader.columns["judgment"], random.randint(0, 100)), facts)


REASONERS = {
    "oracle": Knower(),
    "random": Knower(knowledge=0),
    "first-option": Knower(knowledge=0, first_option=1),
}
