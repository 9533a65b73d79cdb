"""The gates that recovery finds, and the records that tie a network's neurons to them.

A *variable* is a node of the circuit or, numbered -1, -2, ..., a defined integer. A *form* holds weights by variable,
with its bias under ONE. A *cut* is a few nodes, its leaves, of which a variable is a known function: its *table*.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from reluc.ir.affine import Affine
from reluc.ir.arrays import Array
from reluc.ir.cells import cell_gates
from reluc.ir.circuit import AND, Cell, CellKind, Circuit
from reluc.ir.draft import INTERVAL, WINDOW, Draft, DraftEditor
from reluc.ir.interface import Interface
from reluc.ir.logic import FALSE
from reluc.ir.network import Certificate
from reluc.ir.node_builder import NodeBuilder
from reluc.recovery.splits import projection

type Form = dict[int, int]
type Cut = tuple[int, ...]

ONE = 0
MOST_LEAVES = 12  # of a cut: its table takes 32 kB


class _Record(NamedTuple):
    target: int
    form: Form
    low: int
    high: int
    leaves: Sequence[int]
    relu: bool


def add_to(form: Form, other: Form, factor: int = 1) -> Form:
    for variable, weight in other.items():
        if total := form.get(variable, 0) + factor * weight:
            form[variable] = total
        else:
            form.pop(variable, None)
    return form


def literal_form(literal: int) -> Form:
    node, negated = divmod(literal, 2)
    return {ONE: 1, node: -1} if negated and node else {node: 1} if literal else {}


class Ledger:
    def __init__(self, inputs: int) -> None:
        self.builder = NodeBuilder()
        for _ in range(inputs):
            self.builder.input("")
        self.cuts: dict[int, Cut] = {}
        self.tables: dict[int, Array] = {}
        self.ranges: dict[int, tuple[int, int]] = {ONE: (1, 1)}  # of defined variables; nodes are bits
        self._definitions: list[_Record] = []
        self._claims: list[_Record] = []
        self._literals: dict[tuple[Cut, bytes], int] = {}
        self._conjunctions: dict[Cut, int] = {}
        self._zeros: dict[frozenset[tuple[int, int]], int] = {}

    def interval(self, form: Form) -> tuple[int, int]:
        low = high = 0
        for variable, weight in form.items():
            least, most = self.ranges[variable] if variable <= 0 else (0, 1)
            low += weight * (least if weight > 0 else most)
            high += weight * (most if weight > 0 else least)
        return low, high

    def table_of(self, form: Form, leaves: Cut) -> Array:
        """Each variable of the form must be a leaf, or a function of leaves through cuts."""
        known = {leaf: projection(place, len(leaves)) for place, leaf in enumerate(leaves)}

        def table(variable: int) -> Array:
            if variable not in known:
                own, cut = self.tables[variable], self.cuts[variable]
                known[variable] = own if cut == leaves else own[sum(table(x) << place for place, x in enumerate(cut))]
            return known[variable]

        total = np.full(1 << len(leaves), form.get(ONE, 0))
        for variable, weight in form.items():
            if variable != ONE:
                total += weight * table(variable)
        return total

    def bit(self, cut: Cut, table: Array) -> int:
        """The literal of a boolean function."""
        negated = int(table[0])
        table = table ^ negated
        key = cut, table.astype(np.uint8).tobytes()
        if key not in self._literals:
            self._literals[key] = self._new_bit(cut, table)
        return self._literals[key] ^ negated

    def _new_bit(self, cut: Cut, table: Array) -> int:
        for place in range(len(cut)):
            halves = table.reshape(-1, 2, 1 << place)
            if (halves[:, 0] == halves[:, 1]).all():
                return self.bit(cut[:place] + cut[place + 1 :], halves[:, 0].ravel())
        if len(cut) < 2:
            return 2 * cut[0] if cut else FALSE
        literal = self._gates([2 * leaf for leaf in cut], table)
        self.cuts[literal >> 1], self.tables[literal >> 1] = cut, table ^ (literal & 1)
        return literal

    def _gates(self, leaves: list[int], table: Array) -> int:
        """One gate if the function is one, else a decision diagram."""
        builder, count = self.builder, len(leaves)
        for value in (0, 1):
            if len(rows := np.flatnonzero(table == value)) == 1:
                row = int(rows[0])
                return builder.and_(*(leaf ^ (~row >> place & 1) for place, leaf in enumerate(leaves))) ^ value ^ 1
        if (table == np.bitwise_count(np.arange(len(table))) & 1).all():
            return builder.xor(*leaves)
        for select, one, zero in permutations(range(3)) if count == 3 else ():
            flip_one = int(table[1 << select])
            chosen = np.where(projection(select, 3), projection(one, 3) ^ flip_one, projection(zero, 3))
            if (table == chosen).all():
                return builder.mux(leaves[select], leaves[one] ^ flip_one, leaves[zero])
        return cell_gates(builder, Cell(CellKind.TABLE, (count,), 1, table[None]), leaves)[0]

    def conjunction(self, literals: Iterable[int]) -> int:
        ordered = tuple(sorted(literals))
        if ordered not in self._conjunctions:
            if len(ordered) > MOST_LEAVES:
                self._conjunctions[ordered] = self.builder.and_(*ordered)
            else:
                table = np.zeros(1 << len(ordered), np.int64)
                table[sum((~literal & 1) << place for place, literal in enumerate(ordered))] = 1
                self._conjunctions[ordered] = self.bit(tuple(literal >> 1 for literal in ordered), table)
        return self._conjunctions[ordered]

    def define(self, form: Form, low: int, high: int, leaves: Sequence[int] = (), relu: bool = False) -> int:
        """A new variable in this range, which a window on `leaves` shows, or without them interval arithmetic."""
        variable = -1 - len(self._definitions)
        self._definitions.append(_Record(variable, dict(form), low, high, leaves, relu))
        self.ranges[variable] = low, high
        return variable

    def zero(self, form: Form, leaves: Sequence[int] = ()) -> int:
        """A variable for a form that is always 0. Adding it to a row changes the row's terms, and not its value."""
        key = frozenset(form.items())
        if key not in self._zeros:
            self._zeros[key] = self.define(form, 0, 0, leaves)
        return self._zeros[key]

    def restate(self, target: int, plain: Form, zeros: Form, relu: bool) -> None:
        """Give the target the equation `plain` + `zeros` in the end, when no window has to pass through it any more."""
        zero = self.define(zeros, 0, 0)
        leaves = [*(variable for variable in plain if variable != ONE), zero]
        self._claims.append(_Record(target, plain | {zero: 1}, *self.ranges.get(target, (0, 1)), leaves, relu))

    def read_out(self, literal: int, zeros: Form) -> int:
        """A copy of a literal whose equation is the literal plus `zeros`, which is a readout's very row."""
        copy = self.builder.node(AND, (literal, literal))
        self.restate(copy >> 1, literal_form(literal), zeros, relu=False)
        return copy

    def circuit(self, interface: Interface, outputs: Sequence[int]) -> Circuit:
        circuit, _ = self.builder.unordered()
        return replace(circuit, interface=interface, outputs=np.array(outputs, np.int32))

    def certificate(self, circuit: Circuit, origins: Sequence[int]) -> Certificate:
        def numbered(variable: int) -> int:
            return variable if variable >= 0 else circuit.nodes - 1 - variable

        editor = DraftEditor(Draft.of(circuit))
        for target, form, low, high, leaves, relu in (*self._definitions, *self._claims):
            terms = {numbered(variable): weight for variable, weight in form.items() if variable != ONE}
            stated = Affine(terms, form.get(ONE, 0), low, high)
            editor.claim(numbered(target), stated, WINDOW if leaves else INTERVAL, [*map(numbered, leaves)], relu=relu)
        held = np.array([*map(numbered, origins)], np.int64)
        return Certificate(circuit, editor.arrays()[0], held, np.zeros_like(held))
