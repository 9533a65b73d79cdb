"""The last link of a proof: the certificate's circuit against the source."""

from dataclasses import replace

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.cells import expand_cells
from reluc.ir.circuit import INPUT, CellKind, Circuit, gather_spans, moved, starts_of
from reluc.ir.interface import Interface
from reluc.proof.budget import Budget, CertificateError
from reluc.proof.ports import in_bits
from reluc.proof.search.sweeping import Sweeper
from reluc.proof.specification import Specification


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
        in_bits(ports),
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


class Link:
    """Compares some outputs of a certificate's circuit with the source, whose bits are in the order of its columns."""

    def __init__(self, source: Circuit, circuit: Circuit, ports: Interface, outputs: Array, budget: Budget) -> None:
        specification = Specification(source, ports)
        self._bits = specification.bits_of(outputs)
        self._owners = np.searchsorted(specification.starts, self._bits, "right") - 1
        other = without_port_cells(replace(circuit, interface=ports))
        self._sweeper = Sweeper(expand_cells(source), expand_cells(other), self._bits, budget)

    def run_round(self) -> tuple[Array, str]:
        """The outputs that are proved so far, and the method."""
        method = "SAT sweeping" if self._sweeper.faults.any() else "structural hashing"
        self._sweeper.run_round()
        return np.setdiff1d(self._owners, self._owners[self._sweeper.faults != 0]), method
