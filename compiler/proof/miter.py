"""A miter: a graph of two-input ANDs whose *faults* should all be 0. Its kernels merge nodes that they prove equal.

Literals are those of a circuit, and row i of `gates` holds the two that node i reads; the rows of the constant and of
the inputs are zeros. Two nodes are candidates for a merge if simulation has given them one signature.
"""

from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import AND, MUX, Circuit, moved
from reluc.ir.jit import ALL_ONES, kernel, popcount, subkernel

# Columns of the table of nodes. TWIN is the node of the swept graph that this one was made for; OLDER is the next node
# in its list of candidates. SUPPORT folds the inputs under it into 64 bits. The others belong to one window.
LEVEL, TWIN, OLDER, SUPPORT, MARK, SLOT, SIDES = range(7)
# Entries of `counts`.
NODES, SWEPT, WINDOWS, STEPS = range(4)
# Rows of `lists`.
CANDIDATES, _DISTANCES, _INNER, _LEAVES = range(4)

WINDOW_NODES: Final = 160
TABLE_WORDS: Final = 256
_TABLE_LEAVES: Final = 16
_OPEN_LEAVES: Final = 28  # a window may have more leaves on its way, as they join again further down
_TRIED: Final = 4  # candidates for one node
_LOOKED_AT: Final = 4096  # entries of one list
_PAUSE_STEPS: Final = 1 << 22


class Graph:
    """Room for so many nodes, of which no two read the same literals."""

    def __init__(self, inputs: int, room: int) -> None:
        self.inputs = inputs
        self.gates = np.zeros((1 + inputs + room, 2), np.int32)
        self.unique = np.zeros(2 << len(self.gates).bit_length(), np.int32)
        self.counts = np.array([1 + inputs, 1 + inputs, 0, 0], np.int64)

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
def _fill_and(row: Array, one: Array, other: Array, a: int, b: int, words: int) -> None:
    flip_one, flip_other = np.uint64(-(a & 1)), np.uint64(-(b & 1))
    for word in range(words):
        row[word] = (one[word] ^ flip_one) & (other[word] ^ flip_other)


@kernel
def refine(gates: Array, first_gate: int, values: Array, phases: Array, signatures: Array) -> None:
    """Simulate the inputs' `values`, and stir the results into the signatures; a node of phase 1 counts as negated."""
    words = values.shape[1]
    for node in range(len(gates)):
        a, b, row = np.int64(gates[node, 0]), np.int64(gates[node, 1]), values[node]
        if node >= first_gate:
            _fill_and(row, values[a >> 1], values[b >> 1], a, b, words)
        flip, signature = np.uint64(-np.int64(phases[node])), signatures[node]
        for word in range(words):
            signature = (signature ^ signature >> np.uint64(29) ^ row[word] ^ flip) * np.uint64(0x9E3779B97F4A7C15)
        signatures[node] = signature


@subkernel
def _agree(gates: Array, nodes: Array, inner: Array, a: int, b: int, tables: Array, words: int) -> bool:
    """Whether two literals have the same table, once the leaves have theirs."""
    for node in inner:
        one, other = np.int64(gates[node, 0]), np.int64(gates[node, 1])
        row = tables[nodes[node, SLOT]]
        _fill_and(row, tables[nodes[one >> 1, SLOT]], tables[nodes[other >> 1, SLOT]], one, other, words)
    first, second, flip = tables[nodes[a >> 1, SLOT]], tables[nodes[b >> 1, SLOT]], np.uint64(-((a ^ b) & 1))
    differences = np.uint64(0)
    for word in range(words):
        differences |= first[word] ^ second[word] ^ flip
    return not differences


