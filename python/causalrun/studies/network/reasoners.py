"""Simulated agents for any network. They read the query and the stated numbers from an item's facts."""

import json
from functools import lru_cache
from random import Random
from typing import Self

from pydantic import model_validator

from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError
from causalrun.core.items import Item
from causalrun.core.settings import Probability
from causalrun.design.stories.reasoners import ChainLength, Rater, uncertain
from causalrun.fitting.circuit import MOST_SAMPLED
from causalrun.networks import FREE, Network


class Believer(Rater):
    """Inference in a noisy-OR net, with the story's numbers where it states them and its own elsewhere."""

    v: Probability = 0.6
    """The strength of a link that prevents."""
    use_numbers: bool = True
    do_as_see: Probability = 0
    """The weight that it puts on this rival reading of a query, as for the next two."""
    imagine_as_do: Probability = 0
    backtracking: Probability = 0
    chain_length: ChainLength | None = None
    """If given, it infers as the mutation sampler does."""

    def believe(self, item: Item, random: Random) -> float:
        facts = item.facts
        return _belief(self, facts["graph"], facts["query"], facts["numbers"] if self.use_numbers else None)

    def check(self, codebook: Codebook) -> None:
        """Raises InputError for a network that is too large for the mutation sampler."""
        for name, story in codebook.details["stories"].items() if self.chain_length else ():
            if (size := len(Network(story["network"]).variables)) > MOST_SAMPLED:
                raise InputError(
                    f'the mutation sampler takes at most {MOST_SAMPLED} variables, and story "{name}" has '
                    f"{size}. Use another simulated agent, or a smaller story."
                )

    @model_validator(mode="after")
    def _one_whole(self) -> Self:
        if self.imagine_as_do + self.backtracking > 1 + 1e-9:
            raise ValueError("`imagine_as_do` and `backtracking` add up to more than 1. Lower one.")
        return self


REASONERS = {
    "normative": Believer.model_construct(),
    "biased": Believer.model_construct(b=0.3, p=0.55, noise=0.1, chain_length=18),
    "do-as-see": Believer.model_construct(do_as_see=1),
    "imagine-as-do": Believer.model_construct(imagine_as_do=1),
    "backtracking": Believer.model_construct(backtracking=1),
}


@lru_cache(maxsize=65_536)
def _belief(agent: Believer, graph: str, query: str, numbers: str | None) -> float:
    network, stated = Network(graph), json.loads(numbers or "{}")
    own = {"leak": agent.b, "strength": agent.m, "prior": agent.p, "prevention": agent.v}
    free = network.circuit((), FREE)
    values = {
        name: uncertain(stated.get(name, own[role.kind]))
        for name, role in zip(free.parameters, free.roles, strict=True)
    }
    model = FREE
    if agent.chain_length:
        model, values["chain_length"] = "mutation-sampler-free", agent.chain_length
    rivals = network.rivals(query)
    right, *wrong = network.predict([query, *rivals.values()], values, model).tolist()
    return float(
        right + sum(getattr(agent, name) * (rival - right) for name, rival in zip(rivals, wrong, strict=True))
    )
