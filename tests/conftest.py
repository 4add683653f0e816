import os
import signal
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings

from tests.runs import Runs
from tests.servers import Server

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and several tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def published():
    """The folder that holds the studies' published data."""
    folder = os.environ.get("CAUSALRUN_DATA")
    if not folder:
        pytest.skip("set CAUSALRUN_DATA to the folder of published data")
    return Path(folder).resolve()


@pytest.fixture
def runs(tmp_path):
    with closing(Runs(tmp_path)) as found:
        yield found


@pytest.fixture
def server():
    with Server() as started:
        yield started


@pytest.fixture
def no_back_off(monkeypatch):
    monkeypatch.setattr("causalrun.run.dispatch.blame.back_off", lambda state: 0.001)
    monkeypatch.setattr("causalrun.run.dispatch.triage.CHECK_SECONDS", (0.01, 0.05))
