"""Turning x values into don't-cares.

Each node gets a value, and a literal that is 1 only where Verilog's own rules make the node x. Any value is right
there, so an x becomes 0 or whatever saves a gate. Elsewhere the value does not depend on that choice, or Verilog's
is x as well. Arithmetic on an x is x by the standard; here it just has some value, which is always safe.
"""

from dataclasses import replace

import numpy as np

from reluc.ir.circuit import AND, BIT, CELL, INPUT, XOR, Cell, CellKind, Circuit
from reluc.ir.logic import FALSE, TRUE, Word
from reluc.ir.node_builder import NodeBuilder


def resolve_unknowns(circuit: Circuit, x_node: int) -> tuple[Circuit, set[int]]:
    """The circuit in which nothing reads the input `x_node`, and the old nodes that it may have reached."""
    builder = NodeBuilder()
    values = [FALSE, *(builder.input(label) for label in circuit.interface.inputs)]
    unknown = [FALSE] * circuit.nodes
    values[x_node], unknown[x_node] = FALSE, TRUE
    tainted = {x_node}
    starts, operands, lines = circuit.starts.tolist(), circuit.operands.tolist(), circuit.lines.tolist()
    for node, op in enumerate(circuit.ops.tolist()):
        if op <= INPUT or op == BIT:
            continue
        builder.line = lines[node]
        literals = operands[starts[node] : starts[node + 1]]
        reads = [values[literal >> 1] ^ (literal & 1) for literal in literals]
        masks = [unknown[literal >> 1] for literal in literals]
        if op == CELL:
            cell = circuit.cells[node]
            values += [-1, *builder.cell(cell.kind, cell.words(reads), cell.width, cell.table)]
            if any(masks):
                unknown[node + 1 : len(values)] = _cell_masks(builder, cell, reads, masks)
        else:
            value, unknown[node] = _gate(builder, op, reads, masks)
            values.append(value)
        if any(literal >> 1 in tainted for literal in literals):
            tainted.update(range(node, len(values)))
    new, _ = builder.unordered()
    dont_cares = np.array([unknown[literal >> 1] for literal in circuit.outputs.tolist()], np.int32)
    circuit = circuit.rebuilt(np.array(values, np.int32), new.ops, new.starts, new.operands, new.lines, new.cells)
    return replace(circuit, dont_cares=dont_cares if dont_cares.any() else None), tainted


def _gate(builder: NodeBuilder, op: int, reads: Word, masks: Word) -> tuple[int, int]:
    if op == XOR:
        return builder.xor(*reads), builder.or_(*masks)
    if op == AND:
        mask = builder.or_(*masks)
        if mask != FALSE:
            mask = builder.and_(mask, *map(builder.or_, reads, masks, strict=True))  # a known 0 decides the gate
        return builder.and_(*reads), mask
    select, if_one, if_zero = reads
    value = if_zero if masks[1] == TRUE else if_one if masks[2] == TRUE else builder.mux(*reads)
    mask = builder.mux(select, masks[1], masks[2])
    if masks[0]:
        mask = builder.mux(masks[0], builder.or_(masks[1], masks[2], builder.xor(if_one, if_zero)), mask)
    return value, mask


def _cell_masks(builder: NodeBuilder, cell: Cell, reads: Word, masks: Word) -> list[int]:
    """Cells that only move bits move their x values too."""
    if cell.kind not in (CellKind.SELECT, CellKind.SHIFT):
        return [FALSE] * cell.width
    words = cell.words(masks)
    control = 0 if cell.kind == CellKind.SELECT else 1
    words[control] = cell.words(reads)[control]
    return builder.cell(cell.kind, words, cell.width)
