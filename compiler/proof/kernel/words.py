"""The rules of `reluc.ir.word_rules` that tie variables to the cells of the circuit.

A polynomial maps an atom, or a sorted pair of atoms, to its coefficient. An atom is ONE, a variable, or a number below
ONE for a value that has no variable: a low digit of a comparison's difference, or what lies above a number's digits.
"""

from collections.abc import Sequence
from heapq import heapify, heappop, heappush
from itertools import count
from operator import mul
from typing import Any

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import BIT, CellKind
from reluc.ir.word_rules import PRODUCT, SPLIT, WORD
from reluc.proof.budget import CertificateError
from reluc.proof.kernel.equations import ONE, Equations, Form, Record

type Polynomial = dict[Any, int]

_STEPS_A_TERM = 30  # of the budget


class Words:
    def __init__(self, equations: Equations) -> None:
        self._equations, self._circuit = equations, equations.circuit
        self._new_atoms = count(ONE - 1, -1)
        self._unnamed_bits: set[int] = set()
        self._ties: dict[int, Form] = {0: {}}  # digits that are constant, or follow a lower one
        self._meanings: dict[int, tuple[list[int], Form]] = {}  # the digits, and the number above them
        self._untaken: dict[int, tuple[list[int], Polynomial]] = {}  # by cell: the digits left, and their number
        self._dividends: dict[tuple[int, int], tuple[list[int] | None, list[int]]] = {}  # quotient and remainder
        self._tabulated: tuple[int, dict[int, Array]] = 0, {}  # the last table, and variables' values on its index

    def check(self, record: Record) -> None:
        equations = self._equations
        is_claim = equations.is_known(record.target)
        low, high = equations.interval(record.add_to({}))
        _require(not record.relu or record.rule > PRODUCT, "it must be linear")
        if record.rule == WORD:
            _require(len(record.leaves) == 3 and not is_claim, "it must be a definition with three leaves")
            self._take(*record.leaves)
            least, most = low, high
        elif record.rule == SPLIT:
            least, most = self._split(record)
        elif record.rule == PRODUCT:
            _require(len(record.leaves) == 2 and not is_claim, "it must be a definition with two leaves")
            least, most = self._product(record)
        else:
            self._check_meaning(record)
            least, most = equations.range(record.target)
            low, high = (max(low, 0), max(high, 0)) if record.relu else (low, high)
        _require(record.low <= max(low, least) and min(high, most) <= record.high, "its range does not follow")

    def _take(self, node: int, number: int, variable: int) -> None:
        _require(node in self._circuit.cells, "its first leaf is no cell")
        size, value = self._constant(number), self._spelt({variable: 1})
        if self._circuit.cells[node].kind is CellKind.DIVIDE:
            (dividend, divisor), bits = self._words(node), self._bits(node)
            difference = _sum(self._number(dividend), value, -1)
            _require(self._number(divisor) == {ONE: size} and _divides(size, difference), "it is not the dividend")
            self._dividends[variable, size] = None if difference else bits[: len(divisor)], bits[len(divisor) :]
            return
        digits, rest = self._untaken.get(node) or self._result(node)
        difference = _sum(rest, value, -1)
        _require(size <= len(digits) and _divides(1 << size, difference), "the variable does not spell the cell")
        above = self._mean(variable, digits[:size], *self._equations.range(variable))
        self._untaken[node] = digits[size:], _sum({key: weight >> size for key, weight in difference.items()}, above)

    def _result(self, node: int) -> tuple[list[int], Polynomial]:
        """A cell's digits, and a number whose low digits they are."""
        words, digits = self._words(node), self._bits(node)
        match self._circuit.cells[node].kind, [self._number(word) for word in words]:
            case CellKind.SUM | CellKind.UNPACK, numbers:
                total: Polynomial = {}
                for number in numbers:
                    _add(total, number, 1)
                return digits, total
            case CellKind.PRODUCT, (a, b):
                return digits, self._times(a, b)
            case CellKind.SELECT, (select, if_zero, if_one):
                return digits, _sum(if_zero, self._times(select, _sum(if_one, if_zero, -1)))
            case CellKind.LESS, (a, b):
                unnamed = [next(self._new_atoms) for _ in words[0]]
                self._unnamed_bits.update(unnamed)
                return unnamed + digits, _sum(a, b, -1)
        raise CertificateError("a cell of this kind has no digits")

    def _mean(self, variable: int, digits: list[int], low: int, high: int) -> Form:
        """Give a variable in this range its low digits. Returns the number above them."""
        level = next(level for level in count() if (high >> level) - (low >> level) <= 1)
        above = {next(self._new_atoms): 1}
        if level < len(digits):
            # From this level up the number has two values at most, and its digit there tells which.
            even, odd = sorted((low >> level, high >> level), key=lambda value: value & 1)
            telling = self._ties.get(digits[level], {digits[level]: 1})
            for place, digit in enumerate(digits[level:]):
                if place or even == odd:
                    self._ties[digit] = _sum(
                        {ONE: even >> place & 1}, telling, (odd >> place & 1) - (even >> place & 1)
                    )
            places = len(digits) - level
            above = _sum({ONE: even >> places}, telling, (odd >> places) - (even >> places))
        self._meanings[variable] = digits, above
        return above

    def _split(self, record: Record) -> tuple[int, int]:
        _require(len(record.leaves) == 3, "it needs three leaves")
        (whole, remainder, number), equations = record.leaves, self._equations
        divisor, (low, high), (least, most) = self._constant(number), equations.range(whole), equations.range(remainder)
        difference = record.add_to(_sum({remainder: 1}, {whole: -1}), divisor)
        _require(0 <= least <= most < divisor and not self._spelt(difference, plain=True), "it is no division")
        low, high, place = low // divisor, high // divisor, divisor.bit_length() - 1
        if (whole, divisor) in self._dividends and not equations.is_known(record.target):
            quotient_digits, remainder_digits = self._dividends[whole, divisor]
            self._mean(remainder, remainder_digits, least, most)
            if quotient_digits:
                self._mean(record.target, quotient_digits, low, high)
            return low, high
        _require(whole in self._meanings and divisor == 1 << place, "the dividend has no meaning")
        digits, above = self._meanings[whole]
        _require(place <= len(digits), "the divisor is above the digits")
        self._meanings[remainder] = digits[:place], {}
        if equations.is_known(record.target):
            _require(self._value(digits[place:], above) == self._spelt({record.target: 1}), "it is not the quotient")
        else:
            self._meanings[record.target] = digits[place:], above
        return low, high

    def _product(self, record: Record) -> tuple[int, int]:
        a, b = (self._spelt({leaf: 1}, linear=True) for leaf in record.leaves)
        _require(self._spelt(record.add_to({})) == self._times(a, b), "the form does not spell the product")
        one, other = map(self._equations.range, record.leaves)
        corners = [x * y for x in one for y in other]
        return max(min(corners), 0) if a == b else min(corners), max(corners)

    def _check_meaning(self, record: Record) -> None:
        circuit, target = self._circuit, record.target
        _require(target < circuit.nodes, "its target is no node")
        node = circuit.operands.item(circuit.starts[target]) >> 1 if circuit.ops[target] == BIT else 0
        if record.relu:
            return self._check_equality(record, node)
        if node and circuit.cells[node].kind is CellKind.TABLE:
            return self._check_entries(record, node)
        wanted = self._spelt({target: 1})
        if target in circuit.cells and circuit.cells[target].kind is CellKind.PACK:
            low_bits, sign = self._words(target)
            wanted = _sum(self._number(low_bits), self._number(sign), -1 << len(low_bits))
        _require(self._spelt(record.add_to({})) == wanted, "the form does not spell its target")

    def _check_entries(self, record: Record, node: int) -> None:
        """Evaluate the form on every value of the nodes of a table's index. No sum wraps in a case that can occur."""
        equations, (index,), table = self._equations, self._words(node), self._circuit.cells[node].table
        if self._tabulated[0] != node:
            leaves = sorted({literal >> 1 for literal in index} - {0})
            cases = np.arange(1 << len(leaves))
            self._tabulated = node, {0: 0 * cases} | {leaf: cases >> place & 1 for place, leaf in enumerate(leaves)}
        values = self._tabulated[1]
        for step in [*map(equations.current, equations.cone(record.reads, values)), record]:
            if not step:
                raise CertificateError("it reads a gate")
            equations.budget.spend((1 + len(step.reads)) * (200 + len(values[0])))
            value = sum(map(mul, step.weights, map(values.get, step.reads), strict=True), values[0] + step.bias)
            if step is not record:
                values[step.target] = np.maximum(value, 0) if step.relu else value
        rows = sum(((values[literal >> 1] ^ literal & 1) << place for place, literal in enumerate(index)), values[0])
        _require(table is not None and (value == table[record.target - node - 1, rows]).all(), "an entry differs")

    def _check_equality(self, record: Record, node: int) -> None:
        """The row subtracts from 1 the distance between each pair of slices of the two words."""
        circuit, equations = self._circuit, self._equations
        is_equal = node and circuit.cells[node].kind is CellKind.EQUAL and len(record.leaves) == 1
        _require(is_equal and record.bias == 1 and set(record.weights) <= {-1}, "it is no test for equality")
        (a, b), size, parts = self._words(node), self._constant(record.leaves[0]), record.reads[::-1]

        def next_part() -> tuple[Polynomial, int]:
            part = equations.current(parts.pop()) if parts else None
            if not part or equations.range(part.target)[0] < 0:
                raise CertificateError("a distance is missing, or may be negative")
            return self._spelt(part.add_to({})), part.relu

        for low in range(0, len(a), size):
            one, other = self._number(a[low : low + size]), self._number(b[low : low + size])
            (form, is_neuron), both = next_part(), (_sum(one, other, -1), _sum(other, one, -1))
            is_distance = (form, next_part()) == (both[0], (both[1], 1)) if is_neuron else form in both
            _require(is_distance, "a distance is wrong")
        _require(not parts, "it has further terms")

    def _spelt(self, form: Form, linear: bool = False, plain: bool = False) -> Polynomial:
        """`linear` leaves gates as they are, and `plain` meanings too. The latest variable goes first."""
        equations, form = self._equations, dict(form)
        result: Polynomial = {ONE: form.pop(ONE, 0)}
        queue = [-variable for variable in form]
        heapify(queue)
        while queue:
            variable = -heappop(queue)
            if not (weight := form.pop(variable)):
                continue
            equations.budget.spend(10 * _STEPS_A_TERM)
            if variable < self._circuit.nodes:
                _add(result, self._ties.get(variable, {variable: 1}), weight)
            elif variable in self._meanings and not plain:
                _add(result, self._value(*self._meanings[variable]), weight)
            elif (step := equations.current(variable)) and not step.relu and max(step.reads, default=0) < variable:
                result[ONE] = result.get(ONE, 0) + weight * step.bias
                for read, factor in zip(step.reads, step.weights, strict=True):
                    if read not in form:
                        heappush(queue, -read)
                    form[read] = form.get(read, 0) + weight * factor
            else:
                gated = self._gated(step) if step and step.relu and step.reads and not (linear or plain) else None
                _add(result, {variable: 1} if gated is None else gated, weight)
        return {key: weight for key, weight in result.items() if weight}

    def _gated(self, neuron: Record) -> Polynomial | None:
        guard, values = neuron.reads[0], []
        if guard >= self._circuit.nodes or not self._is_bit(guard):
            return None
        for value in (0, 1):
            form = neuron.add_to({})
            form[ONE] += value * form.pop(guard)
            low, high = self._equations.interval(form)
            if low < 0 < high:
                return None
            # A form that is always 0 counts as passed where the guard is in its favour.
            passes = high > 0 or (low == 0 and value == (neuron.weights[0] > 0))
            values.append(self._spelt(form, linear=True) if passes else {})
        return _sum(values[0], self._times(self._spelt({guard: 1}), _sum(values[1], values[0], -1)))

    def _times(self, one: Form, other: Form) -> Polynomial:
        self._equations.budget.spend(_STEPS_A_TERM * len(one) * len(other))
        result: Polynomial = {}
        for a, weight in one.items():
            for b, factor in other.items():
                key = a if b == ONE or (a == b and self._is_bit(a)) else b if a == ONE else (min(a, b), max(a, b))
                result[key] = result.get(key, 0) + weight * factor
        return {key: weight for key, weight in result.items() if weight}

    def _is_bit(self, atom: int) -> bool:
        return atom in self._unnamed_bits or (atom >= 0 and set(self._equations.range(atom)) <= {0, 1})

    def _value(self, digits: Sequence[int], above: Form) -> Form:
        return _sum(self._number([2 * digit for digit in digits]), above, 1 << len(digits))

    def _number(self, literals: Sequence[int]) -> Form:
        self._equations.budget.spend(_STEPS_A_TERM * len(literals))
        number: Form = {}
        for place, literal in enumerate(literals):
            if literal & 1:
                _add(number, {ONE: 1}, 1 << place)
            _add(number, self._ties.get(literal >> 1, {literal >> 1: 1}), (-1 if literal & 1 else 1) << place)
        return number

    def _words(self, node: int) -> list[list[int]]:
        circuit = self._circuit
        return circuit.cells[node].words(circuit.operands[circuit.starts[node] : circuit.starts[node + 1]].tolist())

    def _bits(self, node: int) -> list[int]:
        return list(range(node + 1, node + 1 + self._circuit.cells[node].width))

    def _constant(self, variable: int) -> int:
        low, high = self._equations.range(variable)
        _require(0 < low == high, "a leaf that stands for a number is no positive constant")
        return low


def _add(total: Polynomial, other: Polynomial, factor: int) -> None:
    for key, weight in other.items():
        if value := total.get(key, 0) + factor * weight:
            total[key] = value
        else:
            total.pop(key, None)


def _sum(one: Polynomial, other: Polynomial, factor: int = 1) -> Polynomial:
    total = {key: weight for key, weight in one.items() if weight}
    _add(total, other, factor)
    return total


def _divides(divisor: int, polynomial: Polynomial) -> bool:
    return not any(weight % divisor for weight in polynomial.values())


def _require(condition: Any, cause: str) -> None:
    if not condition:
        raise CertificateError(cause)
