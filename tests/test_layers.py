"""Imports point one way, as docs/architecture.md draws them."""

import ast
import subprocess
import sys
from pathlib import Path

import causalrun

ROOT = Path(causalrun.__file__).parent
MAY_IMPORT = {
    "core": set(),
    "answers": {"core"},
    "fitting": {"core"},
    "providers": {"core"},
    "tables": {"core", "answers"},
    "report": {"core", "tables"},
    "networks": {"core", "fitting"},
    "design": {"core", "answers", "networks", "tables"},
    "metacausal": {"core", "report", "tables"},
    "analysis": {"core", "answers", "fitting", "networks", "report", "tables"},
    "studies": {
        *("core", "answers", "fitting", "tables", "report"),
        *("networks", "design", "metacausal", "analysis"),
    },
    "surveys": {"core", "answers", "design", "studies", "config", "tables"},
    "config": {"core", "answers", "analysis", "design", "providers", "studies", "tables"},
    "run": {"core", "answers", "providers", "tables", "report", "analysis", "studies", "config"},
    "viewer": {"core", "run"},
    "planning": {
        *("core", "fitting", "providers", "tables", "report"),
        *("networks", "design", "analysis", "config", "run"),
    },
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_each_folder_imports_only_those_below_it():
    folders = {*MAY_IMPORT, "cli", "api"}
    for folder, allowed in MAY_IMPORT.items():
        for path in (ROOT / folder).rglob("*.py"):
            used = {name[1] for name in imports(path) if name[0] == "causalrun"}
            assert used & folders <= allowed | {folder}, path


def test_no_study_imports_another_than_its_base():
    studies = {path.parent.name for path in ROOT.glob("studies/*/__init__.py")}
    for study in studies:
        for path in (ROOT / "studies" / study).rglob("*.py"):
            used = {name[2] for name in imports(path) if name[:2] == ["causalrun", "studies"]}
            # The collider study is a preset of the network study.
            assert used & studies <= {study, *(["network"] if study == "collider" else [])}, path


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "causalrun", "--help"]
    report = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "click" in loaded
    assert not loaded & {"aiohttp", "matplotlib", "numpy", "polars", "pydantic", "rich"}
