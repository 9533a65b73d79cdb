"""Linear relations: a gate as an integer combination of earlier nodes, on every case of a small window.

Truth tables are vectors, and their inner products are counts of bits. A Cholesky factorisation of those products
suggests the weights, and the same products then show in integers that nothing is left over.
"""

from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import starts_of
from reluc.ir.jit import ALL_ONES, kernel, popcount, subkernel
from reluc.ir.simulate import every_vector
from reluc.passes.words.graph import BUSY, Graph
from reluc.passes.words.word import Step

_WINDOWS: Final = ((4, 0), (6, 1), (8, 0), (10, 1), (12, 0), (13, 1))  # leaves, and whether the latest goes first
_MOST_LEAVES: Final = 13
_ROOM: Final = 160  # nodes in a window
_FANOUTS: Final = 200  # looked at for each node
# Columns of `facts`, a row for each node.
_STOP: Final = 0  # a window ends at it
_FACTOR: Final = 1  # the literal that products take, if it is busy
_BARRED: Final = 3  # no window may hold it
_SLOT: Final = 2  # its place in the window


class Relations:
    def __init__(self, graph: Graph, stops: list[int]) -> None:
        self._graph = graph
        nodes, pairs = len(graph.fanins), graph.pairs()
        self._pairs = np.concatenate([np.zeros((graph.first_gate, 2), np.int32), pairs])
        self._reader_starts = starts_of(np.bincount(pairs.ravel() >> 1, minlength=nodes))
        self._readers = graph.first_gate + np.argsort(pairs.ravel() >> 1, kind="stable") // 2
        busy = np.array(graph.fanouts) >= BUSY
        busy &= ~busy[self._pairs >> 1].all(axis=1)  # a product of busy nodes is no factor itself
        uses = np.bincount(pairs[busy[pairs >> 1].all(axis=1)].ravel(), minlength=2 * nodes).reshape(-1, 2)
        facts = self._facts = np.zeros((nodes, 4), np.int64)
        facts[:, _FACTOR] = (2 * np.arange(nodes) + uses.argmax(axis=1)) * (uses.max(axis=1) > 1)
        facts[:, _STOP] = facts[:, _FACTOR] > 0
        facts[: graph.first_gate, _STOP] = facts[stops, _STOP] = 1
        products = ((facts[self._pairs >> 1, _FACTOR] == self._pairs) & (self._pairs > 0)).all(axis=1)
        self.ends: list[bool] = (products | (facts[:, _STOP] > 0)).tolist()  # nodes to be taken as they are
        self._window = np.zeros((2 * _ROOM, 2), np.int64)  # two literals, whose AND each entry is
        self._tables = np.zeros((2 * _ROOM, 1 << _MOST_LEAVES - 6), np.uint64)
        self._variables = every_vector(_MOST_LEAVES)
        self._leaves = np.zeros(_MOST_LEAVES + 2, np.int64)
        self._basis, self._weights = np.zeros(2 * _ROOM, np.int64), np.zeros(2 * _ROOM)
        self._factor = np.zeros((2 * _ROOM, 2 * _ROOM))

    def bar(self, nodes: list[int]) -> None:
        self._facts[[node for node in nodes if node < len(self._facts)], _BARRED] = 1

    def find(self, node: int) -> Step | None:
        for most, latest_first in _WINDOWS:
            leaves = _cut(node, most, latest_first, self._pairs, self._facts, self._leaves, self._window)
            size = _fill(
                node, self._pairs, self._reader_starts, self._readers, self._facts, self._leaves[:leaves],
                self._window, self._variables, self._tables,
            )  # fmt: skip
            words = 1 << max(leaves - 6, 0)
            if size and (count := _solve(size, words, self._tables, self._basis, self._weights, self._factor)):
                used = np.flatnonzero(self._weights[:count])
                entries, weights = self._window[self._basis[used]].tolist(), self._weights[used].astype(int).tolist()
                terms = [(self._graph.and_(*entry), weight) for entry, weight in zip(entries, weights, strict=True)]
                return Step(node, 0, terms, self._leaves[:leaves].tolist())
        return None


@subkernel
def _is_in(node: int, facts: Array, window: Array, size: int) -> bool:
    slot = facts[node, _SLOT]
    return slot < size and window[slot, 0] == 2 * node and window[slot, 1] == 1


@subkernel
def _add(node: int, facts: Array, window: Array, size: int) -> int:
    window[size, 0], window[size, 1], facts[node, _SLOT] = 2 * node, 1, size
    return size + 1


