"""The collider's `noisy-or` alone, written for Numba: the rival that `fitting.py` times.

Like the core, it merges tasks that have one answer, takes Newton's steps first, and tries rival starts where
they leave doubt. Its derivatives are worked out by hand, fast-math is on, and nothing is allocated inside the
loop over problems. It leaves out the core's input checks, and its wider search for poor fits.
"""

from itertools import product

import numpy as np
from numba import njit

LOW, HIGH = 1e-6, 1 - 1e-6
COARSE = [(0.15, 0.5, 0.85)]
FINE = [(0.0005, 0.002), (0.06, 0.3), (0.55, 0.8), (0.94, 0.998)]

compiled = njit(fastmath=True, error_model="numpy")
inlined = njit(fastmath=True, error_model="numpy", inline="always")


@inlined
def share(a, a_b, a_m, a_p, r, r_b, r_m, r_p):
    inverse = 1 / (a + r)
    f = a * inverse
    g = 1 - f
    return f, (g * a_b - f * r_b) * inverse, (g * a_m - f * r_m) * inverse, (g * a_p - f * r_p) * inverse


@inlined
def predictions(b, m, p):
    """The eight distinct predictions, each with its slopes along b, m and p."""
    nb, nm, q = 1 - b, 1 - m, 1 - p
    one, one_b, one_m = 1 - nb * nm, nm, nb
    two, two_b, two_m = 1 - nb * nm * nm, nm * nm, 2 * nb * nm
    on, on_b, on_m, on_p = p * two + q * one, p * two_b + q * one_b, p * two_m + q * one_m, two - one
    off, off_b, off_m, off_p = p * one + q * b, p * one_b + q, p * one_m, one - b
    return (
        (b, 1.0, 0.0, 0.0),
        (one, one_b, one_m, 0.0),
        (two, two_b, two_m, 0.0),
        (p, 0.0, 0.0, 1.0),
        share(p * two, p * two_b, p * two_m, two, q * one, q * one_b, q * one_m, -one),
        share(p * on, p * on_b, p * on_m, on + p * on_p, q * off, q * off_b, q * off_m, q * off_p - off),
        share(p * one, p * one_b, p * one_m, one, q * b, q, 0.0, -b),
        share(p * nm, 0.0, -p, nm, q, 0.0, 0.0, -1.0),
    )


@inlined
def evaluate(x, y, w):
    loss = g0 = g1 = g2 = h00 = h10 = h11 = h20 = h21 = h22 = 0.0
    tasks = predictions(x[0], x[1], x[2])
    for task in range(8):
        f, d0, d1, d2 = tasks[task]
        weight, error = w[task], f - y[task]
        loss += weight * error * error
        g0, g1, g2 = g0 + weight * error * d0, g1 + weight * error * d1, g2 + weight * error * d2
        h00, h10, h11 = h00 + weight * d0 * d0, h10 + weight * d1 * d0, h11 + weight * d1 * d1
        h20, h21, h22 = h20 + weight * d2 * d0, h21 + weight * d2 * d1, h22 + weight * d2 * d2
    return loss, (g0, g1, g2), (h00, h10, h11, h20, h21, h22)


@inlined
def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def along(a, scale, b):
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@inlined
def times(h, v):
    return dot((h[0], h[1], h[3]), v), dot((h[1], h[2], h[4]), v), dot((h[3], h[4], h[5]), v)


@inlined
def plus_outer(h, scale, v):
    a, b, c = scale * v[0], scale * v[1], scale * v[2]
    return (
        h[0] + a * v[0],
        h[1] + b * v[0],
        h[2] + b * v[1],
        h[3] + c * v[0],
        h[4] + c * v[1],
        h[5] + c * v[2],
    )


@inlined
def solve(h, g, free):
    i0 = free[0] / h[0]
    l10, l20 = h[1] * i0, h[3] * i0
    i1, h21 = free[1] / (h[2] - l10 * h[1]), h[4] - l20 * h[1]
    l21, r1 = h21 * i1, g[1] - l10 * g[0]
    x2 = (g[2] - l20 * g[0] - l21 * r1) * (free[2] / (h[5] - l20 * h[3] - l21 * h21))
    x1 = r1 * i1 - l21 * x2
    return g[0] * i0 - l10 * x1 - l20 * x2, x1, x2


