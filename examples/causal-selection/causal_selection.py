"""Which cause made it happen? A study for causalrun, written as a plugin.

Two causes, C and A, both occurred, and so did an effect that needs both of them (`con`) or either (`dis`).
An agent is told how probable each cause was, and rates how far C caused the effect.
"""

from itertools import product
from typing import Annotated, ClassVar, Literal

import numpy as np
import polars as pl
from pydantic import Field

import causalrun
from causalrun.report import plots
from causalrun.report.blocks import Report, Section, Table

NETWORKS = {"con": causalrun.Network("C & A -> E"), "dis": causalrun.Network("C -> E, A -> E")}
MODELS = {
    "delta-p": "ΔP",
    "effect-size": "counterfactual effect size",
    "necessity-sufficiency": "necessity and sufficiency",
}
QUERIES = ["P(E | do(C=1))", "P(E | do(C=0))", "P(E)", "P(E[C=0]=0 | C=1, A=1, E=1)", "P(E[C=1] | C=0, E=0)"]


def predictions(structure, p_c, p_a):
    """What each model says of C, for one pair of chances or for arrays of them."""
    # Sufficiency asks about cases without C, so there must be some.
    p_c, p_a = np.minimum(p_c, 1 - 1e-9), np.minimum(p_a, 1 - 1e-9)
    values = {"p_C": p_c, "p_A": p_a, "b_E": 0, "m_C_E": 1, "m_A_E": 1}
    answers = NETWORKS[structure].predict(QUERIES, values, model="noisy-or-free")
    with_c, without_c, p_e, necessity, sufficiency = answers.T
    delta_p, spread = with_c - without_c, np.sqrt(p_e * (1 - p_e))
    certain = p_e > 1 - 1e-8
    return {
        "delta-p": delta_p,
        "effect-size": delta_p * np.sqrt(p_c * (1 - p_c)) / np.where(certain, np.inf, spread),
        "necessity-sufficiency": (1 - p_c) * necessity + p_c * sufficiency,
    }


VIGNETTES = {
    "fair": (
        "At a fair, Noor draws one marble from a red bag and one from a blue bag, without looking. In the "
        "red bag {c}% of the marbles are gold, and in the blue bag {a}%. She wins a prize if {rule}. Both "
        "marbles turn out to be gold, and she wins.",
        {"con": "both marbles are gold", "dis": "at least one marble is gold"},
        "Drawing a gold marble from the red bag caused Noor to win.",
    ),
    "pump": (
        "A pump has two sensors, which act independently. The upper one sends a signal on {c}% of days, and "
        "the lower one on {a}% of days. The pump starts if {rule}. Today both send a signal, and it starts.",
        {"con": "both sensors send a signal", "dis": "at least one sensor sends a signal"},
        "The upper sensor's signal caused the pump to start.",
    ),
}


class Design(causalrun.Design):
    """Its fields are the study's keys in a config."""

    facts: ClassVar = {"vignette": str, "structure": str, "p_C": float, "p_A": float}
    own_factors = ("structure",)
    has_closing = True

    structure: list[Literal["con", "dis"]] = Field(["con", "dis"], min_length=1)
    chances: set[Annotated[float, Field(gt=0, le=1)]] = Field({n / 10 for n in range(1, 11)}, min_length=2)

    def items(self, seed):
        closing, chances = self.closing("Reply with one number and nothing else."), sorted(self.chances)
        for name, structure, p_c, p_a in product(VIGNETTES, dict.fromkeys(self.structure), chances, chances):
            story, rules, claim = VIGNETTES[name]
            told = story.format(c=f"{100 * p_c:g}", a=f"{100 * p_a:g}", rule=rules[structure])
            question = f'How far do you agree, from 0 (not at all) to 100 (completely)? "{claim}"'
            facts = {"vignette": name, "structure": structure, "p_C": p_c, "p_A": p_a}
            yield causalrun.Item(
                f"{name}/{structure}/{p_c}/{p_a}", f"{told}\n\n{question}\n\n{closing}", facts
            )


