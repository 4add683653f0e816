"""A first config to edit, for each built-in study."""

from importlib.resources import files
from pathlib import Path

import orjson

from causalrun.config.schema import schema
from causalrun.core.errors import InputError, suggest
from causalrun.studies import BUILT_IN

SCHEMA = "causalrun.schema.json"

_BESIDE = {"collider": ["story.yaml"], "items": ["questions.csv"]}
_HEAD = f"""\
# yaml-language-server: $schema={SCHEMA}
# Run with:             causalrun batch config.yaml
# See the prompts with: causalrun prompts config.yaml
"""


def write_starter(folder: Path, study: str) -> list[Path]:
    """The config, and any file that it names. The schema beside them gives editors completion."""
    if study not in BUILT_IN:
        raise InputError(f'study: there is no starter for "{study}". {suggest(study, BUILT_IN)}')

    def text(name: str) -> str:
        return (files("causalrun.config") / "starters" / name).read_text(encoding="utf-8")

    contents = {folder / "config.yaml": _HEAD + text(f"{study}.yaml") + text("real_agents.txt")}
    contents |= {folder / name: text(name) for name in _BESIDE.get(study, ())}
    if taken := [target for target in contents if target.exists()]:
        raise InputError(*(f"{target}: already exists. Move it, or name another folder." for target in taken))
    folder.mkdir(parents=True, exist_ok=True)
    for target, content in contents.items():
        target.write_text(content, encoding="utf-8")
    if not (folder / SCHEMA).exists():
        (folder / SCHEMA).write_bytes(orjson.dumps(schema(), option=orjson.OPT_INDENT_2))
    return list(contents)
