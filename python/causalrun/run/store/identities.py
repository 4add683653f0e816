"""Which of a folder's fingerprints belong to each agent of a config.

A fingerprint is a hash of an agent's settings. An agent keeps the replies under its earlier fingerprints
where the settings differ only in `max_tokens`, in the spelling of an address or in bookkeeping.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from typing import Any, TypeAlias

import orjson

from causalrun.providers import canonical

Identity: TypeAlias = dict[str, Any]

_TWINS_TRIED = 32


def fingerprint(identity: Identity, twin: int) -> str:
    """An agent's part of a reply's identity. Stored replies depend on it: it must never change.

    The name is left out, so renaming an agent costs nothing. Agents with equal settings are numbered, so
    that each makes its own calls.
    """
    return sha256(orjson.dumps([identity, twin], option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]


def kind(identity: Identity) -> bytes:
    """Equal for identities that differ in nothing but `max_tokens`, spelling and bookkeeping."""
    return orjson.dumps(canonical(identity) | {"max_tokens": None}, option=orjson.OPT_SORT_KEYS)


@dataclass
class History:
    identities: dict[str, Identity]
    """The settings behind every fingerprint that the folder has held."""
    names: dict[str, list[str]]
    """The agents that have held each fingerprint. The first has the best claim."""
    latest: Mapping[str, str]
    """The fingerprint of each agent in the last config."""

    def assign(self, agents: Mapping[str, Sequence[Identity]]) -> dict[str, list[str]]:
        """Each agent's fingerprints, its present one first. No two agents share one.

        An agent comes with its identity, and then those at its earlier addresses.
        """
        self._recover([identity for identities in agents.values() for identity in identities])
        alike = defaultdict(list)
        for stored, identity in self.identities.items():
            alike[kind(identity)].append(stored)
        fitting = {
            name: [stored for each in dict.fromkeys(map(kind, identities)) for stored in alike[each]]
            for name, identities in agents.items()
        }
        owners: dict[str, str] = {}
        held: dict[str, list[str]] = {name: [] for name in agents}

        def take(name: str, stored: str) -> None:
            # Equal settings under two fingerprints are two agents' replies.
            settings = [self.identities[own] for own in held[name]]
            if stored not in owners and self.identities[stored] not in settings:
                owners[stored] = name
                held[name].append(stored)

        claims = [
            (self.names[stored].index(name), self.latest.get(name) != stored, name, stored)
            for name in agents
            for stored in fitting[name]
            if name in self.names.get(stored, ())
        ]
        for *_, name, stored in sorted(claims):
            take(name, stored)
        # A new name with the settings of an agent that has left the config is that agent, renamed.
        # Those with the very same settings choose first.
        current, renamed = set(self.latest.values()), {}
        for exact in (True, False):
            for name in [name for name in agents if not held[name]]:
                free = [stored for stored in fitting[name] if stored not in owners]
                if choices := [one for one in free if not exact or self.identities[one] == agents[name][0]]:
                    take(name, first := min(choices, key=lambda stored: stored not in current))
                    renamed[name] = set(self.names.get(first, ()))
        for name, former in renamed.items():
            for stored in fitting[name]:
                if former.intersection(self.names.get(stored, ())):
                    take(name, stored)
        return {name: self._enter(name, agents[name][0], held[name], agents) for name in agents}

    def _enter(
        self, name: str, identity: Identity, held: list[str], others: Mapping[str, object]
    ) -> list[str]:
        own = next((stored for stored in held if self.identities[stored] == identity), None)
        own = own or next(
            new for twin in count() if (new := fingerprint(identity, twin)) not in self.identities
        )
        self.identities[own] = identity
        found = [own, *(stored for stored in self.identities if stored in held and stored != own)]
        for stored in found:
            names = [other for other in self.names.get(stored, ()) if other == name or other not in others]
            self.names[stored] = list(dict.fromkeys([*names, name]))
        return found

    def _recover(self, identities: list[Identity]) -> None:
        """Finds the settings behind fingerprints that only the journal has, as after a lost manifest."""
        if unknown := self.names.keys() - self.identities.keys():
            for identity in identities:
                twins = (fingerprint(identity, twin) for twin in range(_TWINS_TRIED))
                self.identities |= {stored: identity for stored in twins if stored in unknown}
