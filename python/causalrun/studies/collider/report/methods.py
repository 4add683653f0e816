"""The methods paragraphs, which say what this run did rather than what any run might do."""

import polars as pl

from causalrun.analysis.base import Context
from causalrun.core.judgments import ANSWERED
from causalrun.studies.collider.options import Options
from causalrun.studies.collider.report.findings import listed, plural
from causalrun.studies.network.people import IS_HUMAN

_CRITERIA = {
    "test": "the fewest parameters, unless a test over units preferred a larger one,",
    "loocv_r2": "the highest LOOCV R²",
    "aic": "the lowest AIC",
    "bic": "the lowest BIC",
}
_UNITS = {
    "story": "story variants, each with all its questions and repeats",
    "participant": "participants",
    "repeat": "repeats",
    "query": "queries",
    "row": "single judgments",
}


def methods(cells: pl.DataFrame, judgments: pl.DataFrame, context: Context[Options]) -> str:
    return "\n\n".join([_data(cells, judgments, context.options), _fits(cells, context)])


def _data(cells: pl.DataFrame, judgments: pl.DataFrame, options: Options) -> str:
    agents = judgments.filter(~IS_HUMAN)
    asked = judgments if agents.is_empty() else agents
    text = (
        "The tasks are the 11 of Rehder and Waldmann (2017), analysed after Dettki, Wu and Rehder, “Are "
        "LLMs Biased Like Humans?”. Each asks how likely one of three variables is, given others. The data "
        f"are {plural(asked.filter(ANSWERED).height, 'usable judgment')} of {asked.height:,}, rescaled to "
        f"run from 0 to 1, from {plural(asked['agent'].n_unique(), 'agent')} in "
        f"{plural(asked['condition'].n_unique(), 'condition')}."
    )
    if asked["simulated"].any():
        text += " An agent marked as simulated is a program that follows a set rule, not a language model."
    if cells.filter(IS_HUMAN).height and agents.height:
        if options.humans:
            text += " People's judgments are those of the table named under “humans”."
        elif agents.height < judgments.height:
            text += " People's judgments are the rows of the agent “humans” in the same data."
        else:
            text += " People's figures are computed from the data of Rehder and Waldmann (2017)."
    return text


def _fits(cells: pl.DataFrame, context: Context[Options]) -> str:
    options = context.options
    models = list(options.cognitive_models)
    loss = "least squares" if options.loss == "squared" else f"Huber's loss (δ = {options.huber_delta})"
    text = (
        f"Each agent's judgments in each condition and style were fitted by {loss} with "
        f"{listed(models, len(models))}. LOOCV R² refits without one task at a time and predicts that "
        "task's mean."
    )
    if len(models) > 1:
        text += f" The model with {_CRITERIA[options.criterion]} was selected."
    if any(model.startswith("logistic") for model in models) and len(models) > 1:
        text += " Where that is a logistic model, BACS, b, m and p are those of the best model that has them."
    text += (
        " Alignment is Spearman's ρ between an agent's judgments and people's means for the same domain, "
        "polarity and task. EA and MV come from the judgments, not from a fit."
    )
    units = [words for unit, words in _UNITS.items() if unit in cells["resampled_by"]]
    if options.resamples and units:
        text += (
            f" Intervals are 95% bootstrap intervals from {options.resamples:,} resamples "
            f"(seed {context.seed}) of {', or of '.join(units)}."
        )
        if options.resample == "units":
            text += (
                " Each is symmetric about its estimate (on the log scale for errors), and is widened by "
                "Student's t to allow for the small number of units."
            )
    return text
