"""And-inverter graphs: circuits whose only gates are two-input ANDs."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.cells import expand_cells
from reluc.ir.circuit import AND, CELL, CONSTANT, INPUT, MUX, Circuit, starts_of
from reluc.ir.draft import Draft
from reluc.ir.errors import RelucError
from reluc.ir.jit import kernel, subkernel
from reluc.ir.liveness import live_order

# Which leaf of a cut gives way to its operands next.
FEWEST_LEAVES: Final = 0  # the one that adds the fewest others, so that paths which reconverge end up inside
FREE_THEN_LATEST: Final = 1  # one that adds none, or else the latest
LATEST: Final = 2
_LARGEST_CONE: Final = 80  # nodes above and in a cut


def is_aig(circuit: Circuit) -> bool:
    return not circuit.cells and gates_are_pairs(circuit)


def gates_are_pairs(circuit: Circuit) -> bool:
    is_pair = (circuit.ops == AND) & (np.diff(circuit.starts) == 2)
    return bool((is_pair | (circuit.ops <= INPUT) | (circuit.ops >= CELL)).all())


def and_pairs(circuit: Circuit) -> Array:
    """int32 [nodes, 2]: the literals that each two-input AND reads, and zeros for every other node."""
    pairs, gates = np.zeros((circuit.nodes, 2), np.int32), np.flatnonzero(circuit.ops == AND)
    pairs[gates] = circuit.operands[circuit.starts[gates, None] + [0, 1]]
    return pairs


def on_aig(draft: Draft, pass_name: str) -> Draft:
    """For a pass that needs all gates to be two-input ANDs. Cells may stand beside them."""
    if gates_are_pairs(draft.circuit):
        return draft
    if len(draft.log):
        raise RelucError(f'pass "{pass_name}" works on two-input ANDs; put "strash" at the start of the pipeline')
    return Draft.of(strash(draft.circuit))


def aig_arrays(inputs: int, pairs: Array) -> tuple[Array, Array, Array]:
    """The `ops`, `starts` and `operands` of a circuit with these [gates, 2] literals."""
    ops = np.repeat(np.array([CONSTANT, INPUT, AND], np.uint8), [1, inputs, len(pairs)])
    return ops, starts_of(2 * (ops == AND)), pairs.astype(np.int32).ravel()


def strash(circuit: Circuit) -> Circuit:
    """An AIG with constants folded, no two equal gates and no dead ones."""
    circuit = expand_cells(circuit)
    inputs = circuit.input_count
    room = 1 + inputs + 3 * len(circuit.operands)
    gates = np.zeros((room, 3), np.int32)  # two literals and a source line
    table = np.zeros(2 << room.bit_length(), np.int32)
    image = np.arange(0, 2 * circuit.nodes, 2, dtype=np.int32)
    queue = np.empty(2 * int(np.diff(circuit.starts).max()) + 1, np.int64)
    nodes = np.array([1 + inputs])
    _hash_gates(circuit.ops, circuit.starts, circuit.operands, circuit.lines, image, gates, table, queue, nodes)
    gates = gates[: nodes[0]]
    return swept(circuit.rebuilt(image, *aig_arrays(inputs, gates[1 + inputs :, :2]), gates[:, 2].copy(), {}))


def swept(circuit: Circuit) -> Circuit:
    """A circuit of gates without those that no output, nor its don't-care condition, depends on."""
    roots = circuit.outputs if circuit.dont_cares is None else np.concatenate([circuit.outputs, circuit.dont_cares])
    live = circuit.ops <= INPUT
    live[live_order(Draft.of(circuit), roots >> 1)] = True
    return circuit.reordered(np.flatnonzero(live))


