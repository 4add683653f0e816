"""Counterbalanced lists. Each item is in exactly one, and each person gets one list."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import ceil
from random import Random

from causalrun.core.errors import InputError
from causalrun.surveys.wording import Question


@dataclass(frozen=True)
class QuestionList:
    group: int
    """Lists of one group have the same levels of all that varies between participants."""
    parts: list[list[Question]]
    """The questions, story by story."""

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def ordered(self, row: int, checks: Sequence[Question], random: Random) -> list[Question]:
        """The parts in a row of a balanced Latin square, each shuffled, with the checks spread among them."""
        n = len(self.parts)
        order = [(row + (-(step // 2) if step % 2 == 0 else step // 2 + 1)) % n for step in range(n)]
        if n % 2 and row // n % 2:  # With an odd number, each part follows each other over two squares.
            order.reverse()
        asked = [one for at in order for one in random.sample(self.parts[at], len(self.parts[at]))]
        stretch = len(asked) / max(len(checks), 1)
        for number, check in reversed(list(enumerate(checks))):
            asked.insert(1 + int((number + random.random()) * stretch), check)
        return asked


def deal(
    questions: list[Question], between: Sequence[str], within: Sequence[str], limit: int, seed: int
) -> list[QuestionList]:
    lists = []
    for group, members in enumerate(_split(questions, lambda one: tuple(map(one.facts.get, between)))):
        cells = _split(members, lambda one: tuple(map(one.facts.get, within)))
        if len(cells) > limit:
            raise InputError(
                f"survey.questions: {limit} cannot cover the {len(cells):,} combinations of `within`. "
                "Raise it, or list fewer there."
            )
        for name in within:
            if len({cell[0].facts.get(name) for cell in cells}) < 2:
                raise InputError(
                    f"survey.within: some people would get only one level of {name}. "
                    "Remove it, or what holds it fixed under `between` or `only`."
                )
        hands = [members] if len(members) <= limit else _rotated(cells, limit // len(cells), seed)
        lists += [QuestionList(group, _split(hand, _story)) for hand in hands if hand]
    return lists


def _rotated(cells: list[list[Question]], quota: int, seed: int) -> list[list[Question]]:
    """A Latin square: every cell is cut in the same way, and a list takes another share of each."""
    cut = [_pieces(cell, quota, Random(seed)) for cell in cells]
    together = quota // max(len(piece) for pieces in cut for piece in pieces)
    count = ceil(max(map(len, cut)) / together)
    hands: list[list[Question]] = [[] for _ in range(count)]
    for cell, pieces in enumerate(cut):
        if len(pieces) < count:  # A smaller cell is cut finer, so that every list has some of it.
            flat = list(chain(*pieces))
            pieces = [flat[at * len(flat) // count : (at + 1) * len(flat) // count] for at in range(count)]
        for at, piece in enumerate(pieces):
            hands[(at + cell * count // len(cut)) % count] += piece
    return hands


def _pieces(cell: list[Question], quota: int, random: Random) -> list[list[Question]]:
    """Each story whole, or in the fewest equal pieces. A design's own order may alternate right answers."""
    stories, pieces = _split(cell, _story), []
    for story in random.sample(stories, len(stories)):
        random.shuffle(story)
        count = ceil(len(story) / quota)
        pieces += [story[start::count] for start in range(count)]
    return pieces


def _story(question: Question) -> str:
    return question.story


def _split(questions: Iterable[Question], key: Callable[[Question], Hashable]) -> list[list[Question]]:
    groups = defaultdict(list)
    for question in questions:
        groups[key(question)].append(question)
    return list(groups.values())
