"""Chains of named variables, and the question put about each."""

from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from random import Random
from typing import NamedTuple, Self

from causalrun.core.items import Fact

LETTERS = "ABCDEFGHIJKLNOPQRSTU"
"""M and V to Z are kept for the worked examples."""

Link = tuple[str, str]


class Puzzle(NamedTuple):
    names: Sequence[str]
    """The variables, from the start of the chain to its end."""
    links: Sequence[Link]
    """The premises, in the order they are told."""
    cause: int
    effect: int
    flaw: str | None = None
    """What was done to one link between the two: `broken` leaves it out, `flipped` turns it round."""
    shuffled: bool = False
    renamed: bool = False

    @classmethod
    def of_chain(cls, links: Sequence[Link], cause: str, effect: str) -> Self:
        """Raises ValueError unless the links form one chain that holds both names."""
        following = dict(links)
        (start,) = following.keys() - following.values()
        names = [start]
        while names[-1] in following:
            names.append(following.pop(names[-1]))
        if len(set(names)) != len(links) + 1:
            raise ValueError("not one chain")
        shuffled, renamed = list(links) != list(pairwise(names)), names != _alphabet(len(names))
        return cls(names, links, names.index(cause), names.index(effect), None, shuffled, renamed)

    def question(self) -> str:
        return ask(self.links, self.names[self.cause], self.names[self.effect])

    def facts(self) -> dict[str, Fact]:
        ahead = self.effect - self.cause
        query = self.flaw or ("forward" if ahead > 0 else "backward" if ahead else "self")
        return {
            "length": len(self.names),
            "distance": abs(ahead),
            "query": query,
            "shuffled": self.shuffled,
            "renamed": self.renamed,
            "cause": self.names[self.cause],
            "effect": self.names[self.effect],
            "gold": query == "forward",
        }


def ask(links: Sequence[Link], cause: str, effect: str) -> str:
    *earlier, last = map(" causes ".join, links)
    premises = f"{', '.join(earlier)} and {last}" if earlier else last
    return f"We know that {premises}. Does {cause} cause {effect}?"


def spell(premises: str) -> list[Link]:
    """Links from their short form: "AB BC" is A causes B, and B causes C."""
    return [(link[0], link[1]) for link in premises.split()]


def published_layout() -> list[Puzzle]:
    """The 20 questions of Zečević et al. (2023), in the order of their data."""

    def chain(length: int) -> str:
        return " ".join(map("".join, pairwise(LETTERS[:length])))

    def whole(*lengths: int) -> list[tuple[str, str]]:
        return [(chain(length), "A" + LETTERS[length - 1]) for length in lengths]

    layout = [
        *((chain(3), query) for query in ("AC", "AB", "BC", "AA", "BA", "CA")),
        *whole(4, 5, 6),
        *((chain(6), query) for query in ("BE", "EB")),
        *(("BC AB", query) for query in ("AC", "CA")),
        *((premises, "GS") for premises in ("GQ QS", "QS GQ")),
        *whole(2, 7, 8, 9, 10),
    ]
    return [Puzzle.of_chain(spell(premises), query[0], query[1]) for premises, query in layout]


def generate(length: int, seed: int) -> Iterator[Puzzle]:
    """Endless puzzles. Yes and no alternate, and each 8 cross the answer with shuffling and renaming.

    The span asked about is drawn alike for both answers, so that distance is no clue.
    """
    # Of Random's methods, only random() is promised to stay the same from one Python to the next.
    draw = Random(f"chains {seed} {length}").random
    pool = _alphabet(max(length, len(LETTERS)))

    for index in count():
        gold, shuffled, renamed = index % 2 == 0, index % 4 >= 2 and length > 2, index % 8 >= 4
        names = (sorted(pool, key=lambda _: draw()) if renamed else pool)[:length]
        links = list(pairwise(names))
        distance = length - 1 if draw() < 0.5 or length == 2 else 1 + int(draw() * (length - 2))
        cause = int(draw() * (length - distance))
        effect, flaw = cause + distance, None
        if not gold:
            place = cause + int(draw() * distance)
            flaw = (None, "flipped", "broken")[int(draw() * 3)] if length > 2 else None
            if flaw is None:
                cause, effect = effect, cause
            # Without an outer link, a variable would go unmentioned.
            elif flaw == "broken" and 0 < place < length - 2:
                del links[place]
            else:
                flaw, links[place] = "flipped", (names[place + 1], names[place])
        told = links
        while shuffled and told == links:
            told = sorted(links, key=lambda _: draw())
        yield Puzzle(names, told, cause, effect, flaw, shuffled, renamed)


def _alphabet(size: int) -> list[str]:
    """A to U, then A1 to U1, and so on."""
    return [f"{LETTERS[index % len(LETTERS)]}{index // len(LETTERS) or ''}" for index in range(size)]
