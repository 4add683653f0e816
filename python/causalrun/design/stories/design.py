"""What every study of ratings about a story shares. A prompt depends only on its own part of the design."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from causalrun.core.errors import InputError
from causalrun.core.items import Fact, Item
from causalrun.core.settings import Settings, Several
from causalrun.design.base import Design
from causalrun.design.stories.distractors import Distractor
from causalrun.design.stories.library import StoryEntry, abstract_name, abstract_twin, story_of
from causalrun.design.stories.prompts import Narrator, OtherCauses
from causalrun.design.stories.story import Polarity, Story
from causalrun.design.stories.wording import INSTRUCTIONS, Style, wording_problems
from causalrun.networks import Query


class Conditions(Settings):
    content: Several[Literal["story", "abstract"]] = ["story", "abstract"]  # noqa: RUF012
    load: Several[Literal["plain", "overloaded"]] = ["plain", "overloaded"]  # noqa: RUF012
    style: Several[Style] = ["direct", "cot"]  # noqa: RUF012


class Question(NamedTuple):
    key: str
    """The end of its item's id."""
    query: Query
    facts: dict[str, Fact]
    other_causes: OtherCauses = "unstated"


class StoryDesign(Design):
    """Stories, crossed with conditions. A subclass says which questions each story gets."""

    has_closing = True
    library: ClassVar[tuple[str, ...]]
    """The built-in stories that `all` stands for."""

    conditions: Conditions = Field(default_factory=Conditions)
    stories: Several[StoryEntry]
    polarities: Several[Polarity] | None = None
    distractor: Distractor = Field(default_factory=Distractor)

    @abstractmethod
    def questions(self, story: Story, seed: int) -> Sequence[Question]:
        """What is asked about a story, in each of its conditions and polarities."""

    def sentences(self, story: Story) -> Mapping[str, str]:
        """The study's own sentences in place of the standard ones. An empty one is left out."""
        return {}

    @property
    def told(self) -> list[Story]:
        return [story_of(entry) for entry in self.stories]

    def variants(self, story: Story) -> list[str]:
        return [polarity for polarity in story.variants if not self.polarities or polarity in self.polarities]

    def versions(self) -> tuple[str, ...]:
        """The facts that tell versions of one story apart, of which a person in a survey sees only one."""
        return ("polarity",) if any(len(self.variants(story)) > 1 for story in self.told) else ()

    def items(self, seed: int) -> Iterator[Item]:
        conditions = self.conditions
        for content, story in product(conditions.content, self.told):
            questions, abstract = self.questions(story, seed), content == "abstract"
            domain = abstract_name(story) if abstract else story.name
            for polarity in self.variants(story):
                told = (
                    (abstract_twin(story, polarity, seed), "p" * len(polarity))
                    if abstract
                    else (story, polarity)
                )
                narrator = Narrator(*told, list(story.variables), self.sentences(story))
                by_level: dict[OtherCauses, list[tuple[str, str, dict[str, Fact]]]] = {}
                for key, query, own, level in questions:
                    by_level.setdefault(level, []).append((key, narrator.ask(query), own))
                for load, (level, asked) in product(conditions.load, by_level.items()):
                    padded = load == "overloaded"
                    padding = self.distractor.fill(story, polarity, seed, abstract=abstract) if padded else {}
                    cover, condition = narrator.cover(padding, level), f"{content}-{load}"
                    for style in conditions.style:
                        name = f"{condition}/{style}/{domain}/{polarity}/"
                        closing = self.closing(INSTRUCTIONS[style], style)
                        facts: dict[str, Fact] = {
                            "condition": condition,
                            "content": content,
                            "load": load,
                            "style": style,
                            "domain": domain,
                            "polarity": polarity,
                            "participant": None,
                        }
                        for key, text, own in asked:
                            yield Item(
                                name + key, f"{cover}{text}\n\n{closing}", facts | own, None, len(cover)
                            )

    def count(self) -> int:
        total = 0
        for story in self.told:
            questions = self.questions(story, 0)
            total += len(self.variants(story)) * len(questions)
            if story.wording:
                self._check_all_said(story, questions)
        return total * len(self.conditions.content) * len(self.conditions.load) * len(self.conditions.style)

    def _check_all_said(self, story: Story, questions: Sequence[Question]) -> None:
        narrator = Narrator(story, story.variants[0], list(story.variables), self.sentences(story))
        for level in {question.other_causes for question in questions}:
            narrator.cover({}, level)
        for question in questions:
            narrator.ask(question.query)
        # These are needed or not by the luck of which queries are drawn.
        exempt = {"both", "either", "no_observation", "afterwards"} - self.sentences(story).keys()
        if unsaid := [
            key for key, text in story.wording.items() if text and key not in narrator.said | exempt
        ]:
            raise InputError(
                *(f'story "{story.name}": wording.{key} reaches no prompt. Remove it.' for key in unsaid)
            )

    @field_validator("stories", mode="before")
    @classmethod
    def _all_stories(cls, given: Any) -> Any:
        entries = given if isinstance(given, list | tuple) else [given]
        if "all" not in entries:
            return given
        return [name for entry in entries for name in (cls.library if entry == "all" else [entry])]

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        if problems := list(self._problems()):
            raise ValueError(" ".join(problems))
        return self

    def _problems(self) -> Iterator[str]:
        stories, distractor = self.told, self.distractor
        names = [story.name for story in stories]
        twins = [abstract_name(story) for story in stories]
        for name in sorted({name for name in names if names.count(name) > 1 or name in twins}):
            yield f'two stories would be called "{name}". Change the `name` of one.'
        for story in stories:
            if not self.variants(story):
                yield f'story "{story.name}" has none of the `polarities`. Add one of {story.variants}.'
            for problem in wording_problems(story.wording, self.factors, three=bool(story.shape)):
                yield f'story "{story.name}": {problem}'
        for polarity in self.polarities or ():
            if not any(polarity in story.variants for story in stories):
                yield f"no story has the polarity {polarity}. Remove it from `polarities`."
        if distractor != Distractor() and "overloaded" not in self.conditions.load:
            yield "`distractor` reaches no prompt. Add overloaded to `conditions.load`."
        if distractor.source in names and "story" in self.conditions.content:
            yield f"`distractor.source` is {distractor.source}, a story of this run. Choose another."
        if distractor.text and len(distractor.text) > (room := max(map(distractor.room, stories))):
            yield (
                f"a prompt has room for {room} of the {len(distractor.text)} passages in `distractor.text`. "
                "Raise `passages`, or add a place to `after`."
            )
