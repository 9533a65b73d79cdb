"""Replacing word-level cells by gates."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from reluc.ir import logic
from reluc.ir.arrays import Array
from reluc.ir.circuit import AND, BIT, CELL, INPUT, XOR, Cell, CellKind, Circuit
from reluc.ir.node_builder import NodeBuilder

# Given a cell's node, the cell and its new operands: builds its result.
type Remake = Callable[[NodeBuilder, int, Cell, Sequence[int]], list[int]]


def cell_gates(builder: NodeBuilder, cell: Cell, operands: Sequence[int]) -> list[int]:
    """Build a cell out of gates, and return the literals of its result."""
    words = cell.words(operands)
    match cell.kind:
        case CellKind.SUM:
            return logic.add(builder, words, cell.width)
        case CellKind.PRODUCT:
            return logic.multiply(builder, words[0], words[1], cell.width)
        case CellKind.DIVIDE:
            return logic.divide(builder, *words)
        case CellKind.LESS:
            return [logic.less(builder, *words)]
        case CellKind.EQUAL:
            return [logic.equal(builder, *words)]
        case CellKind.SHIFT:
            return logic.shift_right(builder, words[0], words[1], words[2][0], cell.width)
        case CellKind.SELECT:
            return logic.select(builder, words[0], words[1:], cell.width)
        case CellKind.TABLE:
            assert cell.table is not None
            return _decision_diagram(builder, words[0], cell.table)
    raise ValueError(f"no gates stand for the integer port {cell.kind.name}")


def _decision_diagram(builder: NodeBuilder, index: logic.Word, table: Array) -> list[int]:
    """One multiplexer for each distinct subtable, shared between the outputs and with its complement."""
    literals = table.ravel().astype(np.int64)
    for select in index:
        negated = literals[::2] & 1
        pairs, inverse = np.unique((literals[1::2] ^ negated) << 32 | (literals[::2] ^ negated), return_inverse=True)
        made = [builder.mux(select, pair >> 32, pair & 0xFFFFFFFF) for pair in pairs.tolist()]
        literals = np.array(made, np.int64)[inverse] ^ negated
    return literals.tolist()


def same_cell(builder: NodeBuilder, node: int, cell: Cell, operands: Sequence[int]) -> list[int]:
    return builder.cell(cell.kind, cell.words(operands), cell.width, cell.table)


def copy_nodes(builder: NodeBuilder, circuit: Circuit, inputs: Sequence[int], remake: Remake = same_cell) -> Array:
    """Copy a circuit's logic onto these literals, and return each node's new literal."""
    image = [logic.FALSE, *inputs]
    starts, operands, lines = circuit.starts.tolist(), circuit.operands.tolist(), circuit.lines.tolist()
    for node, op in enumerate(circuit.ops.tolist()):
        if op <= INPUT or op == BIT:
            continue
        builder.line = lines[node]
        reads = [image[literal >> 1] ^ (literal & 1) for literal in operands[starts[node] : starts[node + 1]]]
        if op == CELL:
            image += [2 * len(builder.ops), *remake(builder, node, circuit.cells[node], reads)]
        else:
            image.append(
                builder.and_(*reads) if op == AND else builder.xor(*reads) if op == XOR else builder.mux(*reads)
            )
    return np.array(image, np.int32)


def remade(circuit: Circuit, remake: Remake) -> Circuit:
    """The same circuit, with what `remake` builds in place of each cell."""
    builder = NodeBuilder()
    image = copy_nodes(builder, circuit, [builder.input(label) for label in circuit.interface.inputs], remake)
    new, _ = builder.unordered()
    return circuit.rebuilt(image, new.ops, new.starts, new.operands, new.lines, new.cells)


def expand_cells(circuit: Circuit, keep: Collection[CellKind] = ()) -> Circuit:
    """The same circuit with gates in place of every cell that is not of a kind in `keep`."""
    return with_cells_only(circuit, {node for node, cell in circuit.cells.items() if cell.kind in keep})


def with_cells_only(circuit: Circuit, nodes: Collection[int]) -> Circuit:
    """The cells at these nodes stay, in their order, and the others become gates."""

    def remake(builder: NodeBuilder, node: int, cell: Cell, operands: Sequence[int]) -> list[int]:
        return same_cell(builder, node, cell, operands) if node in nodes else cell_gates(builder, cell, operands)

    return circuit if len(nodes) == len(circuit.cells) else remade(circuit, remake)
