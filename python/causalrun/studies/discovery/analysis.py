"""From answers about pairs to predicted graphs, and how good and how stable they are."""

from typing import Any

import polars as pl

from causalrun.analysis.accuracy import CORRECT, NOTE, READ, SAID_YES, SCORED, SHARE_READ, TALLIES, mean_units
from causalrun.analysis.base import Context, Frames
from causalrun.analysis.stats import wilson
from causalrun.studies.discovery.design import DIRECTED
from causalrun.studies.discovery.distances import Graph, intervention_distance

MEASURES = ("shd", "sid", "precision", "recall", "f1", "sparsity", "decisiveness")
_CASES = ("shd_worst", "shd_best", "f1_worst", "f1_best")
GRAPH = ["agent", "graph"]
MATRIX = [*GRAPH, "wording"]
_PAIR = ["cause", "effect"]

_EDGE, _GOLD = pl.col("edge"), pl.col("gold")
_IS_DIRECTED = pl.col("wording").is_in(DIRECTED)
_ORIGINAL = pl.col("synonym").is_null()
_TOTALS = pl.col(*TALLIES).sum()


def analyze(judgments: pl.DataFrame, context: Context[Any]) -> Frames:
    answers = _answers(judgments)
    edges = answers.filter(_ORIGINAL).drop("renamed", "synonym")
    wordings = _score(edges)
    synonyms = _synonyms(answers.filter(~_ORIGINAL), edges)
    return {
        "metrics": _over_wordings(wordings, edges, synonyms),
        "wordings": wordings,
        "edges": edges,
        **({"synonyms": synonyms} if synonyms.height else {}),
    }


def units(judgments: pl.DataFrame, context: Context[Any]) -> pl.DataFrame:
    judgments = judgments.filter(_ORIGINAL)
    graphs = _score(_answers(judgments)).select("agent", "f1", "shd", "wording", unit="graph")
    scores = graphs.unpivot(["shd", "f1"], index=["agent", "wording", "unit"], variable_name="measure")
    accuracies = mean_units(judgments, ["wording"], {"accuracy": CORRECT})
    return pl.concat([accuracies, scores.drop_nulls()], how="diagonal").with_columns(cell="wording")


def _answers(judgments: pl.DataFrame) -> pl.DataFrame:
    """A row per question. `edge` is whether most of its replies said yes, and null if none was read."""
    return (
        judgments.lazy()
        .with_columns(yes_share=pl.when(READ).then(SAID_YES), **TALLIES)
        .group_by(*MATRIX, "renamed", "synonym", *_PAIR, "gold", maintain_order=True)
        .agg(pl.col("yes_share").mean(), _TOTALS.cast(pl.Int64))
        .with_columns(edge=pl.col("yes_share") > 0.5)
        .collect()
    )


def _score(edges: pl.DataFrame) -> pl.DataFrame:
    """A row per adjacency matrix. Scores are over the pairs that were read.

    The worst and best case take every other pair as wrong, or as right. A matrix with a question that has
    no reply yet has no scores.
    """
    back = edges.select(*MATRIX, cause="effect", effect="cause", back="edge")
    hits, predicted, true = (_EDGE & _GOLD).sum(), _EDGE.sum(), _GOLD.filter(_EDGE.is_not_null()).sum()
    wrong, unread = (_EDGE != _GOLD).sum(), _EDGE.null_count()
    unread_true = _GOLD.sum() - true
    one_way, two_way = (_EDGE & ~pl.col("back")).sum(), (_EDGE & pl.col("back")).sum() / 2
    scores = (
        edges.join(back, [*MATRIX, *_PAIR], how="left", maintain_order="left")
        .group_by(MATRIX, maintain_order=True)
        .agg(
            _TOTALS,
            complete=(pl.col("n_replies") > 0).all(),
            whole=unread == 0,
            shd=wrong * pl.len() / _EDGE.count(),
            shd_worst=(wrong + unread).cast(pl.Int64),
            shd_best=wrong.cast(pl.Int64),
            f1_worst=2 * hits / (predicted + true + unread),
            f1_best=2 * (hits + unread_true) / (predicted + true + 2 * unread_true),
            precision=hits / predicted,
            recall=hits / true,
            f1=2 * hits / (predicted + true),
            sparsity=1 - predicted / _EDGE.count(),
            decisiveness=one_way / (one_way + two_way),
        )
        .fill_nan(0)
        .with_columns(sid=pl.when("whole").then(pl.lit(_intervention_distances(edges))))
    )
    measures = pl.when("complete", SCORED).then(pl.col(MEASURES))
    return scores.select(
        *MATRIX, measures, SHARE_READ, pl.when("complete").then(pl.col(_CASES)), *TALLIES, NOTE
    )


