"""A slow, readable twin of the core: add up the eight states, search a dense grid, refine with SciPy."""

from functools import cache
from itertools import product

import numpy as np
from scipy.ndimage import minimum_filter
from scipy.optimize import minimize

EDGE = 1e-6
CHANCE, WEIGHT = (EDGE, 1 - EDGE), (-3, 3)
BOUNDS = {
    "noisy-or": [CHANCE] * 3,
    "noisy-or-role": [CHANCE] * 4,
    "noisy-or-cause": [CHANCE] * 4,
    "noisy-or-cause-priors": [CHANCE] * 5,
    "logistic": [WEIGHT] * 2 + [CHANCE],
    "logistic-role": [WEIGHT] * 3 + [CHANCE],
    "logistic-cause": [WEIGHT] * 3 + [CHANCE],
    "logistic-cause-priors": [WEIGHT] * 3 + [CHANCE] * 2,
    "mutation-sampler": [CHANCE] * 3 + [(2, 64)],
    "bayesian-sampler": [CHANCE] * 3 + [(0, 0.5)],
}
CASES = [
    (model, graph)
    for model in BOUNDS
    for graph in ("collider", "fork", "chain")
    if graph == "collider" or not model.endswith("priors")
]
KINDS = ("near", "noise", "extremes", "missing")

# What each task asks about, and what it gives.
TASKS = [
    ("e", {"i": 0, "j": 0}),
    ("e", {"i": 0, "j": 1}),
    ("e", {"i": 1, "j": 1}),
    ("i", {"j": 1}),
    ("i", {"j": 0}),
    ("i", {"e": 1, "j": 1}),
    ("i", {"e": 1}),
    ("i", {"e": 1, "j": 0}),
    ("i", {"e": 0, "j": 1}),
    ("i", {"e": 0}),
    ("i", {"e": 0, "j": 0}),
]
STATES = np.array(list(product([0, 1], repeat=3)))
X1, MIDDLE, X2 = STATES.T
NEIGHBOURS = np.abs(STATES[:, None] - STATES).sum(axis=2) == 1


def queries(model, graph):
    """Pairs of a task and the outer variable, 0 or 1, that is Ci."""
    ways = 2 if "cause" in model or graph == "chain" else 1
    return [(task, asked) for task in range(11) for asked in range(1 if task in (0, 2) else ways)]


@cache
def _masks(asked):
    variables = {"e": MIDDLE, "i": (X1, X2)[asked], "j": (X2, X1)[asked]}
    given = np.array(
        [np.all([variables[name] == value for name, value in task[1].items()], axis=0) for task in TASKS]
    )
    return (given * np.array([variables[task[0]] for task in TASKS])).T.astype(float), given.T.astype(float)


def _joint(parameters, model, graph, asked):
    base, *rest = parameters.T[:, :, None]
    if model.endswith("priors"):
        m1, m2, p1, p2 = rest
    elif model.endswith(("role", "cause")):
        m1, m2, p1, p2 = *rest, rest[2]
    else:
        m1, m2, p1, p2 = rest[0], rest[0], rest[1], rest[1]
    if model.endswith("role") and asked:
        m1, m2 = m2, m1

    def root(x, p):
        return np.where(x, p, 1 - p)

    def effect(x, first, second):
        if model.startswith("logistic"):
            absent = 1 / (1 + np.exp(base + m1 * first + m2 * second))
        else:
            absent = (1 - base) * (1 - m1) ** first * (1 - m2) ** second
        return np.where(x, 1 - absent, absent)

    if graph == "collider":
        return root(X1, p1) * root(X2, p2) * effect(MIDDLE, X1, X2)
    if graph == "fork":
        return root(MIDDLE, p1) * effect(X1, MIDDLE, 0) * effect(X2, 0, MIDDLE)
    return root(X1, p1) * effect(MIDDLE, X1, 0) * effect(X2, 0, MIDDLE)


def _mutate(joint, length):
    moves = NEIGHBOURS * np.minimum(1, joint[:, None, :] / joint[:, :, None]) / 3
    moves += np.eye(8) * (1 - moves.sum(axis=2, keepdims=True))
    now = np.zeros((len(joint), 1, 8))
    now[:, :, [0, 7]] = 0.5
    visits = np.zeros_like(joint)
    for share in np.clip(length - np.arange(np.ceil(length.max()))[:, None], 0, 1):
        visits += share[:, None] * now[:, 0]
        now = now @ moves
    return visits


