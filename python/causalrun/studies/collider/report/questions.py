"""The paper's five questions. Each is answered for one graph, by sentences and the blocks behind them."""

from typing import NamedTuple

import polars as pl

from causalrun.analysis.estimates import LEVEL
from causalrun.report import plots
from causalrun.report.blocks import Figure, Section, Table
from causalrun.report.cells import number
from causalrun.report.words import listed, spanned, who
from causalrun.studies.collider.report import profiles
from causalrun.studies.collider.report.clusters import clusters
from causalrun.studies.network.metrics import NEGLIGIBLE
from causalrun.studies.network.report import findings
from causalrun.studies.network.report.view import View, with_interval

GOOD_FIT, STRONG_EA = 0.9, 0.3
"""What Dettki, Wu and Rehder call normative."""

Blocks = list[Table | Figure | str | None]


class Answer(NamedTuple):
    found: list[str | None]
    otherwise: str
    """What to say if nothing was found."""
    blocks: Blocks

    @property
    def findings(self) -> list[str]:
        return list(filter(None, self.found))

    def lead(self, view: View) -> str:
        return " ".join(self.findings) + view.scope() if self.findings else self.otherwise


def alignment(view: View) -> Answer:
    caption = (
        "The distance from people's mean ratings, and the rank correlation with them (ρ), with 95% intervals."
    )
    textbook = {name: view.headline[f"{name}_textbook"].median() for name in ("distance", "spearman")}
    caption += " The dashed line is a textbook noisy-OR model." * any(textbook.values())
    if view.people.get("spearman") is not None:
        caption += " People's ρ is that of single people with the means of the others."
    values = {"distance": "Distance from people (lower is closer)", "spearman": "ρ with people"}
    return Answer(
        [findings.closeness(view)],
        "Closeness to people could not be measured. It needs people's ratings of the same tasks.",
        [
            profiles.overview(view),
            view.dots("alignment", caption, values, reference=("textbook model", textbook)),
        ],
    )


def fit(view: View) -> Answer:
    caption = (
        "How well each agent's selected model predicts a task that it was not fitted to (LOOCV R²), and "
        "its mean absolute error on single ratings (MAE), with 95% intervals."
    )
    values = {"loocv_r2": "LOOCV R² (higher is better)", "mae": "MAE (lower is better)"}
    reasons = view.headline.select(findings.FIRST_REASON.drop_nulls().unique(maintain_order=True)).to_series()
    return Answer(
        [findings.fit(view)],
        " ".join(["No model could be tested on held-out tasks.", *reasons.head(2)]),
        [view.dots("fit", caption, values), profiles.by_agent(view), *_model_comparison(view)],
    )


def rules(view: View) -> Answer:
    caption = (
        "BACS is the causes' mean strength m less the leak b, which is the chance of the effect with no "
        "cause present. Lower values leave room for causes that the story does not name. Bars are 95% "
        "intervals."
    )
    parameters = view.compared.drop_nulls("bacs").sort("bacs", descending=True, maintain_order=True)
    return Answer(
        [findings.rules(view)],
        "No agent has a fit with a causal strength and a leak, so there is no BACS to report.",
        [
            view.dots("rules", caption, {"bacs": "BACS", "m": "Strength m", "b": "Leak b"}, (0, 1)),
            view.table(
                "parameters",
                f"The fitted leak b, strength m and prior p, with 95% intervals.{view.scope()}",
                parameters.select("agent", "bacs_model", *with_interval("bacs", "b", "m", "p")),
            ),
        ],
    )


def biases(view: View) -> Answer:
    if view.rows["graph"][0] == "collider":
        found = [findings.explaining_away(view), findings.markov(view)]
        values = {"ea": "Explaining away", "mv_signed": "Markov violation (0 is normative)"}
        caption = (
            "Explaining away is task VIII less task VI, and the Markov violation is task IV less task V."
        )
    else:
        found = [findings.markov(view, "ea")]
        values = {"ea": "VIII − VI (0 is normative)", "mv_signed": "IV − V"}
        caption = (
            "There is nothing to explain away in this graph. Once the middle is known, one end should say "
            "nothing about the other, so VIII less VI should be 0. While it is unknown, IV less V should "
            "be positive."
        )
    columns = [*with_interval("ea"), "ea_normative", *with_interval("mv_signed"), "mv_signed_normative"]
    return Answer(
        found,
        "No agent answered the tasks that measure these two biases.",
        [
            view.dots("biases", f"{caption} Bars are 95% intervals.", values, (0, 0.1)),
            view.table(
                "normative",
                "Each measure with its 95% interval, beside what exact reasoning would give with the story's "
                f"numbers, or else with the agent's own fitted ones.{view.scope()}",
                view.compared.select("agent", *columns, "violation"),
            ),
        ],
    )


