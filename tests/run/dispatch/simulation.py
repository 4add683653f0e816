"""Whole runs against a vendor that misbehaves, with kills, config edits and restarts, on a virtual clock.

A schedule is one seed's choice of all these. `play` asserts that no stored reply is bought again or lost,
that the bill stays within the budget and one call, and that every call is answered once the faults stop.
"""

import asyncio
import shutil
from collections import Counter
from contextlib import ExitStack, contextmanager
from itertools import count
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

import orjson

import causalrun
from causalrun.core import plugins
from causalrun.core.calls import Reply
from causalrun.providers.base import Action, Failure, Provider
from causalrun.providers.batches import Batches, Progress
from tests.run.dispatch.virtual_time import VirtualLoop

LIST_PRICE = 0.009
"""Of a call, which stays under its cap. Some vendors bill more."""

# Each fault: what the caller sees, whether the vendor bills all the same, and the most seconds that it lasts.
FAULTS = {
    "unknown 400": (lambda: Failure(Action.REJECTED, "budget_exceeded", status=400, cost=0), False, 60),
    "unknown 429": (lambda: Failure(Action.THROTTLE, "slow down", status=429, wait=1), False, 300),
    "no credit": (lambda: Failure(Action.STOP, "no credit", status=402, cost=0), False, 60),
    "overloaded": (lambda: Failure(Action.RETRY, "overloaded", status=503, cost=0), False, 1500),
    "unreachable": (lambda: Failure(Action.RETRY, "connection refused", cost=0), False, 1500),
    "reset": (lambda: Failure(Action.RETRY, "the connection broke"), True, 20),
    "empty": (lambda: Failure(Action.RETRY, "empty", reply=Reply("complete", "")), True, 20),
}


class Killed(BaseException):
    pass


class Vendor:
    def __init__(self, seed, folder):
        self.random = random = Random(seed)
        self.folder, self.now, self.kill_at, self.dead = folder, 0.0, None, False
        self.cost = LIST_PRICE * random.choice([1, 1, 3])
        self.latency, self.strays = random.choice([0.05, 1, 8]), random.choice([0, 0, 0.05])
        self.faults, self.calm = [], False
        # The budget cannot allow for a surcharge on calls that are lost before any bill has shown it.
        self.surprise = self.cost > LIST_PRICE
        self.bill, self.serials, self.jobs, self.seen = 0.0, count(), {}, Counter()
        self.delivered = {}
        """The id of each reply that reached the client or waits in a job, by its call."""

    def restart(self):
        random, self.dead = self.random, False
        span = self.latency * random.choice([3, 10, 30])
        self.kill_at = self.now + random.random() * span if random.random() < 0.5 else None
        start, self.faults = self.now, []
        for name in random.choices(list(FAULTS), k=random.randrange(3)):
            start += random.random() * span
            self.faults.append((start, start := start + FAULTS[name][2] * random.random() ** 2, name))

    def tick(self):
        """Every step of the vendor passes here. At a kill, the folder is kept as it is at that moment."""
        self.now = asyncio.get_running_loop().time()
        if not self.dead and not self.calm and not self.surprise and self.now > (self.kill_at or 1e99):
            self.dead = True
            self.seen["kill"] += 1
            shutil.copytree(
                self.folder, self.folder.with_name("killed"), ignore=shutil.ignore_patterns(".s*")
            )
        if self.dead:
            raise Killed

    def fault(self):
        if self.calm or self.surprise:
            return None, False
        name = next((name for start, end, name in self.faults if start <= self.now < end), None)
        if not name and self.random.random() < self.strays:
            name = self.random.choice(["unknown 429", "overloaded", "reset"])
        self.seen[name] += 1
        return (FAULTS[name][0](), FAULTS[name][1]) if name else (None, False)

    def sell(self, call):
        """A reply or a failure, billed as it is made."""
        assert call not in self.delivered, "a reply was bought again"
        failure, billed = self.fault()
        self.bill += self.cost * (billed or not failure)
        if failure and failure.reply:
            failure.reply.cost = self.cost
        usage = {"input": 50, "output": 85, "thinking": 0, "cache_read": 0, "cache_write": 0}
        return failure or Reply(
            "complete", "Yes.", usage=usage, cost=self.cost, request_id=str(next(self.serials))
        )


