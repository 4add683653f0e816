from random import Random

import numpy as np
import polars as pl
import pytest

from causalrun.analysis.base import Context, Options
from causalrun.analysis.levels import labelled
from causalrun.core.judgments import conform
from causalrun.design import crossing
from causalrun.studies.discovery import STUDY
from causalrun.studies.discovery.design import DIRECTED, Design

CONTEXT = Context(Options())


def judged(answer, graphs="health"):
    """`answer` gives a verdict, or the status of a reply that has none."""
    rows = []
    for item in crossing.items(Design(graphs=graphs), 0):
        said = answer(item.facts)
        outcome = {"status": said} if isinstance(said, str) else {"status": "answered", "judgment": said}
        outcome |= {"status": "unparsed", "abstained": True} if said == "abstained" else {}
        rows.append({"agent": "x", "item": item.id, **item.facts, **outcome})
    schema = {"agent": str, "item": str, "status": str, **Design.facts, "judgment": bool, "abstained": bool}
    return conform(pl.DataFrame(rows, schema))


def analysed(answer):
    return STUDY.analyze(judged(answer), CONTEXT)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (lambda facts: facts["gold"], (0, 1, 2 / 3, 1, 0)),
        (lambda facts: False, (4, 0, 1, 0, 8)),
        (lambda facts: "abstained", (4, 0, 1, 0, 8)),
        (lambda facts: "unparsed", (None,) * 5),
        (lambda facts: facts["adjacent"] and not facts["gold"], (8, 0, 2 / 3, 1, 12)),
        (lambda facts: True, (8, 0.5, 0, 0, None)),
        (lambda facts: "truncated", (None,) * 5),
        (lambda facts: "pending", (None,) * 5),
    ],
)
def test_known_predictions_of_the_health_graph(answer, expected):
    metrics = analysed(answer)["metrics"]
    assert metrics.select("shd", "f1", "sparsity", "decisiveness", "sid").row(0) == pytest.approx(expected)


def test_spread_and_stability_over_wordings():
    frames = analysed(lambda facts: facts["gold" if facts["wording"] in DIRECTED else "adjacent"])
    row = frames["metrics"].row(0, named=True)
    assert frames["wordings"]["shd"].to_list() == [4, 4, 4, 0, 0]
    assert (row["shd"], row["shd_sd"]) == pytest.approx((2.4, np.std([4, 4, 4, 0, 0])))
    assert (row["decisiveness_delta"], row["wording_stability"], row["n_acyclic"]) == (1, 1, 2)
    fickle = analysed(lambda facts: facts["gold"] and facts["wording"] != "causes")["metrics"]
    assert fickle["wording_stability"][0] == pytest.approx(20 / 24)


def test_a_synonym_lists_the_edges_that_change():
    frames = analysed(lambda f: f["cause"] == "nutrition" if f["synonym"] == "diet" else f["gold"])
    changes = frames["synonyms"].filter(pl.col("n_changed") > 0).select("synonym", "appeared", "vanished")
    assert changes.rows() == [("diet", "nutrition → age; nutrition → mobility", "age → nutrition")] * 5
    assert frames["metrics"].select("shd", "synonym_stability").row(0) == pytest.approx((0, 1 - 15 / 210))


def test_a_failed_call_unscores_its_own_wording_only():
    frames = analysed(lambda f: "failed" if (f["wording"], f["cause"]) == ("causes", "age") else f["gold"])
    assert frames["wordings"]["shd"].to_list() == [0, 0, 0, None, 0]
    assert frames["metrics"].select("shd", "n_wordings", "n_missing").row(0) == (0, 4, 3)


def test_an_unread_reply_is_no_missing_edge():
    unread = ("age", "nutrition")
    metrics = analysed(lambda f: "unparsed" if (f["cause"], f["effect"]) == unread else f["gold"])["metrics"]
    assert metrics.select("shd", "recall", "f1", "sid", "share_read").row(0) == (0, 1, 1, None, 11 / 12)
    assert metrics.select("shd_best", "shd_worst", "f1_best", "f1_worst").row(0) == pytest.approx(
        (0, 1, 1, 6 / 7)
    )


def test_repeats_vote():
    right, wrong = judged(lambda facts: facts["gold"]), judged(lambda facts: not facts["gold"])
    assert STUDY.analyze(pl.concat([right, wrong, right]), CONTEXT)["metrics"]["shd"][0] == 0
    assert STUDY.analyze(pl.concat([right, wrong]), CONTEXT)["metrics"]["sparsity"][0] == 1


def test_units_average_to_the_scores():
    judgments = judged(lambda facts: facts["adjacent"], ["health", "driving"])
    means = (
        labelled(STUDY.analyses, "units", judgments, CONTEXT).group_by("measure").agg(pl.col("value").mean())
    )
    assert dict(means.rows()) == pytest.approx({"shd": 3, "f1": 2 / 3, "accuracy": 12 / 18})


def test_a_large_graph_is_shown_as_a_matrix():
    judgments = judged(
        lambda f: f["adjacent"], {"name": "g", "edges": [f"v{n} -> v{n + 1}" for n in range(12)]}
    )
    report = STUDY.report(STUDY.analyze(judgments, CONTEXT), judgments, CONTEXT)
    (figure,) = report.sections[2].blocks
    assert "Rows are causes" in figure.caption
    assert figure.draw().get_figheight() > 1


@pytest.mark.parametrize("steady", [False, True], ids=["slips anew", "slips alike in every wording"])
def test_intervals_cover_an_agents_usual_scores(steady):
    questions = judged(lambda facts: True, ["health", "cancer"]).filter(pl.col("synonym").is_null())
    rows = questions.drop("agent").join(pl.DataFrame({"agent": list(map(str, range(300)))}), how="cross")
    draws = rows.select("agent", "graph", "cause", "effect", *([] if steady else ["wording"])).rows()
    slips = pl.Series([Random(repr(draw)).random() < 0.2 for draw in draws])
    metrics = STUDY.analyze(rows.with_columns(judgment=pl.col("gold") != slips), CONTEXT)["metrics"]
    for name in ("shd", "precision", "recall", "f1", "sparsity"):
        covered = pl.mean(name).over("graph").is_between(f"{name}_lo", f"{name}_hi")
        assert metrics.select(covered.mean()).item() >= 0.93, name
