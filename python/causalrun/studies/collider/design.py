"""The collider study's keys in a config: a preset of 11 tasks on stories with three variables."""

from collections.abc import Iterator, Mapping
from typing import Literal, TypeAlias

from pydantic import Field

from causalrun.core.items import Item
from causalrun.core.settings import Location, Several
from causalrun.design.stories import Question, Story, StoryDesign, StoryEntry
from causalrun.design.stories.library import COLLIDERS
from causalrun.studies.collider.columns import FACTS
from causalrun.studies.collider.tasks import QUERIES, TASK_NAMES

TaskName: TypeAlias = Literal[TASK_NAMES]  # type: ignore[valid-type]

_OBSERVATION = "Now consider one particular {case}. You know that this {case} has {observed}."
_SEPARATE_CAUSES = "Each of these two causes can bring about {middle} by itself; neither needs the other."
_SEPARATE_LINKS = "The two links work separately: whether one takes effect has no bearing on the other."


class Design(StoryDesign):
    facts = FACTS
    own_factors = ("content", "load", "style")
    library = COLLIDERS

    stories: Several[StoryEntry] = Field(default=list(COLLIDERS[:3]))
    tasks: Several[TaskName] | None = None
    independence: bool = True
    published: Several[Location] | None = None
    """The authors' repository, or some of its prompt files, to send in place of our prompts."""

    def questions(self, story: Story, seed: int) -> list[Question]:
        assert story.shape
        graph, names = story.shape
        return [
            Question(
                query.key,
                query.about(names),
                {"graph": graph, "task": query.task.name, "queried": query.queried},
            )
            for query in QUERIES
            if not self.tasks or query.task.name in self.tasks
        ]

    def sentences(self, story: Story) -> Mapping[str, str]:
        assert story.shape
        independence = _SEPARATE_CAUSES if story.shape[0] == "collider" else _SEPARATE_LINKS
        return {
            "observation": _OBSERVATION,
            "independence": independence if self.independence else "",
            **dict.fromkeys(("roots", "enough", "either", "no_observation", "afterwards"), ""),
        }

    def items(self, seed: int) -> Iterator[Item]:
        if not self.published:
            return super().items(seed)
        from causalrun.studies.collider.replication import published_items

        return iter(published_items(self))

    def count(self) -> int:
        return sum(1 for _ in self.items(0)) if self.published else super().count()

    def _problems(self) -> Iterator[str]:
        if self.published:
            changed = self.model_dump(exclude_defaults=True).keys()
            for key in sorted(changed & {"stories", "distractor", "instructions", "independence"}):
                yield f"`published` prompts are sent word for word, so `{key}` has no effect. Remove it."
            return
        yield from super()._problems()
        for story in self.told:
            if not story.shape:
                yield (
                    f'story "{story.name}" is no collider, fork or chain of three variables and two '
                    "generating links. Use `study: network` for it."
                )
            if story.wording.get("independence") and not self.independence:
                yield f'story "{story.name}" words the independence sentence, which is off. Remove either.'
