from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalrun import fit_means
from causalrun.answers import Rating
from causalrun.core.items import Item
from causalrun.fitting import predict
from causalrun.studies.collider.reasoners import Biased, Distracted, Normative
from causalrun.studies.collider.tasks import QUERIES, TASK_NAMES

RATING = Rating()


def judgments(reasoner, repeats=1, temperature=None, **facts):
    """Read back from the text of the replies: a row a repeat, a column a query."""
    random = Random(0)
    facts = {"graph": "collider", "style": "direct", "load": "plain", **facts}
    items = [Item("", "", facts | {"task": query.task.name, "queried": query.queried}) for query in QUERIES]
    replies = [[reasoner.answer(item, random, temperature) for item in items] for _ in range(repeats)]
    return np.array([[RATING.read(reply, {})[0] / 100 for reply in row] for row in replies])


def by_task(rows):
    tasks = np.array([query.task.name for query in QUERIES])
    return np.array([rows[:, tasks == name].mean() for name in TASK_NAMES])


@pytest.mark.parametrize("style", ["direct", "cot", "confidence"])
@pytest.mark.parametrize(
    ("reasoner", "expected"),
    [
        (Normative(noise=0), [0.2, 0.68, 0.872, 0.5, 0.5, 0.5619, 0.6382, 0.7727, 0.2857, 0.2857, 0.2857]),
        (
            Biased(b=0.2, m=0.6, p=0.5, chain_length=6, noise=0),
            [0.1202, 0.6484, 0.9089, 0.5858, 0.36, 0.6647, 0.6916, 0.7521, 0.2681, 0.2005, 0.1835],
        ),
    ],
)
def test_known_values(reasoner, expected, style):
    assert by_task(judgments(reasoner, style=style)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("graph", ["collider", "fork", "chain"])
def test_each_task_gets_its_own_prediction(graph):
    for model, reasoner, parameters in [
        ("noisy-or", Normative(b=0.1, m=0.7, p=0.3, noise=0), [0.1, 0.7, 0.3]),
        ("mutation-sampler", Biased(b=0.1, m=0.7, p=0.3, chain_length=4.5, noise=0), [0.1, 0.7, 0.3, 4.5]),
    ]:
        rows = judgments(reasoner, graph=graph)
        expected = predict(np.array([parameters]), model=model, graph=graph)[0]
        assert (rows[0] if graph == "chain" else by_task(rows)) == pytest.approx(expected, abs=1e-4)


def test_the_fit_recovers_the_parameters():
    means = by_task(judgments(Normative(b=0.35, m=0.8, p=0.25), repeats=12))
    assert fit_means(means[None], np.ones((1, 11)))[0] == pytest.approx([0.35, 0.8, 0.25], abs=0.015)


def test_the_biased_reasoner_is_about_as_biased_as_people():
    means = dict(zip(TASK_NAMES, by_task(judgments(Biased(noise=0))), strict=True))
    assert means["VIII"] - means["VI"] == pytest.approx(0.0964, abs=0.02)
    assert means["IV"] - means["V"] == pytest.approx(0.0844, abs=0.02)


def test_load_distracts_and_reasoning_helps():
    exact = judgments(Distracted(noise=0))
    plain, reasoned, direct = (
        np.abs(judgments(Distracted(), 20, **facts) - exact).mean()
        for facts in ({}, {"load": "overloaded", "style": "cot"}, {"load": "overloaded"})
    )
    assert plain * 1.5 < reasoned < direct / 1.3


def test_temperature_adds_noise():
    spread = judgments(Normative(noise=0), 50, temperature=1).std(axis=0).mean()
    assert spread == pytest.approx(0.05, rel=0.1)


@given(*[st.sampled_from([0, 0.01, 1]) | st.floats(0, 1)] * 3, st.sampled_from([Normative, Biased]))
def test_any_parameters_give_readable_replies(b, m, p, kind):
    rows = judgments(kind(b=b, m=m, p=p, noise=0))
    assert ((rows >= 0) & (rows <= 1)).all()
