"""Building a Circuit node by node, on plain integers and with no checks: what readers and passes use."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import AND, BIT, CELL, CONSTANT, INPUT, MAX_NODES, MUX, XOR, Cell, CellKind, Circuit
from reluc.ir.errors import LimitError, RelucError
from reluc.ir.interface import Interface, signed_names
from reluc.ir.logic import FALSE, TRUE, Word


class NodeBuilder:
    """Gates on literals: integers where 0 is false, 1 is true and `x ^ 1` is NOT x. Constant operands fold away."""

    def __init__(self, name: str = "circuit") -> None:
        self.name = name
        self.line = 0  # the source line given to new nodes
        self.nets: dict[str, int] = {}  # the literals of named nets
        self.signed_ports: set[str] = set()  # as in `Interface`, for ports that are no declared buses
        self._input_signs: dict[str, bool] = {}
        self._output_signs: dict[str, bool] = {}
        self.ops = array("B", [CONSTANT])
        self.starts = array("q", [0, 0])
        self.operands = array("i")
        self.lines = array("i", [0])
        self.cells: dict[int, Cell] = {}
        self._inputs: list[tuple[str, int]] = []
        self._outputs: list[tuple[str, int, int]] = []
        self._input_buses: dict[str, tuple[int, ...]] = {}
        self._output_buses: dict[str, tuple[int, ...]] = {}
        self._registers: dict[int, tuple[str, int | None]] = {}
        self._next_state: dict[int, int] = {}

    def node(self, op: int, operands: Iterable[int] = ()) -> int:
        """Append one node as it is, and return its literal."""
        literal = 2 * len(self.ops)
        if literal > 2 * MAX_NODES:
            raise LimitError(f"the circuit has more than {MAX_NODES:,} gates, which is the limit")
        self.ops.append(op)
        self.operands.extend(operands)
        self.starts.append(len(self.operands))
        self.lines.append(self.line)
        return literal

    def input(self, label: str) -> int:
        literal = self.node(INPUT)
        self._inputs.append((label, literal))
        return literal

    def input_bus(self, name: str, indices: int | Sequence[int], signed: bool = False) -> list[int]:
        """A bus of this width, or with these indices from the least significant bit up."""
        first = len(self._inputs)
        bits = [self.input(f"{name}[{i}]") for i in (range(indices) if isinstance(indices, int) else indices)]
        self._input_signs[name] = signed
        self._input_buses[name] = tuple(range(first, len(self._inputs)))
        return bits

    def output(self, label: str, literal: int, dont_care: int = FALSE) -> None:
        """Either value of the output is right wherever `dont_care` is 1."""
        self._outputs.append((label, literal, dont_care))

    def output_bus(
        self, name: str, bits: Word, indices: Sequence[int] = (), dont_cares: Word = (), signed: bool = False
    ) -> None:
        self._output_signs[name] = signed
        self._output_buses[name] = tuple(range(len(self._outputs), len(self._outputs) + len(bits)))
        for index, bit, dont_care in zip(
            indices or range(len(bits)), bits, dont_cares or [FALSE] * len(bits), strict=True
        ):
            self.output(f"{name}[{index}]", bit, dont_care)

    def register(self, label: str, reset: int | None = None) -> int:
        """The present value of a flip-flop. Give its next one with `clock`."""
        literal = self.node(INPUT)
        self._registers[literal] = (label, reset)
        return literal

    def clock(self, register: int, next_value: int) -> None:
        self._next_state[register] = next_value

    def and_(self, *literals: int) -> int:
        if len(literals) < 2 or min(literals) <= TRUE:
            if FALSE in literals:
                return FALSE
            literals = tuple(literal for literal in literals if literal != TRUE)
            if len(literals) < 2:
                return literals[0] if literals else TRUE
        return self.node(AND, literals)

    def or_(self, *literals: int) -> int:
        return self.and_(*[literal ^ 1 for literal in literals]) ^ 1

    def xor(self, *literals: int) -> int:
        if len(literals) > 1 and min(literals) > TRUE:
            return self.node(XOR, literals)
        varying = [literal for literal in literals if literal > TRUE]
        return (self.node(XOR, varying) if len(varying) > 1 else sum(varying)) ^ (literals.count(TRUE) & 1)

    def mux(self, select: int, if_one: int, if_zero: int) -> int:
        if select <= TRUE or if_one == if_zero:
            return if_zero if select == FALSE else if_one
        if if_zero <= TRUE:
            return self.and_(select, if_one ^ if_zero) ^ if_zero
        if if_one <= TRUE:
            return self.and_(select ^ 1, if_zero ^ if_one) ^ if_one
        return self.node(MUX, (select, if_one, if_zero))

    def cell(self, kind: CellKind, words: Sequence[Word], width: int, table: Array | None = None) -> list[int]:
        """A word-level cell, which stays whole until a pass lowers it. `CellKind` gives the words of each kind."""
        literal = self.node(CELL, (bit for word in words for bit in word))
        self.cells[literal >> 1] = Cell(kind, tuple(map(len, words)), width, table)
        return [self.node(BIT, (literal,)) for _ in range(width)]

    def table(self, index: Word, table: Array) -> list[int]:
        """Look up `table[output, index]`, where the first literal is the lowest bit of the index."""
        return self.cell(CellKind.TABLE, [index], len(table), np.ascontiguousarray(table, np.uint8))

    def finish(self) -> Circuit:
        circuit, sources = self.unordered()
        return circuit.reordered(np.concatenate([sources, np.flatnonzero(circuit.ops > INPUT)]))

    def unordered(self) -> tuple[Circuit, Array]:
        """The nodes as they were made, and those that must come first: the constant, the inputs, the state."""
        for literal, (label, _) in self._registers.items():
            if literal not in self._next_state:
                raise RelucError(f'flip-flop "{label}" has no next value')
        inputs = self._inputs + [(label, literal) for literal, (label, _) in self._registers.items()]
        outputs = self._outputs + [
            (f"next({label})", self._next_state[literal], FALSE) for literal, (label, _) in self._registers.items()
        ]
        dont_cares = np.array([dont_care for _, _, dont_care in outputs], np.int32)
        input_signs = dict.fromkeys((label for label, _ in self._inputs), False) | self._input_signs
        output_signs = dict.fromkeys((label for label, _, _ in self._outputs), False) | self._output_signs
        circuit = Circuit(
            Interface(
                self.name,
                tuple(label for label, _ in inputs),
                tuple(label for label, _, _ in outputs),
                dict(self._input_buses),
                dict(self._output_buses),
                tuple(reset for _, reset in self._registers.values()),
                signed_names(input_signs, output_signs) | self.signed_ports,
            ),
            np.array(self.ops),
            np.array(self.starts),
            np.array(self.operands),
            np.array([literal for _, literal, _ in outputs], np.int32),
            np.array(self.lines),
            dict(self.cells),
            dont_cares if dont_cares.any() else None,
            list(self.nets),
            np.fromiter(self.nets.values(), np.int32, len(self.nets)),
        )
        return circuit, np.array([0, *(literal >> 1 for _, literal in inputs)], np.int64)
