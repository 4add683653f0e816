"""Plugins from a file and from an installed package, through the commands."""

import os
import subprocess
import sys

import pytest

import causalrun
from causalrun import InputError
from causalrun.core import plugins

SOURCE = """
import pathlib
import causalrun

pathlib.Path("ran").touch()


class Side(causalrun.AnswerType):
    columns = {"judgment": str}

    def extract(self, text, facts):
        return (text,) if text in ("left", "right") else None


class Doors(causalrun.Design):
    facts = {"gold": str}
    doors: int = 8

    def items(self, seed):
        for door in range(self.doors):
            yield causalrun.Item(f"{door}", f"Door {door}?", {"gold": "right" if door % 4 else "left"})


async def righty(messages):
    return "<think>left</think>right"


STUDY = causalrun.Study(name="doors", design=Doors, answer=Side(), analyses=[causalrun.ACCURACY])
"""
CONFIG = """
study: doors
doors: 12
factors: {tone: [Please., Now!]}
instructions: "{tone}"
agents: [{provider: righty, model: any}]
"""


@pytest.fixture(autouse=True)
def fresh_registry(monkeypatch, tmp_path):
    monkeypatch.setattr(plugins, "_registered", {kind: {} for kind in plugins._registered})
    monkeypatch.chdir(tmp_path)


def command(*words, path=None):
    places = os.pathsep.join(filter(None, [path, os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-m", "causalrun", *words],
        env=os.environ | {"PYTHONPATH": places},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    return done.returncode, done.stdout + done.stderr


def test_an_installed_package_needs_no_flag(tmp_path):
    record = tmp_path / "site" / "doors-1.dist-info"
    record.mkdir(parents=True)
    (record.parent / "doors.py").write_text(SOURCE, encoding="utf-8")
    (record / "METADATA").write_text("Name: doors\nVersion: 1\n", encoding="utf-8")
    (record / "entry_points.txt").write_text(
        "[causalrun.studies]\ndoors = doors:STUDY\n[causalrun.providers]\nrighty = doors:righty\n",
        encoding="utf-8",
    )
    (tmp_path / "doors.yaml").write_text(CONFIG, encoding="utf-8")
    for words, shown in [
        (("batch", "doors.yaml", "--out", "run"), "0.75"),
        (("status", "run"), "Complete"),
        (("analyze", "run"), "0.75"),
        (("compare", "run", "run"), "accuracy"),
    ]:
        status, output = command(*words, path=str(record.parent))
        assert status == 0 and shown.lower() in output.lower(), output


def test_opening_a_run_never_runs_the_file_that_it_names(tmp_path):
    (tmp_path / "doors.py").write_text(
        f"{SOURCE}causalrun.register(STUDY)\ncausalrun.register(righty)", "utf-8"
    )
    (tmp_path / "doors.yaml").write_text(f"{CONFIG}plugins: [doors.py]", encoding="utf-8")
    assert causalrun.batch("doors.yaml", out="run", quiet=True).metrics["accuracy"].to_list() == [0.75] * 2
    (tmp_path / "ran").unlink()
    for words in (("status", "run"), ("analyze", "run"), ("compare", "run", "run")):
        status, output = command(*words)
        assert status == 2 and '"doors"' in output and "--plugin" in output
    assert not (tmp_path / "ran").exists()
    for words in (("status", "run"), ("analyze", "run"), ("compare", "run", "run")):
        status, output = command(*words, "--plugin", "doors.py")
        assert status == 0, output


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "mine.py: no such Python file"),
        ("x = 1\nx / 0", "mine.py, line 2: ZeroDivisionError"),
        ("def (", "SyntaxError"),
        ("x = 1", "adds nothing"),
        ("import causalrun\ncausalrun.register(len)", "is no plugin"),
        (
            "import causalrun\nasync def openai(messages): ...\ncausalrun.register(openai)",
            "a built-in provider",
        ),
    ],
)
def test_a_broken_file_is_named(tmp_path, source, message):
    if source:
        (tmp_path / "mine.py").write_text(source, encoding="utf-8")
    with pytest.raises(InputError, match=f"config: plugins: .*{message}"):
        causalrun.prompts({"study": "chains", "plugins": ["mine.py"], "agents": []})
