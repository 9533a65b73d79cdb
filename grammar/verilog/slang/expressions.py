"""Expressions and assignments. slang has already given each operand its width and sign."""

import math
import re
from collections.abc import Callable, Sequence

from pyslang import ast

from reluc.grammar.verilog import operators
from reluc.grammar.verilog.design import Design
from reluc.grammar.verilog.operators import extend, is_constant, nonzero, to_number
from reluc.grammar.verilog.slang.front_end import FrontEnd, Node
from reluc.grammar.verilog.slang.references import NAMES, SELECTS, Place, References
from reluc.grammar.verilog.slang.system_functions import SYSTEM_FUNCTIONS
from reluc.grammar.verilog.slang.variables import Mark
from reluc.grammar.verilog.syntax import walk
from reluc.grammar.verilog.terms import Term, leaf, reduction, value_of
from reluc.ir.circuit import AND
from reluc.ir.folding import constant_word
from reluc.ir.logic import FALSE, TRUE, Word


def _spelt(kinds: Node, pairs: str) -> dict[Node, str]:
    words = pairs.split()
    return {kinds[name]: spelling for name, spelling in zip(words[::2], words[1::2], strict=True)}


_BINARY = _spelt(
    ast.BinaryOperator,
    """Add + Subtract - Multiply * Divide / Mod % BinaryAnd & BinaryOr | BinaryXor ^ BinaryXnor ~^ Power **
    Equality == Inequality != CaseEquality === CaseInequality !== WildcardEquality ==? WildcardInequality !=?
    GreaterThanEqual >= GreaterThan > LessThanEqual <= LessThan < LogicalAnd && LogicalOr || LogicalImplication ->
    LogicalEquivalence <-> LogicalShiftLeft << LogicalShiftRight >> ArithmeticShiftLeft <<< ArithmeticShiftRight >>>""",
)
_UNARY = _spelt(
    ast.UnaryOperator,
    """Plus u+ Minus u- BitwiseNot u~ BitwiseAnd & BitwiseOr | BitwiseXor ^ BitwiseNand ~& BitwiseNor ~| BitwiseXnor ~^
    LogicalNot ! Preincrement ++x Predecrement --x Postincrement x++ Postdecrement x--""",
)
_EXACT_IN_A_REAL = 53  # bits
_ARITHMETIC = {"+", "-", "*", "/", "%", "&", "|", "^", "~^"}
_SHIFTS = {"<<", ">>", "<<<", ">>>", "**"}
_ON_NUMBERS: dict[str, Callable[[int, int], int]] = {  # for the counters of loops, which need no logic
    "+": int.__add__,
    "-": int.__sub__,
    "*": int.__mul__,
}


