import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runs import NORMATIVE

WEEKLY = Path(__file__).parent.parent / "examples" / "weekly.sh"


@pytest.mark.skipif(sys.platform == "win32", reason="a shell script")
@pytest.mark.parametrize(("strength", "status"), [(0.6, 0), (0.8, 4)])
def test_the_weekly_script_fails_on_drift_alone(runs, strength, status):
    runs.configure(NORMATIVE).batch(sweep="2020-W01")
    runs.configure(NORMATIVE | {"parameters": {"m": strength}}, sweep="weekly")
    # As bare as cron's.
    environment = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": str(runs.config.parent)}
    ended = subprocess.run([WEEKLY, runs.config, runs.out], env=environment, cwd="/", capture_output=True)
    assert ended.returncode == status, ended.stderr
    assert (runs.out / "comparison" / "report.html").exists()
