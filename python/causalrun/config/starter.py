"""A first config and story to edit."""

from importlib.resources import files
from pathlib import Path

from causalrun.core.errors import InputError

_NAMES = ("config.yaml", "story.yaml")


def write_starter(folder: Path) -> list[Path]:
    targets = [folder / name for name in _NAMES]
    if taken := [target for target in targets if target.exists()]:
        raise InputError(*(f"{target}: already exists. Move it, or name another folder." for target in taken))
    folder.mkdir(parents=True, exist_ok=True)
    for target in targets:
        target.write_bytes(
            (files("causalrun") / "studies" / "collider" / "starter" / target.name).read_bytes()
        )
    return targets
