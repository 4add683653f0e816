"""The fits and measures of one batch of cells, with intervals or as pseudo-values."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from causalrun.analysis import misfit
from causalrun.analysis.cells import in_units
from causalrun.fitting import cells as core
from causalrun.fitting.cells import ENDS, SUMMARIES, Array, Design, Draws, Method
from causalrun.networks import RUNGS
from causalrun.studies.network.confusions import Mixture
from causalrun.studies.network.people import IS_HUMAN
from causalrun.studies.network.trials import Batch, Trials

FEW_FOLDS, MOST_FOLDS = 12, 60
"""Resamples are fitted again without each task, for the interval of `loocv_r2`, up to the second number of
tasks. Where they draw the queries themselves it says less, and the first is the limit."""
PAIR = "pair "
"""Starts the name of one pair's own measure."""


class Estimator:
    """Measures a batch that has answers."""

    def __init__(self, trials: Trials, batch: Batch, resamples: int) -> None:
        options, asked = trials.options, batch.asked
        self.trials, self.batch, self.asked, self.options = trials, batch, asked, options
        self.circuits = {
            name: asked.circuit(model)
            for name, model in options.models().items()
            if not batch.obstacles[name]
        }
        self.method = Method(
            options.huber_delta,
            "bic" if options.criterion == "test" else options.criterion,
            resamples,
            percentiles=bool((batch.cells["resampled_by"] == "row").any() and options.resample == "rows"),
            resample_folds=len(asked.task_names)
            <= (FEW_FOLDS if "query" in batch.cells["resampled_by"] else MOST_FOLDS),
        )
        self.rows = in_units(batch.answers, batch.cells)
        if not options.as_published:
            # The scale of a cell's weights changes nothing but the number of answers in AIC and BIC.
            once = batch.cells["n_prompts"] / batch.cells["n_answered"]
            scale = pl.col("cell").replace_strict(batch.cells["cell"], once, return_dtype=pl.Float64)
            self.rows = self.rows.with_columns(pl.col("weight", "scatter") * scale)
        self._places = {
            cell: place for place, cell in enumerate(self.rows["cell"].unique(maintain_order=True))
        }

    def estimate(self, progress: Callable[[int], None]) -> core.Estimates:
        """The core's estimates. `observed` gains errors and benchmarks, and `fits` their tests."""
        found = core.estimate(self.rows, self._design, self.method, progress)
        observed = self._bounded(found.observed).join(self._benchmarks(), "cell", "left")
        if (errors := self._errors()) is not None:
            observed = observed.join(
                core.estimate(*errors, self.method, _ignore).observed.drop("^spearman.*$"), "cell", "left"
            )
        return found._replace(observed=observed, fits=self._tested(found.fits))

    def pseudo_values(self) -> pl.DataFrame:
        """Per `cell`, unit's `label` and `measure`: a `value`. Fitted measures are the selected model's."""
        method = replace(self.method, resample_folds=True)
        found = core.jackknife(self.rows, self._design, method, _ignore)
        values = _labelled(self.rows, found.pseudo_values)
        if self.circuits:
            fits = pl.concat(self._tested(found.fits), how="diagonal")
            # Where the selected model has no BACS, it comes from the best model that has.
            order = fits.sort("selected", "loocv_r2", descending=True, nulls_last=True)
            best = order.drop_nulls("bacs").unique("cell", keep="first")
            keys = ["cell", "cognitive_model"]
            strengths = values.join(best, keys, "semi").select("cell", "label", pl.col("^bacs$"))
            values = values.join(fits.filter("selected"), keys, "semi").drop("bacs", strict=False)
            values = values.join(strengths, ["cell", "label"], "left", maintain_order="left")
        parts = [values]
        if (errors := self._errors()) is not None:
            parts.append(_labelled(errors[0], core.jackknife(*errors, method, _ignore).pseudo_values))
        return pl.concat(
            part.unpivot(pl.selectors.float(), index=["cell", "label"], variable_name="measure")
            for part in parts
        )

    @cached_property
    def _design(self) -> Design:
        pairs, confusions = self.asked.pairs, self.asked.confusions
        # The design must not refer back to its owner, or each batch would outlive its turn.
        people, mixtures, places = self._people, self._mixtures, self._places
        first, second = (
            [self.asked.task_names.index(getattr(pair, side)) for pair in pairs]
            for side in ("first", "second")
        )
        kinds = {pair.measure: [other.measure == pair.measure for other in pairs] for pair in pairs}
        each = [f"{PAIR}{index}" for index in range(len(pairs)) if self.trials.preset.any_network]
        # A mean of bounded weights would find confusion in mere noise, so these are left free.
        weights = dict.fromkeys(confusions.names if confusions else (), (-np.inf, np.inf))

        def measure(draws: Draws) -> Mapping[str, Array]:
            place = places[draws.cell]
            effects = draws.means[:, first] - draws.means[:, second]
            found = {name: _mean(effects[:, members]) for name, members in kinds.items()}
            found |= zip(each, effects.T, strict=False)
            found["distance"] = np.sqrt(_mean((draws.means - people[place]) ** 2))
            if mixture := mixtures[place]:
                return found | dict(zip(weights, mixture.weigh(draws.means, draws.counts).T, strict=True))
            return found | dict.fromkeys(weights, np.array(np.nan))

        effects = dict.fromkeys([*kinds, *each], (-1.0, 1.0))
        return Design(
            self.circuits, list(self.asked.tasks.values()), effects | weights | {"distance": (0, 1)}, measure
        )

    @cached_property
    def _mixtures(self) -> list[Mixture | None]:
        if not (confusions := self.asked.confusions):
            return [None] * len(self._places)
        shape, weight = (len(self._places), len(self.asked.task_names)), self.rows["weight"].to_numpy()
        place = self.rows["cell"].rle_id().to_numpy(), np.take(self.asked.task_places, self.rows["query"])
        sums, counts = np.zeros(shape), np.zeros(shape)
        np.add.at(sums, place, weight * self.rows["value"].to_numpy())
        np.add.at(counts, place, weight)
        return list(map(confusions.fit, sums / np.where(counts > 0, counts, np.nan), counts))

    def _bounded(self, observed: pl.DataFrame) -> pl.DataFrame:
        """Puts each confusion's weight and interval between 0 and 1, and keeps `NAME_unbounded`."""
        names = self.asked.confusions.names if self.asked.confusions else []
        weights = np.array([one.bounded() if one else [np.nan] * len(names) for one in self._mixtures])
        for name, bounded in zip(names, map(pl.Series, weights.T), strict=True):
            observed = observed.with_columns(
                pl.col(name).clip(bounded, bounded),
                pl.col(f"{name}_lo").clip(0, bounded),
                pl.col(f"{name}_hi").clip(bounded, 1),
                pl.col(name).alias(f"{name}_unbounded"),
            )
        return observed

    @cached_property
    def _people(self) -> Array:
        """For each cell that is not their own, people's mean for each task."""
        people = self.trials.people
        cells = self.batch.cells.filter("scored").select("cell", "agent", *people.on)
        grid = cells.join(
            pl.DataFrame({"task": self.asked.task_names}), how="cross", maintain_order="left_right"
        )
        means = grid.join(
            people.task_means, [*people.on, "task"], "left", nulls_equal=True, maintain_order="left"
        )
        return means.select(pl.when(~IS_HUMAN).then("people")).to_numpy().reshape(len(cells), -1)

    def _benchmarks(self) -> pl.DataFrame:
        """What the true answers, or else a textbook network, would score on each cell's own questions."""
        textbook = pl.coalesce(pl.col("truth") / 100, pl.lit(pl.Series(self.asked.textbook)).gather("query"))
        answers = self.batch.answers.with_columns(textbook=textbook)
        rho = pl.corr("textbook", "reference", method="spearman").fill_nan(None)
        ranked = answers.filter(pl.col("reference").is_not_null(), ~pl.col("summary"))
        tasks = answers.group_by("cell", "task").agg(pl.mean("textbook").round(12))
        means = np.full_like(self._people, np.nan)
        places = (
            tasks["cell"].replace_strict(self._places),
            tasks["task"].replace_strict({task: place for place, task in enumerate(self.asked.task_names)}),
        )
        means[places[0].to_numpy(), places[1].to_numpy()] = tasks["textbook"]
        with np.errstate(invalid="ignore"):
            distance = pl.Series(np.sqrt(_mean((means - self._people) ** 2)), nan_to_null=True)
        cells = pl.DataFrame(
            {"cell": self.rows["cell"].unique(maintain_order=True), "distance_textbook": distance}
        )
        return cells.join(ranked.group_by("cell").agg(spearman_textbook=rho), "cell", "left")

    def _errors(self) -> tuple[pl.DataFrame, Design] | None:
        """Rows and a design whose ratings are the distances from the truth, to be resampled like any."""
        known = self.batch.answers.drop_nulls("truth")
        if known.is_empty():
            return None
        distances = known.with_columns(value=(pl.col("value") - pl.col("truth") / 100).abs(), reference=None)
        rung_of = dict(known["query", "rung"].unique().rows())
        rungs = np.array([rung_of.get(place) for place in self.asked.first_queries.values()])
        members = {"error": np.ones(len(rungs), bool), **{f"error_{rung}": rungs == rung for rung in RUNGS}}

        def measure(draws: Draws) -> Mapping[str, Array]:
            sums = np.nan_to_num(draws.means) * draws.counts
            return {
                name: sums[:, of].sum(axis=1) / draws.counts[:, of].sum(axis=1)
                for name, of in members.items()
            }

        design = Design({}, self._design.tasks, dict.fromkeys(members, (0, 1)), measure)
        return in_units(distances, self.batch.cells), design

    def _tested(self, fits: list[pl.DataFrame]) -> list[pl.DataFrame]:
        """Adds `misfit_p`, selects by the tests, and takes out what rests on an unidentified parameter."""
        if not fits:
            return fits
        models = list(zip(self.circuits.items(), fits, strict=True))
        values = {name: fit.select(circuit.parameters).to_numpy() for (name, circuit), fit in models}
        tests = misfit.check(self.rows, self.circuits, values, self.options.huber_delta, self.trials.seed)
        tested = []
        for (_, circuit), fit in models:
            fit = fit.join(tests, ["cell", "cognitive_model"], maintain_order="left")
            if self.options.criterion == "test":
                fit = fit.with_columns(selected=pl.coalesce("preferred", "selected"))
            if not self.options.as_published and fit["unidentified"].count():
                listed = ", " + pl.col("unidentified").fill_null("") + ","
                for name, role in zip(circuit.parameters, circuit.roles, strict=True):
                    built = {name, *(key for key, kinds in SUMMARIES.items() if role.kind in kinds)}
                    known = pl.when(~listed.str.contains(f", {name},", literal=True))
                    fit = fit.with_columns(
                        known.then(key + end).alias(key + end) for key in built for end in ENDS
                    )
            tested.append(fit.drop("preferred"))
        return tested


def _labelled(rows: pl.DataFrame, values: pl.DataFrame) -> pl.DataFrame:
    names = rows.select("cell", pl.col("unit").cast(pl.Int64), "label").unique()
    return values.join(names, ["cell", "unit"], maintain_order="left")


def _mean(table: Array) -> Array:
    """Of each row's known values."""
    gaps = np.isnan(table)
    known = (np.where(gaps, 0, table), (~gaps).sum(axis=1)) if gaps.any() else (table, table.shape[1])
    mean: Array = known[0].sum(axis=1) / known[1]
    return mean


def _ignore(steps: int) -> None:
    """Progress that is too brief to show."""
