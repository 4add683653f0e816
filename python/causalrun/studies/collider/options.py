"""The collider study's keys under `analysis:`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from causalrun.analysis import base
from causalrun.core.errors import InputError
from causalrun.core.settings import Location, Positive, Several, Whole

CognitiveModel = Literal[
    "noisy-or",
    "noisy-or-role",
    "noisy-or-cause",
    "noisy-or-cause-priors",
    "logistic",
    "logistic-role",
    "logistic-cause",
    "logistic-cause-priors",
    "mutation-sampler",
    "bayesian-sampler",
]
FEWEST_RESAMPLES = 100


class Options(base.Options):
    cognitive_models: Several[CognitiveModel] = ["noisy-or", "noisy-or-role"]  # noqa: RUF012
    select_by: Literal["loocv_r2", "aic", "bic"] = "loocv_r2"
    loss: Literal["squared", "huber"] = "squared"
    huber_delta: Positive | None = None
    """Where Huber's loss turns linear, on the scale from 0 to 1."""
    resamples: Annotated[Whole, Field(ge=0, le=100_000)] = 2000
    resample: Literal["units", "rows"] = "units"
    levels: Several[Literal["pooled", "domain", "participant"]] = ["pooled", "domain", "participant"]  # noqa: RUF012
    humans: Location | None = None
    """People's trials, in place of the summary that the package ships."""
    scale: Literal[1, 100] = 100
    """What "certain" is in a user's own table."""

    def check(self, *, imported: bool = False) -> None:
        if self.scale != 100 and not (imported or self.humans):
            raise InputError("analysis.scale: no table of judgments is given. Remove it.")
        if self.humans is not None:
            from causalrun.studies.collider.people import baseline

            baseline(self.humans, self)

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
