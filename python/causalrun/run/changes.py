"""What a run is about to ask a second time, and why. It is said before anything is sent."""

from collections.abc import Iterator, Mapping, Sequence
from glob import escape
from itertools import islice
from typing import Any

import numpy as np
import orjson

from causalrun.run.backlog import Backlog, Scope
from causalrun.run.conversations import Conversations, Message
from causalrun.run.folders import runs_in
from causalrun.run.planned import PlannedRun
from causalrun.run.store.identities import kind
from causalrun.run.store.ledger import State
from causalrun.run.store.manifest import Manifest, StoredAgent
from causalrun.run.store.prompts import Prompts

MOST_NEIGHBOURS = 3
"""How many runs with the same agents are searched for the replies of a renamed config."""


def expected(run: PlannedRun, backlogs: Sequence[Backlog]) -> Iterator[str]:
    """What follows from a higher `max_tokens` or a new name, and needs no consent."""
    before = run.earlier.agents if run.earlier else []
    for agent, backlog in zip(run.manifest.agents, backlogs, strict=True):
        if backlog.cut:
            yield (
                f"{agent.name}: {backlog.cut:,} stored replies were cut off, or are too long for "
                "`max_tokens`, and are asked again. The others stand."
            )
        old = next((one for one in before if one.fingerprint in agent.fingerprints), None)
        if old and old.name != agent.name and backlog.has_replied and not agent.simulated:
            yield f"{agent.name} has the settings of {old.name}, and takes over its replies."


def edits(run: PlannedRun, backlogs: Sequence[Backlog]) -> list[str]:
    """What an edit of the config would buy again: new calls that take the place of stored replies."""
    earlier, now = run.earlier, run.manifest
    if not earlier or _questions(earlier) == _questions(now) or not (run.folder / earlier.prompts).is_file():
        return []
    # Requests to clarify depend on how the earlier config read its replies, which is no longer known.
    before = Conversations(
        earlier.model_copy(update={"clarify": False}),
        Prompts(run.folder / earlier.prompts),
        run.ledger,
        run.answer,
    )
    lines = []
    for old, agent, backlog in _successors(earlier, now, backlogs):
        if not (backlog.unsent and (backlog.tariff or not agent.simulated)):
            continue
        stood = before.messages(old)
        dropped = np.count_nonzero(~np.isin(_replies(stood), _replies(backlog.messages)))
        asked = np.concatenate([one.calls[one.states == State.PENDING] for one in backlog.messages])
        if old.fingerprint in agent.fingerprints:  # What it had yet to ask is nothing new.
            owed = [one.calls[one.states < State.REPLIED] for one in stood]
            owed += [_truncated(run, one) for one in stood] if backlog.cut else []
            asked = asked[~np.isin(asked, np.concatenate(owed))]
        if dropped and len(asked):
            causes = "; ".join(_causes(earlier, old, now, agent))
            lines.append(f"  {agent.name}: {causes}. {dropped:,} stored replies no longer count.")
    if not lines:
        return []
    return [
        f"The config has changed since the last run in {run.folder}:",
        *lines,
        "They stay in the folder, and count again if you undo the change.",
    ]


def forgotten(run: PlannedRun, backlogs: Sequence[Backlog]) -> list[str]:
    """Without its manifest, a folder's replies are found only under the very settings that they had."""
    totals = run.ledger.totals
    lost = sum(totals[fingerprint].replies for fingerprint in totals.keys() - run.manifest.identities.keys())
    if run.earlier or not lost or not any(backlog.unsent for backlog in backlogs):
        return []
    return [
        f"{run.folder} has no manifest, so the settings behind {lost:,} of its replies are unknown and they "
        "do not count. To use them, restore it, or first run the config as it was when they were bought."
    ]


