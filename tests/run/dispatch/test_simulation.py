"""A few of the schedules that `benches/faults.py` plays by the hundred."""

import pytest

from tests.run.dispatch.simulation import play


@pytest.mark.parametrize("seed", range(12))
def test_faults_kills_and_edits_lose_nothing_and_buy_nothing_twice(seed, tmp_path):
    play(seed, tmp_path)
