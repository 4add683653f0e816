"""The collider and network studies: fitted measures, profiles and contrasts."""

from dataclasses import replace

import numpy as np
import polars as pl

from causalrun.analysis.base import HUMANS, Context
from causalrun.fitting import QUERIES, TASKS, predict
from causalrun.networks import CONFUSIONS
from causalrun.studies import collider, network
from tests.error_rates.agents import (
    ALARM,
    FIRST,
    POWER,
    alarms,
    any_alarm,
    context,
    covers,
    drifts,
    facts,
    judged,
    rate,
    replies,
)
from tests.studies.network.agents import confused

STUDY = collider.STUDY
MEASURES = ["b", "m", "p", "bacs", "ea", "mv_signed", "mse", "mae", "r2", "loocv_r2", "spearman", "distance"]
HEADLINES = ["bacs", "ea", "mv_signed", "loocv_r2", "spearman", "distance"]
_AGENTS = pl.col("agent") != HUMANS


def _ratings(parameters=(0.2, 0.6, 0.5), model="noisy-or", *, b=0, m=0, p=0):
    """Each task's mean rating, with `b`, `m` and `p` added to the first three parameters."""
    values = np.array([parameters])
    values[0, :3] += b, m, p
    means = 100 * predict(values, model=model)[0]
    by_task = dict(
        zip(TASKS if len(means) == len(TASKS) else [task for task, _ in QUERIES], means, strict=True)
    )
    return pl.col("task").replace_strict(by_task)


def _judgments(scenario, agents, later=None, **others):
    """Noisy-OR reasoners whose strength differs between story versions. `later` holds past level a."""
    items = facts(STUDY, conditions={"content": "story", "load": "plain", "style": "direct"})
    items = items.with_columns(_story="domain", _version=pl.format("{}/{}", "domain", "polarity"))
    if scenario.participants:
        items = pl.concat(items.with_columns(pl.col("_version") + twin) for twin in "xy")
    rows = replies(items, scenario, agents, **others)
    if scenario.participants:
        rows = rows.with_columns(participant=pl.concat_str("_version", "world"))
    mean = pl.when(FIRST).then(_ratings()).otherwise(_ratings() if later is None else later)
    rating = mean + pl.col("shift") * (_ratings(m=0.05) - _ratings()) + 8 * pl.col("noise")
    step = 10 if scenario.coarse else 1
    return judged(rows, ((rating / step).round() * step).clip(0, 100))


def _analyze(judgments, levels="ab", study=STUDY, **options):
    options = {"levels": "pooled", "resamples": 0} | options
    frames = study.analyze(judgments, context(STUDY, levels, **options))
    return {name: frame.filter(_AGENTS) for name, frame in frames.items() if "agent" in frame.columns}


def _without_profiles():
    return replace(STUDY, analyses=[replace(STUDY.analyses[0], profiles=None)])


def _truth(judgments, levels):
    """What the agents score when they are taken as one, with so many answers that no error is left."""
    one = judgments.with_columns(repeat=pl.col("agent").cast(pl.Int64), agent=pl.lit("all"), participant=None)
    return _analyze(one, levels, _without_profiles(), cognitive_models="noisy-or")


def _simplest(frames):
    return frames["metrics"].filter(cognitive_model="noisy-or")


