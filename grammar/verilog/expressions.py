"""Expressions, by the rules of width and sign in IEEE 1364-2005, sections 5.4 and 5.5.

`_term` goes up an expression and finds each operator's own width and sign. What is self-determined is built on the
spot and becomes a leaf. `terms.value_of` then goes down the rest with the width and sign of the context.
"""

from reluc.grammar.verilog import operators
from reluc.grammar.verilog.literals import INTEGER_WIDTH, literal
from reluc.grammar.verilog.operators import is_constant, nonzero, to_number
from reluc.grammar.verilog.scope import Scope, Signal
from reluc.grammar.verilog.syntax import BeyondSubset, Expression, Walk, walk
from reluc.grammar.verilog.terms import Term, chain, leaf, reduction, value_of
from reluc.ir.errors import suggestion
from reluc.ir.folding import constant_word
from reluc.ir.logic import Word

_COMPARISONS = {"==", "!=", "===", "!==", "<", "<=", ">", ">="}
_SHIFTS = {"<<", ">>", "<<<", ">>>", "**"}  # the right operand is self-determined
_CONTEXT_DETERMINED = {"+", "-", "*", "/", "%", "&", "|", "^", "~^", "u~", "u-"}
_LARGEST_INDEX = 1 << 62


class Evaluator:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.design = scope.design
        self._constant_depth = 0  # a name in a constant expression cannot be an implicit net

    def term(self, expression: Expression) -> Term:
        return walk(self._term(expression))

    def assigned(self, term: Term, width: int) -> list[int]:
        """What a target of this width receives."""
        return walk(value_of(self.design, term, max(width, term.width), term.signed, width))

    def value(self, expression: Expression, width: int | None = None) -> list[int]:
        """The bits for a target of this width, or else at the expression's own."""
        term = self.term(expression)
        return self.assigned(term, width or term.width)

    def constant_term(self, expression: Expression) -> Term:
        self._constant_depth += 1
        term = self.term(expression)
        self._constant_depth -= 1
        return term

    def number(self, expression: Expression) -> int:
        return walk(self._number(expression))

    def target(self, expression: Expression, clocked: bool = False) -> list[int]:
        """The nets that an expression names."""
        nets: list[int] = []
        pending = [expression]
        while pending:
            part = pending.pop()
            if part.op == "{}":
                pending += part.operands
            elif part.op != "name" and part.op[0] != "[":
                raise self.design.error("only nets, selects and concatenations of them can be driven", part.text)
            elif self.scope.signal(part.text, part.op == "name").is_parameter:
                raise self.design.error(f'"{part.text}" is a parameter, so it cannot be driven', part.text)
            elif part.op != "name" and not is_constant(self.value(part.operands[0])):
                if clocked:
                    raise BeyondSubset("an assignment to a varying index", self.design.program_line, part.text)
                raise self.design.error("the index of a driven net must be constant", part.text)
            else:
                nets += self.term(part).bits
        self.design.check_width(len(nets))
        return nets

    def _number(self, expression: Expression) -> Walk[int]:
        if expression.op == "literal" and expression.text.isdecimal() and len(expression.text) < 10:
            return int(expression.text)  # nearly every bound, which need not become bits first
        self._constant_depth += 1
        term = yield self._settled(expression)
        self._constant_depth -= 1
        if not is_constant(term.bits):
            raise self.design.error("a constant is needed here", expression.text)
        return self._bounded(term)

    def _bounded(self, constant: Term) -> int:
        number = to_number(constant.bits, constant.signed)
        if abs(number) > _LARGEST_INDEX:
            raise self.design.limit_error("an index or count here is beyond 2^62")
        return number

    def _settled(self, expression: Expression) -> Walk[Term]:
        """A self-determined expression, as a leaf."""
        term = yield self._term(expression)
        if term.op:
            return leaf((yield value_of(self.design, term, term.width, term.signed, term.width)), term.signed)
        return term

    def _term(self, expression: Expression) -> Walk[Term]:
        op, operands, text = expression
        design = self.design
        if op == "name":
            if self._constant_depth and text not in self.scope.signals and text not in self.scope:
                hint = suggestion(text, [name for name, known in self.scope.signals.items() if known.is_parameter])
                raise design.error(f'a constant is needed here, and "{text}" is no earlier parameter{hint}', text)
            signal = self.scope.signal(text)
            design.spend(len(signal.bits))
            return leaf(signal.bits, signal.signed)
        if op == "literal":
            term = leaf(*literal(design, text))
            design.spend(term.width // INTEGER_WIDTH)
            return term
        if op == "real":
            raise BeyondSubset(f'the real number "{text}"', design.program_line, text)
        if op == "u+":
            return (yield self._term(operands[0]))
        if op[0] == "[":
            return leaf((yield self._select(expression)))
        if op[0] == "{":
            return leaf((yield self._concatenation(expression)))
        if op in _SHIFTS:
            left = yield self._term(operands[0])
            return Term(op, left.width, left.signed, (left, (yield self._settled(operands[1]))))
        if op in _CONTEXT_DETERMINED or op in _COMPARISONS or op == "?:":
            terms = []
            for operand in operands[-2:]:
                terms.append((yield self._term(operand)))
            width, signed = max(term.width for term in terms), all(term.signed for term in terms)
            if op == "?:":
                terms.append(leaf([nonzero(design, (yield self._settled(operands[0])).bits)]))
            if op not in _COMPARISONS:
                return Term(op, width, signed, terms)
            a = yield value_of(self.design, terms[0], width, signed, width)
            b = yield value_of(self.design, terms[1], width, signed, width)
            return leaf([operators.compare(design, op, a, b, signed)])
        if op in ("&&", "||"):
            truths = []
            for operand in chain(expression):
                truths.append(nonzero(design, (yield self._settled(operand)).bits))
            return leaf([design.and_(*truths) if op == "&&" else design.or_(*truths)])
        return self._unary(op[1:], (yield self._settled(operands[0])).bits)

    def _unary(self, op: str, bits: Word) -> Term:
        if op in ("$signed", "$unsigned"):
            return leaf(bits, op == "$signed")
        if op == "$clog2":
            if not is_constant(bits):
                raise self.design.error("$clog2 needs a constant", op)
            return leaf(constant_word(max(to_number(bits) - 1, 0).bit_length(), INTEGER_WIDTH), True)
        return leaf([reduction(self.design, op, bits)])

    def _concatenation(self, expression: Expression, nested: bool = False) -> Walk[list[int]]:
        bits: list[int] = []
        if expression.op == "{{}}":
            count = yield self._number(expression.operands[0])
            if count < 0:
                raise self.design.error(f"a value cannot be repeated {count} times")
            bits = yield self._concatenation(expression.operands[1])
            self.design.check_width(count * len(bits))
            bits *= count
        else:
            for part in reversed(expression.operands):
                if part.op == "{{}}":
                    bits += yield self._concatenation(part, nested=True)
                else:
                    bits += (yield self._settled(part)).bits
                self.design.check_width(len(bits))
        if not bits and not nested:
            raise self.design.error("this concatenation has no bits")
        self.design.spend(len(bits))
        return bits

    def _select(self, expression: Expression) -> Walk[list[int]]:
        op, operands, name = expression
        signal = self.scope.signal(name, may_be_implicit=False)
        if (indices := signal.indices) is None:
            raise self.design.error(f'"{name}" is a single bit, so it takes no index', name)
        if op == "[:]":
            left, right = (yield self._number(operands[0])), (yield self._number(operands[1]))
            if (left - right) * indices.step < 0 and len(indices) > 1:
                declared = f"[{indices[-1]}:{indices[0]}]"
                raise self.design.error(f'[{left}:{right}] runs against "{name}", which is declared {declared}', name)
            return self._bits(name, signal, min(left, right), abs(left - right) + 1)
        index = yield self._settled(operands[0])
        width = (yield self._number(operands[1])) if op != "[]" else 1
        if width < 1:
            raise self.design.error(f"a select cannot be {width} bits wide", name)
        below = width - 1 if op == "[-:]" else 0
        if is_constant(index.bits):
            return self._bits(name, signal, self._bounded(index) - below, width)
        self.design.check_width(width)
        self.design.spend(width + len(indices))
        step, first = indices.step, min(indices[0], indices[-1])
        signed = operators.is_signed_index(index.bits, index.signed, first + below - width + 1)
        return operators.window(self.design, signal.bits[::step], first + below, index.bits, signed, width)[::step]

    def _bits(self, name: str, signal: Signal, lowest: int, width: int) -> list[int]:
        """A bit outside the range is a net without a driver: a mistake, but only if it reaches an output."""
        indices = signal.indices
        assert indices is not None
        self.design.check_width(width)
        self.design.spend(width)

        def outside(index: int) -> int:
            label = f"{self.scope.label(name)}[{index}]"
            self.design.hints[label] = f'; it lies outside "{name}", which is declared [{indices[-1]}:{indices[0]}]'
            return self.design.new_nets([label])[0]

        wanted = range(lowest, lowest + width)[:: indices.step]
        return [signal.bits[indices.index(index)] if index in indices else outside(index) for index in wanted]
