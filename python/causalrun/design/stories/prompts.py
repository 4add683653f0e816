"""A story and its queries in words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, TypeAlias

from causalrun.design.stories.distractors import Place
from causalrun.design.stories.story import Story
from causalrun.design.stories.wording import PREVENTABLE_LEAK, SENTENCES, say
from causalrun.networks.query import Query, States

OtherCauses: TypeAlias = Literal["some", "none", "unstated"]


class Narrator:
    """Tells a story in one polarity.

    Parameters
    ----------
    names
        What queries call the story's variables, in order. An abstract twin goes by those of its original.
    sentences
        A study's own sentences in place of the standard ones. An empty one is left out.
    """

    def __init__(
        self, story: Story, polarity: str, names: Sequence[str], sentences: Mapping[str, str]
    ) -> None:
        self._story, self._sentences = story, sentences
        self._own = dict(zip(names, story.variables, strict=True))
        self._poles = story.poles(polarity)
        self._present = {name: f"{pole} {name}" for name, pole in self._poles.items()}
        self._absent = {name: f"{variable.absent} {name}" for name, variable in story.variables.items()}
        self.said: set[str] = set()
        """The keys of the sentences used so far."""

    def cover(self, padding: Mapping[Place, Sequence[str]], other_causes: OtherCauses) -> str:
        """All that comes before the question."""

        def padded(place: Place, parts: list[str]) -> list[str]:
            return [_join(*pair) for pair in zip(parts, padding.get(place, [""] * len(parts)), strict=True)]

        descriptions = list(self._descriptions(closed=other_causes == "none"))
        paragraphs = [
            padded("introduction", [self._story.introduction]),
            [self._say("variables_heading"), *padded("descriptions", descriptions)],
            [self._say("links_heading"), *padded("mechanisms", list(self._links()))],
            [_join(*self._rules(), *self._other_causes(other_causes))],
        ]
        return "".join("\n".join(lines) + "\n\n" for lines in paragraphs if any(lines))

    def ask(self, query: Query) -> str:
        seen = self._states(query.seen)
        if query.done:
            parts = [self._say("intervention", set=self._states(query.done))]
            parts += [self._say("afterwards", observed=seen)] if seen else []
        else:
            parts = [self._say("observation", observed=seen) if seen else self._say("no_observation")]
        if query.supposed:
            parts.append(self._say("supposition", supposed=self._states(query.supposed)))
        asked = self._states(((query.target, query.state),))
        return _join(*parts, self._say("counterfactual" if query.supposed else "question", asked=asked))

    def _descriptions(self, *, closed: bool) -> Iterator[str]:
        story = self._story
        for name, variable in story.variables.items():
            present, causes, generators = (
                self._present[name],
                story.network.parents(name),
                story.generators(name),
            )
            rate = None if closed and generators else variable.base_rate
            default = PREVENTABLE_LEAK if len(generators) < len(causes) else None
            yield _join(
                variable.description,
                self._say("states", present=present, absent=self._absent[name]),
                self._state("leak" if causes else "base_rate", rate, default, present=present),
            )

    def _links(self) -> Iterator[str]:
        story = self._story
        for link in story.links:
            ends = {"cause": self._present[link.cause], "effect": self._present[link.effect]}
            s = "" if story.variables[link.cause].plural else "s"
            verb = f"help{s} to cause" if link.effect in story.network.combine_all else f"cause{s}"
            key = "prevention" if link.kind == "prevents" else "link"
            yield _join(
                self._say(key, None, causes=verb, prevents=f"prevent{s}", **ends),
                link.explanation((self._poles[link.cause], self._poles[link.effect])),
                self._state("strength", link.strength, None, **ends),
            )

    def _rules(self) -> Iterator[str]:
        """What a reader needs to know, besides the numbers, for a query to have one right answer."""
        story, network, present = self._story, self._story.network, self._present
        if len(story.links) > 1:
            names = story.shape[1] if story.shape else ()
            roles = dict(zip(("middle", "first", "second"), map(present.__getitem__, names), strict=False))
            yield self._say("independence", None, **roles)
        if len(roots := [present[name] for name in present if not network.parents(name)]) > 1:
            yield self._say("roots", roots=self._list(roots))
        for name in present:
            if len(causes := [present[cause] for cause in story.generators(name)]) > 1:
                key = "together" if name in network.combine_all else "enough"
                yield self._say(key, effect=present[name], causes=self._list(causes))
        if any(link.prevents for link in network.links):
            yield self._say("override")

    def _other_causes(self, level: OtherCauses) -> Iterator[str]:
        story, present = self._story, self._present
        effects = [name for name in present if story.generators(name)] if level != "unstated" else []
        leaky = [name for name in effects if level == "some" and story.variables[name].base_rate != 0]
        if leaky:
            yield self._say("other_causes", effects=self._list([present[name] for name in leaky], "either"))
        if closed := [present[name] for name in effects if name not in leaky]:
            yield self._say("no_other_causes", effects=self._list(closed, "either"))

    def _states(self, pairs: States) -> str:
        return self._list([(self._present if on else self._absent)[self._own[name]] for name, on in pairs])

    def _list(self, words: Sequence[str], key: str = "both") -> str:
        return (
            self._say(key, one=", ".join(words[:-1]), other=words[-1]) if len(words) > 1 else "".join(words)
        )

    def _state(self, key: str, probability: float | None, default: str | None, **words: str) -> str | None:
        if probability is None:
            return None
        return self._say(key, default, percent=f"{probability * 100:.10g}%", **words)

    def _say(self, key: str, default: str | None = None, **words: str) -> str:
        story, standard = self._story, self._sentences.get(key, default or SENTENCES[key].default)
        if not standard:
            return ""
        self.said.add(key)
        return say(story.wording.get(key) or standard, {"case": story.case, "cases": story.cases, **words})


def _join(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))
