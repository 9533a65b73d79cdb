"""The cells that a BLIF file uses without defining them: Yosys's own, and those of a library."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from reluc.grammar.netlist import Netlist
from reluc.grammar.options import ReadOptions
from reluc.grammar.verilog.liberty import LibertyCell, Library, build
from reluc.grammar.yosys_gates import FlipFlop, Gate, yosys_gate
from reluc.ir.logic import FALSE, TRUE

_ABC_CONSTANTS = {"_const0_": FALSE, "_const1_": TRUE}  # which it adds to a library that has none

# The literal on each output pin; and each clock pin, with whether its falling edge counts.
type Built = tuple[list[int], list[tuple[str, bool]]]
type Cells = Mapping[str, OutsideCell]


class OutsideCell(NamedTuple):
    inputs: Sequence[str]
    outputs: Sequence[str]
    build: Callable[[Netlist, Mapping[str, int], str], Built]  # given the input pins, and a label for its state
    state_pin: str | None = None  # of a flip-flop: the output that shows its state, or "" if none does


def cells_named(names: Sequence[str], options: ReadOptions) -> Cells:
    """Those of the cells that have a definition."""
    cells = {}
    library = Library(options.liberty) if names and options.liberty else None
    for name in names:
        match yosys_gate(name):
            case Gate() as gate:
                cells[name] = OutsideCell(tuple(gate.pins), ("Y",), partial(_gate, gate))
            case FlipFlop() as flip_flop:
                cells[name] = OutsideCell(flip_flop.pins, ("Q",), partial(_flip_flop, flip_flop), state_pin="Q")
            case None if library and name in library:
                cells[name] = _library_cell(library.cell(name))
            case None if name in _ABC_CONSTANTS:
                cells[name] = OutsideCell((), ("z",), partial(_constant, _ABC_CONSTANTS[name]))
    return cells


def _constant(value: int, *_: object) -> Built:
    return [value], []


def _gate(gate: Gate, builder: Netlist, pins: Mapping[str, int], _label: str) -> Built:
    return [gate.function(builder, *(pins[pin] for pin in gate.pins))], []


def _flip_flop(flip_flop: FlipFlop, builder: Netlist, pins: Mapping[str, int], label: str) -> Built:
    state = builder.register(label, flip_flop.reset)
    output, next_value = flip_flop.step(builder, pins, state)
    builder.clock(state, next_value)
    return [output], [("C", flip_flop.letters["C"] == "N")] if "C" in pins else []


def _library_cell(cell: LibertyCell) -> OutsideCell:
    outputs = cell.outputs
    supplies = [name for group in cell.groups if group.kind == "pg_pin" for name in group.names]
    flip_flop = next((group for group in cell.groups if group.kind == "ff" and len(group.names) == 2), None)
    floats = any("three_state" in group.attributes for group in cell.groups)

    def built(netlist: Netlist, pins: Mapping[str, int], label: str) -> Built:
        if floats or (cell.is_sequential and not flip_flop):
            kind = (
                "tri-state, which is not a boolean function" if floats else "a latch, not an edge-triggered flip-flop"
            )
            raise netlist.error(f'cell "{cell.name}" is {kind}', cell.name)
        pins, clocks = dict(pins), []
        try:
            if flip_flop:
                clocks.append(_library_flip_flop(cell, flip_flop.names, flip_flop.attributes, netlist, pins, label))
            return [build(function, netlist, pins) for function in outputs.values()], clocks
        except KeyError as error:
            raise cell.source.error(f'cell "{cell.name}" needs {error}, and does not define it', cell.line) from None

    state_pin = next((pin for pin in outputs if outputs[pin] == flip_flop.names[0]), "") if flip_flop else None
    return OutsideCell([*cell.inputs, *supplies], list(outputs), built, state_pin)


def _library_flip_flop(
    cell: LibertyCell,
    names: Sequence[str],
    given: Mapping[str, str],
    netlist: Netlist,
    pins: dict[str, int],
    label: str,
) -> tuple[str, bool]:
    """Add the state and its inverse to `pins` under their `names`, and return the clock."""

    def value(attribute: str) -> int:
        return build(cell.function(given[attribute]), netlist, pins) if attribute in given else FALSE

    def forced(otherwise: int, on_preset: int, on_both: str) -> int:
        both = {"H": TRUE, "L": FALSE}.get(given.get(on_both, ""), otherwise)
        return netlist.mux(clear, netlist.mux(preset, both, on_preset ^ 1), netlist.mux(preset, on_preset, otherwise))

    clear, preset, edge = value("clear"), value("preset"), value("clocked_on")
    clock = next((pin for pin in cell.inputs if pins[pin] >> 1 == edge >> 1), None)
    if clock is None or "next_state" not in given:
        raise netlist.error(f'cell "{cell.name}" is no flip-flop on one edge of one pin', cell.name)
    state = netlist.register(label, int("preset" in given) if ("clear" in given) != ("preset" in given) else None)
    pins[names[0]] = forced(state, TRUE, "clear_preset_var1")
    pins[names[1]] = forced(state ^ 1, FALSE, "clear_preset_var2")
    netlist.clock(state, forced(value("next_state"), TRUE, "clear_preset_var1"))
    return clock, edge != pins[clock]
