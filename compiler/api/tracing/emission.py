"""From a record of operations to cells.

A pass from the results back to the inputs finds how many low bits of each value are read, so a sum that is masked is
only as wide as its mask. A pass forward then makes those bits. A linear operation that only another one reads joins
that one's SUM cell.
"""

import operator
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from reluc.api.tracing import operations
from reluc.api.tracing.operations import Table, width_of
from reluc.api.tracing.values import Number, Traced, bounds
from reluc.ir.arrays import Array
from reluc.ir.circuit import AND, BIT, CELL, MAX_NODES, XOR, Cell, CellKind
from reluc.ir.errors import LimitError
from reluc.ir.folding import constant_word
from reluc.ir.logic import FALSE, TRUE, Word
from reluc.ir.node_builder import NodeBuilder

_LINEAR = frozenset((operator.add, operator.sub, operations.scale))
_BITWISE = frozenset((operator.and_, operator.or_, operator.xor))
_WHOLE = 1 << 30  # as a number of bits wanted: all that there are
_GATE = -1  # in place of a literal that no constant decides


class WordBuilder(NodeBuilder):
    """It appends the nodes of a whole word at once, which is several times faster than one by one."""

    def gates(self, operation: Any, xs: list[int], ys: list[int]) -> list[int]:
        """Python's &, | or ^ on each pair of literals, of which none is constant."""
        operands = xs + ys
        operands[::2], operands[1::2] = xs, ys
        if operation is operator.or_:
            return self._nodes(AND, 2, [literal ^ 1 for literal in operands], negated=True)
        return self._nodes(AND if operation is operator.and_ else XOR, 2, operands)

    def cell(self, kind: CellKind, words: Sequence[Word], width: int, table: Array | None = None) -> list[int]:
        literal = self.node(CELL, list(chain.from_iterable(words)))
        self.cells[literal >> 1] = Cell(kind, tuple(map(len, words)), width, table)
        return self._nodes(BIT, 1, [literal] * width)

    def _nodes(self, op: int, fan_in: int, operands: list[int], negated: bool = False) -> list[int]:
        first, end, count = len(self.ops), len(self.operands), len(operands) // fan_in
        if first + count > MAX_NODES:
            raise LimitError(f"the circuit has more than {MAX_NODES:,} gates, which is the limit")
        self.ops.frombytes(bytes([op]) * count)
        self.operands.fromlist(operands)
        self.starts.fromlist(list(range(end + fan_in, end + len(operands) + 1, fan_in)))
        self.lines.extend(array("i", [self.line]) * count)
        return list(range(2 * first + negated, 2 * (first + count), 2))