def _intervention_distances(edges: pl.DataFrame) -> pl.Series:
    number = pl.col(_PAIR).rank("dense").over(MATRIX) - 1
    matrices = (
        edges.with_columns(number)
        .group_by(MATRIX, maintain_order=True)
        .agg(
            pl.col("cause").max() + 1,
            pl.col(_PAIR).filter(_GOLD).name.prefix("true_"),
            pl.col(_PAIR).filter(_EDGE).name.prefix("predicted_"),
        )
    )
    distances = [
        intervention_distance(_bit_sets(size, *ends[:2]), _bit_sets(size, *ends[2:]))
        for size, *ends in matrices.drop(MATRIX).iter_rows()
    ]
    return pl.Series(distances, dtype=pl.Int64)


def _bit_sets(size: int, causes: list[int], effects: list[int]) -> Graph:
    children = [0] * size
    for cause, effect in zip(causes, effects, strict=True):
        children[cause] |= 1 << effect
    return tuple(children)


def _synonyms(renamed: pl.DataFrame, edges: pl.DataFrame) -> pl.DataFrame:
    before, arrow = pl.col("before"), pl.format("{} → {}", *_PAIR)
    return (
        renamed.join(edges.select(*MATRIX, *_PAIR, before="edge"), [*MATRIX, *_PAIR], maintain_order="left")
        .group_by(*GRAPH, "renamed", "synonym", "wording", maintain_order=True)
        .agg(
            n_pairs=(before != _EDGE).count().cast(pl.Int64),
            n_changed=(before != _EDGE).sum().cast(pl.Int64),
            appeared=arrow.filter(_EDGE & ~before),
            vanished=arrow.filter(~_EDGE & before),
        )
        .with_columns(pl.col("appeared", "vanished").list.join("; ").replace("", None))
    )


def _intervals(means: pl.DataFrame, edges: pl.DataFrame) -> pl.DataFrame:
    """Wilson's 95% intervals, since each measure is a share of some of the pairs.

    A pair counts once, in however many wordings it is asked, because its answers need not be independent.
    """
    wordings = pl.col("wording").n_unique()
    sizes = (
        edges.drop_nulls("edge")
        .group_by(GRAPH)
        .agg(
            pairs=pl.len() / wordings,
            predicted=_EDGE.sum() / wordings,
            true=_GOLD.sum() / wordings,
            either=(_EDGE | _GOLD).sum() / wordings,
        )
        .join(edges.group_by(GRAPH).agg(asked=pl.len() / wordings), GRAPH)
    )

    def bounds(share: pl.Expr, size: str) -> list[pl.Expr]:
        return wilson(share * pl.col(size), pl.col(size), "share")[1:]

    # F1 rises with the share of right edges among those that are true or predicted.
    overlaps = bounds(pl.col("f1") / (2 - pl.col("f1")), "either")
    intervals = {
        "shd": [end * pl.col("asked") for end in bounds(pl.col("shd") / pl.col("asked"), "pairs")],
        "precision": bounds(pl.col("precision"), "predicted"),
        "recall": bounds(pl.col("recall"), "true"),
        "f1": [2 * end / (1 + end) for end in overlaps],
        "sparsity": bounds(pl.col("sparsity"), "pairs"),
    }
    ends = (
        end.alias(name + side)
        for name, both in intervals.items()
        for end, side in zip(both, ("_lo", "_hi"), strict=True)
    )
    return means.join(sizes, GRAPH).select(*GRAPH, *ends)


def _over_wordings(wordings: pl.DataFrame, edges: pl.DataFrame, synonyms: pl.DataFrame) -> pl.DataFrame:
    decisiveness = pl.col("decisiveness")
    means = wordings.group_by(GRAPH, maintain_order=True).agg(
        *(
            column
            for name in MEASURES
            for column in (pl.col(name).mean(), pl.col(name).std(ddof=0).alias(f"{name}_sd"))
        ),
        pl.col(_CASES).mean(),
        _TOTALS,
        decisiveness_delta=decisiveness.filter(_IS_DIRECTED).mean()
        - decisiveness.filter(~_IS_DIRECTED).mean(),
        n_wordings=pl.col("shd").count().cast(pl.Int64),
        n_acyclic=pl.col("sid").count().cast(pl.Int64),
    )
    # A symmetric and a directed question may rightly differ, so only wordings of one kind are compared.
    agreement = (
        edges.group_by(*GRAPH, *_PAIR, _IS_DIRECTED)
        .agg(yes=_EDGE.sum(), asked=_EDGE.count())
        .filter(pl.col("asked") > 1)
        .group_by(GRAPH)
        .agg(wording_stability=(pl.col("yes") % pl.col("asked") == 0).mean())
    )
    renaming = synonyms.group_by(GRAPH).agg(
        synonym_stability=(1 - pl.col("n_changed").sum() / pl.col("n_pairs").sum()).fill_nan(None)
    )
    for part in (agreement, renaming, _intervals(means, edges)):
        means = means.join(part, GRAPH, how="left", maintain_order="left")
    return means.select(pl.exclude("^n_.*$"), SHARE_READ, "n_wordings", "n_acyclic", *TALLIES, NOTE)
