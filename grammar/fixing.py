"""Tying inputs of a circuit to constants."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from reluc.grammar.port_values import port_pattern, spread
from reluc.ir.cells import copy_nodes
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError, suggestion
from reluc.ir.folding import FoldingBuilder, constant_word
from reluc.ir.interface import Buses, Interface, signed_names

_CYCLE = re.compile(r"@\d+(?=(?:\[-?\d+\])?$)")


def without_cycle(name: str) -> str:
    """t[0] for t@2[0], as unrolling names it."""
    return _CYCLE.sub("", name)


def fix_inputs(circuit: Circuit, values: Mapping[str, Any]) -> Circuit:
    """The circuit without the named ports or bits, whose values are folded into its logic.

    In an unrolled circuit a name without a cycle stands for every cycle. The next value of a flip-flop that is fixed
    becomes an ordinary output.
    """
    interface = circuit.interface
    fixed = _fixed_bits(interface, values)
    builder = FoldingBuilder()
    inputs = [fixed[at] if at in fixed else builder.input(label) for at, label in enumerate(interface.inputs)]
    image = copy_nodes(builder, circuit, inputs)
    new, _ = builder.unordered()
    circuit = circuit.rebuilt(image, new.ops, new.starts, new.operands, new.lines, new.cells)

    first_state = len(interface.inputs) - len(interface.resets)
    shift = len(interface.outputs) - len(interface.inputs)  # from a flip-flop's input to its output
    state = [at for at in range(first_state, len(inputs)) if at not in fixed]
    next_state = {at + shift for at in state}
    order = sorted(range(len(interface.outputs)), key=next_state.__contains__)
    input_buses = _remaining(interface.declared_input_buses, [at for at in range(len(inputs)) if at not in fixed])
    input_signs = {  # a bus without its top bit has no sign
        name: interface.is_signed(name, "input") and bus[-1] not in fixed
        for name, bus in interface.input_ports.items()
        if bus
    }
    ports = replace(
        interface,
        inputs=new.interface.inputs,
        outputs=tuple(interface.outputs[at] for at in order),
        declared_input_buses=input_buses,
        declared_output_buses=_remaining(interface.declared_output_buses, order),
        resets=tuple(interface.resets[at - first_state] for at in state),
        signed_ports=signed_names(
            input_signs, {name: interface.is_signed(name, "output") for name in interface.output_ports}
        ),
    )
    dont_cares = None if circuit.dont_cares is None else circuit.dont_cares[order]
    return replace(circuit, interface=ports, outputs=circuit.outputs[order], dont_cares=dont_cares)


def _fixed_bits(interface: Interface, values: Mapping[str, Any]) -> dict[int, int]:
    """The constant at each position. One cycle overrides every cycle, and then a bit overrides its bus."""
    names = {label: (at,) for at, label in enumerate(interface.inputs)} | dict(interface.input_ports)
    every_cycle: dict[str, list[tuple[int, ...]]] = {}
    for name, places in names.items():
        if (timeless := without_cycle(name)) not in names:
            every_cycle.setdefault(timeless, []).append(places)
    known = {*names, *every_cycle}
    values = dict(part for item in values.items() for part in spread(*item, known))
    for name in values:
        if name not in known:
            hint = suggestion(name, sorted(known)) or f"; the inputs are {', '.join(interface.input_ports):.200}"
            raise RelucError(f'there is no input "{name}" to set{hint}')
    fixed: dict[int, int] = {}
    for name in sorted(values, key=lambda name: (name in names, name.count("["))):
        for places in every_cycle.get(name) or [names[name]]:
            pattern = port_pattern(
                name,
                values[name],
                len(places),
                interface.is_signed(name, "input") or interface.is_signed(f"{name}@0", "input"),
            )
            fixed.update(zip(places, constant_word(pattern, len(places)), strict=True))
    return fixed


def _remaining(buses: Buses, kept: Sequence[int]) -> Buses:
    """The buses once only these positions are left, in this order. One with a hole in it falls apart into bits."""
    moved = {old: new for new, old in enumerate(kept)}
    remaining = {}
    for name, bus in buses.items():
        left = [offset for offset, at in enumerate(bus) if at in moved]
        if left and left[-1] - left[0] == len(left) - 1:
            remaining[name] = tuple(moved[bus[offset]] for offset in left)
    return remaining
