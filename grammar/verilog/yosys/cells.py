"""Yosys's combinational cells, as our operators. Their meanings are those of its techlibs/common/simlib.v."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from reluc.grammar.verilog import operators
from reluc.grammar.verilog.design import Design
from reluc.grammar.verilog.operators import extend
from reluc.grammar.verilog.syntax import Walk
from reluc.grammar.verilog.terms import Term, leaf, reduction, value_of
from reluc.ir.arrays import Array
from reluc.ir.circuit import CellKind
from reluc.ir.logic import FALSE, TRUE, Word

Bit = int | str

MAX_TABLE_BITS: Final = 1 << 27
_LONGEST_CASE_INDEX = 16  # of a case statement that becomes a table
_SPARSEST_SELECT = 4  # choices of a select cell, for each arm of the case statement

_X = 2  # in a table, beside 0 and 1


def _by_type(pairs: str) -> dict[str, str]:
    words = pairs.split()
    return dict(zip(words[::2], words[1::2], strict=True))


_SUMS = _by_type("$add + $sub - $neg u-")
_SHIFTS = _by_type("$shl << $sshl <<< $shr >> $sshr >>> $pow **")
_ARITHMETIC = _by_type("$not u~ $and & $or | $xor ^ $xnor ~^ $mul * $div / $mod % $_NOT_ u~ $_AND_ & $_OR_ | $_XOR_ ^")
_COMPARISONS = _by_type("$eq == $ne != $eqx === $nex !== $lt < $le <= $gt > $ge >=")
_REDUCTIONS = _by_type("$reduce_and & $reduce_or | $reduce_bool | $reduce_xor ^ $reduce_xnor ~^ $logic_not !")


@dataclass(eq=False, slots=True)
class Cell:
    type: str
    line: int
    parameters: Mapping[str, str]
    ports: Mapping[str, list[Bit]]
    inputs: list[Bit]
    outputs: list[Bit]

    @staticmethod
    def from_json(cell: dict[str, Any], line: int) -> Cell:
        ports, directions = cell["connections"], cell.get("port_directions", {})
        inputs, outputs = (
            [bit for port, bits in ports.items() if directions.get(port, "output") == side for bit in bits]
            for side in ("input", "output")
        )
        return Cell(cell["type"], line, cell["parameters"], ports, inputs, outputs)

    def __getitem__(self, port: str) -> list[Bit]:
        return self.ports[port]

    def number(self, parameter: str) -> int:
        return int(self.parameters.get(parameter) or "0", 2)


class CellImporter:
    def __init__(
        self,
        design: Design,
        read: Callable[[Iterable[Bit]], Walk[list[int]]],
        drivers: Mapping[Bit, Cell],
        readers: Mapping[Bit, int],
    ) -> None:
        """`readers` counts the cell inputs and names that each bit has."""
        self._design, self._read, self._drivers, self._readers = design, read, drivers, readers

    def build(self, cell: Cell) -> Walk[list[int]]:
        """The literals of the cell's outputs, perhaps without high ones that nothing reads."""
        design, kind, width = self._design, cell.type, len(cell.outputs)
        if kind in _SUMS or kind in _SHIFTS or kind in _ARITHMETIC:
            while width > 1 and cell.outputs[width - 1] not in self._readers:
                width -= 1
            term = yield self._term(cell, width)
            return (yield value_of(design, term, term.width, term.signed, width))
        if kind == "$pmux":
            return (yield self._case(cell))
        if kind == "$mem_v2":
            return (yield self._rom(cell))
        if kind in ("$tribuf", "$_TBUF_"):
            raise design.error("tri-state logic is not a boolean function")
        a, b = (yield self._read(cell.ports.get("A", ()))), (yield self._read(cell.ports.get("B", ())))
        a_signed, b_signed = bool(cell.number("A_SIGNED")), bool(cell.number("B_SIGNED"))
        if kind in ("$pos", "$buf", "$_BUF_"):
            return extend(a, width, a_signed)
        if kind in ("$mux", "$_MUX_"):
            return operators.choose(design, (yield self._read(cell["S"]))[0], b, a)
        if kind == "$shiftx":
            return operators.window(design, a, 0, b, b_signed, width)
        if kind == "$shift":
            return operators.window(design, extend(a, max(len(a), width), a_signed), 0, b, b_signed, width, FALSE)
        if kind in _COMPARISONS:
            signed = a_signed and b_signed
            a, b = (extend(word, max(len(a), len(b)), signed) for word in (a, b))
            return extend([operators.compare(design, _COMPARISONS[kind], a, b, signed)], width)
        if kind in _REDUCTIONS:
            return extend([reduction(design, _REDUCTIONS[kind], a)], width)
        if kind in ("$logic_and", "$logic_or"):
            gate = design.and_ if kind == "$logic_and" else design.or_
            return extend([gate(design.or_(*a), design.or_(*b))], width)
        raise design.error(f'Yosys makes a cell of the type "{kind}" here, which has no boolean function')

    def _term(self, cell: Cell, wanted: int) -> Walk[Term]:
        ports = [port for port in "AB" if port in cell.ports]
        signs = [bool(cell.number(f"{port}_SIGNED")) for port in ports]
        sized = 1 if cell.type in _SHIFTS else len(ports)
        signed = all(signs[:sized])
        width = max(len(cell["Y"]), *(len(cell[port]) for port in ports[:sized]))
        operands = []
        for position, port in enumerate(ports):
            if cell.type in _SUMS and (inner := self._inner_sum(cell[port], wanted)):
                operands.append((yield self._term(inner, wanted)))
            elif position < sized:
                operands.append(leaf(extend((yield self._read(cell[port])), width, signed)))
            else:
                operands.append(leaf((yield self._read(cell[port])), signs[position]))
        return Term(_SUMS.get(cell.type) or _SHIFTS.get(cell.type) or _ARITHMETIC[cell.type], width, signed, operands)

    def _inner_sum(self, bits: list[Bit], wanted: int) -> Cell | None:
        """A sum that only this operand reads, and that does not wrap within the bits wanted."""
        inner = self._drivers.get(bits[0]) if bits else None
        if inner and inner.type in _SUMS and inner.outputs == bits and len(bits) >= wanted:
            return inner if all(self._readers[bit] == 1 for bit in bits) else None
        return None

    def _case(self, cell: Cell) -> Walk[list[int]]:
        """At most one select of a $pmux is 1. Where they all decode one word, it is a table or a select cell."""
        design, width = self._design, len(cell.outputs)
        default = yield self._read(cell["A"])
        data = yield self._read(cell["B"])
        arms = [data[first : first + width] for first in range(0, len(data), width)]
        if decoded := self._decode(cell["S"]):
            word, arm_at = decoded
            index = yield self._read(word)
            if all(bit <= TRUE or bit == design.unknown_literal for bit in (*default, *data)):
                rows = np.minimum([*arms, default], _X).astype(np.uint8)
                if len(arm_at) * width <= MAX_TABLE_BITS:
                    return self._table(index, rows[arm_at])
            elif len(arm_at) <= _SPARSEST_SELECT * len(arms):
                return design.cell(CellKind.SELECT, [index, *([*arms, default][arm] for arm in arm_at.tolist())], width)
        selects = yield self._read(cell["S"])
        design.spend(len(data))
        any_arm = design.or_(*selects)
        return [
            design.mux(
                any_arm, design.or_(*map(design.and_, selects, data[offset::width], strict=True)), default[offset]
            )
            for offset in range(width)
        ]

    def _decode(self, selects: Sequence[Bit]) -> tuple[list[Bit], Array] | None:
        """The word that every select compares with constants, and the arm for each value of it: -1 for none."""
        word: list[Bit] | None = None
        arms: dict[int, int] = {}
        for arm, select in enumerate(selects):
            driver = self._drivers.get(select)
            for match in driver["A"] if driver and driver.type == "$reduce_or" else [select]:
                test = self._drivers.get(match)
                if not test or test.type not in ("$eq", "$logic_not") or test.outputs != [match]:
                    return None
                constant = test.ports.get("B") or ["0"] * len(test["A"])
                word = word or test["A"]
                if test["A"] != word or len(constant) != len(word) or not set(constant) <= {"0", "1"}:
                    return None
                arms[int("".join(map(str, reversed(constant))), 2)] = arm
        while word and word[-1] == "0":  # an unsized label widens the word to 32 bits
            word = word[:-1]
        if not word or len(word) > _LONGEST_CASE_INDEX:
            return None
        return word, np.array([arms.get(value, -1) for value in range(1 << len(word))])

    def _rom(self, cell: Cell) -> Walk[list[int]]:
        design = self._design
        size, width, address_width = map(cell.number, ("SIZE", "WIDTH", "ABITS"))
        if size * width > MAX_TABLE_BITS:
            raise design.limit_error(f"this memory holds more than {MAX_TABLE_BITS:,} bits")
        digits = np.frombuffer(cell.parameters["INIT"].encode(), np.uint8)[::-1] - ord("0")
        rows = np.minimum(digits, _X).reshape(size, width)
        if (rows == _X).all():
            name = cell.parameters["MEMID"].removeprefix("\\")
            raise design.error(f'the memory "{name}" is read, but never written or given initial values', name)
        if 0 < (offset := cell.number("OFFSET")) <= size:
            rows, offset = np.concatenate([np.full((offset, width), _X, np.uint8), rows]), 0
        used = min(address_width, (len(rows) - 1).bit_length())
        rows = np.concatenate([rows, np.full((1 << used, width), _X, np.uint8)])[: 1 << used]
        addresses = yield self._read(cell["RD_ADDR"])
        outputs = []
        for port in range(cell.number("RD_PORTS")):
            address = addresses[port * address_width : (port + 1) * address_width]
            if offset:
                address = operators.add(design, [address], address_width, -offset)
            inside = design.or_(*address[used:]) ^ 1
            outputs += operators.unknown_unless(design, inside, self._table(address[:used], rows))
        return outputs

    def _table(self, index: Word, rows: Array) -> list[int]:
        """Look up `rows[index]`, whose entries are 0, 1 or x."""
        design = self._design
        picks = [bit if bit <= TRUE else slice(None) for bit in reversed(index)]
        rows = rows.reshape(*[2] * len(index), -1)[tuple(picks)].reshape(-1, rows.shape[1])
        index = [bit for bit in index if bit > TRUE]

        def look_up(columns: Array) -> list[int]:
            return design.table(index, columns) if index else columns[:, 0].astype(int).tolist()

        values = look_up((rows == TRUE).T)
        if not (rows == _X).any():
            return values
        patterns, pattern_of = np.unique((rows == _X).T, axis=0, return_inverse=True)
        masks = look_up(patterns)
        return [design.mux(masks[at], design.unknown(), value) for at, value in zip(pattern_of, values, strict=True)]
