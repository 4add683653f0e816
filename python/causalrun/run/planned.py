"""A run as a config would have it. Building one changes nothing in its folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from causalrun import __version__
from causalrun.config.plan import Plan
from causalrun.core.errors import InputError
from causalrun.providers import redacted
from causalrun.providers.base import Provider
from causalrun.run.backlog import Backlog, Scope
from causalrun.run.run import Run
from causalrun.run.store.identities import History
from causalrun.run.store.index import authors
from causalrun.run.store.jobs import open_jobs
from causalrun.run.store.manifest import Manifest, StoredAgent, is_run, read_manifest
from causalrun.run.store.prompts import Prompts


@dataclass(eq=False)
class PlannedRun(Run):
    plan: Plan
    earlier: Manifest | None
    """What the folder held before."""

    @classmethod
    def of(cls, plan: Plan, folder: Path, sweep: str | None, prompts: Prompts) -> Self:
        earlier = earlier_manifest(plan, folder)
        history, seed, providers = _history(folder, earlier), plan.run.seed, plan.providers
        fingerprints = history.assign(
            {
                one.agent.name: [one.identity(seed, sweep), *one.earlier_identities(seed, sweep)]
                for one in providers
            }
        )
        prices = {key: one.tariff for one in providers if one.tariff for key in fingerprints[one.agent.name]}
        manifest = Manifest(
            version=__version__,
            study=plan.name,
            sweep=sweep,
            prompts=prompts.name,
            agents=[_stored(one, fingerprints[one.agent.name]) for one in providers],
            identities=history.identities,
            names=history.names,
            prices=(earlier.prices if earlier else {}) | prices,
            codebook=plan.codebook,
            config={
                **plan.design.model_dump(mode="json"),
                "agents": [one.agent.model_dump(mode="json", exclude_none=True) for one in providers],
                "analysis": plan.options.model_dump(mode="json", exclude_unset=True),
            },
            **plan.run.model_dump(exclude={"sweep"}),
        )
        return cls(folder, manifest, prompts, plan.study, plan.options, plan, earlier)

    def backlogs(self, scope: Scope) -> list[Backlog]:
        """What each agent has left, by the folder as it is now."""
        # Jobs are read before the journal, so each call of a job that is closing is in one or the other.
        jobs = open_jobs(self.folder)
        self.ledger.refresh()
        pairs = zip(self.manifest.agents, self.plan.providers, strict=True)
        return [Backlog(self, stored, provider, jobs, scope) for stored, provider in pairs]


def earlier_manifest(plan: Plan, folder: Path) -> Manifest | None:
    earlier = read_manifest(folder) if is_run(folder) else None
    if earlier and earlier.study != plan.name:
        raise InputError(
            f"{folder}: holds a run of the {earlier.study} study. Name another folder with --out."
        )
    return earlier


def _history(folder: Path, earlier: Manifest | None) -> History:
    if earlier is None:
        return History({}, authors(folder), {})
    latest = {agent.name: agent.fingerprint for agent in earlier.agents}
    names = dict(earlier.names) or authors(folder)
    for name, fingerprint in latest.items():
        names[fingerprint] = list(dict.fromkeys([*names.get(fingerprint, ()), name]))
    return History({key: redacted(identity) for key, identity in earlier.identities.items()}, names, latest)


def _stored(provider: Provider, fingerprints: Sequence[str]) -> StoredAgent:
    return StoredAgent(**dict(provider.agent), fingerprint=fingerprints[0], earlier=list(fingerprints[1:]))
