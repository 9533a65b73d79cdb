"""Instances, ports, continuous assignments and gates: the walk over the whole design."""

from collections.abc import Iterator, Sequence
from typing import Final

from pyslang import ast

from reluc.grammar.verilog.design import Design
from reluc.grammar.verilog.program import flip_flop_hint, inout_cause, is_physical_only, narrow_connection_cause
from reluc.grammar.verilog.slang.closing import close
from reluc.grammar.verilog.slang.front_end import FrontEnd, Node
from reluc.grammar.verilog.slang.gates import gate_value, table_value
from reluc.grammar.verilog.slang.processes import Processes
from reluc.grammar.verilog.slang.signals import TRI_STATE, words_of
from reluc.grammar.verilog.slang.variables import Variable
from reluc.grammar.verilog.syntax import GATES, SWITCH, THREE_STATE
from reluc.ir.circuit import Circuit
from reluc.ir.logic import FALSE, TRUE, Word

MAX_RAM_BITS: Final = 1 << 21

_INSTANCE_COST: Final = 32  # counted against the limit on the bits of a design

_Direction, _Kind = ast.ArgumentDirection, ast.SymbolKind
_SCOPES = (_Kind.InstanceArray, _Kind.GenerateBlockArray, _Kind.StatementBlock)
_BUILT = (
    _Kind.Instance,
    _Kind.PrimitiveInstance,
    _Kind.ContinuousAssign,
    _Kind.ProceduralBlock,
    _Kind.Net,
    _Kind.Variable,
)
_CARRYING = {ast.BinaryOperator[name] for name in ("Add", "Subtract", "Multiply", "LogicalShiftLeft", "BinaryXnor")}
_CARRYING_UNARY = (ast.UnaryOperator.Minus, ast.UnaryOperator.BitwiseNot)


