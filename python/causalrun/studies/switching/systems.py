"""Seeded systems, and the answers about them that `causalrun.metacausal` gives.

Every system has two sources that may feed an outcome. A gate decides the link from the `near` source, and a
dial that from the `far` one. The dial is set from outside, and the gate follows an input, in one of three
ways. Its control has the same variables and numbers, but one source is always wired and the other never.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import TypeAlias
from zlib import crc32

import numpy as np

from causalrun.metacausal import Model, meta_variables
from causalrun.metacausal.equations import Array, Function
from causalrun.studies.switching.design import Kind, Question

Numbers: TypeAlias = dict[str, Array]
"""Many systems at once: each array has an entry for each."""

DAYS = 3
_BATCH = 256
_PARENTS = ("near", "far", "gate", "dial")


@dataclass(frozen=True)
class Puzzle:
    """One question about one system. True stands for yes, or for option A."""

    numbers: dict[str, int]
    switching: bool
    plans: tuple[tuple[str, list[int]], ...]
    """For each of A and B, the variable that it sets and its values over the next days."""
    gold: bool
    by_graph: bool | None
    """What the graph of all links that are ever active suggests. None where it leaves a tie."""

    @property
    def source(self) -> str:
        return "far" if self.numbers["asks_far"] else "near"

    @property
    def candidates(self) -> tuple[str, str]:
        return ("dial", "gate") if self.numbers["dial_first"] else ("gate", "dial")


def puzzles(kind: Kind, question: Question, seed: int) -> Iterator[tuple[Puzzle, Puzzle]]:
    """Without end: a control and its switching twin, which have the same answer. Each four are balanced."""
    for batch in count():
        rng = np.random.default_rng([seed % 2**64, crc32(f"{kind} {question}".encode()), batch])
        numbers = _draw(kind, question, rng)
        answer, nuisance, usable = _screen(kind, question, numbers)
        found = [np.flatnonzero(usable & (answer == a) & (nuisance == b)) for b in (1, 0) for a in (1, 0)]
        chosen = np.array(list(zip(*found, strict=False)), int).ravel()
        # A few at a time, since most designs need no more.
        for first in range(0, len(chosen), 8):
            rows = chosen[first : first + 8]
            twins = {name: values[rows] for name, values in numbers.items()}
            controls = _controls(question, twins, answer[rows])
            yield from zip(_solve(kind, question, controls), _solve(kind, question, twins), strict=True)


def feeds(n: Numbers, gate_high: Array, dial_high: Array) -> tuple[Array, Array, Array]:
    """Whether the outcome includes the near source and the far one, and the constant that it adds."""
    near = np.where(n["fixed"], n["wires_near"], gate_high == n["opens_high"])
    far = np.where(n["fixed"], 1 - n["wires_near"], dial_high == n["dial_opens_high"])
    raised = np.where(n["dial_offsets"], dial_high, gate_high)
    return near, far, np.where(raised, n["offset_high"], n["offset_low"])


def model(kind: Kind, n: Numbers) -> Model:
    """Step 0 is today."""

    def outcome(near: Array, far: Array, gate: Array, dial: Array) -> Array:
        with_near, with_far, offset = feeds(n, gate > n["limit"], dial > n["dial_limit"])
        return np.asarray(with_near * near + with_far * far + offset)

    gates: dict[Kind, Function] = {
        "load": lambda input, t: input + n["day"] + t,
        "store": lambda input, gate_prev: gate_prev + input - n["drain"],
        "echo": lambda input, input_prev: input + input_prev,
    }
    outside = {name: lambda value=n[name]: value for name in ("input", "dial", "near", "far")}
    return Model(
        {**outside, "gate": gates[kind], "outcome": outcome},
        initial={"gate": n["gate_before"], "input": n["input_before"]},
        # One low and one high value stand for all, whatever the limit.
        levels={"gate": (0, 99), "dial": (0, 99)},
        identify={(parent, "outcome"): "presence" for parent in _PARENTS},
    )


def _draw(kind: Kind, question: Question, rng: np.random.Generator) -> Numbers:
    ranges = {
        "day": (2, 6),
        "gate_before": (18, 24),
        "drain": (4, 6),
        "dial_limit": (3, 6),
        "wording": (0, 2**31),
    }
    ranges |= dict.fromkeys(
        ["input", "input_before", "dial", "near", "far", "offset_low", "offset_high"], (1, 9)
    )
    ranges |= dict.fromkeys(["opens_high", "dial_opens_high", "dial_offsets", "dial_first"], (0, 1))
    ranges |= {
        "asks_far": (0, int(question == "decider")),
        "fixed": (0, 0),
        "wires_near": (0, 0),
        "a_cuts": (0, 0),
    }
    n = {name: rng.integers(low, high, _BATCH, endpoint=True) for name, (low, high) in ranges.items()}
    middle = {"load": n["day"] + 6, "store": n["gate_before"], "echo": np.array(10)}[kind]
    n["limit"] = middle + rng.integers(-3, 3, _BATCH, endpoint=True)
    # The plans use the same values in another order, so their sizes give nothing away.
    first = rng.permuted(np.tile(np.arange(1, 10), (_BATCH, 1)), axis=1)[:, :DAYS]
    for plan, values in (("a", first), ("b", rng.permuted(first, axis=1))):
        n |= {f"{plan}{day}": values[:, day - 1] for day in range(1, DAYS + 1)}
    return n


def _screen(kind: Kind, question: Question, n: Numbers) -> tuple[Array, Array, Array]:
    """For each system: its answer, a cue that must not predict it, and whether it makes a fair question."""
    usable = n["offset_low"] != n["offset_high"]
    if question == "decider":
        return n["asks_far"] == n["dial_first"], n["dial_offsets"] == n["dial_first"], usable
    system = model(kind, n)
    a = _activity(system, n, "a")
    if question == "active":
        return a[:, 0], n["opens_high"], usable
    if question == "intervention":
        return a[:, 1], a[:, 0], usable & (n["a1"] != n["input"])
    safe_a, safe_b = (~days[:, 1:].any(axis=1) for days in (a, _activity(system, n, "b")))
    return np.asarray(safe_a), n["a1"] > n["b1"], usable & (safe_a != safe_b) & (n["a1"] != n["b1"])


def _controls(question: Question, n: Numbers, answer: Array) -> Numbers:
    """Fixed graphs with the same answers."""
    wiring = {
        "decider": {"wires_near": 1 - n["asks_far"], "dial_offsets": answer == n["dial_first"]},
        "policy": {"wires_near": np.ones_like(answer), "a_cuts": answer},
    }.get(question, {"wires_near": answer})
    return n | {
        name: values.astype(int) for name, values in {"fixed": np.ones_like(answer), **wiring}.items()
    }


def _activity(system: Model, n: Numbers, plan: str, target: str = "input") -> Array:
    """Whether the near link is active, by system and day, when `plan` sets `target` from tomorrow."""
    schedule = np.stack([n["input"], *(n[f"{plan}{day}"] for day in range(1, DAYS + 1))], axis=1)
    planned = system.do(**{target: lambda rollout, t: schedule[rollout, t]})
    run = planned.simulate(len(schedule), DAYS + 1)
    cause, effect = (system.nodes.index(name) for name in ("near", "outcome"))
    return np.stack(
        [planned.types(run.filter(t=day))[:, cause, effect] != 0 for day in range(DAYS + 1)], axis=1
    )


def _solve(kind: Kind, question: Question, n: Numbers) -> Iterator[Puzzle]:
    system, fixed = model(kind, n), bool(n["fixed"][0])
    size, outcome = len(n["fixed"]), system.nodes.index("outcome")
    corners = ({"near": np.full(size, 99), "far": 99, "gate": g, "dial": d} for g in (0, 99) for d in (0, 99))
    ever = np.any([system.types(corner)[:, :, outcome] for corner in corners], axis=0)
    cutting = fixed and question == "policy"
    if question != "decider":
        by_input = _activity(system, n, "a")
        by_a = (
            np.where(n["a_cuts"][:, None], _activity(system, n, "a", "outcome"), by_input)
            if cutting
            else by_input
        )
    for row in range(size):
        numbers = {name: int(values[row]) for name, values in n.items()}
        targets = [("input", "outcome")[cutting and numbers["a_cuts"] == side] for side in (1, 0)]
        plans = tuple(
            (t, [numbers[f"{p}{day}"] for day in range(1, DAYS + 1)])
            for t, p in zip(targets, "ab", strict=True)
        )
        puzzle = Puzzle(numbers, not fixed, plans, False, None)
        graph = {name for name in _PARENTS if ever[row, system.nodes.index(name)]}
        if question == "decider":
            one = model(kind, {name: values[row] for name, values in n.items()})
            grid = {"near": [numbers["near"]], "far": [numbers["far"]]}
            found = graph if fixed else meta_variables(one, grid=grid, edges=[(puzzle.source, "outcome")])
            gold, by_graph = (
                puzzle.candidates[0] in found,
                _only([name in graph for name in puzzle.candidates]),
            )
        elif question == "policy":
            gold = not by_a[row, 1:].any()
            by_graph = _only([target == "outcome" or "near" not in graph for target in targets])
        else:
            gold, by_graph = bool(by_a[row, int(question == "intervention")]), "near" in graph
        yield replace(puzzle, gold=gold, by_graph=by_graph)


def _only(fits: list[bool]) -> bool | None:
    """Whether A is the one option that fits."""
    return fits[0] if fits[0] != fits[1] else None
