"""Every command and public function, on a small input and a large one: wall time (CPU) and peak memory.

    python benches/everything.py [TEXT]      only the rows whose name holds TEXT

Each figure is a fresh process. A command's time includes start-up; a function's leaves out its set-up
but not the imports that it triggers. CPU seconds are the whole process's.
The inputs are random, and are not those that the tests use. CAUSALRUN_DATA adds the published data.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measure import CAUSALRUN, measure, print_table, write_config
from server import serve

AGENTS = 3, 60
TABLE_ROWS = 2_400, 240_000
STEPS = 10_000, 1_000_000
SAMPLES = 1_000, 1_000_000
STUDIES = {
    "chains": ("tracer", [{}, {"items_per_length": 12_000}]),
    "discovery": ("literal", [{}, {"repeats": 250}]),
    "strength": ("chain-biased", [{"repeats": 100}, {"repeats": 12_000}]),
    "network": ("normative", [{}, {"repeats": 100}]),
    "switching": ("fixed-graph", [{}, {"repeats": 100}]),
}

TIMED = """
import sys, time, pathlib, causalrun
{setup}
start = time.perf_counter()
{call}
pathlib.Path("seconds").write_text(str(time.perf_counter() - start))
"""
MEANS = """
import numpy as np
from causalrun.fitting import predict
rng = np.random.default_rng(11)
means = (predict(rng.random(({n}, 3))) + rng.normal(0, 0.08, ({n}, 11))).clip(0, 1)
weights = rng.integers(1, 30, means.shape)
"""
DAM = """
import numpy as np
from causalrun import metacausal as mc
dam = mc.Model(
    {{
        "rain": lambda weather: weather,
        "level": lambda level_prev, rain, release: np.clip(level_prev + rain - release, 0, 12),
        "release": 2,
        "flood": lambda level, rain: np.maximum(level - 10, 0) * rain,
    }},
    noise={{"weather": lambda rng, size: rng.exponential(2, size)}},
    initial={{"level": 8}},
)
years = dam.simulate({n} // 10, 10, seed=1)
"""
NETWORK = """
import numpy as np
names = [f"V{{at}}" for at in range(4 if {n} < 10_000 else 12)]
links = [*zip(names, names[1:]), *zip(names, names[2:])]
net = causalrun.Network(", ".join(f"{{a}} -> {{b}}" for a, b in links))
queries = [f"P({{a}} | {{b}}={{value}})" for a in names[:4] for b in names[-2:] if a != b for value in (0, 1)]
rng = np.random.default_rng(5)
values = rng.uniform(0.1, 0.9, ({n} // 10, 3))
"""
ANSWERS = (
    "answers = (net.predict(queries, values) + rng.normal(0, 0.05, (len(values), len(queries)))).clip(0, 1)"
)
CHAIN = """
import numpy as np, polars as pl
from causalrun import metacausal as mc
states = np.random.default_rng(3).integers(0, 10 * len(str({n})) - 30, {n}).astype(str)
found = mc.lmcd_observed(pl.DataFrame({{"t": np.arange({n}), "state": states}}), "state")
"""
META_CALLS = {
    "Model.simulate": "dam.simulate({n} // 10, 10, seed=2)",
    "Model.types": "dam.types(years)",
    "lmcd": "mc.lmcd(dam, years)",
    "lmcd_observed": "mc.lmcd_observed(years, dam)",
    "smcate, with two lmcd_observed": "mc.smcate(*(mc.lmcd_observed(years, dam) for _ in 'ab'))",
    "direct_effect": "mc.direct_effect(dam, years, 'rain', 'flood')",
    "meta_variables": "mc.meta_variables(dam, grid={{'level': np.linspace(0, 12, {n} // 100)}})",
    "attribute": "mc.attribute(dam, years.filter(years['flood'] > 0).head(1), 'flood')",
}


def write_inputs(size, url):
    rng = np.random.default_rng(size + 40)
    agents = [
        {
            "name": f"a{number}",
            "provider": "simulated",
            "model": "distracted",
            "parameters": {"m": rng.random()},
        }
        for number in range(AGENTS[size])
    ]
    write_config("collider.yaml", agents=agents)
    write_config("http.yaml", url, repeats=AGENTS[size] // 3)
    for study, (reasoner, settings) in STUDIES.items():
        agents = [{"provider": "simulated", "model": reasoner}]
        write_config(f"{study}.yaml", study=study, agents=agents, **settings[size])

    agents = [{"provider": "simulated", "model": "oracle", "parameters": {"knowledge": 0.7}}]
    row = np.arange(TABLE_ROWS[size])
    questions = {"id": row, "story": row // 40, "level": row % 3, "answer": np.where(row % 2, "no", "yes")}
    pl.DataFrame(questions).write_csv("questions.csv")
    scoring = {"answer": "yes-no", "gold": "answer", "by": "level", "unit": "story"}
    write_config(
        "items.yaml", study="items", items="questions.csv", prompt="Is {id} even?", agents=agents, **scoring
    )
    design = {"items_per_length": (24, 1200)[size], "survey": {"consent": "I agree."}}
    write_config(
        "people.yaml", study="chains", agents=[{"provider": "simulated", "model": "oracle"}], **design
    )

    judgments = (20 + 6 * (row % 11) + rng.normal(0, 15, len(row))).clip(0, 100).round(1)
    table = pl.DataFrame(
        {"agent": row // 2400, "participant": row // 44, "task": row % 11 + 1, "judgment": judgments}
    )
    table.write_csv("table.csv", separator=";", decimal_comma=True)
    table.write_excel("table.xlsx")
    table.write_ndjson("table.jsonl")
    table.write_parquet("table.parquet")

    row = np.arange(STEPS[size])
    states = rng.choice(["calm", "tense", "stuck", "free"], len(row))
    pl.DataFrame({"strategy": row // 50 % 2, "rollout": row // 50, "t": row % 50, "state": states}).write_csv(
        "steps.csv"
    )


def commands():
    calls = " and ".join(f"{1920 * agents:,}" for agents in AGENTS) + " calls"
    yield "--help", ""
    yield "init starter", ""
    yield "schema", ""
    yield "prompts collider.yaml --out prompts.csv", "1,920 prompts"
    yield "batch collider.yaml --dry-run", calls
    yield "batch collider.yaml --sweep a", calls
    yield "batch collider.yaml --sweep b --no-analysis", calls
    yield "batch collider.yaml --no-analysis --sweep b", "the same, resumed when complete"
    yield (
        "batch http.yaml --no-analysis",
        " and ".join(f"{640 * agents:,}" for agents in AGENTS) + " over HTTP",
    )
    yield "status runs/collider/a", calls
    yield "analyze runs/collider/b", calls
    yield "compare runs/collider/a runs/collider/b", calls
    yield "export runs/collider/a --out all.csv", calls
    yield "bundle runs/collider/a --out all.zip", calls
    yield "analyze all.zip", calls
    yield "plan collider.yaml --effect ea=0.1", ""
    yield "survey people.yaml", "216 and 10,800 items"
    yield "batch items.yaml", "{:,} and {:,} questions".format(*TABLE_ROWS)
    yield "analyze table.csv --set hierarchical=true --out pooled", ""
    for suffix in ("csv", "xlsx", "jsonl", "parquet"):
        yield f"analyze table.{suffix}", "{:,} and {:,} rows".format(*TABLE_ROWS)
    for study in STUDIES:
        yield f"batch {study}.yaml", "the default design, and about 100,000 calls"
    yield "meta steps.csv", "{:,} and {:,} steps".format(*STEPS)
    for example in ("judge", "medication"):
        yield f"meta {example}", ""


def functions():
    agents = "{} and {} agents".format(*AGENTS)
    yield "init", "", "", "causalrun.init('more')"
    yield "prompts", "chains: 216 and 108,000", "", "causalrun.prompts('chains.yaml')"
    yield "estimate", agents, "", "causalrun.estimate('collider.yaml')"
    yield "batch", agents, "", "causalrun.batch('collider.yaml', sweep='c', quiet=True)"
    yield "status", agents, "", "causalrun.status('runs/collider/c')"
    pandas = "import pandas; frame = pandas.read_parquet('table.parquet')"
    yield (
        "analyze",
        "pandas: {:,} and {:,} rows".format(*TABLE_ROWS),
        pandas,
        "causalrun.analyze(frame, quiet=True)",
    )
    yield "compare", agents, "", "causalrun.compare('runs/collider/c', 'runs/collider/c')"
    yield "export", agents, "", "causalrun.export('runs/collider/c', out='again.parquet')"
    yield "bundle", agents, "", "causalrun.bundle('runs/collider/c', out='again.zip', quiet=True)"
    yield "plan", "", "", "causalrun.plan('collider.yaml', effect={{'ea': 0.1}})"
    yield "survey", "chains: 216 and 10,800", "", "causalrun.survey('people.yaml', out='again')"
    samples = "{:,} and {:,}".format(*SAMPLES)
    sizes = "100 problems of 4 variables, and 100,000 of 12"
    yield "Network.predict", sizes, NETWORK, "net.predict(queries, values)"
    yield "Network.fit", sizes, NETWORK + ANSWERS, "net.fit(queries, answers)"
    yield "fit_means", f"{samples} problems", MEANS, "causalrun.fit_means(means, weights)"
    for name, call in META_CALLS.items():
        yield f"metacausal.{name}", f"{samples} samples", DAM, call
    for call in ("exponential(1)", "reach('0', '1', steps=50)", "pathways('0', '1')"):
        yield f"metacausal.Dynamics.{call.partition('(')[0]}", "10 and 40 states", CHAIN, f"found.{call}"


def shown(seconds, cost):
    return f"{seconds:.2f} s ({cost.cpu:.1f}), {cost.megabytes:.0f} MB"


def run(size, wanted):
    """Each row's name, its input and its cost."""
    for words, about in commands():
        if wanted in words and (about or not size):
            cost = measure(CAUSALRUN, *words.split())
            yield f"`causalrun {words}`", about, shown(cost.seconds, cost)
    for name, about, setup, call in functions():
        if wanted in name and (about or not size):
            cost = measure(sys.executable, "-c", TIMED.format(setup=setup, call=call).format(n=SAMPLES[size]))
            yield f"`{name}()`", about, shown(float(Path("seconds").read_bytes()), cost)
    if size and (data := os.environ.get("CAUSALRUN_DATA")):
        for name in ("causalign", "causal-parrots", "chain-vs-common-cause"):
            if wanted in f"analyze {name}":
                cost = measure(CAUSALRUN, "analyze", Path(data, name))
                yield f"`causalrun analyze {name}`", "the published data", shown(cost.seconds, cost)


def main(wanted=""):
    rows = {}
    for size in (0, 1):
        with tempfile.TemporaryDirectory() as folder, serve() as url:
            os.chdir(folder)
            write_inputs(size, url)
            for name, about, cost in run(size, wanted):
                print(name, cost, file=sys.stderr)
                rows.setdefault(name, [name, about, "", ""])[2 + size] = cost
    print_table(["", "input", "small", "large"], rows.values())


if __name__ == "__main__":
    main(*sys.argv[1:])
