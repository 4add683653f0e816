"""The likeliest simple paths through a matrix of probabilities, by Yen's algorithm."""

import heapq
from collections.abc import Collection
from typing import TypeAlias

import numpy as np

from causalrun.metacausal.equations import Array

Route: TypeAlias = tuple[int, ...]


def likeliest(matrix: Array, start: int, target: int, most: int) -> list[tuple[float, Route]]:
    """Up to `most` routes with their probabilities. Listing all simple paths would take factorial time."""
    found: list[tuple[float, Route]] = []
    waiting: list[tuple[float, Route, int, frozenset[int]]] = []

    def offer(prefix: Route, banned: frozenset[int]) -> None:
        if route := _best(matrix, prefix, banned, target):
            chance = float(matrix[route[:-1], route[1:]].prod()) if len(route) > 1 else 1.0
            heapq.heappush(waiting, (-chance, route, len(prefix), banned))

    offer((start,), frozenset())
    while waiting and len(found) < most:
        cost, route, fixed, banned = heapq.heappop(waiting)
        found.append((-cost, route))
        # Every other route with this prefix leaves this one at exactly one place.
        for length in range(fixed, len(route)):
            offer(route[:length], (banned if length == fixed else frozenset()) | {route[length]})
    return found


def _best(matrix: Array, prefix: Route, banned: Collection[int], target: int) -> Route | None:
    """Dijkstra's likeliest way on from `prefix` whose next state is not banned."""
    chance, parent = np.zeros(len(matrix)), np.full(len(matrix), -1)
    settled = np.isin(np.arange(len(matrix)), prefix)
    node, onward = prefix[-1], np.where(np.isin(np.arange(len(matrix)), list(banned)), 0, matrix[prefix[-1]])
    while node != target:
        better = (onward > chance) & ~settled
        chance[better], parent[better] = onward[better], node
        node = int(np.where(settled, 0, chance).argmax())
        if settled[node] or not chance[node]:
            return None
        settled[node], onward = True, chance[node] * matrix[node]
    tail: list[int] = []
    while node != prefix[-1]:
        tail.append(node)
        node = int(parent[node])
    return (*prefix, *reversed(tail))
