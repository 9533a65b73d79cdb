"""A miter: a graph of two-input ANDs, whose *faults* are literals that should all be 0.

Row i of `gates` holds the two literals that node i reads; the rows of the constant and of the inputs are zeros. A sweep
copies a miter node by node, and merges a node into an equal one on a reason that is checked here or in `solver`. Only
those two modules write to a miter or a sweep.
"""

from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import AND, MUX, Circuit, moved
from reluc.ir.jit import ALL_ONES, kernel, subkernel

NODES, COPIED = range(2)  # entries of `counts`
WINDOW_NODES: Final = 160
TABLE_LEAVES: Final = 16
TABLE_WORDS: Final = 256  # of 64 cases, evaluated together


class _Graph:
    """Room for so many nodes, of which no two read the same literals."""

    def __init__(self, inputs: int, room: int) -> None:
        self.inputs = inputs
        self.gates = np.zeros((1 + inputs + room, 2), np.int32)
        self.unique = np.zeros(2 << len(self.gates).bit_length(), np.int32)
        self.counts = np.array([1 + inputs, 1 + inputs], np.int64)

    def add(self, circuit: Circuit) -> Array:
        """Add a well-formed circuit of gates, which takes up to 3 nodes an operand. Returns each node's literal."""
        image = np.arange(0, 2 * circuit.nodes, 2, dtype=np.int32)
        queue = np.empty(2 * int(np.diff(circuit.starts).max()) + 1, np.int64)
        arrays = (circuit.ops.astype(np.uint8), circuit.starts.astype(np.int64), circuit.operands.astype(np.int32))
        _add_circuit(*arrays, 1 + self.inputs, image, queue, self.gates, self.unique, self.counts)
        return image

    def and_(self, a: int, b: int) -> int:
        return conjunction(a, b, self.gates, self.unique, self.counts)

    def xor(self, a: int, b: int) -> int:
        return self.and_(self.and_(a, b) ^ 1, self.and_(a ^ 1, b ^ 1) ^ 1)

    def cone(self, literals: Array) -> tuple[Array, Array, Array]:
        """The gates that these literals depend on, the literals among them, and which nodes they were."""
        gates = self.gates[: self.counts[NODES]]
        live = np.zeros(len(gates), np.bool_)
        live[: 1 + self.inputs] = live[literals >> 1] = True
        _mark_live(gates, live)
        image = (2 * np.cumsum(live) - 2).astype(np.int32)
        return moved(gates[live], image), moved(literals, image), live


class Miter:
    """Compares some `outputs` of two circuits of gates, where the source cares. Any outputs that the other has beyond
    the source's should be 0. There is a fault for each of these in turn, which is proved once it is the literal 0."""

    def __init__(self, source: Circuit, other: Circuit, outputs: Array) -> None:
        assert source.input_count == other.input_count and not source.cells and not other.cells
        self.inputs = source.input_count
        graph = _Graph(self.inputs, 3 * (len(source.operands) + len(other.operands)) + 4 * len(outputs))
        image = graph.add(source)
        free = np.zeros_like(source.outputs) if source.dont_cares is None else source.dont_cares
        ours, free, second_side = moved(source.outputs, image), moved(free, image), graph.counts[NODES]
        theirs = moved(other.outputs, graph.add(other))
        triples = np.column_stack([ours[outputs], theirs[outputs], free[outputs]]).tolist()
        differences = [0 if a == b else graph.and_(graph.xor(a, b), either ^ 1) for a, b, either in triples]
        self.gates, self.faults, live = graph.cone(np.array([*differences, *theirs[len(ours) :]], np.int32))
        self.second_side = int(live[:second_side].sum())  # the first node that the source lacks, before any sweep


class Sweep(_Graph):
    """A miter's copy so far. Old node i equals the literal `image[i]`, and new node j the literal `merged[j]`."""

    def __init__(self, miter: Miter) -> None:
        super().__init__(miter.inputs, len(miter.gates))
        self._miter = miter
        self.image = np.arange(0, 2 * len(self.gates), 2, dtype=np.int32)
        self.merged = self.image.copy()

    def finish(self) -> None:
        """Put the copy in the miter's place."""
        miter = self._miter
        assert self.counts[COPIED] == len(miter.gates)
        miter.gates, miter.faults, _ = self.cone(moved(moved(miter.faults, self.image), self.merged))


@kernel
def _mark_live(gates: Array, live: Array) -> None:
    for node in range(len(gates) - 1, 0, -1):
        if live[node]:
            live[gates[node, 0] >> 1] = live[gates[node, 1] >> 1] = True


@kernel
def conjunction(a: int, b: int, gates: Array, unique: Array, counts: Array) -> int:
    low, high = min(a, b), max(a, b)
    if low == 0 or low ^ high == 1:
        return 0
    if low in (1, high):
        return high
    slot = (low * 0x2545F4914F6CDD1D + high) * 0x5851F42D4C957F2D >> 30 & len(unique) - 1
    while unique[slot]:
        if gates[unique[slot], 0] == low and gates[unique[slot], 1] == high:
            return 2 * unique[slot]
        slot = (slot + 1) & len(unique) - 1
    new = counts[NODES]
    counts[NODES] += 1
    unique[slot], gates[new, 0], gates[new, 1] = new, low, high
    return 2 * new


