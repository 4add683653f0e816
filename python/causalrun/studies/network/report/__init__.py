"""The network study's report: the measures over all networks, and then each network with its profile."""

import polars as pl

from causalrun.analysis.base import HUMANS, Context, Frames
from causalrun.networks import CONFUSIONS, Network
from causalrun.report import plots
from causalrun.report.blocks import Figure, Report, Section, Table
from causalrun.report.references import PEARL
from causalrun.report.words import estimate, listed, plural, spanned, who
from causalrun.studies.network.metrics import NEGLIGIBLE
from causalrun.studies.network.options import Options
from causalrun.studies.network.report import findings, methods
from causalrun.studies.network.report.view import HEADINGS, View, with_interval

MOST_NETWORKS = 12
_RUNGS = {"see": "Seeing", "do": "Doing", "imagine": "Imagining"}
_CONFUSIONS = {
    "do_as_see": ("take doing for seeing", "about an intervention", "merely seeing the same thing"),
    "imagine_as_do": ("forget the facts", "about what would have been", "an intervention with no facts"),
    "backtracking": ("backtrack", "about what would have been", "having seen the premise"),
}
_SUMMARY = {
    "error": "mean error",
    **dict.fromkeys(CONFUSIONS, "weight of each confusion (0 is none)"),
    "distance": "distance from people",
    "ea": "explaining away (EA)",
    "mv_signed": "Markov violation (MV)",
}
_METHODS = (
    "Questions ask about seeing a variable, doing (setting it from outside), or imagining it otherwise "
    "than it was: the three rungs of Pearl (2009). The error is the mean distance of a rating from the "
    "true answer. A confusion is the weight that answers put on the answer to another question, fitted "
    "together with the agent's own network. The pairs of questions for explaining away and for the Markov "
    "violation are picked by d-separation. Over several networks, intervals are t intervals with the "
    "networks as units."
)


def build(frames: Frames, judgments: pl.DataFrame, context: Context[Options]) -> Report:
    view = View(frames["overall"], frames, context)
    count = view.headline.select(pl.max("n_networks")).item()
    means = f" Each value is a mean over those of the {count:,} networks that measure it." * (count > 1)
    parts = [part(view) for part in (_errors, _confusions, _closeness, _biases, _fit)]
    sections = [
        Section(title, " ".join(said) + view.scope(), blocks) for title, said, blocks in parts if said
    ]
    known = {name: title for name, title in _SUMMARY.items() if view.cells[name].count()}
    caption = (
        f"Each agent's {listed(list(dict.fromkeys(known.values())) or ['answers'])}, with 95% intervals."
    )
    return Report(
        "Causal judgments on networks",
        view.summary(list(_SUMMARY), caption),
        [*sections, *_networks(view)],
        [
            methods.data(frames["metrics"], judgments, context.options),
            _METHODS,
            methods.fits(frames["metrics"], context),
        ],
        view.opening([finding for _, said, _ in parts for finding in said], means),
        [PEARL],
    )


Part = tuple[str, list[str], list[Figure | Table | None]]


def _errors(view: View) -> Part:
    cells, said = view.headline.drop_nulls("error"), []
    if cells.height:
        said = [f"The mean distance from the true answer, on a scale from 0 to 1, {spanned(cells, 'error')}."]
    names = ["error", *(f"error_{rung}" for rung in _RUNGS)]
    caption = "The mean error over all questions and on each rung, where the story states its numbers."
    return "How far are the answers from the truth?", said, _blocks(view, "errors", caption, names, zero=True)


def _confusions(view: View) -> Part:
    said, absent = [], []
    for name, (verb, about, rival) in _CONFUSIONS.items():
        tested = view.headline.drop_nulls(f"{name}_lo").sort(name, descending=True, maintain_order=True)
        clear = (pl.col(f"{name}_lo") > 0) & (pl.col(name) > NEGLIGIBLE)
        if (found := tested.filter(clear)).height:
            most = found.row(0, named=True)
            said.append(
                f"There is a clear tendency to {verb} for {who(tested, clear)}. The answers of "
                f"{most['agent']} {about} lie {estimate(most, name, spelled=True)} of the way from the right "
                f"answer to the one for {rival}."
            )
        elif tested.height:
            absent.append(f"{verb} (a weight of at most {tested.select(pl.max(f'{name}_hi')).item():.2f})")
    if absent:
        said.append(f"No agent clearly tends to {listed(absent).replace(' and ', ' or ')}.")
    caption = "The weight of each confusion, from 0 (none) to 1 (the agent answers the other question)."
    title = "Do they tell seeing, doing and imagining apart?"
    return title, said, _blocks(view, "confusions", caption, list(CONFUSIONS), zero=True)


