import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runs import NORMATIVE

WEEKLY = Path(__file__).parent.parent / "examples" / "weekly.sh"
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="a shell script")


def weekly(runs):
    # As bare as cron's.
    environment = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": str(runs.config.parent)}
    environment |= {name: os.environ[name] for name in os.environ.keys() & {"PYTHONPATH"}}
    return subprocess.run([WEEKLY, runs.config, runs.out], env=environment, cwd="/", capture_output=True)


@pytest.mark.parametrize(("strength", "retired", "status"), [(0.6, False, 0), (0.6, True, 3), (0.8, True, 4)])
def test_the_weekly_script_compares_the_agents_that_finished(runs, server, strength, retired, status):
    async def script(call):
        return call.error("unknown_model") if gone else call.reply("50")

    server.script, gone, old = script, False, server.agent("compatible", name="old")
    runs.configure(NORMATIVE, old, analysis={"resamples": 0}).batch(sweep="2020-W01")
    gone = retired
    runs.configure(
        NORMATIVE | {"parameters": {"m": strength}}, old, sweep="weekly", analysis={"resamples": 0}
    )
    ended = weekly(runs)
    assert ended.returncode == status, ended.stderr
    assert (runs.out / "comparison" / "report.html").exists()
    assert (b"old has replies only in 2020-W01" in ended.stdout) == retired
