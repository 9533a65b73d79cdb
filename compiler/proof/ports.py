"""Pairing the ports of a source with those of a network, bit by bit."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.errors import MismatchError, RelucError
from reluc.ir.interface import Buses, Column, Interface, bit_ports, buses_of, port_values
from reluc.ir.network import Network
from reluc.proof.specification import on_bits
from reluc.proof.verdict import Counterexample, Verdict


class Pairing:
    """For each bit of the network's inputs and outputs, the position of its partner among the source's.

    A column's bits come lowest first. `fault` says how the two sides differ in the numbers that their bits stand for.
    Without `with_outputs`, only the inputs are paired.
    """

    def __init__(
        self, source: Interface, network: Network, with_outputs: bool = True, signs_known: bool = True
    ) -> None:
        self.remarks: list[str] = []
        self.fault: str | None = None
        ours, theirs = self._ours, self._theirs = in_bits(source), in_bits(network.interface)
        self._ports, self._with_outputs = network.interface, with_outputs
        self._signs_known = signs_known and network.meaning.signs_known
        if len(ours.inputs) != len(theirs.inputs) or (with_outputs and len(ours.outputs) != len(theirs.outputs)):
            raise RelucError(
                f"the source has {len(ours.inputs):,} inputs and {len(ours.outputs):,} outputs, "
                f"and the network {len(theirs.inputs):,} and {len(theirs.outputs):,}"
                + ", counted in bits"
                * (source.has_integer_ports or network.interface.has_integer_ports)
            )
        self._by_place = source.has_integer_ports or network.interface.has_integer_ports
        self.inputs, self.outputs = np.arange(len(ours.inputs)), np.arange(len(ours.outputs))
        if ours != theirs:
            self._pair()
        self._compare_columns(network.interface)
        self._require_same_resets()

    def aligned(self, circuit: Circuit) -> Circuit:
        """The source with its bits in the network's order, and under the network's ports."""
        inputs, outputs = self.inputs, self.outputs
        if (inputs != np.arange(len(inputs))).any():
            circuit = circuit.reordered(np.concatenate([[0], 1 + inputs, np.arange(1 + len(inputs), circuit.nodes)]))
        dont_cares = None if circuit.dont_cares is None else circuit.dont_cares[outputs]
        interface = self._theirs
        if not self._with_outputs:
            interface = Interface(interface.name, interface.inputs, self._ours.outputs)
        return replace(circuit, interface=interface, outputs=circuit.outputs[outputs], dont_cares=dont_cares)

    def aligned_network(self, source: Network) -> Network | None:
        """A source that is a network, on bits in the other's order. None if their outputs group bits differently."""
        groups = [_bit_groups(ports) for ports in (source.interface, self._ports)]
        places, bits = {group: at for at, group in enumerate(groups[0])}, self.outputs.tolist()
        outputs = [places.get(tuple(bits[at] for at in group), -1) for group in groups[1] if self._with_outputs]
        if -1 in outputs:
            return None
        source = on_bits(source)
        rows = np.r_[: source.neurons, source.neurons + np.array(outputs if self._with_outputs else bits, np.int64)]
        values = np.r_[np.argsort(self.inputs), source.input_count : source.input_count + source.neurons]
        return Network(source.interface, source.rows.picked(rows, values), source.layers, source.upper)

    def index_codes(self, count: int) -> Array:
        """The source's output bits for each number below `count`. The lowest is first, unless a bus says otherwise."""
        bits, buses = len(self._ours.outputs), list(self._ours.output_ports.values())
        places = np.argsort(buses[0]) if len(buses[0]) == bits else np.arange(bits)
        return (np.arange(count)[:, None] >> places & 1).astype(np.uint8)

    def refusal(self) -> Verdict:
        assert self.fault
        return Verdict("counterexample", counterexample=Counterexample("", {}, self.fault), remarks=tuple(self.remarks))

    def refutation(self, vector: Array, fault: str, output: str | None) -> Verdict:
        found = Counterexample(*self.in_source_terms(vector), fault, output)
        return Verdict("counterexample", counterexample=found, remarks=tuple(self.remarks))

    def output_name(self, output: int) -> str:
        """The source's name for an output of the network, unless that is a column."""
        return self._ports.outputs[output] if self._ports.output_columns else self._ours.outputs[self.outputs[output]]

    def in_source_terms(self, vector: Array) -> tuple[str, dict[str, int]]:
        """The network's input bits as a digit for each of the source's, and as a number for each of its ports."""
        digits, ports = "".join(map(str, vector.astype(int)[np.argsort(self.inputs)].tolist())), self._ours.input_ports
        values = port_values(ports, digits)
        for port, bus in ports.items():
            if bus and self._ours.is_signed(port, "input") and self._theirs.is_signed(port, "input"):
                values[port] -= int(digits[bus[-1]]) << len(bus)
        return digits, values

    def _pair(self) -> None:
        ours, theirs = self._ours, self._theirs
        inputs, outputs = zip(self._labels(ours), self._labels(theirs), strict=True)
        self.inputs = self._paired("input", *inputs)
        if _are_named(*inputs):
            self._compare_buses("input", ours.input_ports, theirs.input_ports, self.inputs)
        if self._with_outputs:
            self.outputs = self._paired("output", *outputs)
            if _are_named(*outputs):
                self._compare_buses("output", ours.output_ports, theirs.output_ports, self.outputs)

    def _labels(self, bits: Interface) -> tuple[Sequence[str], Sequence[str]]:
        """Columns know the places of their bits, and not the indices that the source declares."""
        sides = list(bits.inputs), list(bits.outputs)
        for labels, ports in zip(sides, bit_ports(bits) if self._by_place else ((), ()), strict=True):
            for port, bus in ports:
                for place, at in enumerate(bus):
                    labels[at] = f"{port}[{place}]" if len(bus) > 1 else port
        return sides

    def _compare_columns(self, ports: Interface) -> None:
        sides = ("input", ports.input_ports, ports.input_columns), ("output", ports.output_ports, ports.output_columns)
        for kind, buses, columns in sides:
            for port, bus in buses_of(columns).items():
                signs = [columns[at].signed for at in bus]
                if buses.get(port) != bus or signs != [False] * (len(bus) - 1) + [ports.is_signed(port, kind)]:
                    self.fault = f'the network\'s columns for "{port}" do not make up that port'

    def _paired(self, kind: str, ours: Sequence[str], theirs: Sequence[str]) -> Array:
        order = np.arange(len(ours))
        if ours == theirs:
            return order
        if sorted(ours) == sorted(theirs):
            if not self._by_place:
                self.remarks.append(f"the {kind}s come in different orders, and were paired by name")
            order[sorted(range(len(ours)), key=theirs.__getitem__)] = sorted(range(len(ours)), key=ours.__getitem__)
            return order
        known = set(theirs) if _are_named(ours, theirs) else ()
        for mine, other in zip(ours, theirs, strict=True):
            if mine != other and mine in known:
                raise RelucError(
                    f'the {kind}s can be paired neither by name nor by position: both sides have "{mine}", at '
                    "different places, but not all names are shared"
                )
        self.remarks.append(f"the {kind}s have different names, and were paired by position")
        return order

    def _compare_buses(self, kind: str, ours: Buses, theirs: Buses, partners: Array) -> None:
        """A port must match the source's port of the same name, or else the one of the same bits."""
        by_bits, places, strays = {frozenset(bus): port for port, bus in ours.items()}, partners.tolist(), []
        declared = self._ours.declared_input_buses.keys() | self._ours.declared_output_buses.keys()
        for name, positions in theirs.items():
            bus = tuple(places[at] for at in positions)
            port = name if name in ours and len(ours[name]) + len(bus) > 2 else by_bits.get(frozenset(bus))
            if port is None or (port != name and len(bus) > 1):
                strays += [name] * (len(bus) > 1)
            if port is None:
                continue
            if ours[port] != bus:
                self.fault = f'the {kind} "{name}" of the network has other bits than the source\'s, or another order'
            elif (signed := self._ours.is_signed(port, kind)) != self._theirs.is_signed(name, kind):
                difference = f'the {kind} "{name}" is signed in the {"source" if signed else "network"} only'
                # Formats without buses have no signs, and neither have the first network files.
                if self._signs_known and (signed or port in declared):
                    self.fault = difference
                else:
                    self.remarks.append(f"{difference}; the other side states no signs")
        if strays:
            self.remarks.append(f'the source has no {kind} "{strays[0]}", which is a bus of the network')

    def _require_same_resets(self) -> None:
        """A proof is about one clock step; so, to say anything about a run, both must start alike."""
        sides = self._ours, self._theirs
        if not all(side.resets for side in sides):
            return
        mine, other = (("no flip-flop",) * (len(side.inputs) - len(side.resets)) + side.resets for side in sides)
        for position, partner in enumerate(self.inputs.tolist()):
            if mine[partner] != other[position]:
                raise MismatchError(
                    f'"{self._ours.inputs[partner]}" has the reset value {mine[partner]} in the source '
                    f"and {other[position]} in the network"
                )


