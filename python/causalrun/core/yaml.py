"""Reading a YAML file within stated limits."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from causalrun.core.errors import InputError

try:
    from yaml import CSafeLoader as SafeLoader
except ImportError:  # PyYAML built without libyaml, which is ten times slower.
    from yaml import SafeLoader  # type: ignore[assignment]

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 100_000
"""Counted with aliases expanded, so that a small file cannot stand for a huge one."""

_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]{0,30})",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(SafeLoader):
    """Reads plain words as YAML 1.2 does, so `no`, `010` and dates stay text."""


_Loader.yaml_implicit_resolvers = {
    None: [(f"tag:yaml.org,2002:{tag}", re.compile(f"({form})$")) for tag, form in _SCALARS.items()]
}


def read_yaml(path: Path) -> dict[str, Any]:
    """The file's top-level block. Raises InputError with the line of any mistake."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes. Is this the right file?")
    data = parse_yaml(content, path)
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected `key: value` lines. `causalrun init` writes an example.")
    return data


def parse_yaml(content: bytes, source: Path | str) -> Any:
    try:
        _check_shape(content)
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        tab = b"\t" in b"".join(content.splitlines()[line : line + 1])
        remedy = "Use spaces, not tabs." if tab else "Correct the YAML at or just above it."
        raise InputError(f"{source}, line {line + 1}: {error.problem}. {remedy}") from None
    except yaml.YAMLError:
        raise InputError(f"{source}: not readable as text. Save it as UTF-8.") from None
    except (ValueError, KeyError, AttributeError):
        raise InputError(f"{source}: a value does not fit its `!!` tag. Remove the tag.") from None


@dataclass
class _Block:
    anchor: str | None
    values_before: int
    keys: set[str] | None
    """None in a list."""
    children: int = 0


def _check_shape(content: bytes) -> None:
    """Walks the parser's events before anything is built, for the limits and for a key given twice."""
    values = 0
    sizes: dict[str | None, int] = {}
    opened = [_Block(None, 0, None)]
    for event in yaml.parse(content, _Loader):
        block = opened[-1]
        if isinstance(event, yaml.NodeEvent):
            block.children += 1
            if block.keys is not None and block.children % 2 and isinstance(event, yaml.ScalarEvent):
                if event.value in block.keys:
                    raise _refusal(f'"{event.value}" is given twice', event)
                block.keys.add(event.value)
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append(
                _Block(event.anchor, values, set() if isinstance(event, yaml.MappingStartEvent) else None)
            )
            sizes[event.anchor] = MAX_VALUES  # An alias inside its own anchor never ends.
        elif isinstance(event, yaml.CollectionEndEvent):
            sizes[block.anchor] = values - opened.pop().values_before
        values += sizes.get(event.anchor, 0) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) - 1 > MAX_DEPTH:
            raise _refusal(f"nested deeper than the limit of {MAX_DEPTH} levels", event)
        if values > MAX_VALUES:
            raise _refusal(f"more than the limit of {MAX_VALUES:,} values, counting aliases", event)


def _refusal(problem: str, at: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=at.start_mark)
