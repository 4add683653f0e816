"""Judgments of simulated agents with known confusions, for tests and benchmarks of the measures."""

import json

import numpy as np
import polars as pl

from causalrun.networks import FREE, Network
from causalrun.studies.network import Design

UNSTATED = {"b": 0.2, "m": 0.6, "p": 0.5, "v": 0.6}


def confused(weights, *, noise=0.0, agents=1, values=None, seed=0, **design):
    """Agents "0", "1" and so on, who use a story's stated numbers unless they have `values` of their own."""
    facts = pl.DataFrame([dict(item.facts) for item in Design(**design).items(0)], Design.facts)
    means = []
    for graph, numbers, query in facts.select("graph", "numbers", "query").iter_rows():
        network, stated = Network(graph), {} if values else json.loads(numbers or "{}")
        own = [stated.get(name, (values or UNSTATED)[name[0]]) for name in network.parameters(FREE)]
        rivals = network.rivals(query)
        right, *wrong = network.predict([query, *rivals.values()], own, FREE)
        means.append(
            right + sum(weights.get(name, 0) * (one - right) for name, one in zip(rivals, wrong, strict=True))
        )
    ratings = np.array(means) + np.random.default_rng(seed).normal(0, noise, (agents, len(means)))
    return (
        pl.DataFrame({"agent": list(map(str, range(agents)))})
        .join(facts, how="cross", maintain_order="left_right")
        .with_columns(judgment=100 * ratings.clip(0, 1).ravel(), status=pl.lit("answered"), repeat=0)
    )
