"""The shape of a network: its variables, its links, and what follows from them alone."""

from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import NamedTuple

from causalrun.core.errors import InputError, suggest
from causalrun.fitting.circuit import MOST_CAUSES, MOST_VARIABLES
from causalrun.networks.notation import Reader, quoted

_FORMS = 'Write it like "A -> C, B -> C, C -| D", where -> generates and -| prevents.'


class Link(NamedTuple):
    cause: str
    effect: str
    prevents: bool = False


class Graph:
    """A directed graph without cycles. `Network` documents the arguments."""

    def __init__(
        self,
        links: str | Iterable[tuple[str, str] | tuple[str, str, bool]],
        *,
        variables: Iterable[str] = (),
        combine_all: Iterable[str] = (),
    ) -> None:
        named, together = list(variables), set(combine_all)
        arrows = _parse(links, named, together) if isinstance(links, str) else [Link(*link) for link in links]
        self._parents: dict[str, list[str]] = {name: [] for name in named}
        for cause, effect, _ in arrows:
            self._parents.setdefault(cause, [])
            self._parents.setdefault(effect, []).append(cause)
        self._check_size()
        depths = self._depths()
        self.variables = tuple(sorted(depths, key=lambda name: (depths[name], name)))
        """Causes before their effects, and otherwise by name."""
        place = self.variables.index
        self.links = tuple(sorted(arrows, key=lambda link: (place(link.effect), place(link.cause))))
        """In the order of `variables`: by effect, then by cause."""
        for causes in self._parents.values():
            causes.sort(key=place)
        self.combine_all = tuple(sorted(map(self.variable, together), key=place))
        """The variables whose generating causes act only together."""
        for name in self.combine_all:
            if len(self._generators(name)) < 2:
                raise InputError(
                    f'"{name}" needs all of its causes, but fewer than two generate it. Add one.'
                )

    def __str__(self) -> str:
        parts = []
        for cause, effect, prevents in self.links:
            joint = effect in self.combine_all and not prevents
            causes = " & ".join(map(quoted, self._generators(effect) if joint else [cause]))
            parts.append(f"{causes} {'-|' if prevents else '->'} {quoted(effect)}")
        linked = {name for link in self.links for name in link[:2]}
        return ", ".join([*dict.fromkeys(parts), *(quoted(n) for n in self.variables if n not in linked)])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def variable(self, name: str) -> str:
        """The variable of this name, in any letter case. Raises InputError if there is none."""
        if name in self._parents:
            return name
        alike = [known for known in self.variables if known.casefold() == str(name).casefold()]
        if len(alike) != 1:
            raise InputError(f'no variable is "{name!s:.60}". {suggest(name, self.variables)}')
        return alike[0]

    def parents(self, name: str) -> tuple[str, ...]:
        """A variable's direct causes, in the order of `variables`."""
        return tuple(self._parents[self.variable(name)])

    def ancestors(self, *names: str) -> set[str]:
        """The direct and indirect causes of any of these variables."""
        found: set[str] = set()
        for name in reversed(self.variables):
            if name in found or name in names:
                found.update(self._parents[name])
        return found

    def separated(self, one: str, other: str, given: Collection[str] = ()) -> bool:
        """Whether two variables are d-separated: independent given the others, whatever the numbers.

        >>> collider = Graph("A -> C, B -> C")
        >>> collider.separated("A", "B"), collider.separated("A", "B", given=["C"])
        (True, False)
        """
        one, other, *known = map(self.variable, (one, other, *given))
        # Lauritzen's test: no path may join them once the parents of each relevant variable are joined too.
        relevant = {one, other, *known} | self.ancestors(one, other, *known)
        families = [{name, *self._parents[name]}.difference(known) for name in relevant]
        reached = {one}
        while added := set().union(*(family for family in families if family & reached)) - reached:
            reached |= added
        return other not in reached

    def _key(self) -> tuple[object, ...]:
        return self.variables, self.links, self.combine_all

    def _generators(self, name: str) -> list[str]:
        return [link.cause for link in self.links if link.effect == name and not link.prevents]

    def _check_size(self) -> None:
        if not self._parents:
            raise InputError(f"The network has no variables. {_FORMS}")
        if len(self._parents) > MOST_VARIABLES:
            raise InputError(
                f"The network has {len(self._parents)} variables, and the limit is {MOST_VARIABLES}. "
                "Remove some."
            )
        for name, causes in self._parents.items():
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"{name!r} cannot name a variable. Use a word or a few.")
            for index, cause in enumerate(causes):
                if cause in causes[:index]:
                    raise InputError(f'The network has two links from "{cause}" to "{name}". Keep one.')
            if len(causes) > MOST_CAUSES:
                raise InputError(
                    f'"{name}" has {len(causes)} parents, and the limit is {MOST_CAUSES}. Remove some links.'
                )

    def _depths(self) -> dict[str, int]:
        """The length of the longest path to each variable."""
        depths: dict[str, int] = {}
        try:
            for name in TopologicalSorter(self._parents).static_order():
                depths[name] = max((depths[cause] + 1 for cause in self._parents[name]), default=0)
        except CycleError as error:
            cycle = " -> ".join(error.args[1])
            raise InputError(f"The links form a cycle: {cycle}. Remove one of them.") from None
        return depths


def _parse(text: str, named: list[str], together: set[str]) -> list[Link]:
    """The links in a text. Adds its variables to `named`, and the effects of `A & B -> C` to `together`."""
    reader = Reader("network", text, _FORMS)

    def group() -> list[str]:
        names = [reader.name()]
        while reader.take("&"):
            names.append(reader.name())
        named.extend(names)
        return names

    links: list[Link] = []
    joint: dict[str, list[str]] = {}
    while not reader.take("end"):
        if reader.take(",", ";", "\n"):
            continue
        left = group()
        while arrow := reader.take("->", "-|", "<-"):
            right = group()
            causes, effects = (right, left) if arrow == "<-" else (left, right)
            if len(effects) > 1 or (len(causes) > 1 and arrow == "-|"):
                raise InputError(f"{reader.place}: & joins only causes that generate. List each link alone.")
            links += [Link(*ends, arrow == "-|") for ends in product(causes, effects)]
            if len(causes) > 1:
                joint[effects[0]] = causes
            left = right
        if not any(map(reader.sees, (",", ";", "\n", "end"))):
            raise reader.error("an arrow or a comma")
    for cause, effect, prevents in links:
        if not prevents and cause not in joint.get(effect, [cause]):
            raise InputError(
                f'{reader.place}: & must join all the causes of "{effect}". Add "{cause}" to it.'
            )
    together.update(joint)
    return links
