"""The one error that users are expected to meet. Anything else is a bug and keeps its traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad config or data. Each problem names its place, its cause and a remedy.

    Examples
    --------
    >>> import causalrun
    >>> try:
    ...     causalrun.prompts({"study": "chains", "shot": 2})
    ... except InputError as error:
    ...     print(error.problems[0])
    config: shot: unknown key. Did you mean "shots"?
    """

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


def suggest(found: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them when none is near."""
    known = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(str(found).lower()[:100], known, n=1):
        return f'Did you mean "{known[near[0]]}"?'
    return f"Choose from: {', '.join(known.values())}."
