"""The copies that a run folder keeps of its inputs, so that it can be moved, shared and run again."""

import filecmp
import shutil
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from causalrun.core.files import replacing
from causalrun.core.yaml import read_yaml
from causalrun.providers.secrets import masked_address
from causalrun.tables.settings import PEOPLE, PEOPLE_EXCLUDED, Layout

FOLDER = "inputs"
CONFIG = "config.yaml"

_LONGEST_PATH = 255


def with_kept_people(analysis: Mapping[str, Any], run: Path) -> Mapping[str, Any]:
    """A run's `analysis:`, which names its copy of people's answers once their own file is gone."""
    humans, copy = analysis.get("humans"), run / FOLDER / PEOPLE
    if not humans or (Path(humans).is_absolute() and Path(humans).exists()) or not copy.exists():
        return analysis
    return _naming(analysis, str(copy))


def _naming(analysis: Mapping[str, Any], copy: str) -> dict[str, Any]:
    """The copy has been read already, so the keys that say how to read the original are dropped."""
    read = {"tables", *Layout.model_fields}
    return {key: value for key, value in analysis.items() if key not in read} | {"humans": copy}


def keep_inputs(config: Path | Mapping[str, Any], run: Path) -> None:
    """Copies each file that the config names, and writes the config with the names of the copies."""
    data, home = (read_yaml(config), config.parent) if isinstance(config, Path) else (dict(config), Path())
    folder = run / FOLDER
    if home.resolve() == folder.resolve():
        return
    folder.mkdir(exist_ok=True)
    copies: dict[str, Path | None] = dict.fromkeys([CONFIG, PEOPLE, PEOPLE_EXCLUDED])

    def kept(value: Any, *, copy: bool = True) -> Any:
        if isinstance(value, Mapping):
            return {key: kept(inner, copy=copy) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [kept(inner, copy=copy) for inner in value]
        if not isinstance(value, str | PathLike):
            plain = value is None or isinstance(value, int | float)
            return value if plain else getattr(value, "name", None) or getattr(value, "__name__", str(value))
        text = str(value)
        if not copy:
            return masked_address(text) if text.lower().lstrip().startswith(("http://", "https://")) else text
        if len(text) > _LONGEST_PATH or not text.isprintable() or not Path(text).suffix:
            return text
        if not (source := (home / Path(text).expanduser()).resolve()).is_file():
            return text
        name = source.name
        while copies.setdefault(name, source) != source:
            name = f"_{name}"
        if not ((folder / name).exists() and filecmp.cmp(source, folder / name)):
            with replacing(folder / name) as draft:
                shutil.copy2(source, draft)
        return name

    if (data.get("analysis") or {}).get("humans"):
        data["analysis"] = _naming(data["analysis"], "")
    # An agent's `model` may be a file of weights, which is no input of ours.
    stored = {key: kept(value, copy=key != "agents") for key, value in data.items()}
    if (stored.get("analysis") or {}).get("humans") == "":
        stored["analysis"]["humans"] = PEOPLE
    with replacing(folder / CONFIG) as draft:
        draft.write_text(yaml.safe_dump(stored, sort_keys=False, allow_unicode=True), encoding="utf-8")
