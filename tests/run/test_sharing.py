"""Exporting, bundling and moving a run."""

import shutil
import zipfile

import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal

import causalrun
from causalrun import InputError

PROLIFIC = "5f3a9c0b7d2e4a1b8c6d0e{:02x}"
KEY = "sk-made-up-for-this-test-0123456789"
TALKER = """
import causalrun

@causalrun.register
async def talker(messages):
    if len(messages) > 1:
        return "No."
    return causalrun.Reply("complete", "=1+1, <b>hm</b>\\nmaybe", thinking="Let me see.", model=__file__)
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Own items with a factor, a plugin that needs asking twice, and people with recruitment ids."""
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.chdir(tmp_path)
    questions = [
        {"id": f"q{n}", "question": f'Is "{n}" even?', "answer": "no" if n % 2 else "yes"} for n in range(6)
    ]
    pl.DataFrame(questions).write_csv(home / "questions.csv")
    people = [
        {
            "participant": PROLIFIC.format(person),
            "item": f"q{n}/tone={tone}",
            "judgment": "yes" if (n + person) % 3 else "no",
        }
        for person in range(4)
        for n in range(6)
        for tone in ("kind", "curt")
    ]
    pl.DataFrame(people).write_csv(home / "people.csv")
    (home / "talker.py").write_text(TALKER, encoding="utf-8")
    config = {
        "study": "items",
        "items": str(home / "questions.csv"),
        "prompt": "{question} {tone}",
        "answer": "yes-no",
        "gold": "answer",
        "factors": {"tone": {"kind": "Please.", "curt": "Now."}},
        "clarify": True,
        "plugins": ["talker.py"],
        "agents": [{"provider": "talker", "model": "one"}, {"provider": "simulated", "model": "oracle"}],
        "analysis": {"humans": "people.csv"},
    }
    (home / "study.yaml").write_text(f"# {KEY}\n{yaml.safe_dump(config)}", encoding="utf-8")
    return causalrun.batch(home / "study.yaml", quiet=True)


@pytest.mark.parametrize(
    ("suffix", "read"), [("csv", pl.read_csv), ("parquet", pl.read_parquet), ("jsonl", pl.read_ndjson)]
)
def test_an_export_has_every_judgment_with_its_prompt_and_reply(study, suffix, read):
    rows = read(causalrun.export(study.folder, out=f"all.{suffix}"))
    assert dict(rows["agent"].value_counts().rows()) == {"one": 12, "oracle": 12, "humans": 48}
    third = rows.filter(item="q3/tone=curt")
    assert set(third.select("prompt", "tone").rows()) == {('Is "3" even? Now.', "curt")}
    reply = "'" * (suffix == "csv") + "=1+1, <b>hm</b>\nmaybe"
    assert third.filter(agent="one").select("reply", "thinking", "clarification", "judgment").row(0) == (
        reply,
        "Let me see.",
        "No.",
        False,
    )
    assert third.filter(agent="oracle").select("reply", "simulated").row(0) == ("No.", True)
    with pytest.raises(InputError, match="already exists"):
        causalrun.export(study.folder, out=f"all.{suffix}")


def test_a_moved_run_is_analysed_again_without_its_inputs(study, tmp_path):
    shutil.move(study.folder, "moved")
    shutil.rmtree(tmp_path / "home")
    again = causalrun.analyze("moved", quiet=True)
    assert "humans" in again.metrics["agent"]
    assert_frame_equal(again.metrics, study.metrics)


def test_a_bundle_gives_the_same_metrics_and_tells_nothing_of_its_origin(study, tmp_path):
    bundle = causalrun.bundle(study.folder, out="shared.zip", quiet=True)
    shutil.rmtree(tmp_path / "home")
    assert_frame_equal(causalrun.analyze(bundle, quiet=True).metrics, study.metrics)
    with zipfile.ZipFile(bundle) as archive:
        archive.extractall(opened := tmp_path / "opened")
    assert (opened / "report.html").exists()
    for path in filter(lambda path: path.is_file(), opened.rglob("*")):
        content = (
            pl.read_parquet(path).write_ndjson().encode() if path.suffix == ".parquet" else path.read_bytes()
        )
        for private in (tmp_path.name, PROLIFIC[:20], KEY):
            assert private.encode() not in content, path
    repeated = causalrun.batch(opened / "inputs" / "config.yaml", out="repeated", quiet=True)
    assert_frame_equal(repeated.metrics, study.metrics)


def test_a_key_in_a_plugin_stops_the_bundle(study, monkeypatch, tmp_path):
    monkeypatch.setenv("LAB_API_KEY", KEY)
    with (study.folder / "inputs" / "talker.py").open("a", encoding="utf-8") as file:
        file.write(f"key = {KEY!r}")
    with pytest.raises(InputError, match=r"talker\.py: holds the value of LAB_API_KEY") as caught:
        causalrun.bundle(study.folder, out="shared.zip", quiet=True)
    assert KEY not in str(caught.value) and not (tmp_path / "shared.zip").exists()


def test_another_zip_file_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("people.csv", "a,b")
    (tmp_path / "cut.zip").write_bytes(b"PK")
    for name, message in (("other.zip", "it is no bundle"), ("cut.zip", "damaged")):
        with pytest.raises(InputError, match=message):
            causalrun.analyze(tmp_path / name, quiet=True)