def robustness(view: View) -> Answer:
    ranked = view.frames["robustness"].drop_nulls("spread").sort("spread", "agent")
    caption = (
        "Spread is the typical distance of an agent's conditions from their centre, in the plane of BACS and "
        "LOOCV R². Compare agents that met a like number of conditions."
    )
    domains = view.headline.drop_nulls("domain_p_adjusted").sort("domain_p")
    differ, stories = pl.col("domain_p_adjusted") < LEVEL, None
    if domains.filter(differ).height:
        stories = f"Ratings clearly differ between stories for {who(domains, differ)}.{view.scope()}"
    elif domains.height:
        stories = f"No agent's ratings clearly differ between stories.{view.scope()}"
    return Answer(
        [],
        " ".join(filter(None, [_steadiness(ranked), stories])),
        [
            clusters(view, ranked),
            view.table("robustness", caption, ranked.drop("graph", "simulated", strict=False)),
            view.table(
                "domains",
                f"Tests of a difference between stories, adjusted over agents.{view.scope()}",
                domains.select("agent", "domain_p", "domain_p_adjusted"),
            ),
        ],
    )


QUESTIONS = {
    "Do the agents judge as people do?": alignment,
    "Do they explain away, and respect independence?": biases,
    "How strictly do they follow the stated rules?": rules,
    "Does a small causal model describe them?": fit,
    "Do the results survive a change of prompt or story?": robustness,
}


def as_published(view: View) -> Section:
    """The paper counts agents by thresholds, and ranks them by ρ."""
    cells, said = view.headline, []
    ranked = view.shown.drop_nulls("spearman").sort("spearman", descending=True, maintain_order=True)
    for best in ranked.unique("setting", keep="first", maintain_order=True).iter_rows(named=True):
        where = f" in “{best['setting']}”" * (ranked["setting"].n_unique() > 1)
        said.append(f"The highest ρ{where} is {number(best['spearman'], 3)}, for {best['agent']}.")
    criteria = {
        f"LOOCV R² is {GOOD_FIT} or more": ("loocv_r2", pl.col("loocv_r2") >= GOOD_FIT),
        f"EA is above {STRONG_EA}": ("ea", pl.col("ea") > STRONG_EA),
        f"MV is above {NEGLIGIBLE} in size": ("mv", pl.col("mv") > NEGLIGIBLE + 1e-9),
    }
    counts = [f"{text} for {who(cells.drop_nulls(name), met)}." for text, (name, met) in criteria.items()]
    return Section("What do the paper's own criteria say?", " ".join(counts) + view.scope(), said)


def _steadiness(ranked: pl.DataFrame) -> str:
    if ranked.is_empty():
        return "No agent has fits in two conditions, so its spread over conditions could not be measured."
    # An agent that met few conditions had few chances to stray.
    least = (ranked["n_cells"].sort()[-1] + 1) // 2
    tested = ranked.filter(pl.col("n_cells") >= least)
    among = (
        f"Among the agents fitted in {least} or more conditions, the" if len(tested) < len(ranked) else "The"
    )
    spread = spanned(tested, "spread")
    return f"{among} spread of BACS and LOOCV R² over conditions, where 0 is no change, {spread}."


def _model_comparison(view: View) -> Blocks:
    ranked = view.compared.sort("loocv_r2", descending=True, nulls_last=True, maintain_order=True)
    fits = view.rows_of("metrics", ranked).filter("fitted")
    if fits["cognitive_model"].n_unique() < 2 or not view.headline["fitted"].any():
        return []
    own = view.headline.filter("fitted")
    models = own["cognitive_model"].value_counts(sort=True)["cognitive_model"]
    winners = [f"{model} for {who(own, pl.col('cognitive_model') == model)}" for model in models]
    winners += [f"{view.people['cognitive_model']} for people"] if view.people.get("fitted") else []
    best = {"loocv_r2": "highest LOOCV R²", "aic": "lowest AIC"}.get(
        view.context.options.criterion, "lowest BIC"
    )
    caption = f"The cognitive models side by side, and the share of resamples in which each has the {best}."
    values = {"loocv_r2": "LOOCV R²", "wins": "Share of resamples won"}
    columns = [
        "agent",
        "cognitive_model",
        "selected",
        *with_interval("loocv_r2"),
        "misfit_p",
        "aic",
        "bic",
        "wins",
    ]
    return [
        f"The selected model is {listed(winners)}.",
        plots.dots(
            "models" + view.suffix, caption + view.scope(), fits, values=values, series="cognitive_model"
        ),
        view.table(
            "models", f"Model comparison. Lower AIC and BIC are better.{view.scope()}", fits.select(columns)
        ),
    ]
