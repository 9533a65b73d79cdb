"""The bulk of a netlist, at speed.

A netlist has very many statements of very few *shapes*, such as `assign @ = ~@ & @;`. Each shape goes through the
parser and the evaluator once, with one-bit placeholders, and the gates that it makes are replayed for every statement.
So are those of a small cell. A statement that does not fit, because a name is a bus, say, is parsed on its own.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from reluc.grammar.verilog.design import Design
from reluc.grammar.verilog.parser import parse_statement, try_statement
from reluc.grammar.verilog.scope import NotOneBit, Scope
from reluc.grammar.verilog.syntax import (
    GATES,
    NAME,
    Assignment,
    Connection,
    Expression,
    Instance,
    Statement,
    identifier,
)
from reluc.ir.circuit import AND, MUX, XOR, Circuit
from reluc.ir.errors import RelucError
from reluc.ir.logic import TRUE

_OPERAND = re.compile(rf"({NAME}(?:[ \t]*+\[[0-9]++\])?|1'[bdh][01](?![\w?]))")
_DELAY = r"\s*+@\s*+#\s*+(?:[0-9.]++|\([0-9.,:\s]*+\))"
_ONLY_BITS = re.compile(rf"(?:{_DELAY})?[@\s~&|^!?:(),.]*+=?[@\s~&|^!?:()]*+")
_NAME = re.compile(NAME)
_LONGEST_CELL = 2000  # characters


class Elaborator(Protocol):
    design: Design

    def build(self, scope: Scope, statement: Statement, first_line: int) -> None: ...
    def build_instances(self) -> None: ...
    def scratch(self) -> Elaborator: ...


class _Template(NamedTuple):
    """Gates on nodes of their own: the constant, then the statement's operands, then the gates."""

    gates: Sequence[tuple[Callable[..., int], Sequence[tuple[int, int]]]]  # each reads pairs (node, negated)
    drives: Sequence[tuple[int, int, int]]  # (operand, node, negated)
    nets: Sequence[tuple[str, int, int]] = ()  # inside a cell: (name, node, negated)


class _InstanceShape(NamedTuple):
    instance: Instance  # with placeholders for names
    port_names: Sequence[int]  # positions among the statement's names
    operands: Sequence[int]
    templates: dict[tuple[str, ...], _Template | None]  # by the names of the ports


class _Shape(NamedTuple):
    names: int
    lines_before: int
    lines: int
    first_operand: int  # among the names, after the keyword and a gate's own
    template: _Template | None
    instance: _InstanceShape | None


