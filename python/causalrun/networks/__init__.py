"""Causal networks of binary variables, and the questions that can be put to them."""

from causalrun.networks.graph import Link
from causalrun.networks.network import FREE, Network
from causalrun.networks.pairs import Pair, explaining_away_pairs, markov_pairs
from causalrun.networks.query import CONFUSIONS, RUNGS, Query, Rung

__all__ = [
    "CONFUSIONS",
    "FREE",
    "RUNGS",
    "Link",
    "Network",
    "Pair",
    "Query",
    "Rung",
    "explaining_away_pairs",
    "markov_pairs",
]