class Follower(causalrun.Reasoner):
    """A simulated agent that rates as one of the models does."""

    follows: Literal[*MODELS]
    noise: float = Field(0.05, ge=0)

    def answer(self, item, random, temperature):
        facts = item.facts
        belief = predictions(facts["structure"], facts["p_C"], facts["p_A"])[self.follows]
        return str(round(100 * np.clip(belief + random.gauss(0, self.noise), 0, 1)))


def cells(judgments):
    """The mean rating for each pair of chances, beside each model's prediction."""
    keys = ["agent", "structure", "p_C", "p_A"]
    answered = judgments.filter(status="answered")
    means = answered.group_by(keys).agg(n=pl.len(), mean=pl.col("judgment").mean()).sort(keys)
    predicted = {name: np.zeros(len(means)) for name in MODELS}
    for structure in NETWORKS:
        chances = means["p_C"].to_numpy(), means["p_A"].to_numpy()
        for name, values in predictions(structure, *chances).items():
            predicted[name] = np.where(means["structure"] == structure, values, predicted[name])
    return means.with_columns(**{name: pl.Series(values) for name, values in predicted.items()})


def units(judgments, context):
    """Pearson's r as a mean over the cells, so that runs and the levels of a factor can be compared."""

    def standard(name):
        return (pl.col(name) - pl.col(name).mean()) / pl.col(name).std(ddof=0)

    def share(model):
        """r plus one cell's influence on it."""
        x, y = standard("mean"), standard(model)
        r = (x * y).mean()
        return (r + x * y - r * (x**2 + y**2) / 2).over("agent", "structure").fill_nan(None)

    keys = {"cell": pl.col("structure"), "unit": pl.format("{}/{}", "p_C", "p_A")}
    shares = cells(judgments).select(
        "agent", "structure", *(share(name).alias(name) for name in MODELS), **keys
    )
    return shares.unpivot(
        list(MODELS), index=["agent", "structure", *keys], variable_name="measure"
    ).drop_nulls()


def tables(judgments, context):
    means = cells(judgments)
    correlations = (pl.corr("mean", name).fill_nan(None).alias(name) for name in MODELS)
    metrics = means.group_by("agent", "structure", maintain_order=True).agg(pl.sum("n"), *correlations)
    return {"metrics": metrics, "cell_means": means}


def report(frames, judgments, context):
    metrics = frames["metrics"].drop("simulated")
    findings = []
    for (agent,), rows in metrics.drop_nulls().group_by("agent", maintain_order=True):
        best = max(MODELS, key=lambda name: rows[name].mean())
        sizes = " and ".join(f"{r:.2f} for {structure}" for structure, r in rows["structure", best].rows())
        findings.append(f"The ratings of {agent} correlate most with {MODELS[best]} (r is {sizes}).")
    structures = "The effect needs both causes (con) or either (dis)."
    figure = plots.lines(
        "ratings",
        f"The mean rating of a cause, by how probable it was. {structures}",
        frames["cell_means"].group_by("agent", "structure", "p_C", maintain_order=True).agg(pl.mean("mean")),
        x=("p_C", "Chance of the cause"),
        y=("mean", "Rating"),
        series="agent",
        panels="structure",
        limits=(0, 100),
    )
    lead = "A line that falls means that a cause gets more credit when it was less probable."
    return Report(
        title="Which cause made it happen?",
        findings=findings[:5],
        summary=Table(
            "metrics", f"Each model's correlation with the mean ratings. {structures}", metrics, MODELS
        ),
        sections=[Section("Does a rare cause get more credit?", lead, [figure])],
        methods="Ratings were averaged for each pair of chances, and correlated with each model.",
    )


STUDY = causalrun.Study(
    name="causal-selection",
    design=Design,
    answer=causalrun.Rating(),
    analyses=[causalrun.Analysis(tables=tables, units=units, report=report)],
    reasoners={name: Follower(follows=name) for name in MODELS},
)
