"""How often the rating studies' intervals cover the truth, their tests err, and the true model is selected.

python benches/intervals.py [SIMULATIONS] [coverage] [tests] [recovery] [networks]
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import numpy as np
import polars as pl
from measure import print_table

from causalrun.analysis.base import Context
from causalrun.networks import CONFUSIONS
from causalrun.studies import collider, network
from causalrun.studies.network.analysis import analyze
from tests.fitting.agents import simulate
from tests.studies.network.agents import confused

SIMULATIONS = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
MEASURES = [
    "bacs",
    "ea",
    "mv_signed",
    "mv",
    "b",
    "m",
    "p",
    "mse",
    "mae",
    "r2",
    "loocv_r2",
    "spearman",
    "distance",
]
NORMATIVE = {"parameters": [0.15, 0.7, 0.5], "model": "noisy-or", "variety": 0.08, "noise": 0.08}
BIASED = {"parameters": [0.3, 0.5, 0.5, 6], "model": "mutation-sampler", "variety": 0.06, "noise": 0.15}
SCENARIOS = {
    "normative": (NORMATIVE, {}, "units"),
    "normative, 5 repeats": (NORMATIVE, {"repeats": 5}, "units"),
    "biased": (BIASED, {}, "units"),
    "biased, 5 repeats": (BIASED, {"repeats": 5}, "units"),
    "normative, 4 stories": (NORMATIVE, {"stories": 4}, "units"),
    "normative, 5 repeats, `resample: rows`": (NORMATIVE, {"repeats": 5}, "rows"),
}
# The middle of each parameter's range for the simulated agents, and how far they spread around it.
GENERATORS = {
    "noisy-or": ([0.2, 0.65, 0.5], [0.15, 0.2, 0.2]),
    "noisy-or-role": ([0.2, 0.75, 0.45, 0.5], [0.15, 0.1, 0.1, 0.2]),
    "noisy-or-cause": ([0.2, 0.75, 0.45, 0.5], [0.15, 0.1, 0.1, 0.2]),
    "logistic": ([-1.5, 1.8, 0.5], [0.8, 0.7, 0.2]),
    "mutation-sampler": ([0.2, 0.65, 0.5, 8], [0.15, 0.2, 0.2, 4]),
    "bayesian-sampler": ([0.2, 0.65, 0.5, 0.15], [0.15, 0.2, 0.2, 0.07]),
}


def metrics(judgments, **options):
    frames = analyze(judgments, Context(collider.Options(levels="pooled", **options)))
    return frames["metrics"].filter(pl.col("agent") != "humans")


def many(agent, **design):
    return simulate(**agent | {"parameters": [agent["parameters"]] * SIMULATIONS}, **design, seed=1)


def percent(hits):
    return f"{100 * hits.fill_null(False).mean():.1f}"


def covers(found, name, truth):
    return percent((found[f"{name}_lo"] <= truth) & (truth <= found[f"{name}_hi"]))


def coverage():
    """The truth is what the agent scores on 30,000 stories, against people who name no story."""
    people = simulate(**BIASED, stories=1).with_columns(agent=pl.lit("humans"), domain=None, polarity=None)

    def column(agent, design, resample):
        both = (simulate(**agent, stories=30_000), many(agent, **design))
        everything, few = (pl.concat([part, people], how="vertical_relaxed") for part in both)
        truth = metrics(everything, cognitive_models="noisy-or", resamples=0)
        found = metrics(few, cognitive_models="noisy-or", resample=resample, resamples=1000)
        return [covers(found, name, truth[name][0]) for name in MEASURES]

    columns = [column(*scenario) for scenario in SCENARIOS.values()]
    print_table(["measure", *SCENARIOS], zip([f"`{name}`" for name in MEASURES], *columns, strict=True))


def tests():
    """The first five are noisy-OR reasoners, for whom every alarm is false."""
    plain = {"parameters": [0.2, 0.6, 0.5], "variety": 0.04, "noise": 0.08}
    once, judgment = many(plain), pl.col("judgment")
    slips = pl.Series(np.random.default_rng(0).choice([-25, 0, 25], len(once), p=[0.02, 0.96, 0.02]))
    person = pl.concat_str("domain", "polarity")
    agents = {
        "stories differ": once,
        "5 identical repeats": pl.concat(once.with_columns(repeat=pl.lit(n, pl.Int64)) for n in range(5)),
        "48 noisy participants": many(plain | {"noise": 0.12}, stories=48).with_columns(participant=person),
        "steady, with rare slips": many({"parameters": [0.3, 0.5, 0.5]}).with_columns(
            (judgment.round() + slips).clip(0, 100)
        ),
        "30% of diagnoses unread": once.with_columns(
            status=pl.when(pl.col("task").is_in(["VI", "VII", "VIII"]) & (judgment.hash() % 10 < 3))
            .then(pl.lit("unparsed"))
            .otherwise("status")
        ),
        "`noisy-or-role`": many(plain | {"parameters": [0.2, 0.7, 0.5, 0.5], "model": "noisy-or-role"}),
        "`mutation-sampler`": many(plain | {"parameters": [0.2, 0.6, 0.5, 18], "model": "mutation-sampler"}),
    }

    def row(name, judgments):
        found = metrics(judgments, resamples=500).filter(cognitive_model="noisy-or")
        old = metrics(judgments, resamples=0, as_published=True).filter(cognitive_model="noisy-or")
        verdict = found["violation"]
        alarms = found["misfit_p"] < 0.05, ~found["selected"], ~old["selected"]
        return name, *map(percent, (*alarms, verdict.is_in(["positive", "negative"]), verdict == "none"))

    headings = ["`misfit_p` < 0.05", "larger model selected", "by LOOCV R²", "a violation", "none"]
    print_table(["agents", *headings], (row(*case) for case in agents.items()))


def recovery(count=100):
    def row(model, criterion):
        middle, spread = GENERATORS[model]
        parameters = middle + np.random.default_rng(2).uniform(-1, 1, (count, len(middle))) * spread
        judgments = simulate(parameters, model=model, variety=0.04, noise=0.1, seed=3)
        found = metrics(judgments, cognitive_models=list(GENERATORS), select_by=criterion, resamples=0)
        winners = found.filter("selected")["cognitive_model"]
        return [f"`{model}`", *(f"{100 * (winners == rival).mean():.0f}" for rival in GENERATORS)]

    for criterion in ("test", "loocv_r2"):
        print_table(
            [f"true model, by `{criterion}`", *GENERATORS], (row(name, criterion) for name in GENERATORS)
        )


def networks():
    """The default stories and queries, each asked once. A tenth as many agents meet ten stories each."""

    def row(weight, noise):
        judgments = confused(dict.fromkeys(CONFUSIONS, weight), noise=noise, agents=SIMULATIONS // 10)
        frames = analyze(judgments, Context(network.Options(cognitive_models="noisy-or", resamples=500)))
        tables = frames["metrics"], frames["overall"]
        cells = [covers(table.drop_nulls(name), name, weight) for name in CONFUSIONS for table in tables]
        return f"{weight}, {noise}", *cells, *(f"{frames['overall'][name].mean():.3f}" for name in CONFUSIONS)

    headings = [f"`{name}`, {where}" for name in CONFUSIONS for where in ("a story", "overall")]
    cases = [(0, 0.02), (0.3, 0.02), (0, 0.1), (0.3, 0.1)]
    print_table(
        ["weights, noise", *headings, *(f"mean `{name}`" for name in CONFUSIONS)], (row(*c) for c in cases)
    )


if __name__ == "__main__":
    print(f"In %, over {SIMULATIONS:,} simulated agents each")
    for part in (coverage, tests, recovery, networks):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            print(f"\n{part.__name__}\n")
            part()
