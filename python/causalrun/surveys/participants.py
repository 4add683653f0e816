"""Who has begun, what they are asked next, and their answers. Each line is on disk before it counts."""

import os
import secrets
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import Any

import orjson

from causalrun.core.errors import InputError
from causalrun.core.files import replacing
from causalrun.surveys.design import SurveyDesign
from causalrun.surveys.wording import Question

ANSWERS = "answers.jsonl"
ARRIVALS = "private/arrivals.jsonl"
IDLE_SECONDS = 20 * 60
"""After this long without an answer, a person's place on their list is given to someone else."""


@dataclass
class Person:
    participant: str
    key: str
    """Their recruitment id, or else a secret of their browser's."""
    list: int
    turn: int
    ids: Mapping[str, str]
    at: float
    answered: int = 0
    failed_checks: int = 0
    seconds: float = 0
    finished: bool = False
    active: float = 0

    def count(self, answer: Mapping[str, Any]) -> None:
        self.answered += 1
        self.failed_checks += answer["passed"] is False
        self.seconds += answer["seconds"]
        self.finished = answer["finished"]


def read_people(folder: Path) -> list[Person]:
    people = {row["participant"]: Person(**row) for row in _rows(folder / ARRIVALS)}
    for row in _rows(folder / ANSWERS):
        if person := people.get(row["participant"]):  # The researcher may have deleted private/.
            person.count(row)
    for person in people.values():
        person.active = person.at + person.seconds
    return list(people.values())


class Participants:
    """For the one process that serves a folder. No method awaits, so two requests never interleave."""

    def __init__(self, design: SurveyDesign, folder: Path) -> None:
        self._design, self._folder = design, folder
        self.ordered = lru_cache(maxsize=4096)(design.ordered)
        for path in (folder / ARRIVALS, folder / ANSWERS):
            if path.exists():
                os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
            else:
                with replacing(path) as draft:
                    draft.touch()
        self.people = {person.key: person for person in read_people(folder)}

    def admit(self, key: str, ids: Mapping[str, str]) -> Person:
        """Gives a newcomer the list that the fewest people have finished well, or are still working on."""
        now, lists = time.time(), self._design.lists
        held = Counter(
            person.list
            for person in self.people.values()
            if not person.failed_checks and (person.finished or now - person.active < IDLE_SECONDS)
        )
        groups = Counter(lists[number].group for number in held.elements())
        shuffled = Random(f"{self._design.plan.run.seed}/{len(self.people)}").sample(list(lists), len(lists))
        number = min(shuffled, key=lambda number: (held[number], groups[lists[number].group]))
        turn = sum(person.list == number for person in self.people.values())
        row: dict[str, Any] = {"participant": f"p{secrets.token_hex(6)}", "key": key, "list": number}
        row |= {"turn": turn, "ids": ids, "at": now}
        self._append(ARRIVALS, row)
        self.people[key] = Person(**row, active=now)
        return self.people[key]

    def asked(self, person: Person) -> list[Question]:
        return self.ordered(person.list, person.turn)

    def record(self, person: Person, given: str, seconds: float) -> None:
        """Their answer to their next question. Raises ValueError, with words for them, if it is none."""
        asked = self.asked(person)
        question = asked[person.answered]
        judgment = question.control.judgment(given, self._design.plan.reader, question.facts)
        row = {
            "participant": person.participant,
            "list": person.list,
            "position": person.answered + 1,
            "item": None if question.passes else question.id,
            "check": question.id if question.passes else None,
            "passed": question.passes(judgment) if question.passes else None,
            "judgment": None if question.passes else judgment,
            "given": given,
            "seconds": round(seconds, 3),
            "finished": person.answered + 1 == len(asked),
        }
        self._append(ANSWERS, row)
        person.count(row)
        person.active = time.time()

    def _append(self, name: str, row: Mapping[str, Any]) -> None:
        line = orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
        with (self._folder / name).open("ab", buffering=0) as file:
            end = file.tell()
            try:
                if file.write(line) < len(line):
                    raise OSError("the disk is full")
                os.fsync(file.fileno())
            except OSError:
                file.truncate(end)  # The page sends it again, and it must not stand twice.
                raise


def _rows(path: Path) -> Iterator[dict[str, Any]]:
    """A last line that lacks its end was never acknowledged."""
    for number, line in enumerate(path.read_bytes().split(b"\n")[:-1] if path.exists() else (), 1):
        try:
            yield orjson.loads(line)
        except orjson.JSONDecodeError:
            raise InputError(f"{path}, line {number}: it is damaged. Restore it from a backup.") from None
