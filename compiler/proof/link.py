"""The last link of a proof: the certificate's circuit against the source."""

from dataclasses import replace

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.cells import expand_cells
from reluc.ir.circuit import Circuit
from reluc.ir.interface import Interface
from reluc.ir.word_form import as_words
from reluc.proof.budget import Budget, Refuted
from reluc.proof.kernel.cuts import are_alike, cut_alike, without_port_cells
from reluc.proof.search.sweeping import Sweeper
from reluc.proof.specification import Specification


class Link:
    """Compares some outputs of a certificate's circuit with the source, whose bits are in the order of its columns.

    Where both have cells, it first compares them cut open at those, which expands none.
    """

    def __init__(self, source: Circuit, circuit: Circuit, ports: Interface, outputs: Array, budget: Budget) -> None:
        specification = Specification(source, ports)
        self._bits, self._budget = specification.bits_of(outputs), budget
        self._owners = np.searchsorted(specification.starts, self._bits, "right") - 1
        self._whole = source, without_port_cells(replace(circuit, interface=ports))
        self._is_cut = bool(circuit.cells)
        if self._is_cut:
            ours, theirs = _words(source, ports), self._whole[1]
            ours, theirs = cut_alike(ours, theirs, _pairs(ours, theirs))
            operands = np.arange(len(source.outputs), len(ours.outputs))
            self._sweeper = Sweeper(ours, theirs, np.concatenate([self._bits, operands]), budget)
        else:
            self._expand()

    def _expand(self) -> None:
        source, circuit = map(expand_cells, self._whole)
        self._sweeper, self._is_cut = Sweeper(source, circuit, self._bits, self._budget), False

    def run_round(self) -> tuple[Array, str]:
        """The outputs that are proved so far, and the method."""
        method = "SAT sweeping" if self._sweeper.faults.any() else "structural hashing"
        try:
            self._sweeper.run_round()
        except Refuted:
            if not self._is_cut:
                raise
            self._expand()  # the cells may never give the results on which the cut circuits differ
            return self.run_round()[0], "SAT sweeping on expanded cells"
        outputs, operands = np.split(self._sweeper.faults, [len(self._bits)])
        return np.setdiff1d(self._owners, self._owners[(outputs != 0) | operands.any()]), method


def _words(source: Circuit, ports: Interface) -> Circuit:
    """The source as it was lowered, each cell with its origin. Another certificate's circuit is in that form."""
    if any(cell.origin >= 0 for cell in source.cells.values()):
        return source
    words = as_words(source, ports)
    cells = {node: replace(words.cells[node], origin=at) for at, node in enumerate(sorted(words.cells))}
    return without_port_cells(replace(words, cells=cells))


def _pairs(ours: Circuit, theirs: Circuit) -> list[tuple[int, int]]:
    """The nodes of cells that have one origin."""
    nodes = {cell.origin: node for node, cell in ours.cells.items()}
    pairs = {nodes[cell.origin]: node for node, cell in theirs.cells.items() if cell.origin in nodes}
    return [(one, other) for one, other in pairs.items() if are_alike(ours.cells[one], theirs.cells[other])]
