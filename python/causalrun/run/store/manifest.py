"""What a run folder holds at present, and the settings behind every fingerprint it has ever held."""

from math import inf
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel, ValidationError

from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError
from causalrun.core.files import replacing
from causalrun.providers.prices import Tariff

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
    earlier: list[str] = []
    """Its fingerprints under another `max_tokens` or address, whose replies still count."""

    @property
    def fingerprints(self) -> list[str]:
        return [self.fingerprint, *self.earlier]

    @property
    def simulated(self) -> bool:
        return self.provider == "simulated"


class Manifest(BaseModel):
    """The fields with defaults are missing from the manifests of the first release."""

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
    follow_up: list[str] = []
    clarify: bool = False
    codebook: Codebook | None = None
    names: dict[str, list[str]] = {}
    """The agents that have held each fingerprint."""
    prices: dict[str, Tariff] = {}
    """By fingerprint, for the replies that were stored without a cost."""

    def cap(self, fingerprint: str) -> float:
        """The `max_tokens` behind a fingerprint, which is infinite if none was sent."""
        return self.identities[fingerprint].get("max_tokens") or inf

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
            "with the run's config: it writes a new one and finds every reply to the present settings."
        ) from None
    raise InputError(
        f"{path}: run format {data['format']} is newer than format {FORMAT}, the latest that this "
        "causalrun reads. Upgrade causalrun."
    )
