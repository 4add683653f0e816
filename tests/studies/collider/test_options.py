from typing import get_args

import pytest

from causalrun import InputError
from causalrun.core.settings import check
from causalrun.fitting import MODELS
from causalrun.studies.collider.options import CognitiveModel, Options


def test_a_config_can_name_every_model_of_the_core():
    assert get_args(CognitiveModel) == MODELS[:10]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "huber"}, "needs a delta"),
        ({"huber_delta": 0.1}, "no effect on squared error"),
        ({"loss": "huber", "huber_delta": 10}, "write 0.1"),
        ({"resamples": 20}, "Write 0 for none"),
        ({"resamples": 10**9}, "100000"),
        ({"levels": "domain"}, "Add `pooled`"),
        ({"cognitive_models": ["noisy-or", "noisy-or"]}, "listed twice"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        check(Options, settings, "config.yaml")
