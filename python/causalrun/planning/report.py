"""A plan in sentences, a table and a figure."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from causalrun.core.labels import shown_cost
from causalrun.planning.power import DRAWS, WANTED
from causalrun.planning.separation import NOISE, Separation
from causalrun.planning.target import Target
from causalrun.planning.variation import PUBLISHED, Variation
from causalrun.report import plots
from causalrun.report.blocks import Quote, Report, Section, Table
from causalrun.report.words import listed

_UNITS = {"version": "versions of one", "query": "queries", "repeat": "repeats", "item": "items"}


def of_power(table: pl.DataFrame, target: Target, variation: Variation, effect: float) -> Report:
    axis, materials = target.axis, "stories" if target.axis == "stories" else "levels of the sampled factors"
    scopes = {"power": f"these {materials}", "power_new": f"new {materials}"}
    if "power_new" not in table.columns:
        scopes = {"power": ""}
    elif target.apart and not target.contrast:
        scopes, table = {"power": "new stories"}, table.drop("^.*_new$")
    findings = [_test(target, effect)]
    for own in table.filter("configured").iter_rows(named=True):
        powers = " and ".join(f"{own[name]:.0%}{_for(scope)}" for name, scope in scopes.items())
        findings.append(f"As configured, with {_design(own, axis)}, power is {powers}.")
    for name, scope in scopes.items():
        if (best := cheapest(table, name)).height:
            design = _design(best.row(0, named=True), axis)
            findings.append(f"The cheapest design with {WANTED:.0%} power{_for(scope)} has {design}.")
        else:
            findings.append(
                f"No design of up to {max(table[axis]):,} {axis} has {WANTED:.0%} power{_for(scope)}. "
                f"The best has {max(table[name]):.0%}."
            )
    findings += _assumptions(target, variation)

    headings = {name: f"Power{_for(scope)}" for name, scope in scopes.items()}
    curves = table.unpivot(list(scopes), index=[axis, "repeats"]).with_columns(
        pl.col("variable").replace(headings),
        pl.format("{} repeat{}", "repeats", pl.when(repeats=1).then(pl.lit("")).otherwise(pl.lit("s"))),
    )
    figure = plots.lines(
        "power",
        f"The chance of finding the effect, by the number of {axis}.",
        curves,
        x=(axis, axis.capitalize()),
        y=("value", "Power"),
        series="repeats" if table["repeats"].n_unique() > 1 else None,
        panels="variable" if len(scopes) > 1 else None,
        reference=WANTED,
        reference_label=f"{WANTED:.0%}",
        limits=(0, 1),
    )
    headings |= {"width": "Interval width", "width_new": "Width, new", "cost": "Cost"}
    shown = table.drop("configured", "^cost_.*$")
    if table["cost_hi"].count():
        shown = shown.with_columns(cost=pl.Series(map(_cost, table.iter_rows(named=True))))
    caption = f"Each row is from {2 * DRAWS:,} simulated agents. Calls and cost are for all agents together."
    section = Section("How large must the study be?", "", [figure])
    return Report("Plan", Table("designs", caption, shown, headings), [section], findings=findings)


def cheapest(table: pl.DataFrame, power: str) -> pl.DataFrame:
    cost = pl.col("calls") if "calls" in table.columns else pl.nth(0)
    return table.filter(pl.col(power) >= WANTED).sort(cost, -pl.col(power)).head(1)


def of_separation(found: Separation, models: Sequence[str], block: str) -> Report:
    table = found.recovery
    chosen, random = table.select(pl.mean("recovery", "recovery_random")).row(0)
    findings = [
        f"With the chosen queries, the true one of {listed(models)} is named for {chosen:.0%} of "
        f"simulated agents, against {random:.0%} with as many random queries."
    ]
    if (weakest := table.sort("recovery").row(0, named=True))["recovery"] < WANTED:
        findings.append(
            f'On story "{weakest["story"]}", {weakest["true_model"]} is recovered in only '
            f"{weakest['recovery']:.0%}. More queries or `repeats` help, unless a rival can mimic it."
        )
    caption = (
        f"The share of {found.agents} simulated agents whose own model has the lowest AIC, "
        f"when a rating has an error with an SD of {NOISE}."
    )
    headings = {"n_queries": "Queries", "recovery": "Chosen queries", "recovery_random": "Random queries"}
    section = Section(
        "Which queries tell the models apart?", "Put these lines in the config.", [Quote(block)]
    )
    return Report("Plan", Table("recovery", caption, table, headings), [section], findings=findings)


def _test(target: Target, effect: float) -> str:
    title, direction = target.about.title, "higher" if effect > 0 else "lower"
    if contrast := target.contrast:
        adjusted = f", after Holm's adjustment for its {target.family:,} contrasts" * (target.family > 1)
        return (
            f"The test is of the effect of {contrast.factor}: that {title} is {abs(effect):g} {direction} "
            f"with “{contrast.level}” than with “{contrast.baseline}”. Power is the chance that the report "
            f"calls this clear for one agent{adjusted}."
        )
    value = "zero, or any other fixed value" if target.chance is None else f"guessing ({target.chance:.0%})"
    return (
        f"The test is of no factor, but that {title} is {abs(effect):g} {direction} than {value}. "
        "Power is the chance that one agent's 95% interval shows it."
    )


def _assumptions(target: Target, variation: Variation) -> Iterator[str]:
    people, measure = target.unit == "participant", target.about.title
    if variation.source:
        parts = {
            "stories": variation.story if target.axis == "stories" else None,
            _UNITS.get(target.unit, target.axis): None if target.unit == "repeat" else variation.unit,
            "repeats of a prompt": variation.reply,
        }
        sds = ", ".join(
            f"{value**0.5:.2g} between {name}" for name, value in parts.items() if value is not None
        )
        yield f"The variation is estimated from the pilot “{variation.source}”: an SD of {sds}."
    elif target.measure in PUBLISHED:
        story, version, person = PUBLISHED[target.measure]
        sds = (
            f"{person} between people"
            if people
            else f"{story} between stories and {version} between versions of one"
        )
        yield f"With no pilot, this uses the published variation: {measure} has an SD of {sds}."
    else:
        yield "With no pilot, answers are taken to vary as much as right and wrong ones can."
    if target.contrast and not variation.paired:
        yield (
            "Each level is taken to vary on its own, and the factors to change no other measure. "
            f"Both are cautious: a pilot that varies {target.contrast.factor} may show that less is enough."
        )
    if variation.reply is None and not people:
        yield "Repeats are taken to add nothing. A pilot with `repeats: 2` shows what they do add."
    if len(variation.sampled) < len(target.sampled):
        yield "The levels of sampled factors are taken not to differ. If they do, power is lower."


def _for(scope: str) -> str:
    return f" for {scope}" if scope else ""


def _design(row: dict[str, Any], axis: str) -> str:
    if "calls" not in row:
        return f"{row[axis]:,} {axis}"
    cost = f", {_cost(row)}" if row["cost_hi"] is not None else ""
    repeats = f"{row['repeats']} repeat{'s' * (row['repeats'] > 1)}"
    size = "1 story" if row[axis] == 1 else f"{row[axis]:,} {axis}"
    return f"{size} and {repeats} ({row['calls']:,} calls{cost})"


def _cost(row: dict[str, Any]) -> str:
    return f"{shown_cost(row['cost_lo'])} to {shown_cost(row['cost_hi'])}"
