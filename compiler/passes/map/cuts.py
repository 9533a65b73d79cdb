"""Priority cuts on an AIG: each gate keeps its few best cuts, ranked by the cost that flows into them."""

from typing import Any, Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.jit import kernel, popcount, subkernel
from reluc.ir.prices import LONGEST_FORM
from reluc.passes.map.cells import (
    BASE,
    LEAF_TABLES,
    LITERALS,
    MOST_LEAVES,
    PARITY,
    RECIPE_SIZE,
    SELECT,
    TOO_COSTLY,
    find_recipe,
)

_NO_PLACE: Final = 1 << 20
_KNOWN_FUNCTIONS: Final = 1 << 15
_NEVER: Final = 1 << 30

CUT = np.dtype(
    [
        ("table", "u8"),
        ("filter", "u8"),  # a bit for each leaf, to reject most merges at once
        ("leaves", "i4", MOST_LEAVES),  # ascending
        ("flow", "f4"),
        ("arrival", "i4"),
        ("size", "i1"),
        ("neurons", "u1"),
        ("literals", "u1"),
        ("carried", "u1"),  # a bit for each leaf whose form is part of the result's
    ],
    align=True,
)
NODE = np.dtype(
    [
        ("flow", "f4"),  # the cost of its best cut and of its share of all below
        ("readers", "f4"),  # expected
        ("arrival", "i4"),
        ("required", "i4"),
        ("uses", "i4"),  # in the present cover
        ("length", "i4"),  # terms in its affine form
        ("cuts", "i4"),
        ("is_gate", "?"),  # else an input, or a net that has an equation already
    ],
    align=True,
)
JOB = np.dtype(
    [
        ("neuron_price", "f4"),
        ("most_leaves", "i8"),
        ("most_neurons", "i8"),  # in one cell
        ("depth_first", "?"),
        ("unranked", "?"),  # keep the first cuts met, whatever their functions
        ("stack", "i8", 256),
        ("recipe", "i8", RECIPE_SIZE),
        ("known", "u8", (_KNOWN_FUNCTIONS, 2)),  # a truth table and its packed cost
    ],
    align=True,
)


@subkernel
def _merge(a: Any, b: Any, negate_a: int, negate_b: int, most: int, cut: Any) -> bool:
    i = j = size = in_a = in_b = 0
    while i < a.size or j < b.size:
        if size == most:
            return False
        from_a, from_b = a.leaves[i] if i < a.size else _NEVER, b.leaves[j] if j < b.size else _NEVER
        cut.leaves[size] = min(from_a, from_b)
        if from_a <= from_b:
            in_a |= 1 << size
            i += 1
        if from_b <= from_a:
            in_b |= 1 << size
            j += 1
        size += 1
    cut.size, cut.filter = size, a.filter | b.filter
    cut.table = (_spread(a.table, in_a) ^ np.uint64(-negate_a)) & (_spread(b.table, in_b) ^ np.uint64(-negate_b))
    return True


@subkernel
def _spread(table: np.uint64, positions: int) -> np.uint64:
    """Move a table's variables to the set bits of `positions`."""
    source = popcount(np.uint64(positions))
    for position in range(MOST_LEAVES - 1, 0, -1):
        if positions >> position & 1:
            source -= 1
            shift = np.uint64((1 << position) - (1 << source))
            moved = (table >> shift ^ table) & LEAF_TABLES[source] & ~LEAF_TABLES[position]
            table ^= moved | moved << shift
    return table


@subkernel
def _passes_through(job: Any, pairs: Array, root: int, own: Any, other: Any) -> bool:
    """Whether a leaf of `other` lies inside the cone of `own`. Merged, they would see that net as two."""
    job.stack[0], top = root, 1
    for _ in range(len(job.stack) - 1):
        if not top:
            return False
        top -= 1
        node = job.stack[top]
        if not _has_leaf(own, node):
            if _has_leaf(other, node):
                return True
            job.stack[top], job.stack[top + 1] = pairs[node, 0] >> 1, pairs[node, 1] >> 1
            top += 2
    return True


@subkernel
def _has_leaf(cut: Any, node: int) -> bool:
    found = False
    for i in range(cut.size):
        found |= cut.leaves[i] == node
    return found


@subkernel
def _look_up_cell(job: Any, cut: Any) -> None:
    # A function that ignores a leaf can have another recipe, so each size has slots of its own.
    slot = cut.table * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(52) << np.uint64(3) | np.uint64(cut.size)
    if job.known[slot, 0] != cut.table or not job.known[slot, 1]:
        recipe = job.recipe
        neurons = find_recipe(cut.table, np.int64(cut.size), job.most_neurons, recipe[:])
        carried = 63 if recipe[SELECT] == PARITY else (1 << (recipe[BASE] >> 1) | 1 << (recipe[SELECT] >> 1)) >> 1
        job.known[slot, 0], job.known[slot, 1] = cut.table, 1 << 24 | carried << 16 | recipe[LITERALS] << 8 | neurons
    packed = np.int64(job.known[slot, 1])
    cut.neurons, cut.literals, cut.carried = packed & 255, packed >> 8 & 255, packed >> 16 & 255


