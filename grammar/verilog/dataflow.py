"""Our own route: elaborating the dataflow subset, one instance at a time."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Final, NamedTuple

from reluc.grammar.verilog.declarations import declare_nets, declare_parameters, indices_of
from reluc.grammar.verilog.design import Design, elaborate
from reluc.grammar.verilog.expressions import Evaluator
from reluc.grammar.verilog.netlist_runs import RunReader
from reluc.grammar.verilog.operators import extend, is_constant
from reluc.grammar.verilog.parser import explain_outside, parse_module, try_expression
from reluc.grammar.verilog.program import Program, inout_cause, is_physical_only, narrow_connection_cause
from reluc.grammar.verilog.registers import build_registers
from reluc.grammar.verilog.scope import Scope, label_of
from reluc.grammar.verilog.syntax import (
    GATES,
    SWITCH,
    THREE_STATE,
    Assignment,
    BeyondSubset,
    Connection,
    Expression,
    Instance,
    Module,
    NetlistRun,
    Process,
    Statement,
)
from reluc.grammar.verilog.terms import Term
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError, suggestion
from reluc.ir.logic import FALSE, TRUE

MAX_DEPTH: Final = 1000  # of the hierarchy

_INSTANCE_COST = 8  # counted against the limit on the bits of a design
_INVERTING = {"nand", "nor", "xnor", "not"}


class _Port(NamedTuple):
    name: str | None
    direction: str
    nets: Sequence[int]
    signed: bool
    indices: range | None


def read_dataflow(program: Program, parameters: Mapping[str, str]) -> Circuit:
    """Raises BeyondSubset where the source is slang's job."""
    if program.outside:
        raise explain_outside(program, *program.outside[0])
    modules: dict[str, Module] = {}
    try:
        return elaborate(lambda exact: _Elaboration(program, modules, exact).run(parameters))
    except RelucError:
        # Here an inout port is an input, which is right for a supply. Any other use of one ends in an error.
        if any(net.type.direction == "inout" for module in modules.values() for net in module.nets):
            raise BeyondSubset('"inout"', 0) from None
        raise


