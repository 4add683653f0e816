"""A question about a network, on any of Pearl's three rungs: seeing, doing and imagining."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypeAlias

from causalrun.core.errors import InputError
from causalrun.networks.notation import Reader, quoted

Rung: TypeAlias = Literal["see", "do", "imagine"]
States: TypeAlias = tuple[tuple[str, int], ...]

RUNGS: tuple[Rung, ...] = ("see", "do", "imagine")
CONFUSIONS: dict[str, Rung] = {"do_as_see": "do", "imagine_as_do": "imagine", "backtracking": "imagine"}
"""The ways to misread a query, and the rung of the queries that each applies to."""

STATES = {
    **dict.fromkeys(("1", "true", "yes", "present", "on"), 1),
    **dict.fromkeys(("0", "false", "no", "absent", "off"), 0),
}
_FORMS = "Write it like P(D | A=1, B=0), P(D | do(B=0), A=1) or P(D[B=0] | B=1, D=1)."


class Query(NamedTuple):
    """The chance that `target` is in `state`, where 1 is present and 0 absent.

    Parameters
    ----------
    target, state
        What is asked about.
    seen
        What is observed, as (variable, state) pairs.
    done
        What is set from outside, before anything is observed.
    supposed
        What is imagined to have been set, with everything else left to fall as it did.

    Examples
    --------
    >>> query = Query.parse("p(D=1 | do(B = 0), A)")
    >>> str(query), query.rung, query.seen
    ('P(D | do(B=0), A=1)', 'do', (('A', 1),))
    """

    target: str
    state: int = 1
    seen: States = ()
    done: States = ()
    supposed: States = ()

    @classmethod
    def parse(cls, text: str) -> "Query":
        """Reads a query. `Network.query` also checks its variables and puts them in order."""
        reader = Reader("query", " ".join(text.splitlines()), _FORMS)
        reader.name('"P("', "p", "pr", "prob")
        reader.expect("(")
        negated = bool(reader.take("~"))
        target, supposed = reader.name(), []
        if reader.take("["):
            supposed = [pair for _, pair in _conditions(reader)]
            reader.expect("]")
        state = _state(reader, negated=negated)
        given = list(_conditions(reader)) if reader.take("|") else []
        reader.expect(")")
        reader.expect("end")
        seen, done = (tuple(pair for is_done, pair in given if is_done == kind) for kind in (False, True))
        return cls(target, state, seen, done, tuple(supposed)).checked()

    def __str__(self) -> str:
        asked = quoted(self.target) + (f"[{_listed(self.supposed)}]" if self.supposed else "")
        given = ", ".join(
            filter(None, [f"do({_listed(self.done)})" if self.done else "", _listed(self.seen)])
        )
        return f"P({asked}{'' if self.state else '=0'}{' | ' if given else ''}{given})"

    @property
    def rung(self) -> Rung:
        return "imagine" if self.supposed else "do" if self.done else "see"

    def rivals(self) -> dict[str, "Query"]:
        """The query that is answered in place of this one under each of the `CONFUSIONS` of its rung.

        >>> [str(rival) for rival in Query.parse("P(D[B=0] | B=1, D=1)").rivals().values()]
        ['P(D | do(B=0))', 'P(D | B=0)']
        """
        asked = Query(self.target, self.state)
        if self.supposed:
            kept = tuple(pair for pair in self.done if pair[0] not in dict(self.supposed))
            return {
                "imagine_as_do": asked._replace(done=kept + self.supposed),
                "backtracking": asked._replace(done=kept, seen=self.supposed),
            }
        return {"do_as_see": asked._replace(seen=self.done + self.seen)} if self.done else {}

    def checked(self) -> "Query":
        """Itself. Raises InputError if it contradicts itself or gives its own answer."""
        for problem in self._problems():
            raise InputError(f'query "{self!s:.200}": {problem}')
        return self

    def _problems(self) -> Iterator[str]:
        for pairs in ([(self.target, self.state)], self.done + self.seen, self.supposed):
            states: dict[str, int] = {}
            for name, state in pairs:
                if state not in (0, 1):
                    yield f'the state of "{name}" is {state!r}. Give 1 for present or 0 for absent.'
                elif states.get(name, state) != state:
                    yield f'the evidence is impossible, since "{name}" is both 0 and 1. Keep one of them.'
                elif name in states:
                    yield f'"{name}" is given twice. Remove one.'
                states[name] = state
        if self.target in dict(self.done + (self.supposed or self.seen)):
            yield f'it gives the state of "{self.target}", which it asks about. Ask about another variable.'


def _conditions(reader: Reader) -> Iterator[tuple[bool, tuple[str, int]]]:
    """Each variable with its state, and whether it stands inside `do(...)`."""
    while True:
        if reader.sees("name", "("):
            reader.name('"do("', "do")
            reader.expect("(")
            yield True, _condition(reader)
            while reader.take(",", ";", "&"):
                yield True, _condition(reader)
            reader.expect(")")
        else:
            yield False, _condition(reader)
        if not reader.take(",", ";", "&"):
            return


def _condition(reader: Reader) -> tuple[str, int]:
    negated = bool(reader.take("~"))
    return reader.name(), _state(reader, negated=negated)


def _state(reader: Reader, *, negated: bool) -> int:
    if negated or not reader.take("="):
        return int(not negated)
    reader.take("=")
    return STATES[reader.name("1 for present or 0 for absent", *STATES).lower()]


def _listed(pairs: Iterable[tuple[str, int]]) -> str:
    return ", ".join(f"{quoted(name)}={state}" for name, state in pairs)
