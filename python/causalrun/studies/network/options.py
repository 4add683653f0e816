"""The keys under `analysis:` of the studies that ask for ratings."""

from __future__ import annotations

from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from causalrun.analysis import base
from causalrun.core import plugins
from causalrun.core.codebook import Codebook
from causalrun.core.errors import InputError
from causalrun.core.settings import Positive, Several, Whole
from causalrun.design.stories import Story, StoryEntry, story_of
from causalrun.studies.network.hierarchical import Hierarchical

if TYPE_CHECKING:
    from causalrun.fitting import CognitiveModel
    from causalrun.studies.network.questions import Preset

FEWEST_RESAMPLES = 100

Model = Annotated[str, BeforeValidator(partial(plugins.name_of, "models"))]


class RatingOptions(base.Options):
    preset_name: ClassVar[str]
    """The study's `Preset`, as `module:attribute`. It is imported only once there is something to analyse."""

    named_columns = ("condition",)

    cognitive_models: Several[Model]
    select_by: Literal["test", "loocv_r2", "aic", "bic"] | None = None
    loss: Literal["squared", "huber"] = "squared"
    huber_delta: Positive | None = None
    """Where Huber's loss turns linear, on the scale from 0 to 1."""
    resamples: Annotated[Whole, Field(ge=0, le=100_000)] = 2000
    resample: Literal["units", "rows"] = "units"
    levels: Several[Literal["pooled", "domain", "participant"]] = ["pooled", "domain", "participant"]  # noqa: RUF012
    as_published: bool = False
    """Whether to follow Dettki, Wu and Rehder wherever our own defaults differ from their procedures."""
    hierarchical: Hierarchical = None

    @property
    def preset(self) -> Preset:
        found: Preset = resolve_name(self.preset_name)
        return found

    @property
    def criterion(self) -> str:
        return self.select_by or ("loocv_r2" if self.as_published else "test")

    @property
    def hierarchical_model(self) -> str:
        return (self.hierarchical and self.hierarchical.cognitive_model) or self.cognitive_models[0]

    def models(self) -> dict[str, str | CognitiveModel]:
        """Each cognitive model as a circuit takes it: a built-in name, or the user's own object."""
        from causalrun.fitting.circuit import find_model

        try:
            return {name: find_model(name) for name in self.cognitive_models}
        except InputError as error:
            raise InputError(f"analysis.cognitive_models: {str(error).removeprefix('model: ')}") from None

    def check(self, *, codebook: Codebook | None = None) -> None:
        if "cognitive_models" in self.model_fields_set:
            self.models()
        if self.hierarchical:
            self.hierarchical.check(
                self.hierarchical_model, [*self.sampled, *(codebook or Codebook()).sampled]
            )

    @model_validator(mode="after")
    def _agree(self) -> Self:
        problems = []
        if self.loss == "huber" and self.huber_delta is None:
            problems.append("`loss: huber` needs a delta. Add `huber_delta: 0.1`, for 10 points in 100.")
        if self.loss != "huber" and self.huber_delta is not None:
            problems.append("`huber_delta` has no effect on squared error. Add `loss: huber`, or remove it.")
        if self.huber_delta is not None and not 0.001 <= self.huber_delta <= 1:
            problems.append("`huber_delta` lies between 0.001 and 1. For 10 points in 100, write 0.1.")
        if 0 < self.resamples < FEWEST_RESAMPLES:
            problems.append(f"an interval needs {FEWEST_RESAMPLES} `resamples` or more. Write 0 for none.")
        if "pooled" not in self.levels:
            problems.append("the report is built on the pooled fits. Add `pooled` to `levels`.")
        if problems:
            raise ValueError(" ".join(problems))
        return self


class Options(RatingOptions):
    preset_name = "causalrun.studies.network.preset:NETWORK"
    table_keys = (*RatingOptions.table_keys, "network", "story")

    cognitive_models: Several[Model] = ["noisy-or", "noisy-or-free"]  # noqa: RUF012
    network: StoryEntry | None = None
    """What the queries of a user's table are about."""
    story: StoryEntry | None = None
    """The same, under the name that suits a story. Any numbers that it states give the truth."""

    @property
    def told(self) -> Story | None:
        return story_of(entry) if (entry := self.network or self.story) else None

    @model_validator(mode="after")
    def _all_apply(self) -> Self:
        if self.network and self.story:
            raise ValueError("a `story` has a network of its own. Remove `network`.")
        if self.as_published:
            raise ValueError("`as_published` replicates the collider study, and no other. Remove it.")
        return self
