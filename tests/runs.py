"""Small runs for tests, in this process or in one that can be killed."""

import subprocess
import sys
import time
from collections import Counter

import orjson
import yaml

import causalrun

ONE_CONDITION = {"study": "collider", "conditions": {"content": "story", "load": "plain", "style": "direct"}}
ITEMS = 240
NORMATIVE = {"name": "normative", "provider": "simulated", "model": "normative"}


class Runs:
    """A config file and its run folder."""

    def __init__(self, folder):
        self.config, self.out = folder / "config.yaml", folder / "run"
        self.processes = []

    def configure(self, *agents, **settings):
        config = ONE_CONDITION | {"agents": list(agents)} | settings
        self.config.write_text(yaml.safe_dump(config), encoding="utf-8")
        return self

    def batch(self, **options):
        return causalrun.batch(self.config, **{"out": self.out, "analysis": False, "quiet": True} | options)

    def start(self, *flags, **options):
        command = [
            sys.executable,
            "-m",
            "causalrun",
            "batch",
            self.config,
            "--out",
            self.out,
            "--no-analysis",
        ]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.processes.append(subprocess.Popen([*command, *flags], encoding="utf-8", **streams | options))
        return self.processes[-1]

    def records(self):
        """The journal's whole lines."""
        files = sorted(self.out.glob("journal/*.jsonl"))
        return [orjson.loads(line) for file in files for line in file.read_bytes().split(b"\n")[:-1]]

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
            process.stdout.close()


def finish(process):
    """The exit status and all that it printed."""
    output = process.stdout.read()
    return process.wait(), output


def statuses(results, agent=None):
    judgments = results.judgments
    return Counter((judgments.filter(agent=agent) if agent else judgments)["status"])


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.002)
