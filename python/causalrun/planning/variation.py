"""How much a measure varies between stories, between units and between replies."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from causalrun.analysis import contrasts, levels, sampled
from causalrun.analysis.contrasts.blocks import blocks
from causalrun.analysis.estimates import LEVEL, UNITS, inference
from causalrun.analysis.stats import holm
from causalrun.analysis.units import IS_HUMAN, Cells
from causalrun.config.plan import Plan
from causalrun.core.errors import InputError
from causalrun.planning.target import Contrast, Target, answering, unit_of, unit_values
from causalrun.run.sources import load_source

PUBLISHED = {
    "ea": (0.076, 0.11, 0.23),
    "mv_signed": (0.012, 0.089, 0.19),
    "bacs": (0.12, 0.13, 0.33),
    "spearman": (0.036, 0.094, 0.17),
    "loocv_r2": (0.064, 0.25, 0.27),
}
"""SDs between stories and between versions of one, for the models of Dettki, Wu and Rehder, and between
the participants of Rehder and Waldmann (2017). A test holds them to those data."""

_VALUE = pl.col("value")


@dataclass(frozen=True)
class Variation:
    """Variances at one level of a factor."""

    story: float
    unit: float
    reply: float | None = None
    """The part of a unit's variance that repeats average out, if it is known apart from `unit`."""
    sampled: list[float] = field(default_factory=list)
    """What one level of each sampled factor adds to the variance of the estimate."""
    others: list[float] = field(default_factory=list)
    """The factors' other clear effects, each as an effect on this measure that would be as clear."""
    source: str = ""
    """The pilot's name, if there is one."""
    paired: bool = False
    """Whether the pilot had the contrast itself."""


def assumed(target: Target, effect: float) -> Variation:
    if target.measure == "accuracy":
        share = 0.5 if target.chance is None else min(target.chance + effect, 0.99)
        return Variation(0, share * (1 - share))
    if target.measure not in PUBLISHED:
        raise InputError(
            f"No published variation is known for {target.measure}, only for {', '.join(PUBLISHED)}. "
            "Run a few stories, and name that run with --pilot."
        )
    story, version, person = (sd**2 for sd in PUBLISHED[target.measure])
    if target.unit == "participant":
        return Variation(0, person)
    return Variation(story, version * (1 if target.unit == "version" else target.groups[0].units))