@inlined
def loose(x, slope):
    return 0.0 if (x <= LOW and slope >= 0) or (x >= HIGH and slope <= 0) else 1.0


@inlined
def reach(x, step):
    """How much of a step stays within bounds, and where that ends."""
    end = clamp(x - step)
    return (1.0 if LOW <= x - step <= HIGH else (x - end) / step), end


@inlined
def minimise(h, g, x):
    free = (loose(x[0], g[0]), loose(x[1], g[1]), loose(x[2], g[2]))
    for _ in range(5):
        step = solve(h, g, free)
        (s0, e0), (s1, e1), (s2, e2) = reach(x[0], step[0]), reach(x[1], step[1]), reach(x[2], step[2])
        part = min(s0, s1, s2)
        if part == 1 and free[0] * free[1] * free[2] == 1:
            return e0, e1, e2
        g, x = along(g, -part, times(h, step)), along(x, -part, step)
        x = (e0 if s0 <= part else x[0], e1 if s1 <= part else x[1], e2 if s2 <= part else x[2])
        if part < 1:
            free = (free[0] * (s0 > part), free[1] * (s1 > part), free[2] * (s2 > part))
        elif free[0] < loose(x[0], g[0]):
            free = (1.0, free[1], free[2])
        elif free[1] < loose(x[1], g[1]):
            free = (free[0], 1.0, free[2])
        elif free[2] < loose(x[2], g[2]):
            free = (free[0], free[1], 1.0)
        else:
            break
    return x


@inlined
def corrected(h, moved, turned):
    expected = times(h, moved)
    assumed, seen = dot(moved, expected), dot(moved, turned)
    if assumed <= 1e-30:
        return h
    kept = max(seen, 0.2 * assumed)
    h = plus_outer(h, 1 / kept, along(turned, (kept - seen) / assumed, expected))
    return plus_outer(h, -1 / assumed, expected)


@inlined
def clamp(x):
    return min(max(x, LOW), HIGH)


@inlined
def beyond_doubt(x, loss, h, w):
    corner = min(2 - x[1] - x[2], x[0] + min(x[1], x[2]))
    missing = 0
    for task in range(8):
        missing += w[task] < 0.01
    minors = (h[2] * h[5] - h[4] * h[4], h[0] * h[5] - h[3] * h[3], h[0] * h[2] - h[1] * h[1])
    determinant = h[0] * minors[0] - h[1] * (h[1] * h[5] - h[4] * h[3]) + h[3] * (h[1] * h[4] - h[2] * h[3])
    firm = max(minors) * (loss + 0.001) < 0.6 * determinant
    return loss < 0.02 and 2e-4 + 8 * loss < corner * corner and missing <= 1 and firm


@inlined
def sprint(x, y, w):
    moved = last = (0.0, 0.0, 0.0)
    for age in range(7):
        loss, g, plain = evaluate(x, y, w)
        h = (plain[0] + 1e-4, plain[1], plain[2] + 1e-4, plain[3], plain[4], plain[5] + 1e-4)
        if age >= 2:
            h = corrected(h, moved, along(g, -1.0, last))
        step = solve(h, g, (loose(x[0], g[0]), loose(x[1], g[1]), loose(x[2], g[2])))
        ahead = (clamp(x[0] - step[0]), clamp(x[1] - step[1]), clamp(x[2] - step[2]))
        moved, x, last = along(ahead, -1.0, x), ahead, g
        if abs(dot(g, step)) < 1e-9:
            return x, beyond_doubt(x, loss, plain, w)
    return x, False


@inlined
def damped(diagonal, damping):
    return diagonal * (1 + 1e-14) + min(diagonal, 1.0) * damping + 1e-30


@inlined
def room(x):
    return min(x - LOW, HIGH - x)


@inlined
def near(x, known):
    return abs(x - known) <= 1e-7 + 0.3 * room(known)