@subkernel
def _always_agree(gates: Array, nodes: Array, inner: Array, leaves: Array, a: int, b: int, tables: Array) -> bool:
    """The proof: the literals agree on every assignment of the leaves."""
    words = 1 << max(len(leaves) - 6, 0)
    for first in range(0, words, TABLE_WORDS):
        for index in range(len(leaves)):
            row = tables[nodes[leaves[index], SLOT]]
            within = ALL_ONES // ((np.uint64(1) << np.uint64(1 << min(index, 5))) + np.uint64(1))
            for word in range(min(words, TABLE_WORDS)):
                row[word] = within if index < 6 else np.uint64(-((first + word) >> (index - 6) & 1))
        if not _agree(gates, nodes, inner, a, b, tables, min(words, TABLE_WORDS)):
            return False
    return True


@subkernel
def _next_leaf(gates: Array, nodes: Array, inner: Array, leaves: Array, window: int) -> int:
    """The index of the leaf to open next, or -1. Those that only one side reads come first, the highest of them."""
    for node in inner[::-1]:
        nodes[gates[node, 0] >> 1, SIDES] |= nodes[node, SIDES]
        nodes[gates[node, 1] >> 1, SIDES] |= nodes[node, SIDES]
    best, best_score = -1, 0
    for index in range(len(leaves)):
        leaf = leaves[index]
        if nodes[leaf, LEVEL]:
            inside = lopsided = 0
            for literal in gates[leaf]:
                if nodes[literal >> 1, MARK] == window:
                    inside += 1
                    lopsided |= nodes[literal >> 1, SIDES] != 3
            rank = 5 if inside == 2 else 4 if lopsided else 3 if nodes[leaf, SIDES] != 3 else 1 + inside
            score = (rank << 32) + (nodes[leaf, LEVEL] if rank > 2 else WINDOW_NODES - nodes[leaf, SLOT])
            if score > best_score:
                best, best_score = index, score
    return best


@subkernel
def _equal_in_window(gates: Array, nodes: Array, counts: Array, a: int, b: int, lists: Array, tables: Array) -> bool:
    """Grow a window down from two literals until its leaves make them agree. Slot 0 is the constant."""
    counts[WINDOWS] += 1
    window, inner, leaves = counts[WINDOWS], lists[_INNER], lists[_LEAVES]
    nodes[0, MARK], nodes[0, SLOT] = window, 0
    slots, inner_count, leaf_count, one, other = 1, 0, 0, a, b
    while True:
        for side in (1, 2):
            node = (one if side == 1 else other) >> 1
            if nodes[node, MARK] != window:
                nodes[node, MARK], nodes[node, SLOT], nodes[node, SIDES] = window, slots, 0 if inner_count else side
                leaves[leaf_count] = node
                slots, leaf_count = slots + 1, leaf_count + 1
        counts[STEPS] += inner_count + leaf_count
        if leaf_count <= _TABLE_LEAVES:
            for leaf in leaves[:leaf_count]:
                tables[nodes[leaf, SLOT], 0] = tables[WINDOW_NODES, nodes[leaf, SLOT]]
            if _agree(gates, nodes, inner[:inner_count], a, b, tables, np.int64(1)):
                counts[STEPS] += inner_count << leaf_count >> 11
                if _always_agree(gates, nodes, inner[:inner_count], leaves[:leaf_count], a, b, tables):
                    return True
        index = _next_leaf(gates, nodes, inner[:inner_count], leaves[:leaf_count], window)
        if index < 0 or leaf_count > _OPEN_LEAVES or slots + 2 > WINDOW_NODES:
            return False
        node, leaf_count = leaves[index], leaf_count - 1
        leaves[index], index = leaves[leaf_count], inner_count
        while index and inner[index - 1] > node:
            inner[index], index = inner[index - 1], index - 1
        inner[index], inner_count = node, inner_count + 1
        one, other = gates[node, 0], gates[node, 1]


@kernel
def list_candidates(nodes: Array, first: int, last: int, signatures: Array, merged: Array, newest: Array) -> None:
    """Put these nodes at the heads of the lists for their signatures."""
    for node in range(first, last):
        if merged[node] == 2 * node:
            slot = signatures[nodes[node, TWIN]] >> np.uint64(32) & np.uint64(len(newest) - 1)
            nodes[node, OLDER], newest[slot] = newest[slot], node