class _Elaboration:
    def __init__(self, program: Program, modules: dict[str, Module], exact: bool = False) -> None:
        """`modules` are those parsed so far."""
        self._program = program
        self.design = Design(program, exact)
        self._runs = RunReader(self)
        self._modules = modules
        self._pending: list[tuple[Scope, str]] = []  # instances with nets, whose statements are yet to be built
        self._hierarchy_checked = False

    def run(self, parameters: Mapping[str, str]) -> Circuit:
        design, top = self.design, self._program.top
        design.go_to(self._program.modules[top].line)
        given = [Connection(name, try_expression(text)) for name, text in parameters.items()]
        ports = self._open(top, "", given, Scope(design, "", implicit_nets=False))
        buses = {port.name: port.indices for port in ports if port.name and port.indices}
        for position, (name, direction, nets, signed, indices) in enumerate(ports):
            label = label_of(name or f"port{position}", buses)
            if direction == "input":
                for net, bit in zip(nets, design.input_port(label, indices, signed), strict=True):
                    design.drive(net, bit)
            elif direction == "output":
                design.output_port(label, indices, nets, signed)
        self.build_instances()
        for name, direction, nets, _, _ in ports:
            if direction == "inout" and any(design.is_driven(net) and design.origin(net) > TRUE for net in nets):
                raise design.error(inout_cause(name or ""))
        return design.finish()

    def build_instances(self) -> None:
        while self._pending:
            self._fill(*self._pending.pop())

    def scratch(self) -> _Elaboration:
        """Another elaboration of the same program, in which to try a statement out."""
        scratch = _Elaboration(self._program, self._modules)
        scratch._hierarchy_checked = True
        return scratch

    def _module(self, name: str) -> Module:
        if name not in self._modules:
            line, text = self._program.modules[name]
            self._modules[name] = parse_module(self._program, text, line)
        return self._modules[name]

    def _open(self, name: str, path: str, given: Sequence[Connection], parent: Scope) -> Sequence[_Port]:
        """Make the parameters and nets of an instance."""
        design, module, line = self.design, self._module(name), self._program.modules[name].line
        here = design.program_line
        evaluator = Evaluator(Scope(design, path, self._program.allows_implicit_nets(line)))
        declare_parameters(evaluator, module.parameters, self._overrides(name, given, parent), line)
        directions = declare_nets(evaluator, module, line)
        design.go_to(line)
        listed: set[str] = set()
        ports = [_port(evaluator, port, directions, listed) for port in module.ports]
        for declaration in module.nets if len(listed) < len(directions) else ():
            if declaration.type.direction and declaration.name not in listed:
                cause = f'"{declaration.name}" is not among the ports in the header of "{name}"'
                raise self._program.error(cause, line + declaration.line, declaration.name)
        self._pending.append((evaluator.scope, name))
        design.go_to(here)
        return ports

    def _overrides(self, module: str, given: Sequence[Connection], parent: Scope) -> dict[str, Term]:
        if not given:
            return {}
        names = [found.name for found in self._module(module).parameters if found.type.kind == "parameter"]
        values = self._by_position(given, names, "parameter", module)
        return {names[at]: Evaluator(parent).constant_term(value) for at, value in values.items()}

    def _by_position(
        self, given: Sequence[Connection], names: Sequence[str | None], what: str, module: str
    ) -> dict[int, Expression]:
        design = self.design
        named = [name for name, _ in given if name]
        if not named:
            if len(given) > len(names):
                raise design.error(f'"{module}" has {len(names)} {what}s, but {len(given)} are given', module)
            return {at: value for at, (_, value) in enumerate(given) if value}
        if any(value and not name for name, value in given):
            raise design.error(f"{what}s are given either all by name or all by position", module)
        positions = {name: at for at, name in enumerate(names) if name}
        seen = set()
        for name in named:
            if name not in positions:
                raise design.error(f'"{module}" has no {what} "{name}"{suggestion(name, positions)}', name)
            if name in seen:
                raise design.error(f'the {what} "{name}" is given twice', name)
            seen.add(name)
        return {positions[name]: value for name, value in given if name and value}

    def _fill(self, scope: Scope, module_name: str) -> None:
        module, first_line = self._module(module_name), self._program.modules[module_name].line
        processes = []
        for line, declared, name, value in module.nets:
            if declared.kind.startswith("supply"):
                self.design.go_to(first_line + line)
                for net in scope.signals[name].bits:
                    self.design.drive(net, TRUE if declared.kind == "supply1" else FALSE)
            if value and declared.direction != "input":
                assignment = Assignment(line, Expression("name", (), name), value)
                if declared.kind == "reg":
                    processes.append(Process(line, None, False, [assignment]))
                else:
                    self.build(scope, assignment, first_line)
        for statement in module.statements:
            self.build(scope, statement, first_line)
        if processes := processes + [found for found in module.statements if isinstance(found, Process)]:
            build_registers(Evaluator(scope), processes, first_line)

    def build(self, scope: Scope, statement: Statement, first_line: int) -> None:
        evaluator, design = Evaluator(scope), scope.design
        design.go_to(first_line + statement.line)
        if isinstance(statement, NetlistRun):
            self._runs.read(scope, statement.text, design.program_line)
        elif isinstance(statement, Assignment):
            nets = evaluator.target(statement.target)
            for net, bit in zip(nets, evaluator.value(statement.value, len(nets)), strict=True):
                design.drive(net, bit)
        elif isinstance(statement, Instance):
            (_gate if statement.module in GATES else self._instance)(evaluator, statement)

    def _instance(self, evaluator: Evaluator, instance: Instance) -> None:
        design, scope, module = self.design, evaluator.scope, instance.module
        if module not in self._program.modules:
            if SWITCH.fullmatch(module):
                raise self._program.switch_error(module, design.program_line)
            if module in self._program.primitives or THREE_STATE.fullmatch(module):
                raise BeyondSubset(f'"{module}"', design.program_line, module)
            if is_physical_only(name for name, _ in instance.ports):
                return
            raise self._program.undefined_error(module, design.program_line, sorted(GATES))
        if instance.range:
            raise BeyondSubset("an array of instances", design.program_line, instance.name or "")
        if not instance.name:
            raise design.error(f'an instance of "{module}" needs a name', module)
        self._check_hierarchy()
        path = scope.add_instance(instance.name)
        design.spend(_INSTANCE_COST)
        ports = self._open(module, path, instance.parameters, scope)
        for at, value in self._by_position(instance.ports, [port.name for port in ports], "port", module).items():
            name, direction, nets, signed, _ = ports[at]
            if direction in ("input", "inout"):
                term = evaluator.term(value)
                bits: Sequence[int] = evaluator.assigned(term, len(nets))
                narrow = term.op and term.width < len(nets)
                if narrow and bits != extend(evaluator.assigned(term, term.width), len(nets), term.signed):
                    raise design.error(narrow_connection_cause(name or str(at)), name or "")
            elif direction == "output":
                bits, nets = nets, evaluator.target(value)
                bits = extend(bits, len(nets), signed)
            else:
                continue
            for net, bit in zip(nets, bits, strict=True):
                design.drive(net, bit)

    def _check_hierarchy(self) -> None:
        """Refuse a hierarchy that is endless or explodes, before building it."""
        if self._hierarchy_checked:
            return
        self._hierarchy_checked = True
        program = self._program
        children = {name: program.children[name] for name in program.reachable()}
        for name in children:
            self._module(name)  # with "generate" a module may contain itself, and is then slang's job
        try:
            order = list(TopologicalSorter(children).static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]
            cause = f'module "{cycle[0]}" contains itself: {" > ".join(cycle[:40])}'
            raise program.error(cause, program.modules[cycle[0]].line, cycle[0]) from None
        instances: dict[str, int] = {}
        depths: dict[str, int] = {}
        for name in order:
            instances[name] = sum(count * (1 + instances[child]) for child, count in children[name].items())
            depths[name] = 1 + max(map(depths.__getitem__, children[name]), default=0)
            if depths[name] > MAX_DEPTH:
                raise self.design.limit_error(f"modules nest more than {MAX_DEPTH:,} deep")
        self.design.check_budget(_INSTANCE_COST * instances[program.top])


