"""Timing a whole process. Unix only, as the benchmarks are."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import yaml

CAUSALRUN = str(Path(sys.executable).with_name("causalrun"))


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


# A process starts with its parent's peak memory, so a small one stands in between.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
process = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(process, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def measure(*command, cwd=None):
    ended = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)], capture_output=True, cwd=cwd
    )
    if ended.returncode:
        sys.exit(f"{command} ended with status {ended.returncode}:\n{ended.stderr.decode()}")
    seconds, cpu, peak = map(float, ended.stdout.split())
    return Cost(seconds, cpu, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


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
