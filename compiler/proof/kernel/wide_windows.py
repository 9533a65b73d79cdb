"""Windows with too many cases to list, decided by decision diagrams in the order of their leaves."""

from contextlib import suppress

from reluc.ir.circuit import MUX, XOR
from reluc.proof.budget import FalseWindow
from reluc.proof.kernel.diagrams import UNIT, ZERO, Diagrams, Function, TooLarge
from reluc.proof.kernel.equations import Equations, Record

_FIRST_CAPACITY = 1 << 16  # nodes
_LARGEST_CAPACITY = 1 << 24  # nodes, which take about a gigabyte


class WideWindows:
    """Keeps the diagrams of the last window, since a run of records often has the same leaves."""

    def __init__(self, equations: Equations) -> None:
        self._equations = equations
        self._diagrams = Diagrams(2, 0, equations.budget)
        self._leaves: list[int] | None = None
        self._values: dict[int, Function] = {}
        self._care = UNIT  # the cases in which every variable met so far is in its range

    def check(self, record: Record) -> None:
        """Raises FalseWindow, or TooLarge if it cannot tell."""
        if record.leaves == self._leaves:
            with suppress(TooLarge, FalseWindow):
                return self._decide(record)
        capacity = max(self._diagrams.capacity, _FIRST_CAPACITY)
        levels = 64 * len(record.leaves)
        fresh = self._diagrams.is_crowded or levels > self._diagrams.levels or capacity > self._diagrams.capacity
        while True:
            if fresh:
                self._diagrams = Diagrams(capacity, max(levels, self._diagrams.levels, 1 << 14), self._equations.budget)
            try:
                self._start(record.leaves)
                return self._decide(record)
            except TooLarge:
                self._leaves = None
                if not self._diagrams.is_crowded or (fresh and capacity >= _LARGEST_CAPACITY):
                    raise
                capacity, fresh = min(8 * capacity, _LARGEST_CAPACITY), True

    def _start(self, leaves: list[int]) -> None:
        self._leaves, self._values, self._care = leaves, {}, UNIT
        level = 0
        for leaf in dict.fromkeys(leaves):
            low, high = self._equations.range(leaf)
            # A base that is a multiple of a high power of two makes the levels the leaf's own binary digits.
            base = low & -1 << (high - low).bit_length()
            bits = (high - base).bit_length()
            self._admit(leaf, self._diagrams.word(level, bits, base))
            level += bits

    def _admit(self, variable: int, value: Function) -> None:
        diagrams = self._diagrams
        (low, high), (least, most) = self._equations.range(variable), diagrams.bounds(value)
        if least < low or most > high:
            self._care = diagrams.between(value, low, high, self._care)
            # In discarded cases any value will do; but gates need bits, and sums must fit int64.
            if (low >= 0 and high <= 1) or most - least > max(1 << 32, 4 * (high - low)):
                value = diagrams.times(value, self._care)
        self._values[variable] = value

    def _decide(self, record: Record) -> None:
        equations, diagrams, values = self._equations, self._diagrams, self._values
        claimed = [record.target] if equations.is_known(record.target) else []
        # The last root is walked first, and what the witnesses discard keeps the rest small.
        for variable in equations.cone([*claimed, *record.reads, *record.witnesses], values):
            equation = equations.current(variable)
            self._admit(variable, self._form(equation) if equation else self._gate(variable))
        form = self._form(record)
        right = diagrams.between(form, record.low, record.high, self._care)
        if claimed:
            right = diagrams.between(diagrams.add(form, values[record.target], -1), 0, 0, right)
        if right != self._care:
            bits = diagrams.largest_at(diagrams.add(self._care, right, -1))
            raise FalseWindow({leaf: diagrams.value_at(values[leaf], bits) for leaf in record.leaves})
        values.setdefault(record.target, form)

    def _form(self, record: Record) -> Function:
        form = self._diagrams.total([self._values[read] for read in record.reads], record.weights, record.bias)
        return self._diagrams.relu(form, self._care) if record.relu else form

    def _gate(self, node: int) -> Function:
        if node == 0:
            return ZERO
        equations, diagrams = self._equations, self._diagrams
        bits = []
        for literal in equations.operands[equations.starts[node] : equations.starts[node + 1]].tolist():
            bit = self._values[literal >> 1]
            least, most = diagrams.bounds(bit)
            if least < 0 or most > 1:
                bit = diagrams.at_least(bit, 1, self._care)
            bits.append(diagrams.add(UNIT, bit, -1) if literal & 1 else bit)
        if equations.ops[node] == MUX:
            select, if_one, if_zero = bits
            return diagrams.add(if_zero, diagrams.times(diagrams.add(if_one, if_zero, -1), select))
        return diagrams.parity(bits) if equations.ops[node] == XOR else diagrams.all_of(bits)