def predict(parameters, model="noisy-or", graph="collider"):
    parameters = np.atleast_2d(np.asarray(parameters, dtype=float))
    asks = queries(model, graph)
    sides = []
    for asked in range(1 + (len(asks) > 11)):
        joint = _joint(parameters, model, graph, asked)
        if model == "mutation-sampler":
            joint = _mutate(joint, parameters[:, 3])
        hits, given = _masks(asked)
        sides.append(joint @ hits / (joint @ given))
    predictions = np.stack([sides[asked][:, task] for task, asked in asks], axis=1)
    if model == "bayesian-sampler":
        return (1 - 2 * parameters[:, 3:]) * predictions + parameters[:, 3:]
    return predictions


def error(predictions, values, weights, delta=np.inf):
    """The weighted mean of squared errors, or of twice Huber's loss."""
    distance = np.abs(predictions - values)
    capped = np.minimum(distance, delta)
    return (weights * capped * (2 * distance - capped)).sum(axis=-1) / np.sum(weights, axis=-1)


def loss(parameters, means, weights, model="noisy-or", graph="collider", delta=np.inf):
    return error(predict(parameters, model, graph), means, weights, delta)


@cache
def _grid(model, graph):
    count = {3: 21, 4: 11, 5: 7}[len(BOUNDS[model])]
    positions = (1 - np.cos(np.linspace(0, np.pi, count))) / 2
    positions = positions.clip(1e-3, 1 - 1e-3)
    axes = [
        low * (high / low) ** positions if low > 1 else low + (high - low) * positions
        for low, high in BOUNDS[model]
    ]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    return points, predict(points.reshape(-1, len(axes)), model, graph)


def fit(values, weights, model="noisy-or", graph="collider", delta=np.inf, columns=slice(None), starts=4):
    """The least loss and its parameters. `columns` gives each value's query where values are single rows."""
    points, predictions = _grid(model, graph)
    losses = error(predictions[:, columns], values, weights, delta).reshape(points.shape[:-1])
    valleys = losses == minimum_filter(losses, size=3, mode="nearest")
    lower, upper = np.array(BOUNDS[model], dtype=float).T

    def loss_and_slopes(x):
        steps = 1e-4 * np.minimum(np.minimum(x - lower, upper - x) + EDGE, 1e-2)
        probes = np.vstack([x, x + np.diag(steps), x - np.diag(steps)])
        around = error(predict(probes, model, graph)[:, columns], values, weights, delta)
        return around[0], (around[1 : len(x) + 1] - around[len(x) + 1 :]) / (2 * steps)

    options = {"ftol": 1e-15, "gtol": 1e-10, "maxfun": 300}
    ends = [
        minimize(loss_and_slopes, start, jac=True, method="L-BFGS-B", bounds=BOUNDS[model], options=options).x
        for start in points[valleys][np.argsort(losses[valleys])[:starts]]
    ]
    if model == "mutation-sampler":
        # This loss has creases, on which a method that uses slopes stalls.
        options = {"xatol": 1e-6, "fatol": 1e-10, "maxfev": 600}
        best = min(ends, key=lambda end: loss_and_slopes(end)[0])
        ends.append(
            minimize(
                lambda x: error(predict(x, model, graph)[0, columns], values, weights, delta),
                best,
                method="Nelder-Mead",
                bounds=BOUNDS[model],
                options=options,
            ).x
        )
    return min(((loss_and_slopes(end)[0], end) for end in ends), key=lambda pair: pair[0])


def problems(kind, count, model="noisy-or", graph="collider", seed=0):
    """Seeded means and weights: near the model, pure noise, only 0, 50 and 100, or with tasks missing."""
    random = np.random.default_rng([seed, KINDS.index(kind)])
    lower, upper = np.array(BOUNDS[model], dtype=float).T
    exact = predict(random.uniform(lower, upper, (count, len(lower))), model, graph)
    near = (exact + random.normal(0, 0.05, exact.shape)).clip(0, 1)
    noise, weights = random.random(exact.shape), random.integers(6, 25, exact.shape).astype(float)
    if kind == "missing":
        weights *= random.permuted(
            np.arange(exact.shape[1]) >= random.integers(1, exact.shape[1] // 2 + 1, (count, 1)), axis=1
        )
        return np.where(random.random((count, 1)) < 0.5, near, noise), weights
    return {"near": near, "noise": noise, "extremes": random.integers(0, 3, exact.shape) / 2}[kind], weights
