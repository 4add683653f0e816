"""A quick part of benches/error_rates.py. With so few agents, only a rate far off its mark can fail."""

import pytest
from scipy import stats

from tests.error_rates import ratings, scores
from tests.error_rates.agents import ALARM, COVERAGE, SCENARIOS

CHECKS = [*ratings.CHECKS, *scores.CHECKS]
AGENTS = 60
# Each check meets two situations, and each situation some checks.
CASES = [(check, SCENARIOS[(number + step) % 5]) for number, check in enumerate(CHECKS) for step in (0, 3)]


@pytest.mark.parametrize(("check", "scenario"), CASES, ids=[f"{c.__name__}, {s.name}" for c, s in CASES])
def test_tests_and_intervals_err_no_more_than_they_say(check, scenario):
    for kind, name, hits, cases in check(scenario, AGENTS):
        if kind in (ALARM, COVERAGE):
            errors = hits if kind == ALARM else cases - hits
            assert errors / cases <= stats.binom.ppf(0.999, AGENTS, 0.07) / AGENTS, name
