"""The collider study's keys under `analysis:`."""

from causalrun.core.settings import Several
from causalrun.studies.network.options import Model, RatingOptions


class Options(RatingOptions):
    preset_name = "causalrun.studies.collider.preset:COLLIDER"

    cognitive_models: Several[Model] = ["noisy-or", "noisy-or-role"]  # noqa: RUF012