class Expressions(References):
    def __init__(self, design: Design, front_end: FrontEnd) -> None:
        super().__init__(design, front_end)
        self._implicit: list[Callable[[], list[int]]] = []  # the operand that `+=` and an output argument leave out
        self.first_delay: Mark | None = None  # in the present initial block
        self._late_initial: list[tuple[list[Place], list[int]]] = []
        self._handlers: dict[type, Callable[[Node], list[int]]] = {
            **dict.fromkeys((*NAMES, *SELECTS, ast.MemberAccessExpression), lambda part: list(self.view(part))),
            ast.IntegerLiteral: lambda literal: self.constant(literal.value),
            ast.UnbasedUnsizedIntegerLiteral: lambda literal: self.constant(literal.value),
            ast.ConcatenationExpression: lambda whole: self._joined(whole.operands),
            ast.SimpleAssignmentPatternExpression: lambda whole: self._joined(whole.elements),
            ast.StructuredAssignmentPatternExpression: lambda whole: self._joined(whole.elements),
            ast.ReplicatedAssignmentPatternExpression: lambda whole: self._repeated(whole, whole.elements),
            ast.ReplicationExpression: lambda whole: self._repeated(whole, [whole.concat]),
            ast.StreamingConcatenationExpression: self._stream,
            ast.InsideExpression: self._inside,
            ast.MinTypMaxExpression: lambda choice: self.value(choice.selected),
            ast.LValueReferenceExpression: lambda _: self._implicit[-1](),
            ast.EmptyArgumentExpression: lambda _: self._implicit[-1](),
            ast.AssignmentExpression: self.assignment,
            ast.CallExpression: self._call,
        }

    def call(self, call: Node) -> list[int]:
        """Run a function or task of the user's, or a system task."""
        raise NotImplementedError

    def fork(self, condition: int, if_true: Callable[[], bool], if_false: Callable[[], bool]) -> bool:
        """Run both, and merge what they assign. Each says whether it reached its end, and so does this."""
        raise NotImplementedError

    def value(self, expression: Node, wanted: int | None = None) -> list[int]:
        """Its bits, or only the lowest `wanted` ones."""
        if type(expression) is ast.ConversionExpression:
            return self._conversion(expression, wanted)
        term = self._term(expression)
        if not term.op:
            return list(term.bits[:wanted])
        return walk(value_of(self.design, term, term.width, term.signed, wanted or term.width))

    def truth(self, expression: Node) -> int:
        return nonzero(self.design, self.value(expression))

    def condition(self, conditions: Sequence[Node]) -> int:
        if any(part.pattern for part in conditions):
            raise self.refusal("pattern matching", "matches")
        return self.design.and_(*[self.truth(part.expr) for part in conditions])

    def _term(self, expression: Node) -> Term:
        kind, type_ = type(expression), expression.type
        if not type_.isIntegral and not type_.isAggregate and kind not in NAMES and not type_.isVoid:
            if kind not in (ast.AssignmentExpression, ast.EmptyArgumentExpression):
                return leaf(self._folded(expression))
        elif kind is ast.BinaryExpression:
            return self._binary(expression, type_)
        elif kind is ast.UnaryExpression:
            return self._unary(expression, type_)
        elif kind is ast.ConditionalExpression:
            return self._conditional(expression, type_)
        elif kind is ast.ConversionExpression:
            return leaf(self._conversion(expression, None), type_.isSigned)
        return leaf(self._handlers.get(kind, self._folded)(expression), type_.isSigned)

    def _operand(self, expression: Node, signed: bool) -> Term:
        """As part of a tree of operators that all have this sign."""
        term = self._term(expression)
        if term.op and term.signed != signed:
            return leaf(walk(value_of(self.design, term, term.width, term.signed, term.width)))
        return term

    def _folded(self, expression: Node) -> list[int]:
        if (value := self.evaluated(expression)) is None:
            text = " ".join(str(expression.syntax or "this expression").split())[:60]
            cause = f'"{text}" can be compiled only where it is a constant'
            if type(expression) is ast.ConversionExpression and expression.operand.type.isFloating:
                cause = "arithmetic on real numbers can be compiled only where they are all constants"
            width = expression.type.bitstreamWidth
            if width and type(expression) is ast.CallExpression and _only_gives_a_value(expression):
                return [self.fault(cause, text) for _ in range(width)]  # such as $time, which may only be printed
            raise self.design.error(cause, text)
        return self.constant(value)

    def _conversion(self, expression: Node, wanted: int | None) -> list[int]:
        operand, type_ = expression.operand, expression.type
        source, width = operand.type, wanted or type_.bitstreamWidth
        if type(operand) is ast.StreamingConcatenationExpression:  # it fills its target from the top
            bits = self._stream(operand)
            bits = ([FALSE] * (type_.bitstreamWidth - len(bits)) + bits)[:width]
        elif all(side.isIntegral or side.isAggregate for side in (source, type_)):
            self.design.check_width(type_.bitWidth)
            signed = (type_ if expression.conversionKind == ast.ConversionKind.Propagated else source).isSigned
            bits = extend(self.value(operand, min(width, source.bitstreamWidth)), width, signed)
            if not source.isFourState:
                return bits
        else:
            return self._folded(expression)[:wanted]
        return bits if type_.isFourState else self.two_state(bits)

    def _binary(self, expression: Node, type_: Node) -> Term:
        design, op, left, right = self.design, _BINARY[expression.op], expression.left, expression.right
        if op in _ARITHMETIC or op in _SHIFTS:
            width, signed = type_.bitWidth, type_.isSigned
            a = self._operand(left, signed)
            b = leaf(self.value(right), right.type.isSigned) if op in _SHIFTS else self._operand(right, signed)
            if op in _ON_NUMBERS and not (a.op or b.op) and is_constant(a.bits) and is_constant(b.bits):
                return leaf(constant_word(_ON_NUMBERS[op](to_number(a.bits), to_number(b.bits)), width), signed)
            return Term(op, width, signed, (a, b))
        if op in ("&&", "||", "->"):
            first = self.truth(left) ^ (op == "||")  # whether the right side counts
            second = self._either(first, lambda: leaf([self.truth(right)]), lambda: leaf([FALSE]))[0].bits[0]
            return leaf([design.and_(first, second) if op == "&&" else design.or_(first ^ 1, second)])
        if op == "<->":
            return leaf([design.xor(self.truth(left), self.truth(right)) ^ 1])
        if not (left.type.isIntegral or left.type.isAggregate):
            return leaf(self._compared_with_real(op, left, right) or self._folded(expression))
        x, y = self.value(left), self.value(right)
        if op[-1] == "?":
            return leaf([self.matches(x, y) ^ (op[0] == "!")])
        if len(op) == 3:
            return leaf([self.identical(x, y) ^ (op[0] == "!")])
        return leaf([operators.compare(design, op, x, y, left.type.isSigned and right.type.isSigned)])

    def _compared_with_real(self, op: str, left: Node, right: Node) -> list[int] | None:
        """A signal against a constant such as 50e6 / 9600. Both are doubled, so that any fraction can be a half."""
        for signal, real, step in ((left, right, 1), (right, left, -1)):
            while type(signal) is ast.ConversionExpression and signal.type.isFloating:
                signal = signal.operand
            if real.type.isFloating and signal.type.isIntegral and signal.type.bitWidth <= _EXACT_IN_A_REAL:
                number = getattr(self.evaluated(real), "value", None)
                if isinstance(number, float) and math.isfinite(number) and len(op) < 3:
                    doubled = math.floor(number) + math.ceil(number)
                    width = max(doubled.bit_length(), signal.type.bitWidth + 1) + 1
                    sides = (
                        extend([FALSE, *self.value(signal)], width, signal.type.isSigned),
                        constant_word(doubled, width),
                    )
                    return [operators.compare(self.design, op, sides[::step][0], sides[::step][1], True)]
        return None

    def identical(self, a: Word, b: Word) -> int:
        """Nothing that is driven is z. Where it is compared with z, it stays an operand, so that it must be driven."""
        tested = [
            x if y in self.z_bits else y for x, y in zip(a, b, strict=True) if (x in self.z_bits) != (y in self.z_bits)
        ]
        if tested:
            return FALSE if is_constant(tested) else self.design.node(AND, (FALSE, *tested))
        kept = [at for at, bit in enumerate(a) if bit not in self.z_bits]
        return operators.identical(self.design, [a[at] for at in kept], [b[at] for at in kept])

    def matches(self, word: Word, pattern: Word) -> int:
        """==?, where an x or z of the pattern matches anything."""
        design = self.design
        kept = [at for at, bit in enumerate(pattern) if bit not in self.z_bits and bit != design.unknown_literal]
        wild = [design.unknown_among([pattern[at]]) for at in kept]
        a, b = (
            [design.and_(bits[at], skip ^ 1) for at, skip in zip(kept, wild, strict=True)] for bits in (word, pattern)
        )
        return operators.equal(design, a, b)

    def _inside(self, expression: Node) -> list[int]:
        word, signed = self.value(expression.left), expression.left.type.isSigned
        return [self.design.or_(*[self.is_inside(word, signed, item) for item in expression.rangeList])]

    def is_inside(self, word: Word, signed: bool, item: Node) -> int:
        design = self.design
        if type(item) is ast.ValueRangeExpression:
            if re.search(r"\+[/%]-", str(item.syntax)):
                raise self.refusal("a range with a tolerance")
            bounds = [(op, bound) for op, bound in ((">=", item.left), ("<=", item.right)) if not _is_open(bound)]
            return design.and_(
                *[operators.compare(design, op, word, self.value(bound), signed) for op, bound in bounds]
            )
        bits, element = self.value(item), item.type
        while element.isUnpackedArray:
            element = element.arrayElementType
        size = element.bitWidth
        members = (extend(bits[at : at + size], len(word), signed) for at in range(0, len(bits), size))
        return design.or_(*[self.matches(word, member) for member in members])

    def _unary(self, expression: Node, type_: Node) -> Term:
        op, operand, signed = _UNARY[expression.op], expression.operand, type_.isSigned
        if op[0] == "u":
            term = self._operand(operand, signed)
            return term if op == "u+" else Term(op, term.width, signed, (term,))
        old = self.value(operand)
        if "x" not in op:
            return leaf([reduction(self.design, op, old)])
        new = self.design.spoilt_by(old, operators.add(self.design, [old], len(old), 1 if "+" in op else -1))
        self.assign(self.places(operand), new)
        return leaf(old if op[0] == "x" else new, signed)

    def _conditional(self, expression: Node, type_: Node) -> Term:
        condition, signed = self.condition(expression.conditions), type_.isSigned
        sides = self._either(
            condition, lambda: self._operand(expression.left, signed), lambda: self._operand(expression.right, signed)
        )
        if condition <= TRUE:
            return sides[1 - condition]
        return Term("?:", type_.bitstreamWidth, signed, (*sides, leaf([condition])))

    def _either(self, condition: int, if_true: Callable[[], Term], if_false: Callable[[], Term]) -> list[Term]:
        """Both values. What either assigns on the way counts only where it is the chosen one."""
        terms = [leaf([FALSE])] * 2

        def evaluate(side: int) -> bool:
            terms[side] = if_false() if side else if_true()
            return True

        self.fork(condition, lambda: evaluate(0), lambda: evaluate(1))
        return terms

    def _joined(self, parts: Sequence[Node]) -> list[int]:
        words = [self.value(part) for part in parts if not part.type.isVoid]  # void is a replication by 0
        bits = [bit for word in reversed(words) for bit in word]
        self.design.spend(len(bits))
        return bits

    def _repeated(self, whole: Node, parts: Sequence[Node]) -> list[int]:
        self.check_count(whole.count)
        self.design.check_width(whole.type.bitWidth)
        self.design.spend(width := whole.type.bitstreamWidth)
        bits = self._joined(parts)
        return bits * (width // len(bits))

    def _stream(self, expression: Node) -> list[int]:
        if any(stream.withExpr for stream in expression.streams):
            raise self.refusal('a stream with "with"', "with")
        bits = [bit for word in [self.value(stream.operand) for stream in expression.streams][::-1] for bit in word]
        size = expression.sliceSize or len(bits)
        return [bit for at in reversed(range(0, len(bits), size)) for bit in bits[at : at + size]]

    def _call(self, call: Node) -> list[int]:
        name, arguments = call.subroutineName if call.isSystemCall else "", call.arguments
        if name in SYSTEM_FUNCTIONS and len(arguments) == 1 and (name[0] == "$" or "with" not in str(call.syntax)):
            return SYSTEM_FUNCTIONS[name](self.design, self.value(arguments[0]), arguments[0].type)
        if name == "$countbits":
            return self._count_bits(self.value(arguments[0]), [self.value(bit)[0] for bit in arguments[1:]])
        if name in ("$test$plusargs", "$value$plusargs"):  # a compile has no such arguments
            return [FALSE] * call.type.bitWidth
        return self._folded(call) if name and not call.type.isVoid else self.call(call)

    def _count_bits(self, word: Word, values: Word) -> list[int]:
        counted = [[self.design.or_(*[self.identical([bit], [value]) for value in values])] for bit in word]
        return operators.add(self.design, counted, 32)

    def assignment(self, assignment: Node, given: list[int] | None = None) -> list[int]:
        """`given` is the value of the port or argument, where the assignment stands for a connection to one."""
        left = assignment.left
        value = self.right_side(assignment, lambda: self.value(left) if given is None else given)
        if assignment.timingControl is not None:
            self.note_delay()
        if assignment.isNonBlocking and self.initialising and self.first_delay is None:
            self._late_initial.append((self.places(left), value))
        else:
            self.assign(self.places(left), value, assignment.isNonBlocking)
        return value

    def right_side(self, assignment: Node, implicit: Callable[[], list[int]]) -> list[int]:
        if assignment.timingControl is not None and type(assignment.timingControl) is not ast.DelayControl:
            raise self.refusal("an event control inside an assignment", "@")
        self._implicit.append(implicit)
        value = self.value(assignment.right)
        self._implicit.pop()
        if type(stream := assignment.left) is ast.StreamingConcatenationExpression:  # undo what `_stream` does
            value, size = value[-stream.bitstreamWidth :], stream.sliceSize or stream.bitstreamWidth
            if len(value) % size:  # tools differ on which slice is the short one
                raise self.refusal("an assignment to a stream whose slices do not divide its width")
            return [bit for end in range(len(value), 0, -size) for bit in value[end - size : end]]
        return value

    def note_delay(self) -> None:
        if self.initialising and self.first_delay is None:
            self.first_delay = self.journal.mark()

    def end_initial_blocks(self) -> None:
        for places, value in self._late_initial:
            self.assign(places, value)
        self.initialising = False


def _only_gives_a_value(call: Node) -> bool:
    return bool(call.isSystemCall) and all(
        type(argument) is not ast.AssignmentExpression for argument in call.arguments
    )


def _is_open(bound: Node) -> bool:
    while type(bound) is ast.ConversionExpression:
        bound = bound.operand
    return type(bound) is ast.UnboundedLiteral
