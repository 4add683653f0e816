"""The user's factors: named levels, each with the text that stands in for `{NAME}`."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field

from causalrun.core.errors import InputError, suggest
from causalrun.core.labels import printable
from causalrun.core.settings import as_text
from causalrun.design.templates import MAX_TEXT, PLACEHOLDER, fill

MAX_FACTORS = 20
MAX_LEVELS = 1_000

COMMON_COLUMNS = {
    *("agent", "family", "simulated", "effort", "temperature", "top_p", "item", "repeat", "status"),
    *("judgment", "excerpt", "served_model", "input_tokens", "output_tokens", "thinking_tokens", "cost"),
    *("asked_again", "configured_agent", "served_host", "refusal", "turn", "clarified", "option_mass"),
    *("source", "prompt", "system_prompt", "reply", "thinking", "clarification"),
}
"""The columns that the judgments of any study can have."""
_RESULT_COLUMNS = {"cell", "measure", "unit", "value", "factor", "baseline", "difference", "p", "note"}


def _named_levels(levels: object) -> object:
    """In a list, each level is named by its own text."""
    pairs = levels.items() if isinstance(levels, dict) else None
    if isinstance(levels, list | tuple) and not any(isinstance(level, dict | list) for level in levels):
        pairs = [(printable(as_text(level)).strip() or "none", level) for level in levels]  # type: ignore[assignment]
    if pairs is None:
        raise ValueError("give its levels, as in `{short: Be brief., long: Take your time.}`.")
    named: dict[object, object] = {}
    for name, text in pairs:
        name, text = as_text(name), as_text(text)
        if not isinstance(name, str) or not name or name != printable(name).strip():
            raise ValueError(f"{name!r} cannot name a level. Use a word or a few, on one line.")
        if name in named or text in named.values():
            raise ValueError(f'level "{name:.60}" repeats an earlier one. Reword or remove it.')
        # Inside `{...}`, YAML ends a text at a comma and takes the rest for a level with no text.
        if isinstance(levels, dict) and levels.get(name, "") is None and " " in name:
            raise ValueError(f'level "{name:.60}" has no text. Put a text that holds a comma in quotes.')
        named[name] = text
    return named


def _word(name: str) -> str:
    if not re.fullmatch(r"[^\W\d_][\w-]{0,59}", name):
        raise ValueError("a factor's name is one word that starts with a letter. Rename it.")
    return name


Levels: TypeAlias = Annotated[
    dict[str, Annotated[str, Field(max_length=MAX_TEXT)]],
    Field(min_length=1, max_length=MAX_LEVELS),
    BeforeValidator(_named_levels),
]
Factors: TypeAlias = Annotated[
    dict[Annotated[str, AfterValidator(_word)], Levels], Field(max_length=MAX_FACTORS)
]


def factor_problems(factors: Factors, sampled: list[str]) -> Iterator[str]:
    for name in factors:
        if name in COMMON_COLUMNS or name in _RESULT_COLUMNS:
            yield f'the results already have a column "{name}". Give the factor another name.'
    for name in sampled:
        if name not in factors:
            remedy = suggest(name, factors) if factors else "Define it under `factors`."
            yield f'`sampled` lists "{name}", which is not one of your own factors. {remedy}'
        elif len(factors[name]) < 2:
            yield f'the sampled factor "{name}" has one level, which shows no variation. Add more.'
    try:
        _inner_first(factors)
    except CycleError as error:
        circle = " and ".join(dict.fromkeys(error.args[1]))
        yield f"the levels of {circle} hold their own placeholder. Remove it."


def misspelt(factors: Factors, texts: list[str | None]) -> Iterator[str]:
    """Other braces stay text, unless they all but name a factor."""
    names = {name.lower(): name for name in factors}
    for found in dict.fromkeys(found for text in texts for found in PLACEHOLDER.findall(text or "")):
        if found not in factors and (near := get_close_matches(found.strip().lower(), names, 1, 0.8)):
            yield f"{{{found}}} is not a factor. Did you mean {{{names[near[0]]}}}?"


def combinations(factors: Factors) -> Iterator[dict[str, str]]:
    """Each way to take one level of every factor."""
    return (dict(zip(factors, levels, strict=True)) for levels in product(*factors.values()))


def level_texts(factors: Factors, levels: Mapping[str, str]) -> dict[str, str]:
    """The text of each factor at these levels. One level's text may hold another factor's placeholder."""
    filled: dict[str, str] = {}
    for name in _inner_first(factors):
        text = factors[name][levels[name]]
        if len(text) + sum(len(filled.get(inner, "")) for inner in PLACEHOLDER.findall(text)) > MAX_TEXT:
            raise InputError(f"factors.{name}: longer than the limit of {MAX_TEXT:,} characters. Shorten it.")
        filled[name] = fill(text, filled)
    return filled


def _inner_first(factors: Factors) -> list[str]:
    inner = {
        name: {found for text in levels.values() for found in PLACEHOLDER.findall(text) if found in factors}
        for name, levels in factors.items()
    }
    return list(TopologicalSorter(inner).static_order())
