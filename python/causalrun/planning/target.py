"""The test that a plan is for, and the units that the analysis would compute it from.

Nothing here is worked out by hand: one simulated agent answers the config, and the analysis lays it out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import polars as pl

from causalrun.analysis import contrasts, levels
from causalrun.analysis.base import Context, Measure
from causalrun.analysis.contrasts.blocks import blocks, factors_in
from causalrun.analysis.contrasts.matching import matched
from causalrun.analysis.sampled import SHARED_MEASURES
from causalrun.analysis.units import Cells, key
from causalrun.config.plan import Plan
from causalrun.core.codebook import TURN
from causalrun.core.errors import InputError, suggest
from causalrun.core.judgments import conform
from causalrun.design.reasoners import varied
from causalrun.design.stories import StoryDesign

NO_FACTOR = "none"
_STAND_INS = {
    "collider": ("normative", {"noise": 0.1}),
    "network": ("normative", {"noise": 0.1}),
    "items": ("random", {}),
    "chains": ("random", {}),
}
_WEIGHT, _VALUE = pl.col("weight"), pl.col("value")


class Contrast(NamedTuple):
    factor: str
    level: str
    baseline: str


class Group(NamedTuple):
    """Cells that share their units, so that each unit gives the test one value."""

    side: int
    weight: float
    stories: int
    units: int
    """For each story, or in all if there are none."""


@dataclass(frozen=True)
class Target:
    measure: str
    about: Measure
    contrast: Contrast | None
    family: int
    """How many tests are adjusted together."""
    groups: Sequence[Group]
    axis: str
    """What a larger design has more of: stories, participants, items, or the units that group items."""
    size: int
    """How many of those the groups stand for."""
    unit: str
    """What the analysis takes to be independent: a version, repeat, query, participant or item."""
    apart: bool
    """Whether each story is a cell of its own."""
    chance: float | None
    """What guessing scores, if accuracy is tested against it."""
    sampled: Sequence[int]
    """The number of levels of each sampled factor."""


def find_target(plan: Plan, measure: str, factor: str | None, *, people: bool) -> Target:
    if plan.study.name not in _STAND_INS:
        raise InputError(
            f"The {plan.study.name} study cannot be planned: only {', '.join(_STAND_INS)} can. "
            "Try the design on simulated agents instead, whose `when` gives an effect of a known size."
        )
    analysis, book, design = plan.study.analyses[0], plan.codebook, plan.design
    rated = isinstance(design, StoryDesign)
    if people and not rated:
        raise InputError("Participants can be planned for a study of ratings only. Leave the option out.")
    if not rated and "gold" not in book.columns:
        raise InputError("Only items that are scored for accuracy can be planned. Name a `gold` column.")
    context = Context(plan.options, plan.run.seed, codebook=book)
    judgments = levels.paired(_answered(plan, people), context)
    cells = Cells(analysis, judgments, context)
    named = analysis.measures or {"accuracy": SHARED_MEASURES["accuracy"]}
    known = [name for name in named if name in cells.values["measure"]]
    if measure not in known:
        remedy = suggest(measure, known) if known else "Add stories, queries or items."
        raise InputError(f'effect: this design gives no measure "{measure}" to test. {remedy}')

    contrast = _contrast(cells, factor, measure)
    family = 1
    if contrast:
        family = (
            contrasts.sums(cells)["contrasts"].filter(answering(cells)).drop_nulls("_variance units").height
        )
    rows = unit_values(cells, measure, contrast, pooled=not people)
    unit = "participant" if people else unit_of(judgments) if rated else "item"
    stories = pl.col("story").n_unique() if rated and not people else pl.lit(1)
    found = rows.group_by("group", maintain_order=True).agg(
        pl.first("side", "weight"), stories=stories, units=pl.len() // stories
    )
    groups = [Group(*row) for row in found.drop("group").iter_rows()]
    apart = rated and not people and not analysis.apart
    if isinstance(design, StoryDesign) and not people:
        axis, size = "stories", len(design.told) if apart else groups[0].stories
    else:
        axis = "participants" if people else "units" if book.details.get("unit") else "items"
        size, groups = sum(group.units for group in groups), _merged(groups)
    if rows.height < 2 or (rated and not apart and unit in ("repeat", "query")):
        remedy = "stories or polarities" if rated else axis
        raise InputError(f"Too few units to plan from: the design has one. Give it at least two {remedy}.")
    chance = None if rated or contrast else _chance(judgments)
    sampled = [len(found) for found in book.sampled.values() if len(found) > 1]
    return Target(measure, named[measure], contrast, family, groups, axis, size, unit, apart, chance, sampled)


def unit_of(judgments: pl.DataFrame) -> str:
    """What the analysis of these ratings resamples."""
    if judgments["participant"].n_unique() > 1:
        return "participant"
    versions = (
        pl.struct("domain", "polarity").n_unique().over("content", "graph", pl.coalesce("^numbers$", "graph"))
    )
    if judgments.select(versions.max()).item() > 1:
        return "version"
    return "repeat" if judgments["repeat"].n_unique() > 1 else "query"


def answering(cells: Cells) -> pl.Expr:
    """Leaves out the people that the analysis adds as a baseline."""
    return pl.col("agent").is_in(cells.judgments["agent"].unique().implode())


def unit_values(cells: Cells, measure: str, contrast: Contrast | None, *, pooled: bool) -> pl.DataFrame:
    """Per `agent`, `group` and `unit`: the `value` that it gives the test, divided by the group's `weight`.

    The division puts values on the scale of one level. Without a contrast, the test is of the mean of
    the cells at the first levels: all of them if `pooled`, and otherwise the first.
    """
    values = cells.values.filter(measure=measure)
    if contrast:
        members, values = matched(blocks(cells).filter(**contrast._asdict()), cells)
        values = values.filter(measure=measure)
        terms = contrasts.terms_of(members, values, ["agent", *cells.apart])
    else:
        terms = cells.table.join(values, "id", "semi", maintain_order="left").join(cells.sizes, "id")
    fixed = [] if contrast else [key(levels.column_of(name)) for name in cells.context.codebook.factors]
    fixed = [name for name in (*cells.apart, *fixed) if name in terms] if contrast or pooled else ["id"]
    terms = terms.sort("id").filter(
        True, *(pl.col(name).eq_missing(pl.first(name).over("agent")) for name in fixed)
    )
    if not contrast:
        terms = terms.with_columns(weight=pl.col("answers") / pl.sum("answers").over("agent"))
    # A unit's quirks may hold in all the cells at one level, so averaging those cannot be counted on to help.
    scale = (_WEIGHT.clip(0).sum() ** 2 + _WEIGHT.clip(None, 0).sum() ** 2).sqrt()
    return (
        terms.select("agent", "id", "weight")
        .filter(answering(cells))
        .join(values, "id", maintain_order="left_right")
        .with_columns(group=pl.min("unit").over("id"))
        .group_by("agent", "group", "unit", maintain_order=True)
        .agg(
            pl.first("story"),
            side=(_WEIGHT.sum() < -1e-9).cast(pl.Int64),
            weight=scale,
            value=(_WEIGHT * _VALUE).sum() / scale,
        )
    )


def _contrast(cells: Cells, factor: str | None, measure: str) -> Contrast | None:
    varied = factors_in(cells.judgments, cells.context.codebook)
    if factor not in (None, NO_FACTOR, *varied):
        raise InputError(
            f'factor: the config does not vary "{factor}". {suggest(factor, [*varied, NO_FACTOR])}'
        )
    if not varied or (factor == NO_FACTOR and factor not in varied):
        return None
    factor, members = factor or varied[0], blocks(cells)
    if members.is_empty() or factor not in members["factor"]:
        raise InputError(f"Too few units to test the effect of {factor} on {measure}. Widen the design.")
    return Contrast(*members.filter(factor=factor).select(Contrast._fields).row(0))


def _merged(groups: Sequence[Group]) -> list[Group]:
    """One group for each side, whose mean is as precise as theirs together."""
    merged = []
    for side in sorted({group.side for group in groups}):
        own = [group for group in groups if group.side == side]
        units = sum(group.units for group in own)
        merged.append(Group(side, (units * sum(g.weight**2 / g.units for g in own)) ** 0.5, 1, units))
    return merged


def _chance(judgments: pl.DataFrame) -> float:
    guess = pl.coalesce(1 / pl.col("^n_options$"), 0.5 if judgments.schema["gold"] == pl.Boolean else 0.0)
    return float(judgments.select(guess.mean()).item())


def _answered(plan: Plan, people: bool) -> pl.DataFrame:
    """The judgments of one noisy agent, or of two people in each group."""
    name, changes = _STAND_INS[plan.study.name]
    reader, book, random = plan.reader, plan.codebook, Random(0)
    agent, items = varied(plan.study.reasoners[name], changes).using(reader), list(plan.items())
    facts = {name: [item.facts.get(name) for item in items] for name in book.columns}
    asked = pl.DataFrame(facts | {"item": [item.id for item in items]}, book.facts | {"item": str})
    parts, unread = [], (None,) * len(reader.columns)
    for repeat in range(2 if people else min(plan.run.repeats, 2)):
        for turn in book.factors.get(TURN, [None]):
            read = [reader.read(agent.answer(item, random, None), item.facts) or unread for item in items]
            answers = pl.DataFrame(read, dict(reader.columns), orient="row")
            turns = {} if turn is None else {TURN: pl.lit(turn, pl.Int64)}
            parts.append(asked.hstack(answers).with_columns(repeat=repeat, **turns))
    status = pl.when(pl.col("judgment").is_null()).then(pl.lit("unparsed")).otherwise(pl.lit("answered"))
    judgments = conform(pl.concat(parts).with_columns(agent=pl.lit("planned"), status=status))
    if not people:
        return judgments
    # Simulated people answer every prompt. Those of a survey meet one level, unless it says otherwise.
    between = [name for name in book.factors if plan.survey and name not in (plan.survey.within or ())]
    return judgments.with_columns(participant=pl.concat_str("repeat", *between, separator="/"))