@kernel
def _add_circuit(
    ops: Array, starts: Array, operands: Array, first_gate: int, image: Array, queue: Array,
    gates: Array, unique: Array, counts: Array,
) -> None:  # fmt: skip
    for node in range(first_gate, len(ops)):
        first, last = 0, 0
        for literal in operands[starts[node] : starts[node + 1]]:
            queue[last] = image[literal >> 1] ^ (literal & 1)
            last += 1
        while last - first > 1:
            a, b = queue[first], queue[first + 1]
            if ops[node] == AND:
                queue[last] = conjunction(a, b, gates, unique, counts)
            else:  # a ? if_one : b, which is XOR for if_one = NOT b
                if_one = b ^ 1
                if ops[node] == MUX:
                    if_one, b, first = b, queue[first + 2], first + 1
                flip = if_one & 1 if a & 1 else b & 1
                one = conjunction(a, if_one ^ flip, gates, unique, counts)
                zero = conjunction(a ^ 1, b ^ flip, gates, unique, counts)
                queue[last] = conjunction(one ^ 1, zero ^ 1, gates, unique, counts) ^ 1 ^ flip
            first, last = first + 2, last + 1
        image[node] = queue[first]


@subkernel
def copy_next(old: Array, image: Array, merged: Array, gates: Array, unique: Array, counts: Array) -> None:
    node = counts[COPIED]
    a, b = image[old[node, 0] >> 1] ^ (old[node, 0] & 1), image[old[node, 1] >> 1] ^ (old[node, 1] & 1)
    a, b = merged[a >> 1] ^ (a & 1), merged[b >> 1] ^ (b & 1)
    image[node] = conjunction(np.int64(a), np.int64(b), gates, unique, counts)
    counts[COPIED] += 1


@subkernel
def fill_and(row: Array, one: Array, other: Array, a: int, b: int, words: int) -> None:
    flip_one, flip_other = np.uint64(-(a & 1)), np.uint64(-(b & 1))
    for word in range(words):
        row[word] = (one[word] ^ flip_one) & (other[word] ^ flip_other)


@subkernel
def agree(gates: Array, slots: Array, inner: Array, a: int, b: int, tables: Array, words: int) -> bool:
    """Whether two literals have the same table, once the leaves have theirs. Node i's is `tables[slots[i]]`."""
    for node in inner:
        one, other = np.int64(gates[node, 0]), np.int64(gates[node, 1])
        fill_and(tables[slots[node]], tables[slots[one >> 1]], tables[slots[other >> 1]], one, other, words)
    first, second, flip = tables[slots[a >> 1]], tables[slots[b >> 1]], np.uint64(-((a ^ b) & 1))
    differences = np.uint64(0)
    for word in range(words):
        differences |= first[word] ^ second[word] ^ flip
    return not differences


@subkernel
def _is_window(gates: Array, slots: Array, inner: Array, leaves: Array, a: int, b: int, holders: Array) -> bool:
    """Whether the literals follow from the leaves by the inner gates in their order, each node in a slot of its own."""
    for slot in range(WINDOW_NODES):
        holders[slot] = -1
    holders[0] = 0
    for index in range(len(leaves) + len(inner)):
        node = leaves[index] if index < len(leaves) else inner[index - len(leaves)]
        if not 0 < slots[node] < WINDOW_NODES or holders[slots[node]] >= 0:
            return False
        if index >= len(leaves):
            one, other = gates[node, 0] >> 1, gates[node, 1] >> 1
            if other == 0 or not (_is_held(one, slots, holders) and _is_held(other, slots, holders)):
                return False
        holders[slots[node]] = node
    return _is_held(a >> 1, slots, holders) and _is_held(b >> 1, slots, holders)


@subkernel
def _is_held(node: int, slots: Array, holders: Array) -> bool:
    return 0 <= slots[node] < WINDOW_NODES and holders[slots[node]] == node


@subkernel
def merge_in_window(
    gates: Array, merged: Array, node: int, literal: int, inner: Array, leaves: Array,
    slots: Array, holders: Array, tables: Array,
) -> bool:  # fmt: skip
    """Merge a node into an older literal, if the two agree on every assignment of a window's leaves."""
    if literal >> 1 >= node or len(leaves) > TABLE_LEAVES:
        return False
    if not _is_window(gates, slots, inner, leaves, 2 * node, literal, holders):
        return False
    words = 1 << max(len(leaves) - 6, 0)
    for first in range(0, words, TABLE_WORDS):
        count = min(words, TABLE_WORDS)
        for word in range(count):
            tables[0, word] = 0
        for index in range(len(leaves)):
            row = tables[slots[leaves[index]]]
            within = ALL_ONES // ((np.uint64(1) << np.uint64(1 << min(index, 5))) + np.uint64(1))
            for word in range(count):
                row[word] = within if index < 6 else np.uint64(-((first + word) >> (index - 6) & 1))
        if not agree(gates, slots, inner, 2 * node, literal, tables, count):
            return False
    merged[node] = literal
    return True
