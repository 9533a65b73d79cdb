"""The text form of a draft, which reads back. It keeps everything but the gates' source lines.

    input a                      an input named by its label; or else:  input v2 "any label"
    ports {"name": "adder"}      the other fields of the interface, as JSON
    g = and(a, !b)               a gate: and, xor or mux. 0 and 1 are the constants
    c = sum(a, b | 1) -> s, t    a cell's words, then its bits; after them may come  origin 3  and  table 0110 0001
    n = relu(a + 2*b - 1) in 0..2 by window(a, b | w)     a record, with its range, rule, leaves and witnesses
    output "y" = !g unless d     with its don't-care condition, if it has one
    net "carry" = g

Inputs come first, then gates and cells, then records. A record with no `by` holds by interval arithmetic.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from itertools import count
from typing import Any

import numpy as np

from reluc.ir.circuit import AND, BIT, CELL, MUX, XOR, Cell, CellKind, Circuit
from reluc.ir.draft import INTERVAL, NO_RECORD, RULE_NAMES, Draft, DraftEditor, Record
from reluc.ir.errors import RelucError
from reluc.ir.graph import SOURCE
from reluc.ir.interface import Column, Interface
from reluc.ir.node_builder import NodeBuilder

_GATES = {AND: "and", XOR: "xor", MUX: "mux"}
_NAME = r"[A-Za-z_][\w.\[\]]*"
_STRING = r'"(?:[^"\\]|\\.)*"'
_TERM = re.compile(rf"\s*([+-]?)\s*(?:(?:(\d+)\*)?({_NAME}|(?<=\*)0)|(\d+))\s*")
_FROM_JSON: dict[str, Callable[[Any], Any]] = {
    "declared_input_buses": lambda buses: {name: tuple(bits) for name, bits in buses.items()},
    "input_columns": lambda columns: tuple(Column(*column) for column in columns),
    "resets": tuple,
    "signed_ports": frozenset,
}
_FROM_JSON["declared_output_buses"] = _FROM_JSON["declared_input_buses"]
_FROM_JSON["output_columns"] = _FROM_JSON["input_columns"]


def draft_text(draft: Draft) -> str:
    """The whole draft: its circuit, and every record of its log."""
    circuit, writer = draft.circuit, _Writer(draft.circuit, range(draft.variables))
    interface, names = circuit.interface, writer.names
    lines = [
        f"input {name}" if name == label else f"input {name} {json.dumps(label)}"
        for name, label in zip(map(names.get, count(1)), interface.inputs, strict=False)
    ]
    ports = {field.name: getattr(interface, field.name) for field in fields(interface)}
    ports = {key: value for key, value in ports.items() if value and key not in ("inputs", "outputs")}
    lines.append(f"ports {json.dumps(ports, default=sorted)}")
    lines += map(writer.node, np.flatnonzero((circuit.ops >= AND) & (circuit.ops != BIT)).tolist())
    lines += (writer.equation(record) + writer.reason(record) for record in draft.records())
    lines += writer.outputs()
    nets = zip(circuit.net_names, circuit.net_literals.tolist(), strict=True)
    lines += (f"net {json.dumps(name)} = {writer.literal(literal)}" for name, literal in nets)
    return "\n".join([*lines, ""])


def live_text(draft: Draft) -> str:
    """Only what the outputs depend on, without reasons, and numbered afresh in that order."""
    live = draft.graph.order[draft.graph.nodes["kind"][draft.graph.order] != SOURCE].tolist()
    writer = _Writer(draft.circuit, [0, *live])
    lines = [
        writer.equation(record) if (record := draft.record_of(node)) else writer.node(node)
        for node in live
        if draft.current[node] != NO_RECORD or draft.circuit.ops[node] != BIT
    ]
    return "\n".join([*lines, *writer.outputs(), ""])


class _Writer:
    def __init__(self, circuit: Circuit, variables: Sequence[int]) -> None:
        self._circuit = circuit
        self.names = {variable: f"v{number}" for number, variable in enumerate(variables)} | {0: "0"}
        taken = set(self.names.values())
        for node, label in enumerate(circuit.interface.inputs, 1):
            is_plain = re.fullmatch(_NAME, label) and label not in taken
            self.names[node] = label if is_plain else next(name for n in count(node) if (name := f"i{n}") not in taken)
            taken.add(self.names[node])

    def literal(self, literal: int) -> str:
        return "!" * (literal & 1) + self.names[literal >> 1] if literal > 1 else str(literal)

    def node(self, node: int) -> str:
        circuit = self._circuit
        operands = circuit.operands[circuit.starts[node] : circuit.starts[node + 1]].tolist()
        if not (cell := circuit.cells.get(node)):
            return f"{self.names[node]} = {_GATES[circuit.ops[node]]}({', '.join(map(self.literal, operands))})"
        words = " | ".join(", ".join(map(self.literal, word)) for word in cell.words(operands))
        bits = ", ".join(self.names.get(node + 1 + bit, "_") for bit in range(cell.width))
        origin = f" origin {cell.origin}" if cell.origin >= 0 else ""
        rows = [] if cell.table is None else [" table", *((row + ord("0")).tobytes().decode() for row in cell.table)]
        return f"{self.names[node]} = {cell.kind.value}({words}) -> {bits}".rstrip() + origin + " ".join(rows)

    def equation(self, record: Record) -> str:
        terms = [
            f"{'-' if weight < 0 else '+'} {'' if read and abs(weight) == 1 else f'{abs(weight)}*'}{self.names[read]}"
            for read, weight in record.terms
        ]
        terms += [f"{'-' if record.bias < 0 else '+'} {abs(record.bias)}"] if record.bias or not terms else []
        form = re.sub("^- ", "-", " ".join(terms).removeprefix("+ "))
        return (
            f"{self.names[record.target]} = {f'relu({form})' if record.relu else form} in {record.low}..{record.high}"
        )

    def reason(self, record: Record) -> str:
        leaves, witnesses = (", ".join(map(self.names.__getitem__, part)) for part in (record.leaves, record.witnesses))
        hints = f"({leaves} | {witnesses})" if witnesses else f"({leaves})" if leaves else ""
        return f" by {RULE_NAMES[record.rule]}{hints}" if hints or record.rule != INTERVAL else ""

    def outputs(self) -> Iterator[str]:
        circuit = self._circuit
        for place, (label, literal) in enumerate(zip(circuit.interface.outputs, circuit.outputs.tolist(), strict=True)):
            unless = 0 if circuit.dont_cares is None else int(circuit.dont_cares[place])
            yield f"output {json.dumps(label)} = {self.literal(literal)}" + f" unless {self.literal(unless)}" * (
                unless > 0
            )


def read_draft(text: str) -> Draft:
    """Nothing but the syntax is checked: replaying the log shows whether the records hold."""
    reader = _Reader()
    for number, line in enumerate(text.splitlines(), 1):
        try:
            reader.read(line.strip())
        except KeyError as error:
            raise RelucError(f"unknown name {error}", line=number, text=line) from None
        except (ValueError, TypeError) as error:
            raise RelucError(str(error), line=number, text=line) from None
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self._builder, self._variables = NodeBuilder(), {"0": 0}
        self._records: list[Record] = []
        self._ports = Interface("circuit", (), ())

    def read(self, line: str) -> None:
        builder = self._builder
        if not line or line.startswith("#"):
            return
        if match := re.fullmatch(rf"input ({_NAME})(?: ({_STRING}))?", line):
            if len(builder.ops) > 1 and builder.ops[-1] >= AND:
                raise ValueError("inputs come before gates")
            self._name_node(match[1], builder.input(json.loads(match[2]) if match[2] else match[1]))
        elif match := re.fullmatch(r"ports (\{.*)", line):
            values = {key: _FROM_JSON.get(key, str)(value) for key, value in json.loads(match[1]).items()}
            self._ports = replace(self._ports, **values)
        elif match := re.fullmatch(rf"output ({_STRING}) = (\S+)(?: unless (\S+))?", line):
            builder.output(json.loads(match[1]), self._literal(match[2]), self._literal(match[3] or "0"))
        elif match := re.fullmatch(rf"net ({_STRING}) = (\S+)", line):
            builder.nets[json.loads(match[1])] = self._literal(match[2])
        elif match := re.fullmatch(rf"({_NAME}) = (.+) in (-?\d+)\.\.(-?\d+)(?: by (\w+)(?:\((.*)\))?)?", line):
            self._record(*match.groups(""))
        elif match := re.fullmatch(rf"({_NAME}) = (and|xor|mux)\((.*)\)", line):
            op = next(op for op, name in _GATES.items() if name == match[2])
            self._name_node(match[1], builder.node(op, [self._literal(word) for word in _listed(match[3])]))
        elif match := re.fullmatch(rf"({_NAME}) = (\w+)\((.*)\) ->(.*?)(?: origin (\d+))?(?: table ([01 ]+))?", line):
            self._cell(*match.groups(""))
        else:
            raise ValueError("expected an input, ports, a gate, a cell, a record, an output or a net")

    def _name_node(self, name: str, literal: int) -> None:
        if self._records or name in self._variables:
            raise ValueError(f'"{name}" is named twice' if name in self._variables else "gates come before records")
        self._variables[name] = literal >> 1

    def _literal(self, word: str) -> int:
        literal = 1 if word == "1" else 2 * self._variables[word.removeprefix("!")] + word.startswith("!")
        if literal >> 1 >= len(self._builder.ops):
            raise ValueError(f'"{word}" is no node of the circuit')
        return literal

    def _cell(self, name: str, kind: str, operands: str, bits: str, origin: str, rows: str) -> None:
        builder, words = self._builder, [list(map(self._literal, _listed(word))) for word in operands.split("|")]
        table = np.array([list(map(int, row)) for row in rows.split()], np.uint8) if rows else None
        literal = builder.node(CELL, [bit for word in words for bit in word])
        builder.cells[literal >> 1] = Cell(
            CellKind(kind), tuple(map(len, words)), len(_listed(bits)), table, int(origin or -1)
        )
        self._name_node(name, literal)
        for bit in _listed(bits):
            self._name_node(bit, builder.node(BIT, [literal]))

    def _record(self, name: str, form: str, low: str, high: str, rule: str, hints: str) -> None:
        relu = re.fullmatch(r"relu\((.*)\)", form)
        form, terms, bias = relu[1] if relu else form, [], 0
        if _TERM.sub("", form):
            raise ValueError(f'"{form}" is no affine form')
        for sign, weight, read, constant in _TERM.findall(form):
            if read:
                terms.append((self._variables[read], int(sign + (weight or "1"))))
            else:
                bias += int(sign + constant)
        leaves, _, witnesses = hints.partition("|")
        named = ([self._variables[word] for word in _listed(part)] for part in (leaves, witnesses))
        target = self._variables.setdefault(name, len(self._variables))
        number = {known: number for number, known in enumerate(RULE_NAMES)}[rule or "interval"]
        self._records.append(Record(target, number, bool(relu), int(low), int(high), bias, terms, *named))

    def finish(self) -> Draft:
        circuit, _ = self._builder.unordered()
        labels = circuit.interface
        interface = replace(self._ports, inputs=labels.inputs, outputs=labels.outputs)
        editor = DraftEditor(Draft.of(replace(circuit, interface=interface)))
        for record in self._records:
            editor.append(record)
        return editor.finish()


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()