def renamed(run: PlannedRun, backlogs: Sequence[Backlog]) -> list[str]:
    """A config's name gives its folder, so a new name would buy again what the old folder holds."""
    if run.earlier:
        return []
    sweep, identities = run.manifest.sweep, run.manifest.identities
    kinds = {kind(identities[agent.fingerprint]) for agent in run.manifest.agents if not agent.simulated}
    home = run.folder.parent if sweep else run.folder
    neighbours = (
        runs_in(home.parent, f"*/{escape(sweep)}" if sweep else "*", run.manifest.study) if kinds else ()
    )
    alike = (folder for folder, other in neighbours if kinds & set(map(kind, other.identities.values())))
    for folder in islice(alike, MOST_NEIGHBOURS):
        there = PlannedRun.of(run.plan, folder, sweep, run.prompts).backlogs(Scope())
        if stored := sum(len(_replies(one.messages)) for one in there if not one.agent.simulated):
            out = folder.parent if sweep else folder
            return [
                f"{run.folder} is a new run, but {folder} already holds {stored:,} of its replies. "
                f"If you renamed the config, run it with --out {out} to use them."
            ]
    return []


def _questions(manifest: Manifest) -> object:
    return manifest.prompts, manifest.follow_up, [agent.fingerprints for agent in manifest.agents]


def _successors(
    earlier: Manifest, now: Manifest, backlogs: Sequence[Backlog]
) -> Iterator[tuple[StoredAgent, StoredAgent, Backlog]]:
    """Each agent with its earlier self: the one with its replies, its name, its model, or its place."""
    olds, news = list(earlier.agents), list(zip(now.agents, backlogs, strict=True))
    # An agent that comes back after a pause is compared with the settings that it last had.
    last = {name: key for key in earlier.identities for name in now.names.get(key, ())}
    present = {old.name for old in olds} | {old.fingerprint for old in olds}
    olds += [
        agent.model_copy(update={"fingerprint": last[agent.name], "earlier": []})
        for agent in now.agents
        if agent.name in last and not present & {agent.name, last[agent.name]}
    ]
    for same in (
        lambda old, new: old.fingerprint in new.fingerprints,
        lambda old, new: old.name == new.name,
        lambda old, new: old.model == new.model,
        lambda old, new: old.simulated == new.simulated,
    ):
        for pair in list(news):
            if old := next((old for old in olds if same(old, pair[0])), None):
                olds.remove(old)
                news.remove(pair)
                yield old, *pair


def _replies(messages: list[Message]) -> np.ndarray:
    return np.concatenate([one.places[one.states == State.REPLIED] for one in messages])


def _truncated(run: PlannedRun, message: Message) -> np.ndarray:
    """The calls whose replies were cut off. Asking those again is what a new `max_tokens` is for."""
    slots = np.flatnonzero(message.states == State.REPLIED)
    with run.ledger.reader() as read:
        cut = [read(place)["outcome"] == "truncated" for place in message.places[slots].tolist()]
    return np.asarray(message.calls[slots][np.array(cut, np.bool_)])


def _causes(earlier: Manifest, old: StoredAgent, now: Manifest, agent: StoredAgent) -> Iterator[str]:
    before, after = now.identities[old.fingerprint], now.identities[agent.fingerprint]
    for name in _differences(before, after):
        if name == "max_tokens" or old.fingerprint not in agent.fingerprints:
            change = f"{name} was {_shown(before.get(name))} and is {_shown(after.get(name))}"
            hint = "if the server has only moved, name its old address in `moved_from`"
            yield f"{change} ({hint})" if name == "endpoint" else change
    if earlier.prompts != now.prompts:
        keys = [key for key in _differences(earlier.config, now.config) if key in earlier.config]
        keys = [key for key in keys if key not in ("agents", "analysis")] + ["seed"] * (
            earlier.seed != now.seed
        )
        yield "the prompts differ" + (f", through {', '.join(f'`{key}`' for key in keys)}" if keys else "")
    if earlier.follow_up != now.follow_up:
        yield "`follow_up` differs"


def _differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return [name for name in {**before, **after} if before.get(name) != after.get(name)]


def _shown(value: object) -> str:
    return "not set" if value in (None, {}) else f"{orjson.dumps(value).decode():.100}"