class RunReader:
    def __init__(self, elaborator: Elaborator) -> None:
        self._elaborator = elaborator
        self._design = elaborator.design
        self._shapes: dict[tuple[str, str], _Shape] = {}
        self._parsed: dict[str, list[Statement]] = {}  # a module's statements come again in each instance

    def read(self, scope: Scope, text: str, line: int) -> None:
        design, shapes, bit = self._design, self._shapes, scope.__getitem__
        pieces = _OPERAND.split(text)
        names = pieces[1::2]
        design.go_to(line)
        design.spend(len(names))
        offset = design.line - line
        at = 0
        for skeleton in "@".join(pieces[::2]).split(";")[:-1]:
            key = (names[at], skeleton)
            count, before, lines, first_operand, template, instance = shapes.get(key) or self._learn(*key)
            design.line = line + before + offset
            try:
                if template:
                    self._replay(template, [0, *map(bit, names[at + first_operand : at + count])])
                elif instance:
                    self._read_cell(scope, instance, names[at : at + count])
                else:
                    raise NotOneBit
            except NotOneBit:
                self._read_statement(scope, skeleton, names[at : at + count], instance, line)
            at += count
            line += lines

    def _replay(self, template: _Template, values: list[int]) -> None:
        for gate, operands in template.gates:
            if len(operands) == 2:  # nearly always, and quicker written out
                (a, a_negated), (b, b_negated) = operands
                values.append(gate(values[a] ^ a_negated, values[b] ^ b_negated))
            else:
                values.append(gate(*[values[node] ^ negated for node, negated in operands]))
        for operand, node, negated in template.drives:
            if values[operand] <= TRUE:
                raise self._design.error("a constant cannot be driven")
            self._design.drive(values[operand], values[node] ^ negated)

    def _read_cell(self, scope: Scope, shape: _InstanceShape, names: list[str]) -> None:
        ports = tuple([names[position] for position in shape.port_names])
        if ports not in shape.templates:
            shape.templates[ports] = self._record_cell(shape, names)
        if not (template := shape.templates[ports]) or not _NAME.fullmatch(names[1]):
            raise NotOneBit
        values = [0, *[scope[names[position]] for position in shape.operands]]
        path = scope.add_instance(identifier(names[1]))
        self._design.spend(len(template.gates) + len(template.nets))
        self._replay(template, values)
        for name, node, negated in template.nets:
            self._design.nets[path + name] = values[node] ^ negated

    def _read_statement(
        self, scope: Scope, skeleton: str, names: list[str], shape: _InstanceShape | None, line: int
    ) -> None:
        if shape and (instance := _instance(shape, names)):
            self._elaborator.build(scope, instance, line)
        elif names[0] == "assign" and "," in skeleton and all("=" in part for part in skeleton.split(",")):
            self.read(scope, _filled(skeleton.replace(",", ";assign "), names), line)
        else:
            if (text := _filled(skeleton, names)) not in self._parsed:
                self._parsed[text] = parse_statement(self._design.program, text, line)
            for statement in self._parsed[text]:
                self._elaborator.build(scope, statement, line)

    def _learn(self, keyword: str, skeleton: str) -> _Shape:
        count, first_operand = skeleton.count("@"), 1
        template = instance = None
        if _ONLY_BITS.fullmatch(skeleton):
            match try_statement(_filled(skeleton, [f"{keyword} ", *(f" _{at} " for at in range(1, count))])):
                case [Assignment() as assignment]:
                    template = self._record(assignment, range(1, count))
                case [Instance() as gate] if keyword in GATES:
                    first_operand += gate.name is not None
                    template = self._record(gate, range(first_operand, count))
                case [Instance() as cell] if cell.name and all(not v or v.op == "name" for _, v in cell.ports):
                    port_names = [_position(name) for name, _ in cell.ports if name]
                    operands = [_position(value.text) for _, value in cell.ports if value]
                    instance = _InstanceShape(cell, port_names, operands, {})
        before = skeleton.count("\n", 0, skeleton.index("@"))
        shape = _Shape(count, before, skeleton.count("\n"), first_operand, template, instance)
        self._shapes[keyword, skeleton] = shape
        return shape

    def _try_out(self, statement: Statement, operands: Sequence[int]) -> Design | None:
        """Build a statement alone, where nodes 1, 2, ... are the nets of its placeholders."""
        scratch = self._elaborator.scratch()
        scope = Scope(scratch.design, "", implicit_nets=False)
        scope.declare_wires(f"_{position}" for position in operands)
        try:
            scratch.build(scope, statement, 0)
            scratch.build_instances()
        except RelucError:
            return None  # to be reported with the real names
        finally:
            self._design.spend(len(scratch.design.ops))
        return scratch.design

    def _record(self, statement: Statement, operands: range) -> _Template | None:
        if not (scratch := self._try_out(statement, operands)):
            return None
        driven = [node for node in range(1, len(operands) + 1) if scratch.is_driven(2 * node)]
        drives = [(node, *_reads(scratch, node)[0]) for node in driven]
        return _Template(self._gates(scratch, len(operands) + 1), drives)

    def _record_cell(self, shape: _InstanceShape, names: Sequence[str]) -> _Template | None:
        """Only for a short module of gates alone."""
        program, module = self._design.program, shape.instance.module
        if (
            module not in program.modules
            or program.children[module]
            or len(program.modules[module].text) > _LONGEST_CELL
        ):
            return None
        placeholders = [name if at in shape.port_names else f"_{at}" for at, name in enumerate(names)]
        instance = _instance(shape, placeholders)
        scratch = instance and self._try_out(instance, shape.operands)
        if not scratch or not scratch.is_plain:
            return None
        driven = []
        for node in range(1, len(shape.operands) + 1):
            source = scratch.input(str(node))
            if scratch.is_driven(2 * node):
                driven.append(node)
                scratch.output(str(node), 2 * node)
            else:
                scratch.drive(2 * node, source)
        try:
            cell = scratch.finish()
        except RelucError:
            return None
        nets = zip(cell.net_names, cell.net_literals.tolist(), strict=True)
        return _Template(
            self._gates(cell, len(shape.operands) + 1),
            [(node, literal >> 1, literal & 1) for node, literal in zip(driven, cell.outputs.tolist(), strict=True)],
            [(name.removeprefix("_1."), literal >> 1, literal & 1) for name, literal in nets if name.startswith("_1.")],
        )

    def _gates(self, made: Design | Circuit, first: int) -> list[tuple[Callable[..., int], list[tuple[int, int]]]]:
        gates: dict[int, Callable[..., int]] = {AND: self._design.and_, XOR: self._design.xor, MUX: self._design.mux}
        return [(gates[made.ops[node]], _reads(made, node)) for node in range(first, len(made.ops))]


def _reads(made: Design | Circuit, node: int) -> list[tuple[int, int]]:
    return [divmod(literal, 2) for literal in made.operands[made.starts[node] : made.starts[node + 1]].tolist()]


def _position(placeholder: str) -> int:
    return int(placeholder[1:])


def _filled(skeleton: str, names: Sequence[str]) -> str:
    return skeleton.replace("@", "{}").format(*names) + ";"


def _instance(shape: _InstanceShape, names: Sequence[str]) -> Instance | None:
    if not all(_NAME.fullmatch(names[position]) for position in (1, *shape.port_names)):
        return None
    ports = [
        Connection(port and identifier(names[_position(port)]), value and _operand(names[_position(value.text)]))
        for port, value in shape.instance.ports
    ]
    return shape.instance._replace(name=identifier(names[1]), ports=ports)


def _operand(spelling: str) -> Expression:
    if not (name := _NAME.match(spelling)):
        return Expression("literal", (), spelling)
    if index := spelling[name.end() :].strip(" \t[]"):
        return Expression("[]", (Expression("literal", (), index),), identifier(name[0]))
    return Expression("name", (), identifier(spelling))
