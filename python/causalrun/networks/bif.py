"""The Bayesian Interchange Format, which pyAgrum, pgmpy and bnlearn read and write."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from causalrun.core.errors import InputError, suggest
from causalrun.networks.graph import Graph, Link
from causalrun.networks.network import Network
from causalrun.networks.query import STATES, Query

N = TypeVar("N", bound=Network)

MAX_BYTES = 1_000_000

_TOKEN = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|("[^"\n]*"|[{};()]|[^\s{};()\[\]|,"]+)', re.DOTALL)
_STATES = STATES | {"t": 1, "f": 0, "positive": 1, "negative": 0}
_ROUNDING = 0.011
"""How far from 1 two chances may sum, since files often give only two decimals."""


def written(network: Network, values: ArrayLike | Mapping[str, ArrayLike], model: str) -> str:
    names = {name: re.sub(r"^(?=\d)|\W", "_", name, flags=re.ASCII) for name in network.variables}
    if len(set(names.values())) < len(names):
        raise InputError(
            "BIF names hold only a to z, digits and _, which makes two variables alike. Rename one."
        )
    rows = [
        Query(name, done=tuple(zip(network.parents(name), states, strict=True)))
        for name in names
        for states in product((0, 1), repeat=len(network.parents(name)))
    ]
    chances = network.predict(rows, values, model).ravel().tolist()
    if len(chances) != len(rows):
        raise InputError("values: a BIF file holds one network. Give one row.")
    lines = ["network causalrun {", "}"]
    for name in names.values():
        lines += [f"variable {name} {{", "  type discrete [ 2 ] { absent, present };", "}"]
    for name, plain in names.items():
        parents = ", ".join(names[parent] for parent in network.parents(name))
        lines.append(f"probability ( {plain}{' | ' if parents else ''}{parents} ) {{")
        for row, chance in zip(rows, chances, strict=True):
            if row.target == name:
                states = ", ".join("present" if state else "absent" for _, state in row.done)
                lines.append(f"  {f'({states})' if parents else 'table'} {1 - chance!r}, {chance!r};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def read(kind: type[N], path: Path, present: Mapping[str, str]) -> tuple[N, list[float]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"larger than the limit of {MAX_BYTES:,} bytes. Is this the right file?")
        return _network(kind, path.read_text(encoding="utf-8-sig"), present)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not readable as text. Save it as UTF-8.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _network(kind: type[N], text: str, present: Mapping[str, str]) -> tuple[N, list[float]]:
    states: dict[str, list[str]] = {}
    families: dict[str, tuple[list[str], list[list[str]]]] = {}
    for keyword, (name, *parents), statements in _blocks(text):
        if name in (states if keyword == "variable" else families):
            raise InputError(f'"{name}" has two {keyword} blocks. Remove one.')
        if keyword == "variable":
            states[name] = next((words[3:] for words in statements if words[0].lower() == "type"), [])
        else:
            families[name] = parents, statements
    if not states:
        raise InputError("it declares no variables. Is this the right file?")
    mentioned = [name for child, (parents, _) in families.items() for name in (child, *parents)]
    for name in (*mentioned, *present):
        if name not in states:
            raise InputError(f'no variable is "{name}". {suggest(name, states)}')
    for name in states.keys() - families:
        raise InputError(f'"{name}" has no probability block. Add one.')
    arrows = [(parent, name) for name, (parents, _) in families.items() for parent in parents]
    graph = Graph(arrows, variables=states)
    ones = {name: _present(name, states[name], present.get(name)) for name in states}

    links, values = [], []
    for name in graph.variables:
        parents, statements = families[name]
        table = _table(name, [states[parent] for parent in parents], statements)[..., ones[name]]
        table = np.flip(table, tuple(axis for axis, parent in enumerate(parents) if not ones[parent]))
        table = table.transpose([parents.index(parent) for parent in graph.parents(name)])
        values += table.ravel().tolist()
        for axis, parent in enumerate(graph.parents(name)):
            rises = np.diff(table, axis=axis)
            links.append(Link(parent, name, bool(rises.min() < 0 and rises.max() <= 0)))
    return kind(links, variables=states), values


def _blocks(text: str) -> Iterator[tuple[str, list[str], list[list[str]]]]:
    """The keyword, names and statements of each variable and probability block."""
    head: list[str] = []
    statements: list[list[str]] = [[]]
    depth = 0
    for token in filter(None, _TOKEN.findall(text)):
        depth += (token == "{") - (token == "}")
        if token == "}" and depth <= 0:
            keyword, *names = [word for word in head if word not in "()"] or [""]
            if keyword.lower() in ("variable", "probability") and names:
                kept = [words for words in statements if words and words[0].lower() != "property"]
                yield keyword.lower(), names, kept
            elif keyword.lower() != "network" or depth < 0:
                raise InputError(f'"{" ".join(head):.60}" starts no BIF block. Correct it.')
            head, statements = [], [[]]
        elif token == ";" and depth:
            statements.append([])
        elif token not in "{};":
            (statements[-1] if depth else head).append(token.strip('"'))
    if head or depth:
        raise InputError(f'"{" ".join(head):.60}" is not a whole BIF block. Is this the right file?')


def _present(name: str, states: list[str], chosen: str | None) -> int:
    """Which of a variable's two states counts as 1."""
    if len(states) != 2 or states[0] == states[1]:
        raise InputError(f'"{name}" has the states [{", ".join(states):.100}]. Give each variable two.')
    if chosen is not None:
        if chosen not in states:
            raise InputError(f'"{name}" has no state "{chosen}". {suggest(chosen, states)}')
        return states.index(chosen)
    meanings = [_STATES.get(state.lower()) for state in states]
    if set(meanings) != {0, 1}:
        raise InputError(
            f'"{name}" is {" or ".join(states)}. Say which counts as 1, as in present={ {name: states[0]}!r}.'
        )
    return meanings.index(1)


def _table(name: str, parents: list[list[str]], statements: list[list[str]]) -> NDArray[np.float64]:
    """Chances with an axis for each parent and a last one for the variable, all in the file's order."""
    table = np.full((2,) * (len(parents) + 1), np.nan)
    given = set()
    for words in sorted(statements, key=lambda words: words[0].lower() != "default"):
        try:
            if words[0] == "(":
                labels = words[1 : words.index(")")]
                row = tuple(states.index(label) for states, label in zip(parents, labels, strict=True))
                if row in given:
                    raise ValueError
                given.add(row)
                table[row] = np.array(words[len(labels) + 2 :], float).reshape(2)
            elif words[0].lower() == "default":
                table[:] = np.array(words[1:], float).reshape(2)
            elif words[0].lower() == "table":
                table[:] = np.moveaxis(np.array(words[1:], float).reshape(table.shape), 0, -1)
            else:
                raise ValueError
        except ValueError:
            raise InputError(
                f'"{" ".join(words):.80}" does not fit the table of "{name}". '
                "Give each state of its parents one line with two chances."
            ) from None
    totals = table.sum(axis=-1, keepdims=True)
    if not ((table >= 0).all() and (abs(totals - 1) <= _ROUNDING).all()):
        raise InputError(f'the table of "{name}" lacks a line, or one does not sum to 1. Correct it.')
    return np.asarray(table / totals)
