"""Cells as arithmetic on numbers. docs/words.md gives the method."""

from dataclasses import replace
from typing import Final

import numpy as np

from reluc.ir.affine import Affine, constant, total
from reluc.ir.aig import strash
from reluc.ir.cells import with_cells_only
from reluc.ir.circuit import AND, CELL, CellKind, Circuit
from reluc.ir.cutting import Opening
from reluc.ir.draft import Draft, DraftEditor
from reluc.ir.interface import Interface, with_integer_ports
from reluc.ir.logic import TRUE, Word, constant_value
from reluc.ir.settings import Settings
from reluc.ir.word_form import as_words
from reluc.ir.word_rules import CASES, MEANING, PRODUCT, WORD
from reluc.passes.arithmetic.choice import Demand, chosen_cells
from reluc.passes.arithmetic.columns import Columns, Rows
from reluc.passes.arithmetic.limbs import UNNAMED, Limb, Numbers, centred
from reluc.passes.arithmetic.look_up import Tables
from reluc.passes.arithmetic.selection import choose
from reluc.passes.arithmetic.sheet import Sheet, residue, variable_of

# Bits of the precision that the limbs of a wide sum or choice leave free, so that their readers can take them whole.
_SPARE_BITS: Final = 4


def lower_arithmetic(source: Circuit, settings: Settings, ports_only: bool = False) -> Circuit | Draft:
    """A draft in which the cells that pay have equations, among gates that have none; or the source, if none pays."""
    words = as_words(source, _integer_ports(source.interface, settings) if settings.ports == "integers" else None)
    tables = Tables(settings)
    kept = chosen_cells(words, settings, tables, ports_only) if words.cells else []
    if not kept:
        return source
    origins = {node: origin for origin, node in enumerate(sorted(words.cells))}
    circuit = with_cells_only(words, set(kept))
    cells = zip(sorted(circuit.cells.items()), kept, strict=True)
    circuit = replace(circuit, cells={node: replace(cell, origin=origins[old]) for (node, cell), old in cells})
    opening = Opening(circuit, circuit.ops >= CELL, np.zeros(circuit.nodes, np.bool_))
    return _Lowering(opening.closed(strash(opening.logic))[0], settings, tables).run()


def _integer_ports(bits: Interface, settings: Settings) -> Interface:
    """The kept nets are the last outputs, and stay bits."""
    own = replace(bits, outputs=bits.outputs[: len(bits.outputs) - len(settings.keep)])
    ports = with_integer_ports(own, settings.precision, settings.operand_bits)
    return replace(ports, outputs=(*ports.outputs, *settings.keep))


