"""Giving wide thresholds to the passes as word-level cells, which the pass `arithmetic` lowers as numbers."""

from dataclasses import dataclass

import numpy as np

from reluc.ir.circuit import INPUT, CellKind, Circuit
from reluc.ir.folding import constant_word
from reluc.ir.logic import FALSE
from reluc.ir.node_builder import NodeBuilder
from reluc.recovery.ledger import Cut, Form, Ledger, add_to, literal_form


@dataclass(frozen=True)
class Adder:
    """The gates that add up the bits of a wide row."""

    addends: list[tuple[int, int]]  # a literal and its positive weight
    digits: list[int]  # the literals of their sum, lowest first
    spare: int  # one more bit of the row, which is left out of the digits; or FALSE

    @property
    def total(self) -> Form:
        form = literal_form(self.spare)
        for place, digit in enumerate(self.digits):
            add_to(form, literal_form(digit), 1 << place)
        return form


def with_comparisons(circuit: Circuit, ledger: Ledger, adders: dict[Cut, Adder]) -> Circuit | None:
    """The ledger's circuit with SUM and LESS cells for each gate that compares a sum with a constant, if any does."""
    sum_of = {digit >> 1: cut for cut, adder in adders.items() for digit in adder.digits}
    builder = NodeBuilder()
    image = [FALSE, *map(builder.input, circuit.interface.inputs)]
    sums: dict[Cut, list[int]] = {}

    def moved(literal: int) -> int:
        return image[literal >> 1] ^ (literal & 1)

    def sum_cell(adder: Adder) -> list[int]:
        words = [[moved(literal) * bit for bit in constant_word(w, w.bit_length())] for literal, w in adder.addends]
        digits = builder.cell(CellKind.SUM, words, len(adder.digits))
        return builder.cell(CellKind.SUM, [digits, [moved(adder.spare)]], len(digits) + 1) if adder.spare else digits

    for node, op in enumerate(circuit.ops.tolist()):
        if op <= INPUT:
            continue
        own = ledger.cuts.get(node, ())
        cut = next((sum_of[leaf] for leaf in own if leaf in sum_of), ())
        if cut and set(own) <= set(cut) and (step := _step(ledger, node, cut, adders[cut])):
            word = sums[cut] = sums.get(cut) or sum_cell(adders[cut])
            least, above = step
            image.append(builder.cell(CellKind.LESS, [word, constant_word(least, len(word))], 1)[0] ^ above)
        else:
            operands = circuit.operands[circuit.starts[node] : circuit.starts[node + 1]].tolist()
            image.append(builder.node(op, map(moved, operands)))
    if not sums:
        return None
    new, _ = builder.unordered()
    return circuit.rebuilt(np.array(image, np.int32), new.ops, new.starts, new.operands, new.lines, new.cells)


def _step(ledger: Ledger, node: int, cut: Cut, adder: Adder) -> tuple[int, int] | None:
    """If the node is one value from some sum on and the other below it: that sum, and that value."""
    if max(cut) > node:  # its adder is not finished
        return None
    sums, table = ledger.table_of(adder.total, cut), ledger.table_of({node: 1}, cut)
    above = int(table[sums.argmax()])
    least = int(sums[table == above].min())
    return (least, above) if ((sums >= least) == (table == above)).all() else None
