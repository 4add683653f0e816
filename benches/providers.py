"""CPU time to build a request and read a reply, and what batch jobs cost as they grow.

Run from the repository's root: python -m benches.providers
"""

import subprocess
import sys
import time
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import yaml

from causalrun.core.calls import Request
from causalrun.core.items import Item
from causalrun.providers import build_provider
from causalrun.providers.agents import AgentEntry
from causalrun.providers.prices import tariff
from tests.servers import FORMATS, formats
from tests.servers.batches import BatchServer

ITEM = Item("item", "A cause makes its effect likely. " * 60, {}, shared=1500)
REQUEST = Request(ITEM, "key")
TOKENS = {"input": 500, "output": 90, "thinking": 80, "cache_read": 100, "cache_write": 0}


def microseconds(function, *arguments):
    times = timeit.repeat(lambda: function(*arguments), timer=time.process_time, number=20_000, repeat=5)
    return min(times) / 20_000 * 1e6


def read(api, payload):
    return api.accepted(api.read(payload), REQUEST)


def per_call(server):
    print("| format | build, µs | read, µs | price, µs |\n|---|---|---|---|")
    for format in FORMATS:
        [agent] = AgentEntry(**server.agent(format, temperature=0, price={"input": 1, "output": 5})).expand()
        api = build_provider(agent, {})
        payload = formats.REPLIES[format.replace("compatible", "chat")]("m", "50", "complete", None, TOKENS)
        times = [microseconds(api.body, REQUEST), microseconds(read, api, payload)]
        times.append(microseconds(tariff(agent).cost, TOKENS))
        print(f"| {format} | " + " | ".join(f"{each:.2f}" for each in times) + " |")


def batch_jobs(server, format, repeats):
    with TemporaryDirectory() as folder:
        config = Path(folder, "config.yaml")
        settings = {"study": "collider", "repeats": repeats, "agents": [server.agent(format, batch=True)]}
        config.write_text(yaml.safe_dump(settings), encoding="utf-8")
        command = [sys.executable, "-m", "causalrun", "batch", config, "--no-analysis"]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        peak = 0
        while process.status() != psutil.STATUS_ZOMBIE:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        seconds = sum(process.cpu_times()[:2])
        assert process.wait() == 0
    print(f"| {format} | {len(server.billed):,} | {len(server.jobs)} | {seconds:.1f} | {peak / 1e6:.0f} |")


if __name__ == "__main__":
    with BatchServer() as server:
        per_call(server)
    print("\n| batch API | calls | jobs | client CPU, s | peak memory, MB |\n|---|---|---|---|---|")
    for format in ("responses", "anthropic", "gemini"):
        for repeats in (1, 40):
            with BatchServer() as server:
                batch_jobs(server, format, repeats)
