"""Generating and analysing 100,000 items of chains, discovery and strength, beside dispatching them.

    python benches/probes.py [ITEMS]

All times are CPU seconds, with imports done beforehand. Dispatch is what `batch --no-analysis` spends on a
loopback server, less the time of the same command on the finished run. Its replies are all alike, so the
analysis is timed on a simulated agent's varied ones.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

from measure import CAUSALRUN, measure, print_table, write_config
from server import serve

import causalrun
from causalrun.analysis.base import Context
from causalrun.core.plugins import find
from causalrun.report.write import write_report
from causalrun.tables.writing import write_frames


def random_graphs(items, size):
    draw = random.Random(size).random
    names = [f"factor {index}" for index in range(size)]
    return [
        {
            "name": f"graph {number}",
            "variables": list(names),
            "edges": [
                f"{a} -> {b}" for i, a in enumerate(names) for b in names[i + 1 :] if draw() < 3 / size
            ],
        }
        for number in range(max(1, round(items / (5 * size * (size - 1)))))
    ]


def cases(items):
    """Label, study, design, repeats, the simulated agent's settings, and the server's reply."""
    chains = {"lengths": list(range(2, 22)), "shots": [0, 4], "items_per_length": max(2, items // 80 * 2)}
    yield "chains", "chains", chains, 1, {"model": "tracer", "parameters": {"slip": 0.05}}, "Yes."
    # The oracle's graphs have no cycles, so SID is computed for each.
    for size in (142, 8):
        design = {"graphs": random_graphs(items, size)}
        yield f"discovery, {size} variables", "discovery", design, 1, {"model": "oracle"}, "No."
    sweep = {"model": "chain-biased", "temperature": [step / 20 for step in range(1, 41)]}
    yield "strength, 40 temperatures", "strength", {}, max(2, round(items / 360)), sweep, "70"


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def run(folder, label, name, design, repeats, agent, reply):
    study, settings = find("studies", name), {"study": name, "repeats": repeats, **design}
    with serve(text=reply) as url:
        served = {"provider": "openai-compatible", "model": "bench", "base_url": url}
        served |= {key: agent[key] for key in agent.keys() & {"temperature"}}
        config = write_config(folder / "served.yaml", agents=[served], **settings)
        command = (CAUSALRUN, "batch", config, "--out", folder / "served", "--no-analysis")
        dispatch = measure(*command).cpu - measure(*command).cpu

    simulated = settings | {"agents": [{"provider": "simulated", **agent}]}
    judgments = causalrun.batch(simulated, out=folder / "simulated", analysis=False, quiet=True).judgments
    context = Context(study.options())
    study.report(study.analyze(judgments, context), judgments, context)

    def analyse():
        frames = study.analyze(judgments, context)
        write_frames(frames, folder)
        return frames

    generating, _ = timed(lambda: sum(1 for _ in study.items(study.design(**design), 0)))
    analysing, frames = timed(analyse)
    reporting, _ = timed(lambda: write_report(study.report(frames, judgments, context), folder))
    seconds = (f"{value:.2f}" for value in (generating, analysing, reporting, dispatch))
    return label, f"{judgments.height:,}", *seconds, f"{(generating + analysing + reporting) / dispatch:.2f}"


def rows(items):
    for case in cases(items):
        with tempfile.TemporaryDirectory() as folder:
            yield run(Path(folder), *case)


if __name__ == "__main__":
    print_table(
        [
            "study",
            "calls",
            "generate (s)",
            "analyse (s)",
            "report (s)",
            "dispatch (s)",
            "all three ÷ dispatch",
        ],
        rows(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000),
    )
