"""The nets and variables of the elaborated design, its constants, and its faults."""

import re
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import Final

import pyslang
from pyslang import ast

from reluc.grammar.verilog.design import MAX_WIDTH, NET_COST, Design
from reluc.grammar.verilog.operators import is_constant, to_number
from reluc.grammar.verilog.scope import bus_indices, label_of
from reluc.grammar.verilog.slang.front_end import WRAPPER, FrontEnd, Node
from reluc.grammar.verilog.slang.variables import Journal, Variable
from reluc.ir.errors import RelucError
from reluc.ir.folding import constant_word
from reluc.ir.logic import FALSE, Word

MAX_ROM_BITS: Final = 1 << 25
TRI_STATE: Final = "z is a tri-state value, which is not a boolean function"

_ESCAPED = re.compile(r"\\(\S+) ")
_CONSTANTS = (ast.ParameterSymbol, ast.EnumValueSymbol, ast.SpecparamSymbol)
_STEPS = {ast.UnaryOperator[name] for name in ("Preincrement", "Predecrement", "Postincrement", "Postdecrement")}


class Signals:
    def __init__(self, design: Design, front_end: FrontEnd) -> None:
        self.design, self.front_end = design, front_end
        self.journal = Journal()
        self.variables: dict[Node, Variable] = {}
        self.locals: dict[Node, Variable] = {}
        self.initial: dict[Node, Variable] = {}  # the values at time 0
        self.initialising = False
        self.faults: dict[int, tuple[str, int, str]] = {}  # nets, with a cause, its line and a word for the caret
        self.z_bits: set[int] = set()
        self.labels: dict[int, str] = {}  # of nets
        self._prefix = f"{WRAPPER}.{design.name}."

    def go_to(self, location: pyslang.SourceLocation) -> None:
        self.design.go_to(self.front_end.line(location))

    def refusal(self, what: str, word: str = "") -> RelucError:
        return self.design.error(f"{what} cannot be compiled", word)

    def fault(self, cause: str, word: str = "") -> int:
        """A net that stands for something with no boolean value. It is an error only if an output depends on it."""
        [net] = self.design.new_nets(1)
        self.faults[net] = cause, self.design.program_line, word
        return net

    def unset(self, type_: Node) -> list[int]:
        """The value of a variable that nothing has assigned."""
        type_ = type_.canonicalType
        if type_.bitstreamWidth > MAX_ROM_BITS:
            raise self.design.limit_error(f"this memory holds more than {MAX_ROM_BITS:,} bits")
        if type_.isUnpackedStruct:
            return [bit for member in reversed(list(type_)) if member.isValue for bit in self._default(member)]
        if type_.isUnpackedArray and type_.hasFixedRange:
            return self.unset(type_.elementType) * type_.fixedRange.width
        return [self.design.unknown() if type_.isFourState else FALSE] * type_.bitstreamWidth

    def _default(self, member: Node) -> list[int]:
        """Of a member of an unpacked struct."""
        return (
            self.unset(member.type) if member.initializer is None else self.constant(self.evaluated(member.initializer))
        )

    def variable(self, symbol: Node) -> Variable:
        if found := self.locals.get(symbol):
            return found
        if self.initialising and type(symbol) is ast.VariableSymbol:
            if symbol not in self.initial:
                self.initial[symbol] = Variable(self.unset(self._checked_type(symbol)))
            return self.initial[symbol]
        if not (found := self.variables.get(symbol)):
            found = self.variables[symbol] = self._declare(symbol)
        return found

    def _checked_type(self, symbol: Node) -> Node:
        type_ = symbol.type
        if not type_.isIntegral and (not type_.isFixedSize or type_.isUnpackedUnion or not type_.bitstreamWidth):
            raise self.refusal(f'"{symbol.name}", of the type {type_},', symbol.name)
        self.design.check_width(type_.bitWidth)
        return type_

    def _declare(self, symbol: Node) -> Variable:
        design = self.design
        if isinstance(symbol, _CONSTANTS):
            return Variable(self.constant(symbol.value))
        if type(symbol) is ast.ModportPortSymbol:
            if symbol.internalSymbol is None:
                raise self.refusal("an expression in a modport", symbol.name)
            return self.variable(symbol.internalSymbol)
        line = design.program_line
        self.go_to(symbol.location)
        type_ = self._checked_type(symbol)
        start = self.initial.get(symbol)
        if start and symbol not in self.assigned and set(start.bits) <= {0, 1, design.unknown_literal}:
            variable = Variable(start.bits)
            if type_.isIntegral:
                design.nets.update(zip(self._bit_labels(symbol), start.bits, strict=True))
        else:
            design.spend(NET_COST * type_.bitstreamWidth)
            labels = self._bit_labels(symbol)
            nets = design.new_nets(labels)
            self.labels.update(zip(nets, labels, strict=True))
            variable = Variable(nets.copy(), nets, is_memory=type_.isUnpackedArray)
        design.go_to(line)
        return variable

    def label(self, symbol: Node) -> str:
        path, name = symbol.hierarchicalPath, symbol.name
        if "\\" in path:
            path = _ESCAPED.sub(r"\1", path)
            bus = symbol.parentScope.find(name.rpartition("[")[0]) if "[" in name else None
            if bus is not None and bus.isValue and (indices := indices_of(bus.type)):
                path = path.removesuffix(name) + label_of("\\" + name, {"\\" + bus.name: indices})
        return path.removeprefix(self._prefix).removeprefix(WRAPPER + ".")

    def _bit_labels(self, symbol: Node) -> list[str]:
        labels: list[str] = []
        for name, indices, signed in words_of(self.label(symbol), symbol.type):
            labels += [name] if indices is None else [f"{name}[{index}]" for index in indices]
            if signed and indices:
                self.design.signed_nets[name] = indices
        return labels

    def constant(self, constant: Node) -> list[int]:
        """The bits of a value of slang's. A real number is held as its 64 bits."""
        value = constant.value if isinstance(constant, pyslang.ConstantValue) else constant
        if isinstance(value, pyslang.SVInt):
            self.design.check_width(value.bitWidth)
            if not value.hasUnknown:
                return constant_word(int(value), value.bitWidth)
            digits = [str(value[at]) for at in range(value.bitWidth)]
            literals = {"0": 0, "1": 1, "x": self.design.unknown() if "x" in digits else FALSE}
            if "z" in digits:
                literals["z"] = self.fault(TRI_STATE)
                self.z_bits.add(literals["z"])
            return [literals[digit] for digit in digits]
        if isinstance(value, list):
            return [bit for element in reversed(value) for bit in self.constant(element)]
        if isinstance(value, float):
            return constant_word(int.from_bytes(struct.pack(">d", value)), 64)
        if isinstance(value, str):
            return constant_word(int.from_bytes(value.encode()), 8 * len(value.encode()))
        raise self.refusal("a constant of this type")

    def evaluated(self, expression: Node) -> pyslang.ConstantValue | None:
        """Its value by slang, if the variables in it hold constants now. That covers reals and strings."""
        context = ast.EvalContext(self.front_end.root)
        context.pushEmptyFrame()

        def supply(name: Node) -> None:
            symbol, type_ = name.symbol, name.type
            if isinstance(symbol, ast.VariableSymbol) and not type_.isAggregate:
                if not is_constant(bits := self.variable(symbol).bits):
                    return
                number = to_number(bits)
                if type_.isFloating:
                    value = pyslang.ConstantValue(struct.unpack(">d", number.to_bytes(8))[0])
                else:
                    value = pyslang.ConstantValue(pyslang.SVInt(f"{len(bits)}'{'s' * type_.isSigned}h{number:x}"))
                context.createLocal(symbol, value)

        expression.visit(lookup_table={ast.ExpressionKind.NamedValue: supply})
        value = expression.eval(context)
        return None if value.value is None else value

    @cached_property
    def assigned(self) -> dict[Node, bool]:
        """What anything but an initial block assigns, if only in a branch never taken; and whether a statement does."""
        found: dict[Node, bool] = {}
        in_statement = False

        def note(target: Node) -> None:
            if type(target) is ast.ConcatenationExpression:
                for part in target.operands:
                    note(part)
            elif type(target) is ast.StreamingConcatenationExpression:
                for stream in target.streams:
                    note(stream.operand)
            elif isinstance(target, ast.AssignmentPatternExpressionBase):
                for part in target.elements:
                    note(part)
            elif (symbol := _root(target)) is not None:
                symbol = getattr(symbol, "internalSymbol", symbol)
                found[symbol] = in_statement or found.get(symbol, False)

        def body(block: Node) -> ast.VisitAction:
            nonlocal in_statement
            if getattr(block, "procedureKind", None) != ast.ProceduralBlockKind.Initial:
                in_statement = True
                block.body.visit(lookup_table=assignments)
                in_statement = False
            return ast.VisitAction.Skip

        def port(symbol: Node) -> None:
            if symbol.direction != ast.ArgumentDirection.Out:
                found[symbol.internalSymbol] = False

        def references(call: Node) -> None:
            formals = () if call.isSystemCall else call.subroutine.arguments
            for formal, actual in zip(formals, call.arguments, strict=False):
                if formal.direction == ast.ArgumentDirection.Ref:
                    note(actual)

        assignments = {
            ast.ExpressionKind.Call: references,
            ast.ExpressionKind.Assignment: lambda assignment: note(assignment.left),
            ast.ExpressionKind.UnaryOp: lambda step: note(step.operand) if step.op in _STEPS else None,
        }
        blocks = {ast.SymbolKind.ProceduralBlock: body, ast.SymbolKind.Subroutine: body, ast.SymbolKind.Port: port}
        self.front_end.root.body.compilation.getRoot().visit(lookup_table=assignments | blocks)
        return found

    def is_constant_or_x(self, bits: Word) -> bool:
        return all(bit <= 1 or bit & ~1 == self.design.unknown_literal for bit in bits)


def _root(target: Node) -> Node:
    while isinstance(target, ast.ElementSelectExpression | ast.RangeSelectExpression | ast.MemberAccessExpression):
        target = target.value
    return getattr(target, "symbol", None)


def indices_of(type_: Node) -> range | None:
    """Of a packed type, from the lowest bit up; None for a single bit."""
    type_ = type_.canonicalType
    if type_.isPackedArray and type_.elementType.bitWidth == 1:
        return bus_indices(type_.range.left, type_.range.right)
    width = type_.bitstreamWidth
    return range(min(width, MAX_WIDTH)) if width > 1 or type_.isPackedArray else None


def words_of(name: str, type_: Node) -> Iterator[tuple[str, range | None, bool]]:
    """The name, indices and sign of each packed word in a value of this type, from the lowest bit up."""
    type_ = type_.canonicalType
    if not type_.isUnpackedArray:
        yield name, indices_of(type_), type_.isSigned
        return
    inner = list(words_of("", type_.elementType))
    for index in bus_indices(type_.range.left, type_.range.right):
        for suffix, indices, signed in inner:
            yield f"{name}[{index}]{suffix}", indices, signed