def _are_named(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Whether both sides' names mean something. A foreign model's are just x[0], x[1], ... and y[0], y[1], ..."""
    return sorted(ours) == sorted(theirs) or not any(
        all(label == f"{letter}[{at}]" for at, label in enumerate(side)) for side in (ours, theirs) for letter in "xy"
    )


def _bit_groups(ports: Interface) -> list[tuple[int, ...]]:
    """For each output, the positions of its bits."""
    widths = [column.width for column in ports.output_columns] or [1] * len(ports.outputs)
    return [tuple(range(*span)) for span in pairwise(accumulate(widths, initial=0))]


def in_bits(ports: Interface) -> Interface:
    """The interface with a label for each bit of each column."""
    if not ports.has_integer_ports:
        return ports
    inputs, input_buses = _bits(ports.inputs, ports.input_columns)
    outputs, output_buses = _bits(ports.outputs, ports.output_columns)
    state = zip(ports.input_columns[len(ports.inputs) - len(ports.resets) :], ports.resets, strict=True)
    resets = tuple(reset and reset >> place & 1 for column, reset in state for place in range(column.width))
    return Interface(ports.name, inputs, outputs, input_buses, output_buses, resets, ports.signed_ports)


def _bits(names: Sequence[str], columns: Sequence[Column]) -> tuple[tuple[str, ...], Buses]:
    """Names past the columns, as those of kept nets are, stand for one bit each."""
    starts = list(accumulate((column.width for column in columns), initial=0))
    buses = {
        port: tuple(bit for at in bus for bit in range(starts[at], starts[at + 1]))
        for port, bus in buses_of(columns).items()
    }
    labels = (
        f"{port}[{place + bit}]" if len(buses[port]) > 1 else port
        for port, place, width, _ in columns
        for bit in range(width)
    )
    return (*labels, *names[len(columns) :]), buses
