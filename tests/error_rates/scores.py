"""The user's own items and the four probes: shares, means and their contrasts."""

from dataclasses import replace

import numpy as np
import polars as pl

from causalrun.analysis.base import Context
from causalrun.core.codebook import TURN, Codebook
from causalrun.studies import chains, discovery, items, strength, switching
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

_GOLD, _NOISE, _SHIFT = pl.col("gold"), pl.col("noise"), pl.col("shift")
_NUMBER = pl.int_range(pl.len())


def _items(scenario, count=120):
    """In 12 stories of unequal size, or by 24 people."""
    group = _NUMBER % 24 if scenario.participants else (12 * (_NUMBER / count) ** 1.3).floor()
    rows = pl.DataFrame({"item": [str(number) for number in range(count)]})
    return rows.with_columns(gold=_NUMBER % 3 == 0, _story=group, _version=group, group=group.cast(pl.String))


def _rows(scenario, agents, unit, **others):
    """Only a study that names its unit has items that go together."""
    rows = replies(_items(scenario), replace(scenario, stories=False), agents, **others)
    if scenario.participants:
        rows = rows.with_columns(pl.col("item", "group") + pl.col("world"))
    return rows.with_columns(_NOISE + _SHIFT * (0.3 if scenario.participants else 0.5) * bool(unit))


def _context(unit, **book):
    return context(items.STUDY, book=Codebook(details={"unit": unit}, **book))


def _right(ease=0.8):
    """About 79% of the time."""
    return (_NOISE + ease > 0) == _GOLD


