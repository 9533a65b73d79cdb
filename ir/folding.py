"""A builder in which constants fold through word-level cells, as they do through gates."""

from collections.abc import Sequence

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.cells import cell_gates
from reluc.ir.circuit import Cell, CellKind
from reluc.ir.logic import FALSE, TRUE, Word
from reluc.ir.node_builder import NodeBuilder

_DIGITS = bytes.maketrans(b"01", b"\0\1")


def constant_word(value: int, width: int) -> list[int]:
    """The low bits of a number, in two's complement."""
    return list(format(value & (1 << width) - 1 | 1 << width, "b")[:0:-1].encode().translate(_DIGITS))


def word_bounds(word: Word) -> tuple[int, int]:
    """The least and the largest unsigned value that the constant bits of a word allow."""
    least = "".join("1" if bit == TRUE else "0" for bit in reversed(word))
    largest = "".join("0" if bit == FALSE else "1" for bit in reversed(word))
    return int("0" + least, 2), int("0" + largest, 2)


def _value(word: Word) -> int | None:
    return word_bounds(word)[0] if max(word, default=FALSE) <= TRUE else None


def _fitted(word: Word, width: int) -> list[int]:
    return [*word[:width], *[FALSE] * (width - len(word))]


class FoldingBuilder(NodeBuilder):
    """A cell that its constant operands decide becomes constants or wires. Any other stays whole, though smaller."""

    def cell(self, kind: CellKind, words: Sequence[Word], width: int, table: Array | None = None) -> list[int]:
        match kind:
            case CellKind.SUM:
                return self._sum(words, width)
            case CellKind.TABLE:
                assert table is not None
                return self._look_up(words[0], table)
            case CellKind.SELECT:
                return self._select(words[0], words[1:], width)
            case CellKind.PRODUCT:
                folded = _product(words[0], words[1], width) or _product(words[1], words[0], width)
            case CellKind.DIVIDE:
                folded = _division(*words)
            case CellKind.LESS:
                folded = _less(*words)
            case CellKind.EQUAL:
                folded = _equal(*words)
            case CellKind.SHIFT if _value(words[1]) is not None or set(words[0]) <= set(words[2]):
                folded = cell_gates(
                    self, Cell(kind, tuple(map(len, words)), width), [bit for word in words for bit in word]
                )
            case _:
                folded = None
        return folded or super().cell(kind, words, width, table)

    def _sum(self, words: Sequence[Word], width: int) -> list[int]:
        values = [_value(word) for word in words]
        varying = [word for word, value in zip(words, values, strict=True) if value is None]
        if offset := sum(filter(None, values)) % (1 << width):
            varying.append(constant_word(offset, offset.bit_length()))
        if len(varying) <= 1:
            return _fitted(varying[0] if varying else [], width)
        return super().cell(CellKind.SUM, varying, width)

    def _look_up(self, index: Word, table: Array) -> list[int]:
        picks = [bit if bit <= TRUE else slice(None) for bit in reversed(index)]
        table = table.reshape(len(table), *[2] * len(index))[:, *picks].reshape(len(table), -1)
        result: list[int] = table[:, 0].tolist()
        if varying := np.flatnonzero(table.min(axis=1) != table.max(axis=1)).tolist():
            free = [bit for bit in index if bit > TRUE]
            bits = super().cell(CellKind.TABLE, [free], len(varying), np.ascontiguousarray(table[varying]))
            for place, bit in zip(varying, bits, strict=True):
                result[place] = bit
        return result

    def _select(self, index: Word, choices: Sequence[Word], width: int) -> list[int]:
        for place in reversed(range(len(index))):
            if index[place] <= TRUE:
                choices = [word for at, word in enumerate(choices) if at >> place & 1 == index[place]]
        free = [bit for bit in index if bit > TRUE]
        possible = {tuple(word) for word in choices[: 1 << len(free)]}
        if len(choices) < 1 << len(free):
            possible.add((FALSE,) * width)
        if len(possible) == 1:
            return list(possible.pop())
        bits = super().cell(CellKind.SELECT, [free, *choices], width)
        columns = zip(bits, zip(*possible, strict=True), strict=True)
        return [column[0] if max(column) == min(column) <= TRUE else bit for bit, column in columns]


def _product(a: Word, b: Word, width: int) -> list[int] | None:
    if (factor := _value(b)) is None:
        return None
    if not factor or (other := _value(a)) is not None:
        return constant_word(factor and factor * (other or 0), width)
    return _fitted([*[FALSE] * (factor.bit_length() - 1), *a], width) if factor.bit_count() == 1 else None


def _division(a: Word, b: Word) -> list[int] | None:
    dividend, divisor, width = _value(a), _value(b), len(a)
    if divisor is None:
        return None
    if not divisor:
        return [*[TRUE] * width, *a]
    if dividend is not None:
        return [bit for part in divmod(dividend, divisor) for bit in constant_word(part, width)]
    cut = divisor.bit_length() - 1
    return [*_fitted(a[cut:], width), *_fitted(a[:cut], width)] if divisor.bit_count() == 1 else None


def _less(a: Word, b: Word) -> list[int] | None:
    (a_low, a_high), (b_low, b_high) = word_bounds(a), word_bounds(b)
    return [TRUE] if a_high < b_low else [FALSE] if a_low >= b_high else None


def _equal(a: Word, b: Word) -> list[int] | None:
    differences = {x ^ y for x, y in zip(a, b, strict=True)}
    return [FALSE] if 1 in differences else [TRUE] if differences <= {0} else None