class _Lowering:
    def __init__(self, circuit: Circuit, settings: Settings, tables: Tables) -> None:
        self._circuit, self._demand, self._tables = circuit, Demand(circuit), tables
        self._editor = DraftEditor(Draft.of(circuit))
        self._sheet = Sheet(self._editor, settings)
        uses = np.bincount(
            circuit.operands[np.repeat(circuit.ops == AND, np.diff(circuit.starts))], None, 2 * circuit.nodes
        )
        ports = circuit.interface
        buses = [] if ports.has_integer_ports else ports.signed_ports & ports.input_ports.keys()
        signs = {1 + ports.input_ports[name][-1] for name in buses}
        self._numbers = Numbers(self._sheet, self._demand.as_bits, uses[1::2] > uses[::2], signs)
        self._limb_starts: set[int] = set()
        room = self._sheet.limit.bit_length() - 1
        self._limb_bits = max(room - min(_SPARE_BITS, room // 3 + 1), 1)

    def run(self) -> Draft:
        for node, words, width in self._demand.cells():
            self._node, cell = node, self._circuit.cells[node]
            bits = list(range(node + 1, node + 1 + width))
            match cell.kind:
                case CellKind.SUM:
                    self._sum(words, bits)
                case CellKind.PRODUCT:
                    self._product(words[0], words[1], bits)
                case CellKind.DIVIDE:
                    self._divide(*words)
                case CellKind.LESS:
                    self._less(*words)
                case CellKind.EQUAL:
                    self._equal(*words)
                case CellKind.SELECT:
                    self._select(words[0][0], words[1], words[2], bits)
                case CellKind.TABLE:
                    self._tables.write(self._editor, cell, words[0], bits)
                case CellKind.UNPACK:
                    self._tie(self._sheet.linear(self._editor.value(words[0][0] >> 1)), bits)
                case CellKind.PACK:
                    digits = self._numbers.digits(words[0]) - self._numbers.digits(words[1]) * (1 << len(words[0]))
                    self._editor.claim(node, self._numbers.read(digits), MEANING)
        for node in np.flatnonzero(self._demand.as_bits & (self._circuit.ops > CELL)).tolist():
            if (literal := self._numbers.extracted(2 * node)) != 2 * node:
                self._editor.claim(node, self._editor.literal(literal), MEANING)
        return self._editor.finish()

    def _note(self, number: int, value: Affine) -> None:
        self._sheet.linear(constant(0), WORD, [self._node, self._sheet.number(number), variable_of(value)])

    def _tie(self, value: Affine, bits: list[int]) -> Limb:
        """Make a variable the next limb of the cell."""
        self._note(len(bits), value)
        self._limb_starts.add(bits[0])
        return self._numbers.add(value, bits)

    def _whole(self, form: Affine, bits: list[int], modulus: int) -> bool:
        """Make a form the cell's one limb, if it fits."""
        form = self._sheet.tight(form)
        form = centred(form, modulus) if modulus else form
        if fits := self._sheet.fits(form) and (not modulus or self._sheet.has_digits(form, modulus)):
            self._tie(self._sheet.linear(form), bits)
        return fits

    def _in_limbs(self, rows: Rows, bits: list[int], wraps: bool = True) -> None:
        sheet, numbers, width = self._sheet, self._numbers, len(bits)
        if wraps:
            rows = {literal: numbers.reduced(row, 1 << width) for literal, row in rows.items()}
        columns, carry = Columns(rows, sheet.limit), constant(0)
        while (low := columns.low) < width:
            is_roomy = wraps and len(rows) == 1 and width - low > self._limb_bits + _SPARE_BITS // 2
            parts = columns.take(low + self._limb_bits if is_roomy else width, sheet.size(carry), self._limb_starts)
            modulus = 1 << width - low if wraps and columns.low == width else 0
            gated = (sheet.gated(self._no_larger(row, modulus), numbers.extracted(by)) for by, row in parts.items())
            form = sheet.tight(total([carry, *gated]))
            limb = self._tie(sheet.linear(centred(form, modulus) if modulus else form), bits[low : columns.low])
            carry = limb.carry() if columns.low < width else carry

    def _no_larger(self, digits: Affine, modulus: int) -> Affine:
        """Read a sum of digits. Modulo a number, a whole limb may stand for its digits with larger weights."""
        form = self._sheet.tight(self._numbers.read(digits, modulus))
        return (
            form
            if self._sheet.size(form) <= self._sheet.size(self._sheet.tight(digits))
            else self._numbers.read(digits)
        )

    def _sum(self, words: list[Word], bits: list[int], factor: int = 1) -> None:
        numbers, modulus = self._numbers, 1 << len(bits)
        parts = [numbers.reduced(numbers.digits(word, modulus) * factor, 0) for word in words]
        if not any(
            self._whole(total(numbers.read(part, modulus, lazily) for part in parts), bits, modulus)
            for lazily in (True, False)
        ):
            self._in_limbs({TRUE: total(parts)}, bits)

    def _product(self, one: Word, other: Word, bits: list[int]) -> None:
        sheet, numbers, modulus = self._sheet, self._numbers, 1 << len(bits)
        for word, factor in ((one, other), (other, one)):
            if (value := constant_value(list(map(numbers.literal, factor)))) is not None:
                return self._sum([word], bits, residue(value, modulus))
        factors = numbers.digits(one, modulus), numbers.digits(other, modulus)
        selecting, gated = sorted(factors, key=lambda digits: len(digits.terms) + numbers.cost_of_bits(digits))
        # Rows of a literal, a factor and a sum of digits.
        rows = [(TRUE, selecting.bias, gated), *((2 * node, weight, gated) for node, weight in selecting.terms.items())]
        if is_square := (selecting.terms, selecting.bias) == (gated.terms, gated.bias):
            # Each product of two digits occurs twice, so a digit need only gate those below it.
            terms, bias = list(gated.terms.items()), gated.bias
            rows = [(TRUE, 1, Affine({node: weight * (weight + 2 * bias) for node, weight in terms}, bias**2, 0, 0))]
            rows += [
                (2 * node, 2 * weight, Affine(dict(terms[:at]), 0, 0, 0)) for at, (node, weight) in enumerate(terms)
            ]
        span = (selecting.high - selecting.low) * (gated.high - gated.low)
        # Where much of the product is cut off, rows of free bits are cheaper cut one by one.
        if span < modulus * len(rows) or numbers.cost_of_bits(gated):
            a, b = (sheet.tight(numbers.read(digits)) for digits in (selecting, gated))
            corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
            if sheet.fits(b, 2) and sheet.fits(a) and max(map(abs, corners)) <= sheet.limit:
                parts = (sheet.gated(numbers.read(row), numbers.extracted(by)) * k for by, k, row in rows if k)
                form = sheet.tight(total(parts))
                fits = sheet.fits(form)
                form = form.within(max(min(corners), 0) if is_square else min(corners), max(corners))
                if fits and sheet.has_digits(form, modulus):
                    self._tie(sheet.linear(form, PRODUCT, [variable_of(sheet.linear(x)) for x in (a, b)]), bits)
                    return None
        return self._in_limbs({literal: row * factor for literal, factor, row in rows}, bits)

    def _divide(self, dividend: Word, word: Word) -> None:
        sheet, numbers, width, divisor = self._sheet, self._numbers, len(dividend), constant_value(word)
        assert divisor
        bits = list(range(self._node + 1, self._node + 1 + 2 * width))
        digits, wants_quotient = numbers.digits(dividend), self._demand.is_read[bits[:width]].any()
        form = sheet.tight(numbers.read(digits))
        if not sheet.fits(form) and not wants_quotient:
            terms = {node: weight for node, old in digits.terms.items() if (weight := residue(old, divisor))}
            form = sheet.tight(numbers.read(reduced := Affine(terms, digits.bias % divisor, 0, 0), divisor))
            if sheet.size(form) + divisor > sheet.limit:
                form = sheet.tight(self._no_larger(reduced, divisor))
        self._note(divisor, value := sheet.linear(form))
        with_digits = bool(self._demand.as_bits[bits[:width]].any())
        # Thresholds are the quotient's digits if they start from 0, and are quicker to find than to extract.
        with_digits &= value.low < divisor <= value.high
        quotient, remainder, known = sheet.divided(value, divisor, with_digits)
        numbers.add(remainder, bits[width:])
        if wants_quotient:
            numbers.add(quotient, bits[:width], known if with_digits else ())

    def _less(self, a: Word, b: Word) -> None:
        numbers, bits = self._numbers, [*[UNNAMED] * len(a), self._node + 1]
        a_digits, b_digits = numbers.digits(a), numbers.digits(b)
        if not self._whole(numbers.read(a_digits) - numbers.read(b_digits), bits, 0):
            self._in_limbs({TRUE: a_digits - b_digits}, bits, wraps=False)

    def _equal(self, a: Word, b: Word) -> None:
        sheet, numbers = self._sheet, self._numbers
        size, difference = max(len(a), 1), sheet.tight(numbers.word(a) - numbers.word(b))
        differences = [difference][: len(a)]
        if not sheet.fits(difference):
            size = self._limb_bits
            while size > 1 and -(-len(a) // size) << size + 1 > sheet.limit:
                size -= 1
            slices = (slice(low, low + size) for low in range(0, len(a), size))
            differences = [sheet.tight(numbers.word(a[at]) - numbers.word(b[at])) for at in slices]
        distances: list[Affine] = []
        for form in differences:
            if form.low < 0 < form.high:
                distances += (self._editor.relu(form), self._editor.relu(-form))
            else:
                distances.append(sheet.linear(form if form.low >= 0 else -form))
        self._editor.claim(self._node + 1, 1 - total(distances), MEANING, [sheet.number(size)], relu=True)

    def _select(self, select: int, if_zero: Word, if_one: Word, bits: list[int]) -> None:
        low, width = 0, len(bits)
        while low < width:
            starts = (at for at in range(low + 1, width) if {if_zero[at] >> 1, if_one[at] >> 1} & self._limb_starts)
            high = min(low + self._limb_bits, width)
            if high < width:
                high = max((at for at in starts if low + high < 2 * at <= 2 * high), default=high)
            ends = [(width, True), (width, False), *((end, False) for end in range(high, low, -1))]
            for end, lazily in ends[2 * bool(low) :]:
                modulus = 1 << end - low if end == width else 0
                zero, one = (self._numbers.word(word[low:end], modulus, lazily) for word in (if_zero, if_one))
                if choice := choose(self._numbers, select, (zero, one), modulus):
                    break
            assert choice, "the precision holds a choice between two bits"
            self._tie(choice.value, bits[low:end])
            if cheaper := choice.cheaper:
                variable, literal = variable_of(choice.value), self._numbers.literal(select)
                self._sheet.forms[variable] = cheaper = Affine(
                    cheaper.terms, cheaper.bias, choice.value.low, choice.value.high
                )
                self._editor.claim(variable, cheaper, CASES, choice.leaves, [literal >> 1])
            low = end