def fits(scenario, agents):
    """At the second level, which is the one that loses replies."""
    judgments = _judgments(scenario, agents).filter(~FIRST)
    found = _simplest(_analyze(judgments, "b", _without_profiles(), resamples=500))
    truth = _simplest(_truth(judgments, "b"))
    for name in MEASURES:
        yield covers(f"collider: `{name}`", found, name, truth[name].item())
    yield alarms(ALARM, "collider: `misfit_p`", found, "misfit_p")
    yield rate(ALARM, "collider: a larger model is `selected`", ~found["selected"])
    yield rate(ALARM, "collider: a Markov `violation`", found["violation"].is_in(["positive", "negative"]))
    task = pl.col("task")
    biased = _ratings() + pl.when(task == "IV").then(5).when(task == "V").then(-5).otherwise(0)
    few = _judgments(scenario, agents // 4, biased).filter(~FIRST)
    found = _simplest(_analyze(few, "b", _without_profiles(), resamples=500))
    yield alarms(POWER, "collider: `misfit_p`, a violation of 0.1", found, "misfit_p")
    yield rate(POWER, "collider: a Markov `violation` of 0.1", found["violation"] == "positive")
    few = _judgments(scenario, agents // 4, _ratings([0.2, 0.7, 0.5, 0.5], "noisy-or-role")).filter(~FIRST)
    found = _simplest(_analyze(few, "b", _without_profiles()))
    yield rate(POWER, "collider: strengths 0.2 apart are `selected`", ~found["selected"])


def contrasts(scenario, agents):
    judgments = _judgments(scenario, agents, seed=1)
    frames = _analyze(judgments, study=_without_profiles())
    yield any_alarm(ALARM, "collider: any of an agent's `contrasts`", frames["contrasts"])
    yield covers("collider: `contrasts`, every measure", frames["contrasts"], "difference", 0.0)
    if not scenario.participants:  # Two runs share no people.
        yield drifts(ALARM, "collider: `compare`", STUDY, judgments, context(STUDY))
    if not scenario.unread:  # There, the cells really differ.
        yield rate(ALARM, "collider: `spread` is above zero", frames["robustness"]["spread_lo"] > 0)

    judgments = _judgments(scenario, agents // 4, _ratings(m=0.1), seed=2)
    found = _analyze(judgments, study=_without_profiles())["contrasts"].filter(measure="bacs")
    yield alarms(POWER, "collider: `contrasts`, BACS up by 0.1", found, "p_adjusted")
    judgments = _judgments(scenario, agents // 4, _ratings(p=0.1), seed=3)
    if not scenario.participants:
        yield drifts(POWER, "collider: `compare`, a prior up by 0.1", STUDY, judgments, context(STUDY))


def spread(scenario, agents):
    leaks = {level: _ratings(b=leak) for level, leak in zip("bc", (0.05, 0.1), strict=True)}
    later = pl.when(world="b").then(leaks["b"]).otherwise(leaks["c"])
    judgments = _judgments(scenario, agents, later, levels="abc", seed=4)
    found = _analyze(judgments, "abc", _without_profiles(), cognitive_models="noisy-or")["robustness"]
    truth = _simplest(_truth(judgments, "abc")).select((pl.var("bacs") + pl.var("loocv_r2")).sqrt()).item()
    yield covers("collider: `spread`", found, "spread", truth)


def new_stories(scenario, agents):
    judgments = _judgments(scenario, agents, new_stories=True, seed=5)
    frames = _analyze(judgments, study=_without_profiles(), cognitive_models="noisy-or", resamples=200)
    found, truth = frames["metrics"].filter(~FIRST), _truth(judgments, "ab")["metrics"].filter(~FIRST)
    for name in HEADLINES:
        yield covers(f"collider: `{name}` for new stories", found, name, truth[name].item(), new="_new")
    yield covers("collider: `contrasts` for new stories", frames["contrasts"], "difference", 0.0, new="_new")


def profiles(scenario, agents):
    """The two levels become two agents, and each such pair gets a condition of its own."""

    def tested(judgments, other="other"):
        named = judgments.with_columns(
            condition="agent", agent=pl.when(FIRST).then(pl.lit(other)).otherwise(pl.lit("agent"))
        )
        study = replace(STUDY, analyses=[replace(STUDY.analyses[0], apart=("condition",), spread=())])
        options = STUDY.options(levels="pooled", resamples=0, cognitive_models="noisy-or")
        return study.analyze(named.drop("world"), Context(options))

    # With nothing to tell the stories apart, only their versions differ.
    alike = replace(scenario, stories=False)
    judgments = _judgments(alike, agents, seed=6)
    frames = tested(judgments, HUMANS)
    yield alarms(ALARM, "collider: `domain_p`", frames["metrics"].filter(agent="agent"), "domain_p")
    yield alarms(ALARM, "collider: `domain_pairs`", frames["domain_pairs"].filter(agent="agent"))
    yield alarms(ALARM, "collider: `agent_pairs`", frames["agent_pairs"])
    measures = frames["versus_people"].filter(
        pl.col("measure").is_in(["ea", "mv_signed", "bacs", "loocv_r2"])
    )
    yield alarms(ALARM, "collider: `versus_people`", measures)

    weaker = pl.when(domain="economy").then(_ratings(p=0.2)).otherwise(_ratings())
    found = tested(_judgments(alike, agents // 4, weaker, seed=7))["metrics"].filter(agent="agent")
    yield alarms(POWER, "collider: `domain_p`, one story's prior up by 0.2", found, "domain_p")
    frames = tested(_judgments(alike, agents // 4, _ratings(m=0.1), seed=8), HUMANS)
    yield alarms(POWER, "collider: `agent_pairs`, strength up by 0.1", frames["agent_pairs"])
    yield alarms(
        POWER, "collider: `versus_people`, BACS up by 0.1", frames["versus_people"].filter(measure="bacs")
    )


def confusions(scenario, agents):
    """One story whose numbers are stated, and each confusion with a weight of 0.3."""
    items = confused(dict.fromkeys(CONFUSIONS, 0.3), stories="confounder-numbers")
    items = items.drop("agent", "status", "repeat").with_columns(item="query", _story=0, _version=0)
    if scenario.participants:
        items = pl.concat(items.with_columns(_version=n, participant=pl.lit(str(n))) for n in range(12))
    judgments = judged(
        replies(items, scenario, agents, seed=9).filter(~FIRST),
        (pl.col("judgment") + 4 * pl.col("noise")).clip(0, 100),
    )
    options = {"cognitive_models": "noisy-or", "levels": "pooled", "resamples": 200}
    study = replace(network.STUDY, analyses=[replace(network.STUDY.analyses[0], profiles=None, units=None)])
    found = study.analyze(judgments, context(study, "b", **options))["metrics"].filter(_AGENTS)
    for name in CONFUSIONS:
        if found[name].count():
            yield covers(f"network: `{name}`", found, name, 0.3)


CHECKS = [fits, contrasts, spread, new_stories, profiles, confusions]
