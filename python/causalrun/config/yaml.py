"""Reading a YAML file within stated limits."""

import re
from pathlib import Path
from typing import Any

import yaml

from causalrun.errors import InputError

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


class _Loader(yaml.SafeLoader):
    """Reads plain words as YAML 1.2 does, so `no`, `010` and dates stay text, and refuses repeated keys."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise _refusal(f'"{key.value}" is given twice', key)
                seen.add(key.value)
        return node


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
        _check_size(content)
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        tab = "'\\t'" in str(error.problem)
        remedy = "Use spaces, not tabs." if tab else "Correct the YAML at or just above it."
        raise InputError(f"{source}{line}: {error.problem}. {remedy}") from None
    except yaml.YAMLError:
        raise InputError(f"{source}: not readable as text. Save it as UTF-8.") from None
    except (ValueError, KeyError, AttributeError):
        raise InputError(f"{source}: a value does not fit its `!!` tag. Remove the tag.") from None


def _check_size(content: bytes) -> None:
    """Walks the parser's events, before anything is built from them."""
    values = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(content, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            sizes[event.anchor] = MAX_VALUES  # An alias inside its own anchor never ends.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        values += sizes.get(event.anchor, 0) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MAX_DEPTH:
            raise _refusal(f"nested deeper than the limit of {MAX_DEPTH} levels", event)
        if values > MAX_VALUES:
            raise _refusal(f"more than the limit of {MAX_VALUES:,} values, counting aliases", event)


def _refusal(problem: str, at: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=at.start_mark)
