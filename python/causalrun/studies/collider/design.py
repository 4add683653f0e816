"""The collider study's keys in a config: what to ask."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator

from causalrun.core.errors import suggest
from causalrun.core.items import Item
from causalrun.core.settings import Location, Settings, Several
from causalrun.design import base
from causalrun.studies.collider.columns import FACTS
from causalrun.studies.collider.distractors import Distractor
from causalrun.studies.collider.library import BUILT_IN, built_in, read_story
from causalrun.studies.collider.story import Polarity, Story
from causalrun.studies.collider.tasks import QUERIES, Query
from causalrun.studies.collider.wording import Style

TaskName = Literal["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI"]


class Conditions(Settings):
    content: Several[Literal["story", "abstract"]] = ["story", "abstract"]  # noqa: RUF012
    load: Several[Literal["plain", "overloaded"]] = ["plain", "overloaded"]  # noqa: RUF012
    style: Several[Style] = ["direct", "cot"]  # noqa: RUF012


def _story(entry: object, info: ValidationInfo) -> Story | str:
    """A file is read at once, so that the run's record of its config holds the story itself."""
    if isinstance(entry, dict | Story):
        return Story.model_validate(entry)
    if not isinstance(entry, str | Path):
        raise ValueError(f"found {entry!r:.60}. Name a built-in story or a story file.")
    if entry in BUILT_IN:
        return str(entry)
    path: Path = (info.context or {}).get("folder", Path()) / Path(entry).expanduser()
    if not path.suffix and not path.is_file():
        raise ValueError(f'"{entry}" is neither a built-in story nor a file. {suggest(entry, BUILT_IN)}')
    return read_story(path)


StoryEntry = Annotated[
    Story | str,
    PlainValidator(_story),
    PlainSerializer(
        lambda entry: entry if isinstance(entry, str) else entry.model_dump(exclude_defaults=True)
    ),
]


class Design(base.Design):
    facts = FACTS
    own_factors = ("content", "load", "style")
    has_closing = True

    conditions: Conditions = Field(default_factory=Conditions)
    stories: Several[StoryEntry] = Field(default=list(BUILT_IN))
    polarities: Several[Polarity] | None = None
    tasks: Several[TaskName] | None = None
    distractor: Distractor = Field(default_factory=Distractor)
    independence: bool = True
    published: Several[Location] | None = None
    """The authors' repository, or some of its prompt files, to send in place of our prompts."""

    def items(self, seed: int) -> Iterator[Item]:
        from causalrun.studies.collider.prompts import build_items

        if not self.published:
            return build_items(self, seed)
        from causalrun.studies.collider.replication import published_items

        return iter(published_items(self))

    def count(self) -> int:
        from causalrun.studies.collider.prompts import count_items

        return super().count() if self.published else count_items(self)

    @property
    def told(self) -> list[Story]:
        return [built_in(entry) if isinstance(entry, str) else entry for entry in self.stories]

    @property
    def queries(self) -> list[Query]:
        return [query for query in QUERIES if not self.tasks or query.task.name in self.tasks]

    def variants(self, story: Story) -> list[str]:
        return [polarity for polarity in story.variants if not self.polarities or polarity in self.polarities]

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        if problems := list(self._against_published() if self.published else self._unused()):
            raise ValueError(" ".join(problems))
        return self

    def _against_published(self) -> Iterator[str]:
        changed = self.model_dump(exclude_defaults=True).keys()
        for key in sorted(changed & {"stories", "distractor", "instructions", "independence"}):
            yield f"`published` prompts are sent word for word, so `{key}` has no effect. Remove it."

    def _unused(self) -> Iterator[str]:
        stories = self.told
        names = [story.name for story in stories]
        twins = [f"abstract-{name}" for name in names]
        for name in sorted({name for name in names if names.count(name) > 1 or name in twins}):
            yield f'two stories would be called "{name}". Change the `name` of one.'
        for story in stories:
            if not self.variants(story):
                yield f'story "{story.name}" has none of the `polarities`. Add one of {story.variants}.'
            if story.wording.independence and not self.independence:
                yield f'story "{story.name}" words the independence sentence, which is off. Remove either.'
        for polarity in self.polarities or ():
            if not any(polarity in story.variants for story in stories):
                yield f"no story has the polarity {polarity}. Remove it from `polarities`."
        if self.distractor != Distractor() and "overloaded" not in self.conditions.load:
            yield "`distractor` reaches no prompt. Add overloaded to `conditions.load`."
        if self.distractor.source in names and "story" in self.conditions.content:
            yield f"`distractor.source` is {self.distractor.source}, a story of this run. Choose another."
