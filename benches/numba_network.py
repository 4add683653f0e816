"""Noisy-OR fits of any network, written for Numba: the rival that `networks.py` times.

It adds up the joint states, with exact derivatives, and takes Levenberg-Marquardt steps within bounds from
four starts. Each variable's table is worked out once a step, each state once for all the queries that set
the same variables, and each query visits only the states that agree with it. Fast-math is on, and nothing
is allocated inside the loop over problems.
"""

from itertools import product

import numpy as np
from numba import njit

from causalrun.fitting.models import tie

LOW, HIGH = 1e-6, 1 - 1e-6
compiled = njit(fastmath=True, error_model="numpy")


def prepare(questions, model):
    """The network as arrays, and the starts."""
    names, links = questions.variables, questions.links
    tying = tie(model, names, links, questions.queries)
    into = {name: [at for at, link in enumerate(links) if link[1] == name] for name in names}
    # An entry is one variable's state, with the links into it whose causes are present.
    entries, states, members = {}, {}, []
    for target, wanted, seen, done, _ in questions.queries:
        members.append([])
        for bits in product([0, 1], repeat=len(names)):
            state = dict(zip(names, bits, strict=True))
            if all(state[name] == value for name, value in (*seen, *done)):
                free = [name for name in names if name not in dict(done)]
                keys = [(n, state[n], tuple(at for at in into[n] if state[links[at][0]])) for n in free]
                factors = tuple(entries.setdefault(key, len(entries)) for key in keys)
                members[-1].append(2 * states.setdefault(factors, len(states)) + (state[target] == wanted))

    def ragged(rows):
        return np.cumsum([0, *map(len, rows)]), np.array(
            [item for row in rows for item in row], dtype=np.int64
        )

    coins = [
        [tying.bases[names.index(name)][0], *(tying.strengths[0][at] for at in acting)]
        for name, _, acting in entries
    ]
    prevents = [[0, *(links[at][2] for at in acting)] for *_, acting in entries]
    present = np.array([state for _, state, _ in entries])
    starts = np.random.default_rng(0).uniform(0.1, 0.9, (4, len(tying.parameters)))
    starts[0] = 0.5
    return (*ragged(coins), ragged(prevents)[1], present, *ragged(states), *ragged(members)), starts


@compiled
def evaluate(x, y, w, network, space, gradient, curvature):
    coin_at, coins, prevents, present, factor_at, factors, member_at, members = network
    chance, score, joint, slopes, sums = space
    size = len(x)
    for entry in range(len(present)):
        silent = allowed = 1.0
        for at in range(coin_at[entry], coin_at[entry + 1]):
            if prevents[at]:
                allowed *= 1 - x[coins[at]]
            else:
                silent *= 1 - x[coins[at]]
        on = (1 - silent) * allowed
        chance[entry] = on if present[entry] else 1 - on
        scale = (1 if present[entry] else -1) / chance[entry]
        for k in range(size):
            score[entry, k] = 0
        for at in range(coin_at[entry], coin_at[entry + 1]):
            score[entry, coins[at]] += (
                scale * (-on if prevents[at] else silent * allowed) / (1 - x[coins[at]])
            )
    for state in range(len(joint)):
        value = 1.0
        for k in range(size):
            slopes[state, k] = 0
        for at in range(factor_at[state], factor_at[state + 1]):
            value *= chance[factors[at]]
            for k in range(size):
                slopes[state, k] += score[factors[at], k]
        joint[state] = value

    loss = 0.0
    gradient[:] = 0
    curvature[:] = 0
    for query in range(len(y)):
        sums[:] = 0
        for at in range(member_at[query], member_at[query + 1]):
            state, hit = members[at] >> 1, members[at] & 1
            value = joint[state]
            sums[hit, size] += value
            for k in range(size):
                sums[hit, k] += value * slopes[state, k]
        inverse = 1 / (sums[0, size] + sums[1, size])
        answer = sums[1, size] * inverse
        error = answer - y[query]
        loss += w[query] * error * error
        for k in range(size):
            sums[0, k] = ((1 - answer) * sums[1, k] - answer * sums[0, k]) * inverse
            gradient[k] += w[query] * error * sums[0, k]
            for j in range(k + 1):
                curvature[k, j] += w[query] * sums[0, k] * sums[0, j]
    return loss


@compiled
def solve(x, gradient, curvature, damping, lower, step):
    """Cholesky's method, for the parameters that are not pressed against a bound."""
    for k in range(len(x)):
        held = (x[k] <= LOW and gradient[k] > 0) or (x[k] >= HIGH and gradient[k] < 0)
        step[k] = gradient[k]
        for j in range(k + 1):
            entry = curvature[k, j] + (damping if j == k else 0)
            for i in range(j):
                entry -= lower[k, i] * lower[j, i]
            if j < k:
                lower[k, j] = entry * lower[j, j]
                step[k] -= lower[k, j] * step[j]
            else:
                lower[k, k] = 0 if held else 1 / np.sqrt(max(entry, 1e-30))
        step[k] *= lower[k, k]
    for k in range(len(x) - 1, -1, -1):
        for j in range(k + 1, len(x)):
            step[k] -= lower[j, k] * step[j]
        step[k] *= lower[k, k]


@compiled
def fit(means, weights, network, starts):
    size, entries, states = starts.shape[1], len(network[3]), len(network[4]) - 1
    space = (
        np.empty(entries),
        np.empty((entries, size)),
        np.empty(states),
        np.empty((states, size)),
        np.empty((2, size + 1)),
    )
    fitted, w = np.empty((len(means), size)), np.empty(means.shape[1])
    x, trial, step, gradient, slope = np.empty((5, size))
    curvature, bend, lower = np.empty((3, size, size))
    for row in range(len(means)):
        total, best = weights[row].sum(), np.inf
        for query in range(len(w)):
            w[query] = weights[row, query] / total
        for start in starts:
            x[:] = start
            loss, damping = evaluate(x, means[row], w, network, space, gradient, curvature), 1e-3
            for _ in range(100):
                solve(x, gradient, curvature, damping, lower, step)
                promise = 0.0
                for k in range(size):
                    trial[k] = min(max(x[k] - step[k], LOW), HIGH)
                    promise += gradient[k] * step[k]
                if promise < 1e-9:
                    break
                reached = evaluate(trial, means[row], w, network, space, slope, bend)
                if reached < loss:
                    x, trial, gradient, slope, curvature, bend = trial, x, slope, gradient, bend, curvature
                    loss, damping = reached, damping * 0.2
                else:
                    damping = max(damping * 10, 1e-4)
            if loss < best:
                best = loss
                fitted[row] = x
    return fitted
