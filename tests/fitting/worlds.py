"""A slow, readable twin of the circuits, for any network: go through every way that the luck can fall."""

from itertools import product
from math import prod

import numpy as np

from causalrun.fitting import Circuit, Questions


def random_questions(seed, size, links, queries, rungs=("see", "do", "imagine"), together=0.2):
    """A seeded network whose names are in causal order, with queries on each of `rungs` in turn."""
    random, names = np.random.default_rng(seed), "ABCDEFGHIJKL"[:size]
    pairs = [
        (cause, effect)
        for index, effect in enumerate(names)
        for cause in random.permutation([*names[:index]])[:6]
    ]
    chosen = sorted(random.permutation(len(pairs))[:links])
    arrows = [(str(pairs[at][0]), pairs[at][1], bool(random.random() < 0.25)) for at in chosen]

    def states(count):
        return tuple((names[at], int(random.integers(2))) for at in random.permutation(size)[:count])

    def query(rung):
        done = states(
            random.integers(1, 3) if rung == "do" else rung == "imagine" and int(random.random() < 0.2)
        )
        seen = tuple(pair for pair in states(random.integers(4)) if pair[0] not in dict(done))
        return *states(1)[0], seen, done, states(random.integers(1, 3) if rung == "imagine" else 0)

    asked = [query(rungs[index % len(rungs)]) for index in range(queries)]
    return Questions(
        tuple(names), tuple(arrows), tuple(asked), tuple(n for n in names if random.random() < together)
    )


def answers(questions, chances, world):
    """`world(done)` gives each variable's state in every case, and `chances` the chance of each case."""
    found = []
    for target, state, seen, done, supposed in questions.queries:
        actual, imagined = world(dict(done)), world(dict(done) | dict(supposed))
        weights = chances * prod(actual[name] == value for name, value in seen)
        found.append(weights @ (imagined[target] == state) / weights.sum() if weights.sum() else np.nan)
    return np.array(found)


def by_coins(questions, values):
    """Adds up every fall of every coin. `values` are those of `noisy-or-free`, by name."""
    falls = np.array(list(product([False, True], repeat=len(values)))).T
    coins = dict(zip(values, falls, strict=True))
    chances = prod(np.where(coins[name], chance, 1 - chance) for name, chance in values.items())

    def world(done):
        state = {}
        for name in questions.variables:
            into = [(cause, prevents) for cause, effect, prevents in questions.links if effect == name]
            makers = [state[cause] & coins[f"m_{cause}_{name}"] for cause, prevents in into if not prevents]
            stoppers = [state[cause] & coins[f"v_{cause}_{name}"] for cause, prevents in into if prevents]
            made = (np.all if makers and name in questions.combine_all else np.any)(makers, axis=0)
            natural = (coins[f"b_{name}" if into else f"p_{name}"] | made) & ~np.any(stoppers, axis=0)
            state[name] = np.full_like(natural, done[name]) if name in done else natural
        return state

    return answers(questions, chances, world)


def by_draws(questions, chance):
    """Adds up the stretches of each variable's uniform draw. `chance(name, causes)` is that of presence."""
    causes = {name: [link[0] for link in questions.links if link[1] == name] for name in questions.variables}
    tables = {
        name: np.array(
            [chance(name, dict(zip(found, row, strict=True))) for row in product([0, 1], repeat=len(found))]
        )
        for name, found in causes.items()
    }
    cuts = [np.unique([0, *table, 1]) for table in tables.values()]
    draws = dict(
        zip(tables, np.meshgrid(*((cut[1:] + cut[:-1]) / 2 for cut in cuts), indexing="ij"), strict=True)
    )
    chances = prod(np.meshgrid(*map(np.diff, cuts), indexing="ij")).ravel()

    def world(done):
        state = {}
        for name, found in causes.items():
            row = sum(state[cause] * 2**place for place, cause in enumerate(reversed(found)))
            natural = draws[name].ravel() < tables[name][row]
            state[name] = np.full_like(natural, done[name]) if name in done else natural
        return state

    return answers(questions, chances, world)


def by_chain(questions, values):
    """The mutation sampler, with a matrix of moves. `values` are those of `mutation-sampler-free`."""
    names, values = questions.variables, dict(values)
    length = values.pop("chain_length")

    def exact(queries):
        asked = Circuit(names, questions.links, queries, "noisy-or-free", combine_all=questions.combine_all)
        return asked.predict([list(values.values())])[0]

    found = []
    for target, wanted, seen, done, supposed in questions.queries:
        free = [name for name in names if name not in dict(done)]
        bits = np.array(list(product([0, 1], repeat=len(free))))
        states = [tuple(zip(free, map(int, row), strict=True)) for row in bits]
        links = [(*state[at], state[:at], done, ()) for state in states for at in range(len(free))]
        joint = exact(links).reshape(len(states), -1).prod(axis=1)
        moves = (
            (np.abs(bits[:, None] - bits).sum(axis=2) == 1)
            * np.minimum(1, joint / joint[:, None])
            / len(free)
        )
        moves += np.diag(1 - moves.sum(axis=1))
        distance = np.minimum(bits.sum(axis=1), len(free) - bits.sum(axis=1))
        now, visits = 0.5 * (distance == 0), 1e-10 * (distance > 1)
        for share in np.clip(length - np.arange(np.ceil(length)), 0, 1):
            visits, now = visits + share * now, now @ moves
        visits *= [set(seen) <= {*state, *done} for state in states]
        found.append(
            visits @ exact([(target, wanted, state, done, supposed) for state in states]) / visits.sum()
        )
    return np.array(found)