class Hierarchy(Processes):
    def __init__(self, design: Design, front_end: FrontEnd) -> None:
        super().__init__(design, front_end)
        self._members: list[Node] = []
        self._ports: list[Node] = []  # outputs with initial values
        self._released: dict[int, list[tuple[int, int, int]]] = {}  # by net: when a driver is on, its value, its line
        self._pulls: dict[int, int] = {}
        self._net_outputs: list[tuple[Node, Node, int]] = []  # a port, its connection and their line
        self._joined_nets: list[tuple[Node, Node]] = []  # an inout port, and what it is connected to

    def build(self) -> Circuit:
        design, root = self.design, self.front_end.root
        top, *others = [member for member in root.body if member.kind == _Kind.Instance]
        for scope in (*root.body.compilation.getPackages(), *root.body.compilation.getCompilationUnits()):
            self._collect(scope)
        for instance in (top, *others):
            self._collect(instance.body)
        self._check_memories()
        self._initialise()
        for port, outer in self._joined_nets:
            self._join(port, outer)
        outputs, inouts = self._open_ports(top)
        for member in self._members:
            self.go_to(member.location)
            if type(member) is not ast.ProceduralBlockSymbol:
                self.combinational(lambda: self._build(member))  # noqa: B023  # a function may assign on the side
            elif member.procedureKind not in (ast.ProceduralBlockKind.Initial, ast.ProceduralBlockKind.Final):
                self.always(member)
        for port, outer, line in reversed(self._net_outputs):  # the innermost first
            design.go_to(line)
            self._drive_through(port, outer)
        for net in dict.fromkeys([*self._released, *self._pulls]):
            self._resolve(net)
        for port, nets in inouts:
            self.go_to(port.location)
            for net in nets:
                if not design.is_driven(net):
                    design.drive(net, self.fault(inout_cause(port.name), port.name))
                elif design.origin(net) > TRUE:
                    raise design.error(inout_cause(port.name), port.name)
        close(self, outputs)
        return design.finish()

    def _collect(self, scope: Node) -> None:
        program = self.design.program
        for member in scope:
            kind = member.kind
            if kind in _BUILT:
                self._members.append(member)
            if kind == _Kind.Instance:
                self.go_to(member.location)
                self.design.spend(_INSTANCE_COST)
                for connection in member.portConnections:
                    if getattr(connection.port, "direction", None) == _Direction.InOut and connection.expression:
                        self._joined_nets.append((connection.port, connection.expression))
                self._collect(member.body)
            elif kind in _SCOPES or (kind == _Kind.GenerateBlock and not member.isUninstantiated):
                self._collect(member)
            elif kind == _Kind.Port and member.direction == _Direction.Out and member.initializer is not None:
                self._ports.append(member)
            elif kind == _Kind.UninstantiatedDef and not is_physical_only(member.portNames):
                line = self.front_end.line(member.location)
                raise program.undefined_error(member.definitionName, line, sorted(GATES))
            elif kind == _Kind.NetAlias:
                self.go_to(member.location)
                raise self.refusal('"alias"', "alias")

    def _check_memories(self) -> None:
        """Before any is built or filled."""
        arrays = [member for member in self._members if member.kind == _Kind.Variable and member.type.isUnpackedArray]
        if sum(array.type.bitstreamWidth for array in arrays) > MAX_RAM_BITS:
            written = {array: array.type.bitstreamWidth for array in arrays if self.assigned.get(array)}
            if sum(written.values()) > MAX_RAM_BITS:
                self.go_to(max(written, key=written.__getitem__).location)
                raise self.design.limit_error(f"the memories that are written hold more than {MAX_RAM_BITS:,} bits")

    def _initialise(self) -> None:
        """Run time 0: the values in declarations, and then the initial blocks."""
        self.initialising, self.is_combinational = True, False
        for member in (*self._ports, *self._members):
            symbol: Node = member.internalSymbol if type(member) is ast.PortSymbol else member
            is_static = type(symbol) is ast.VariableSymbol and symbol.lifetime == ast.VariableLifetime.Static
            if is_static and member.initializer is not None and not symbol.type.isString:
                self.go_to(member.location)
                self.variable(symbol).bits = self.value(member.initializer)
            elif is_static and _has_defaults(symbol.type):
                self.variable(symbol)
        for member in self._members:
            if type(member) is ast.ProceduralBlockSymbol and member.procedureKind == ast.ProceduralBlockKind.Initial:
                self.run(member.body)
                # The pulses of a module without ports, such as Xilinx's glbl, are over before the design starts.
                if self.first_delay and member.parentScope.containingInstance.portList:
                    self.journal.merge([self.journal.take_back(self.first_delay)], self._changed_later)
                self.first_delay = None
        self.end_initial_blocks()

    def _changed_later(self, words: dict[int, list[int]], first: list[int]) -> list[int]:
        """A value that an initial block gives after a delay counts only if there was none before."""
        fault = self.fault("an initial block changes this value after a delay", "#")
        return [
            new if old in (new, self.design.unknown_literal) else fault
            for old, new in zip(first, words[0], strict=True)
        ]

    def _join(self, port: Node, outer: Node) -> None:
        """An inout port and its connection are the same nets."""
        self.go_to(outer.sourceRange.start)
        nets = self._nets(outer.left if type(outer) is ast.AssignmentExpression else outer)
        inner = self._port_nets(port)
        if port.internalSymbol is None or len(nets) != len(inner) or port.internalExpr is not None:
            raise self.refusal("an inout port that is connected in part", port.name)
        self.variables[port.internalSymbol] = Variable(list(nets), nets)

    def _nets(self, target: Node) -> list[int]:
        """The nets that a continuous driver names. A bit outside its range is a net that nothing reads."""
        nets = [FALSE] * (target.type.bitstreamWidth or target.bitstreamWidth)
        for condition, variable, offset, low, high in self.places(target):
            if condition != TRUE:
                raise self.design.error("the index of a driven net must be constant")
            nets[low:high] = variable.nets[offset : offset + high - low]
        return [net or self.design.new_nets(1)[0] for net in nets]

    def _port_nets(self, port: Node) -> list[int]:
        if type(port) is ast.MultiPortSymbol:
            return [net for part in reversed(port.ports) for net in self._port_nets(part)]
        if port.internalExpr is not None:
            return self._nets(port.internalExpr)
        return list(self.variable(port.internalSymbol).nets)

    def _port_value(self, port: Node) -> list[int]:
        if type(port) is ast.MultiPortSymbol:
            return [bit for part in reversed(port.ports) for bit in self._port_value(part)]
        if port.internalExpr is not None:
            return self.value(port.internalExpr)
        return self.variable(port.internalSymbol).bits.copy()

    def _open_ports(self, top: Node) -> tuple[list[int], list[tuple[Node, list[int]]]]:
        """The bits of the top module's outputs, and its inout ports with their nets."""
        design, outputs, inouts = self.design, [], []
        for position, port in enumerate(top.body.portList):
            self.go_to(port.location)
            if port.isNullPort:
                continue
            if port.direction not in (_Direction.In, _Direction.Out):
                inouts.append((port, self._port_nets(port)))
                continue
            is_plain = type(port) is ast.PortSymbol and port.internalExpr is None
            name = self.label(port.internalSymbol) if is_plain and port.name == port.internalSymbol.name else port.name
            bits = self._port_nets(port) if port.direction == _Direction.In else self._port_value(port)
            outputs += bits if port.direction == _Direction.Out else []
            for label, indices, signed, word in _words(name or f"port{position}", port.type, bits):
                indices = indices if is_plain or len(word) == 1 else range(len(word))
                if port.direction == _Direction.In:
                    self._drive_nets(word, design.input_port(label, indices, signed))
                else:
                    design.output_port(label, indices, word, signed)
        return outputs, inouts

    def _build(self, member: Node) -> None:
        kind = type(member)
        if kind is ast.NetSymbol:
            self._net(member)
        elif kind is ast.ContinuousAssignSymbol:
            self._refuse_high_impedance(member)
            assignment = member.assignment
            if type(assignment.left) is ast.StreamingConcatenationExpression:
                self._drive_nets(self._nets(assignment.left), self.right_side(assignment, list))
            else:
                self._continuous(self._nets(assignment.left), assignment.right)
        elif kind is ast.PrimitiveInstanceSymbol:
            self._refuse_high_impedance(member)
            self._gate(member)
        elif kind is ast.InstanceSymbol:
            for connection in member.portConnections:
                self._connect(connection.port, connection.expression)

    def _refuse_high_impedance(self, member: Node) -> None:
        for word in ("highz0", "highz1") if self.front_end.mentions_highz else ():
            if member.syntax is not None and word in str(member.syntax.parent):
                raise self.design.program.switch_error(word, self.design.program_line)

    def _net(self, net: Node) -> None:
        design, kind = self.design, net.netType.netKind.name.lower()
        if net.isImplicit and not design.program.allows_implicit_nets(design.program_line):
            raise design.error(f'"{net.name}" is not declared', net.name)
        if SWITCH.fullmatch(kind) or kind == "userdefined":
            raise design.program.switch_error(net.netType.name, design.program_line)
        if kind in ("tri0", "tri1"):
            self._pulls.update(dict.fromkeys(self.variable(net).nets, int(kind[-1])))
        elif kind in ("supply0", "supply1"):
            nets = [own for own in self.variable(net).nets if design.origin(own) != int(kind[-1])]
            self._drive_nets(nets, [int(kind[-1])] * len(nets))
        if net.initializer is not None:
            self._refuse_high_impedance(net)
            self._continuous(self.variable(net).nets, net.initializer)

    def _continuous(self, nets: Word, value: Node) -> None:
        """A driver of the form `on ? value : 'z` leaves the net to other drivers while it is off."""
        choice = value
        while type(choice) is ast.ConversionExpression and choice.operand.type.bitstreamWidth >= len(nets):
            choice = choice.operand
        if type(choice) is ast.ConditionalExpression and value.type.isFourState:
            for is_off, side, other in ((TRUE, choice.left, choice.right), (FALSE, choice.right, choice.left)):
                constant = side.eval(ast.EvalContext(self.front_end.root))
                if constant.hasUnknown() and self.z_bits.issuperset(self.constant(constant)[: len(nets)]):
                    self._drive_nets(nets, self.value(other, len(nets)), self.condition(choice.conditions) ^ is_off)
                    return
        self._drive_nets(nets, self.value(value))

    def _drive_nets(self, nets: Word, bits: Word, on: int = TRUE) -> None:
        for net, bit in zip(nets, bits, strict=False):
            if on == TRUE and bit not in self.z_bits:
                self.design.drive(net, bit)
            else:
                driver = (FALSE, FALSE) if bit in self.z_bits else (on, bit)
                self._released.setdefault(net, []).append((*driver, self.design.program_line))

    def _resolve(self, net: int) -> None:
        """Drive a net that is pulled, or whose drivers can be off. Two that disagree make it x."""
        design, drivers = self.design, self._released.get(net, [])
        if drivers:
            design.go_to(drivers[-1][2])
        if design.is_driven(net) and all(design.origin(on) == FALSE for on, _, _ in drivers):
            return
        value = self._pulls[net] if net in self._pulls else self.fault(TRI_STATE)
        earlier_on = FALSE
        for on, bit, _ in drivers:
            if earlier_on != FALSE:
                bit = design.mux(design.and_(earlier_on, design.xor(bit, value)), design.unknown(), bit)
            value, earlier_on = design.mux(on, bit, value), design.or_(earlier_on, on)
        design.drive(net, value)

    def _connect(self, port: Node, outer: Node) -> None:
        if outer is None or type(port) is ast.InterfacePortSymbol or port.isNullPort:
            return
        if port.direction == _Direction.In:
            if _own_width(outer) < port.type.bitWidth:
                raise self.design.error(narrow_connection_cause(port.name), port.name)
            self._continuous(self._port_nets(port), outer)
        elif port.direction == _Direction.Out and self.design.program.mentions_z and _is_plain_net(port, outer):
            self._net_outputs.append((port, outer, self.design.program_line))
        elif port.direction == _Direction.Out:
            self._drive_nets(self._nets(outer.left), self.right_side(outer, lambda: self._port_value(port)))
        elif port.direction == _Direction.Ref:
            raise self.refusal("a ref port", port.name)

    def _drive_through(self, port: Node, outer: Node) -> None:
        """Drivers that can be off act on the net outside their module, which may have others."""
        for inner, net in zip(self._port_nets(port), self._nets(outer.left), strict=True):
            if inner in self._released and inner not in self._pulls and not self.design.is_driven(inner):
                self._released.setdefault(net, []).extend(self._released.pop(inner))
                self.design.drive(inner, net)
            else:
                self.design.drive(net, inner)

    def _gate(self, gate: Node) -> None:
        design, primitive = self.design, gate.primitiveType
        kind, terminals = primitive.name, gate.portConnections
        outputs = [self._nets(end.left)[:1] for end in terminals if type(end) is ast.AssignmentExpression]
        inputs = [self.value(end)[0] for end in terminals if type(end) is not ast.AssignmentExpression]
        on = TRUE
        if primitive.primitiveKind == ast.PrimitiveSymbol.PrimitiveKind.UserDefined:
            if primitive.isSequential:
                cause = f'"{kind}" is a user-defined primitive with state, which cannot be compiled'
                raise design.error(cause + flip_flop_hint(kind), kind)
            value = table_value(design, [(row.inputs.lower(), row.output.lower()) for row in primitive.table], inputs)
        elif kind in GATES:
            value = gate_value(design, kind, inputs)
        elif kind.startswith("pull"):
            self._pulls.update((net, int(kind == "pullup")) for [net] in outputs)
            return
        elif THREE_STATE.fullmatch(kind):
            value, on = inputs[0] ^ kind.startswith("not"), inputs[1] ^ kind.endswith("0")
        else:
            raise design.program.switch_error(kind, design.program_line)
        for nets in outputs:
            self._drive_nets(nets, [value], on)


