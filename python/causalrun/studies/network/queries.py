"""The key `queries`: a list of queries, or how many of each rung to choose."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Annotated, Any, Self, TypeAlias

from pydantic import Field, PlainSerializer, PlainValidator, TypeAdapter, model_validator

from causalrun.core.errors import InputError
from causalrun.core.settings import Settings, Several, Whole
from causalrun.design.stories import Story
from causalrun.networks import RUNGS, Network, Query
from causalrun.networks.selection import choose_queries

MAX_COUNT = 200

_Count = Annotated[Whole, Field(ge=0, le=MAX_COUNT)]


class Counts(Settings):
    see: _Count = 0
    do: _Count = 0
    imagine: _Count = 0

    @model_validator(mode="after")
    def _some(self) -> Self:
        if not self.see + self.do + self.imagine:
            raise ValueError("these counts give no queries. Raise one.")
        return self


_USUAL = Counts.model_construct(see=20, do=10, imagine=10)


def _read(given: Any) -> Counts | list[str]:
    if isinstance(given, dict | Counts):
        return Counts.model_validate(given)
    several = given if type(given) in (list, tuple) else [given]
    texts = [str(one) if isinstance(one, Query) else one for one in several]
    listed: list[str] = TypeAdapter(Several[str]).validate_python(texts)
    for text in listed:
        try:
            Query.parse(text)
        except InputError as error:
            # Inside [...], YAML cuts a text at each comma.
            cut = " Put each query in quotes." if text.count("(") != text.count(")") else ""
            raise ValueError(f"{error}{cut}") from None
    return listed


Queries: TypeAlias = Annotated[
    Counts | list[str],
    PlainValidator(_read),
    PlainSerializer(lambda given: given.model_dump() if isinstance(given, Counts) else given),
]


def queries_for(story: Story, given: Queries | None, seed: int) -> list[Query]:
    """The listed queries that are about a story's variables, or those chosen for it."""
    if isinstance(given, list):
        return [story.network.query(text) for text in given if not _unknown(text, story)]
    # The same queries serve whether or not other causes exist.
    certain = (
        frozenset(pair for pair in story.numbers(closed=closed).items() if pair[1] in (0, 1))
        for closed in (False, True)
    )
    chosen = _chosen(story.network, given or _USUAL, seed, *certain)
    found = Counter(query.rung for query in chosen)
    for rung in RUNGS if given else ():
        if found[rung] < getattr(given, rung):
            raise InputError(
                f'queries.{rung}: story "{story.name}" has only {found[rung]} such queries. '
                "Ask for fewer, and raise `repeats` for more replies."
            )
    return chosen


def listing_problems(listed: list[str], stories: Sequence[Story]) -> Iterator[str]:
    """Every query must reach a story, once, and every story must get a query."""
    for text in listed:
        nearest = min(stories, key=lambda story: len(_unknown(text, story)))
        try:
            nearest.network.query(text)
        except InputError as error:
            yield f'story "{nearest.name}": {error}'
            return
    for story in stories:
        asked = Counter(queries_for(story, listed, 0))
        if not asked:
            yield f'no query is about the variables of story "{story.name}". Add one, or remove it.'
        for query in (query for query, times in asked.items() if times > 1):
            yield f'the query "{query}" is listed twice. Remove one.'


def _unknown(text: str, story: Story) -> set[str]:
    query = Query.parse(text)
    named = [query.target, *dict(query.seen + query.done + query.supposed)]
    return set(map(str.casefold, named)).difference(map(str.casefold, story.variables))


@lru_cache(maxsize=1024)
def _chosen(
    network: Network, counts: Counts, seed: int, *numbers: frozenset[tuple[str, float]]
) -> list[Query]:
    return choose_queries(network, {rung: getattr(counts, rung) for rung in RUNGS}, seed, *map(dict, numbers))
