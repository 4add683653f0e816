"""A few of the schedules that `benches/faults.py` plays by the hundred."""

import pytest

import causalrun
from tests.run.dispatch.simulation import Vendor, play, serving


@pytest.mark.parametrize("seed", range(12))
def test_faults_kills_and_edits_lose_nothing_and_buy_nothing_twice(seed, tmp_path):
    play(seed, tmp_path)


@pytest.mark.parametrize("fault", ["overloaded", "unreachable", "unknown 429"])
@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize(("minutes", "complete"), [(29, True), (120, False)])
def test_half_an_hour_without_service_is_waited_out_and_no_more(tmp_path, fault, batch, minutes, complete):
    vendor = Vendor(0, tmp_path)
    vendor.surprise, vendor.strays, vendor.latency = False, 0, 1
    vendor.restart = lambda: vendor.faults.append((vendor.now + 3, vendor.now + 60 * minutes, fault))
    agent = {"provider": "Shaky", "model": "any", "batch": batch, "concurrency": 10}
    with serving(vendor):
        config = {"study": "chains", "lengths": 3, "repeats": 4, "agents": [agent]}
        results = causalrun.batch(config, out=tmp_path, analysis=False, quiet=True)
    assert results.complete == complete
    assert 29 < (vendor.now - vendor.faults[0][0] + 3) / 60 < 33