class Emitter:
    def __init__(self, builder: WordBuilder, values: Sequence[Traced], results: Iterable[Number]) -> None:
        self._builder, self._values = builder, values
        self._wanted = [0] * len(values)  # by place: how many low bits are read
        self._readers = [0] * len(values)  # 1 only if the one reader is linear
        self._words: list[Any] = [None] * len(values)  # None for what joins its reader's sum
        self._faults: dict[int, int] = {}  # the literal that is 1 where a value is undefined
        self._cells: dict[Any, list[int]] = {}
        for result in results:
            if type(result) is not int:
                self._wanted[result.place], self._readers[result.place] = _WHOLE, 2

    def run(self, ports: Iterable[tuple[Traced, list[int]]]) -> None:
        self._find_widths()
        words = self._words
        for value, bits in ports:
            words[value.place] = bits
        for value, width in zip(self._values, self._wanted, strict=True):
            if not width or (operation := value.operation) is operations.port:
                continue
            self._builder.line = value.line
            if operation in _BITWISE:
                words[value.place] = self._bitwise(operation, value.operands[0], value.operands[1], width)
            elif operation not in _LINEAR:
                words[value.place] = self._word(value, width)
            elif self._readers[value.place] > 1:
                words[value.place] = self._linear(value, width)
            if self._faults or operation is operations.guard:
                self._track_faults(value)

    def bits(self, value: Number, width: int) -> list[int]:
        """The low bits of a value, in two's complement."""
        if type(value) is int:
            return constant_word(value, width)
        word: list[int] = self._words[value.place] or []
        if len(word) >= width:
            return word if len(word) == width else word[:width]
        return word + [word[-1] if value.low < 0 else FALSE] * (width - len(word))

    def fault(self, value: Number) -> int:
        return FALSE if type(value) is int else self._faults.get(value.place, FALSE)

    def _find_widths(self) -> None:
        wanted, readers = self._wanted, self._readers
        for value in reversed(self._values):
            if not (width := wanted[value.place]):
                continue
            linear = value.operation in _LINEAR
            if not linear or readers[value.place] > 1:
                width = wanted[value.place] = min(width, width_of(value.low, value.high))
            for operand, bits in zip(value.operands, _bits_read(value, width), strict=False):
                if type(operand) is not int and bits > 0:
                    readers[operand.place] += 1 if linear else 2
                    wanted[operand.place] = max(bits, wanted[operand.place])

    def _word(self, value: Traced, width: int) -> list[int]:
        operation, (a, *others) = value.operation, value.operands
        b: Number = others[0] if others else 0
        if operation is operations.shift_right:
            if type(b) is int:
                return self.bits(a, min(b, width_of(*bounds(a))) + width)[-width:]
            data = self._whole(a)
            return self._cell(CellKind.SHIFT, [data, self._whole(b), data[-1:] if bounds(a)[0] < 0 else [FALSE]], width)
        if operation is operations.shift_left:
            return self._cell(CellKind.SHIFT, [self.bits(a, width)[::-1], self._whole(b), [FALSE]], width)[::-1]
        if operation is operator.mul:
            return self._cell(CellKind.PRODUCT, [self._term(a, width), self._term(b, width)], width)
        if operation is operator.lt or operation is operator.eq:
            x, y = (self.bits(side, _common_width(a, b)) for side in (a, b))
            if operation is operator.eq:
                return self._cell(CellKind.EQUAL, [x, y], 1)
            flip = min(bounds(a)[0], bounds(b)[0]) < 0
            return self._cell(CellKind.LESS, [[*word[:-1], word[-1] ^ flip] for word in (x, y)], 1)
        if operation is operations.quotient or operation is operations.remainder:
            size = _common_width(a, b)
            both = self._cell(CellKind.DIVIDE, [self.bits(a, size), self.bits(b, size)], 2 * size)
            return both[size * (operation is operations.remainder) :][:width]
        if operation is operations.select:
            size = min(_choice_width(value, width), _common_width(*others))
            index = self.bits(a, len(others).bit_length() - 1)
            return self._cell(CellKind.SELECT, [index, *(self.bits(choice, size) for choice in others)], size)[:width]
        if isinstance(operation, Table):
            index = self.bits(a, len(operation.entries).bit_length() - 1)
            return self._cell(CellKind.TABLE, [index], width, _bit_table(operation, width))
        if operation is operations.count_ones:
            return self._cell(CellKind.SUM, [[bit] for bit in self._whole(a) if bit != FALSE] or [[FALSE]], width)
        assert operation is operations.guard
        return self.bits(a, width)

    def _whole(self, value: Number) -> list[int]:
        return self.bits(value, width_of(*bounds(value)))

    def _term(self, value: Number, width: int) -> list[int]:
        """A word that is congruent to the value modulo 2^width, without zeros on top."""
        return self.bits(value, width if value.low < 0 else min(width, value.high.bit_length()))

    def _cell(self, kind: CellKind, words: Sequence[Word], width: int, table: Array | None = None) -> list[int]:
        """Equal cells are made once, so a quotient and its remainder share one, as do a minimum and a maximum."""
        key = (kind, width, id(table), *map(tuple, words))
        if (bits := self._cells.get(key)) is None:
            bits = self._cells[key] = self._builder.cell(kind, words, width, table)
        return bits

    def _linear(self, value: Traced, width: int) -> list[int]:
        term, factor = value.operands
        if value.operation is operations.scale and factor > 0 and factor.bit_count() == 1 and self._words[term.place]:
            shift = min(factor.bit_length() - 1, width)  # half of each rotation, so worth a short cut
            return [FALSE] * shift + self.bits(term, width - shift)
        weights: dict[int, int] = {}  # by place
        constant, waiting = 0, [(value, 1)]
        while waiting:
            term, weight = waiting.pop()
            if type(term) is int:
                constant += weight * term
            elif not weight % (1 << width):
                continue
            elif self._words[term.place] is not None:
                weights[term.place] = weights.get(term.place, 0) + weight
            elif term.operation is operations.scale:
                waiting.append((term.operands[0], weight * term.operands[1]))
            else:
                a, b = term.operands
                waiting += (b, weight if term.operation is operator.add else -weight), (a, weight)
        words, taken, overlap = [], 0, 0
        for place, weight in weights.items():
            for word, span, offset in self._multiples(self._values[place], weight, width):
                words.append(word)
                constant, taken, overlap = constant + offset, taken | span, overlap | taken & span
        if constant := constant % (1 << width):
            words.append(constant_word(constant, constant.bit_length()))
        if overlap or taken & constant:
            return self._cell(CellKind.SUM, words, width)
        words = [word + [FALSE] * (width - len(word)) for word in words or [[]]]
        return words[0] if len(words) == 1 else list(map(max, *words, strict=True))

    def _multiples(self, term: Traced, weight: int, width: int) -> Iterator[tuple[list[int], int, int]]:
        """Words that add up to `weight * term`, each with a mask of the bits that it uses and a constant to add.

        A negative part is the complement of its bits, less the value of all ones.
        """
        if term.low == 0 and term.high == 1:
            if size := abs(weight) % (1 << width):
                bit = self.bits(term, 1)[0] ^ (weight < 0)
                yield [bit * digit for digit in constant_word(size, size.bit_length())], size, -size * (weight < 0)
            return
        for shift, negative in _signed_digits(weight, width, width_of(term.low, term.high)):
            word = self._term(term, width - shift)
            span = (1 << len(word)) - 1 << shift
            yield [FALSE] * shift + ([bit ^ 1 for bit in word] if negative else word), span, -span * negative

    def _bitwise(self, operation: Any, a: Traced, b: Number, width: int) -> list[int]:
        xs, builder = self.bits(a, width), self._builder
        if type(b) is int and operation is operator.and_ and ~b % (1 << width) == 0:
            return xs
        ys = self.bits(b, width)
        if min(xs) > TRUE and min(ys) > TRUE:
            return builder.gates(operation, xs, ys)
        pairs = zip(xs, ys, strict=True)
        if operation is operator.xor:
            bits = [x ^ y if x <= TRUE or y <= TRUE else _GATE for x, y in pairs]
        elif operation is operator.and_:
            bits = [x * y if x <= TRUE or y <= TRUE else _GATE for x, y in pairs]
        else:
            bits = [x or y if not x or not y else TRUE if TRUE in (x, y) else _GATE for x, y in pairs]
        if _GATE in bits:
            places = [place for place, bit in enumerate(bits) if bit == _GATE]
            made = builder.gates(operation, [xs[place] for place in places], [ys[place] for place in places])
            for place, bit in zip(places, made, strict=True):
                bits[place] = bit
        return bits

    def _track_faults(self, value: Traced) -> None:
        """A value is undefined where an operand is; but a choice that is not taken does not count."""
        builder, operands = self._builder, value.operands
        faults = list(map(self.fault, operands))
        if value.operation is operations.guard:
            faults += self.bits(operands[1], 1)
        elif value.operation is operations.select and len(operands) == 3:
            faults[1:] = [builder.mux(self.bits(operands[0], 1)[0], faults[2], faults[1])]
        if fault := builder.or_(*dict.fromkeys(faults)):
            self._faults[value.place] = fault


