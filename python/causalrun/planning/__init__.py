"""How large a study must be, and which queries it should ask, before any of it is paid for."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isfinite
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from causalrun.config.plan import Plan, load_plan
from causalrun.core.errors import InputError
from causalrun.planning import report, separation
from causalrun.planning.power import curves
from causalrun.planning.target import Target, find_target
from causalrun.planning.variation import assumed, piloted
from causalrun.providers.simulated import is_population
from causalrun.report.blocks import Report, Table
from causalrun.report.outputs import replacing_outputs
from causalrun.run.batch import Batch
from causalrun.run.store.manifest import is_run
from causalrun.tables.writing import write_frames


@dataclass(frozen=True)
class Advice:
    """What `plan` gives back."""

    table: pl.DataFrame = field(repr=False)
    """Power, interval width and cost for each design, or with `separate` the recovery rates."""
    findings: Sequence[str]
    summary: Table | None = field(repr=False)
    cheapest: Mapping[str, Any] | None = None
    """The row of the cheapest design with 80% power, if there is one."""
    queries: Sequence[str] = ()
    yaml: str = field(default="", repr=False)
    """The `queries` as lines of a config."""
    report: Path | None = None


def plan(
    config: str | Path | Mapping[str, Any],
    *,
    effect: Mapping[str, float] | str | None = None,
    pilot: str | Path | None = None,
    factor: str | None = None,
    participants: bool = False,
    separate: Sequence[str] | None = None,
    queries: int | None = None,
    out: str | Path | None = None,
) -> Advice:
    """Finds how large a study must be, or which queries tell models apart. Sends nothing and needs no key.

    Parameters
    ----------
    config : path or dict
        As for `batch`.
    effect : dict or str
        One measure, and the smallest effect on it that matters: `{"ea": 0.1}` or `"ea=0.1"`.
    pilot : path, optional
        A run of the same study, from which the variation is estimated. The default is the published one.
    factor : str, optional
        The factor that has the effect. The default is the config's first. "none" tests the measure itself.
    participants : bool
        Plan the number of people, and not of stories.
    separate : list of str
        In place of `effect`: the cognitive models to tell apart.
    queries : int, optional
        How many queries `separate` picks for each network. The default is 8, or as many as a fit needs.
    out : path, optional
        A folder for the table and a report with the figure. Without one, nothing is written.

    Returns
    -------
    Advice
        With `table`, `findings`, `cheapest`, `queries` and `report`.

    Examples
    --------
    >>> import causalrun
    >>> config = {"study": "chains", "agents": [{"provider": "openai", "model": "any"}]}
    >>> causalrun.plan(config, effect={"accuracy": 0.1}).cheapest["items"]
    200
    """
    if (effect is None) == (separate is None):
        raise InputError("Give either an effect to find, such as ea=0.1, or the models to separate.")
    given = {"pilot": pilot, "factor": factor, "participants": participants or None, "queries": queries}
    for name, value in given.items():
        if value is not None and (name == "queries") == (separate is None):
            raise InputError(f"{name}: it is for {'effect' if separate else 'separate'} only. Leave it out.")
    config = config if isinstance(config, Mapping) else Path(config)
    if out is not None and is_run(Path(out)):
        raise InputError(f"{out}: holds a run, whose report the plan would replace. Name another folder.")
    planned = load_plan(config, need_keys=False, for_people=participants and _has_survey(config))
    if effect is not None:
        advice, page = _sized(config, planned, *_effect(effect), pilot, factor, participants)
    else:
        names = separate.split(",") if isinstance(separate, str) else separate or ()
        advice, page = _separated(planned, [name.strip() for name in names], queries)
    if out is None:
        return advice
    from causalrun.report.write import write_report

    with replacing_outputs(Path(out)) as staging:
        write_frames({"recovery" if separate else "power": advice.table}, staging)
        write_report(page, staging)
    return replace(advice, report=Path(out, "report.html"))


def _sized(
    config: Path | Mapping[str, Any],
    planned: Plan,
    measure: str,
    effect: float,
    pilot: str | Path | None,
    factor: str | None,
    participants: bool,
) -> tuple[Advice, Report]:
    agents, repeats = [provider.agent for provider in planned.providers], planned.run.repeats
    population = bool(agents) and all(is_population(agent.provider, agent.parameters) for agent in agents)
    people = participants or population
    target = find_target(
        planned if participants else replace(planned, survey=None), measure, factor, people=people
    )
    _check_range(target, effect)
    variation = assumed(target, effect) if pilot is None else piloted(Path(pilot), planned, target, effect)
    own = ((repeats if population else 0), 1) if people else (target.size, repeats)
    table = pl.DataFrame(curves(target, variation, effect, own)).with_columns(
        configured=(pl.nth(0) == own[0]) & (pl.col("repeats") == own[1])
    )
    if people:
        table = table.with_columns(cost_lo=pl.lit(None, pl.Float64), cost_hi=pl.lit(None, pl.Float64))
    else:
        table = table.with_columns(**_costs(config, pl.nth(0) * pl.col("repeats") / (target.size * repeats)))
    page, best = report.of_power(table, target, variation, effect), report.cheapest(table, "power")
    unpriced = [one.agent.name for one in planned.providers if one.paid and not one.tariff and not people]
    findings = [*page.findings, *(f"The cost leaves out {name}, which has no `price`." for name in unpriced)]
    advice = Advice(table, findings, page.summary, next(best.iter_rows(named=True), None))
    return advice, replace(page, findings=findings)


def _separated(planned: Plan, models: list[str], count: int | None) -> tuple[Advice, Report]:
    found = separation.separate(planned, models, count)
    lines = ["queries:", *(f"  - {json.dumps(query, ensure_ascii=False)}" for query in found.queries)]
    lines += ["analysis:", f"  cognitive_models: {json.dumps(models, ensure_ascii=False)}"]
    if planned.study.name != "network":
        # Only the network study takes queries, and its default stories are others.
        stories = planned.design.model_dump(mode="json")["stories"]
        lines[:0] = ["study: network", f"stories: {json.dumps(stories, ensure_ascii=False)}"]
    page = report.of_separation(found, models, block := "\n".join(lines))
    return Advice(found.recovery, page.findings, page.summary, queries=found.queries, yaml=block), page


def _has_survey(config: Path | Mapping[str, Any]) -> bool:
    from causalrun.core.yaml import read_yaml

    return "survey" in (read_yaml(config) if isinstance(config, Path) else config)


def _effect(given: Mapping[str, float] | str) -> tuple[str, float]:
    try:
        ((name, size),) = [given.split("=")] if isinstance(given, str) else given.items()
        if isfinite(effect := float(size)) and effect:
            return name.strip().lower(), effect
    except (ValueError, TypeError, AttributeError):
        pass
    raise InputError(f"effect: found {given!r:.60}. Give one measure and a size other than 0, as in ea=0.1.")


def _check_range(target: Target, effect: float) -> None:
    low, high = max(target.about.low, -1), target.about.high
    if target.contrast:
        low, high = low - high, high - low
    elif target.chance is not None:
        low, high = 0, 1 - target.chance
    if not low <= effect <= high:
        raise InputError(
            f"effect: {effect:g} is outside what this test of {target.measure} can show, "
            f"{low:g} to {high:g}. For 10 points in 100, write 0.1."
        )


def _costs(config: Path | Mapping[str, Any], scale: pl.Expr) -> dict[str, pl.Expr]:
    """The dry run's figures for an empty folder, scaled to each design."""
    with TemporaryDirectory() as scratch:
        needs = Batch(config=config, out=Path(scratch, "run")).estimate()
    priced = [(need.cost_lo, need.cost_hi or 0) for need in needs if need.cost_lo is not None]
    low, high = map(sum, zip(*priced, strict=True)) if priced else (None, None)
    calls = (scale * sum(need.calls for need in needs)).round().cast(pl.Int64)
    return {"calls": calls, "cost_lo": scale * low, "cost_hi": scale * high}
