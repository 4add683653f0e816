"""Hierarchical Bayesian fits of a circuit: partial pooling over participants, stories and other groupings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from causalrun import _core
from causalrun.core.errors import InputError
from causalrun.fitting import arrays
from causalrun.fitting.cells import SUMMARIES, Array
from causalrun.fitting.circuit import Circuit
from causalrun.fitting.convergence import diagnose

FEWEST_UNITS = 3
WORST_RHAT = 1.01
ACCEPTANCES = (0.8, 0.95, 0.995)
"""The acceptance rate of each attempt. A higher one takes smaller steps."""
UNIT_DRAWS = 500
"""About how many draws are kept of each unit's own parameters."""
_CELLS_AT_ONCE = 32
_OWN = ("query", "value", "repeat")


class Sampling(NamedTuple):
    """The model's one option, and how long to sample."""

    lapse: bool = False
    chains: int = 4
    warmup: int = 500
    draws: int = 1000

    @property
    def steps(self) -> int:
        return self.chains * (self.warmup + self.draws)


@dataclass
class Posterior:
    """One cell's fit. With a `reason` there is no estimate, and `draws` is empty.

    Attributes
    ----------
    groupings
        The number of levels of each grouping that has effects.
    ratings
        The cell's ratings in a fixed order, each with its `unit`, its `prompt` and its `weight`. A unit is
        one combination of the groupings' levels.
    shared
        The share of a rating's error that repeats of its prompt have in common.
    draws
        (chains, draws) values by name, as `arviz.from_dict` takes them.
    diagnostics
        The bulk effective sample size and R̂, by the same names.
    """

    circuit: Circuit
    ratings: pl.DataFrame
    groupings: dict[str, int]
    shared: float = 1.0
    reason: str | None = None
    attempts: int = 0
    divergences: int = 0
    gradients: int = 0
    draws: dict[str, Array] = field(default_factory=dict)
    diagnostics: dict[str, tuple[float, float]] = field(default_factory=dict)
    units: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 0, 0), np.float32))
    """The (draws, units, parameters) values of the units, from every `thinning`-th draw."""
    thinning: int = 1

    def summary(self) -> pl.DataFrame:
        """A row for each `parameter`, with `mean`, `sd`, the 95% interval `lo` to `hi`, `ess` and `rhat`."""
        values = np.column_stack([draws.ravel() for draws in self.draws.values()])
        ess, rhat = zip(*self.diagnostics.values(), strict=True)
        return pl.DataFrame({"parameter": list(self.draws), **describe(values), "ess": ess, "rhat": rhat})

    def levels(self, grouping: str) -> pl.DataFrame:
        """The shrunken parameters of each level, averaged over its units if it has several."""
        pairs = self.ratings.select(grouping, "unit").unique().sort(grouping, "unit")
        levels, counts = pairs[grouping].rle().struct.unnest().select("value", "len")
        values = self.units[:, pairs["unit"].to_numpy()]
        if len(levels) < len(pairs):
            starts = (counts.cum_sum() - counts).to_numpy()
            values = np.add.reduceat(values, starts, axis=1) / counts.to_numpy()[:, None]
        return pl.concat(
            pl.DataFrame({grouping: levels, "parameter": name, **describe(own)})
            for name, own in _named(self.circuit, values.astype(float)).items()
        ).sort(grouping, maintain_order=True)

    def replicate(self, count: int, seed: int = 0) -> Iterator[Array]:
        """About `count` new sets of whole `ratings` from the same units, some rows at a time."""
        random, (kept, units, size) = np.random.default_rng(seed), self.units.shape
        unit, query, prompt = (self.ratings[name].to_numpy() for name in ("unit", "query", "prompt"))
        noise = {
            name: self.draws[name][:, :: self.thinning].reshape(-1, 1)
            for name in {"sigma", "lapse"} & {*self.draws}
        }
        chosen = np.unique(np.linspace(0, kept - 1, count).astype(int))
        width = max(len(unit), units * len(self.circuit.queries))
        for some in np.array_split(chosen, min(1 + len(chosen) * width // 10**6, len(chosen))):
            values = (
                self.units[some].reshape(-1, size).astype(float).clip(self.circuit.lower, self.circuit.upper)
            )
            predicted = self.circuit.predict(values).reshape(len(some), units, -1)[:, unit, query]
            errors = random.standard_normal((len(some), prompt.max() + 1))[:, prompt]
            if self.shared < 1:
                errors = self.shared**0.5 * errors + (1 - self.shared) ** 0.5 * random.standard_normal(
                    errors.shape
                )
            ratings = (predicted + noise["sigma"][some] * errors).clip(0, 1).round(2)
            if "lapse" in noise:
                lapsed = random.random(ratings.shape) < noise["lapse"][some]
                ratings[lapsed] = random.integers(0, 101, lapsed.sum()) / 100
            yield ratings


def describe(values: Array) -> dict[str, Array]:
    """The mean, the SD and the central 95% of each column."""
    lo, hi = np.quantile(values, [0.025, 0.975], axis=0)
    return {"mean": values.mean(axis=0), "sd": values.std(axis=0, ddof=1), "lo": lo, "hi": hi}


def sample(
    circuit: Circuit,
    cells: Sequence[pl.DataFrame],
    sampling: Sampling = Sampling(),  # noqa: B008
    *,
    groupings: Sequence[str] | None = None,
    seeds: Sequence[int] | None = None,
    threads: int | None = None,
    progress: Callable[[int], None] = lambda steps: None,
) -> Iterator[Posterior]:
    """Fits each cell by itself, with the No-U-Turn sampler.

    Parameters
    ----------
    circuit
        A built-in cognitive model of some queries.
    cells
        Each has a row for each rating: `query`, its place in the circuit; `value`, from 0 to 1; optionally
        `repeat`; and in every other column the level of a grouping.
    groupings
        The columns that get effects. By default all do that have several levels.
    seeds
        One for each cell. The draws do not depend on `threads`, or on the other cells.
    progress
        Told the steps done, of which each cell has `sampling.steps`.

    Examples
    --------
    >>> from causalrun.fitting import triples
    >>> circuit, random = triples.circuit("noisy-or", "collider"), np.random.default_rng(0)
    >>> answers = circuit.predict([[0.1, 0.8, 0.5]] * 12) + random.normal(0, 0.1, (12, 20))
    >>> person, query = np.indices(answers.shape).reshape(2, -1)
    >>> cell = pl.DataFrame({"participant": person, "query": query, "value": answers.ravel().clip(0, 1)})
    >>> [posterior] = sample(circuit, [cell])
    >>> posterior.summary().filter(parameter="bacs")["mean"].round(1).item()
    0.7
    """
    if not isinstance(circuit.model, str):
        raise InputError(
            f"{circuit.name} is a Python function, so it has no gradient for the sampler to follow. "
            "Use a built-in model, such as noisy-or."
        )
    circuit.require_fittable()
    arrays.check_options(threads, None)
    if min(sampling.warmup, sampling.draws) < 100 or sampling.chains < 2:
        raise InputError(
            f"{sampling} is too short to judge. Give 2 chains or more, of 100 + 100 draws or more."
        )
    seeded = list(zip(cells, range(len(cells)) if seeds is None else seeds, strict=True))
    thinning = max(1, sampling.chains * sampling.draws // UNIT_DRAWS)
    lengths = (sampling.chains, sampling.warmup, sampling.draws, thinning)
    for start in range(0, len(seeded), _CELLS_AT_ONCE):
        some = [
            (_prepare(circuit, cell, groupings), seed)
            for cell, seed in seeded[start : start + _CELLS_AT_ONCE]
        ]
        waiting = [pair for pair in some if not pair[0].reason]
        for attempt, acceptance in enumerate(ACCEPTANCES):
            # Each attempt fills most of what the earlier ones left of these cells' steps.
            def report(
                steps: int, done: int = start + len(some) - len(waiting), left: int = len(waiting)
            ) -> None:
                progress(done * sampling.steps + min(steps, left * sampling.steps))

            given = [_for_core(fit, (seed + attempt * 2**40) % 2**64) for fit, seed in waiting]
            chains = _core.sample_posterior(
                circuit.compiled(), given, lengths, acceptance, sampling.lapse, threads, report
            )
            for place, (fit, _) in enumerate(waiting):
                fit.attempts, fit.thinning = attempt + 1, thinning
                _receive(fit, chains[place * sampling.chains : (place + 1) * sampling.chains], sampling)
            if not (waiting := [pair for pair in waiting if pair[0].reason]):
                break
        yield from (fit for fit, _ in some)


def _prepare(circuit: Circuit, cell: pl.DataFrame, wanted: Sequence[str] | None) -> Posterior:
    inside = pl.col("value").is_between(0, 1) & pl.col("query").is_between(0, len(circuit.queries) - 1)
    if not {"query", "value"} <= {*cell.columns} or not cell.select(inside.all(ignore_nulls=False)).item():
        raise InputError(
            f"Give each rating a `value` from 0 to 1, and a `query` from 0 to {len(circuit.queries) - 1}."
        )
    columns = [name for name in cell.columns if name not in _OWN]
    counts = {name: cell[name].n_unique() for name in columns if wanted is None or name in wanted}
    groupings: dict[str, int] = {}
    for name, count in counts.items():
        # Effects of two groupings that part the ratings alike could never be told apart.
        if count > 1 and not any(
            count == known == cell.n_unique([name, other]) for other, known in groupings.items()
        ):
            groupings[name] = count
    groupings = dict(sorted(groupings.items(), key=lambda pair: pair[1]))
    if (most := max(groupings.values(), default=0)) < FEWEST_UNITS:
        found = ", ".join(f"{name} has {count}" for name, count in counts.items() if cell[name].count())
        reason = (
            f"{'Too few units' if most else 'No grouping has more than one level'}: a hierarchical fit "
            f"needs {FEWEST_UNITS} participants, stories or other levels of a grouping, and "
            f"{found or 'there are none'}."
        )
        return Posterior(circuit, cell, groupings, reason=reason)
    if cell["value"].n_unique() == 1:
        return Posterior(
            circuit, cell, groupings, reason="Every rating is the same, which no fit can explain."
        )

    prompt = [*groupings, *(name for name in columns if name not in groupings), "query"]
    ratings = cell.sort(*prompt, "value").with_columns(unit=pl.struct(*groupings).rle_id())
    if "repeat" not in cell.columns or cell["repeat"].n_unique() == 1:
        return Posterior(circuit, ratings.with_columns(prompt=pl.int_range(pl.len()), weight=1.0), groupings)
    # Ratings in the same repeat were given separately, even where the data cannot tell their prompts apart.
    apart = pl.int_range(pl.len()).over(*prompt, "repeat")
    ratings = ratings.with_columns(
        prompt=pl.struct(pl.struct(prompt).rle_id(), apart.alias("_")).rank("dense") - 1
    )
    shared = _shared(circuit, ratings)
    weight = 1 / (1 + shared * (pl.len().over("prompt") - 1))
    return Posterior(circuit, ratings.with_columns(weight=weight), groupings, shared)


def _shared(circuit: Circuit, ratings: pl.DataFrame) -> float:
    """The intraclass correlation of a least-squares fit's errors, which include how units differ."""
    query, value, prompt = (ratings[name].to_numpy() for name in ("query", "value", "prompt"))
    counts, repeats = np.bincount(query, minlength=len(circuit.queries)), np.bincount(prompt)
    within = ((value - (np.bincount(prompt, value) / repeats)[prompt]) ** 2).sum()
    if within < 1e-12:
        return 1.0
    means = np.bincount(query, value, len(counts)) / counts.clip(1)
    errors = value - circuit.predict(circuit.fit([means], [counts]))[0, query]
    return float(np.clip(1 - within / (len(value) - len(repeats)) / (errors**2).mean(), 0, 1))


def _for_core(
    fit: Posterior, seed: int
) -> tuple[list[list[int]], list[NDArray[np.uint32]], list[Array], int]:
    units = fit.ratings.filter(pl.col("unit").is_first_distinct())
    levels = [
        (units[name].rank("dense").fill_null(fit.groupings[name]) - 1).to_list() for name in fit.groupings
    ]
    return (
        levels,
        [np.ascontiguousarray(fit.ratings[name], np.uint32) for name in ("unit", "query")],
        [np.ascontiguousarray(fit.ratings[name], float) for name in ("value", "weight")],
        seed,
    )


def _receive(
    fit: Posterior, given: Sequence[tuple[Array, NDArray[np.float32], int, int] | None], sampling: Sampling
) -> None:
    """Keeps an attempt's draws if they can be trusted, and otherwise gives the reason."""
    if len(chains := [chain for chain in given if chain]) < len(given):
        fit.reason = "The sampler found no point to start from. Try a model with fewer parameters."
        return
    population, units, divergences, gradients = zip(*chains, strict=True)
    circuit = fit.circuit
    names = [
        name
        for parameter in circuit.parameters
        for name in (f"mu_{parameter}", *(f"tau_{parameter}_{grouping}" for grouping in fit.groupings))
    ]
    names += ["sigma", *["lapse"] * sampling.lapse]
    table = np.reshape(population, (sampling.chains, sampling.draws, len(names)))
    draws = dict(zip(names, table.transpose(2, 0, 1).copy(), strict=True))
    logits = np.stack([draws[f"mu_{parameter}"] for parameter in circuit.parameters], axis=-1)
    draws |= _named(
        circuit, circuit.lower + np.subtract(circuit.upper, circuit.lower) / (1 + np.exp(-logits))
    )
    diagnostics = {name: diagnose(values) for name, values in draws.items()}
    worst = np.max([rhat for _, rhat in diagnostics.values()])
    fit.divergences, fit.gradients = sum(divergences), fit.gradients + sum(gradients)
    if fit.divergences or not worst <= WORST_RHAT:
        found = (
            f"{fit.divergences} draws diverged"
            if fit.divergences
            else f"the chains disagree (R̂ = {worst:.3f})"
        )
        fit.reason = f"Even with small steps, {found}. Try more `draws`, fewer `groupings`, or another model."
        return
    fit.reason, fit.draws, fit.diagnostics = None, draws, diagnostics
    fit.units = np.concatenate(units).reshape(-1, fit.ratings["unit"][-1] + 1, len(circuit.parameters))


def _named(circuit: Circuit, values: Array) -> Mapping[str, Array]:
    """The parameters, which lie along the last axis, and the measures that are built on them."""
    named = dict(zip(circuit.parameters, np.moveaxis(values, -1, 0), strict=True))
    for name, kinds in SUMMARIES.items():
        members = [[role.kind == kind for role in circuit.roles] for kind in kinds]
        if name not in named and all(map(any, members)):
            first, *others = (values[..., chosen].mean(axis=-1) for chosen in members)
            named[name] = first - sum(others)
    return named
