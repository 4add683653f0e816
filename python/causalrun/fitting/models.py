"""The built-in cognitive models: which parameters each has on a network, and which link uses which."""

from collections.abc import Collection, Sequence
from itertools import product
from typing import Literal, NamedTuple, TypeAlias

States: TypeAlias = tuple[tuple[str, int], ...]
Link: TypeAlias = tuple[str, str, bool]
"""A cause, its effect, and whether it prevents that effect."""
Query: TypeAlias = tuple[str, int, States, States, States]
"""A target and its state, then what is seen, what is done, and what is supposed against the facts."""
Kind: TypeAlias = Literal["leak", "strength", "prior", "prevention", "bias", "weight", "chance", "other"]

_TYINGS = ("", "-role", "-cause", "-cause-priors")
_SAMPLERS = ("mutation-sampler", "bayesian-sampler")
_CATALOGUE = {
    family + tying: (family, tying)
    for family, tying in [
        *product(("noisy-or", "logistic"), _TYINGS),
        *product(_SAMPLERS, [""]),
        *product(("noisy-or", "logistic"), ["-free"]),
        *product(_SAMPLERS, [*_TYINGS[1:], "-free"]),
        ("table", ""),
    ]
}
MODELS = tuple(_CATALOGUE)

CHANCE = (1e-6, 1 - 1e-6)
"""A fit keeps off 0 and 1, where evidence can be impossible."""
WEIGHT = (-3.0, 3.0)


class Role(NamedTuple):
    """What a parameter stands for. `variable` and `cause` are None where several share the parameter."""

    kind: Kind
    variable: str | None = None
    """The variable that it belongs to, which for a link is the effect."""
    cause: str | None = None


class Parameter(NamedTuple):
    name: str
    role: Role
    bounds: tuple[float, float] = CHANCE


_OWN = {
    # A chain of one state visits only the two states that it starts from.
    "mutation-sampler": [Parameter("chain_length", Role("other"), (2.0, 64.0))],
    "bayesian-sampler": [Parameter("d", Role("other"), (0.0, 0.5))],
}


class Tying(NamedTuple):
    """A model on one network. `bases` and `strengths` hold places in `parameters`."""

    family: str
    parameters: list[Parameter]
    bases: list[list[int]]
    """For each variable: its prior, leak or bias, or its whole table."""
    strengths: list[list[int]]
    """For each query, each link's strength."""


def tie(model: str, variables: Sequence[str], links: Sequence[Link], queries: Sequence[Query]) -> Tying:
    """Lists a model's parameters: leaks, strengths, priors, preventions, and last a sampler's own."""
    family, tying = _CATALOGUE[model]
    causes = {name: [cause for cause, effect, _ in links if effect == name] for name in variables}
    if family == "table":
        tables = [_table(name, causes[name]) for name in variables]
        parameters = [chance for table in tables for chance in table]
        bases = [[parameters.index(chance) for chance in table] for table in tables]
        return Tying(family, parameters, bases, [[0] * len(links)] * len(queries))

    logistic = family == "logistic"

    def base(name: str) -> Parameter:
        if not causes[name]:
            return _named("p", Role("prior", name), tying in ("-cause-priors", "-free"))
        if logistic:
            return _named("w0", Role("bias", name), tying == "-free", WEIGHT)
        return _named("b", Role("leak", name), tying == "-free")

    def strength(link: Link, queried: bool) -> Parameter:
        cause, effect, prevents = link
        own = tying in ("-cause", "-cause-priors", "-free")
        suffix = ("_queried" if queried else "_other") if tying == "-role" and not prevents else ""
        if logistic:
            letter = "w_prevent" if prevents and not own else "w" + suffix
            return _named(letter, Role("weight", effect, cause), own, WEIGHT)
        return _named(
            "v" if prevents else "m" + suffix,
            Role("prevention" if prevents else "strength", effect, cause),
            own,
        )

    generating = [link for link in links if not link[2]]
    listed = [
        *(base(name) for name in variables if causes[name]),
        *(strength(link, queried) for queried in (True, False) for link in generating),
        *(base(name) for name in variables if not causes[name]),
        *(strength(link, False) for link in links if link[2]),
        *_OWN.get(family, []),
    ]
    places = {parameter: place for place, parameter in enumerate(dict.fromkeys(listed))}
    strengths = {focus: [places[strength(link, focus in link[:2])] for link in links] for focus in variables}
    return Tying(
        family,
        list(places),
        [[places[base(name)]] for name in variables],
        [strengths[_queried(query, generating)] for query in queries],
    )


def _named(letter: str, role: Role, own: bool, bounds: tuple[float, float] = CHANCE) -> Parameter:
    if not own:
        return Parameter(letter, Role(role.kind), bounds)
    return Parameter("_".join(filter(None, [letter, role.cause, role.variable])), role, bounds)


def _table(name: str, causes: Sequence[str]) -> list[Parameter]:
    if not causes:
        return [Parameter(f"p_{name}", Role("prior", name))]
    rows = product(*([f"{cause}=0", f"{cause}=1"] for cause in causes))
    return [Parameter(f"p_{name}|{','.join(row)}", Role("chance", name)) for row in rows]


def _queried(query: Query, generating: Collection[Link]) -> str:
    """The variable whose links have the strength `m_queried`: the target, unless every link touches it.

    That would leave no link for `m_other`. The collider's tasks then take a neighbour that is given as
    absent, or else the first.
    """
    target, _, seen, done, supposed = query
    if len(generating) < 2 or any(target not in link[:2] for link in generating):
        return target
    neighbours = [effect if cause == target else cause for cause, effect, _ in generating]
    absent = {name for name, state in (*seen, *done, *supposed) if not state}
    return next((name for name in neighbours if name in absent), neighbours[0])
