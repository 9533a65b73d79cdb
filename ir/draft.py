"""The Draft: a network on its way, as a log of equations. The log is also the certificate of the finished network,
so a pass cannot change anything without recording why.

*Variables* are integers that depend on the inputs. The first ones are the nodes of a circuit of gates, with the
values that the gates give them. Each record of the log is one equation, true on every input:

    target = form     or     target = max(0, form),     with  low <= target <= high

A variable's *current* equation is the last one for it, or its gate if there is none. Current equations never form a
cycle once a pass ends. A linear one costs no neuron: it is substituted into its readers when the draft is flattened.

A record is a run of int64 in `log`:

    target, rule, relu, low, high, bias, terms, leaves, witnesses,
    (variable, weight) × terms,  variable × leaves,  variable × witnesses

A variable may repeat among the terms. If the target is the next unused number, the record *defines* it, and only its
range needs a reason. Otherwise it *claims* a new equation for an old variable. Reasons use the equations that are
current just before the record, and the rule says which reason holds:

INTERVAL  Definitions only. Interval arithmetic on the form gives the range.
WINDOW    Follow current equations from the terms, the witnesses and a claim's target down to the leaves, meeting no
          other input and no cycle. Let each leaf take every integer in its range, and discard the cases where a
          variable passed on the way leaves its own range. In the rest, the claim and the range hold. A window may have
          many leaves, or wide ones, if its decision diagrams stay small with the leaves in their listed order, each
          from its top bit down: selects first, then words interleaved from the top bit down.
LINEAR    Substituting linear equations, though never for a leaf, makes the form equal to the target; or, where both
          are max(0, ...), to the target's form. For a definition, interval arithmetic after that gives the range.
DIGITS    With the NEXT_DIGIT records directly after it, w linear claims `target_i = form_i`, where each target has the
          range of a bit and so has each form, by interval arithmetic. Linear substitution, never for a leaf of the
          first record, makes Σ 2^i·(target_i - form_i) a multiple of 2^w term by term. So all digits agree. With w = 1
          this is parity, and a target whose equation is an XOR gate counts as the sum of its operands.
ABSORB    The target is max(0, A + w·h), where w > 0, the one leaf h is max(0, B), and interval arithmetic gives A <= 0.
          The claim is max(0, A + w·B). To find A, linear variables are substituted, though never a witness.
RESTORE   An earlier record had this very equation, with its terms in the same order.
FORGET    The target is a gate, and that gate is its current equation again. The record has no form.

`word_rules` adds the rules for cells.

A variable's range is the tightest that its records and interval arithmetic on their forms have given. A claim that is
no WINDOW may state that range or a wider one. No record has an input as its target, and in every record the magnitudes
of the bias and of the terms, at the ends of their ranges, total less than 9·10^18.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Final, NamedTuple

import numpy as np

from reluc.ir.affine import Affine, constant, interval
from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.records import BIAS, HEADER, HIGH, LEAVES, LOW, NO_RECORD, RELU, RULE, TARGET, TERMS, WITNESSES

if TYPE_CHECKING:
    from reluc.ir.graph import Graph

# The layout of a record is part of this module's interface.
__all__ = ["BIAS", "HEADER", "HIGH", "LEAVES", "LOW", "NO_RECORD", "RELU", "RULE", "TARGET", "TERMS", "WITNESSES"]

INTERVAL: Final = 0
WINDOW: Final = 1
LINEAR: Final = 2
DIGITS: Final = 3
NEXT_DIGIT: Final = 4
ABSORB: Final = 5
RESTORE: Final = 6
FORGET: Final = 7
RULE_NAMES: tuple[str, ...] = ("interval", "window", "linear", "digits", "next_digit", "absorb", "restore", "forget")
RULE_NAMES += ("cases", "word", "split", "product", "meaning")  # those of `word_rules`

MAX_PRECISION: Final = 60  # bits, so that sums of a few rows still fit int64


class Record(NamedTuple):
    target: int
    rule: int
    relu: bool
    low: int
    high: int
    bias: int
    terms: Sequence[tuple[int, int]]  # a variable and its weight
    leaves: Sequence[int] = ()
    witnesses: Sequence[int] = ()


@dataclass(frozen=True, eq=False)
class Draft:
    circuit: Circuit  # gates, and perhaps cells; a live node of a cell has an equation
    log: Array  # int64
    current: Array  # int64 [variables]: where each one's last record starts, or NO_RECORD

    @staticmethod
    def of(circuit: Circuit) -> Draft:
        return Draft(circuit, np.zeros(0, np.int64), np.full(circuit.nodes, NO_RECORD, np.int64))

    @property
    def variables(self) -> int:
        return len(self.current)

    @cached_property
    def graph(self) -> Graph:
        """The live equations, with their types and readers."""
        from reluc.ir.graph import Graph

        return Graph.of(self)

    def range_of(self, variable: int) -> tuple[int, int]:
        if (record := self.current[variable]) != NO_RECORD:
            return int(self.log[record + LOW]), int(self.log[record + HIGH])
        if 0 < variable <= self.circuit.input_count:
            return self.circuit.interface.input_ranges[variable - 1]
        return 0, int(variable > 0)

    def record_of(self, variable: int) -> Record | None:
        """Its current equation, unless it has none."""
        return None if self.current[variable] == NO_RECORD else next(self.records(self.current[variable]))

    def records(self, start: int = 0) -> Iterator[Record]:
        while start < len(self.log):
            target, rule, relu, low, high, bias, terms, leaves, witnesses = self.log[start : start + HEADER].tolist()
            start += HEADER
            rest = self.log[start : start + 2 * terms + leaves + witnesses].tolist()
            pairs, hints = list(zip(rest[: 2 * terms : 2], rest[1 : 2 * terms : 2], strict=True)), rest[2 * terms :]
            yield Record(target, rule, bool(relu), low, high, bias, pairs, hints[:leaves], hints[leaves:])
            start += len(rest)

    def extended(self, records: Array, starts: Array) -> Draft:
        """With more records, which begin at these positions of `records`."""
        targets = records[starts + TARGET]
        current = np.full(max(self.variables, int(targets.max(initial=0)) + 1), NO_RECORD, np.int64)
        current[: self.variables] = self.current
        np.maximum.at(current, targets, starts + len(self.log))
        forgetting = starts[records[starts + RULE] == FORGET]
        gates = records[forgetting + TARGET]
        current[gates[current[gates] == forgetting + len(self.log)]] = NO_RECORD
        return Draft(self.circuit, np.concatenate([self.log, records]), current)


def record_block(
    targets: Array, rule: int, relu: bool, low: int, high: int, biases: Array, reads: Array, weights: Array,
    leaves: Array | None = None,
) -> Array:  # fmt: skip
    """Many records of one shape, a row for each target."""
    leaves = reads[:, :0] if leaves is None else leaves
    end = HEADER + 2 * reads.shape[1]
    block = np.zeros((len(targets), end + leaves.shape[1]), np.int64)
    block[:, [RULE, RELU, LOW, HIGH, TERMS, LEAVES]] = rule, relu, low, high, reads.shape[1], leaves.shape[1]
    block[:, TARGET], block[:, BIAS] = targets, biases
    block[:, HEADER:end:2], block[:, HEADER + 1 : end : 2], block[:, end:] = reads, weights, leaves
    return block


class DraftEditor:
    """Changes a draft by appending records. As a sink, it lets any gadget write into a draft."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._records: list[int] = []
        self._starts: list[int] = []
        self._ranges: dict[int, tuple[int, int]] = {}
        self.variables = draft.variables

    def range_of(self, variable: int) -> tuple[int, int]:
        """As its latest equation states it."""
        if variable not in self._ranges:
            self._ranges[variable] = self._draft.range_of(variable)
        return self._ranges[variable]

    def form(self, terms: Iterable[tuple[int, int]], bias: int = 0) -> Affine:
        """Σ weight·variable + bias, bounded by interval arithmetic on the variables' ranges."""
        merged: dict[int, int] = {}
        for variable, weight in terms:
            merged[variable] = merged.get(variable, 0) + weight
        merged = {variable: weight for variable, weight in merged.items() if variable and weight}
        return Affine(merged, bias, *interval(merged.items(), bias, self.range_of))

    def value(self, variable: int) -> Affine:
        """One variable, a bit or an integer, as a form."""
        return self.form([(variable, 1)])

    @staticmethod
    def literal(literal: int) -> Affine:
        """The form of a literal of the circuit that is a bit."""
        node, negated = divmod(literal, 2)
        return Affine({node: 1 - 2 * negated}, negated, 0, 1) if node else constant(negated)

    def relu(self, form: Affine) -> Affine:
        return self.define(form, relu=True)

    def define(self, form: Affine, leaves: Sequence[int] = (), relu: bool = False) -> Affine:
        """A new variable with the form's bounds. With `leaves` a window proves them, else interval arithmetic."""
        target = self.variables
        self.variables += 1
        low, high = self.claim(target, form, WINDOW if leaves else INTERVAL, leaves, relu=relu)
        return Affine({target: 1}, 0, low, high)

    def claim(
        self,
        target: int,
        form: Affine,
        rule: int,
        leaves: Sequence[int] = (),
        witnesses: Sequence[int] = (),
        relu: bool = False,
    ) -> tuple[int, int]:
        """Record one equation, and return the target's range."""
        low, high = (max(form.low, 0), max(form.high, 0)) if relu else (form.low, form.high)
        self.append(Record(target, rule, relu, low, high, form.bias, list(form.terms.items()), leaves, witnesses))
        return low, high

    def append(self, record: Record) -> None:
        *fields, terms, leaves, witnesses = record
        self._starts.append(len(self._records))
        self._records += (*fields, len(terms), len(leaves), len(witnesses), *chain(*terms, leaves, witnesses))
        self._ranges[record.target] = record.low, record.high

    def arrays(self) -> tuple[Array, Array]:
        """The new records, and where each begins."""
        return np.array(self._records, np.int64), np.array(self._starts, np.int64)

    def finish(self) -> Draft:
        return self._draft.extended(*self.arrays())
