"""Writes reference.md from the commands' help, the schema of configs and the public docstrings.

Run `python docs/reference.py` after changing any of them. A test fails until you do.
"""

import inspect
import json
from pathlib import Path

import click

import causalrun
from causalrun.cli import commands
from causalrun.config.schema import schema
from causalrun.studies import BUILT_IN

PAGE = Path(__file__).with_suffix(".md")
_WORDS = {"string": "text", "integer": "whole number", "boolean": "true or false", "object": "block"}


def page():
    parts = ["# Reference", "`python docs/reference.py` writes this page from the code.", "## Commands"]
    for name in commands.list_commands(None):
        command = commands.get_command(None, name)
        settings = {"info_name": f"causalrun {name}", "terminal_width": 100, **commands.context_settings}
        text = command.get_help(click.Context(command, **settings))
        parts += [f"### {name}", f"```text\n{text}\n```"]
    return "\n\n".join([*parts, *_keys(schema()), *_python()]) + "\n"


def _keys(whole):
    def block(part):
        return whole["$defs"][part["$ref"].rpartition("/")[2]]["properties"]

    def table(keys):
        rows = [
            f"| `{key}` | {' or '.join(_kinds(part, whole)) or 'any'} | {_default(part)} | "
            f"{part.get('description', '')} |"
            for key, part in keys.items()
        ]
        return "\n".join(["| key | takes | default | meaning |", "|---|---|---|---|", *rows])

    common = whole["properties"]
    cases = {
        case["if"]["properties"]["study"]["const"]: case["then"]["properties"] for case in whole["allOf"]
    }
    analyses = {name: block(cases[name]["analysis"]["anyOf"][0]) for name in BUILT_IN}
    designs = {
        name: {key: cases[name][key] for key in cases[name] if key not in (*common, "analysis")}
        for name in BUILT_IN
    }
    design, analysis = (
        {key: part for key, part in groups["chains"].items() if all(key in keys for keys in groups.values())}
        for groups in (designs, analyses)
    )
    yield from ("## Config keys", "### Every study", table(common | design))
    yield from ("### Each agent", table(block(common["agents"]["items"])))
    yield from (
        "### Under `analysis`, in every study",
        table(analysis),
        "### Under `survey`",
        table(block(common["survey"])),
    )
    for name in BUILT_IN:
        own = {key: part for key, part in designs[name].items() if key not in design}
        own |= {f"analysis.{key}": part for key, part in analyses[name].items() if key not in analysis}
        yield from (f"### The {name} study", table(own))


def _kinds(part, whole):
    if "$ref" in part:
        return _kinds(whole["$defs"][part["$ref"].rpartition("/")[2]], whole)
    if "anyOf" in part:
        return list(dict.fromkeys(kind for one in reversed(part["anyOf"]) for kind in _kinds(one, whole)))
    if "enum" in part:
        return [", ".join(f"`{value}`" for value in part["enum"])]
    kind = part.get("type")
    return ["a list"] if kind == "array" else [_WORDS.get(kind, kind)] if kind not in (None, "null") else []


def _default(part):
    value = part.get("default")
    return (
        "" if value in (None, [], {}) else f"`{json.dumps(value, ensure_ascii=False).replace(chr(34), '')}`"
    )


def _python():
    rows = []
    for name in sorted(causalrun.__all__, key=str.lower):
        thing = getattr(causalrun, name)
        if inspect.isclass(thing) or inspect.isroutine(thing):
            rows.append(f"| `causalrun.{name}` | {inspect.getdoc(thing).splitlines()[0]} |")
    yield from ("## Python", "`help()` gives the parameters of each, with an example.")
    yield "\n".join(["| name | what it is |", "|---|---|", *rows])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
