"""A design's items. A prompt depends only on its own story, condition, query and the seed."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from causalrun.core.items import Fact, Item
from causalrun.studies.collider.design import Design
from causalrun.studies.collider.distractors import Place
from causalrun.studies.collider.library import abstract_twin
from causalrun.studies.collider.story import Story
from causalrun.studies.collider.tasks import Query
from causalrun.studies.collider.wording import INSTRUCTIONS


def count_items(design: Design) -> int:
    conditions = design.conditions
    variants = sum(len(design.variants(story)) for story in design.told)
    return (
        len(conditions.content)
        * len(conditions.load)
        * len(conditions.style)
        * variants
        * len(design.queries)
    )


def build_items(design: Design, seed: int) -> Iterator[Item]:
    conditions, queries, system = design.conditions, design.queries, design.system
    for content, story in product(conditions.content, design.told):
        abstract = content == "abstract"
        for polarity in design.variants(story):
            variant = (
                _Variant(abstract_twin(story, polarity, seed), "ppp")
                if abstract
                else _Variant(story, polarity)
            )
            domain = variant.story.name
            questions = [(query.task.name, query.queried, query.key, variant.ask(query)) for query in queries]
            for load in conditions.load:
                padding = (
                    {}
                    if load == "plain"
                    else design.distractor.fill(story, polarity, seed, abstract=abstract)
                )
                cover = variant.cover(padding, independence=design.independence)
                condition = f"{content}-{load}"
                for style in conditions.style:
                    name, closing = (
                        f"{condition}/{style}/{domain}/{polarity}/",
                        design.closing(INSTRUCTIONS[style], style),
                    )
                    facts: dict[str, Fact] = {
                        "condition": condition,
                        "content": content,
                        "load": load,
                        "style": style,
                        "graph": story.graph,
                        "domain": domain,
                        "polarity": polarity,
                        "participant": None,
                    }
                    for task, queried, key, question in questions:
                        asked = {**facts, "task": task, "queried": queried}
                        yield Item(name + key, f"{cover}{question}\n\n{closing}", asked, system, len(cover))


class _Variant:
    """A story in one polarity."""

    def __init__(self, story: Story, polarity: str) -> None:
        self.story = story
        self.poles = story.poles(polarity)
        self.present = {name: f"{pole} {name}" for name, pole in self.poles.items()}
        self.absent = {name: f"{variable.absent} {name}" for name, variable in story.variables.items()}

    def cover(self, padding: Mapping[Place, Sequence[str]], *, independence: bool) -> str:
        """All that comes before the observations."""

        def padded(place: Place, parts: list[str]) -> list[str]:
            return [_join(*pair) for pair in zip(parts, padding.get(place, [""] * len(parts)), strict=True)]

        middle, first, second = (self.present[name] for name in self.story.numbered)
        paragraphs = [
            padded("introduction", [self.story.introduction]),
            [self._say("variables_heading"), *padded("descriptions", list(self._descriptions()))],
            [self._say("links_heading"), *padded("mechanisms", list(self._links()))],
        ]
        if independence:
            paragraphs.append([self._say("independence", first=first, second=second, middle=middle)])
        return "".join("\n".join(lines) + "\n\n" for lines in paragraphs)

    def ask(self, query: Query) -> str:
        names = self.story.numbered
        states = [(self.present if on else self.absent)[names[at]] for at, on in query.observed.items()]
        observed = states[0] if len(states) == 1 else self._say("both", one=states[0], other=states[1])
        observation = self._say("observation", observed=observed)
        return f"{observation} {self._say('question', asked=self.present[names[query.target]])}"

    def _descriptions(self) -> Iterator[str]:
        effects = {link.effect for link in self.story.links}
        for name, variable in self.story.variables.items():
            present = self.present[name]
            yield _join(
                variable.description,
                self._say("states", present=present, absent=self.absent[name]),
                self._state("leak" if name in effects else "base_rate", variable.base_rate, present=present),
            )

    def _links(self) -> Iterator[str]:
        for link in self.story.links:
            ends = {"cause": self.present[link.cause], "effect": self.present[link.effect]}
            verb = "cause" if self.story.variables[link.cause].plural else "causes"
            yield _join(
                self._say("link", causes=verb, **ends),
                link.explanation((self.poles[link.cause], self.poles[link.effect])),
                self._state("strength", link.strength, **ends),
            )

    def _state(self, key: str, probability: float | None, **words: str) -> str | None:
        return None if probability is None else self._say(key, percent=f"{probability * 100:.10g}%", **words)

    def _say(self, key: str, **words: str) -> str:
        story = self.story
        return story.wording.say(key, story.graph, case=story.case, cases=story.cases, **words)


def _join(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))