@subkernel
def _nearest(nodes: Array, counts: Array, node: int, signatures: Array, newest: Array, lists: Array) -> int:
    """List a node's candidates, and count them. Gates that are seldom 1 have many; then the most alike are taken."""
    found, distances, signature = lists[CANDIDATES], lists[_DISTANCES], signatures[nodes[node, TWIN]]
    older, count = newest[signature >> np.uint64(32) & np.uint64(len(newest) - 1)], 0
    for _ in range(_LOOKED_AT):
        if older < 0:
            break
        counts[STEPS] += 1
        if older and signatures[nodes[older, TWIN]] == signature:
            distance = abs(nodes[older, LEVEL] - nodes[node, LEVEL])
            distance += 8 * popcount(np.uint64(nodes[older, SUPPORT] ^ nodes[node, SUPPORT]))
            index = count
            while index and distances[index - 1] > distance:
                found[index], distances[index], index = found[index - 1], distances[index - 1], index - 1
            found[index], distances[index], count = older, distance, min(count + 1, _TRIED)
        older = nodes[older, OLDER]
    found[count] = 0
    return count + (signature == signatures[0])


@kernel
def sweep(
    old: Array, image: Array, phases: Array, signatures: Array, gates: Array, unique: Array, counts: Array,
    nodes: Array, merged: Array, newest: Array, lists: Array, tables: Array, asked: Array,
) -> int:  # fmt: skip
    """Copy `old` from `counts[SWEPT]` on, and merge each new node into an older one if a window proves them equal.

    Returns 0 at the end and at pauses. If the twin of the last node made is `asked`, and no window settles its
    candidates, returns how many literals `lists[CANDIDATES]` holds; the caller then merges the node or lists it.
    """
    while counts[SWEPT] < len(old) and counts[STEPS] < _PAUSE_STEPS:
        twin, made = counts[SWEPT], counts[NODES]
        counts[SWEPT] += 1
        counts[STEPS] += 5
        a, b = image[old[twin, 0] >> 1] ^ (old[twin, 0] & 1), image[old[twin, 1] >> 1] ^ (old[twin, 1] & 1)
        a, b = merged[a >> 1] ^ (a & 1), merged[b >> 1] ^ (b & 1)
        image[twin] = conjunction(np.int64(a), np.int64(b), gates, unique, counts)
        node = np.int64(image[twin] >> 1)
        if counts[NODES] == made and nodes[node, TWIN] != twin:
            continue
        nodes[node, LEVEL], nodes[node, TWIN] = 1 + max(nodes[a >> 1, LEVEL], nodes[b >> 1, LEVEL]), twin
        nodes[node, SUPPORT] = nodes[a >> 1, SUPPORT] | nodes[b >> 1, SUPPORT]
        candidates, count = lists[CANDIDATES], _nearest(nodes, counts, node, signatures, newest, lists)
        for index in range(count):
            candidates[index] = 2 * candidates[index] + (phases[twin] ^ phases[nodes[candidates[index], TWIN]])
            if _equal_in_window(gates, nodes, counts, 2 * node, candidates[index], lists, tables):
                merged[node] = candidates[index]
                break
        if merged[node] == 2 * node and count and asked[twin]:
            return count
        list_candidates(nodes, node, node + 1, signatures, merged, newest)
    return 0


@kernel
def surroundings(gates: Array, nodes: Array, counts: Array, roots: Array, skipped: Array, found: Array) -> int:
    """Fill `found` with the gates nearest below some literals, as far as `skipped` ones. Returns how many there are."""
    counts[WINDOWS] += 1
    count = 0
    for opened in range(len(found) + 1):
        if opened > count:
            break
        for literal in gates[found[opened - 1]] if opened else roots:
            node = literal >> 1
            if nodes[node, LEVEL] and nodes[node, MARK] != counts[WINDOWS] and not skipped[node] and count < len(found):
                nodes[node, MARK], found[count] = counts[WINDOWS], node
                count += 1
    return count
