"""Every study against a real model behind a server that is not ours. Opt in with CAUSALRUN_MODEL_URL."""

import os

import pytest

URL = os.environ.get("CAUSALRUN_MODEL_URL")
MODEL = os.environ.get("CAUSALRUN_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")

pytestmark = [pytest.mark.skipif(not URL, reason="set CAUSALRUN_MODEL_URL"), pytest.mark.timeout(1800)]
