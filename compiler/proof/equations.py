"""The facts of a log, as Python sees them: exact integers, and forms in dictionaries."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.draft import HEADER, NO_RECORD
from reluc.proof import facts
from reluc.proof.budget import Budget, CertificateError
from reluc.proof.facts import DETAIL, LATEST, LEAST, MOST, REACH, RECORD, RECTIFIED, VARIABLES

ONE = -1  # the key of a form's bias
Form = dict[int, int]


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

    def __init__(self, circuit: Circuit, log: Array, variables: int, budget: Budget) -> None:
        self.circuit, self.log, self.budget = circuit, log, budget
        self.ops = np.ascontiguousarray(circuit.ops, np.uint8)
        self.starts = np.ascontiguousarray(circuit.starts, np.int64)
        self.operands = np.ascontiguousarray(circuit.operands, np.int32)
        self.facts = np.zeros((variables, 8), np.int64)
        self.facts[:, [RECORD, LATEST, RECTIFIED]] = NO_RECORD
        self.facts[1 : circuit.nodes, [MOST, REACH]] = 1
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
            raise self.walk_error(-count)
        return self.order[:count]

    def walk_error(self, status: int) -> CertificateError:
        if status == facts.CYCLE:
            return CertificateError(f"the equations form a cycle through v{self.progress[DETAIL]}")
        return CertificateError(f"the window reaches the input v{self.progress[DETAIL]}, which is no leaf")

    def substituted(self, form: Form, stops: Iterable[int] = ()) -> Form:
        """An equal form, without zero terms and without linear variables other than `stops`."""
        form = dict(form)
        roots = [variable for variable, weight in form.items() if weight and variable != ONE]
        for variable in reversed(self.cone(roots, stops, linear=True) if roots else []):
            if weight := form.pop(variable, 0):
                self.record(self.facts.item(variable, RECORD)).add_to(form, weight)
        return {variable: weight for variable, weight in form.items() if weight and variable != 0}