def _port(evaluator: Evaluator, port: Connection, directions: Mapping[str, str], listed: set[str]) -> _Port:
    """Adds the nets that the port names to `listed`."""
    if port.value is None:
        return _Port(port.name, "", (), False, None)
    parts = port.value.operands if port.value.op == "{}" else [port.value]
    for part in parts:
        if part.text not in directions:
            hint = suggestion(part.text, directions.keys() - listed)
            raise evaluator.design.error(f'the port "{part.text}" is not declared input or output{hint}', part.text)
        listed.add(part.text)
    direction = directions[parts[0].text]
    if any(directions[part.text] != direction for part in parts):
        raise evaluator.design.error("one port cannot join inputs and outputs", parts[0].text)
    if port.value.op == "name":
        bits, indices, signed, _ = evaluator.scope.signals[port.value.text]
        return _Port(port.name, direction, bits, signed, indices)
    nets = evaluator.target(port.value)
    return _Port(port.name, direction, nets, False, range(len(nets)) if len(nets) > 1 else None)


def _gate(evaluator: Evaluator, gate: Instance) -> None:
    design, kind = evaluator.design, gate.module
    terminals = [value for name, value in gate.ports if value and not name]
    if len(terminals) < max(2, len(gate.ports)):
        raise design.error(f'"{kind}" needs an output and its inputs, by position and with none left out', kind)
    copies = len(indices_of(evaluator, gate.range)) if gate.range else 1
    split = len(terminals) - 1 if kind in ("buf", "not") else 1
    outputs = [evaluator.target(terminal) for terminal in terminals[:split]]
    inputs = [evaluator.value(terminal) for terminal in terminals[split:]]
    inputs = [bits[:1] if copies == 1 and is_constant(bits) else bits for bits in inputs]  # as in and(y, a, 1)
    for terminal, bits in zip(terminals, outputs + inputs, strict=True):
        if len(bits) not in (1, copies):
            raise design.error(f'a terminal of "{kind}" is {len(bits)} bits wide, not {copies}', terminal.text or kind)
    design.spend(copies * len(terminals))
    make = design.xor if kind[0] == "x" else design.or_ if kind.endswith("or") else design.and_
    for copy in range(copies):
        value = make(*(bits[copy % len(bits)] for bits in inputs)) ^ (kind in _INVERTING)
        for nets in outputs:
            design.drive(nets[copy % len(nets)], value)