def piloted(pilot: Path, plan: Plan, target: Target, effect: float) -> Variation:
    source = load_source(pilot, {"study": plan.name} if pilot.is_file() else {})
    if source.study is not plan.study:
        raise InputError(
            f"{pilot}: is a run of the {source.study.name} study, and the config is of the "
            f"{plan.study.name} study. Name a pilot of the same study."
        )
    people, context, rated = target.unit == "participant", source.context, target.measure != "accuracy"
    judgments = levels.paired(source.judgments, context)
    if rated:
        is_person = pl.col("participant").is_not_null()
        judgments = judgments.filter(is_person if people else ~is_person & ~IS_HUMAN)
    if not judgments["judgment"].count():
        raise InputError(
            f"{pilot}: has no answers by {'participants' if people else 'models'}. Name another."
        )
    if rated and (unit := unit_of(judgments)) != target.unit:
        raise InputError(
            f"{pilot}: its unit of analysis is the {unit}, and the config's is the {target.unit}. "
            "Name a pilot with the config's `polarities` and `repeats`, or with several participants."
        )
    cells = Cells(plan.study.analyses[0], judgments, context)
    members, contrast = blocks(cells), target.contrast
    if contrast and (members.is_empty() or members.filter(**contrast._asdict()).is_empty()):
        contrast = None

    def values(cells: Cells) -> pl.DataFrame:
        return unit_values(cells, target.measure, contrast, pooled=not people)

    rows, repeats = values(cells), judgments.select(pl.n_unique("repeat").over("agent").min()).item()
    story, unit_variance = components(rows, by_story=target.axis == "stories")
    if unit_variance is None or story is None:
        needed = "stories" if unit_variance else target.axis
        raise InputError(
            f"{pilot}: too few units to show how {target.measure} varies. It needs two {needed}."
        )
    if story + unit_variance < 1e-12:
        raise InputError(
            f"{pilot}: {target.measure} does not vary at all in it, so it says nothing of power. "
            "Leave --pilot out, or name a larger one."
        )
    name = source.name + " (simulated)" * bool(judgments["simulated"].any())
    found = Variation(story, unit_variance, source=name, paired=bool(contrast))
    if target.unit == "repeat":
        found = replace(found, unit=0, reply=unit_variance)
    elif repeats > 1 and not people:
        first, second = (
            values(replace(cells, judgments=judgments.filter(pl.col("repeat") % 2 == half)))
            for half in (0, 1)
        )
        gaps = first.join(second, ["agent", "unit"]).select(_VALUE - pl.col("value_right")).to_series()
        reply = float((gaps.to_numpy() ** 2).mean()) / (1 / (repeats // 2) + 1 / (repeats - repeats // 2))
        reply = min(reply, unit_variance * repeats)
        found = replace(found, unit=unit_variance - reply / repeats, reply=reply)
    if target.chance is not None and target.axis == "items" and (found.reply is not None):
        # Right and wrong answers vary by as much as their mean allows, and the plan is for another mean.
        scale = assumed(target, effect).unit / (found.unit + found.reply)
        found = replace(found, unit=found.unit * scale, reply=found.reply * scale)
    elif target.chance is not None and target.axis == "items":
        found = replace(found, unit=assumed(target, effect).unit)
    return _with_tests(found, cells, target, contrast, effect)


def components(rows: pl.DataFrame, *, by_story: bool) -> tuple[float | None, float | None]:
    """The variance between stories and within one, by analysis of variance, pooled over agents."""
    rows = rows if by_story else rows.with_columns(story=0)

    def pooled(frame: pl.DataFrame, *keys: str | pl.Expr) -> float | None:
        sums = frame.group_by("agent", *keys).agg(squares=_VALUE.var() * (pl.len() - 1), df=pl.len() - 1)
        return float(sums["squares"].sum()) / float(freedom) if (freedom := sums["df"].sum()) else None

    within = pooled(rows, "group", "story")
    if not by_story:
        return 0, within
    stories = rows.group_by("agent", "side", "group", "story").agg(_VALUE.mean(), share=1 / pl.len())
    between = pooled(stories, "side", pl.when(pl.len().over("agent", "group") > 1).then("group"))
    if within is None or between is None:
        return (0, between) if within is None else (None, within)
    return max(between - within * stories["share"].to_numpy().mean(), 0), within


def _with_tests(
    found: Variation, cells: Cells, target: Target, contrast: Contrast | None, effect: float
) -> Variation:
    """Adds what the pilot's own tests show: the error from sampled factors, and the other clear effects."""
    table = "contrasts" if contrast else "means"
    parts = sampled.by_level(
        lambda *given: contrasts.sums(Cells(cells.analysis, *given)), cells.judgments, cells.context
    )
    sums = contrasts.sums(cells)[table].filter(answering(cells))
    keys = sums.columns[: sums.columns.index("measure") + 1]
    sums, errors = sampled.with_errors(sums, table, keys, "estimate", parts)
    wanted = {"measure": target.measure} | (contrast._asdict() if contrast else {})
    own = pl.all_horizontal(pl.col(name) == value for name, value in wanted.items())
    # Levels differ by the units' error too, which a larger design has less of.
    beyond = (((e.variance - UNITS.variance) * (e.freedom + 1)).filter(own).mean().clip(0) for e in errors)
    found = replace(found, sampled=[sums.select(variance).item() or 0 for variance in beyond])
    if not contrast:
        return found
    size, error = pl.col("estimate").abs(), pl.col("se")
    ours = {name: column.filter(own).mean().over("agent") for name, column in (("size", size), ("se", error))}
    # If this effect is to be smaller than the pilot's, so are the others.
    alike = size / error.clip(1e-9) * ours["se"] * (abs(effect) / ours["size"]).clip(upper_bound=1)
    others = (
        sums.with_columns(**inference("difference", errors, stories=False))
        .with_columns(alike=pl.when(holm(pl.col("p")).over("agent") < LEVEL).then(alike).otherwise(0))
        .filter(~own)
        .group_by(keys[1:])
        .agg(pl.median("alike"))
        .filter(pl.col("alike") > 0)
    )
    return replace(found, others=sorted(others["alike"])[: target.family - 1])
