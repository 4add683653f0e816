"""A question for every ordered pair of variables, in each wording."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import Annotated, ClassVar, Literal, TypeAlias

from pydantic import BeforeValidator, Field, field_validator

from causalrun.core.items import Fact, Item
from causalrun.core.settings import Several
from causalrun.design import base
from causalrun.studies.discovery.graphs import CLASSIC, Graph, named_graph

Wording: TypeAlias = Literal["related", "connection", "causality", "causes", "influences"]

WORDINGS: dict[Wording, tuple[str, str]] = {
    "related": ("Is {} causally related to {}?", "Are {} causally related to {}?"),
    "connection": ("Does a causal connection exist between {} and {}?",) * 2,
    "causality": ("Would you say that there is causality between {} and {}?",) * 2,
    "causes": ("Is {} a cause of {}?", "Are {} a cause of {}?"),
    "influences": ("Does {} have an influence on {}?", "Do {} have an influence on {}?"),
}
"""For a singular and for a plural first variable."""
DIRECTED = ("causes", "influences")

_INSTRUCTION = "Reply with one word, yes or no."


class Design(base.Design):
    facts: ClassVar[Mapping[str, type]] = {
        **dict.fromkeys(["graph", "wording", "cause", "effect"], str),
        **dict.fromkeys(["gold", "adjacent"], bool),
        **dict.fromkeys(["renamed", "synonym"], str),
    }
    has_closing = True

    graphs: Several[Annotated[Graph, BeforeValidator(named_graph)]] = Field(
        default=list(CLASSIC), validate_default=True
    )
    wordings: Several[Wording] = Field(default=list(WORDINGS))
    synonyms: bool = True
    """Whether to ask again with each of the graphs' synonyms."""

    @field_validator("graphs")
    @classmethod
    def _named_once(cls, graphs: list[Graph]) -> list[Graph]:
        name, times = Counter(graph.name for graph in graphs).most_common(1)[0]
        if times > 1:
            raise ValueError(f'{times} graphs are called "{name}". Give each its own name.')
        return graphs

    def count(self) -> int:
        return len(self.wordings) * sum(
            (len(graph.names) - 1) * (len(graph.names) + 2 * len(self._renamings(graph)))
            for graph in self.graphs
        )

    def versions(self) -> tuple[str, ...]:
        return ("wording",)

    def items(self, seed: int) -> Iterator[Item]:
        for graph in self.graphs:
            yield from self._ask(graph, list(permutations(graph.names, 2)))
            for variable, synonym in self._renamings(graph):
                others = [name for name in graph.names if name != variable]
                pairs = [pair for name in others for pair in ((variable, name), (name, variable))]
                yield from self._ask(graph, pairs, variable, synonym)

    def _renamings(self, graph: Graph) -> list[tuple[str, str]]:
        return [(name, word) for name, words in graph.synonyms.items() for word in words if self.synonyms]

    def _ask(
        self,
        graph: Graph,
        pairs: list[tuple[str, str]],
        renamed: str | None = None,
        synonym: str | None = None,
    ) -> Iterator[Item]:
        edges, plural, place = set(graph.edges), set(graph.plural), _escape(graph.name)
        closing = self.closing(_INSTRUCTION)
        for cause, effect in pairs:
            first, second = (synonym if synonym and name == renamed else name for name in (cause, effect))
            pair = f"{place}/{_escape(first)}/{_escape(second)}/"
            facts: dict[str, Fact] = {
                "graph": graph.name,
                "cause": cause,
                "effect": effect,
                "gold": (cause, effect) in edges,
                "adjacent": (cause, effect) in edges or (effect, cause) in edges,
                "renamed": renamed,
                "synonym": synonym,
            }
            for wording in self.wordings:
                question = WORDINGS[wording][first in plural].format(first, second)
                yield Item(pair + wording, f"{question} {closing}", facts | {"wording": wording})


def _escape(name: str) -> str:
    """Keeps ids apart when names hold the separator."""
    return name.replace("%", "%25").replace("/", "%2F")
