"""Stories that nobody has to write: the built-in ones, and any story's abstract twin."""

import string
from functools import cache
from pathlib import Path
from random import Random

from causalrun.core.settings import check
from causalrun.core.yaml import read_yaml
from causalrun.studies.collider.story import Alphabet, Link, Story, Variable

BUILT_IN = ("economy", "sociology", "weather")

# Nothing that ends a sentence, opens a tag or marks up text.
_SYMBOLS = "#$%&+-/=@^~"
_ALPHABETS: dict[Alphabet, str] = {
    "letters-digits": string.ascii_letters + string.digits,
    "digits-symbols": string.digits + _SYMBOLS,
    "all": string.ascii_letters + string.digits + _SYMBOLS,
}
_NAME_LENGTH = 10
_OPPOSITES = (("high", "low"), ("strong", "weak"), ("intense", "faint"))


def read_story(path: Path) -> Story:
    return check(Story, {"name": path.stem, **read_yaml(path)}, path)


@cache
def built_in(name: str) -> Story:
    return read_story(Path(__file__).with_name("data") / f"{name}.yaml")


def abstract_twin(story: Story, polarity: str, seed: int) -> Story:
    """The story's graph and stated numbers under meaningless names, in one polarity."""
    random = Random(f"{seed} {story.name} names")
    names = {
        old: "".join(random.choices(_ALPHABETS[story.alphabet], k=_NAME_LENGTH)) for old in story.variables
    }
    variables = {}
    for (old, variable), poles, letter in zip(story.variables.items(), _OPPOSITES, polarity, strict=True):
        present, absent = poles if letter == "p" else reversed(poles)
        variables[names[old]] = Variable(poles=[present], absent=absent, base_rate=variable.base_rate)
    first, second, third = variables
    return Story(
        name=f"abstract-{story.name}"[:200],
        graph=story.graph,
        introduction=(
            f"Researchers are studying a kind of system with three properties, labelled {first}, {second} "
            f"and {third}. The labels have no meaning of their own."
        ),
        case="system",
        cases="systems",
        variables=variables,
        links=[
            Link(cause=names[link.cause], effect=names[link.effect], strength=link.strength)
            for link in story.links
        ],
    )
