import pytest

from causalrun import InputError
from causalrun.core.settings import check
from causalrun.studies.collider.options import Options


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cognitive_models": "noisy-and"}, 'cognitive_models: found .* Did you mean "noisy-or"'),
        ({"factors": "world"}, "analysis.factors: no table"),
        ({"scale": 1}, "analysis.scale: no table"),
    ],
)
def test_settings_that_would_reach_nothing_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        options = Options(**settings)
        options.check()
        options.check_tables([])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "huber"}, "needs a delta"),
        ({"huber_delta": 0.1}, "no effect on squared error"),
        ({"loss": "huber", "huber_delta": 10}, "write 0.1"),
        ({"resamples": 20}, "Write 0 for none"),
        ({"resamples": 10**9}, "100000"),
        ({"factors": "value"}, "cannot name a factor"),
        ({"factors": "world", "ignore": "world"}, "both a factor and ignored"),
        ({"levels": "domain"}, "Add `pooled`"),
        ({"cognitive_models": ["noisy-or", "noisy-or"]}, "listed twice"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        check(Options, settings, "config.yaml")
