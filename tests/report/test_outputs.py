import hashlib
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import polars as pl
import pytest

from causalrun.core.errors import InputError
from causalrun.report.outputs import clear_outputs, outputs_stamp, replacing_outputs
from causalrun.tables.writing import write_frames

WIDE = ["report.html", "metrics.csv", "fits.csv", "figures/fit.svg", "tables/fit.tex"]
NARROW = ["report.html", "metrics.csv", "tables/summary.tex"]


def put(folder, names, text):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def write(folder, names, text, **options):
    with replacing_outputs(folder, text, **options) as staging:
        put(staging, names, text)


def contents(folder):
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_text("latin-1") for name, path in files.items() if "causalrun-" not in name}


def test_a_narrower_set_leaves_nothing_of_the_wider_and_spares_the_users_files(tmp_path):
    write(tmp_path, WIDE, "old")
    put(tmp_path, ["notes.csv", "tables/mine.tex"], "mine")
    write(tmp_path, NARROW, "new")
    mine = {"notes.csv": "mine", "tables/mine.tex": "mine"}
    assert contents(tmp_path) == dict.fromkeys(NARROW, "new") | mine
    assert outputs_stamp(tmp_path) == "new"
    clear_outputs(tmp_path)
    assert (contents(tmp_path), outputs_stamp(tmp_path)) == (mine, None)


def test_kept_files_join_the_new_set_and_a_set_that_lacks_a_file_has_no_stamp(tmp_path):
    write(tmp_path, ["judgments.parquet"], "read")
    write(tmp_path, NARROW, "analysed", keep=["judgments.parquet"])
    assert (contents(tmp_path)["judgments.parquet"], outputs_stamp(tmp_path)) == ("read", "analysed")
    (tmp_path / "judgments.parquet").unlink()
    assert outputs_stamp(tmp_path) is None


def test_an_edited_file_stays_until_the_user_removes_it(tmp_path):
    write(tmp_path, WIDE, "old")
    put(tmp_path, ["metrics.csv", "figures/fit.svg"], "edited")
    for text in ("new", "newer"):
        notes = []
        write(tmp_path, NARROW, text, note=notes.append)
        edits = {"metrics.csv": "edited", "figures/fit.svg": "edited", "metrics.new.csv": text}
        assert contents(tmp_path) == dict.fromkeys(NARROW, text) | edits
        assert "fit.svg has been edited" in notes[0]
        assert notes[1].endswith("The new one is metrics.new.csv.")
        assert outputs_stamp(tmp_path) == text
    (tmp_path / "metrics.csv").unlink()
    write(tmp_path, NARROW, "last")
    assert contents(tmp_path) == dict.fromkeys(NARROW, "last") | {"figures/fit.svg": "edited"}


@pytest.mark.parametrize("name", ["fits.csv", "figures", "figures/fit.svg", "judgments.parquet"])
def test_a_file_in_the_way_is_refused_by_name_and_nothing_changes(tmp_path, name):
    write(tmp_path, [*NARROW, "judgments.parquet"], "old")
    put(tmp_path, [name], "mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name.rpartition('/')[2]}: a result would overwrite"):
        write(tmp_path, [*WIDE, "judgments.parquet"], "new")
    assert (contents(tmp_path), outputs_stamp(tmp_path)) == (before, "old")


def test_an_earlier_result_is_refused_as_an_input(tmp_path):
    write(tmp_path, WIDE, "old")
    with pytest.raises(InputError, match=r"fits\.csv: the analysis would overwrite it"):
        write(tmp_path, NARROW, "new", inputs=[tmp_path / "fits.csv"])
    assert contents(tmp_path) == dict.fromkeys(WIDE, "old")


def test_writers_take_turns(tmp_path):
    with ThreadPoolExecutor() as pool:
        list(pool.map(write, [tmp_path] * 4, [WIDE, NARROW] * 2, ["wide", "narrow"] * 2))
    last = outputs_stamp(tmp_path)
    assert contents(tmp_path) == dict.fromkeys(WIDE if last == "wide" else NARROW, last)


KILLED = f"""
import os, signal, sys
from pathlib import Path
import filelock
from causalrun.report.outputs import replacing_outputs

def kill_in_time(event, arguments, steps=iter(range(int(sys.argv[2]), -99, -1))):
    if event in ("os.rename", "os.remove") and next(steps) == 0:
        os.kill(os.getpid(), signal.SIGKILL)

with replacing_outputs(Path(sys.argv[1]), "new") as staging:
    (staging / "tables").mkdir()
    for name in {NARROW}:
        (staging / name).write_text("new")
    sys.addaudithook(kill_in_time)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_kill_before_any_step_leaves_files_of_one_set_and_the_next_set_is_whole(tmp_path):
    sets = {"old": dict.fromkeys(WIDE, "old"), "new": dict.fromkeys(NARROW, "new")}
    for step in count():
        write(tmp_path, WIDE, "old", note=pytest.fail)
        assert contents(tmp_path) == sets["old"]
        code = subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(step)], check=False).returncode
        left, stamp = contents(tmp_path), outputs_stamp(tmp_path)
        assert len(set(left.values())) <= 1
        if stamp or "report.html" in left:
            assert left == sets[stamp or left["report.html"]]
        if code != -signal.SIGKILL:
            break
    assert (code, stamp) == (0, "new")
    assert step > len(WIDE) + len(NARROW)


def test_results_without_an_index_are_recognised_and_the_users_tables_are_not(tmp_path):
    frame = pl.DataFrame({"agent": ["=a", ""], "status": "ok", "simulated": False, "ea": [1e-9, None]})
    write_frames(dict.fromkeys(["metrics", "profiles", "robustness", "my_subset"], frame), tmp_path)
    frame.write_parquet(tmp_path / "judgments.parquet")
    put(tmp_path, ["report.html", "figures/fit.svg"], "old")
    put(tmp_path, ["robustness.csv", "tables/fit.tex", "contrasts.csv"], "mine")
    listed = dict.fromkeys([*WIDE[3:], "report.html"], hashlib.sha256(b"old").hexdigest())
    put(tmp_path, [".report-files"], json.dumps(listed))
    clear_outputs(tmp_path)
    assert set(contents(tmp_path)) == {
        *("my_subset.csv", "my_subset.parquet", "robustness.csv", "tables/fit.tex", "contrasts.csv")
    }


def test_tables_like_ours_are_the_users_where_no_analysis_has_been(tmp_path):
    frame = pl.DataFrame({"agent": ["a"], "status": "ok", "simulated": False})
    write_frames({"profiles": frame, "judgments": frame}, tmp_path)
    before = contents(tmp_path)
    clear_outputs(tmp_path)
    assert contents(tmp_path) == before
