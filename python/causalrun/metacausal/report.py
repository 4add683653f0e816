"""The tables and the page that `causalrun meta` writes."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from causalrun.core.errors import InputError
from causalrun.metacausal.case import Case
from causalrun.metacausal.causes import meta_variables
from causalrun.metacausal.contrast import smcate
from causalrun.metacausal.dynamics import Dynamics, align, pairs
from causalrun.metacausal.model import Model
from causalrun.report import plots
from causalrun.report.blocks import Figure, Report, Section, Table
from causalrun.report.outputs import replacing_outputs
from causalrun.report.write import write_report
from causalrun.tables.writing import write_frames

HORIZON = 5
_MOST_DRAWN = 8

_METHODS = (
    "A meta-causal state is the matrix of the types of all edges. LMCD counts the transitions between states "
    "and divides each row by its sum, so it holds only for the population and period sampled. sMCATE is one "
    "strategy's matrix minus another's. All three are from Willig et al. (ICLR 2025, NeurIPS 2025).\n\n"
    "The rest is our choice. A state never seen as a source has an undefined row. The 95% intervals are "
    "percentiles of 2,000 resamples of whole rollouts, are not corrected for their number, and are too "
    "narrow for transitions seen only a few times. The mean stay is 1 / (1 − P[u, u]), and a pathway's "
    "probability is the product of its steps. The generator is P − I; its exponential, exp(P − I), is the "
    "transition matrix over one unit of time of a chain that jumps by P at the rate 1."
)


def write(case: Case, folder: Path, seed: int = 0, inputs: Sequence[Path] = ()) -> Report:
    strategies = dict(zip(case.strategies, align(*case.strategies.values()), strict=True))
    (first, baseline), *others = strategies.items()
    frames = {
        "transitions": _stack({name: dynamics.frame() for name, dynamics in strategies.items()}),
        "states": _stack({name: _states(dynamics) for name, dynamics in strategies.items()}),
        "generator": _stack({name: _generator(dynamics) for name, dynamics in strategies.items()}),
    }
    sections = [_transitions(strategies, frames)]
    if others:
        contrasts = _stack({name: smcate(baseline, other, seed=seed).frame() for name, other in others})
        frames["smcate"] = contrasts.select(pl.lit(first).alias("baseline"), pl.all())
        sections.append(_contrasts(first, contrasts, _busiest(strategies)))
    sections += _reach(strategies)
    if case.model:
        sections.insert(0, _switches(case.model))
    summary = Table(
        "states",
        "Each state's transitions as a source, the chance of staying for a step, and the mean stay in steps. "
        "A dash is undefined.",
        frames["states"].with_columns(
            pl.col("mean_stay").map_elements(
                lambda stay: f"{stay:.1f}".replace("inf", "never left"), pl.String
            )
        ),
    )
    system = Section(
        "The system",
        case.finding or case.about,
        [case.about if case.finding else None, _types(case.model, baseline.states) if case.model else None],
    )
    report = Report(f"Meta-causal analysis: {case.title}", summary, [system, *sections], _METHODS)
    with replacing_outputs(folder, inputs=inputs) as staging:
        write_frames(frames, staging)
        write_report(report, staging)
    return report


def _stack(frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frame.select(pl.lit(name).alias("strategy"), pl.all()) for name, frame in frames.items())


def _states(dynamics: Dynamics) -> pl.DataFrame:
    stabilities = [dynamics.stability(state) for state in dynamics.states]
    columns = {"state": dynamics.states, "transitions": dynamics.counts.sum(axis=1)}
    stays = {"stay": [s.stay for s in stabilities], "mean_stay": [s.mean_stay for s in stabilities]}
    return pl.DataFrame(columns | stays).fill_nan(None)


def _generator(dynamics: Dynamics) -> pl.DataFrame:
    """A row of the exponential is left undefined if it could lead to an undefined row."""
    exponential, undefined = dynamics.exponential(absorb=True), ~dynamics.counts.any(axis=1)
    exponential[exponential[:, undefined].any(axis=1)] = np.nan
    return pairs(dynamics.states, rate=dynamics.generator, exponential=exponential)


def _busiest(strategies: Mapping[str, Dynamics]) -> list[str]:
    """The states to draw, in their own order."""
    traffic = sum(each.counts.sum(axis=0) + each.counts.sum(axis=1) for each in strategies.values())
    states = next(iter(strategies.values())).states
    return [states[index] for index in sorted(np.argsort(-traffic, kind="stable")[:_MOST_DRAWN])]


def _among(frame: pl.DataFrame, states: list[str]) -> pl.DataFrame:
    return frame.filter(pl.col("source").is_in(states), pl.col("target").is_in(states))


def _types(model: Model, labels: Sequence[str]) -> Figure | None:
    states = {model.label(state): state for state in model.states(model.simulate(200, 20))}
    nodes = [name for name in model.nodes if any(name in edge for edge in model.edges)]
    panels = {
        label: plots.Graph(nodes, [plots.Edge(*edge, str(kind)) for edge, kind in states[label].active])
        for label in labels
        if label in states
    }
    return plots.graphs("types", "Each meta-causal state: its active edges, with their types.", panels)


def _switches(model: Model) -> Section:
    def show(values: Mapping[str, float]) -> str:
        return ", ".join(f"{name} = {value:.3g}" for name, value in values.items())

    found = meta_variables(model)
    rows = [
        {
            "variable": name,
            "edge": " → ".join(witness.edge),
            "change": "from {:.3g} to {:.3g}".format(*(values[name] for values in witness.values)),
            "type": "from {} to {}".format(*witness.types),
            "while": show({key: value for key, value in witness.values[0].items() if key != name}) or None,
        }
        for name, witness in found.items()
    ]
    caption = "A witness for each: a change in this variable alone that changes an edge's type."
    lead = f"The search found these to decide the type of an edge: {', '.join(found)}."
    table = Table("meta-variables", caption, pl.DataFrame(rows).select(pl.exclude(pl.Null)))
    return Section("Meta-causal variables", lead, [table])


def _transitions(strategies: Mapping[str, Dynamics], frames: Mapping[str, pl.DataFrame]) -> Section:
    transitions, drawn = frames["transitions"], _busiest(strategies)
    total, shown = frames["states"]["state"].n_unique(), _among(transitions, drawn)
    cut = f" Only the {len(drawn)} busiest of {total} states are drawn." if total > len(drawn) else ""
    diagrams = {}
    for name in strategies:
        arrows = shown.filter(pl.col("count") > 0, strategy=name).select("source", "target", "probability")
        edges = [plots.Edge(a, b, f"{p:.2f}" if p >= 0.005 else "<0.01") for a, b, p in arrows.iter_rows()]
        diagrams[name] = plots.Graph(drawn, edges)
    count, changes = transitions["count"].sum(), transitions.filter(pl.col("source") != pl.col("target"))
    lead = f"{changes['count'].sum():,} of {count:,} transitions change the meta-causal state."
    if unseen := [f'"{state}" under {name}' for name, each in strategies.items() for state in each.undefined]:
        more = f" and {len(unseen) - 5} more" if len(unseen) > 5 else ""
        lead += f" Never seen as a source, and so undefined: {', '.join(unseen[:5])}{more}."
    matrix = plots.heat(
        "transitions",
        f"The chance of a step from the row's state to the column's. Undefined rows are empty.{cut}",
        shown,
        row="source",
        column="target",
        value=("probability", "Probability"),
        panels="strategy",
        limits=(0, 1),
    )
    blocks = [
        plots.graphs(
            "diagram", f"Each arrow is a transition that was seen, with its probability.{cut}", diagrams
        ),
        matrix,
        Table("transitions", "The counted transitions.", transitions),
    ]
    return Section("Transitions", lead, blocks)


def _contrasts(baseline: str, contrasts: pl.DataFrame, drawn: list[str]) -> Section:
    lead = "No state was seen as a source under two strategies, so sMCATE is undefined."
    size = pl.col("smcate").abs().round(9)
    for row in (
        contrasts.drop_nulls("smcate")
        .sort(size, -pl.col("smcate"), descending=True, maintain_order=True)[:1]
        .to_dicts()
    ):
        interval = "" if row["smcate_lo"] is None else " [{smcate_lo:+.3f}, {smcate_hi:+.3f}]".format(**row)
        lead = (
            f'The largest difference: under {row["strategy"]} the chance of going from "{row["source"]}" to '
            f'"{row["target"]}" differs by {row["smcate"]:+.3f}{interval} from that under {baseline}.'
        )
    caption = f"Each transition's probability minus that under {baseline}."
    titled = _among(contrasts, drawn).with_columns(pl.col("strategy") + pl.lit(f" − {baseline}"))
    matrix = plots.heat(
        "smcate-matrix",
        f"{caption} Rows are sources, and undefined rows are empty.",
        titled,
        row="source",
        column="target",
        value=("smcate", "sMCATE"),
        panels="strategy",
        limits=(-1, 1),
    )
    table = Table("smcate", f"{caption} With 95% intervals.", contrasts, {"smcate": "sMCATE"})
    return Section("sMCATE", lead, [matrix, table])


def _reach(strategies: Mapping[str, Dynamics]) -> Iterator[Section]:
    drawn, rows = _busiest(strategies), []
    start = drawn[0]
    for name, dynamics in strategies.items():
        for target in drawn[1:]:
            try:
                chance = dynamics.reach(start, target, HORIZON)
            except InputError:
                chance = None
            best = dynamics.pathways(start, target, most=1)
            rows.append(
                (
                    name,
                    target,
                    chance,
                    *((" → ".join(best[0].states), best[0].probability) if best else (None, None)),
                )
            )
    if rows:
        schema = {"strategy": str, "target": str, "reach": float, "pathway": str, "probability": float}
        headings = {
            "reach": f"Reached in {HORIZON} steps",
            "pathway": "Likeliest pathway",
            "probability": "Its probability",
        }
        caption = "A dash means that no pathway was seen, or that the chance rests on an undefined row."
        table = Table("reach", caption, pl.DataFrame(rows, schema, orient="row"), headings)
        yield Section(
            "Reaching a state", f'Where the system goes from "{start}", if these matrices hold.', [table]
        )
