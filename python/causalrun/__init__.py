"""Measure how language models reason about cause and effect, and compare them with people."""

from importlib import import_module
from typing import TYPE_CHECKING

from causalrun.core.errors import InputError

if TYPE_CHECKING:
    from causalrun.analysis.base import ACCURACY, Analysis, Options
    from causalrun.answers import AnswerType, Choice, Number, Rating, Text, YesNo
    from causalrun.api import abatch, analyze, batch, bundle, estimate, export, init, prompts, status
    from causalrun.core.calls import Reply
    from causalrun.core.items import Item
    from causalrun.core.plugins import register
    from causalrun.design.base import Design
    from causalrun.design.reasoners import Reasoner
    from causalrun.fitting import CognitiveModel, fit_means
    from causalrun.networks import Network, Query
    from causalrun.planning import plan
    from causalrun.providers.base import Provider
    from causalrun.run.compare import compare
    from causalrun.run.results import Results
    from causalrun.studies.base import Study
    from causalrun.surveys import survey

    __version__: str

__all__ = [
    "ACCURACY",
    "Analysis",
    "AnswerType",
    "Choice",
    "CognitiveModel",
    "Design",
    "InputError",
    "Item",
    "Network",
    "Number",
    "Options",
    "Provider",
    "Query",
    "Rating",
    "Reasoner",
    "Reply",
    "Results",
    "Study",
    "Text",
    "YesNo",
    "abatch",
    "analyze",
    "batch",
    "bundle",
    "compare",
    "estimate",
    "export",
    "fit_means",
    "init",
    "plan",
    "prompts",
    "register",
    "status",
    "survey",
]

# Imported on first use, so that `causalrun --help` loads no numerical library. The rest are in `api`.
_HOMES = {
    **dict.fromkeys(["ACCURACY", "Analysis", "Options"], "analysis.base"),
    **dict.fromkeys(["AnswerType", "Choice", "Number", "Rating", "Text", "YesNo"], "answers"),
    **dict.fromkeys(["CognitiveModel", "fit_means"], "fitting"),
    **dict.fromkeys(["Network", "Query"], "networks"),
    "Design": "design.base",
    "Item": "core.items",
    "Provider": "providers.base",
    "Reply": "core.calls",
    "Reasoner": "design.reasoners",
    "Results": "run.results",
    "Study": "studies.base",
    "compare": "run.compare",
    "plan": "planning",
    "register": "core.plugins",
    "survey": "surveys",
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in __all__:
        raise AttributeError(f"module 'causalrun' has no attribute {name!r}")
    return getattr(import_module(f"causalrun.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
