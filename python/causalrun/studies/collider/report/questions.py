"""The paper's five questions. Each is answered for one graph, by a sentence and the blocks behind it."""

from typing import TypeAlias

import polars as pl

from causalrun.report import plots
from causalrun.report.blocks import Figure, Table
from causalrun.studies.collider.report import findings, profiles
from causalrun.studies.collider.report.clusters import clusters
from causalrun.studies.collider.report.view import HEADINGS, View, highest_first, with_interval

Answer: TypeAlias = tuple[str, list[Table | Figure | str | None]]


def alignment(view: View) -> Answer:
    caption = "Rank correlation of each agent's judgments with people's means for the same story and task."
    if view.people.get("spearman") is not None:
        caption += " The dashed line is that of single people's judgments with those means."
    return findings.alignment(view), [
        profiles.overview(view),
        _dots(view, "alignment", caption, {"spearman": "Spearman's ρ with people"}),
    ]


def fit(view: View) -> Answer:
    caption = (
        "How well each agent's selected model predicts a task that it was not fitted to (LOOCV R²), and how "
        "far it lies from single judgments (MAE)."
    )
    return findings.fit(view), [
        _dots(
            view, "fit", caption, {"loocv_r2": "LOOCV R² (higher is better)", "mae": "MAE (lower is better)"}
        ),
        profiles.by_agent(view),
        *_model_comparison(view),
    ]


def rules(view: View) -> Answer:
    caption = (
        "BACS is the causes' mean strength m less the leak b. At 1, an agent takes the stated causes to be "
        "certain and the only ones. Lower values leave room for causes that the story does not name."
    )
    parameters = view.compared.drop_nulls("bacs").pipe(highest_first, "bacs")
    return findings.rules(view), [
        _dots(view, "rules", caption, {"bacs": "BACS", "m": "Strength m", "b": "Leak b"}, (0, 1)),
        _table(
            view,
            "parameters",
            f"Fitted leak b, strength m and prior p, with 95% intervals.{view.scope(style=True)}",
            parameters.select("agent", "bacs_model", *with_interval("bacs", "b", "m", "p")),
        ),
    ]


def biases(view: View) -> Answer:
    if view.graph != "collider":
        caption = (
            "Once the middle is known, one end should say nothing about the other, so task VIII less "
            "VI should be zero. While it is unknown the ends are dependent, and IV less V should be positive."
        )
        values = {"ea": "VIII − VI (0 is normative)", "mv_signed": "IV − V"}
        return findings.screening_off(view), [_dots(view, "biases", caption, values, (0, 0.1))]
    caption = (
        "Explaining away (EA, task VIII less VI) is how much less likely a cause seems once the other "
        "accounts for the effect. Markov violation (MV, the gap between tasks IV and V) is how much one "
        "cause is taken to say about the other, which should be nothing."
    )
    return findings.biases(view), [
        _dots(view, "biases", caption, {"ea": "Explaining away", "mv": "Markov violation"}, (0, 0.1))
    ]


def robustness(view: View) -> Answer:
    ranked = view.frames["robustness"].drop_nulls("spread").sort("spread", "agent")
    caption = (
        "Spread is the standard distance of an agent's cells from their centre, in the plane of BACS and "
        "LOOCV R². A cell is one condition in one style. Compare agents that have a like number of cells."
    )
    blocks: list[Table | Figure | str | None] = [
        clusters(view, ranked),
        _table(view, "robustness", caption, ranked.drop("graph")),
    ]
    domains = (
        view.headline.drop_nulls("domain_p")
        .sort("domain_p")
        .select("agent", "domain_h", "domain_p", "domain_p_adjusted")
    )
    caption = f"Tests across domains, adjusted over agents.{view.scope(style=True)}"
    return findings.robustness(ranked), [
        *blocks,
        findings.domains(view),
        _table(view, "domains", caption, domains),
    ]


QUESTIONS = {
    "Do the agents judge as people do?": alignment,
    "Does a small causal model describe them?": fit,
    "How strictly do they follow the stated rules?": rules,
    "Do they share people's two biases?": biases,
    "Do the results survive a change of prompt?": robustness,
}


def _dots(
    view: View, name: str, caption: str, values: dict[str, str], limits: tuple[float, float] | None = None
) -> Figure | None:
    """Agents by their first value in the main style, and people as a line."""
    first = pl.col(next(iter(values)))
    in_main_style = first.filter(pl.col("style").eq_missing(view.main["style"])).first().over("agent")
    cells = view.shown.pipe(highest_first, in_main_style.fill_null(first.mean().over("agent")))
    people = {column: view.people.get(column) for column in values}
    if cells[f"{next(iter(values))}_lo"].count():
        caption += " Bars are 95% intervals."
    if view.people.get("fitted") and view.people["mae"] is None and "mae" in values:
        caption += " Under this loss, people's MAE needs their trials, which the setting “humans” names."
    return plots.dots(
        name + view.suffix,
        caption + view.scope(),
        cells.with_columns(
            pl.col("style")
            .fill_null("no style")
            .cast(pl.Enum([style or "no style" for style in view.styles]))
        ),
        values=values,
        series="style" if len(view.styles) > 1 else None,
        reference=people,
        reference_label="people",
        limits=limits,
    )


def _table(view: View, name: str, caption: str, frame: pl.DataFrame) -> Table | None:
    return Table(name + view.suffix, caption, frame, HEADINGS) if frame.height else None


def _model_comparison(view: View) -> list[Table | Figure | str | None]:
    ranked = view.compared.pipe(highest_first, "loocv_r2")
    fits = view.rows_of("metrics", ranked).filter("fitted")
    if fits["cognitive_model"].n_unique() < 2 or not view.headline["fitted"].any():
        return []
    winners = (
        fits.filter("selected")["cognitive_model"]
        .value_counts()
        .sort("count", "cognitive_model", descending=True)
    )
    shares = [f"{model} ({findings.plural(count, 'time')})" for model, count in winners.iter_rows()]
    who = "the agents and people" if view.people else "the agents"
    values = {"loocv_r2": "LOOCV R²", "wins": "Share of resamples won"}
    scope = view.scope(style=True)
    return [
        f"For {who}, the selection falls on {findings.listed(shares, len(shares))}.",
        plots.dots(
            "models" + view.suffix,
            f"The cognitive models side by side, and how often each one is selected in a resample.{scope}",
            fits,
            values=values,
            series="cognitive_model",
        ),
        _table(
            view,
            "models",
            f"Model comparison. Lower AIC and BIC are better.{scope}",
            fits.select(
                "agent",
                "cognitive_model",
                "selected",
                *with_interval("loocv_r2"),
                "mae",
                "aic",
                "bic",
                "wins",
            ),
        ),
    ]
