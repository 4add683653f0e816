"""Hierarchical Bayesian fits of ratings, which `analysis: {hierarchical: true}` adds to a study's results."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator, Field

from causalrun.analysis.base import Analysis, deferred
from causalrun.core import plugins
from causalrun.core.errors import InputError, suggest
from causalrun.core.settings import Settings, Several, Whole

GROUPINGS = ("participant", "story", "version")
"""Those that any study of ratings may have. Each sampled factor is one too."""


class Hierarchy(Settings):
    cognitive_model: Annotated[str, BeforeValidator(partial(plugins.name_of, "models"))] | None = None
    """By default the first of `cognitive_models`."""
    groupings: Several[str] | None = None
    """By default all that a cell has."""
    lapse: bool = False
    chains: Annotated[Whole, Field(ge=2, le=64)] = 4
    warmup: Annotated[Whole, Field(ge=100, le=100_000)] = 500
    draws: Annotated[Whole, Field(ge=100, le=100_000)] = 1000

    def check(self, model: str, sampled: Sequence[str]) -> None:
        """Raises InputError for what could give no cell an estimate."""
        from causalrun.fitting.circuit import find_model

        try:
            if not isinstance(find_model(model), str):
                raise InputError(
                    f"{model} is a Python function, so it has no gradient for the sampler to follow. "
                    "Name a built-in model, as in `hierarchical: {cognitive_model: noisy-or}`."
                )
        except InputError as error:
            raise InputError(f"analysis.hierarchical: {error}") from None
        for name in self.groupings or ():
            if name not in (known := [*GROUPINGS, *sampled]):
                raise InputError(f'analysis.hierarchical.groupings: found "{name}". {suggest(name, known)}')


def _switch(given: Any) -> Any:
    if given is None or isinstance(given, dict | Hierarchy):
        return given
    if not isinstance(given, bool):
        raise ValueError(
            f"found {given!r:.60}. Give true, false, or a block of settings such as `lapse: true`."
        )
    return {} if given else None


Hierarchical: TypeAlias = Annotated[Hierarchy | None, BeforeValidator(_switch)]

ANALYSIS = Analysis(
    tables=deferred(f"{__name__}.tables:analyze"),
    report=deferred(f"{__name__}.report:build"),
    knows_factors=True,
    thread_safe=True,
)
