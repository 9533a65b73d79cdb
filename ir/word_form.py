"""The form in which a circuit's words are lowered and proved: few kinds of cell, none twice, and the ports as cells."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.cells import copy_nodes, remade
from reluc.ir.circuit import AND, BIT, Cell, CellKind, Circuit, moved
from reluc.ir.interface import Interface, bit_positions
from reluc.ir.logic import FALSE, TRUE, Word, constant_value
from reluc.ir.node_builder import NodeBuilder

# Bits of a dividend that are divided in one step: as many as float32 holds.
_DIVIDEND_BITS: Final = 24
_FEWEST_MASKED: Final = 3  # gates; fewer are no dearer than a choice


def as_words(source: Circuit, ports: Interface | None = None) -> Circuit:
    """An equal circuit, on the integer columns of `ports` if it has any."""
    if source.cells:
        source = remade(source, _PlainCells(source))
    return _on_columns(source, ports) if ports and ports.has_integer_ports else source


def read_nodes(circuit: Circuit) -> Array:
    """For each node, whether any node or output reads it."""
    is_read = np.zeros(circuit.nodes, np.bool_)
    is_read[circuit.operands >> 1] = is_read[circuit.outputs >> 1] = True
    return is_read


class _PlainCells:
    def __init__(self, source: Circuit) -> None:
        self._is_read = read_nodes(source)
        self._made: dict[tuple[object, ...], list[int]] = {}
        self._paddings: dict[int, list[int]] = {}  # by a comparison's node: the digits put below its constant

    def __call__(self, builder: NodeBuilder, node: int, cell: Cell, operands: Sequence[int]) -> list[int]:
        self._builder, words = builder, cell.words(operands)
        if cell.kind is CellKind.TABLE:
            return builder.cell(cell.kind, words, cell.width, cell.table)
        if cell.kind is not CellKind.SHIFT:
            words = list(map(self._unmasked, words))
        if cell.kind is CellKind.SELECT and cell.width > 1:
            return self._select(words[0], words[1:], cell.width)
        if cell.kind is CellKind.PRODUCT:
            for factor, other in (words, words[::-1]):
                if len(factor) and not any(factor[1:]):  # a single bit chooses between the other factor and 0
                    return self._choice(factor[0], [FALSE] * cell.width, _padded(other, cell.width))
        if cell.kind is CellKind.LESS:
            return self._less(*words)
        if cell.kind is CellKind.DIVIDE:
            a, b = words
            if not (divisor := constant_value(b)):
                return (
                    self._restoring_division(a, b)
                    if len(a) <= _DIVIDEND_BITS
                    else self._cell(cell.kind, words, cell.width)
                )
            is_long = 2 * divisor.bit_length() <= _DIVIDEND_BITS < len(a)
            if is_long and self._is_read[node + 1 : node + 1 + len(a)].any():  # a remainder alone needs no steps
                return self._long_division(a, b[: divisor.bit_length()])
        return self._cell(cell.kind, words, cell.width)

    def _cell(self, kind: CellKind, words: Sequence[Word], width: int) -> list[int]:
        key = kind, width, *map(tuple, words)
        if key not in self._made:
            self._made[key] = self._builder.cell(kind, words, width)
        return self._made[key]

    def _choice(self, select: int, if_zero: Word, if_one: Word) -> list[int]:
        if select <= TRUE or list(if_zero) == list(if_one):
            return list(if_one if select == TRUE else if_zero)
        # Any digits may be put below both choices, and dropped from the result.
        padding, words = self._paddings.get(select >> 1, []), (if_zero, if_one)
        below = [padding if constant_value(word) is not None else self._shifted_out(word) for word in words]
        if not len(padding) == len(below[0]) == len(below[1]):
            below = [[], []]
        zero, one = ([*digits, *word] for digits, word in zip(below, words, strict=True))
        return self._cell(CellKind.SELECT, [[select], zero, one], len(zero))[len(below[0]) :]

    def _unmasked(self, word: Word) -> list[int]:
        """A word of ANDs that all read one bit, the mask, is a choice on that bit."""
        builder = self._builder

        def reads(literal: int) -> Sequence[int]:
            node = literal >> 1
            operands = builder.operands[builder.starts[node] : builder.starts[node + 1]]
            return operands if builder.ops[node] == AND and len(operands) == 2 else ()

        gates = {literal & ~1 for literal in word} - {FALSE}
        for mask in reads(min(gates)) if len(gates) >= _FEWEST_MASKED else ():
            if all(mask in reads(gate) for gate in gates):
                if_one = [bit if bit <= TRUE else (sum(reads(bit)) - mask) ^ (bit & 1) for bit in word]
                return self._choice(mask, [bit & 1 for bit in word], if_one)
        return list(word)

    def _less(self, a: Word, b: Word) -> list[int]:
        """A shifted number is compared with a constant, and so clamped, before its shift, which spares its digits.

        Whatever the k digits x are, a < c means 2^k·a + x < 2^k·c, and c < b means 2^k·c + 2^k - 1 < 2^k·b + x.
        """
        if constant_value(b) is not None:
            digits = self._shifted_out(a)
            padding = [FALSE] * len(digits)
            result = self._cell(CellKind.LESS, [[*digits, *a], [*padding, *b]], 1)
        else:
            digits = self._shifted_out(b) if constant_value(a) is not None else []
            padding = [TRUE] * len(digits)
            result = self._cell(CellKind.LESS, [[*padding, *a], [*digits, *b]], 1)
        self._paddings[result[0] >> 1] = padding
        return result

    def _shifted_out(self, word: Word) -> list[int]:
        """If a word starts inside the result of a sum, a product or a choice, the digits below it."""
        builder = self._builder
        if len(word) < 2 or word[0] & 1 or word[1] != word[0] + 2 or builder.ops[word[0] >> 1] != BIT:
            return []
        cell = builder.operands[builder.starts[word[0] >> 1]]
        is_number = builder.cells[cell >> 1].kind in (CellKind.SUM, CellKind.PRODUCT, CellKind.SELECT)
        return list(range(cell + 2, word[0], 2)) if is_number else []

    def _select(self, index: Word, choices: Sequence[Word], width: int) -> list[int]:
        """A tree of choices between two."""
        zero = [FALSE] * width
        words = list(choices) or [zero]
        for bit in index:
            words += [zero] * (len(words) % 2)
            words = [self._choice(bit, even, odd) for even, odd in zip(words[::2], words[1::2], strict=True)]
        return list(words[0])

    def _restoring_division(self, a: Word, b: Word) -> list[int]:
        quotient: list[int] = []
        remainder: list[int] = []
        for bit in reversed(a):
            shifted = [bit, *remainder]
            is_less = self._cell(CellKind.LESS, [_padded(shifted, len(b)), b], 1)[0]
            difference = self._cell(CellKind.SUM, [shifted, [x ^ 1 for x in b], [TRUE]], len(shifted))
            remainder = self._choice(is_less, difference, shifted)
            quotient.append(is_less ^ 1)
        return [*reversed(quotient), *remainder]

    def _long_division(self, a: Word, divisor: Word) -> list[int]:
        """By a constant: each step divides the remainder so far, followed by the next bits of the dividend."""
        kept, step = len(divisor), _DIVIDEND_BITS - len(divisor)
        quotient: list[int] = []
        remainder: list[int] = []
        for low in reversed(range(0, len(a), step)):
            bits = a[low : low + step]
            size = len(bits) + kept
            result = self._cell(CellKind.DIVIDE, [_padded([*bits, *remainder], size), _padded(divisor, size)], 2 * size)
            quotient, remainder = result[: len(bits)] + quotient, result[size : size + kept]
        return quotient + _padded(remainder, len(a))


def _padded(word: Word, width: int) -> list[int]:
    return [*word[:width], *[FALSE] * (width - len(word))]


def _on_columns(source: Circuit, ports: Interface) -> Circuit:
    """A don't-care output takes the value that its gates give, since a number has no free bits.

    Outputs past the last column, which are kept nets, stay bits.
    """
    first_kept = len(source.outputs) - (len(ports.outputs) - len(ports.output_columns))
    own = replace(source.interface, outputs=source.interface.outputs[:first_kept])
    input_places, output_places = bit_positions(own, ports)
    builder, inputs = NodeBuilder(), [FALSE] * source.input_count
    for number, places in zip([builder.input(label) for label in ports.inputs], input_places, strict=True):
        for place, bit in zip(places, builder.cell(CellKind.UNPACK, [[number]], len(places)), strict=True):
            inputs[place] = bit
    image = copy_nodes(builder, source, inputs)
    bits, numbers = moved(source.outputs, image).tolist(), []
    for column, places in zip(ports.output_columns, output_places, strict=True):
        word, unsigned = [bits[place] for place in places], len(places) - column.signed
        numbers.append(2 * len(builder.ops))
        builder.cell(CellKind.PACK, [word[:unsigned], word[unsigned:]], 0)
    new, _ = builder.unordered()
    circuit = source.rebuilt(image, new.ops, new.starts, new.operands, new.lines, new.cells)
    return replace(circuit, interface=ports, outputs=np.array(numbers + bits[first_kept:], np.int32), dont_cares=None)
