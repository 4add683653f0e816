"""LMCD beside a per-sample Python loop of the published algorithm, up to 10 million samples."""

import math
import random
import time

import numpy as np
import polars as pl
from measure import print_table

from causalrun.metacausal import lmcd, lmcd_observed
from causalrun.metacausal.examples import follower, medication

LOOPED = 100_000


def medication_step(x):
    relief, harm = medication.DRUGS["B"]
    t = x["t"] + 1
    immunity = x["immunity"] + 0.55 / (1 + math.exp(-t)) - harm * x["medication"]
    fever = max(x["exposure"] - immunity, 0)
    dose = int(fever > 0.5)
    return {
        "t": t,
        "exposure": random.uniform(2, 8),
        "immunity": immunity,
        "fever": fever,
        "medication": dose,
        "temperature": fever * (1 - relief * dose),
    }


def medication_type(x, cause, effect):
    if effect != "temperature":
        return 0
    return int(x["fever"] > 0) if cause == "fever" else int(cause == "medication" and x["medication"] == 1)


def published(samples, variables):
    """Step each sample, identify the type of every pair before and after, and count. In plain floats."""

    def state(x):
        return tuple(tuple(medication_type(x, cause, effect) for effect in variables) for cause in variables)

    return count(samples, state)


def hand_tuned(samples, variables):
    """The same loop, told in advance which two entries of the type matrix can change."""
    return count(samples, lambda x: (x["fever"] > 0, x["medication"] == 1))


def count(samples, state):
    counts = {}
    for x in samples:
        move = state(x), state(medication_step(x))
        counts[move] = counts.get(move, 0) + 1
    states = sorted({end for move in counts for end in move})
    matrix = np.array([[counts.get((u, v), 0) for v in states] for u in states])
    return matrix / matrix.sum(axis=1, keepdims=True)


def best(work, tries=3):
    times = []
    for _ in range(tries):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def tiled(frame, size):
    return {name: np.resize(frame[name].to_numpy(), size) for name in frame.columns}


def main():
    model, rows = medication.model("B"), []
    patients = model.simulate(LOOPED, 10).filter(t=9)
    samples, expected, pace = patients.to_dicts(), lmcd(model, patients).probabilities, {}
    for name, loop in {"published algorithm, per sample": published, "hand-tuned loop": hand_tuned}.items():
        seconds, matrix = best(lambda loop=loop: loop(samples, model.variables))
        np.testing.assert_allclose(matrix, expected)
        pace[name] = seconds / LOOPED
        rows.append([name, "medication", f"{LOOPED:,}", f"{seconds:.3f}", f"{pace[name] * 1e9:,.0f}", "", ""])

    def add(name, system, size, work):
        seconds, _ = best(work)
        ratios = [f"{each * size / seconds:.0f}x" if system == "medication" else "" for each in pace.values()]
        rows.append([name, system, f"{size:,}", f"{seconds:.3f}", f"{seconds / size * 1e9:,.0f}", *ratios])

    for size in (10_000, 100_000, 1_000_000, 10_000_000):
        values = tiled(patients, size)
        add("lmcd", "medication", size, lambda values=values: lmcd(model, values))
    add("lmcd, one thread", "medication", size, lambda: lmcd(model, values, threads=1))
    walkers = follower.model()
    for size in (100_000, 1_000_000, 10_000_000):
        values = tiled(walkers.simulate(10_000, 10), size)
        add("lmcd, default identification", "follower", size, lambda values=values: lmcd(walkers, values))
    for size in (100_000, 1_000_000, 10_000_000):
        states = pl.Series(list("abcde")).gather(np.random.default_rng(0).integers(5, size=size))
        table = pl.DataFrame({"rollout": np.arange(size) // 20, "t": np.arange(size) % 20, "state": states})
        add("lmcd_observed", "five states", size, lambda table=table: lmcd_observed(table))
    print_table(
        ["method", "system", "samples", "seconds", "ns a sample", "vs published", "vs hand-tuned"], rows
    )


if __name__ == "__main__":
    main()
