"""The network study's keys in a config: any stories, and queries on all three rungs."""

import json
from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from pydantic import Field

from causalrun.core.errors import InputError
from causalrun.core.items import Fact
from causalrun.core.settings import Several
from causalrun.design import stories
from causalrun.design.stories import Question, Story, StoryDesign, StoryEntry, truths
from causalrun.design.stories.library import NETWORKS, abstract_name
from causalrun.design.stories.prompts import OtherCauses
from causalrun.design.stories.wording import Style
from causalrun.networks import FREE
from causalrun.studies.network.queries import Queries, listing_problems, queries_for


class Conditions(stories.Conditions):
    content: Several[Literal["story", "abstract"]] = ["story"]  # noqa: RUF012
    load: Several[Literal["plain", "overloaded"]] = ["plain"]  # noqa: RUF012
    style: Several[Style] = ["direct"]  # noqa: RUF012
    other_causes: Several[OtherCauses] = ["some"]  # noqa: RUF012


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

    def questions(self, story: Story, seed: int) -> list[Question]:
        queries, questions = queries_for(story, self.queries, seed), []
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
            network, queries, numbers = story.network, queries_for(story, self.queries, seed), story.numbers()
            for model in ("noisy-or", FREE):
                if names := network.unidentified(queries, model):
                    yield (
                        f'story "{story.name}": the queries cannot identify {", ".join(names)} in the model '
                        f"{model}. Add queries if you need these values."
                    )
            if not numbers or self.conditions.other_causes == ["none"]:
                continue
            if unscored := truths(network, numbers, queries).count(None):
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
        if isinstance(self.queries, list):
            yield from listing_problems(self.queries, told)
