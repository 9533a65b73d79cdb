"""Which circuits a certificate may hold. Kernels index by them without further checks."""

import numpy as np

from reluc.ir.circuit import AND, BIT, CELL, CONSTANT, INPUT, MUX, XOR, CellKind, Circuit

_WIDEST_PORT = 62  # bits, so that its range fits int64
_WIDEST_INDEX = 16  # bits of a table's


def is_well_formed(circuit: Circuit) -> bool:
    """Whether the inputs come first, each node reads earlier ones, and only ports hold other numbers than bits."""
    ops, starts, operands, outputs = circuit.ops, circuit.starts, circuit.operands, circuit.outputs
    ports, first = circuit.interface, 1 + circuit.input_count
    if not all(array.ndim == 1 and array.dtype.kind in "iu" for array in (ops, starts, operands, outputs)):
        return False
    if len(ops) < first or len(starts) != len(ops) + 1 or starts[: first + 1].any() or starts[-1] != len(operands):
        return False
    lengths, is_gate = np.diff(starts), (ops == AND) | (ops == XOR) | (ops == MUX)
    if not (
        ops[0] == CONSTANT
        and (ops[1:first] == INPUT).all()
        and (is_gate | (ops == CELL) | (ops == BIT))[first:].all()
        and np.where(ops == MUX, lengths == 3, lengths >= is_gate).all()
        and ((operands >= 0) & (operands >> 1 < np.repeat(np.arange(len(ops)), lengths))).all()
        and ((outputs >= 0) & (outputs >> 1 < len(ops))).all()
        and len(outputs) == len(ports.outputs)
        and len(ports.input_columns) in (0, len(ports.inputs))
        and all(0 < column.width <= _WIDEST_PORT for column in ports.input_columns)
        and sorted(circuit.cells) == np.flatnonzero(ops == CELL).tolist()
        and sum(cell.width for cell in circuit.cells.values()) == np.count_nonzero(ops == BIT)
        and all(_is_cell(circuit, node) for node in circuit.cells)
    ):
        return False
    is_number, reads_numbers = ops == CELL, ops == BIT
    is_number[1:first] = bool(ports.input_columns)
    reads_numbers[[node for node, cell in circuit.cells.items() if cell.kind is CellKind.UNPACK]] = True
    packs = [2 * node for node, cell in circuit.cells.items() if cell.kind is CellKind.PACK]
    return bool(
        (is_number[operands >> 1] == np.repeat(reads_numbers, lengths)).all()
        and np.isin(outputs[is_number[outputs >> 1]], packs).all()
    )


def _is_cell(circuit: Circuit, node: int) -> bool:
    """Whether a cell has the words of its kind, and its BIT nodes after it."""
    cell, starts, columns = circuit.cells[node], circuit.starts, circuit.interface.input_columns
    width, end = cell.width, node + 1 + cell.width
    if not (
        min(width, *cell.word_widths, 0) == 0
        and sum(cell.word_widths) == starts[node + 1] - starts[node]
        and end <= circuit.nodes
        and (circuit.ops[node + 1 : end] == BIT).all()
        and (np.diff(starts[node + 1 : end + 1]) == 1).all()
        and (circuit.operands[starts[node + 1] : starts[end]] == 2 * node).all()
    ):
        return False
    match cell.kind, cell.word_widths:
        case (CellKind.SUM, _) | (CellKind.PRODUCT, (_, _)):
            return True
        case CellKind.DIVIDE, (a, b):
            return a == b and width == 2 * a
        case CellKind.LESS | CellKind.EQUAL, (a, b):
            return a == b and width == 1
        case CellKind.SELECT, (1, a, b):
            return a == b == width
        case CellKind.TABLE, (bits,) if cell.table is not None and bits <= _WIDEST_INDEX:
            return (
                cell.table.dtype == np.uint8
                and cell.table.shape == (width, 1 << bits)
                and cell.table.max(initial=0) <= 1
            )
        case CellKind.UNPACK, (1,):
            read, negated = divmod(circuit.operands.item(starts[node]), 2)
            return not negated and 0 < read <= len(columns) and width == columns[read - 1].width
        case CellKind.PACK, (low, 0 | 1 as sign):
            return circuit.interface.has_integer_ports and width == 0 and low + sign <= _WIDEST_PORT
    return False
