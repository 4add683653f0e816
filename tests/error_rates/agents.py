"""Many simulated agents with a known truth, in the five situations that have misled tests."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from causalrun.analysis import drift
from causalrun.analysis.base import Context
from causalrun.core.codebook import Codebook
from causalrun.core.judgments import conform
from causalrun.design import crossing

ALARM, COVERAGE, POWER = "false alarms", "coverage", "power"
FIRST = pl.col("world") == "a"


@dataclass(frozen=True)
class Scenario:
    """The SDs of the parts of a reply's noise, and what else sets a situation apart."""

    name: str
    hardness: float
    """A question's own, at every level of every factor."""
    quirk: float
    """A prompt's own, in all its repeats."""
    chance: float
    """A single reply's."""
    stories: bool = False
    repeats: int = 1
    participants: bool = False
    """Each level has its own people, who differ twice as much as story versions do."""
    coarse: bool = False
    unread: bool = False
    """Past the first level, the replies to the hardest 15% of the questions cannot be read."""


SCENARIOS = [
    Scenario("story effects", 0.6, 0.4, 0.7, stories=True),
    Scenario("identical repeats", 0.6, 0.8, 0, repeats=3),
    Scenario("participants", 0, 0, 1.3, participants=True),
    Scenario("deterministic", 0.95, 0.3, 0, coarse=True),
    Scenario("missing on hard prompts", 0.8, 0, 0.6, unread=True),
]


class Rate(NamedTuple):
    kind: str
    name: str
    hits: int
    cases: int


def rate(kind, name, hits):
    """A missing result raises no alarm, and covers nothing."""
    return Rate(kind, name, int(hits.fill_null(False).sum()), len(hits))


def alarms(kind, name, frame, p="p"):
    return rate(kind, name, frame[p] < 0.05)


def any_alarm(kind, name, frame):
    """Per agent: whether a report would call any of its effects clear."""
    return alarms(kind, name, frame.group_by("agent").agg(pl.min("p_adjusted")), "p_adjusted")


def covers(label, frame, name, truth=None, *, over=(), new=""):
    """By default the truth is the mean over all agents, which are alike."""
    truth = pl.mean(name).over(over or pl.lit(0)) if truth is None else pl.lit(truth)
    inside = truth.is_between(pl.col(f"{name}_lo{new}") - 1e-9, pl.col(f"{name}_hi{new}") + 1e-9)
    return rate(COVERAGE, label, frame.select(inside).to_series())


def facts(study, **design):
    items = crossing.items(study.design(**design), 0)
    return pl.DataFrame(
        [{"item": item.id, **item.facts} for item in items], study.design.facts | {"item": str}
    )


def replies(items, scenario, agents, *, levels="ab", new_stories=False, seed=0):
    """Each agent's reply to each item at each level of `world`, with standard normal `noise` and a `shift`.

    The shift is shared by the items of one `_version`, and in part by those of one `_story`. All agents meet
    the same stories, unless each meets `new_stories`, in which the effect of `world` differs as well.
    """
    random = np.random.default_rng([seed, *scenario.name.encode()])
    story, version = (items[name].rank("dense").to_numpy() - 1 for name in ("_story", "_version"))
    shape = (agents, len(levels), items.height, scenario.repeats)

    def normal(sd, *, by_agent=True, by_level=False, of=None, by_repeat=False):
        size = shape[2] if of is None else of.max() + 1
        draws = random.normal(0, sd, (agents**by_agent, len(levels) ** by_level, size, shape[3] ** by_repeat))
        return draws if of is None else draws[:, :, of]

    shift = normal(2, by_level=True, of=version) if scenario.participants else normal(1, of=version)
    shift = shift + normal(0.3 * (not scenario.coarse), by_level=True, of=version)
    if new_stories:
        shift = shift + normal(1, of=story) + normal(0.5, by_level=True, of=story)
    elif scenario.stories:
        shift = shift + normal(1, by_agent=False, of=story)
    hardness = normal(1)
    noise = scenario.hardness * hardness + normal(scenario.quirk, by_level=True)
    noise = noise + normal(scenario.chance, by_level=True, by_repeat=True)
    lost = scenario.unread & (hardness < -1.04) & (np.arange(len(levels)) > 0)[:, None, None]

    agent, level, item, repeat = (index.ravel() for index in np.indices(shape, dtype=np.uint32))
    shift, noise, lost = (pl.Series(np.broadcast_to(part, shape).ravel()) for part in (shift, noise, lost))
    return items[item].with_columns(
        agent=pl.Series(np.arange(agents)).cast(pl.String)[agent],
        world=pl.Series(list(levels))[level],
        repeat=pl.Series(repeat, dtype=pl.Int64),
        status=pl.when(lost).then(pl.lit("unparsed")).otherwise(pl.lit("answered")),
        shift=shift,
        noise=noise,
    )


def judged(rows, judgment):
    answer = pl.when(status="answered").then(judgment)
    return conform(rows.with_columns(judgment=answer).drop("shift", "noise", "^_.*$"))


def context(study, worlds="ab", *, book=None, **options):
    book = book or Codebook()
    factors = {"factors": book.factors | {"world": list(worlds)}, "added": [*book.added, "world"]}
    return Context(study.options(**options), codebook=book.model_copy(update=factors))


def drifts(kind, name, study, judgments, context):
    """Takes the two levels of `world` for two runs of one agent, which `compare` tests at 5%."""
    book = context.codebook.model_copy(update={"factors": {}, "added": []})
    plain = Context(context.options, codebook=book)
    runs = {
        run: drift.Measured(study.analyses, judgments.filter(rows).drop("world"), plain)
        for run, rows in (("before", FIRST), ("after", ~FIRST))
    }
    # A fall in the share of readable replies is a true alarm.
    tests = drift.between(runs, [("before", "after")], 0.99).filter(pl.col("measure") != "answered")
    own = tests.with_columns(p=pl.col("p") * drift.SHARES.over("agent"))
    return alarms(kind, name, own.group_by("agent").agg(pl.min("p")))