@compiled
def descend(trial, y, w, known, bar):
    point, gradient, loss, damping = trial, (0.0, 0.0, 0.0), 1e30, 5e-3
    for _ in range(300):
        found, g, h = evaluate(trial, y, w)
        moved, better = along(trial, -1.0, point), found <= loss
        if better:
            if found > 0.8 * loss:
                h = corrected(h, moved, along(g, -1.0, gradient))
            point, gradient, loss, damping = trial, g, found, max(0.2 * damping, 1e-10)
            h = (damped(h[0], damping), h[1], damped(h[2], damping), h[3], h[4], damped(h[5], damping))
            trial = minimise(h, g, point)
        else:
            trial, damping = along(point, 0.3, moved), max(10 * damping, 1e-3)
        step = along(trial, -1.0, point)
        promise, behind = -dot(gradient, step), loss - bar
        joined = 0.9 * promise < behind and near(trial[0], known[0]) and near(trial[1], known[1])
        if promise <= 1e-10 or (
            better and (promise < 0.01 * behind or (joined and near(trial[2], known[2])))
        ):
            spare = min(
                room(point[0]) - 100 * abs(step[0]),
                room(point[1]) - 100 * abs(step[1]),
                room(point[2]) - 100 * abs(step[2]),
            )
            return loss, trial if better and spare >= 0 else point
    return loss, point


@inlined
def scan(table, y, w, errors):
    """Each grid point's squared error."""
    sums = (
        w[0] * y[0],
        w[1] * y[1],
        w[2] * y[2],
        w[3] * y[3],
        w[4] * y[4],
        w[5] * y[5],
        w[6] * y[6],
        w[7] * y[7],
    )
    squares = 0.0
    for task in range(8):
        squares += sums[task] * y[task]
    for point in range(table.shape[1]):
        error = np.float32(squares)
        for task in range(8):
            predicted = table[task, point]
            error += predicted * (np.float32(w[task]) * predicted - np.float32(2 * sums[task]))
        errors[point] = error


@inlined
def best(errors, first, count):
    least, place = errors[first], first
    for point in range(first + 1, first + count):
        if errors[point] < least:
            least, place = errors[point], point
    return place


@compiled
def solve_all(means, weights, coarse_points, coarse, fine_points, fine):
    fitted = np.empty((len(means), 3))
    errors = np.empty(fine.shape[1], np.float32)
    for row in range(len(means)):
        m, c = means[row], weights[row]
        prior, absent = c[3] + c[4], c[8] + c[9] + c[10]
        scale = 1 / (c[0] + c[1] + c[2] + prior + c[5] + c[6] + c[7] + absent)
        iv = (c[3] * m[3] + c[4] * m[4]) / (prior + 1e-300)
        ix = (c[8] * m[8] + c[9] * m[9] + c[10] * m[10]) / (absent + 1e-300)
        y = (m[0], m[1], m[2], iv, m[5], m[6], m[7], ix)
        w = (c[0] * scale, c[1] * scale, c[2] * scale, prior * scale)
        w = w + (c[5] * scale, c[6] * scale, c[7] * scale, absent * scale)  # noqa: RUF005

        scan(coarse, y, w, errors)
        start = coarse_points[best(errors, 0, coarse.shape[1])]
        x, settled = sprint((start[0], start[1], start[2]), y, w)
        if not settled:
            bar, known = descend(x, y, w, x, 1e30)
            loss, x = bar, known
            scan(fine, y, w, errors)
            for region in range(len(fine_points) // 8):
                point = best(errors, 8 * region, 8)
                if errors[point] < 1.6 * bar + 0.005:
                    start = fine_points[point]
                    found, end = descend((start[0], start[1], start[2]), y, w, known, bar)
                    if found < loss:
                        loss, x = found, end
        fitted[row, 0], fitted[row, 1], fitted[row, 2] = x
    return fitted


def grid(zones):
    points = np.array([point for region in product(zones, repeat=3) for point in product(*region)])
    table = np.array([[task[0] for task in predictions(*point)] for point in points], dtype=np.float32)
    return points, np.ascontiguousarray(table.T)


GRIDS = (*grid(COARSE), *grid(FINE))


def fit_means(means, weights):
    return solve_all(means, weights, *GRIDS)