def _closeness(view: View) -> Part:
    caption = "The distance from people's mean ratings, and the rank correlation with them (ρ)."
    said = list(filter(None, [findings.closeness(view)]))
    return (
        "Do the agents judge as people do?",
        said,
        _blocks(view, "alignment", caption, ["distance", "spearman"]),
    )


def _biases(view: View) -> Part:
    said = list(filter(None, [findings.explaining_away(view), findings.markov(view)]))
    caption = "Explaining away (EA) and the Markov violation (MV)."
    beside = ["ea_normative", "ea_fitted", "mv_signed_normative", "mv_signed_fitted"]
    blocks = _blocks(view, "biases", caption, ["ea", "mv_signed"], *beside)
    return "Do they explain away, and respect independence?", said, blocks


def _fit(view: View) -> Part:
    caption = "How well each agent's selected model predicts a question that it was not fitted to."
    said = list(filter(None, [findings.fit(view)]))
    return "Does a small causal model describe them?", said, _blocks(view, "fit", caption, ["loocv_r2"])


def _blocks(
    view: View, name: str, caption: str, measures: list[str], *beside: str, zero: bool = False
) -> list[Figure | Table | None]:
    if not (known := [measure for measure in measures if view.shown[measure].count()]):
        return []
    caption += " Bars are 95% intervals."
    norm = ("normative", dict.fromkeys(known, 0)) if zero else None
    several = ["setting"] * (view.agents["setting"].n_unique() > 1)
    table = view.cells.filter(pl.col("n_answered") > 0).select(
        "agent", *several, *with_interval(*known), *beside
    )
    return [
        view.dots(name, caption, {measure: HEADINGS[measure] for measure in known}, reference=norm),
        view.table(name, caption.replace("Bars", "In brackets"), table),
    ]


def _networks(view: View) -> list[Section]:
    fits, profiles = (view.rows_of(name, view.compared) for name in ("metrics", "profiles"))
    networks = fits.group_by("graph", "numbers", maintain_order=True).agg(
        pl.col("domain").drop_nulls().first()
    )
    sections = []
    for place, (graph, numbers, story) in enumerate(networks.head(MOST_NETWORKS).iter_rows(), 1):
        own = (pl.col("graph") == graph) & pl.col("numbers").eq_missing(numbers)
        blocks = _network(view, Network(graph), place, fits.filter(own), profiles.filter(own, "selected"))
        lead = _links(Network(graph)) + (
            " The story states its numbers." if numbers else " No numbers are stated."
        )
        if (tested := fits.filter(own, "selected").drop_nulls("loocv_r2")).height:
            span = spanned(tested, "loocv_r2")
            lead += f" Here, the fit of a small causal model (LOOCV R²) {span}.{view.scope()}"
        sections.append(Section(f"The network “{story}”" if story else f"Network {place}", lead, blocks))
    if len(networks) > MOST_NETWORKS:
        lead = f"The files metrics.csv and profiles.csv hold all {plural(len(networks), 'network')}."
        sections.append(Section("Further networks", lead))
    return sections


def _links(network: Network) -> str:
    links = [f"{cause} {'⊣' if prevents else '→'} {effect}" for cause, effect, prevents in network.links]
    return f"Its links are {listed(links, 8)}{', where ⊣ prevents' * any(link[2] for link in network.links)}."


def _network(
    view: View, network: Network, place: int, fits: pl.DataFrame, profiles: pl.DataFrame
) -> list[Figure | Table | None]:
    asked = profiles.group_by("query", maintain_order=True).agg(pl.mean("truth"))
    queries = {text: network.query(text) for text in asked["query"]}
    links = [plots.Edge(cause, effect, prevents=prevents) for cause, effect, prevents in network.links]
    caption = f"Mean ratings (marks) and each agent's selected model (lines).{view.scope()}"
    numbered = asked.with_row_index("number", 1)
    columns = ["agent", "cognitive_model", "selected", "loocv_r2", "misfit_p", "reason"]
    return [
        plots.network(f"network_{place}", "The network.", network.variables, links),
        plots.profiles(
            f"profiles_{place}",
            caption,
            profiles,
            queries=queries,
            variables=network.variables,
            links=links,
            fitted="predicted",
            truth=dict(asked.drop_nulls("truth").rows()),
            groups={text: _RUNGS[query.rung] for text, query in queries.items()},
            people=HUMANS,
        ),
        # A table with the name of a figure is folded away beneath it.
        view.table(f"profiles_{place}", "The queries, in the order of the figure.", numbered),
        view.table(f"fits_{place}", f"Each cognitive model's fit.{view.scope()}", fits.select(columns)),
    ]
