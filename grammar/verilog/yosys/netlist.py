"""Importing the flat JSON netlist of Yosys: ports, names and flip-flops. A bit is a number, "0", "1", "x" or "z"."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Final

from reluc.grammar.verilog.design import Design, natural_order
from reluc.grammar.verilog.program import Program
from reluc.grammar.verilog.scope import bus_indices, label_of
from reluc.grammar.verilog.syntax import Walk, walk
from reluc.grammar.verilog.yosys.cells import Bit, Cell, CellImporter
from reluc.grammar.verilog.yosys.child import REGISTER
from reluc.ir.circuit import Circuit
from reluc.ir.logic import FALSE, TRUE

DESIGN_FILE: Final = "reluc-design.v"  # what Yosys calls the program

_PLACE = re.compile(rf"{re.escape(DESIGN_FILE)}:(\d+)")
_FLIP_FLOP = re.compile(r"\$(?:dff|adff|aldff|dffsr)|\$_(?:DFF|DFFSR)_([NP]+[01]?)_")
_LATCH = re.compile(r"\$(?:a?dlatch|dlatchsr|sr|_DLATCH\w+|_SR_\w+)")


def line_in(text: str) -> int:
    """The innermost line of the program that Yosys cites, or 0."""
    return next((line for line in map(int, reversed(_PLACE.findall(text))) if line), 0)


def latch_cause(label: str) -> str:
    return f'a latch is inferred for "{label}": assign it on every path, or on a clock edge'


def import_netlist(program: Program, module: dict[str, Any]) -> Circuit:
    return _Importer(program, module).run()


def _indices(wire: dict[str, Any]) -> range | None:
    lowest, width = wire.get("offset", 0), len(wire["bits"])
    if width == 1 and lowest == 0 and "single_bit_vector" not in wire["attributes"]:
        return None
    return bus_indices(lowest, lowest + width - 1) if wire.get("upto") else bus_indices(lowest + width - 1, lowest)


class _Importer:
    """Named bits are nets, as in our own route. Others are built when first read, so that constants fold."""

    def __init__(self, program: Program, module: dict[str, Any]) -> None:
        self._design = Design(program)
        self._ports = module["ports"]
        self._wires = {name: wire for name, wire in module["netnames"].items() if not wire["hide_name"]}
        self._top_line = program.modules[program.top].line
        self._cells = [Cell.from_json(cell, self._line(cell)) for cell in module["cells"].values()]
        self._buses = {name: indices for name, wire in self._wires.items() if (indices := _indices(wire))}
        self._literals: dict[Bit, int] = {"0": FALSE, "1": TRUE}
        self._labels: dict[Bit, str] = {}
        self._initial = {
            bit: int(value)
            for wire in module["netnames"].values()
            for bit, value in zip(wire["bits"], reversed(wire["attributes"].get("init", "")), strict=False)
            if value in "01"
        }
        self._drivers = {bit: cell for cell in self._cells for bit in cell.outputs}
        self._started: set[Cell] = set()
        readers = Counter(bit for cell in self._cells for bit in cell.inputs)
        readers.update(bit for wire in self._wires.values() for bit in wire["bits"])
        self._logic = CellImporter(self._design, self._read, self._drivers, readers)

    def _line(self, item: dict[str, Any]) -> int:
        return line_in(item["attributes"].get("src", "")) or self._top_line

    def _label(self, name: str) -> str:
        return (
            name if name in self._buses and name[0] != "\\" else label_of("\\" + name.removeprefix("\\"), self._buses)
        )

    def _bit_labels(self, name: str) -> list[str]:
        label = self._label(name)
        return [f"{label}[{index}]" for index in self._buses[name]] if name in self._buses else [label]

    def run(self) -> Circuit:
        design = self._design
        aliases = self._make_nets()
        for name, port in self._ports.items():
            design.go_to(self._line(self._wires[name]))
            if port["direction"] == "inout":
                raise design.error(f'"{name}" is an inout port, and tri-state logic is not a boolean function', name)
            if port["direction"] == "input":
                self._drive(port["bits"], design.input_port(self._label(name), self._buses.get(name), "signed" in port))
        for cell in self._cells:
            if cell not in self._started and any(bit in self._labels or isinstance(bit, str) for bit in cell.outputs):
                walk(self._build(cell))
        for name, port in self._ports.items():
            design.go_to(self._line(self._wires[name]))
            if port["direction"] == "output":
                design.output_port(
                    self._label(name), self._buses.get(name), walk(self._read(port["bits"])), "signed" in port
                )
        design.nets.update((label, self._literals[bit]) for label, bit in aliases if bit in self._literals)
        return design.finish()

    def _make_nets(self) -> list[tuple[str, Bit]]:
        """One net for each named bit, under its best name. Returns the other names."""
        design = self._design

        def rank(name: str) -> tuple[Any, ...]:
            register = REGISTER in self._wires[name]["attributes"]
            return not register, name not in self._ports, name.count("."), natural_order(name)

        aliases = []
        for name in sorted(self._wires, key=rank):
            bits = self._wires[name]["bits"]
            design.go_to(self._line(self._wires[name]))
            design.check_width(len(bits))
            design.spend(len(bits))
            fresh = {}
            for label, bit in zip(self._bit_labels(name), bits, strict=True):
                if isinstance(bit, str) or bit in self._labels:
                    aliases.append((label, bit))
                else:
                    self._labels[bit] = fresh[bit] = label
            self._literals.update(zip(fresh, design.new_nets(list(fresh.values())), strict=True))
        return aliases

    def _read(self, bits: Iterable[Bit]) -> Walk[list[int]]:
        design, literals, found = self._design, self._literals, []
        line = design.program_line
        for bit in bits:
            if bit not in literals:
                if bit == "z":
                    raise design.error("z is a tri-state value, which is not a boolean function")
                if bit == "x":
                    literals[bit] = design.unknown()
                elif bit in self._drivers and self._drivers[bit] not in self._started:
                    yield self._build(self._drivers[bit])
                    design.go_to(line)
                if bit not in literals:
                    literals[bit] = design.new_nets(1)[0]  # on a loop, or without a driver
            found.append(literals[bit])
        return found

    def _drive(self, bits: Sequence[Bit], values: Sequence[int]) -> None:
        for bit, value in zip(bits, values, strict=False):  # high bits that nothing reads have no value
            if isinstance(bit, str):
                raise self._design.error("a net has two drivers: this one, and a constant")
            if bit in self._literals:
                self._design.drive(self._literals[bit], value)
            else:
                self._literals[bit] = value

    def _build(self, cell: Cell) -> Walk[None]:
        design = self._design
        self._started.add(cell)
        design.go_to(cell.line)
        design.spend(len(cell.outputs))
        if _LATCH.fullmatch(cell.type):
            label = self._labels.get(cell["Q"][0], "a signal")
            raise design.error(latch_cause(label), label.rpartition(".")[2].partition("[")[0])
        if found := _FLIP_FLOP.fullmatch(cell.type):
            values = yield self._flip_flops(cell, found[1])
        else:
            values = yield self._logic.build(cell)
        self._drive(cell.outputs, values)

    def _flip_flops(self, cell: Cell, letters: str | None) -> Walk[list[int]]:
        """An asynchronous set or reset acts at once on the output, and on the next state too."""
        design, width = self._design, len(cell["Q"])

        def active(port: str, position: int) -> Walk[list[int]]:
            high = letters[position] == "P" if letters else cell.number(f"{port}_POLARITY")
            bits = [bit ^ (not high) for bit in (yield self._read(cell[port]))]
            return bits * (width // len(bits))

        forced: list[tuple[list[int], list[int]]] = []  # when, and to what; a later one wins
        if "ARST" in cell.ports:
            forced.append(((yield active("ARST", 0)), (yield self._read(cell.parameters["ARST_VALUE"][::-1]))))
        elif "ALOAD" in cell.ports:
            forced.append(((yield active("ALOAD", 0)), (yield self._read(cell["AD"]))))
        elif "SET" in cell.ports or "S" in cell.ports:
            forced.append(((yield active("S" if letters else "SET", 1)), [TRUE] * width))
            forced.append(((yield active("R" if letters else "CLR", 2)), [FALSE] * width))
        elif letters and "R" in cell.ports:
            forced.append(((yield active("R", 1)), [int(letters[2])]))
        clocks = yield active("C" if letters else "CLK", 0)
        data = yield self._read(cell["D"])

        def after_forcing(offset: int, value: int) -> int:
            for conditions, values in forced:
                value = design.mux(conditions[offset], values[offset], value)
            return value

        outputs = []
        for offset, bit in enumerate(cell["Q"]):
            reset = self._initial.get(bit)
            if reset is None and len(forced) == 1 and forced[0][1][offset] <= TRUE:
                reset = forced[0][1][offset]
            label = self._labels.get(bit, f"state#{bit}")
            state = design.flip_flop(label, clocks[offset], after_forcing(offset, data[offset]), reset)
            outputs.append(after_forcing(offset, state))
        return outputs
