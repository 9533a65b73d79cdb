"""Preparing two circuits with cells for a miter: their ports become bits, and the cells that they share are cut out."""

import numpy as np

from reluc.ir.circuit import INPUT, Cell, CellKind, Circuit, gather_spans, moved, starts_of
from reluc.ir.cutting import cut
from reluc.ir.interface import Interface
from reluc.proof.budget import CertificateError


def are_alike(one: Cell, other: Cell) -> bool:
    same_shape = (one.kind, one.word_widths, one.width) == (other.kind, other.word_widths, other.width)
    return same_shape and np.array_equal(np.asarray(one.table), np.asarray(other.table))


def cut_alike(ours: Circuit, theirs: Circuit, pairs: list[tuple[int, int]]) -> tuple[Circuit, Circuit]:
    """Both circuits on bits, cut open at pairs of cells. If those are equal, operands included, the circuits are.

    For on any input, the results of their cells then solve the equations of our cells, which have one solution.
    """
    mine, others = [one for one, _ in pairs], [other for _, other in pairs]
    assert len(set(mine)) == len(set(others)) == len(pairs)
    assert all(are_alike(ours.cells[one], theirs.cells[other]) for one, other in pairs)
    return cut(ours, mine), cut(theirs, others)


def without_port_cells(circuit: Circuit) -> Circuit:
    """A well-formed circuit with the bits of its columns as its inputs and outputs, and its other cells whole."""
    ports = circuit.interface
    if not ports.has_integer_ports:
        return circuit
    firsts = 1 + starts_of(np.array([column.width for column in ports.input_columns] or [1] * len(ports.inputs), int))
    stays = circuit.ops > INPUT
    image = np.arange(0, 2 * circuit.nodes, 2, dtype=np.int32)
    for node, cell in circuit.cells.items():
        if cell.kind in (CellKind.UNPACK, CellKind.PACK):
            stays[node : node + 1 + cell.width] = False
        if cell.kind is CellKind.UNPACK:
            first = firsts[circuit.operands[circuit.starts[node]] // 2 - 1]
            image[node + 1 : node + 1 + cell.width] = 2 * np.arange(first, first + cell.width)
    order = np.flatnonzero(stays)
    image[order] = 2 * np.arange(firsts[-1], firsts[-1] + len(order))
    outputs = []
    for literal, (low, high) in zip(circuit.outputs.tolist(), _output_ranges(ports), strict=True):
        bits, spelt = [literal], (0, 1)
        if pack := circuit.cells.get(node := literal >> 1):
            bits = circuit.operands[circuit.starts[node] : circuit.starts[node + 1]].tolist()
            spelt = -pack.word_widths[1] << pack.word_widths[0], (1 << pack.word_widths[0]) - 1
        if spelt != (low, high):
            raise CertificateError("an output of the certificate's circuit has other bits than its column")
        outputs += bits
    starts, picked = gather_spans(circuit.starts, order)
    return Circuit(
        Interface(ports.name, ("",) * (firsts[-1] - 1), ("",) * len(outputs)),
        np.r_[circuit.ops[:1], np.full(firsts[-1] - 1, INPUT, np.uint8), circuit.ops[order]],
        np.r_[np.zeros(firsts[-1], np.int64), starts],
        moved(circuit.operands[picked], image),
        moved(np.array(outputs, np.int32), image),
        np.r_[np.zeros(firsts[-1], np.int32), circuit.lines[order]],
        {image.item(node) >> 1: cell for node, cell in circuit.cells.items() if stays[node]},
    )


def _output_ranges(ports: Interface) -> list[tuple[int, int]]:
    """Kept nets come after the columns, as bits."""
    return ports.output_ranges + [(0, 1)] * (len(ports.outputs) - len(ports.output_ranges))