def grow_cut(
    pairs: Array, stops: Array, seen: Array, roots: Sequence[int], most: int, widest: int, order: int
) -> Array:
    """Move a cut down from the roots, never past `stops` nor to more than `widest` leaves, and return the last that
    had at most `most`. `seen` is work space, a False for each node."""
    work = np.empty((3, len(roots) + _LARGEST_CONE + 2), np.int64)
    work[:, : len(roots)] = roots
    return work[0, : _grow_cut(pairs, stops, seen, work, len(roots), most, widest, order)]


@kernel
def _grow_cut(
    pairs: Array, stops: Array, seen: Array, work: Array, count: int, most: int, widest: int, order: int
) -> int:
    kept, leaves, cone = work[0], work[1], work[2]
    size = kept_count = count
    for node in cone[:size]:
        seen[node] = True
    while size < _LARGEST_CONE:
        best, best_score = -1, 0
        for at in range(count):
            node = leaves[at]
            known = seen[pairs[node, 0] >> 1] + seen[pairs[node, 1] >> 1]
            score = node + (known >> order << 32)
            if pairs[node, 0] and not stops[node] and count + 1 - known <= widest and score > best_score:
                best, best_score = at, score
        if best < 0:
            break
        node = leaves[best]
        count -= 1
        leaves[best] = leaves[count]
        for literal in pairs[node]:
            if not seen[literal >> 1]:
                seen[literal >> 1], leaves[count], cone[size] = True, literal >> 1, literal >> 1
                count, size = count + 1, size + 1
        if count <= most:
            kept_count = count
            for at in range(count):
                kept[at] = leaves[at]
    for node in cone[:size]:
        seen[node] = False
    return kept_count


@subkernel
def _and(a: int, b: int, gates: Array, table: Array, nodes: Array) -> int:
    a, b = min(a, b), max(a, b)
    if a == 0 or a == b ^ 1:
        return 0
    if a in (1, b):
        return b
    slot = (a * 0x9E3779B1 + b * 0x85EBCA6B) >> 13 & len(table) - 1
    while table[slot] and (gates[table[slot], 0] != a or gates[table[slot], 1] != b):
        slot = (slot + 1) & len(table) - 1
    if not table[slot]:
        table[slot] = nodes[0]
        gates[nodes[0], 0], gates[nodes[0], 1] = a, b
        nodes[0] += 1
    return 2 * table[slot]


@subkernel
def _mux(select: int, if_one: int, if_zero: int, gates: Array, table: Array, nodes: Array) -> int:
    if if_one == if_zero:
        return if_one
    # One spelling for all polarities, so that a gate and its complement share their nodes.
    if select & 1:
        select, if_one, if_zero = select ^ 1, if_zero, if_one
    negated = if_zero & 1
    one = _and(select, if_one ^ negated, gates, table, nodes)
    zero = _and(select ^ 1, if_zero ^ negated, gates, table, nodes)
    return _and(one ^ 1, zero ^ 1, gates, table, nodes) ^ 1 ^ negated


@kernel
def _hash_gates(
    ops: Array,
    starts: Array,
    operands: Array,
    lines: Array,
    image: Array,
    gates: Array,
    table: Array,
    queue: Array,
    nodes: Array,
) -> None:
    for node in range(nodes[0], len(ops)):
        first_new, count = nodes[0], starts[node + 1] - starts[node]
        for at in range(count):
            literal = operands[starts[node] + at]
            queue[at] = image[literal >> 1] ^ (literal & 1)
        if ops[node] == MUX:
            image[node] = _mux(queue[0], queue[1], queue[2], gates, table, nodes)
        else:
            for step in range(count - 1):  # a balanced tree
                a, b = min(queue[2 * step], queue[2 * step + 1]), max(queue[2 * step], queue[2 * step + 1])
                queue[count + step] = (
                    _and(a, b, gates, table, nodes) if ops[node] == AND else _mux(a, b ^ 1, b, gates, table, nodes)
                )
            image[node] = queue[2 * count - 2]
        for new in range(first_new, nodes[0]):
            gates[new, 2] = lines[node]