@kernel
def _cut(root: int, most: int, latest_first: int, pairs: Array, facts: Array, leaves: Array, window: Array) -> int:
    """Fill `leaves` and return their number. Gates that add no leaf are passed first."""
    size, count, leaves[0] = _add(root, facts, window, 0), 1, root
    while size < _ROOM // 2:
        best, best_score = -1, 0
        for at in range(count):
            node = leaves[at]
            new = (
                2 - _is_in(pairs[node, 0] >> 1, facts, window, size) - _is_in(pairs[node, 1] >> 1, facts, window, size)
            )
            score = node + ((2 - new) >> latest_first << 32)
            if not facts[node, _STOP] and count + new - 1 <= most and score > best_score:
                best, best_score = at, score
        if best < 0:
            break
        node = leaves[best]
        count -= 1
        leaves[best] = leaves[count]
        for side in range(2):
            if not _is_in(pairs[node, side] >> 1, facts, window, size):
                leaves[count] = pairs[node, side] >> 1
                size = _add(leaves[count], facts, window, size)
                count += 1
    return count


@subkernel
def _fill_and(a: int, b: int, facts: Array, tables: Array, slot: int, words: int) -> None:
    one, other = facts[a >> 1, _SLOT], facts[b >> 1, _SLOT]
    for word in range(words):
        tables[slot, word] = (tables[one, word] ^ np.uint64(-(a & 1))) & (tables[other, word] ^ np.uint64(-(b & 1)))


@kernel
def _fill(
    root: int, pairs: Array, reader_starts: Array, readers: Array, facts: Array, leaves: Array,
    window: Array, variables: Array, tables: Array,
) -> int:  # fmt: skip
    """List the constant, the leaves, products of factors, the earlier gates over the leaves, and last the root."""
    words = 1 << max(len(leaves) - 6, 0)
    window[0, 0], window[0, 1], size = 1, 1, 1
    for word in range(words):
        tables[0, word] = ALL_ONES
    for at in range(len(leaves)):
        if facts[leaves[at], _BARRED]:
            return 0
        for word in range(words):
            tables[size, word] = variables[at, word]
        size = _add(leaves[at], facts, window, size)
    for at in range(len(leaves)):
        for other in range(at):
            a, b = facts[leaves[at], _FACTOR], facts[leaves[other], _FACTOR]
            if a and b:
                window[size, 0], window[size, 1] = a, b
                _fill_and(a, b, facts, tables, size, words)
                size += 1
    at = 1
    while at < size:
        if window[at, 1] == 1:
            first = reader_starts[window[at, 0] >> 1]
            for reader in readers[first : min(reader_starts[(window[at, 0] >> 1) + 1], first + _FANOUTS)]:
                a, b = pairs[reader, 0], pairs[reader, 1]
                fits = reader < root and size < len(window) - 1 and not _is_in(reader, facts, window, size)
                if (
                    fits
                    and not facts[reader, _BARRED]
                    and _is_in(a >> 1, facts, window, size)
                    and _is_in(b >> 1, facts, window, size)
                ):
                    _fill_and(a, b, facts, tables, size, words)
                    size = _add(reader, facts, window, size)
        at += 1
    a, b = pairs[root, 0], pairs[root, 1]
    if not (_is_in(a >> 1, facts, window, size) and _is_in(b >> 1, facts, window, size)):
        return 0
    _fill_and(a, b, facts, tables, size, words)
    return size + 1


@subkernel
def _overlap(tables: Array, one: int, other: int, words: int) -> int:
    count = 0
    for word in range(words):
        count += popcount(tables[one, word] & tables[other, word])
    return count


@kernel
def _solve(size: int, words: int, tables: Array, basis: Array, weights: Array, factor: Array) -> int:
    """Write the last table as whole `weights` times those of `basis`, and return their number; or else 0."""
    count, root, left = np.int64(0), size - 1, 0.0
    for entry in range(size):
        left = float(_overlap(tables, entry, entry, words))
        for row in range(count):
            value = float(_overlap(tables, entry, basis[row], words))
            for column in range(row):
                value -= factor[count, column] * factor[row, column]
            factor[count, row] = value / factor[row, row]
            left -= factor[count, row] ** 2
        if left > 1e-5 and entry < root:
            basis[count], factor[count, count] = entry, np.sqrt(left)
            count += 1
    if left > 1e-5:
        return 0
    for row in range(count - 1, -1, -1):
        value = factor[count, row]
        for later in range(row + 1, count):
            value -= factor[later, row] * weights[later]
        weights[row] = value / factor[row, row]
    distance = _overlap(tables, root, root, words)
    for row in range(count):
        weight = round(weights[row]) if abs(weights[row]) < 1024 else 0
        weights[row] = weight
        if weight:
            distance -= 2 * weight * _overlap(tables, root, basis[row], words)
            distance += weight * weight * _overlap(tables, basis[row], basis[row], words)
            for column in range(row):
                if weights[column]:
                    distance += 2 * weight * int(weights[column]) * _overlap(tables, basis[row], basis[column], words)
    return int(count) if distance == 0 else 0
