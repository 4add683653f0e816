"""Measure how language models reason about cause and effect, and compare them with people."""

from importlib import import_module
from typing import TYPE_CHECKING

from causalrun.core.errors import InputError

if TYPE_CHECKING:
    from causalrun.api import analyze, batch, estimate, init, prompts, status
    from causalrun.fitting import fit_means
    from causalrun.run.compare import compare
    from causalrun.run.results import Results

    __version__: str

__all__ = [
    "InputError",
    "Results",
    "analyze",
    "batch",
    "compare",
    "estimate",
    "fit_means",
    "init",
    "prompts",
    "status",
]

# Imported on first use, so that `causalrun --help` loads no numerical library.
_HOMES = {"Results": "run.results", "compare": "run.compare", "fit_means": "fitting"}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in __all__:
        raise AttributeError(f"module 'causalrun' has no attribute {name!r}")
    return getattr(import_module(f"causalrun.{_HOMES.get(name, 'api')}"), name)
