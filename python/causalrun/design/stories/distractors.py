"""The irrelevant text of the overloaded conditions."""

from itertools import cycle
from random import Random
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from causalrun.core.settings import Count, Settings, Several
from causalrun.design.stories.library import built_in
from causalrun.design.stories.story import Story, Text

Place: TypeAlias = Literal["introduction", "descriptions", "mechanisms"]

_LOREM = (
    "lorem ipsum dolor sit amet consectetur adipiscing elit sed eiusmod tempor incididunt labore dolore "
    "magna aliqua enim minim veniam quis nostrud exercitation ullamco laboris nisi aliquip commodo consequat"
)


class Distractor(Settings):
    source: Literal["economy", "sociology", "weather", "lorem"] | None = None
    """By default, an unrelated built-in story for stories, and lorem ipsum for abstract content."""
    text: Several[Text] | None = None
    """The user's own passages, used in turn."""
    after: Several[Place] = ["descriptions", "mechanisms"]  # noqa: RUF012
    passages: Annotated[Count, Field(le=100)] = 1
    """How many go in at each point."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.text and self.source:
            raise ValueError("`text` replaces `source`. Keep one.")
        return self

    def room(self, story: Story) -> int:
        """How many passages one of its prompts takes."""
        return self.passages * sum(_slots(story)[place] for place in self.after)

    def fill(self, story: Story, polarity: str, seed: int, *, abstract: bool) -> dict[Place, list[str]]:
        """The text for each point at each place in one story variant's prompts."""
        source = self.source or ("lorem" if abstract else None)
        unrelated = "economy" if story.name == "weather" else "weather"
        donor = built_in(source if source and source != "lorem" else unrelated)
        donated = _passages(donor, polarity.ljust(3, "p")[:3])
        random = Random(f"{seed} {story.name} {polarity} lorem")
        own = cycle(self.text or ())
        filled = {}
        for place, slots in _slots(story).items():
            if place not in self.after:
                continue
            # The like part of the other story comes first, then the rest of it.
            rest = [text for other in donated if other != place for text in donated[other]]
            supply = own if self.text else cycle(donated[place] + rest)
            passages = [next(supply) for _ in range(slots * self.passages)]
            if source == "lorem" and not self.text:
                passages = [_lorem(len(passage), random) for passage in passages]
            filled[place] = [" ".join(passages[slot::slots]) for slot in range(slots)]
        return filled


def _slots(story: Story) -> dict[Place, int]:
    return {"introduction": 1, "descriptions": len(story.variables), "mechanisms": len(story.links)}


def _passages(story: Story, polarity: str) -> dict[Place, list[str]]:
    poles = story.poles(polarity)
    return {
        "introduction": [story.introduction],
        "descriptions": [variable.description or "" for variable in story.variables.values()],
        "mechanisms": [
            link.explanation((poles[link.cause], poles[link.effect])) or "" for link in story.links
        ],
    }


def _lorem(length: int, random: Random) -> str:
    words = " ".join(random.choices(_LOREM.split(), k=length // 4))
    return words[:length].rpartition(" ")[0].capitalize() + "."
