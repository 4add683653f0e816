"""What the discovery study shows."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from causalrun.analysis.accuracy import describe_unread
from causalrun.analysis.base import Context, Frames
from causalrun.report import plots
from causalrun.report.blocks import Figure, Report, Section, Table
from causalrun.report.references import PARROTS, PETERS
from causalrun.report.words import spanned
from causalrun.studies.discovery.analysis import GRAPH

_MOST_FIGURES = 36
_MOST_DRAWN_VARIABLES = 10
_KINDS = {(True, True): "correct", (False, True): "extra", (True, False): "missing"}
"""By whether an edge is true, and whether it is predicted."""
_HEADINGS = {
    "shd": "SHD",
    "sid": "SID",
    "f1": "F1",
    "n_graphs": "Graphs",
    "n_wordings": "Wordings",
    "n_acyclic": "Acyclic",
    "decisiveness_delta": "Δ decisiveness",
}
_METHODS = (
    "Every ordered pair of a graph's variables is put to the model as a yes/no question, in symmetric and "
    "in directed wordings, following Zečević, Willig, Dhami and Kersting (TMLR 2023). Each wording gives "
    "one predicted graph, with an edge where most replies said yes. A reply that says that it cannot tell "
    "is no edge. A pair whose replies could not be read is left out, and a graph with under half of its "
    "replies read, or with a question that has no reply, is not scored. SHD counts wrong entries of the "
    "adjacency matrix, so a reversed edge costs 2; with pairs left out, it is scaled up to the whole "
    "graph. SID (Peters and Bühlmann, 2015) counts the ordered pairs whose effect the predicted graph "
    "would get wrong, and is undefined for a prediction with a cycle or a pair left out. Sparsity is the "
    "share of pairs without an edge, and decisiveness the share of joined pairs that are joined one way "
    "only. The true graphs hold direct edges only, so a yes to an indirect cause counts as an extra edge. "
    "Intervals are Wilson's over the pairs of variables, each of which counts once."
)


def build(frames: Frames, judgments: pl.DataFrame, context: Context[Any]) -> Report:
    metrics = frames["metrics"]
    overall = metrics.group_by("agent", maintain_order=True).agg(
        pl.col("shd", "f1", "sparsity", "decisiveness").mean(), n_graphs=pl.col("shd").count()
    )
    summary = Table(
        "discovery",
        "Means over wordings and graphs. SHD is the number of wrong edges, and F1 is 1 for a perfect graph.",
        overall,
        _HEADINGS,
    )
    sections = [_accuracy(frames, overall), _stability(frames), _graphs(frames["edges"])]
    findings = [section.lead for section in sections[:2]]
    return Report("Causal graph discovery", summary, sections, _METHODS, findings, [PARROTS, PETERS])


def _accuracy(frames: Frames, overall: pl.DataFrame) -> Section:
    metrics, wordings = frames["metrics"], frames["wordings"]
    lead = "No graph could be scored."
    if (scored := overall.drop_nulls("f1")).height:
        graphs = metrics.drop_nulls("f1")
        largest = graphs.sort("n_read", descending=True, maintain_order=True)["graph"][0]
        lead = (
            "F1, which is 1 when the predicted graph has every true edge and no other, "
            f"{spanned(graphs.filter(graph=largest), 'f1')} on the {largest} graph."
        )
        if (count := graphs["graph"].n_unique()) > 1:
            lead += f" Averaged over all {count} graphs, it {spanned(scored, 'f1')}."
    grid = plots.heat(
        "f1",
        "F1 over directed edges, for each graph and wording.",
        wordings,
        row="graph",
        column="wording",
        value=("f1", "F1"),
        panels="agent",
        limits=(0, 1),
    )
    table = Table(
        "graphs",
        "Means over the scored wordings, with 95% intervals. SID is over the wordings that gave no cycle.",
        metrics.select(
            *GRAPH, "^(shd|f1|sparsity)(_lo|_hi)?$", "sid", "decisiveness", "n_wordings", "n_acyclic"
        ),
        _HEADINGS,
    )
    return Section("How near the truth are the graphs?", lead, [describe_unread(metrics), grid, table])


def _stability(frames: Frames) -> Section:
    columns = ("wording_stability", "synonym_stability", "decisiveness_delta")
    means = frames["metrics"].group_by("agent", maintain_order=True).agg(pl.col(columns).mean())
    wording, synonym = means.select(pl.col(columns[:2]).mean()).row(0)
    findings = []
    if wording is not None:
        findings.append(f"On average, wordings of one kind all agree on {wording:.0%} of pairs.")
    if synonym is not None:
        findings.append(f"{synonym:.0%} of answers survive a synonym.")
    blocks = [
        Table(
            "stability",
            "The share of pairs on which the symmetric wordings agree, or the directed ones do; the share of "
            "answers that a synonym leaves unchanged; and how much more decisive the directed wordings are.",
            means,
            _HEADINGS,
        )
    ]
    if "synonyms" in frames and (changes := frames["synonyms"].filter(pl.col("n_changed") > 0)).height:
        shown = changes.select(*GRAPH, "renamed", "synonym", "wording", "appeared", "vanished")
        blocks.append(Table("synonyms", "Edges that changed when one variable was renamed.", shown))
    return Section(
        "Do the graphs survive a change of words?",
        " ".join(findings) or "There are too few answers to compare.",
        blocks,
    )


def _graphs(edges: pl.DataFrame) -> Section:
    edges = edges.filter(pl.col("edge").is_not_null().all().over(*GRAPH, "wording"))
    cases = edges.select(GRAPH).unique(maintain_order=True)
    lead = "Each wording's predicted graph is drawn against the true one."
    if cases.is_empty():
        lead = "No graph has all its answers."
    elif cases.height > _MOST_FIGURES:
        lead += f" These are the first {_MOST_FIGURES} of {cases.height:,}; edges.csv holds them all."
    shown = edges.join(cases.head(_MOST_FIGURES), GRAPH, maintain_order="left")
    return Section("Which graphs were predicted?", lead, list(_figures(shown)))


def _figures(edges: pl.DataFrame) -> Iterator[Figure | None]:
    for number, ((agent, graph), pairs) in enumerate(edges.group_by(GRAPH, maintain_order=True), 1):
        name, caption = f"graph_{number}", f"The {graph} graph according to {agent}."
        nodes = pairs["cause"].unique(maintain_order=True).to_list()
        truth = pairs.filter(wording=pairs["wording"][0]).with_columns(wording=pl.lit("truth"), edge="gold")
        if len(nodes) > _MOST_DRAWN_VARIABLES:
            yield _matrices(name, caption, truth, pairs, nodes)
            continue
        panels = {
            wording: plots.Graph(
                nodes,
                [
                    plots.Edge(cause, effect, kind=_KINDS[gold, edge])
                    for cause, effect, gold, edge in part.select(
                        "cause", "effect", "gold", "edge"
                    ).iter_rows()
                    if gold or edge
                ],
            )
            for (wording,), part in pl.concat([truth, pairs]).group_by("wording", maintain_order=True)
        }
        yield plots.graphs(name, caption, panels, kinds=list(_KINDS.values()))


def _matrices(
    name: str, caption: str, truth: pl.DataFrame, pairs: pl.DataFrame, nodes: list[str]
) -> Figure | None:
    """Arrows between many variables cannot be read, so these graphs are shown as adjacency matrices."""
    shares = (
        pl.concat([truth, pairs.with_columns(wording=pl.lit("predicted"))])
        .group_by("wording", "cause", "effect")
        .agg(pl.col("edge").mean())
    )
    # With the diagonal present, rows and columns come in the same order.
    grid = pl.DataFrame({"cause": nodes}).join(pl.DataFrame({"effect": nodes}), how="cross")
    cells = grid.join(shares, ["cause", "effect"], how="left", maintain_order="left")
    return plots.heat(
        name,
        f"{caption} Rows are causes and columns are effects.",
        cells.with_columns(pl.col("wording").fill_null("truth")).sort(
            "wording", descending=True, maintain_order=True
        ),
        row="cause",
        column="effect",
        value=("edge", "Share of wordings with the edge"),
        panels="wording",
        limits=(0, 1),
    )
