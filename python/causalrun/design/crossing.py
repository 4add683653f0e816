"""A design's items at every combination of the user's factors, as they are sent."""

from collections.abc import Iterator, Mapping
from itertools import product, zip_longest
from math import prod

from causalrun.core.codebook import TURN, TYPES, Codebook
from causalrun.core.errors import InputError
from causalrun.core.items import Fact, Item, level_suffix
from causalrun.design.base import DIRECT, PROMPT, Design
from causalrun.design.factors import combinations, level_texts
from causalrun.design.templates import PLACEHOLDER, fill_all, texts


def count(design: Design) -> int:
    return design.count() * prod(map(len, design.factors.values()))


def items(design: Design, seed: int) -> Iterator[Item]:
    for levels in combinations(design.factors):
        yield from _items_at(design, levels, seed)


def codebook(design: Design, seed: int = 0, turns: int = 1) -> Codebook:
    """Raises InputError for a factor that changes no prompt, or whose name is taken."""
    names = {kind: name for name, kind in TYPES.items()}
    for name in design.factors.keys() & design.columns().keys():
        raise InputError(f'factors.{name}: the items already have a column "{name}". Rename the factor.')
    columns = {**design.columns(), **dict.fromkeys(design.factors, str)}
    added: dict[str, list[Fact]] = {name: list(levels) for name, levels in design.factors.items()}
    if turns > 1:
        added[TURN] = list(range(turns))
    inert = {name: cells for name in design.factors if (cells := _inert_cells(design, name, seed))}
    return Codebook(
        columns={name: names[kind] for name, kind in columns.items()},
        factors={
            name: levels
            for name, levels in (design.own_levels() | added).items()
            if name not in design.sampled
        },
        sampled={name: added[name] for name in design.sampled},
        added=list(added),
        inert=inert,
        details=design.details(),
    )


def _items_at(design: Design, levels: Mapping[str, str], seed: int) -> Iterator[Item]:
    if levels:
        design = fill_all(design, level_texts(design.factors, levels))
    system, suffix = design.system or None, level_suffix(levels)
    closings = {} if design.has_closing else design.instructions
    before, _, after = (design.template or f"{{{PROMPT}}}").partition(f"{{{PROMPT}}}")
    if not (system or closings or before or after or levels):
        yield from design.items(seed)
        return
    for item in design.items(seed):
        closing = closings and closings.get(str(item.facts.get("style", DIRECT)))
        prompt = f"{before}{item.prompt}\n\n{closing}{after}" if closing else f"{before}{item.prompt}{after}"
        facts = {**item.facts, **levels} if levels else item.facts
        yield Item(item.id + suffix, prompt, facts, system or item.system, item.shared + len(before))


def _inert_cells(design: Design, name: str, seed: int) -> list[dict[str, Fact]]:
    """The combinations of the study's own factors in which the levels of `name` give equal prompts."""
    levels, own = design.factors[name], design.own_levels()
    unused = InputError(
        f"factors.{name}: changes no prompt. "
        f"Put {{{name}}} in `system`, `instructions`, `template` or a story, or remove the factor."
    )
    if not any(name in PLACEHOLDER.findall(text) for text in texts(design)):
        raise unused
    if len(levels) < 2:
        return []
    # Another factor's placeholder may stand in only some levels of this one, and the reverse.
    outer = {
        other: choices
        if any(f"{{{name}}}" in text for text in choices.values())
        else dict([next(iter(choices.items()))])
        for other, choices in design.factors.items()
        if other != name
    }
    inert = set(product(*own.values()))
    everywhere = True
    for rest in combinations(outer):
        first, second = (_items_at(design, rest | {name: level}, seed) for level in list(levels)[:2])
        for one, other in zip_longest(first, second):
            if not (one and other) or (one.system, one.prompt) != (other.system, other.prompt):
                everywhere = False
                inert.discard(tuple((one or other).facts.get(key) for key in own))
                if not inert:
                    return []
    if everywhere:
        raise unused
    return [dict(zip(own, cell, strict=True)) for cell in product(*own.values()) if cell in inert]
