import subprocess
import sys

import pytest

import causalrun

PLUGIN = """
from pathlib import Path

from causalrun.answers.numbers import Number
from causalrun.core.items import Item
from causalrun.core.plugins import register
from causalrun.design.base import Design
from causalrun.studies.base import Study

Path(__file__).with_suffix(".ran").touch()


class Sums(Design):
    facts = {"gold": float}

    def items(self, seed):
        return (Item(f"sum/{n}", f"What is {n} + {n}?", {"gold": 2 * n}) for n in range(8))


register(Study(name="sums", design=Sums, answer=Number(), analyses=[]))


@register
async def four(messages):
    return "4"
"""


def test_a_folder_names_its_missing_plugin_and_never_runs_it(tmp_path):
    def command(*words):
        line = [sys.executable, "-m", "causalrun", *words]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, encoding="utf-8")

    (tmp_path / "sums.py").write_text(PLUGIN)
    (tmp_path / "a.yaml").write_text("study: sums\nplugins: sums.py\nagents: [{provider: four, model: any}]")
    assert command("batch", "a.yaml", "--no-analysis").returncode == 0
    (tmp_path / "sums.ran").unlink()
    with pytest.raises(causalrun.InputError, match=r'needs the study "sums".*--plugin FILE'):
        causalrun.status(tmp_path / "runs" / "a")
    assert not (tmp_path / "sums.ran").exists()
    assert "Complete." in command("status", "runs/a", "--plugin", "sums.py").stdout