def _words(name: str, type_: Node, bits: list[int]) -> Iterator[tuple[str, Sequence[int] | None, bool, list[int]]]:
    """The words of a port with their bits, and the elements of an unpacked array in the order of their declaration."""
    end = len(bits)
    for label, indices, signed in reversed(list(words_of(name, type_))):
        start = end - len(indices or [0])
        yield label, indices, signed, bits[start:end]
        end = start


def _is_plain_net(port: Node, outer: Node) -> bool:
    """Whether an output is a net, connected to something four-state and just as wide."""
    is_net = type(port) is ast.PortSymbol and port.internalExpr is None and type(port.internalSymbol) is ast.NetSymbol
    return bool(is_net and outer.left.type.isFourState and outer.left.type.bitWidth == port.type.bitWidth > 0)


def _has_defaults(type_: Node) -> bool:
    """Whether it holds a struct whose type gives a member an initial value."""
    type_ = type_.canonicalType
    if type_.isUnpackedArray:
        return _has_defaults(type_.elementType)
    members = [member for member in type_ if member.isValue] if type_.isUnpackedStruct else []
    return any(member.initializer is not None or _has_defaults(member.type) for member in members)


def _own_width(expression: Node) -> float:
    """The width of a sum or the like before its port widened it; infinite where widening changes nothing."""
    while type(expression) is ast.ConversionExpression and expression.conversionKind == ast.ConversionKind.Implicit:
        expression = expression.operand
    if getattr(expression, "op", None) not in (*_CARRYING, *_CARRYING_UNARY):
        return float("inf")
    widths, pending = [], [expression]
    while pending:
        part = pending.pop()
        if getattr(part, "op", None) in _CARRYING:
            pending += [part.left] if part.op == ast.BinaryOperator.LogicalShiftLeft else [part.left, part.right]
        elif (
            getattr(part, "op", None) in _CARRYING_UNARY
            or getattr(part, "conversionKind", None) == ast.ConversionKind.Propagated
        ):
            pending.append(part.operand)
        else:
            widths.append(part.type.bitWidth)
    return float(max(widths))
