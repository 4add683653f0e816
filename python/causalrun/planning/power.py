"""Many simulated agents' units, put through the tests and intervals that a report uses."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import cycle, islice, pairwise
from math import ceil

import numpy as np
import polars as pl

from causalrun.analysis import margins
from causalrun.analysis.estimates import LEVEL, STORIES, UNITS, Error, inference, reach, weighted_sums
from causalrun.analysis.stats import holm, t_p_value, wilson
from causalrun.planning.target import Group, Target
from causalrun.planning.variation import Variation

WANTED = 0.8
DRAWS = 500
"""Each is used twice, the second time with its errors reversed. Power is then within about 0.03."""
SIZES = {
    "stories": (2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64),
    "participants": (4, 6, 8, 12, 16, 20, 24, 32, 40, 50, 60, 80, 100, 130, 160, 200, 300, 500, 1000),
    "items": (*(step * 10**power for power in (1, 2, 3) for step in (2, 3, 4, 5, 6, 8, 10, 13, 16)), 20_000),
}
_ENOUGH = 0.95
_MOST_UNITS = 200
"""More units than this are simulated as fewer and steadier ones. The t test can hardly tell."""
_MOST_RANKED = 200
"""In a larger family, Holm's adjustment of one test is as good as Bonferroni's."""


def curves(
    target: Target, variation: Variation, effect: float, own: tuple[int, int]
) -> Iterator[dict[str, float]]:
    """A row for each size and number of repeats, the config's `own` among them, until power is ample."""
    size, repeats = own
    choices = {repeats}
    if variation.reply is not None:
        choices |= {2, 4, 8} if target.unit == "repeat" else {1, 2, 4}
    elif not variation.source and target.unit in ("version", "item"):
        choices.add(1)
    for times in sorted(choices):
        rows = {}
        for number in sorted({size, *SIZES.get(target.axis, SIZES["items"])} - {0}):
            rows[number] = found = simulate(target, variation, effect, number, times)
            if number >= size and min(found["power"], found.get("power_new", 1)) >= _ENOUGH:
                break
        for number in set(_crossings(rows)) - rows.keys() if target.unit != "item" else ():
            rows[number] = simulate(target, variation, effect, number, times)
        yield from ({target.axis: number, "repeats": times, **rows[number]} for number in sorted(rows))


def _crossings(rows: Mapping[int, Mapping[str, float]]) -> Iterator[int]:
    """The sizes between those tried at which a power should first be enough."""
    for (small, less), (large, more) in pairwise(rows.items()):
        for name in ("power", "power_new"):
            if less.get(name, 1) < WANTED <= more.get(name, 1):
                yield ceil(np.interp(WANTED, [less[name], more[name]], [small, large]))


