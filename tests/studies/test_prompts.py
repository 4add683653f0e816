import hashlib
from pathlib import Path

import pytest

import causalrun

CONFIGS = Path(__file__).parents[2] / "configs"
DIGESTS = {
    "chains": "d5b0e18037131c81",
    "discovery": "b6846ea60663e3a5",
    "strength": "8139f5bc661247b7",
    "switching": "c6d57b48606199de",
}


@pytest.mark.parametrize("study", DIGESTS)
def test_the_built_in_prompts_are_those_that_users_have_paid_for(study):
    """A changed prompt makes users buy its replies again. Change a digest only on purpose."""
    rows = causalrun.prompts(CONFIGS / f"{study}.yaml").select("item", "system_prompt", "prompt").rows()
    assert hashlib.sha256(repr(rows).encode()).hexdigest()[:16] == DIGESTS[study]
