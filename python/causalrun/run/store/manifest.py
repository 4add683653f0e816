"""What a run folder holds at present, and the settings behind every fingerprint it has ever held."""

from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel, ValidationError

from causalrun.core.errors import InputError
from causalrun.core.files import replacing

FORMAT = 1
NAME = "manifest.json"


class StoredAgent(BaseModel):
    name: str
    family: str
    provider: str
    model: str
    effort: str | None
    thinking_budget: int | None
    temperature: float | None
    top_p: float | None
    fingerprint: str

    @property
    def simulated(self) -> bool:
        return self.provider == "simulated"


class Manifest(BaseModel):
    format: int = FORMAT
    version: str
    study: str
    seed: int
    repeats: int
    sweep: str | None
    budget: float | None
    prompts: str
    """The current file of prompts, relative to the run folder."""
    agents: list[StoredAgent]
    identities: dict[str, dict[str, Any]]
    """Endpoint, model and generation settings by fingerprint, earlier ones included."""
    config: dict[str, Any]

    def write(self, folder: Path) -> None:
        with replacing(folder / NAME) as draft:
            draft.write_bytes(orjson.dumps(self.model_dump(), option=orjson.OPT_INDENT_2))


def is_run(folder: Path) -> bool:
    return (folder / NAME).is_file()


def read_manifest(folder: Path) -> Manifest:
    path = folder / NAME
    if not is_run(folder):
        sweeps = sorted(found.parent for found in folder.glob(f"*/{NAME}"))
        remedy = f"Name one of the runs in it, such as {sweeps[-1]}." if sweeps else "Check the path."
        raise InputError(f"{folder}: not a run folder, since it has no {NAME}. {remedy}")
    try:
        data = orjson.loads(path.read_bytes())
        if data["format"] <= FORMAT:
            return Manifest.model_validate(data)
    except (orjson.JSONDecodeError, ValidationError, KeyError, TypeError):
        raise InputError(
            f"{path}: damaged, or not written by causalrun. Move it away and run `causalrun batch` "
            "with the run's config: it writes a new one and keeps every reply."
        ) from None
    raise InputError(
        f"{path}: run format {data['format']} is newer than format {FORMAT}, the latest that this "
        "causalrun reads. Upgrade causalrun."
    )


def fingerprints(identities: dict[str, dict[str, Any]], earlier: Manifest | None) -> dict[str, str]:
    """Each agent's part of a reply's identity. Stored replies depend on it: it must never change.

    The name is left out, so renaming an agent costs nothing. Agents with equal settings are numbered,
    so that each makes its own calls, and a name keeps the number that it had.
    """

    def digest(name: str, twin: int) -> str:
        return sha256(orjson.dumps([identities[name], twin], option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]

    found = {
        agent.name: agent.fingerprint
        for agent in (earlier.agents if earlier else ())
        if earlier and earlier.identities[agent.fingerprint] == identities.get(agent.name)
    }
    taken = set(found.values())
    for name in identities:
        if name not in found:
            found[name] = next(free for twin in count() if (free := digest(name, twin)) not in taken)
            taken.add(found[name])
    return found
