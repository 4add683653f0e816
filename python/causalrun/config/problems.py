"""The mistakes in one config, gathered so that the user hears of them all at once."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from causalrun.core.errors import InputError
from causalrun.core.settings import Place, Settings, check, locate

T = TypeVar("T")
S = TypeVar("S", bound=Settings)


class Problems:
    def __init__(self, source: Path | str) -> None:
        self.source = source
        self._found: dict[str, None] = {}

    def add(self, problem: str, *place: str | int) -> None:
        self._found[f"{locate(self.source, place)}: {problem}"] = None

    def check(self, schema: type[S], data: object, *place: str | int) -> S | None:
        return self.attempt(lambda: check(schema, data, self.source, place))

    def attempt(self, step: Callable[[], T], at: Place | None = None) -> T | None:
        """None if the step raises InputError. `at` is for a step whose problems do not name their file."""
        try:
            return step()
        except InputError as error:
            prefix = "" if at is None else f"{locate(self.source, at)}: "
            self._found |= dict.fromkeys(prefix + problem for problem in error.problems)
            return None

    def refuse(self) -> None:
        """Raises InputError if there is any."""
        if self._found:
            raise InputError(*self._found)
