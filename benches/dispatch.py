"""Client CPU for each request: causalrun beside the OpenAI SDK and a bare loop, all saving their results.

Each client runs twice, on few and on many requests, and the difference leaves start-up out.
"""

import asyncio
import os
import statistics
import sys
import tempfile
from pathlib import Path

import orjson
import uvloop

CONCURRENCY = 100
PROMPTS = 1920
ROUNDS = 5
REPLY = "<response><likelihood>70</likelihood><confidence>80</confidence></response>"


async def bare(url, prompts, journal):
    import aiohttp

    async def work(session):
        for number, prompt in prompts:
            body = orjson.dumps({"model": "bench", "messages": [{"role": "user", "content": prompt}]})
            async with session.post(f"{url}/chat/completions", data=body) as response:
                reply = orjson.loads(await response.read())
            text = reply["choices"][0]["message"]["content"]
            os.write(journal, orjson.dumps({"id": number, "text": text, "usage": reply["usage"]}) + b"\n")

    async with aiohttp.ClientSession(headers={"Content-Type": "application/json"}) as session:
        await asyncio.gather(*(work(session) for _ in range(CONCURRENCY)))


async def sdk(url, prompts, journal):
    import openai

    async def work(client):
        for number, prompt in prompts:
            messages = [{"role": "user", "content": prompt}]
            reply = await client.chat.completions.create(model="bench", messages=messages)
            record = {
                "id": number,
                "text": reply.choices[0].message.content,
                "tokens": reply.usage.total_tokens,
            }
            os.write(journal, orjson.dumps(record) + b"\n")

    transport = openai.DefaultAioHttpClient()
    async with openai.AsyncOpenAI(base_url=url, api_key="none", http_client=transport) as client:
        await asyncio.gather(*(work(client) for _ in range(CONCURRENCY)))


def run_peer(name, url, folder, repeats):
    prompts = orjson.loads(Path(folder, "prompts.json").read_bytes())
    with tempfile.TemporaryFile(dir=folder) as journal:
        uvloop.run({"bare": bare, "sdk": sdk}[name](url, enumerate(prompts * int(repeats)), journal.fileno()))


def main():
    from measure import CAUSALRUN, measure, print_table, write_config
    from server import serve

    import causalrun

    def ours(**settings):
        with tempfile.TemporaryDirectory(dir=folder) as out:
            config = write_config(Path(out, "config.yaml"), url, **settings)
            return measure(CAUSALRUN, "batch", config, "--out", out, "--no-analysis").cpu

    def all_different(times):
        """Copies of the three stories under new names, so that every call has a prompt built for it."""
        stories = []
        for number in range(times):
            for name in ("economy", "sociology", "weather"):
                story = next(Path(causalrun.__file__).parent.rglob(f"{name}.yaml"))
                stories.append(str(copy := Path(folder, f"{name}{number}.yaml")))
                copy.write_bytes(story.read_bytes())
        return ours(stories=stories)

    def budgeted(repeats):
        agent = {"provider": "openai-compatible", "model": "bench", "base_url": url, "max_tokens": 100}
        return ours(repeats=repeats, budget=1000, agents=[agent | {"price": {"input": 1, "output": 5}}])

    def peer(name):
        return lambda repeats: measure(sys.executable, __file__, name, url, folder, repeats).cpu

    clients = {
        "`causalrun batch --no-analysis`, every prompt built afresh": (all_different, 30),
        "the same, with 1,920 prompts repeated": (lambda repeats: ours(repeats=repeats), 30),
        "repeated, with a price and a budget": (budgeted, 30),
        "OpenAI SDK on aiohttp and uvloop": (peer("sdk"), 6),
        "bare aiohttp, uvloop, orjson and a journal": (peer("bare"), 30),
    }
    times = {name: [] for name in clients}
    with tempfile.TemporaryDirectory() as folder, serve(REPLY) as url:
        prompts = causalrun.prompts(write_config(Path(folder, "config.yaml"), url))["prompt"].to_list()
        Path(folder, "prompts.json").write_bytes(orjson.dumps(prompts))
        for _ in range(ROUNDS):
            for name, (run, more) in clients.items():
                times[name].append((run(1 + more) - run(1)) / (more * PROMPTS) * 1e6)

    floor = statistics.median([*times.values()][-1])
    print(f"Prompts of {statistics.mean(map(len, prompts)):,.0f} characters; median of {ROUNDS} rounds.\n")
    rows = [
        [
            name,
            f"{(cpu := statistics.median(all_)):.0f}",
            f"{min(all_):.0f} to {max(all_):.0f}",
            f"{cpu / floor:.2f}",
        ]
        for name, all_ in times.items()
    ]
    print_table(["client", "µs of CPU a request", "range", "relative to bare"], rows)


if __name__ == "__main__":
    run_peer(*sys.argv[1:]) if sys.argv[1:] else main()
