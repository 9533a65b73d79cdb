"""Turning x values into don't-cares.

Each node gets a value, and a literal that is 1 only where Verilog's own rules make the node x. Any value is right
there, so an x becomes 0 or whatever saves a gate. Elsewhere the value does not depend on that choice, or Verilog's
is x as well. Arithmetic on an x is x by the standard; unless `Design.spoilt_by` has added gates that say so, it
just has some value here, which is safe as long as nothing tests for x.
"""

from dataclasses import replace

import numpy as np

from reluc.ir.circuit import AND, BIT, CELL, INPUT, XOR, Cell, CellKind, Circuit
from reluc.ir.logic import FALSE, TRUE, Word
from reluc.ir.node_builder import NodeBuilder


def resolve_unknowns(circuit: Circuit, x_node: int, test_node: int) -> tuple[Circuit, set[int]]:
    """The circuit in which nothing reads the input `x_node`, and the old nodes that it may have reached.

    An AND node whose first operand is the input `test_node` stands for "one of the other operands is x".
    """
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
            bits, unknown[node + 1 : node + 1 + cell.width] = _cell(builder, cell, reads, masks)
            values += [-1, *bits]
        elif literals[0] >> 1 == test_node:
            values.append(builder.or_(*masks))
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
    _, if_one, if_zero = reads
    value = if_zero if masks[1] == TRUE else if_one if masks[2] == TRUE else builder.mux(*reads)
    return value, _choice_mask(builder, reads, masks)


def _choice_mask(builder: NodeBuilder, reads: Word, masks: Word) -> int:
    """Under an unknown condition, ?: keeps the bits on which its two sides agree."""
    select, if_one, if_zero = reads
    mask = builder.mux(select, masks[1], masks[2])
    if masks[0]:
        mask = builder.mux(masks[0], builder.or_(masks[1], masks[2], builder.xor(if_one, if_zero)), mask)
    return mask


def _cell(builder: NodeBuilder, cell: Cell, reads: Word, masks: Word) -> tuple[list[int], list[int]]:
    """Cells that only move bits move their x values too."""
    words, mask_words = cell.words(reads), cell.words(masks)
    if any(masks) and cell.kind == CellKind.EQUAL:
        pairs = zip(*words, *mask_words, strict=True)
        differ = builder.or_(*(builder.and_(builder.xor(a, b), a_x ^ 1, b_x ^ 1) for a, b, a_x, b_x in pairs))
        return builder.cell(cell.kind, words, 1), [builder.and_(builder.or_(*masks), differ ^ 1)]
    if not any(masks) or cell.kind not in (CellKind.SELECT, CellKind.SHIFT):
        return builder.cell(cell.kind, words, cell.width, cell.table), [FALSE] * cell.width
    if cell.kind == CellKind.SELECT and cell.word_widths == (1, cell.width, cell.width):
        ([select], zeros, ones), ([select_mask], zero_masks, one_masks) = words, mask_words
        result_masks = [
            _choice_mask(builder, (select, one, zero), (select_mask, one_mask, zero_mask))
            for zero, one, zero_mask, one_mask in zip(zeros, ones, zero_masks, one_masks, strict=True)
        ]
        zeros = [one if mask == TRUE else zero for zero, one, mask in zip(zeros, ones, zero_masks, strict=True)]
        ones = [zero if mask == TRUE else one for zero, one, mask in zip(zeros, ones, one_masks, strict=True)]
        return zeros if zeros == ones else builder.cell(cell.kind, [[select], zeros, ones], cell.width), result_masks
    control = 0 if cell.kind == CellKind.SELECT else 1
    mask_words[control] = words[control]
    return builder.cell(cell.kind, words, cell.width), builder.cell(cell.kind, mask_words, cell.width)