def provider_for(vendor):
    def call_of(agent, key, repeat):
        return agent.model, agent.temperature, key, repeat

    class Jobs(Batches):
        def request(self, id, request):
            return {"id": id, "call": call_of(self.provider.agent, request.key, request.repeat)}

        async def reach(self):
            await asyncio.sleep(0.1)
            vendor.tick()
            failure, billed = vendor.fault()
            if failure and not billed:
                raise failure
            return failure

        async def create(self, label, requests, staged):
            lost, results = await self.reach(), []
            for request in map(orjson.loads, requests):
                vendor.now += vendor.latency / 10  # So that a fault can begin halfway through.
                results.append((request["id"], result := vendor.sell(call := tuple(request["call"]))))
                if isinstance(result, Reply):
                    vendor.delivered[call] = result.request_id
            vendor.jobs[id := f"job{len(vendor.jobs)}"] = label, vendor.now + 3 * vendor.latency, results
            vendor.seen["job"] += 1
            await asyncio.sleep(vendor.latency)
            vendor.tick()
            if lost:
                raise Failure(Action.RETRY, "the connection broke")
            return id

        async def find(self, label, size, staged, others):
            await self.reach()
            return next((id for id, job in vendor.jobs.items() if job[0] == label), None)

        async def look(self, id):
            await self.reach()
            return Progress(vendor.now > vendor.jobs[id][1], "ended", 0, {})

        async def results(self, id, progress):
            for result in vendor.jobs[id][2]:
                vendor.tick()
                yield result

    class Shaky(Provider):
        honours = frozenset({"max_tokens", "temperature", "batch"})

        def __init__(self, agent, variables):
            super().__init__(agent, variables)
            self.batches = Jobs(self)

        async def ask(self, request):
            vendor.tick()
            try:
                result = vendor.sell(call := call_of(self.agent, request.key, request.repeat))
            except AssertionError as error:  # Or it would be taken for a plugin's fault, and retried.
                raise BaseExceptionGroup("bought twice", [error, Killed()]) from None
            slow = isinstance(result, Reply) or result.cost != 0
            await asyncio.sleep(vendor.latency * (0.5 + vendor.random.random()) if slow else 0.02)
            vendor.tick()
            if isinstance(result, Failure):
                raise result
            vendor.delivered[call] = result.request_id
            return result

    return Shaky


@contextmanager
def serving(vendor):
    """Makes the vendor the provider `Shaky`, and every run's clock virtual."""

    def new_loop():
        loop = VirtualLoop()
        loop.jumping.now = vendor.now = vendor.now + 200
        vendor.restart()
        return loop

    plugins.register(provider_for(vendor))
    clock = SimpleNamespace(time=lambda: 1.8e9 + asyncio.get_running_loop().time())
    with ExitStack() as stack:
        for name, value in {
            "dispatch.background.new_event_loop": new_loop,
            "dispatch.sender.LOOK_SECONDS": 60,
            "dispatch.jobs.collect.time": clock,
            "dispatch.jobs.submit.time": clock,
            "store.journal.SPARE_MEGABYTES": (0, 0),
            "store.journal.os.fsync": lambda file: None,
        }.items():
            stack.enter_context(patch(f"causalrun.run.{name}", value))
        yield


def edit(config, random):
    agent = random.choice(config["agents"])
    match random.randrange(10):
        case 0:
            config["budget"] += random.random()
        case 1:
            config["repeats"] = random.choice([1, 2, 3])
        case 2:
            agent["name"] += "x"
        case 3:
            agent["max_tokens"] += 10
        case 4:
            agent["batch"] = not agent["batch"]
        case 5:
            agent["temperature"] = random.choice([0, 1])
        case 6:
            agent["concurrency"] = random.choice([1, 5, 100])


def play(seed, folder):
    """Gives a count of what the schedule met."""
    random, vendor = Random(-seed), Vendor(seed, folder / "run")
    agents = [
        {"provider": "Shaky", "name": model, "model": model, "max_tokens": 100, "temperature": 0}
        | {"batch": random.random() < 0.3, "concurrency": random.choice([1, 5, 100])}
        | {"price": {"input": 1, "output": 100}}
        for model in "ab"[: random.choice([1, 2])]
    ]
    config = {
        "study": "chains",
        "lengths": 3,
        "repeats": 2,
        "agents": agents,
        "budget": random.uniform(0.1, 3),
    }

    def run(**options):
        try:
            return causalrun.batch(config, out=vendor.folder, analysis=False, quiet=True, **options)
        except (Killed, BaseExceptionGroup):
            if not vendor.dead:
                raise
            shutil.rmtree(vendor.folder)
            vendor.folder.with_name("killed").rename(vendor.folder)
            for file in sorted(vendor.folder.glob("journal/*.jsonl"))[-1:]:
                with file.open("ab") as journal:
                    journal.write(b'{"agent": "half a li' * random.randrange(2))
            return None

    with serving(vendor):
        for _ in range(random.randrange(3, 8)):
            shards = random.choice([1, 1, 1, 2])
            run(shard=f"{random.randrange(shards)}/{shards}", wait=random.random() < 0.7)
            assert vendor.bill <= config["budget"] + vendor.cost + 1e-9, "the budget was passed"
            vendor.seen["at the budget"] += vendor.bill > 0.8 * config["budget"]
            vendor.surprise &= not {call[:2] for call in vendor.delivered} >= {
                (agent["model"], agent["temperature"]) for agent in agents
            }
            edit(config, random)

        vendor.calm, config["budget"] = True, 1000
        results = run()
        assert results.complete, results.stops
        assert set(results.judgments["status"]) == {"answered"}
        for _ in range(10):  # Jobs for earlier settings are not waited for.
            if not any(vendor.folder.glob("jobs/*.json")):
                break
            run(shard="0/1")

    lines = [line for file in vendor.folder.glob("journal/*") for line in file.read_bytes().split(b"\n")[:-1]]
    stored = [record["request_id"] for record in map(orjson.loads, lines) if record["outcome"] == "complete"]
    assert sorted(stored) == sorted(vendor.delivered.values()), "a reply was lost"
    del vendor.seen[None]
    return vendor.seen
