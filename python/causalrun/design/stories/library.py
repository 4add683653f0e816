"""Where stories come from: the built-in ones, files, a bare graph, and any story's abstract twin."""

import re
import string
from functools import cache
from itertools import cycle
from pathlib import Path
from random import Random
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from causalrun.core.errors import suggest
from causalrun.core.settings import check
from causalrun.core.yaml import read_yaml
from causalrun.design.stories.story import Alphabet, Link, Story, Variable
from causalrun.networks import Network

COLLIDERS = (
    *("economy", "sociology", "weather", "astronomy", "computing", "ecology"),
    *("education", "engineering", "farming", "physiology", "retail", "sport"),
)
_NUMBERED = "-numbers"
NETWORKS = tuple(
    name + suffix
    for name in ("preventer", "three-causes", "diamond", "confounder", "mediator")
    for suffix in ("", _NUMBERED)
)
BUILT_IN = (*COLLIDERS, *NETWORKS)

# Nothing that ends a sentence, opens a tag or marks up text.
_SYMBOLS = "#$%&+-/=@^~"
_ALPHABETS: dict[Alphabet, str] = {
    "letters-digits": string.ascii_letters + string.digits,
    "digits-symbols": string.digits + _SYMBOLS,
    "all": string.ascii_letters + string.digits + _SYMBOLS,
}
_NAME_LENGTH = 10
_OPPOSITES = (("high", "low"), ("strong", "weak"), ("intense", "faint"))
_NUMERALS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")


def _entry(entry: object, info: ValidationInfo) -> Story | str:
    """A file is read at once, so that the run's record of its config holds the story itself."""
    if isinstance(entry, dict | Story):
        return Story.model_validate(entry)
    if not isinstance(entry, str | Path):
        raise ValueError(f"found {entry!r:.60}. Name a built-in story or a story file.")
    if entry in BUILT_IN:
        return str(entry)
    if re.search(r"->|<-|-\||[→←⊣]", str(entry)):
        return _bare(Network(str(entry)))
    path: Path = (info.context or {}).get("folder", Path()) / Path(entry).expanduser()
    if not path.suffix and not path.is_file():
        raise ValueError(f'"{entry}" is neither a built-in story nor a file. {suggest(entry, BUILT_IN)}')
    return check(Story, {"name": path.stem, **read_yaml(path)}, path)


StoryEntry = Annotated[
    Story | str,
    PlainValidator(_entry),
    PlainSerializer(
        lambda entry: entry if isinstance(entry, str) else entry.model_dump(exclude_defaults=True)
    ),
]
"""A story in a config: a built-in name, a file, a block of keys, or a network such as `A -> B`."""


def story_of(entry: Story | str) -> Story:
    """The story that a checked `StoryEntry` stands for."""
    return built_in(entry) if isinstance(entry, str) else entry


@cache
def built_in(name: str) -> Story:
    """A file holds the version with numbers, if there is one. The plain name gives it without them."""
    data = read_yaml(Path(__file__).with_name("data") / f"{name.removesuffix(_NUMBERED)}.yaml")
    if not name.endswith(_NUMBERED):
        for part in (*data["variables"].values(), *data["links"]):
            part.pop("base_rate", None)
            part.pop("strength", None)
    return Story(name=name, **data)


def abstract_name(story: Story) -> str:
    return f"abstract-{story.name}"[:200]


def abstract_twin(story: Story, polarity: str, seed: int) -> Story:
    """The story's graph and stated numbers under meaningless names, in one polarity."""
    random = Random(f"{seed} {story.name} names")
    names = {
        old: "".join(random.choices(_ALPHABETS[story.alphabet], k=_NAME_LENGTH)) for old in story.variables
    }
    variables = {}
    for (old, variable), poles, letter in zip(story.variables.items(), cycle(_OPPOSITES), polarity):
        present, absent = poles if letter == "p" else reversed(poles)
        variables[names[old]] = Variable(
            poles=[present],
            absent=absent,
            base_rate=variable.base_rate,
            combine="all" if old in story.network.combine_all else None,
        )
    links = [
        Link(cause=names[link.cause], effect=names[link.effect], kind=link.kind, strength=link.strength)
        for link in story.links
    ]
    return _system(abstract_name(story), variables, links)


def _bare(network: Network) -> Story:
    variables = {
        name: Variable(poles=["high"], absent="low", combine="all" if name in network.combine_all else None)
        for name in sorted(network.variables)
    }
    links = [
        Link(cause=cause, effect=effect, kind="prevents" if prevents else "generates")
        for cause, effect, prevents in network.links
    ]
    return _system(str(network)[:190], variables, links)


def _system(name: str, variables: dict[str, Variable], links: list[Link]) -> Story:
    *others, last = variables
    return Story(
        name=name,
        introduction=(
            f"Researchers are studying a kind of system with {_NUMERALS[len(variables) - 2]} properties, "
            f"labelled {', '.join(others)} and {last}. The labels have no meaning of their own."
        ),
        case="system",
        cases="systems",
        variables=variables,
        links=links,
    )
