"""The 11 tasks, and the 20 queries that ask them of a story.

Every graph has two outer variables and a middle one. In a collider these are the causes and their effect.
In a fork the middle is the common cause, and a chain runs from outer 1 through the middle to outer 2.
Tasks keep the collider's names on all three: E is the middle, Ci and Cj are the outer variables.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from causalrun import networks
from causalrun.fitting import triples
from causalrun.networks.shapes import SHAPES, Shape

Graph: TypeAlias = Shape

MIDDLE = 0
"""The middle variable's number. The outer variables are 1 and 2."""

LINKS = SHAPES
"""Each graph's arrows, as (cause, effect)."""


class Task(NamedTuple):
    """What is asked and what is known: 1 is present, 0 absent, None unobserved or asked about."""

    name: str
    letter: str
    """Its name in the published data."""
    asked: str
    """E or Ci."""
    e: int | None
    ci: int | None
    cj: int | None

    @property
    def label(self) -> str:
        """Such as `Ci | E=1, Cj=0`."""
        known = {"E": self.e, "Ci": self.ci, "Cj": self.cj}
        return f"{self.asked} | " + ", ".join(f"{k}={v}" for k, v in known.items() if v is not None)


TASKS = tuple(
    Task(name, letter, asked, seen.get("E"), seen.get("Ci"), seen.get("Cj"))
    for (name, (asked, seen)), letter in zip(triples.TASK_ROLES.items(), "ijkdeabcfgh", strict=True)
)
TASK_NAMES = tuple(task.name for task in TASKS)


class Query(NamedTuple):
    """A task with its roles filled."""

    task: Task
    queried: int | None
    """Which outer variable is Ci. None for I and III, which treat both alike."""

    @property
    def key(self) -> str:
        """Such as `VI.2`."""
        return f"{self.task.name}.{self.queried}" if self.queried else self.task.name

    @property
    def target(self) -> int:
        """The number of the variable asked about."""
        return MIDDLE if self.task.asked == "E" else self.queried or 1

    @property
    def observed(self) -> dict[int, int]:
        """The known states, by variable number."""
        ci = self.queried or 1
        known = {MIDDLE: self.task.e, ci: self.task.ci, 3 - ci: self.task.cj}
        return {variable: state for variable, state in sorted(known.items()) if state is not None}

    def about(self, names: Sequence[str]) -> networks.Query:
        """As a query about variables with these names, by number."""
        seen = tuple((names[number], state) for number, state in self.observed.items())
        return networks.Query(names[self.target], seen=seen)


QUERIES = tuple(Query(TASKS[TASK_NAMES.index(name)], queried) for name, queried in triples.QUERIES)
