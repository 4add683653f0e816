import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def published():
    """The folder that holds the studies' published data."""
    folder = os.environ.get("CAUSALRUN_DATA")
    if not folder:
        pytest.skip("set CAUSALRUN_DATA to the folder of published data")
    return Path(folder).resolve()
