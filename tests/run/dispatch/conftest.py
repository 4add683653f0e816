import pytest


@pytest.fixture
def no_waits(monkeypatch):
    monkeypatch.setattr("causalrun.run.dispatch.blame.back_off", lambda state: 0.001)
    monkeypatch.setattr("causalrun.run.dispatch.triage.CHECK_SECONDS", (0.01, 0.05))
