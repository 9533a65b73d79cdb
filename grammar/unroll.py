"""Several clock cycles of a sequential circuit, as one combinational circuit."""

from dataclasses import replace

from reluc.ir.arrays import Array
from reluc.ir.cells import copy_nodes
from reluc.ir.circuit import MAX_NODES, Circuit, moved
from reluc.ir.errors import LimitError, RelucError
from reluc.ir.folding import FoldingBuilder
from reluc.ir.interface import Buses
from reluc.ir.logic import FALSE

MAX_CYCLES = 1_000_000


def unroll(circuit: Circuit, cycles: int) -> Circuit:
    """The ports of each cycle in turn, from the reset state, where port or net `a` of cycle t is called `a@t`.

    No value is guessed for a flip-flop `q` whose reset is unknown: it becomes the input `q@0`, after all others.
    """
    interface = circuit.interface
    if not 1 <= cycles <= MAX_CYCLES:
        raise RelucError(f"the number of cycles to unroll must be from 1 to {MAX_CYCLES:,}, not {cycles:,}")
    if cycles > (most := MAX_NODES // (circuit.nodes + len(circuit.net_names) + len(interface.outputs))):
        raise LimitError(f"{cycles:,} cycles exceed the limit of {MAX_NODES:,} gates and nets; at most {most:,} fit")
    input_count, output_count = (
        len(labels) - len(interface.resets) for labels in (interface.inputs, interface.outputs)
    )

    builder = FoldingBuilder(interface.name)
    inputs = [[builder.input(_at(label, cycle)) for label in interface.inputs[:input_count]] for cycle in range(cycles)]
    state = [
        builder.input(_at(label, 0)) if reset is None else reset
        for label, reset in zip(interface.inputs[input_count:], interface.resets, strict=True)
    ]
    for cycle in range(cycles):
        image = copy_nodes(builder, circuit, inputs[cycle] + state)
        results = _copied(image, circuit.outputs)
        dont_cares = [FALSE] * len(results) if circuit.dont_cares is None else _copied(image, circuit.dont_cares)
        for label, result, dont_care in zip(interface.outputs[:output_count], results, dont_cares, strict=False):
            builder.output(_at(label, cycle), result, dont_care)
        names = (_at(name, cycle) for name in circuit.net_names)
        builder.nets.update(zip(names, _copied(image, circuit.net_literals), strict=True))
        state = results[output_count:]
    unrolled = builder.finish()
    ports = replace(
        unrolled.interface,
        declared_input_buses=_repeated(interface.declared_input_buses, input_count, cycles),
        declared_output_buses=_repeated(interface.declared_output_buses, output_count, cycles),
        signed_ports=frozenset(f"{name}@{cycle}" for name in interface.signed_ports for cycle in range(cycles)),
    )
    return replace(unrolled, interface=ports, reader=circuit.reader)


def _at(label: str, cycle: int) -> str:
    """The cycle goes before an index, so that the bits of a bus stay one."""
    name, bracket, index = label.rpartition("[")
    return f"{name}@{cycle}[{index}" if bracket and label.endswith("]") else f"{label}@{cycle}"


def _copied(image: Array, literals: Array) -> list[int]:
    return moved(literals, image).tolist()


def _repeated(buses: Buses, stride: int, cycles: int) -> Buses:
    return {
        f"{name}@{cycle}": tuple(cycle * stride + position for position in positions)
        for cycle in range(cycles)
        for name, positions in buses.items()
        if all(position < stride for position in positions)
    }
