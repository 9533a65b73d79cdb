"""The facts of a log, as Python sees them: exact integers, and forms in dictionaries."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import CELL, CellKind, Circuit, starts_of
from reluc.ir.draft import HEADER, NO_RECORD
from reluc.proof.budget import Budget, CertificateError, FalseWindow
from reluc.proof.kernel import facts
from reluc.proof.kernel.facts import DETAIL, LATEST, LEAST, MOST, REACH, RECORD, RECTIFIED, VARIABLES
from reluc.proof.kernel.shape import is_well_formed

ONE = -1  # the key of a form's bias
Form = dict[int, int]

_CAUSES = {
    facts.OVERFLOW: "its sums could overflow int64",
    facts.BAD_RANGE: "its range does not follow by interval arithmetic",
    facts.NEVER_SEEN: "no earlier record has this equation",
    facts.NOT_NEW: "this rule is for definitions only",
    facts.NOT_A_GATE: "its target is no gate",
    facts.CYCLE: "the equations form a cycle through v{}",
    facts.OPEN: "the window reaches the input v{}, which is no leaf",
}


class Record(NamedTuple):
    target: int
    rule: int
    relu: int
    low: int
    high: int
    bias: int
    reads: list[int]
    weights: list[int]
    leaves: list[int]
    witnesses: list[int]
    end: int

    def add_to(self, form: Form, factor: int = 1) -> Form:
        """Add a multiple of the record's form."""
        form[ONE] = form.get(ONE, 0) + factor * self.bias
        for variable, weight in zip(self.reads, self.weights, strict=True):
            form[variable] = form.get(variable, 0) + factor * weight
        return form


class Equations:
    """A well-formed circuit, a scanned log, and what the records before `progress[AT]` show."""

    def __init__(self, circuit: Circuit, log: Array, budget: Budget) -> None:
        if not is_well_formed(circuit) or log.ndim != 1 or log.dtype != np.int64:
            raise CertificateError("the certificate's circuit or log is malformed")
        self.circuit, self.log, self.budget = circuit, np.ascontiguousarray(log), budget
        end, variables = facts.scan(self.log, 1 + circuit.input_count, circuit.nodes)
        if end < len(log):
            raise CertificateError(
                f"the record at {end} is cut short, has an input as its target, or names an unknown rule or variable: "
                f"{log[end : end + 24].tolist()}, with {variables} variables so far"
            )
        # The gates alone. Cells and their bits have no operands here, so a window takes them for inputs.
        self.ops, lengths = np.ascontiguousarray(circuit.ops, np.uint8), np.diff(circuit.starts)
        self.starts = starts_of(lengths * (self.ops < CELL))
        self.operands = circuit.operands[np.repeat(self.ops < CELL, lengths)].astype(np.int32)
        self.facts = np.zeros((variables, 8), np.int64)
        self.facts[:, [RECORD, LATEST, RECTIFIED]] = NO_RECORD
        self.facts[1 : circuit.nodes, MOST] = self.ops[1:] != CELL
        for node, column in enumerate(circuit.interface.input_columns, 1):
            self.facts[node, [LEAST, MOST]] = column.low, column.high
        for node, cell in circuit.cells.items():
            if cell.kind is CellKind.PACK:
                low_bits, sign_bits = cell.word_widths
                self.facts[node, [LEAST, MOST]] = -sign_bits << low_bits, (1 << low_bits) - 1
        self.facts[:, REACH] = np.maximum(-self.facts[:, LEAST], self.facts[:, MOST])
        self.progress = np.zeros(5, np.int64)
        self.progress[VARIABLES] = circuit.nodes
        self.order = np.empty(variables, np.int64)
        # A walk stacks its roots, then each variable once with all that it reads.
        self.stack = np.empty(2 * (variables + len(log)) + len(self.operands), np.int64)

    def record(self, at: int) -> Record:
        target, rule, relu, low, high, bias, terms, leaves, witnesses = self.log[at : at + HEADER].tolist()
        end = at + HEADER + 2 * terms + leaves + witnesses
        body, cut = self.log[at + HEADER : end].tolist(), 2 * terms + leaves
        reads, weights = body[: 2 * terms : 2], body[1 : 2 * terms : 2]
        return Record(target, rule, relu, low, high, bias, reads, weights, body[2 * terms : cut], body[cut:], end)

    def current(self, variable: int) -> Record | None:
        at = self.facts.item(variable, RECORD)
        return None if at == NO_RECORD else self.record(at)

    def range(self, variable: int) -> tuple[int, int]:
        return self.facts.item(variable, LEAST), self.facts.item(variable, MOST)

    def is_known(self, variable: int) -> bool:
        return variable < self.progress.item(VARIABLES)

    def interval(self, form: Form) -> tuple[int, int]:
        low = high = 0
        for variable, weight in form.items():
            least, most = (1, 1) if variable == ONE else self.range(variable)
            low += weight * (least if weight > 0 else most)
            high += weight * (most if weight > 0 else least)
        return low, high

    def cone(self, roots: Sequence[int], stops: Iterable[int], linear: bool = False) -> list[int]:
        """The variables from the roots down to the stops, each after those that it reads."""
        order = self.walked(roots, np.fromiter(stops, np.int64), linear)
        self.budget.spend(2000 + 500 * len(order))
        return order.tolist()

    def walked(self, roots: Sequence[int] | Array, stops: Array, linear: bool) -> Array:
        self.stack[: len(roots)] = roots
        count = facts.walk(
            self.starts, self.operands, self.log, self.facts, self.progress, self.order, self.stack,
            len(roots), stops, linear,
        )  # fmt: skip
        if count < 0:
            raise self.error(-count)
        return self.order[:count]

    def error(self, status: int) -> CertificateError:
        """What to raise for the status with which compiled code has stopped."""
        if status == facts.FALSE_CASE:
            return FalseWindow()
        return CertificateError(_CAUSES[status].format(self.progress[DETAIL]))

    def substituted(self, form: Form, stops: Iterable[int] = ()) -> Form:
        """An equal form, without zero terms and without linear variables other than `stops`."""
        form = dict(form)
        roots = [variable for variable, weight in form.items() if weight and variable != ONE]
        for variable in reversed(self.cone(roots, stops, linear=True) if roots else []):
            if weight := form.pop(variable, 0):
                self.record(self.facts.item(variable, RECORD)).add_to(form, weight)
        return {variable: weight for variable, weight in form.items() if weight and variable != 0}