def accuracy(scenario, agents):
    for unit in ["group"] if scenario.participants or scenario.stories else [None, "group"]:
        name, given = f"items{', by `unit`' * bool(unit)}", _context(unit)
        rows = _rows(scenario, agents, unit)
        judgments = judged(rows, _right())
        frames = items.STUDY.analyze(judgments, given)
        for measure in ("accuracy", "balanced_accuracy"):
            yield covers(f"{name}: `{measure}`", frames["metrics"].filter(~FIRST), measure)
        yield any_alarm(ALARM, f"{name}: `contrasts`", frames["contrasts"])
        yield covers(f"{name}: `contrasts`", frames["contrasts"], "difference", 0.0)
        if not scenario.participants:
            yield drifts(ALARM, f"{name}: `compare`", items.STUDY, judgments, given)
        harder = judged(
            _rows(scenario, agents // 4, unit, seed=1), _right(pl.when(FIRST).then(0.8).otherwise(0.3))
        )
        yield any_alarm(
            POWER,
            f"{name}: `contrasts`, accuracy down by 0.15",
            items.STUDY.analyze(harder, given)["contrasts"],
        )

        later = rows.filter(~FIRST)
        numbers = judged(later.with_columns(gold=50.0), 50 + 10 * _NOISE)
        yield covers(f"{name}: `error`", items.STUDY.analyze(numbers, given)["metrics"], "error")
        yield covers(f"{name}: `mean`", items.STUDY.analyze(numbers.drop("gold"), given)["metrics"], "mean")
        sure = 1 / (1 + (-1.5 * (_NOISE + 0.8)).exp())
        told = pl.when(status="answered").then(pl.when(_GOLD).then(sure).otherwise(1 - sure))
        frames = items.STUDY.analyze(
            judged(later.with_columns(p_yes=told, option_mass=told * 0 + 1), _right()), given
        )
        yield covers(f"{name}: `brier`", frames["probabilities"], "brier")
        yield covers(
            f"{name}: accuracy in `calibration`",
            frames["calibration"].drop_nulls("accuracy_lo"),
            "accuracy",
            over="bin",
        )

        if not scenario.participants:
            turns = judgments.with_columns(turn=(~FIRST).cast(pl.Int64)).drop("world")
            book = Codebook(factors={TURN: [0, 1]}, added=[TURN], details={"unit": unit})
            found = items.STUDY.analyze(turns, Context(given.options, codebook=book))["turns"]
            yield covers(f"{name}: `changed` between turns", found, "changed")


def positions(scenario, agents):
    """Thirty questions in four rotations, whose right option is picked unless the noise is low."""
    if scenario.participants:
        return
    question, rotation = _NUMBER // 4, _NUMBER % 4
    options = {f"option_{letter}": ((rotation + at) % 4).cast(pl.String) for at, letter in enumerate("ABCD")}
    asked = _items(scenario).with_columns(
        question_id=question.cast(pl.String),
        rotation=rotation,
        n_options=4,
        gold=pl.lit("0"),
        gold_option=((4 - rotation) % 4).replace_strict(dict(enumerate("ABCD"))),
        **options,
    )

    def found(count, slip):
        rows = replies(asked, scenario, count).filter(~FIRST)
        picked = pl.when(_NOISE > -0.5).then(_GOLD).otherwise(slip)
        return items.STUDY.analyze(judged(rows, picked), _context(None))["positions"]

    blind = found(agents, (_NOISE.hash() % 3 + 1).cast(pl.String))
    yield covers("items: position `bias`", blind, "bias", 0.0)
    leaning = found(agents // 4, pl.col("option_A")).filter(position="A")
    yield rate(POWER, "items: position `bias`, every slip goes to A", leaning["bias_lo"] > 0)


def sampled(scenario, agents):
    """Each wording shifts the answers, and the effect of `world`, by about one standard error of a mean."""
    if scenario.participants:
        return
    for count in (2, 3, 5):
        wordings = pl.DataFrame({"wording": list("uvwxyz"[:count])})
        asked = _items(scenario, 12).drop("gold").join(wordings, how="cross")
        rows = replies(asked.with_columns(_version="wording"), replace(scenario, stories=False), agents)
        moves = np.random.default_rng(count).normal(0, 0.3, 2 * count * agents)
        shift = pl.lit(pl.Series(moves)).gather(pl.struct("agent", "world", "wording").rank("dense") - 1)
        given = _context(None, sampled={"wording": wordings["wording"].to_list()}, added=["wording"])
        frames = items.STUDY.analyze(judged(rows, _NOISE + shift), given)
        name = f"a sampled factor of {count} levels"
        yield covers(f"{name}: `metrics`", frames["metrics"].filter(FIRST), "mean", 0.0)
        yield any_alarm(ALARM, f"{name}: `contrasts`", frames["contrasts"])
        yield covers(
            f"{name}: `contrasts` for new levels", frames["contrasts"], "difference", 0.0, new="_new"
        )
        moved = judged(rows, _NOISE + shift + 1.5 * ~FIRST).filter(
            pl.col("agent").cast(pl.Int64) < agents // 4
        )
        frames = items.STUDY.analyze(moved, given)
        yield any_alarm(POWER, f"{name}: `contrasts`, a shift of 1.5 SD", frames["contrasts"])


def _probe(study, scenario, agents, group, *, seed=0, **design):
    asked = facts(study, **design).with_columns(_story=group, _version=group)
    return replies(asked, scenario, agents, seed=seed)


def _contrasts(name, study, judgments):
    given = context(study)
    frames = study.analyze(judgments, given)
    yield any_alarm(ALARM, f"{name}: `contrasts`", frames["contrasts"])
    yield drifts(ALARM, f"{name}: `compare`", study, judgments, given)
    return {key: frame.filter(~FIRST) for key, frame in frames.items() if "world" in frame.columns}


def chain_queries(scenario, agents):
    """Only the distance makes a question hard, and broken links lie at the longer distances."""
    if scenario.participants:
        return
    ease = 1.6 - 0.2 * pl.col("distance")
    rows = _probe(chains.STUDY, scenario, agents, "length").with_columns(hedged=False)
    frames = yield from _contrasts("chains", chains.STUDY, judged(rows, _right(ease)))
    yield covers("chains: `accuracy`", frames["metrics"], "accuracy")
    yield any_alarm(ALARM, "chains: a harder kind of query", frames["queries"])
    harder = judged(rows.filter(~FIRST), _right(ease - 0.8 * (pl.col("query") == "broken")))
    found = chains.STUDY.analyze(harder, context(chains.STUDY, "b"))["queries"].filter(query="broken")
    yield alarms(POWER, "chains: broken links 25 points harder", found, "p_adjusted")


def drop(scenario, agents):
    if scenario.participants:
        return
    rows = _probe(
        switching.STUDY, scenario, agents, "system", conditions={"content": "story", "style": "direct"}
    )
    ease = pl.when(links="fixed").then(1.2).otherwise(0.5) + 0.3 * _SHIFT.mean().over("system")
    frames = yield from _contrasts("switching", switching.STUDY, judged(rows, _right(ease)))
    for name in ("accuracy_fixed", "accuracy_switching", "drop"):
        yield covers(f"switching: `{name}`", frames["metrics"], name)
    yield rate(POWER, "switching: a `drop` of 0.2", frames["metrics"]["drop_lo"] > 0)


def graphs(scenario, agents):
    if scenario.participants:
        return
    design = {"wordings": ["related", "causes"], "synonyms": False}
    rows = _probe(discovery.STUDY, scenario, agents, "graph", **design)
    frames = yield from _contrasts("discovery", discovery.STUDY, judged(rows, _right()))
    for name in ("shd", "precision", "recall", "f1", "sparsity"):
        yield covers(f"discovery: `{name}`", frames["metrics"], name, over="graph")


def chain_effect(scenario, agents):
    """Its unit is a repeat: 10 for each prompt, or 30 people. It speaks of these very prompts."""
    study = strength.STUDY
    chance = 1.5 if scenario.participants else 1.0 * (scenario.repeats == 1)
    own = replace(
        scenario,
        hardness=0,
        quirk=0,
        chance=chance,
        repeats=30 if scenario.participants else 10,
        unread=False,
    )
    rows = _probe(study, own, agents, "scenario")
    if scenario.unread:
        rows = rows.with_columns(status=pl.when(_NOISE > 1.04).then(pl.lit("unparsed")).otherwise("status"))
    step = 30 if scenario.coarse else 1

    def ratings(effect):
        rating = 60 + 10 * _NOISE + effect * (pl.col("condition") == "chain")
        return judged(rows, ((rating / step).round() * step).clip(0, 100).cast(pl.Int64))

    frames = yield from _contrasts("strength", study, ratings(0))
    for name, found in (
        ("a scenario", pl.col("scenario") != "all"),
        ("all scenarios", pl.col("scenario") == "all"),
    ):
        yield covers(f"strength: `effect` in {name}", frames["metrics"].filter(found), "effect", 0.0)
        yield alarms(ALARM, f"strength: `p` in {name}", frames["metrics"].filter(found))
    found = study.analyze(ratings(10).filter(~FIRST), context(study, "b"))["metrics"].filter(scenario="all")
    yield alarms(POWER, "strength: an `effect` of 10 points", found)


CHECKS = [accuracy, positions, sampled, chain_queries, drop, graphs, chain_effect]
