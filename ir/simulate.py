"""Simulation of circuits, 64 vectors at a time, and of equations. A *packed* array is uint64 [signals, words]:
vector v is bit v % 64 of word v // 64."""

from typing import Any

import numpy as np

from reluc.ir.accessors import terms_of
from reluc.ir.arrays import Array
from reluc.ir.cells import expand_cells
from reluc.ir.circuit import AND, CELL, MUX, XOR, CellKind, Circuit
from reluc.ir.graph import NEURON, Graph
from reluc.ir.jit import ALL_ONES, kernel

_WORKING_WORDS = 1 << 22  # 32 MB of node values at a time
_LONGEST_TILE = 256


def pack(vectors: Array) -> Array:
    """From [vectors, signals] of 0 and 1. The last word is filled with zeros."""
    packed = np.zeros((vectors.shape[1], -(-len(vectors) // 64) * 8), np.uint8)
    packed[:, : -(-len(vectors) // 8)] = np.packbits(vectors.T.astype(bool), axis=1, bitorder="little")
    return packed.view(np.uint64)


def unpack(packed: Array, count: int) -> Array:
    """The first `count` vectors, as uint8 [vectors, signals]."""
    return np.unpackbits(np.ascontiguousarray(packed).view(np.uint8), axis=1, count=count, bitorder="little").T


def every_vector(inputs: int) -> Array:
    """All 2^inputs vectors, packed, where input i is bit i of the vector's number. Below 64 they repeat."""
    words = np.arange(max(1, (1 << inputs) // 64), dtype=np.uint64)
    packed = np.empty((inputs, len(words)), np.uint64)
    for i in range(inputs):
        packed[i] = sum(1 << v for v in range(64) if v >> i & 1) if i < 6 else (words >> (i - 6) & 1) * ALL_ONES
    return packed


def random_vectors(inputs: int, words: int, seed: int) -> Array:
    """Packed vectors of mixed density, so that wide ANDs and ORs get to switch. The first two are all 0s and all 1s."""
    generator = np.random.default_rng(seed)

    def fair() -> Array:
        return generator.integers(0, 2**64, (inputs, words), np.uint64)

    def byte_lanes(*lanes: int) -> np.uint64:
        return np.uint64(sum(0xFF << 8 * lane for lane in lanes))

    # Two lanes of each word have density 1/2, and two each have 1/4, 1/16 and 1/64, one of them then inverted.
    packed = fair()
    for first_lane in (2, 4, 4, 6, 6):
        packed &= fair() | byte_lanes(*range(first_lane))
    packed ^= byte_lanes(3, 5, 7)
    packed[:, 0] = packed[:, 0] & ~np.uint64(1) | np.uint64(2)
    return packed


def simulate(circuit: Circuit, inputs: Array, literals: Array | None = None) -> Array:
    """The packed outputs for packed inputs; or those of any `literals`, in a circuit whose only cells are tables."""
    if literals is None:
        circuit = expand_cells(circuit, keep=[CellKind.TABLE])
        literals = circuit.outputs
    tables = [np.zeros(0, np.uint8)]
    widths = []
    for _, cell in sorted(circuit.cells.items()):
        assert cell.table is not None
        tables.append(cell.table.ravel())
        widths.append(cell.width)
    entries, table_widths = np.concatenate(tables), np.array(widths, np.int64)
    words = inputs.shape[1]
    tile = max(1, min(words, _LONGEST_TILE, _WORKING_WORDS // circuit.nodes))
    values = np.zeros((circuit.nodes, tile), np.uint64)
    result = np.empty((len(literals), words), np.uint64)
    for first in range(0, words, tile):
        count = min(tile, words - first)
        values[1 : 1 + len(inputs), :count] = inputs[:, first : first + count]
        _simulate_tile(
            circuit.ops, circuit.starts, circuit.operands, entries, table_widths, values, np.zeros(64, np.int64)
        )
        result[:, first : first + count] = values[literals >> 1, :count]
    result ^= ((literals & 1).astype(np.uint64) * ALL_ONES)[:, None]
    return result


def evaluate(circuit: Circuit, vectors: Array) -> Array:
    """The outputs as uint8 [vectors, outputs], for [vectors, inputs] of 0 and 1."""
    return unpack(simulate(circuit, pack(vectors)), len(vectors))


def tabulate(graph: Graph, leaves: Array, cone: Array, outputs: Array) -> Array:
    """uint8 [outputs, 2^leaves]: bits of a cone of equations, which is in order, on all values of the bits below it."""
    slots = np.empty(len(graph.nodes), np.int64)
    slots[np.concatenate([leaves, cone])] = np.arange(len(leaves) + len(cone))
    table = np.empty((len(outputs), 1 << len(leaves)), np.uint8)
    values = np.empty((len(leaves) + len(cone), min(_LONGEST_TILE, table.shape[1])), np.int64)
    _tabulate(graph, slots, cone, outputs, values, table)
    return table


@kernel
def _tabulate(graph: Any, slots: Array, cone: Array, outputs: Array, values: Array, table: Array) -> None:
    tile = values.shape[1]
    for first in range(0, table.shape[1], tile):
        for leaf in range(len(values) - len(cone)):
            for point in range(tile):
                values[leaf, point] = first + point >> leaf & 1
        for variable in cone:
            node, row = graph.nodes[variable], values[slots[variable]]
            bias, low, high = node.bias, max(node.low, 0) if node.kind == NEURON else node.low, node.high
            for point in range(tile):
                row[point] = bias
            for at in terms_of(graph, variable):
                weight, source = graph.weights[at], values[slots[graph.reads[at]]]
                for point in range(tile):
                    row[point] += weight * source[point]
            # A value leaves its range only where the leaves' values never occur together, and any result will do.
            for point in range(tile):
                row[point] = min(max(row[point], low), high)
        for output in range(len(outputs)):
            for point in range(tile):
                table[output, first + point] = values[slots[outputs[output]], point]


@kernel
def _simulate_tile(
    ops: Array, starts: Array, operands: Array, entries: Array, table_widths: Array, values: Array, index: Array
) -> None:
    words = values.shape[1]
    table = first_entry = 0
    for node in range(len(ops)):
        op, first, last = ops[node], starts[node], starts[node + 1]
        if op in (AND, XOR):
            for word in range(words):
                values[node, word] = ALL_ONES if op == AND else np.uint64(0)
            for at in range(first, last):
                source, flip = operands[at] >> 1, np.uint64(-(operands[at] & 1))
                for word in range(words):
                    value = values[source, word] ^ flip
                    values[node, word] = values[node, word] & value if op == AND else values[node, word] ^ value
        elif op == MUX:
            select, if_one, if_zero = operands[first], operands[first + 1], operands[first + 2]
            for word in range(words):
                chosen = values[select >> 1, word] ^ np.uint64(-(select & 1))
                one = values[if_one >> 1, word] ^ np.uint64(-(if_one & 1))
                zero = values[if_zero >> 1, word] ^ np.uint64(-(if_zero & 1))
                values[node, word] = chosen & one | ~chosen & zero
        elif op == CELL:
            rows = 1 << (last - first)
            for word in range(words):
                for lane in range(64):
                    index[lane] = 0
                for at in range(first, last):
                    bits = np.int64(values[operands[at] >> 1, word]) ^ -(operands[at] & 1)
                    for lane in range(64):
                        index[lane] |= (bits >> lane & 1) << (at - first)
                for bit in range(table_widths[table]):
                    bits = np.int64(0)
                    for lane in range(64):
                        bits |= np.int64(entries[first_entry + bit * rows + index[lane]]) << lane
                    values[node + 1 + bit, word] = np.uint64(bits)
            first_entry += rows * table_widths[table]
            table += 1
