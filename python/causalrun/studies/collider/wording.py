"""The sentences that every story shares. Any change to them makes new prompts, whose replies cost money."""

import re
from typing import Annotated, Literal, NamedTuple, TypeAlias

from pydantic import StringConstraints, ValidationInfo, field_validator

from causalrun.core.errors import suggest
from causalrun.core.settings import Settings
from causalrun.studies.collider.tasks import Graph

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


class _Sentence(NamedTuple):
    default: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


_SENTENCES = {
    "states": _Sentence("Some {cases} have {present}, while the rest have {absent}.", ("present", "absent")),
    "variables_heading": _Sentence("The variables:", ()),
    "links_heading": _Sentence("The causal links:", ()),
    "both": _Sentence("{one} and {other}", ("one", "other")),
    "base_rate": _Sentence("Of all {cases}, {percent} have {present}.", ("percent",), ("present",)),
    "leak": _Sentence(
        "When nothing described here brings it about, {percent} of {cases} still have {present}.",
        ("percent",),
        ("present",),
    ),
    "link": _Sentence("{Cause} {causes} {effect}.", ("cause", "effect"), ("causes",)),
    "strength": _Sentence(
        "This link takes effect in {percent} of the {cases} that have {cause}.",
        ("percent",),
        ("cause", "effect"),
    ),
    "independence": _Sentence("", (), ("first", "second", "middle")),
    "observation": _Sentence(
        "Now consider one particular {case}. You know that this {case} has {observed}.", ("observed",)
    ),
    "question": _Sentence(
        "How likely is it that this {case} has {asked}? "
        "Rate this on a scale from 0 (certainly not) to 100 (certainly).",
        ("asked",),
    ),
}
_SEPARATE_LINKS = "The two links work separately: whether one takes effect has no bearing on the other."
_INDEPENDENCE: dict[Graph, str] = {
    "collider": "Each of these two causes can bring about {middle} by itself; neither needs the other.",
    "fork": _SEPARATE_LINKS,
    "chain": _SEPARATE_LINKS,
}
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")

Template = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=5000)]


class Wording(Settings):
    """A story's own sentences. A placeholder with a capital first letter gives its words one too."""

    states: Template | None = None
    base_rate: Template | None = None
    leak: Template | None = None
    link: Template | None = None
    strength: Template | None = None
    independence: Template | None = None
    observation: Template | None = None
    question: Template | None = None
    variables_heading: Template | None = None
    links_heading: Template | None = None
    both: Template | None = None

    @field_validator("*")
    @classmethod
    def _placeholders(cls, template: str | None, info: ValidationInfo) -> str | None:
        if template is None:
            return None
        sentence = _SENTENCES[str(info.field_name)]
        known = (*sentence.required, *sentence.optional, "case", "cases")
        found = [name.lower() for name in _PLACEHOLDER.findall(template)]
        for name in found:
            if name not in known:
                raise ValueError(f"{{{name}}} is no placeholder of this sentence. {suggest(name, known)}")
        for name in sentence.required:
            if name not in found:
                raise ValueError(f"the sentence lacks {{{name}}}. Add it.")
        return template

    def say(self, key: str, graph: Graph, **words: str) -> str:
        def fill(placeholder: re.Match[str]) -> str:
            text = words[placeholder[1].lower()]
            return text[0].upper() + text[1:] if placeholder[1][0].isupper() else text

        return _PLACEHOLDER.sub(fill, getattr(self, key) or _SENTENCES[key].default or _INDEPENDENCE[graph])