def _bits_read(value: Traced, width: int) -> Iterable[int]:
    """How many low bits of each operand make this many of the result."""
    operation, operands = value.operation, value.operands
    if operation in _BITWISE or operation is operator.add or operation is operator.sub or operation is operator.mul:
        return width, width
    if operation is operations.scale:
        return (width - _low_zeros(operands[1]),)
    if operation is operations.shift_right and type(operands[1]) is int:
        return (width + operands[1],)
    if operation is operations.shift_left or operation is operations.guard:
        return width, _WHOLE
    if operation is operations.select:
        return len(operands).bit_length() - 1, *[_choice_width(value, width)] * (len(operands) - 1)
    if isinstance(operation, Table):
        return (len(operation.entries).bit_length() - 1,)
    return _WHOLE, _WHOLE


def _choice_width(value: Traced, width: int) -> int:
    """Choices stay whole where the result does, so that a maximum can be seen to be one."""
    return _common_width(*value.operands[1:]) if width == width_of(value.low, value.high) else width


def _common_width(*values: Number) -> int:
    lows, highs = zip(*map(bounds, values), strict=True)
    return width_of(min(lows), max(highs))


def _low_zeros(number: int) -> int:
    return (number & -number).bit_length() - 1


@lru_cache(1 << 12)
def _signed_digits(weight: int, width: int, word_width: int) -> list[tuple[int, bool]]:
    """A weight as a sum of ±2^shift modulo 2^width: in the fewest terms, unless only those would cut the word short."""
    size, digits = abs(weight), []
    plain = size.bit_length() + word_width - 1 == width
    for shift in range(min(width, size.bit_length() + 1)):
        if size & 1:
            digit = 1 if plain or size & 3 == 1 or size == 3 else -1
            digits.append((shift, digit * weight < 0))
            size -= digit
        size >>= 1
    return digits


@lru_cache(64)
def _bit_table(table: Table, width: int) -> Array:
    return np.array([constant_word(entry, width) for entry in table.entries], np.uint8).T.copy()
