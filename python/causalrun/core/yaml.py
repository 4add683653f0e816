"""Reading a YAML file within stated limits."""

import re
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
_REMEDIES = {
    b"\t": "Use spaces, not tabs.",
    "\xa0".encode(): "Replace the no-break spaces with plain ones.",
    b"```": "Remove the lines with ```.",
    b"": "Correct the YAML at or just above it.",
}
_UNCLEAR = re.compile(r"(?i)yes|no|on|off|[-+]?[0-9]*,[0-9]+")


class _Mistake(Exception):
    """A problem with its remedy, and the node or event where it stands."""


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
        # Depth comes first, from the parser's events, since building a deep tree overflows libyaml's stack.
        depth = 0
        for event in yaml.parse(content, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise _Mistake(f"nested deeper than the limit of {MAX_DEPTH} levels. Flatten it.", event)
        _check(yaml.compose(content, _Loader))
        return yaml.load(content, _Loader)
    except _Mistake as mistake:
        problem, place = mistake.args
        raise InputError(f"{source}, line {place.start_mark.line + 1}: {problem}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        near = b"".join(content.splitlines()[max(line - 1, 0) : line + 1])
        remedy = next(remedy for sign, remedy in _REMEDIES.items() if sign in near)
        raise InputError(f"{source}, line {line + 1}: {error.problem}. {remedy}") from None
    except yaml.YAMLError:
        raise InputError(f"{source}: not readable as text. Save it as UTF-8.") from None
    except (ValueError, KeyError, AttributeError):
        raise InputError(f"{source}: a value does not fit its `!!` tag. Remove the tag.") from None


def _check(root: yaml.Node | None) -> None:
    """Refuses what YAML would accept in silence, with another meaning than its author's."""
    nodes: list[tuple[Any, tuple[Any, ...]]] = [(root, ())]
    for node, keys in nodes:
        if len(nodes) > MAX_VALUES:
            raise _Mistake(
                f"more than the limit of {MAX_VALUES:,} values, counting aliases. Use fewer.", node
            )
        if isinstance(node, yaml.SequenceNode):
            nodes += [(item, keys) for item in node.value]
        seen = set()
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            name = key.value if isinstance(key, yaml.ScalarNode) else "{"
            plain = value.value if isinstance(value, yaml.ScalarNode) and not value.style else None
            if name in seen:
                raise _Mistake(f'"{name}" is given twice. Remove one.', key)
            if node.flow_style and plain == "":
                remedy = (
                    "Write `key: value`, a decimal with a point, and text with commas or braces in quotes."
                )
                raise _Mistake(
                    f'"{name}" has no value. Between braces, a comma starts a new key. {remedy}', key
                )
            # Every other setting has a type, but `extra` goes to the provider as it is.
            if keys[:2] == ("agents", "extra") and plain and _UNCLEAR.fullmatch(plain):
                remedy = "a decimal point" if "," in plain else "true or false"
                raise _Mistake(
                    f"`{name}: {plain}` would be sent as text. Write {remedy}, or put it in quotes.", key
                )
            seen.add(name)
            nodes += [(key, keys), (value, keys if name == "<<" else (*keys, name)[:2])]
