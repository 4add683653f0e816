"""Seeded random networks, and pyAgrum as an independent judge of them."""

import warnings
from itertools import combinations

from causalrun.networks import Network

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # SWIG's types warn when they are made.
    import pyagrum

__all__ = ["posterior", "pyagrum", "random_network"]


def random_network(random):
    names = random.sample("ABCDEFGHIJKL", random.randint(2, 12))
    links = []
    for cause, effect in combinations(names, 2):
        if random.random() < 0.35 and sum(link[1] == effect for link in links) < 6:
            links.append((cause, effect, random.random() < 0.25))
    several = [name for name in names if sum(link[1:] == (name, False) for link in links) > 1]
    return Network(links, variables=names, combine_all=[name for name in several if random.random() < 0.25])


def posterior(peer, query):
    """The answer to a query about seeing or doing. State 1 must be each variable's second."""
    cut = pyagrum.BayesNet(peer)
    for name, state in query.done:
        for parent in list(cut.parents(name)):
            cut.eraseArc(parent, cut.idFromName(name))
        cut.cpt(name).fillWith([1 - state, state])
    return pyagrum.getPosterior(cut, evs=dict(query.seen), target=query.target)[query.state]
