"""Parts of variables: reading them, and finding where an assignment to one goes."""

from collections.abc import Sequence
from typing import NamedTuple

from pyslang import ast

from reluc.grammar.verilog import operators
from reluc.grammar.verilog.design import Design
from reluc.grammar.verilog.operators import choose, is_constant, to_number
from reluc.grammar.verilog.slang.front_end import FrontEnd, Node
from reluc.grammar.verilog.slang.repairs import stand_in_condition
from reluc.grammar.verilog.slang.signals import Signals
from reluc.grammar.verilog.slang.variables import Variable
from reluc.ir.logic import FALSE, TRUE, Word

NAMES = (ast.NamedValueExpression, ast.HierarchicalValueExpression)
SELECTS = (ast.ElementSelectExpression, ast.RangeSelectExpression)


class Place(NamedTuple):
    """Where `condition` is 1, bits `low` to `high` of an assigned value go to the variable from `offset` on."""

    condition: int
    variable: Variable
    offset: int
    low: int
    high: int


class _Selection(NamedTuple):
    """`length` elements of an array, of which the lowest numbered is `base + shift`."""

    base: list[int]
    signed: bool
    shift: int
    length: int
    size: int  # of an element, in bits
    numbers: range  # of the array's elements, ascending
    descending: bool  # whether it is declared so, which puts the lowest numbered element in the lowest bits

    def offset(self, index: int) -> int:
        first = index + self.shift
        return self.size * (first - self.numbers.start if self.descending else self.numbers.stop - first - self.length)


