"""A config's items as people read them: a story, and a question without the instructions for a model."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from causalrun.answers.base import Facts
from causalrun.config.plan import Plan
from causalrun.config.survey import SurveySettings
from causalrun.core.errors import InputError, suggest
from causalrun.core.items import Fact, Item
from causalrun.core.settings import as_text
from causalrun.design import crossing
from causalrun.design.base import DIRECT
from causalrun.design.templates import PLACEHOLDER, texts
from causalrun.surveys.controls import Control, control_of

log = logging.getLogger(__name__)

MAX_ITEMS = 50_000
STYLE = "style"
_STORY_LENGTH = 200
"""A shared text that is never this long gets no page of its own, and stands above each question."""

_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?![\s]|$))*[.!?]*[^\S\n]*\n?")
# Any other word, such as a unit, a condition or another scale, may matter to people, and keeps its sentence.
_FOR_MODELS = re.compile(
    r"(?i)a:|<response>.*|(?:please |then |now |let's )?"
    r"(?:reply|respond|answer|output|return|give|provide|write|end|format|put|think|reason|explain|be"
    r"|do not|don't|you are(?= an? (?:helpful|ai|large) ))"
    r"(?:[^\w?]+(?:0|100|an?|the|this|your|with|without|in|as|and|or|to|by|from|between|of|on|no|any|only|just"
    r"|exactly|nothing|else|one|single|whole|words?|numbers?|integer|letter|line|option|yes|true|false|b|json"
    r"|xml|tags?|following|form|format|final|answer|reply|response|rating|step|first|carefully|reasoning|explain"
    r"|explanations?|include|additional|text|brief|concise|helpful|ai|assistant|large|language|model)\b)*[^\w?]*"
)


@dataclass(frozen=True)
class Question:
    """An item, or an attention check."""

    id: str
    story: str
    text: str
    control: Control
    facts: Facts
    passes: Callable[[Fact], bool] | None = None
    """For a check, whether a judgment is right."""


def worded(plan: Plan, settings: SurveySettings) -> list[Question]:
    """Raises InputError for a factor that would not reach people, and for a setting with no effect."""
    editor = _Editor(plan, settings)
    questions = [editor.question(item) for item in _chosen(plan, settings)]
    if unused := [old for old in settings.reword if old not in editor.reworded]:
        raise InputError(
            *(
                f'survey.reword: no prompt has "{old:.80}". Copy it from `causalrun prompts`.'
                for old in unused
            )
        )
    if editor.left_out:
        shown = ", ".join(f'"{sentence:.100}"' for sentence in list(editor.left_out)[:5])
        log.warning("People do not get %s. To keep such a sentence, list it under survey.reword.", shown)
    _check_reach(questions, plan.codebook.levels)
    if max(len(question.story) for question in questions) >= _STORY_LENGTH:
        return questions
    return [replace(one, story="", text=f"{one.story}\n\n{one.text}".strip()) for one in questions]


def _chosen(plan: Plan, settings: SurveySettings) -> Iterator[Item]:
    """The items of one style, since styles differ in the reply's format, with no closing of the study's."""
    design, only = plan.design, dict(settings.only)
    styles = [str(style) for style in design.own_levels().get(STYLE, [DIRECT])]
    if len(styles) > 1:
        only.setdefault(STYLE, [DIRECT if DIRECT in styles else styles[0]])
    design = design.model_copy(update={"instructions": dict.fromkeys(styles, "") | design.instructions})
    met: dict[str, dict[str, None]] = {name: {} for name in only}
    count = 0
    for item in crossing.items(design, plan.run.seed):
        values = {name: str(as_text(item.facts.get(name))) for name in only}
        for name, value in values.items():
            met[name][value] = None
        if all(values[name] in only[name] for name in only):
            if (count := count + 1) > MAX_ITEMS:
                raise InputError(f"survey: more than the limit of {MAX_ITEMS:,} items. Add `only`.")
            yield item
    for name, found in met.items():
        for value in set(only[name]) - found.keys():
            raise InputError(f'survey.only.{name}: no item has "{value}". {suggest(value, list(found)[:30])}')
    if not count:
        raise InputError("survey.only: no item has all these values together. Widen it.")


class _Editor:
    def __init__(self, plan: Plan, settings: SurveySettings) -> None:
        self.reworded: set[str] = set()
        self.left_out: dict[str, None] = {}
        self._reader, self._new = plan.reader, settings.reword
        self._old = _any_of(settings.reword)
        levels = (text for factor in plan.design.factors.values() for text in factor.values())
        pieces = (piece for text in (*levels, *self._new) for piece in PLACEHOLDER.split(text)[::2])
        kept = (part.strip() for piece in pieces for part in _SENTENCE.findall(piece))
        self._kept = _any_of((part for part in kept if re.search(r"\w", part)), whole_words=True)
        design = plan.design
        around = texts([design.system, design.instructions, design.template])
        self._around = {part.strip() for text in around for part in _SENTENCE.findall(text)}
        self._shared = cache(self._edited)

    def question(self, item: Item) -> Question:
        cut = item.prompt.rfind("\n\n", 0, item.shared) + 1
        if item.shared - cut >= _STORY_LENGTH:  # The story and the question are one paragraph.
            cut = max(item.prompt.rfind(end, 0, item.shared) + 1 for end in (". ", "\n"))
        system, shared = item.system or "", item.prompt[:cut]
        story = f"{self._shared(system, 0)}\n\n{self._shared(shared, len(shared))}".strip()
        asked = item.prompt[cut:]
        text = self._edited(asked, asked.rfind("?") + 1 or len(asked))
        control = control_of(self._reader, item.facts, asked)
        buttons = {self._reword(label): judgment for label, judgment in control.buttons.items()}
        if len(buttons) < len(control.buttons):
            raise InputError(f"survey.reword: two buttons of {item.id} would read the same. Word them apart.")
        if control.buttons or any(control.ends):
            control = replace(
                control, buttons=buttons, ends=(self._reword(control.ends[0]), self._reword(control.ends[1]))
            )
        return Question(item.id, story, text, control, item.facts)

    def _edited(self, text: str, start: int) -> str:
        """Before `start` stands the study's own story or question, which is no instruction."""
        kept = []
        for sentence in _SENTENCE.finditer(text):
            words = sentence[0].strip()
            outside = words in self._around or sentence.start() >= start
            if outside and _FOR_MODELS.fullmatch(words) and not self._kept.search(words):
                self.left_out[words] = None
                kept.append("\n" * sentence[0].endswith("\n"))
            else:
                kept.append(sentence[0])
        return re.sub(r"\n{3,}", "\n\n", self._reword("".join(kept))).strip()

    def _reword(self, text: str) -> str:
        self.reworded.update(self._old.findall(text))
        return self._old.sub(lambda found: self._new[found[0]], text)


def _any_of(choices: Iterable[str], *, whole_words: bool = False) -> re.Pattern[str]:
    pattern = "|".join(map(re.escape, sorted(set(choices), key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<!\w)(?:{pattern})(?!\w)" if whole_words else pattern)


def _check_reach(questions: list[Question], factors: Iterable[str]) -> None:
    for name in factors:
        read: dict[Fact, set[tuple[str, ...]]] = defaultdict(set)
        for one in questions:
            read[one.facts.get(name)].add((one.story, " ".join(one.text.split()), *one.control.buttons))
        first: dict[frozenset[tuple[str, ...]], Fact] = {}
        for level, pages in read.items():
            if (same := first.setdefault(frozenset(pages), level)) != level:
                raise InputError(
                    f"survey: people would read the same at the levels {same} and {level} of {name}. "
                    f"Word them apart, or give people one level with `only: {{{name}: {same}}}`."
                )
