"""Timing a whole process. Unix only, as the benchmarks are."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import yaml

CAUSALRUN = str(Path(sys.executable).with_name("causalrun"))


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def measure(*command, cwd=None):
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=output, stderr=output, cwd=cwd)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{command} ended with status {process.returncode}:\n{output.read().decode()}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, megabytes)


def write_config(path, url=None, **settings):
    """A collider config with one agent at `url`, unless `settings` say otherwise."""
    agents = [{"name": "bench", "provider": "openai-compatible", "model": "bench", "base_url": url}]
    Path(path).write_text(
        yaml.safe_dump({"study": "collider", "agents": agents} | settings), encoding="utf-8"
    )
    return path


def print_table(headings, rows):
    for row in [headings, ["---"] * len(headings)]:
        print("| " + " | ".join(row) + " |")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
