"""How often `compare` raises a false alarm between sweeps with no true change, and finds a planted one.

python benches/drift.py [SWEEPS]
"""

import sys
import tempfile
from itertools import combinations
from pathlib import Path

import polars as pl
from measure import print_table

import causalrun
from causalrun.analysis.base import Context
from causalrun.analysis.drift import ALL, changes
from causalrun.run.compare import ALPHA, units
from causalrun.run.sources import load_source
from causalrun.studies import NAMES

CONFIGS = Path(__file__).parents[1] / "configs"


def agent(name, model, **parameters):
    return {"name": name, "provider": "simulated", "model": model, "parameters": parameters}


def collider(shift=0.0):
    """BACS is m - b, so adding to m plants a shift of that size in every cell of each of two agents."""
    shifted = [agent(f"noise {noise}", "normative", m=0.6 + shift, noise=noise) for noise in (0.02, 0.1)]
    return {
        "study": "collider",
        "agents": [*shifted, agent("biased", "biased"), agent("distracted", "distracted")],
    }


def sweeps(config, count, name):
    """Each sweep's units. Working them out once lets every pair of sweeps be compared."""
    found = []
    for number in range(count):
        with tempfile.TemporaryDirectory() as folder:
            run = causalrun.batch(
                config, out=Path(folder), sweep=f"{name}{number}", analysis=False, quiet=True
            )
            source = load_source(run.folder)
        found.append(units(source, Context(source.options, source.seed)))
    return found


def compare(before, after):
    both = pl.concat([before.with_columns(run=pl.lit("a")), after.with_columns(run=pl.lit("b"))])
    return changes(both, pl.DataFrame({"baseline": ["a"], "run": ["b"]}), ALPHA)


def row(name, outcomes):
    return [name, f"{sum(outcomes):,} of {len(outcomes):,}", f"{sum(outcomes) / len(outcomes):.1%}"]


def main(count=24):
    others = {name: CONFIGS / f"{name}.yaml" for name in NAMES if name != "collider"}
    steady = {
        name: sweeps(config, count, "steady") for name, config in ({"collider": collider()} | others).items()
    }
    rows = []
    for study, runs in steady.items():
        results = [compare(*pair) for pair in combinations(runs, 2)]
        name = f"false alarm: {study}, {results[0].height} tests"
        rows.append(row(name, [result["drift"].any() for result in results]))
    shifted = sweeps(collider(0.1), count, "shifted")
    results = pl.concat(compare(*pair) for pair in zip(steady["collider"], shifted, strict=True))
    for name in ("noise 0.02", "noise 0.1"):
        for place, pooled in (("the pooled cell", True), ("a single cell", False)):
            found = results.filter((pl.col("cell") == ALL) == pooled, agent=name, measure="bacs")
            rows.append(row(f"BACS +0.1 found in {place}, {name}", found["drift"].to_list()))
    print_table([f"over {count} simulated sweeps", "cases", "share"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