class References(Signals):
    def __init__(self, design: Design, front_end: FrontEnd) -> None:
        super().__init__(design, front_end)
        self.read: set[Variable] = set()  # by the present process
        self.guarded: dict[int, tuple[int, list[int], list[int], list[int]]] = {}  # see `assign`

    def value(self, expression: Node, wanted: int | None = None) -> list[int]:
        raise NotImplementedError

    def number(self, expression: Node) -> int:
        if not is_constant(bits := self.value(expression)):
            raise self.design.error("a constant is needed here")
        return to_number(bits, expression.type.isSigned)

    def check_count(self, count: Node) -> None:
        if (condition := stand_in_condition(count)) is not None and self.number(condition):
            raise self.design.error("the count of a replication or the width of a select must be positive")

    def two_state(self, bits: Word) -> list[int]:
        return self.design.two_state([FALSE if bit in self.z_bits else bit for bit in bits])

    def view(self, expression: Node) -> list[int]:
        """The bits of a variable or of a part of one. They may be its own list, which the next assignment changes."""
        kind = type(expression)
        if kind in NAMES:
            self.read.add(variable := self.variable(expression.symbol))
            return variable.bits
        if kind is ast.MemberAccessExpression:
            offset = self._member_offset(expression)
            bits = self.view(expression.value)[offset : offset + expression.type.bitstreamWidth]
            return (
                bits if expression.type.isFourState or not expression.value.type.isFourState else self.two_state(bits)
            )
        if kind not in SELECTS:
            return self.value(expression)
        selection = self._selection(expression)
        index, signed, shift, count, size, numbers, descending = selection
        design, data, width = self.design, self.view(expression.value), count * size
        if is_constant(index):
            offset = selection.offset(to_number(index, signed))
            if 0 <= offset <= len(data) - width:
                return data[offset : offset + width]
            design.check_width(width)
            bits = [data[at] if 0 <= at < len(data) else design.unknown() for at in range(offset, offset + width)]
        elif size == 1 and count > 1:
            step = 1 if descending else -1
            bits = operators.window(design, data[::step], numbers.start - shift, index, signed, count)[::step]
        else:
            step = 1 if descending else -1
            words = [data[at : at + size] for at in range(0, len(data), size)][::step]
            firsts = [numbers.start - shift - later for later in range(count)][::step]
            bits = [bit for first in firsts for bit in operators.element(design, words, first, index, signed)]
        return bits if expression.value.type.isFourState else design.two_state(bits)

    def _member_offset(self, expression: Node) -> int:
        whole, member = expression.value.type.canonicalType, expression.member
        if whole.isUnpackedStruct:
            return int(whole.bitstreamWidth - member.bitOffset - member.type.bitstreamWidth)
        if not whole.isIntegral or whole.isTaggedUnion:
            raise self.refusal(f"a member of the type {whole}", member.name)
        return int(member.bitOffset)

    def _selection(self, expression: Node) -> _Selection:
        array = expression.value.type
        if not array.hasFixedRange:
            raise self.refusal(f"a value of the type {array}")
        bounds = array.fixedRange
        numbers, shift = range(bounds.lower, bounds.upper + 1), 0
        size = array.bitstreamWidth // len(numbers)
        count = expression.type.bitstreamWidth // size
        if type(expression) is ast.ElementSelectExpression:
            index = expression.selector
        elif expression.selectionKind == ast.RangeSelectionKind.Simple:
            index = min(expression.left, expression.right, key=self.number)
        else:
            self.check_count(expression.right)
            index = expression.left
            shift = 1 - count if expression.selectionKind == ast.RangeSelectionKind.IndexedDown else 0
        base = self.value(index)
        signed = operators.is_signed_index(base, index.type.isSigned, numbers.start - shift - count + 1)
        return _Selection(base, signed, shift, count, size, numbers, bounds.isDescending)

    def places(self, target: Node) -> list[Place]:
        """Bits that fall outside their array, or whose index is x, go nowhere."""
        kind = type(target)
        if kind in NAMES:
            variable = self.variable(target.symbol)
            return [Place(TRUE, variable, 0, 0, len(variable.bits))]
        if kind is ast.ConcatenationExpression or kind is ast.SimpleAssignmentPatternExpression:
            return self._joined_places(target.operands if kind is ast.ConcatenationExpression else target.elements)
        if kind is ast.StreamingConcatenationExpression:
            return self._joined_places([stream.operand for stream in target.streams])
        if kind is ast.ConversionExpression and target.operand.type.bitstreamWidth == target.type.bitstreamWidth:
            return self.places(target.operand)
        if kind is ast.MemberAccessExpression:
            offsets = [(self._member_offset(target), TRUE)]
        elif kind in SELECTS:
            selection = self._selection(target)
            index, signed, shift, count, _, numbers, _ = selection
            # Simulators differ on a write to a vector at an unsigned -1, so there the standard decides.
            if target.value.type.isIntegral and not is_constant(index):
                signed = (target.selector if kind is ast.ElementSelectExpression else target.left).type.isSigned
            touching = range(numbers.start - shift - count + 1, numbers.stop - shift)
            if is_constant(index):
                offsets = [(selection.offset(to_number(index, signed)), TRUE)]
            else:
                outer = self.places(target.value)  # first, since a memory may be over the limit
                values = operators.decode(self.design, index, signed, touching)
                return self._within(outer, [(selection.offset(value), when) for value, when in values], target)
        else:
            raise self.refusal("an assignment to this kind of expression")
        return self._within(self.places(target.value), offsets, target)

    def _joined_places(self, parts: Sequence[Node]) -> list[Place]:
        found, start = [], 0
        for part in reversed(parts):
            part = part.left if type(part) is ast.AssignmentExpression else part
            found += [at._replace(low=at.low + start, high=at.high + start) for at in self.places(part)]
            start += part.type.bitstreamWidth
        return found

    def _within(self, outer: Sequence[Place], offsets: Sequence[tuple[int, int]], part: Node) -> list[Place]:
        width, found = part.type.bitstreamWidth, []
        self.design.spend(len(outer) * len(offsets))
        for condition, variable, offset, low, high in outer:
            for start, when in offsets:
                if (first := max(low, start)) < (end := min(high, start + width)):
                    both = self.design.and_(condition, when)
                    found.append(Place(both, variable, offset + first - low, first - start, end - start))
        return found

    def assign(self, places: Sequence[Place], value: list[int], non_blocking: bool = False) -> None:
        """A write at a varying index is noted in `guarded`, so that a condition around it can join its own."""
        design = self.design
        for condition, variable, offset, low, high in places:
            if non_blocking and variable.nets:
                if not variable.pending:
                    nets = design.new_nets(len(variable.nets))
                    variable.pending = Variable(nets.copy(), nets, pending_for=variable)
                variable = variable.pending
            bits = value[low:high]
            if condition != TRUE:
                design.spend(high - low)
                bits = self.write_guarded(condition, bits, variable.bits[offset : offset + high - low])
            self.journal.write(variable, offset, bits)

    def write_guarded(self, condition: int, new: list[int], old: list[int]) -> list[int]:
        bits = choose(self.design, condition, new, old)
        self.guarded[bits[0]] = condition, new, old, bits
        return bits
