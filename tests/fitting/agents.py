"""Judgments of simulated agents with known parameters, for tests and benchmarks of the measures."""

import numpy as np
import polars as pl

from causalrun.fitting import QUERIES, TASKS, describe, predict

DOMAINS, POLARITIES = ("economy", "sociology", "weather"), ("ppp", "pmm", "mmp", "mpm")
TASK_OF_QUERY = [TASKS.index(task) for task, _ in QUERIES]


def simulate(
    parameters, *, model="noisy-or", graph="collider", stories=12, repeats=1, variety=0.0, noise=0.0, seed=0
):
    """One agent for each row of `parameters`, named "0", "1" and so on.

    Stories differ by `variety`: that SD shifts each parameter (as a share of its range) and, halved, each
    task. `noise` is the SD of a single judgment. Both are on the scale from 0 to 1.
    """
    random, shape = np.random.default_rng(seed), describe(model, graph)
    parameters = np.repeat(np.atleast_2d(parameters), stories, axis=0)
    shifts = random.normal(0, variety, parameters.shape) * np.subtract(shape.upper, shape.lower)
    means = predict((parameters + shifts).clip(shape.lower, shape.upper), model=model, graph=graph)
    if shape.n_queries == len(TASKS):
        means = means[:, TASK_OF_QUERY]
    means = means + random.normal(0, variety / 2, (len(means), len(TASKS)))[:, TASK_OF_QUERY]
    values = means[:, :, None] + random.normal(0, noise, (*means.shape, repeats))

    row = pl.int_range(pl.len())
    query, story = row // repeats % len(QUERIES), row // (repeats * len(QUERIES)) % stories
    polarities = POLARITIES if stories <= 12 else [str(number) for number in range(-(-stories // 3))]
    return pl.DataFrame({"judgment": 100 * values.clip(0, 1).ravel()}).with_columns(
        agent=(row // (repeats * len(QUERIES) * stories)).cast(pl.String),
        condition=pl.lit("story-plain"),
        style=pl.lit("direct"),
        temperature=pl.lit(None, pl.Float64),
        graph=pl.lit(graph),
        domain=pl.lit(pl.Series(DOMAINS)).gather(story % 3),
        polarity=pl.lit(pl.Series(polarities)).gather(story // 3),
        task=pl.lit(pl.Series([task for task, _ in QUERIES])).gather(query),
        queried=pl.lit(pl.Series([queried for _, queried in QUERIES])).gather(query),
        participant=pl.lit(None, pl.String),
        repeat=row % repeats,
        status=pl.lit("answered"),
    )


def people(judgments):
    """A summary of `judgments` in the form that `measure` takes for people."""
    judgment = pl.col("judgment")
    groups = judgments.group_by("graph", "domain", "polarity", "task", maintain_order=True)
    return groups.agg(mean=judgment.mean(), sd=judgment.std(), n=judgment.count())
