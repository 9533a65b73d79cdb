"""Linear relations: a gate as an integer combination of earlier nodes, on every case of a small window."""

from typing import Any, Final, NamedTuple

import numpy as np

from reluc.ir.accessors import readers_of
from reluc.ir.aig import FEWEST_LEAVES, FREE_THEN_LATEST
from reluc.ir.arrays import Array
from reluc.ir.draft import Draft
from reluc.ir.graph import Graph
from reluc.ir.jit import ALL_ONES, kernel, subkernel
from reluc.ir.simulate import every_vector
from reluc.ir.span import MOST_RANK, backward, extend, overlap, residue, span_type
from reluc.passes.words.gates import BUSY, Gates
from reluc.passes.words.word import Step

_MOST_LEAVES: Final = 13
_WINDOWS = tuple(zip((4, 6, 8, 10, 12, _MOST_LEAVES), 3 * (FEWEST_LEAVES, FREE_THEN_LATEST), strict=True))
_ROOM: Final = 320  # tables in a window
_READERS_TRIED: Final = 200  # of each node
_LARGEST_WEIGHT: Final = 1023  # anything larger stands for a fraction


class _Window(NamedTuple):
    pairs: Array
    factors: Array  # by node: the literal that products take, if it is busy
    is_barred: Array  # by node: no window may hold it
    slots: Array  # by node: its place in the window
    entries: Array  # by slot: two literals, whose AND it is
    tables: Array  # by slot
    spans: Array


class Relations:
    def __init__(self, aig: Gates, stops: list[int]) -> None:
        self._aig, pairs = aig, aig.pairs()
        nodes = len(pairs)
        self._graph = Graph.of(Draft.of(aig.extended()), np.arange(nodes))
        busy = np.array(aig.fanouts) >= BUSY
        busy &= ~busy[pairs >> 1].all(axis=1)  # a product of busy nodes is no factor itself
        uses = np.bincount(pairs[busy[pairs >> 1].all(axis=1)].ravel(), minlength=2 * nodes).reshape(-1, 2)
        factors = (2 * np.arange(nodes) + uses.argmax(axis=1)) * (uses.max(axis=1) > 1)
        self._stops = factors > 0
        self._stops[: aig.first_gate] = self._stops[stops] = True
        products = ((factors[pairs >> 1] == pairs) & (pairs > 0)).all(axis=1)
        self.ends: list[bool] = (products | self._stops).tolist()  # nodes to be taken as they are
        tables = np.zeros((_ROOM, 1 << _MOST_LEAVES - 6), np.uint64)
        spans = np.zeros(1, span_type(MOST_RANK, tables.shape[1]))
        tables[0] = spans["mask"] = ALL_ONES
        by_node = np.zeros(nodes, np.bool_), np.zeros(nodes, np.int64)
        self._window = _Window(pairs, factors, *by_node, np.ones((_ROOM, 2), np.int64), tables, spans)
        self._leaf_tables = every_vector(_MOST_LEAVES)

    def bar(self, nodes: list[int]) -> None:
        self._window.is_barred[[node for node in nodes if node < len(self.ends)]] = True

    def find(self, node: int) -> Step | None:
        window, span = self._window, self._window.spans[0]
        for most, order in _WINDOWS:
            leaves = self._aig.cut(self._aig.reads(node), most, most, order, self._stops)
            if _relate(self._graph, window, node, leaves, self._leaf_tables):
                used = np.flatnonzero(span["solution"][: span["rank"]])
                entries, weights = window.entries[span["slots"][used]].tolist(), span["solution"][used].tolist()
                terms = [(self._aig.and_(*entry), weight) for entry, weight in zip(entries, weights, strict=True)]
                return Step(node, 0, terms, leaves.tolist())
        return None


@subkernel
def _is_in(window: Any, size: int, node: int) -> bool:
    slot = window.slots[node]
    return slot < size and window.entries[slot, 0] == 2 * node and window.entries[slot, 1] == 1


@subkernel
def _add_and(window: Any, slot: int, a: int, b: int) -> None:
    tables, one, other = window.tables, window.slots[a >> 1], window.slots[b >> 1]
    window.entries[slot, 0], window.entries[slot, 1] = a, b
    for word in range(window.spans[0].words):
        tables[slot, word] = (tables[one, word] ^ np.uint64(-(a & 1))) & (tables[other, word] ^ np.uint64(-(b & 1)))


@subkernel
def _add_gate(window: Any, size: int, gate: int) -> bool:
    """Evaluate a gate in the next slot, if the window holds both its operands."""
    a, b = window.pairs[gate, 0], window.pairs[gate, 1]
    if not (_is_in(window, size, a >> 1) and _is_in(window, size, b >> 1)):
        return False
    _add_and(window, size, a, b)
    window.entries[size, 0], window.entries[size, 1], window.slots[gate] = 2 * gate, 1, size
    return True


@kernel
def _relate(graph: Any, window: Any, root: int, leaves: Array, leaf_tables: Array) -> bool:
    """Write the root as a sum of the constant, the leaves, products of factors and earlier gates over the leaves."""
    span, tables, size = window.spans[0], window.tables, 1
    span.words, span.rank = 1 << max(len(leaves) - 6, 0), 0
    for leaf in leaves:
        if window.is_barred[leaf]:
            return False
        for word in range(span.words):
            tables[size, word] = leaf_tables[size - 1, word]
        window.entries[size, 0], window.entries[size, 1], window.slots[leaf] = 2 * leaf, 1, size
        size += 1
    for at in range(len(leaves)):
        for other in leaves[:at]:
            if window.factors[leaves[at]] and window.factors[other]:
                _add_and(window, size, window.factors[leaves[at]], window.factors[other])
                size += 1
    slot = 1
    while slot < size:
        readers = readers_of(graph, window.entries[slot, 0] >> 1)
        for at in range(readers.start, min(readers.stop, readers.start + _READERS_TRIED)):
            gate = graph.readers[at]
            if window.entries[slot, 1] == 1 and gate < root and size < _ROOM - 1 and not window.is_barred[gate]:
                size += not _is_in(window, size, gate) and _add_gate(window, size, gate)
        slot += 1
    if not _add_gate(window, size, root):
        return False
    for slot in range(size):
        if span.rank < MOST_RANK:
            extend(tables, span, slot)
    if residue(tables, span, size):
        return False
    backward(span, span.solution)
    # The square of the distance from the root to that sum, now in plain integers.
    weights, distance = span.solution, overlap(tables, span, size, size)
    for i in range(span.rank):
        if abs(weights[i]) > _LARGEST_WEIGHT:
            return False
        if weights[i]:
            distance -= 2 * weights[i] * overlap(tables, span, size, span.slots[i])
            for j in range(span.rank):
                distance += weights[j] and weights[i] * weights[j] * overlap(tables, span, span.slots[i], span.slots[j])
    return distance == 0
