"""Measure how language models reason about cause and effect, and compare them with people."""

from importlib import import_module
from typing import TYPE_CHECKING

from causalrun.errors import InputError

if TYPE_CHECKING:
    from causalrun.fitting import fit_means

__all__ = ["InputError", "fit_means"]

# Imported on first use, so that `causalrun --help` loads no numerical library.
_HOMES = {"fit_means": "fitting"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'causalrun' has no attribute {name!r}")
    return getattr(import_module(f"causalrun.{_HOMES[name]}"), name)
