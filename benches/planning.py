"""The power that `plan` gives, beside that found by running the design, and the CPU time of each plan.

    python benches/planning.py [AGENTS] [DESIGN ...]

A pilot is 20 other agents with another seed. The effect to plan for is the mean of the agents that were run.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import causalrun
from causalrun.run.sources import load_source

WORLD = {
    "factors": {"world": {"closed": "Nothing else can cause it.", "open": "Other things may."}},
    "instructions": "{world} Answer briefly.",
}
COLLIDER = {
    "study": "collider",
    "conditions": {"content": "story", "load": "plain", "style": "direct"},
    "analysis": {"levels": "pooled", "resamples": 200},
}


def designs(folder):
    """Each is a config, its agents' model and parameters, the measure, and the pilot's changes, if any."""
    table = folder / "items.csv"
    pl.DataFrame({"n": range(100), "gold": ["yes", "no"] * 50}).write_csv(table)
    items = {
        "study": "items",
        "items": str(table),
        "prompt": "Is {n} even?",
        "answer": "yes-no",
        "gold": "gold",
    }
    stories = {"noise": 0.08, "variation": {"story": 0.4, "version": 0.3}}
    people = {"noise": 0.2, "variation": {"participant": 1.2}}
    one_story = COLLIDER | {"stories": "economy", "polarities": "ppp", "repeats": 16}
    network = {"study": "network", "stories": ["preventer-numbers", "diamond-numbers", "mediator-numbers"]}

    def when(**changes):
        return {"when": {"world": {"open": changes}}}

    return {
        "stories": (COLLIDER | WORLD, "normative", stories | when(b=0.08), "ea", {"repeats": 2}),
        "people": (one_story, "normative", people | {"b": 0.3, "m": 0.5}, "ea", {}),
        "items": (
            items | WORLD | {"repeats": 2},
            "oracle",
            {"knowledge": 0.4} | when(knowledge=0.6),
            "accuracy",
            {},
        ),
        "chains": ({"study": "chains", "lengths": [3, 4, 5, 6]}, "tracer", {"slip": 0.55}, "accuracy", None),
        "network": (network | WORLD, "normative", {"noise": 0.1} | when(noise=0.13), "error", {}),
    }


def with_agents(config, model, parameters, count):
    # Another `max_tokens` makes another agent, with random numbers of its own.
    agent = {"provider": "simulated", "model": model, "parameters": parameters}
    return config | {"agents": [agent | {"name": f"a{n}", "max_tokens": 1000 + n} for n in range(count)]}


def found_by_running(config, measure, folder):
    """The mean effect, and the share of agents for which the report shows it: `power` and `power_new`."""
    causalrun.batch(config, out=folder, analysis=False, quiet=True)
    source = load_source(folder)
    # Comparing every two of some hundred agents takes long, and changes no contrast or interval.
    study = replace(source.study, analyses=[replace(one, profiles=None) for one in source.study.analyses])
    frames = study.analyze(source.judgments, source.context)
    if "factors" in config:
        rows, name, null = frames["contrasts"].filter(measure=measure), "difference", 0
        clear = pl.col("p_adjusted") < 0.05
    else:
        rows = frames["metrics"].filter(pl.col("agent") != "humans", pl.coalesce("^selected$", True))
        name, null, clear = measure, 0.5 * (measure == "accuracy"), True
    ends = {f"power{end}": f"{name}_lo{end}" for end in ("", "_new") if f"{name}_lo{end}" in rows.columns}
    shares = {key: (clear & (pl.col(low) > null)).fill_null(False).mean() for key, low in ends.items()}
    return rows[name].mean() - null, rows.select(**shares).row(0, named=True)


def compare(name, agents, folder):
    """The planned and the found powers of one design, and the plan's CPU time."""
    config, model, parameters, measure, changes = designs(folder)[name]
    effect, found = found_by_running(with_agents(config, model, parameters, agents), measure, folder / name)
    pilot = None
    if changes is not None:
        trial = with_agents(config | changes | {"seed": 1}, model, parameters, 20)
        pilot = causalrun.batch(trial, out=folder / f"{name}-pilot", analysis=False, quiet=True).folder
    start = time.process_time()
    advice = causalrun.plan(with_agents(config, model, parameters, 1), effect={measure: effect}, pilot=pilot)
    planned = advice.table.filter("configured").row(0, named=True)
    return (
        effect,
        {key: (planned[key], found[key]) for key in found if key in planned},
        time.process_time() - start,
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for name in sys.argv[2:] or designs(Path(scratch)):
            effect, powers, seconds = compare(name, int(sys.argv[1]) if sys.argv[1:] else 400, Path(scratch))
            told = "; ".join(
                f"{key} {ours:.0%} planned, {run:.0%} run" for key, (ours, run) in powers.items()
            )
            print(f"{name}: effect {effect:.3f}; {told}; {seconds:.1f} s of CPU", flush=True)
