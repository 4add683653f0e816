"""From a plan to a run folder's prompts, manifest and open work."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from causalrun import __version__
from causalrun.config.plan import Member, Plan
from causalrun.core.errors import InputError
from causalrun.providers import make_provider
from causalrun.providers.simulated import Simulated
from causalrun.run.dispatch.runner import Lane
from causalrun.run.dispatch.work import Work
from causalrun.run.store.ledger import Ledger
from causalrun.run.store.manifest import Manifest, StoredAgent, fingerprints, is_run, read_manifest
from causalrun.run.store.prompts import Prompts
from causalrun.run.store.shards import Shard

_PERIODS = {"daily": "%Y-%m-%d", "weekly": "%G-W%V", "monthly": "%Y-%m"}


def sweep_label(plan: Plan, given: str | None) -> str | None:
    if given is None:
        return plan.run.sweep and datetime.now(UTC).strftime(_PERIODS[plan.run.sweep])
    if not re.fullmatch(r"\w[\w.-]{0,99}", given):
        raise InputError(f'sweep "{given}": it names a folder, so use letters, digits, dots and dashes.')
    return given


def run_folder(config: Path | Mapping[str, Any], out: Path | None, sweep: str | None) -> Path:
    """By default beside the config, so that the same command resumes from any working directory."""
    if out is None:
        if not isinstance(config, Path):
            raise InputError("out: a config that is no file needs it. Name a folder for the run.")
        out = config.parent / "runs" / config.stem
    return out / sweep if sweep else out


def earlier_manifest(plan: Plan, folder: Path) -> Manifest | None:
    earlier = read_manifest(folder) if is_run(folder) else None
    if earlier and earlier.study != plan.name:
        raise InputError(
            f"{folder}: holds a run of the {earlier.study} study. Name another folder with --out."
        )
    return earlier


def describe(plan: Plan, earlier: Manifest | None, prompts: Prompts, sweep: str | None) -> Manifest:
    identities = {member.agent.name: _identity(member, plan.run.seed, sweep) for member in plan.members}
    prints = fingerprints(identities, earlier)
    agents = [member.agent.model_dump(mode="json", exclude_none=True) for member in plan.members]
    return Manifest(
        version=__version__,
        study=plan.name,
        seed=plan.run.seed,
        repeats=plan.run.repeats,
        sweep=sweep,
        budget=plan.run.budget,
        prompts=f"prompts/{prompts.path.name}",
        agents=[
            StoredAgent(**dict(member.agent), fingerprint=prints[member.agent.name])
            for member in plan.members
        ],
        identities=(earlier.identities if earlier else {})
        | {prints[name]: identities[name] for name in prints},
        config={
            **plan.design.model_dump(mode="json"),
            "agents": agents,
            "analysis": plan.options.model_dump(mode="json", exclude_unset=True),
        },
    )


def open_ledger(plan: Plan, manifest: Manifest, folder: Path, prompts: Prompts) -> Ledger:
    tariffs = {
        agent.fingerprint: member.tariff for agent, member in zip(manifest.agents, plan.members, strict=True)
    }
    prices = {fingerprint: tariff.cost for fingerprint, tariff in tariffs.items() if tariff}
    return Ledger(folder, prompts, plan.run.repeats, tariffs, prices)


def open_lanes(
    plan: Plan, manifest: Manifest, ledger: Ledger, shard: Shard, retry_failed: bool
) -> list[Lane]:
    return [
        Lane(
            Work(member.agent, stored.fingerprint, member.tariff, ledger, shard, retry_failed=retry_failed),
            Simulated(member.agent, member.reasoner.answer, stored.fingerprint)
            if member.reasoner
            else make_provider(member.agent, member.key),
        )
        for member, stored in zip(plan.members, manifest.agents, strict=True)
    ]


def _identity(member: Member, seed: int, sweep: str | None) -> dict[str, Any]:
    if not member.reasoner:
        return make_provider(member.agent, None).identity()
    settings = member.agent.model_dump(include={"provider", "model", "temperature", "max_tokens"})
    return settings | {"parameters": member.reasoner.model_dump(mode="json"), "seed": seed, "sweep": sweep}
