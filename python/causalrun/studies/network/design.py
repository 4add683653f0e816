"""The network study's keys in a config: any stories, and queries on all three rungs."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PlainSerializer, PlainValidator, TypeAdapter

from causalrun.core.errors import InputError
from causalrun.core.items import Fact
from causalrun.core.settings import Settings, Several, Whole
from causalrun.design import stories
from causalrun.design.stories import Question, Story, StoryDesign, StoryEntry, truths
from causalrun.design.stories.library import NETWORKS, abstract_name
from causalrun.design.stories.prompts import OtherCauses
from causalrun.design.stories.wording import Style
from causalrun.networks import FREE, RUNGS, Network, Query, Rung

MAX_COUNT = 200

_Count = Annotated[Whole, Field(ge=0, le=MAX_COUNT)]
_USUAL_COUNTS: dict[Rung, int] = {"see": 20, "do": 10, "imagine": 10}


class Conditions(stories.Conditions):
    content: Several[Literal["story", "abstract"]] = ["story"]  # noqa: RUF012
    load: Several[Literal["plain", "overloaded"]] = ["plain"]  # noqa: RUF012
    style: Several[Style] = ["direct"]  # noqa: RUF012
    other_causes: Several[OtherCauses] = ["some"]  # noqa: RUF012


class Counts(Settings):
    see: _Count = 0
    do: _Count = 0
    imagine: _Count = 0


def _queries(given: object) -> Counts | list[str]:
    if isinstance(given, dict | Counts):
        return Counts.model_validate(given)
    texts = (
        [str(one) if isinstance(one, Query) else one for one in given]
        if type(given) in (list, tuple)
        else given
    )  # type: ignore[attr-defined]
    listed: list[str] = TypeAdapter(Several[str]).validate_python(
        str(texts) if isinstance(texts, Query) else texts
    )
    for text in listed:
        try:
            Query.parse(text)
        except InputError as error:
            # Inside [...], YAML cuts a text at each comma.
            cut = " Put each query in quotes." if text.count("(") != text.count(")") else ""
            raise ValueError(f"{error}{cut}") from None
    return listed


Queries = Annotated[
    Counts | list[str],
    PlainValidator(_queries),
    PlainSerializer(lambda given: given.model_dump() if isinstance(given, Counts) else given),
]


class Design(StoryDesign):
    facts: ClassVar[dict[str, type]] = {
        **dict.fromkeys(("condition", "content", "load", "style", "other_causes", "graph", "numbers"), str),
        **dict.fromkeys(("domain", "polarity", "query", "rung", "participant"), str),
        "truth": float,
    }
    own_factors = ("content", "load", "style", "other_causes")
    library = NETWORKS

    conditions: Conditions = Field(default_factory=Conditions)
    stories: Several[StoryEntry] = Field(default=list(NETWORKS))
    queries: Queries | None = None
    """By default 20 about seeing, 10 about doing and 10 about imagining, or as many as a story has."""

    def asked(self, story: Story, seed: int) -> list[Query]:
        """The queries put to a story."""
        if isinstance(self.queries, list):
            return [story.network.query(text) for text in self.queries if _suits(text, story.network)]
        counts = dict(self.queries or _USUAL_COUNTS)
        # The same queries serve whether or not other causes exist.
        certain = {name: value for name, value in story.numbers(closed=True).items() if value in (0, 1)}
        chosen = _chosen(story.network, tuple(counts.items()), seed, tuple(certain.items()))
        found = Counter(query.rung for query in chosen)
        for rung in RUNGS if self.queries else ():
            if found[rung] < counts[rung]:
                raise InputError(
                    f'queries.{rung}: story "{story.name}" has only {found[rung]} such queries. '
                    "Ask for fewer, and raise `repeats` for more replies."
                )
        return chosen

    def questions(self, story: Story, seed: int) -> list[Question]:
        queries, questions = self.asked(story, seed), []
        for level in self.conditions.other_causes:
            numbers = story.numbers(closed=level == "none")
            try:
                answers = truths(story.network, numbers, queries)
            except InputError as error:
                reason = " when there are no other causes" if level == "none" else ""
                raise InputError(f'story "{story.name}"{reason}: {error}') from None
            facts: dict[str, Fact] = {
                "other_causes": level,
                "graph": str(story.network),
                "numbers": json.dumps(numbers, ensure_ascii=False) if numbers else None,
            }
            for query, truth in zip(queries, answers, strict=True):
                own: dict[str, Fact] = {"query": str(query), "rung": query.rung, "truth": truth}
                questions.append(Question(f"{level}/{query}", query, facts | own, level))
        return questions

    def details(self) -> dict[str, Any]:
        return {
            "stories": {
                story.name if content == "story" else abstract_name(story): {
                    "network": str(story.network),
                    "numbers": story.numbers(),
                }
                for content in self.conditions.content
                for story in self.told
            }
        }

    def cautions(self, seed: int) -> Iterator[str]:
        for story in self.told:
            network, queries, numbers = story.network, self.asked(story, seed), story.numbers()
            for model in ("noisy-or", FREE):
                if names := network.unidentified(queries, model):
                    yield (
                        f'story "{story.name}": the queries cannot identify {", ".join(names)} in the model '
                        f"{model}. Add queries if you need these values."
                    )
            if (
                numbers
                and "none" not in self.conditions.other_causes
                and (unscored := truths(network, numbers, queries).count(None))
            ):
                unstated = ", ".join(name for name in network.parameters(FREE) if name not in numbers)
                yield (
                    f'story "{story.name}": {unscored} of its {len(queries)} queries have no `truth`, '
                    f"since it does not state {unstated}."
                )

    def _problems(self) -> Iterator[str]:
        yield from super()._problems()
        told = self.told
        if len(self.conditions.other_causes) > 1:
            for story in told:
                if not any(map(story.generators, story.variables)):
                    yield f'story "{story.name}" has no generating link, so `other_causes` changes nothing.'
        if not isinstance(self.queries, list):
            return
        for text in self.queries:
            if not any(_suits(text, story.network) for story in told):
                nearest = max(told, key=lambda story: len(_mentioned(text) & _known(story.network)))
                try:
                    nearest.network.query(text)
                except InputError as error:
                    yield f'story "{nearest.name}": {error}'
                    return
        for story in told:
            asked = Counter(self.asked(story, 0))
            if not asked:
                yield f'no query is about the variables of story "{story.name}". Add one, or remove it.'
            yield from (
                f'the query "{query}" is listed twice. Remove one.' for query in asked if asked[query] > 1
            )


def _suits(text: str, network: Network) -> bool:
    return _mentioned(text) <= _known(network)


def _mentioned(text: str) -> set[str]:
    query = Query.parse(text)
    return {
        query.target.casefold(),
        *(name.casefold() for name, _ in query.seen + query.done + query.supposed),
    }


def _known(network: Network) -> set[str]:
    return {name.casefold() for name in network.variables}


@lru_cache(maxsize=1024)
def _chosen(
    network: Network, counts: tuple[tuple[Rung, int], ...], seed: int, numbers: tuple[tuple[str, float], ...]
) -> list[Query]:
    from causalrun.networks.selection import choose_queries

    return choose_queries(network, dict(counts), seed, dict(numbers))
