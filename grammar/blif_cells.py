"""The cells that a BLIF file uses without defining them: Yosys's own, and those of a library."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from reluc.grammar.options import ReadOptions
from reluc.grammar.yosys_gates import FlipFlop, Gate, yosys_gate
from reluc.ir.node_builder import NodeBuilder

# The literal on each output pin; and each clock pin, with whether its falling edge counts.
type Built = tuple[list[int], list[tuple[str, bool]]]
type Cells = Mapping[str, OutsideCell]


class OutsideCell(NamedTuple):
    inputs: Sequence[str]
    outputs: Sequence[str]
    build: Callable[[NodeBuilder, Mapping[str, int], str], Built]  # given the input pins, and a label for its state
    has_state: bool = False


def cells_named(names: Sequence[str], options: ReadOptions) -> Cells:
    """Those of the cells that have a definition."""
    cells = {}
    for name in names:
        match yosys_gate(name):
            case Gate() as gate:
                cells[name] = OutsideCell(tuple(gate.pins), ("Y",), partial(_gate, gate))
            case FlipFlop() as flip_flop:
                cells[name] = OutsideCell(flip_flop.pins, ("Q",), partial(_flip_flop, flip_flop), has_state=True)
    return cells


def _gate(gate: Gate, builder: NodeBuilder, pins: Mapping[str, int], _label: str) -> Built:
    return [gate.function(builder, *(pins[pin] for pin in gate.pins))], []


def _flip_flop(flip_flop: FlipFlop, builder: NodeBuilder, pins: Mapping[str, int], label: str) -> Built:
    state = builder.register(label, flip_flop.reset)
    output, next_value = flip_flop.step(builder, pins, state)
    builder.clock(state, next_value)
    return [output], [("C", flip_flop.letters["C"] == "N")] if "C" in pins else []
