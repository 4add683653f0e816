"""Which agents of several runs are the same, and what else differs between the runs besides the answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from causalrun.analysis import drift
from causalrun.analysis.accuracy import REPLIED
from causalrun.core.judgments import label_simulated, simulated_names
from causalrun.core.labels import shown_name
from causalrun.run.sources import Source
from causalrun.run.store.identities import kind
from causalrun.run.store.manifest import Manifest
from causalrun.run.store.prompts import Prompts


def same_names(sources: Mapping[str, Source]) -> dict[str, Source]:
    """Gives each agent the name that it has in the latest run.

    An agent is the one with the same settings, since a second temperature in a config renames the first.
    Failing that it is the one with the same name, whose settings then changed.
    """
    known: dict[str, bytes | None] = {}
    renamed = {}
    for run, source in reversed(list(sources.items())):
        agents, names = _kinds(source), dict[str, str]()
        for by_name, by_kind in ((True, True), (False, True), (True, False)):
            for name, own in agents.items():
                for other, theirs in known.items():
                    fits = (other == name or not by_name) and ((own and own == theirs) or not by_kind)
                    if fits and name not in names and other not in names.values():
                        names[name] = other
        for name, own in agents.items():
            known[names.setdefault(name, f"{name} [{run}]" if name in known else name)] = own
        renamed[run] = _renamed(source, names)
    return {run: renamed[run] for run in sources}


def _kinds(source: Source) -> dict[str, bytes | None]:
    if not (manifest := source.manifest):
        return dict.fromkeys(source.judgments["agent"].unique(maintain_order=True))
    return {one.name: kind(manifest.identities[one.fingerprint] | {"sweep": None}) for one in manifest.agents}


def _renamed(source: Source, names: dict[str, str]) -> Source:
    """An agent that a run splits by its served models is one again: a new model is what to look out for."""
    agent = pl.coalesce("^configured_agent$", "agent").replace(names)
    manifest = source.manifest
    if manifest:
        agents = [one.model_copy(update={"name": names[one.name]}) for one in manifest.agents]
        manifest = manifest.model_copy(update={"agents": agents})
    return replace(source, judgments=source.judgments.with_columns(agent=agent), manifest=manifest)


def gaps(name: str, source: Source) -> Iterator[str]:
    if missing := source.judgments.select((~REPLIED).sum()).item():
        yield f"{name}: {missing:,} of {source.judgments.height:,} calls are failed or pending, and left out."


def differences(old: Source, new: Source, folders: Sequence[Path]) -> Iterator[str]:
    """What changed on the asking side, or behind the same model name."""
    served = [
        dict(
            source.judgments.group_by("agent").agg(pl.col("served_model").drop_nulls().unique().sort()).rows()
        )
        for source in (old, new)
    ]
    simulated = set(simulated_names(new.judgments))
    settings = [_settings(old), _settings(new)]
    for agent in sorted(served[0].keys() & served[1].keys()):
        name = shown_name(agent, simulated=agent in simulated)
        before, after = (", ".join(side[agent]) for side in served)
        if before and after and before != after:
            yield f"the served model of {name} changed from {before} to {after}."
        was, now = (side.get(agent) for side in settings)
        if was and now and (keys := sorted(key for key in was | now if was.get(key) != now.get(key))):
            changed = (f"{key} from {was.get(key, 'unset')} to {now.get(key, 'unset')}" for key in keys)
            yield f"the settings of {name} changed: {'; '.join(changed)}."
    if old.manifest and new.manifest and _prompts_changed(old.manifest, new.manifest, folders):
        yield "the prompts changed, so a change may be due to the questions."
    if old.context.options != new.context.options:
        yield "the analysis settings differ. Each run is read by its own, and measured by the first run's."


def _prompts_changed(old: Manifest, new: Manifest, folders: Sequence[Path]) -> bool:
    """By what was sent. The file of prompts also changes with their order, and with the facts beside them."""
    if old.follow_up != new.follow_up or old.prompts == new.prompts:
        return old.follow_up != new.follow_up
    before, after = Prompts(folders[0] / old.prompts), Prompts(folders[1] / new.prompts)
    return not np.array_equal(np.sort(before.keys), np.sort(after.keys))


def _settings(source: Source) -> dict[str, dict[str, object]]:
    def flat(settings: dict[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
        for key, value in settings.items():
            if prefix + key == "sweep":  # A simulated agent's noise follows the sweep's label.
                continue
            yield from flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]

    if not (manifest := source.manifest):
        return {}
    return {agent.name: dict(flat(manifest.identities[agent.fingerprint])) for agent in manifest.agents}


def unmatched(
    values: pl.DataFrame, changes: pl.DataFrame, old: str, new: str, simulated: pl.Series
) -> Iterator[str]:
    """The agents and cells that have a measure in either run, but no test."""
    tested = label_simulated(changes.filter(baseline=old, run=new).drop_nulls("p"), simulated)
    both = label_simulated(values.filter(pl.col("run").is_in([old, new])), simulated)
    for (agent,), left in both.join(tested, drift.MEASURE, "anti", maintain_order="left").group_by(
        "agent", maintain_order=True
    ):
        runs = both.filter(agent=agent)["run"].unique()
        if len(runs) == 1:
            yield f"{agent} has replies only in {runs[0]}, and is not compared."
        else:
            cells = left.group_by("cell", maintain_order=True).agg(
                pl.col("measure").unique(maintain_order=True)
            )
            named = [f"{cell} ({', '.join(measures)})" for cell, measures in cells.head(3).rows()]
            more = f" and {cells.height - 3} more cells" if cells.height > 3 else ""
            yield f"too few shared units to compare {agent} in {'; '.join(named)}{more}."
