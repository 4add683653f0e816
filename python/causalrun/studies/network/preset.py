"""Judgments on any network: each row names its own graph and query, and each query is a task by itself."""

import json
from collections.abc import Sequence
from functools import partial

import polars as pl

from causalrun.networks import CONFUSIONS, RUNGS, Network, explaining_away_pairs, markov_pairs
from causalrun.studies.network.confusions import Confusions
from causalrun.studies.network.questions import Pair, Preset, Questionnaire

ERRORS = ("error", *(f"error_{rung}" for rung in RUNGS))


def questionnaire(graph: str, numbers: str | None, texts: Sequence[str]) -> Questionnaire:
    network = Network(graph)
    queries = sorted(map(network.query, texts), key=lambda query: (RUNGS.index(query.rung), query))
    names = list(map(str, queries))
    pairs = [
        Pair(measure, names[pair.first], names[pair.second])
        for measure, find in (("ea", explaining_away_pairs), ("mv_signed", markov_pairs))
        for pair in find(network, queries)
    ]
    return Questionnaire(
        dict(zip(names, names, strict=True)),
        partial(network.circuit, queries),
        pairs,
        confusions=Confusions(network, queries, json.loads(numbers or "{}")),
    )


NETWORK = Preset(
    keys=("condition", "agent", "style", "temperature", "graph", "numbers"),
    task="query",
    query=pl.col("query"),
    questionnaire=questionnaire,
    measures=(*ERRORS, *CONFUSIONS),
)
