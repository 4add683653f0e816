"""Each cell's posterior, its participants' values, its predictive checks and its draws."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from causalrun.analysis.base import Context, Frames
from causalrun.core.errors import InputError
from causalrun.fitting.hierarchical import Posterior, Sampling, describe, sample
from causalrun.studies.network.options import RatingOptions
from causalrun.studies.network.questions import Questionnaire
from causalrun.studies.network.trials import Batch, Trials

REPLICATES = 400
_COLUMNS = {
    "posterior": {"parameter": str, **dict.fromkeys(("mean", "sd", "lo", "hi", "ess", "rhat"), float)},
    "posterior_fits": {
        **{"cognitive_model": str, "groupings": str, "n_units": int, "shared_error": float},
        **{"attempts": int, "divergences": int, "reason": str},
    },
}


def analyze(judgments: pl.DataFrame, context: Context[RatingOptions]) -> Frames:
    """`posterior` and `posterior_fits`, and where there are estimates the other `posterior_` tables."""
    if not (wanted := context.options.hierarchical):
        return {}
    trials = Trials(judgments, context)
    cells, sampling = trials.cells(), Sampling(wanted.lapse, wanted.chains, wanted.warmup, wanted.draws)
    parts = defaultdict(
        list, {name: [pl.DataFrame(schema={"cell": pl.UInt32} | own)] for name, own in _COLUMNS.items()}
    )
    model, done, shown = {"cognitive_model": context.options.hierarchical_model}, 0, 0

    def progress(steps: int) -> None:
        nonlocal shown
        # A cell that is tried again takes its steps twice, and the bar waits for it.
        shown = max(shown, done * sampling.steps + steps)
        if context.progress:
            context.progress(shown, len(cells) * sampling.steps)

    for batch in trials.batches(cells):
        for cell, seed, fit in _fits(trials, batch, sampling, progress):
            frames = {"posterior_fits": pl.DataFrame([model | _outcome(fit)])}
            if not isinstance(fit, str) and not fit.reason:
                frames |= {"posterior": fit.summary(), "posterior_checks": _checks(fit, batch.asked, seed)}
                frames["posterior_draws"] = _draws(fit, sampling)
                if "participant" in fit.groupings:
                    frames["posterior_participants"] = fit.levels("participant").drop_nulls("participant")
            for name, frame in frames.items():
                parts[name].append(frame.with_columns(cell=pl.lit(cell, pl.UInt32)))
        done += len(batch.cells)
        progress(0)
    keys = cells.select("cell", *trials.keys)
    return {
        name: trials.renamed(
            keys.join(pl.concat(found, how="diagonal_relaxed"), "cell", maintain_order="left_right").drop(
                "cell"
            )
        )
        for name, found in parts.items()
    }


def _fits(
    trials: Trials, batch: Batch, sampling: Sampling, progress: Callable[[int], None]
) -> Iterator[tuple[int, int, Posterior | str]]:
    """Each cell's number and seed, with its fit or the reason why none was tried."""
    wanted = trials.options.hierarchical
    assert wanted
    model, ready = trials.options.hierarchical_model, {}
    for cell in batch.cells.iter_rows(named=True):
        if cell["summary"]:
            reason: str | None = (
                "These are means, and a hierarchical fit needs each rating. Give the trials as `humans`."
            )
        elif not cell["scored"]:
            reason = "Too few replies could be read."
        else:
            reason = batch.asked.obstacle(model, cell["n_tasks"], cell["queries_known"])
        if reason:
            yield cell["cell"], cell["seed"], reason
        else:
            ready[cell["cell"]] = cell["seed"]
    if not ready:
        return
    sampled = {column[1:]: pl.col(column) for column in trials.sampled}
    # A sampled factor that has the name of one of our columns goes by `factor_NAME`, as in other tables.
    taken = ("story", "version", "prompt", "weight")
    renamed = {name: f"factor_{name}" if name in taken else name for name in sampled}
    answers = batch.answers.select(
        *("cell", "query", "value", "repeat", "participant"),
        story="domain",
        version="variant",
        **{renamed[name]: column for name, column in sampled.items()},
    ).partition_by("cell", as_dict=True, include_key=False)
    groupings = wanted.groupings and [renamed.get(name, name) for name in wanted.groupings]
    cells, seeds = [answers[cell,] for cell in ready], list(ready.values())
    try:
        fits = sample(
            batch.asked.circuit(model), cells, sampling, groupings=groupings, seeds=seeds, progress=progress
        )
        yield from zip(ready, seeds, fits, strict=True)
    except (InputError, OverflowError) as error:
        yield from ((cell, seed, f"Not fitted: {error}") for cell, seed in ready.items())


def _outcome(fit: Posterior | str) -> dict[str, Any]:
    if isinstance(fit, str) or not fit.attempts:
        return {"reason": fit if isinstance(fit, str) else fit.reason}
    repeated = fit.ratings["prompt"].is_duplicated().any()
    return {
        "groupings": ", ".join(f"{name} ({count})" for name, count in fit.groupings.items()),
        "n_units": fit.ratings["unit"].n_unique(),
        "shared_error": fit.shared if repeated else None,
        **{name: getattr(fit, name) for name in ("attempts", "divergences", "reason")},
    }


def _draws(fit: Posterior, sampling: Sampling) -> pl.DataFrame:
    chain, draw = np.indices((sampling.chains, sampling.draws), np.int32).reshape(2, -1)
    values = {name: draws.ravel().astype(np.float32) for name, draws in fit.draws.items()}
    return pl.DataFrame({"chain": chain, "draw": draw, **values})


def _checks(fit: Posterior, asked: Questionnaire, seed: int) -> pl.DataFrame:
    """What the ratings show, beside what ratings simulated from the posterior show."""
    task = np.take(asked.task_places, fit.ratings["query"].to_numpy())
    counts = np.bincount(task, minlength=len(asked.task_names))
    pairs = defaultdict(list)
    for measure, *names in asked.pairs:
        if counts[places := list(map(asked.task_names.index, names))].all():
            pairs[measure].append(places)
    contrasts = np.zeros((len(counts), len(pairs)))
    for column, members in enumerate(pairs.values()):
        np.add.at(contrasts[:, column], np.array(members), np.array([1, -1]) / len(members))
    weights = contrasts[task] / counts[task, None]

    def measured(ratings: np.ndarray) -> np.ndarray:
        shares = [(ratings.round(2) == rating / 100).mean(axis=1) for rating in (0, 50, 100)]
        return np.column_stack([np.einsum("ri,im->rm", ratings, weights), *shares])

    observed = measured(fit.ratings["value"].to_numpy()[None])[0]
    replicated = np.vstack([measured(ratings) for ratings in fit.replicate(REPLICATES, seed)])
    checks = [*pairs, "share_0", "share_50", "share_100"]
    frame = pl.DataFrame({"check": checks, "observed": observed, **describe(replicated)})
    return frame.with_columns(
        outside=~pl.col("observed").is_between(pl.col("lo") - 1e-9, pl.col("hi") + 1e-9)
    )
