"""The viewer on a finished run of a million different prompts: seconds for each request, and peak memory.

    python benches/viewer.py [CALLS]

Linux only. The viewer opens on the stored judgments, and reads the replies' texts in the background.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

from measure import CAUSALRUN, measure, print_table, write_config

FILTERS = {
    "first page": {},
    "wrong answers": {"is _verdict": "wrong"},
    "one status, far down": {"is status": "answered", "offset": 400_000},
    "search": {"text": "does q"},
}


def rows(run):
    start = time.perf_counter()
    with subprocess.Popen(
        [CAUSALRUN, "view", run, "--no-browser"], stdout=subprocess.PIPE, text=True
    ) as viewer:
        try:
            address = re.search(r"http://\S+/", viewer.stdout.readline())[0]

            def get(path, query=()):
                with urlopen(f"{address}{path}?{urlencode(query)}") as reply:
                    return json.load(reply)

            def timed(name, path, query):
                before = time.perf_counter()
                get(path, query)
                return name, f"{time.perf_counter() - before:.2f} s"

            item = get("calls")["rows"][-1]["item"]
            yield "from the command to the first rows", f"{time.perf_counter() - start:.2f} s"
            yield timed("wrong answers, while texts are read", "calls", FILTERS["wrong answers"])
            while get("state")["reading"]:
                time.sleep(0.2)
            yield "until all texts are read", f"{time.perf_counter() - start:.1f} s"
            yield from (timed(name, "calls", query) for name, query in FILTERS.items())
            yield timed("one item", "item", {"id": item})
            status = Path(f"/proc/{viewer.pid}/status").read_text(encoding="utf-8")
            yield "peak memory", "{:.0f} MB".format(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6)
        finally:
            viewer.terminate()


def main(calls="1000000"):
    with tempfile.TemporaryDirectory() as folder:
        agents = [{"provider": "simulated", "model": "tracer", "parameters": {"slip": 0.05}}]
        design = {"lengths": list(range(2, 12)), "shots": 0, "items_per_length": int(calls) // 20 * 2}
        config = write_config(Path(folder, "chains.yaml"), study="chains", agents=agents, **design)
        measure(CAUSALRUN, "batch", config, "--out", run := Path(folder, "run"), "--no-analysis")
        print_table(["step", "cost"], rows(run))


if __name__ == "__main__":
    main(*sys.argv[1:])
