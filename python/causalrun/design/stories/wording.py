"""The sentences that every story shares. Any change to them makes new prompts, whose replies cost money."""

from collections.abc import Iterator, Mapping
from functools import cache
from re import Match
from typing import Annotated, Literal, NamedTuple, TypeAlias

from pydantic import StringConstraints

from causalrun.core.errors import suggest
from causalrun.design.templates import PLACEHOLDER

Style: TypeAlias = Literal["direct", "cot", "confidence"]

_TAGS = "<likelihood>NUMBER</likelihood><confidence>NUMBER</confidence>"
_CONFIDENCE = "how confident you are in that rating, from 0 (not at all) to 100 (completely)"
INSTRUCTIONS: dict[Style, str] = {
    "direct": "Reply with one number from 0 to 100 and nothing else.",
    "confidence": (
        f"Give your rating and {_CONFIDENCE}. Reply in exactly this form, with nothing else:\n"
        f"<response>{_TAGS}</response>"
    ),
    "cot": (
        f"Reason step by step first. Then give your rating and {_CONFIDENCE}. Reply in exactly this form:\n"
        f"<response><explanation>YOUR REASONING</explanation>{_TAGS}</response>"
    ),
}


class Sentence(NamedTuple):
    default: str
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()


_PICKED = "Now consider one {case}, picked at random."
_SCALE = "Rate this on a scale from 0 (certainly not) to 100 (certainly)."
SENTENCES = {
    # The variables and links.
    "variables_heading": Sentence("The variables:"),
    "states": Sentence("Some {cases} have {present}, while the rest have {absent}.", ("present", "absent")),
    "base_rate": Sentence("Of all {cases}, {percent} have {present}.", ("percent",), ("present",)),
    "leak": Sentence(
        "When nothing described here brings it about, {percent} of {cases} still have {present}.",
        ("percent",),
        ("present",),
    ),
    "links_heading": Sentence("The causal links:"),
    "link": Sentence("{Cause} {causes} {effect}.", ("cause", "effect"), ("causes",)),
    "prevention": Sentence("{Cause} {prevents} {effect}.", ("cause", "effect"), ("prevents",)),
    "strength": Sentence(
        "This link takes effect in {percent} of the {cases} that have {cause}.",
        ("percent",),
        ("cause", "effect"),
    ),
    # How they combine.
    "independence": Sentence(
        "The links work separately: whether one takes effect has no bearing on whether another does.",
        optional=("first", "second", "middle"),
    ),
    "roots": Sentence("{Roots} occur independently of each other.", ("roots",)),
    "enough": Sentence("{Causes} can each bring about {effect} on their own.", ("effect",), ("causes",)),
    "together": Sentence(
        "{Causes} bring about {effect} only together, when each of their links takes effect.",
        ("effect",),
        ("causes",),
    ),
    "override": Sentence(
        "When a link that prevents something takes effect, it always wins, whatever would have brought "
        "that thing about."
    ),
    "other_causes": Sentence(
        "Things not described here can also bring about {effects}. "
        "They act by chance, independently of each other and of everything described here.",
        optional=("effects",),
    ),
    "no_other_causes": Sentence("Nothing but these links can bring about {effects}.", optional=("effects",)),
    # The question.
    "observation": Sentence(
        f"{_PICKED} No one has intervened. You observe that this {{case}} has {{observed}}.", ("observed",)
    ),
    "no_observation": Sentence(f"{_PICKED} No one has intervened, and you have observed nothing."),
    "intervention": Sentence(
        f"{_PICKED} An experimenter intervenes so that this {{case}} has {{set}}, regardless of what would "
        "have happened otherwise. The experimenter changes nothing else directly, and any effects then "
        "take their course.",
        ("set",),
    ),
    "afterwards": Sentence("Afterwards, you observe that this {case} has {observed}.", ("observed",)),
    "supposition": Sentence(
        "Now imagine that an experimenter had intervened so that this same {case} had {supposed}, changing "
        "nothing else directly. Imagine too that all matters of chance, such as which links work in this "
        "{case}, had turned out just as they really did.",
        ("supposed",),
    ),
    "question": Sentence(f"How likely is it that this {{case}} has {{asked}}? {_SCALE}", ("asked",)),
    "counterfactual": Sentence(
        f"How likely is it that this {{case}} would then have had {{asked}}? {_SCALE}", ("asked",)
    ),
    # Lists.
    "both": Sentence("{one} and {other}", ("one", "other")),
    "either": Sentence("{one} or {other}", ("one", "other")),
}
PREVENTABLE_LEAK = (
    "When nothing described here brings it about or prevents it, {percent} of {cases} still have {present}."
)

Template = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=5000)]


def say(template: str, words: Mapping[str, str]) -> str:
    """A placeholder with a capital first letter gives its words one too."""

    def fill(placeholder: Match[str]) -> str:
        text = words.get(placeholder[1].lower(), placeholder[0])
        return text[:1].upper() + text[1:] if placeholder[1][0].isupper() else text

    return PLACEHOLDER.sub(fill, template)


def wording_problems(
    wording: Mapping[str, str | None], factors: Mapping[str, Mapping[str, str]], *, three: bool
) -> Iterator[str]:
    """Placeholders that are unknown or lacking, at any level of the user's factors.

    `three` tells whether the story is a collider, fork or chain, and so has a middle variable.
    """

    @cache
    def held(text: str) -> tuple[set[str], set[str]]:
        """The placeholders that a text holds at some level, and those that it holds at every level."""
        some: set[str] = set()
        every: set[str] = set()
        for name in PLACEHOLDER.findall(text):
            own = [({name.lower()}, {name.lower()})]
            inner = [held(level) for level in factors[name].values()] if name in factors else own
            some = some.union(*(found for found, _ in inner))
            every |= set.intersection(*(found for _, found in inner))
        return some, every

    for key, template in wording.items():
        sentence = SENTENCES[key]
        optional = sentence.optional if three or key != "independence" else ()
        known = (*sentence.required, *optional, "case", "cases")
        some, every = held(template or sentence.default)
        for name in sorted(some.difference(known)):
            remedy = suggest(name, [*known, *factors])
            yield f"wording.{key}: {{{name}}} is no placeholder of this sentence. {remedy}"
        for name in sentence.required:
            if name not in every:
                yield f"wording.{key}: the sentence lacks {{{name}}}. Add it."
