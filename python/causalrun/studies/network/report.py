"""The network study's report: the measures over all networks, and then each network with its profile."""

import polars as pl

from causalrun.analysis.base import HUMANS, Context, Frames
from causalrun.fitting.cells import ENDS
from causalrun.networks import CONFUSIONS, Network
from causalrun.report import plots
from causalrun.report.blocks import Figure, Report, Section, Table
from causalrun.report.cells import number
from causalrun.studies.network import RUNG_MEASURES
from causalrun.studies.network.options import Options

MOST_NETWORKS = 12
_RUNGS = {"see": "Seeing", "do": "Doing", "imagine": "Imagining"}
_HEADINGS = {
    **{"error": "Error", "error_see": "Seeing", "error_do": "Doing", "error_imagine": "Imagining"},
    **{"do_as_see": "Do as see", "imagine_as_do": "Imagine as do", "backtracking": "Backtracking"},
    **{"ea": "EA", "ea_normative": "Normative EA", "mv_signed": "MV", "mv_signed_fitted": "Fitted MV"},
    **{"cognitive_model": "Model", "loocv_r2": "LOOCV R²", "misfit_p": "Misfit p", "n_answered": "Answers"},
}
_METHODS = (
    "Each agent's ratings on each network were fitted with {models}. The error is the mean distance of a "
    "rating from the true answer, on a scale from 0 to 1. A confusion is the weight that answers put on the "
    "answer to another question, fitted together with the agent's own network. Explaining away (EA) and the "
    "Markov violation (MV) are mean differences between the pairs of questions that d-separation picks out. "
    "Over several networks, intervals are t intervals with the networks as units."
)


def build(frames: Frames, judgments: pl.DataFrame, context: Context[Options]) -> Report:
    factors = (
        f"factor_{name}" if f"factor_{name}" in frames["metrics"] else name
        for name in context.cell("temperature")
    )
    agents = frames["overall"].filter((pl.col("agent") != HUMANS) | (pl.col("agent") == HUMANS).all())
    varied = [name for name in factors if name in agents.columns and agents[name].n_unique() > 1]
    varied += ["condition"] * (agents.n_unique(["agent", *varied]) < len(agents))
    levels = pl.concat_str(
        pl.lit(None),
        *(pl.format("{} {}", pl.lit(name), name) for name in varied),
        separator=", ",
        ignore_nulls=True,
    )
    label = pl.when(levels != "").then(pl.format("{} ({})", "agent", levels)).otherwise("agent")
    overall, metrics, profiles = (
        frames[name].with_columns(agent=label) for name in ("overall", "metrics", "profiles")
    )

    errors = [name for name in RUNG_MEASURES if name not in CONFUSIONS]
    sections = [
        _measures(overall, "errors", "How far are the answers from the truth?", errors),
        _measures(overall, "confusions", "Do they tell seeing, doing and imagining apart?", list(CONFUSIONS)),
        _measures(
            overall,
            "biases",
            "Do they explain away, and respect independence?",
            ["ea", "mv_signed"],
            "ea_normative",
            "mv_signed_fitted",
        ),
    ]
    shown = [section for section in sections if section]
    networks = metrics.group_by("graph", "numbers", maintain_order=True).agg(
        pl.col("domain").drop_nulls().first()
    )
    for place, (graph, numbers, story) in enumerate(networks.head(MOST_NETWORKS).iter_rows(), 1):
        own = (pl.col("graph") == graph) & pl.col("numbers").eq_missing(numbers)
        shown.append(
            _network(Network(graph), story, place, metrics.filter(own), profiles.filter(own, "selected"))
        )
    if len(networks) > MOST_NETWORKS:
        shown.append(Section("Further networks", f"metrics.csv and profiles.csv hold all {len(networks):,}."))
    summary = overall.select("agent", "n_answered", "error", *CONFUSIONS, "ea", "mv_signed")
    caption = "Mean error, the weight of each confusion (0 is none), explaining away and Markov violation."
    methods = _METHODS.format(models=", ".join(context.options.cognitive_models))
    return Report(
        "Causal judgments on networks", Table("summary", caption, summary, _HEADINGS), shown, methods
    )


def _measures(
    overall: pl.DataFrame, name: str, title: str, measures: list[str], *beside: str
) -> Section | None:
    if not (known := [measure for measure in measures if overall[measure].count()]):
        return None
    highest = (overall.drop_nulls(measure).sort(measure).row(-1, named=True) for measure in known)
    parts = (
        f"{_HEADINGS[measure]}, {number(row[measure])} for {row['agent']}"
        for measure, row in zip(known, highest, strict=True)
    )
    caption = "Means over the networks."
    table = overall.select("agent", *(measure + end for measure in known for end in ENDS), *beside)
    figure = plots.dots(
        name, caption, overall, values={measure: _HEADINGS[measure] for measure in known}, reference=0
    )
    return Section(
        title,
        f"The highest values are: {'; '.join(parts)}.",
        [figure, Table(name, caption, table, _HEADINGS)],
    )


def _network(
    network: Network, story: str | None, place: int, fits: pl.DataFrame, profiles: pl.DataFrame
) -> Section:
    asked = profiles.group_by("query", maintain_order=True).agg(pl.mean("truth"))
    queries = {text: network.query(text) for text in asked["query"]}
    links = [plots.Edge(cause, effect, prevents=prevents) for cause, effect, prevents in network.links]
    blocks: list[Figure | Table | None] = [
        plots.network(f"network_{place}", "The network.", network.variables, links),
        plots.profiles(
            f"profiles_{place}",
            "Mean judgments (marks) and each agent's selected model (lines).",
            profiles,
            queries=queries,
            variables=network.variables,
            links=links,
            fitted="predicted",
            truth=dict(asked.drop_nulls("truth").rows()),
            groups={text: _RUNGS[query.rung] for text, query in queries.items()},
            people=HUMANS,
        ),
        Table(
            f"queries_{place}", "The queries, in the order of the figure.", asked.with_row_index("number", 1)
        ),
        Table(
            f"fits_{place}",
            "Each cognitive model's fit.",
            fits.select("agent", "cognitive_model", "selected", "loocv_r2", "misfit_p", "reason"),
            _HEADINGS,
        ),
    ]
    return Section(f"The network {story or place}", f"Its links are {network}.", blocks)