@subkernel
def _price(job: Any, nodes: Array, cut: Any) -> None:
    flow = 0.0
    lengths = arrival = 0
    for i in range(cut.size):
        leaf = nodes[cut.leaves[i]]
        flow += leaf.flow / leaf.readers
        lengths += leaf.length
        arrival = max(arrival, leaf.arrival)
    # Each literal of a cube copies the whole form of its leaf.
    cut.flow = flow + cut.neurons * (job.neuron_price + 1) + cut.literals * lengths / cut.size
    cut.arrival = arrival + (cut.neurons > 0)


@subkernel
def _is_better(job: Any, required: int, a: Any, b: Any) -> bool:
    if (a.neurons == TOO_COSTLY) != (b.neurons == TOO_COSTLY):
        return b.neurons == TOO_COSTLY
    if a.arrival != b.arrival and (job.depth_first or max(a.arrival, b.arrival) > required):
        return a.arrival < b.arrival
    if job.depth_first and a.size != b.size:  # small cuts leave room for the next gates
        return a.size < b.size
    return a.flow < b.flow


@subkernel
def _rank(job: Any, nodes: Array, node: int, cuts: Array, cut: Any) -> int:
    """Price a cut, and find its place among the node's; past the end if it has none."""
    position = nodes[node].cuts
    for i in range(position):
        if cuts[node, i].filter == cut.filter and cuts[node, i].table == cut.table:
            return _NO_PLACE
    _price(job, nodes, cut)
    while position and _is_better(job, nodes[node].required, cut, cuts[node, position - 1]):
        position -= 1
    return position


@subkernel
def _is_new(cuts: Array, cut: Any) -> bool:
    for old in cuts:
        if old.filter == cut.filter and old.size == cut.size:
            shared = 0
            for i in range(cut.size):
                shared += old.leaves[i] == cut.leaves[i]
            if shared == cut.size:
                return False
    return True


@subkernel
def _insert(gate: Any, cuts: Array, position: int, cut: Any) -> None:
    gate.cuts = min(gate.cuts + 1, len(cuts))
    for i in range(gate.cuts - 1, position, -1):
        cuts[i] = cuts[i - 1]
    cuts[position] = cut


@subkernel
def _enumerate(job: Any, pairs: Array, nodes: Array, node: int, cuts: Array, spare: Array) -> None:
    cut, left, right = spare[0], pairs[node, 0] >> 1, pairs[node, 1] >> 1
    for side in range(2):
        alone, leaf = spare[1 + side], pairs[node, side] >> 1
        alone.size, alone.table, alone.filter = 1, LEAF_TABLES[0], np.uint64(1) << np.uint64(leaf & 63)
        alone.leaves[0] = leaf
    for i in range(-1, nodes[left].cuts):
        a = spare[1] if i < 0 else cuts[left, i]
        for j in range(-1, nodes[right].cuts):
            b = spare[2] if j < 0 else cuts[right, j]
            if popcount(a.filter | b.filter) > job.most_leaves:
                continue
            if not _merge(a, b, pairs[node, 0] & 1, pairs[node, 1] & 1, job.most_leaves, cut):
                continue
            if job.unranked:
                if nodes[node].cuts < cuts.shape[1] and _is_new(cuts[node, : nodes[node].cuts], cut):
                    _insert(nodes[node], cuts[node], nodes[node].cuts, cut)
                continue
            _look_up_cell(job, cut)
            position = _rank(job, nodes, node, cuts, cut) if cut.neurons != TOO_COSTLY or cut.size <= 3 else _NO_PLACE
            if position < cuts.shape[1] and not (
                _passes_through(job, pairs, left, a, b) or _passes_through(job, pairs, right, b, a)
            ):
                _insert(nodes[node], cuts[node], position, cut)


@kernel
def choose_cuts(jobs: Array, pairs: Array, nodes: Array, cuts: Array, spare: Array, enumerate_anew: bool) -> None:
    """Rank each gate's cuts, the best first. `pairs` are the literals that each node reads."""
    job, cut = jobs[0], spare[0]
    for node in range(len(nodes)):
        gate = nodes[node]
        if not gate.is_gate:
            continue
        # The last round's best cut always stays in the running, so a required time that was met is met again.
        old = min(gate.cuts, 1) if enumerate_anew else gate.cuts
        gate.cuts = 0
        for i in range(old):
            spare[0] = cuts[node, i]
            _insert(gate, cuts[node], _rank(job, nodes, node, cuts, cut), cut)
        if enumerate_anew:
            _enumerate(job, pairs, nodes, node, cuts, spare)
        best = cuts[node, 0]
        length = np.int64(best.neurons)
        for i in range(best.size):
            if best.carried >> i & 1:
                length += nodes[best.leaves[i]].length
        gate.flow, gate.arrival, gate.length = best.flow, best.arrival, min(length, LONGEST_FORM)


@kernel
def count_uses(nodes: Array, cuts: Array) -> None:
    """From the roots' `uses` and `required`, those of all that their best cuts need."""
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node].is_gate and nodes[node].uses:
            best = cuts[node, 0]
            for i in range(best.size):
                leaf = nodes[best.leaves[i]]
                leaf.uses += 1
                leaf.required = min(leaf.required, nodes[node].required - (best.neurons > 0))
