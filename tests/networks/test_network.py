import json
from itertools import product
from math import prod
from random import Random

import numpy as np
import pytest

from causalrun import InputError
from causalrun.networks import FREE, Network, Query
from tests.networks.peers import posterior, pyagrum, random_network

NET = Network("A -> C, B -> C, C -> D, B -| D")
QUERIES = [
    "P(A)",
    "P(C | A=0, B=0)",
    "P(C | A=1)",
    "P(D | do(C=1), B=1)",
    "P(D[B=0] | B=1, D=0)",
    "P(A | D=1)",
]


def peer_of(net, values):
    """The same noisy-OR net, with its tables worked out from the definition."""
    peer = pyagrum.BayesNet()
    for name in net.variables:
        peer.add(name, 2)
    for cause, effect, _ in net.links:
        peer.addArc(cause, effect)
    for name in net.variables:
        parents = net.parents(name)
        for states in product((0, 1), repeat=len(parents)):
            on = dict(zip(parents, states, strict=True))
            generating, preventing = (
                [on[cause] * values[key] for cause in parents if (key := f"{kind}_{cause}_{name}") in values]
                for kind in "mv"
            )
            fails = 1 - prod(generating) if name in net.combine_all else prod(1 - m for m in generating)
            leak = values[f"b_{name}" if parents else f"p_{name}"]
            chance = (1 - (1 - leak) * fails) * prod(1 - v for v in preventing)
            peer.cpt(name)[on] = [1 - chance, chance]
    return peer


@pytest.mark.parametrize("seed", range(40))
def test_predictions_agree_with_pyagrum(seed):
    random = Random(seed)
    net = random_network(random)
    values = {name: random.uniform(0.02, 0.98) for name in net.parameters(FREE)}
    queries = []
    for _ in range(12):
        target, *others = random.sample(net.variables, random.randint(1, min(6, len(net.variables))))
        given, cut = tuple((name, random.getrandbits(1)) for name in others), random.randint(0, 2)
        queries.append(Query(target, random.getrandbits(1), seen=given[cut:], done=given[:cut]))
    peer = peer_of(net, values)
    expected = [posterior(peer, query) for query in queries]
    assert net.predict(map(str, queries), values, FREE) == pytest.approx(expected, abs=1e-9)


def test_predictions_agree_with_cladder_where_it_is_exact(published):
    def load(name):
        return json.loads((published / "cladder" / f"test-{name}.json").read_bytes())

    models = {model["model_id"]: model for model in load("model-meta")}
    checked = 0
    for question in load("generate-easy") + load("generate-det"):
        meta = question["meta"]
        kind, model = meta["query_type"], models[meta["model_id"]]
        if kind == "det-counterfactual":
            seen, supposed = tuple(meta["given_info"].items()), (("X", meta["action"]),)
            queries = [Query("Y", meta["polarity"], seen, supposed=supposed)]
        else:
            queries = {
                "correlation": ["P(Y | X=1)", "P(Y | X=0)"],
                "exp_away": ["P(Y | X=1, V3=1)", "P(Y | V3=1)"],
                "ate": ["P(Y | do(X=1))", "P(Y | do(X=0))"],
                "ett": ["P(Y[X=1] | X=1)", "P(Y[X=0] | X=1)"],
            }.get(kind)
        if not queries or (kind in ("ate", "ett") and meta["graph_id"] == "arrowhead"):
            continue
        net, tables = Network(model["structure"]), {}
        for key, table in model["params"].items():
            name, *parents = key[2:-1].replace(" |", ",").split(", ")
            tables[name] = np.transpose(
                table, [parents.index(parent) for parent in net.parents(name)]
            ).ravel()
        first, *second = net.predict(queries, np.concatenate([tables[n] for n in net.variables]), "table")
        assert first - sum(second) == pytest.approx(meta["groundtruth"], abs=1e-9), meta
        checked += 1
    assert checked > 800


def test_fit_undoes_predict():
    values = np.random.default_rng(0).uniform(0.15, 0.85, (20, len(NET.parameters())))
    means = NET.predict(QUERIES, values)
    assert NET.fit(QUERIES, means, np.ones_like(means), model="noisy-or", threads=1) == pytest.approx(
        values, abs=2e-3
    )
    assert NET.fit(QUERIES, means[0].tolist()) == pytest.approx(values[0], abs=2e-3)


def test_parameters_are_named():
    assert set(NET.parameters()) == {"b", "m", "p", "v"}
    assert set(NET.parameters(FREE)) == {"p_A", "p_B", "b_C", "b_D", "m_A_C", "m_B_C", "m_C_D", "v_B_D"}
    assert NET.unidentified(QUERIES) == []
    assert NET.unidentified(QUERIES[:3]) == ["v"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"b": 0, "m": 0.5, "p": 0.5, "v": 0.5}, r"P\(D \| A=0, B=0, C=1\): the evidence is impossible"),
        ({"b": 0.1, "m": 0.5, "p": 0.5}, "v missing"),
        ({"b": 0.1, "m": 0.5, "p": 0.5, "w": 0.5}, 'no parameter "w"'),
        ([[0.1, 0.5, 0.5]], "shape"),
        ([0.1, 0.5, 50, 0.5], "50"),
    ],
)
def test_bad_values(values, message):
    with pytest.raises(InputError, match=message):
        NET.predict(["P(A)", "P(D | A=0, B=0, C=1)"], values)
