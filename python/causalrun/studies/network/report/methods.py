"""The methods paragraphs, which say what this analysis did rather than what any analysis might do."""

import polars as pl

from causalrun.analysis.base import Context
from causalrun.core.judgments import ANSWERED
from causalrun.report.words import listed, plural
from causalrun.studies.network.options import RatingOptions
from causalrun.studies.network.people import IS_HUMAN

_CRITERIA = {
    "test": "the fewest parameters was selected, unless a test over units preferred a larger one",
    "loocv_r2": "the highest LOOCV R² was selected",
    "aic": "the lowest AIC was selected",
    "bic": "the lowest BIC was selected",
}
_UNITS = {
    "story": "story versions, each with all its questions and repeats",
    "participant": "participants",
    "repeat": "repeats",
    "query": "queries",
    "row": "single judgments",
}


def data(metrics: pl.DataFrame, judgments: pl.DataFrame, options: RatingOptions) -> str:
    is_asked = ~IS_HUMAN | IS_HUMAN.all()
    rows, answered, agents, stories, simulated = (
        judgments.lazy()
        .filter(is_asked)
        .select(
            pl.len(),
            ANSWERED.sum(),
            pl.n_unique("agent"),
            pl.col("domain").drop_nulls().n_unique(),
            pl.any("simulated"),
        )
        .collect()
        .row(0)
    )
    told = f" on {plural(stories, 'story', 'stories')}" if stories else ""
    text = (
        f"The data are {plural(answered, 'usable rating')} of {rows:,}, rescaled to run from 0 to 1, from "
        f"{plural(agents, 'agent')}{told}."
    )
    if simulated:
        text += " An agent marked as simulated is a program that follows a set rule, not a language model."
    if metrics.filter(~is_asked).height:
        if options.humans:
            text += " People's ratings are those of the table named under “humans”."
        elif rows < judgments.height:
            text += " People's ratings are the rows of the agent “humans” in the same data."
        else:
            text += " People's figures are computed from the data of Rehder and Waldmann (2017)."
        text += (
            " The distance from people is the root mean squared difference between an agent's mean rating of "
            "each question and theirs. ρ is Spearman's correlation of single ratings with people's means"
            f"{'' if options.as_published else ', from which a person is left out for their own ρ'}."
        )
    return text


def fits(metrics: pl.DataFrame, context: Context[RatingOptions]) -> str:
    options = context.options
    models = list(options.cognitive_models)
    loss = "least squares" if options.loss == "squared" else f"Huber's loss (δ = {options.huber_delta})"
    text = f"Each agent's ratings in each condition were fitted by {loss} with {listed(models)}."
    if len(models) > 1:
        text += f" The model with {_CRITERIA[options.criterion]}."
    text += (
        " LOOCV R² (leave-one-out cross-validation) refits without one question at a time and predicts "
        "that question's mean. The test of misfit flips the signs of whole units' residuals, and is "
        "adjusted over agents for the false discovery rate. BACS is the mean strength of the causes less "
        "the leak. Explaining away and the Markov violation are differences between ratings, and do not "
        "come from a fit. Their normative values follow from a story's stated numbers, or else from the "
        "agent's own fitted network."
    )
    units = [words for unit, words in _UNITS.items() if unit in metrics["resampled_by"]]
    if options.resamples and units:
        text += (
            f" Intervals are 95% bootstrap intervals from {options.resamples:,} resamples "
            f"(seed {context.seed}) of {', or of '.join(units)}."
        )
        if options.resample == "units":
            text += " They are widened by Student's t to allow for the small number of units."
    return text
