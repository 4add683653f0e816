"""How much of a quota that the config does not mention is used, and how much stray refusals delay a run."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import polars as pl
from measure import CAUSALRUN, measure, print_table, write_config
from server import Quota, counts, serve

ONE_CONDITION = {"content": "story", "load": "plain", "style": "direct"}
CASES = {
    "200 requests/s": (Quota(200), 0.2, 6000),
    "200 requests/s, with headers": (Quota(200, headers=True), 0.2, 6000),
    "80,000 tokens/s": (Quota(80_000, tokens=True), 0.2, 6000),
    "80,000 tokens/s, with headers": (Quota(80_000, tokens=True, headers=True), 0.2, 6000),
    "200 requests/s, then 50 after 15 s": (Quota(200, change=(15, 50)), 0.2, 4800),
    "50 requests/s, then 200 after 15 s": (Quota(50, change=(15, 200)), 0.2, 9600),
    "200 requests/s, reset each second": (Quota(200, resets=True), 0.2, 6000),
    "50 requests/s, reset each second": (Quota(50, resets=True), 0.2, 1920),
    "2 requests/s": (Quota(2), 0.2, 240),
}


STRAYS = 0.05, 0.2
LATENCY, PROMPTS, CONCURRENCY = 0.2, 6000, 100


def send(url, prompts):
    """The server's counts, and how many prompts have no answer."""
    with tempfile.TemporaryDirectory() as out:
        config = write_config(Path(out, "config.yaml"), url, conditions=ONE_CONDITION, repeats=prompts // 240)
        measure(CAUSALRUN, "batch", config, "--out", out, "--no-analysis")
        lost = prompts - len(pl.read_parquet(Path(out, "judgments.parquet")).filter(status="answered"))
    return counts(url), lost


def run_strays(share, url):
    (found, lost), ideal = send(url, PROMPTS), PROMPTS * LATENCY / CONCURRENCY
    return [
        f"{share:.0%}",
        f"{found['seconds']:.1f}",
        f"{ideal:.1f}",
        f"{found['seconds'] / ideal:.2f}",
        lost,
    ]


def run(name, url):
    prompts = CASES[name][2]
    found, lost = send(url, prompts)
    refused = found["rejected"] / (found["accepted"] + found["rejected"])
    return [
        name,
        f"{prompts:,}",
        f"{found['seconds']:.1f}",
        f"{found['goodput']:.1%}",
        f"{refused:.1%}",
        lost,
    ]


if __name__ == "__main__":
    # The cases mostly wait, so they can share the machine.
    with ExitStack() as stack, ThreadPoolExecutor(len(CASES)) as threads:
        urls = [stack.enter_context(serve("50", latency, quota)) for quota, latency, _ in CASES.values()]
        print_table(["quota", "prompts", "seconds", "used", "refused", "lost"], threads.map(run, CASES, urls))
        print()
        urls = [stack.enter_context(serve("50", LATENCY, strays=share)) for share in STRAYS]
        print_table(["stray 429s", "seconds", "ideal", "ratio", "lost"], map(run_strays, STRAYS, urls))
