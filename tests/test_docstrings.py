"""Every docstring's example runs, and all that is public has one."""

import doctest
import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest

import causalrun
from causalrun import metacausal

MODULES = [
    found.name
    for found in pkgutil.walk_packages(causalrun.__path__, "causalrun.")
    if found.name != "causalrun.__main__"
    and (origin := Path(found.module_finder.find_spec(found.name).origin)).suffix == ".py"
    and b">>> " in origin.read_bytes()
]


@pytest.mark.parametrize("module", MODULES)
def test_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testmod(import_module(module), optionflags=doctest.ELLIPSIS)
    assert tried and not failed


@pytest.mark.parametrize("package", [causalrun, metacausal], ids=lambda package: package.__name__)
def test_all_that_is_public_has_an_example(package):
    bare = [name for name in package.__all__ if ">>> " not in (inspect.getdoc(getattr(package, name)) or "")]
    assert not bare
