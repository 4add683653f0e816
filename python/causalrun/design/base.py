"""The part of a config that says what to ask. Every study's design extends it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from causalrun.core.items import Fact, Item
from causalrun.core.settings import Settings, Several
from causalrun.design.factors import Factors, factor_problems, misspelt
from causalrun.design.templates import MAX_TEXT

PROMPT = "prompt"
DIRECT = "direct"
"""The style of a study that has only one."""

Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT)]


class Design(Settings, ABC):
    """What a study asks. Its fields are the study's top-level keys in a config.

    A subclass adds its own keys, names the columns of its items in `facts`, and yields them from `items`.
    The user's `factors`, `system`, `instructions` and `template` are then applied for it.

    Examples
    --------
    >>> import causalrun
    >>> class Sums(causalrun.Design):
    ...     facts = {"gold": int}
    ...     largest: int = 3
    ...     def items(self, seed):
    ...         for n in range(1, self.largest + 1):
    ...             yield causalrun.Item(f"sum/{n}", f"What is {n} + {n}?", {"gold": 2 * n})
    >>> Sums(largest=5).count()
    5
    """

    facts: ClassVar[Mapping[str, type]] = {}
    """The keys of each item's facts, and whether they hold str, int, float or bool."""
    own_factors: ClassVar[tuple[str, ...]] = ()
    """The facts that `items` crosses by itself. Each has a key with its levels, here or in `conditions`."""
    has_closing: ClassVar[bool] = False
    """Whether `items` ends its prompts with `closing`. If not, `instructions` are added after them."""

    factors: Factors = Field(default_factory=dict)
    sampled: Several[str] = Field(default_factory=list)
    system: Text | None = None
    instructions: dict[str, Text] = Field(default_factory=dict)
    """The closing paragraph, by style."""
    template: Text | None = None
    """Text around `{prompt}`."""

    @abstractmethod
    def items(self, seed: int) -> Iterator[Item]:
        """Every item, lazily, with those that share a prefix next to each other."""

    def count(self) -> int:
        """How many items there are. Raises InputError if the design cannot work."""
        return sum(1 for _ in self.items(0))

    def columns(self) -> Mapping[str, type]:
        """`facts`, for a design whose columns depend on its settings."""
        return self.facts

    def details(self) -> dict[str, Any]:
        """What the reader and the analyses need to know of this design, as JSON."""
        return {}

    def cautions(self, seed: int) -> Iterator[str]:
        """What the user should know before anything is sent."""
        return iter(())

    def versions(self) -> tuple[str, ...]:
        """The facts that set apart versions of one story or question. In a survey, a person gets only one."""
        return ()

    def closing(self, default: str, style: str = DIRECT) -> str:
        """The user's `instructions` for a style, or else the study's own."""
        return self.instructions.get(style, default)

    def own_levels(self) -> dict[str, list[Fact]]:
        return {name: list(getattr(getattr(self, "conditions", self), name)) for name in self.own_factors}

    @model_validator(mode="before")
    @classmethod
    def _shorthands(cls, data: Any) -> Any:
        """One text closes the only style, or else the direct one. Own factors may stand under `factors`."""
        if not isinstance(data, dict):
            return data
        data = dict(data)
        if isinstance(data.get("instructions"), str):
            conditions = data.get("conditions")
            style = conditions.get("style") if isinstance(conditions, dict) else None
            style = style[0] if isinstance(style, list) and len(style) == 1 else style
            data["instructions"] = {style if isinstance(style, str) else DIRECT: data["instructions"]}
        if data.get("sampled") == []:
            del data["sampled"]
        given = data.get("factors")
        for name in cls.own_factors if isinstance(given, dict) else ():
            if name in data["factors"]:
                nested, levels = "conditions" in cls.model_fields, data["factors"][name]
                home = data.get("conditions", {}) if nested else data
                if not isinstance(home, dict) or name in home or isinstance(levels, dict):
                    raise ValueError(
                        f'"{name}" is a factor of this study, which words its levels itself. '
                        "List the ones that you want, once, or give your own factor another name."
                    )
                data |= {"conditions": home | {name: levels}} if nested else {name: levels}
                data["factors"] = {key: value for key, value in data["factors"].items() if key != name}
        return data

    @model_validator(mode="after")
    def _all_apply(self) -> Self:
        styles = [str(style) for style in self.own_levels().get("style", [DIRECT])]
        problems = [
            f"`instructions.{style}` reaches no prompt: the styles asked are {', '.join(styles)}. Remove it."
            for style in self.instructions
            if style not in styles
        ]
        if self.template and not self._frames_prompt(self.template):
            problems.append(f"`template` needs {{{PROMPT}}} once, where the study's own text goes. Add it.")
        problems += factor_problems(self.factors, self.sampled)
        problems += misspelt(self.factors, [self.system, self.template, *self.instructions.values()])
        if problems:
            raise ValueError(" ".join(problems))
        return self

    def _frames_prompt(self, template: str) -> bool:
        """The place of the prompt may also be given by every level of a factor."""
        places = template.count(f"{{{PROMPT}}}")
        for name, levels in self.factors.items():
            counts = {text.count(f"{{{PROMPT}}}") * template.count(f"{{{name}}}") for text in levels.values()}
            places += counts.pop() if len(counts) == 1 else 2
        return places == 1