def simulate(
    target: Target, variation: Variation, effect: float, size: int, repeats: int
) -> dict[str, float]:
    """The share of agents whose effect is found, in its true direction, and its mean interval width."""
    random, groups = np.random.default_rng(0), _grown(target, size, repeats)
    unit = variation.unit + (variation.reply or 0) / (1 if target.unit == "repeat" else repeats)
    most = max(_MOST_UNITS // sum(group.stories for group in groups), 4)
    fewer = min(most / max(group.units for group in groups), 1) if target.unit != "version" else 1
    total = variation.story + unit * fewer
    drawn = _sums(
        tuple(group._replace(units=max(round(group.units * fewer), 1)) for group in groups),
        round(variation.story / total, 4),
    )
    sums = drawn.with_columns(pl.col("estimate") * total**0.5, pl.col("^_variance .*$") * total)
    errors = []
    for number, (count, level) in enumerate(
        zip(target.sampled, [*variation.sampled, *target.sampled], strict=False)
    ):
        added = level / count if number < len(variation.sampled) else 0
        seen = (
            (added + UNITS.variance.mean()) * pl.Series(random.chisquare(count - 1, len(sums))) / (count - 1)
        )
        sums = sums.with_columns(
            pl.col("estimate") + random.normal(0, added**0.5, len(sums)),
            *Error(seen, pl.lit(count - 1.0)).columns(str(number)),
        )
        errors.append(Error.named(str(number)))

    stories = target.axis == "stories"
    sums = sums.with_columns(pl.col("estimate") + abs(effect))
    sums = sums.with_columns(**inference("found", errors, stories=stories))
    clear = pl.col("found_lo") > 0
    if target.contrast:
        clear &= _adjusted(sums, target, variation, random) < LEVEL
    elif not errors:
        sums = sums.with_columns(_own_interval(target, size))
    results = {}
    for end in ("", "_new") if stories or errors else ("",):
        low, high = pl.col(f"found_lo{end}"), pl.col(f"found_hi{end}")
        results[f"power{end}"] = (clear & (low > 0)).fill_null(False).mean()
        results[f"width{end}"] = (high - low).mean()
    return sums.select(**results).row(0, named=True)


def _grown(target: Target, size: int, repeats: int) -> list[Group]:
    groups, factor = target.groups, size / target.size
    if target.axis != "stories":
        return [group._replace(units=max(round(group.units * factor), 2)) for group in groups]
    if not target.apart:
        return [group._replace(stories=max(round(group.stories * factor), 1)) for group in groups]
    grown = []
    for side in (0, 1):
        own = [group for group in groups if group.side == side]
        count = max(round(len(own) * factor), 1)
        for group in islice(cycle(own), count):
            units = repeats if target.unit == "repeat" else group.units
            grown.append(group._replace(weight=group.weight * len(own) / count, units=units))
    return grown


@lru_cache(maxsize=64)
def _sums(groups: tuple[Group, ...], share: float) -> pl.DataFrame:
    """Estimates and errors with no effect, from units with a variance of 1, `share` of it by story."""
    random = np.random.default_rng(0)
    of_story = np.repeat(np.arange(len(groups)), [group.stories for group in groups])
    story = np.repeat(np.arange(len(of_story)), [groups[at].units for at in of_story])
    value = random.normal(0, share**0.5, (len(of_story), DRAWS))[story]
    value += random.normal(0, (1 - share) ** 0.5, value.shape)
    agents, sides, weights = np.arange(DRAWS), [g.side for g in groups], [g.weight for g in groups]
    values = pl.DataFrame(
        {
            "id": (agents[:, None] * len(groups) + of_story[story]).ravel(),
            "unit": np.tile(np.arange(len(story)), DRAWS),
            "story": np.tile(story, DRAWS),
            "value": value.T.ravel(),
        }
    )
    terms = pl.DataFrame(
        {"sum": agents.repeat(len(groups)), "side": sides * DRAWS, "weight": weights * DRAWS}
    )
    sums = weighted_sums(
        terms.with_columns(id=pl.int_range(pl.len()), measure=0), values.with_columns(measure=0)
    ).sort("sum")
    return pl.concat([sums, sums.with_columns(-pl.col("estimate"))])


def _adjusted(
    sums: pl.DataFrame, target: Target, variation: Variation, random: np.random.Generator
) -> pl.Expr:
    """Each agent's p among its other contrasts, which have no effect but those that a pilot shows."""
    if target.family > _MOST_RANKED:
        return pl.col("p") * target.family
    family = random.uniform(size=(len(sums), target.family))
    family[:, 0] = sums["p"].fill_null(1)
    if variation.others:
        error, freedom = sums.select(pl.mean("se"), UNITS.freedom.mean()).row(0)
        t = random.normal(np.divide(variation.others, error), size=(len(sums), len(variation.others)))
        t /= np.sqrt(random.chisquare(freedom, t.shape) / freedom)
        p = pl.DataFrame({"t": t.clip(-20, 20).round(1).ravel()}).select(t_p_value(pl.col("t"), freedom))
        family[:, 1 : 1 + t.shape[1]] = p.to_numpy().reshape(t.shape)
    tests = pl.DataFrame({"agent": np.arange(len(sums)).repeat(target.family), "p": family.ravel()})
    return pl.lit(tests.select(holm(pl.col("p")).over("agent")).to_series().gather_every(target.family))


def _own_interval(target: Target, size: int) -> list[pl.Expr]:
    """The ends, where a table of scores gives a measure another interval than t over its units."""
    found = pl.col("found")
    if target.apart:  # The table `overall` takes the networks as its units.
        ends = {"lo": found - reach(STORIES), "hi": found + reach(STORIES)}
        return [value.alias(f"found_{end}{new}") for end, value in ends.items() for new in ("", "_new")]
    if target.chance is not None and target.axis == "items":
        hits = ((found + target.chance).clip(0, 1) * size).round()
        return [end - target.chance for end in wilson(hits, pl.lit(size), "found")]
    return margins.with_floor("found") if target.measure == "mv_signed" else []
