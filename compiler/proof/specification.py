"""Integer ports, for the methods that work on bits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit, starts_of
from reluc.ir.interface import Column, Interface
from reluc.ir.network import Network
from reluc.ir.rows import Rows, exact_array
from reluc.ir.simulate import simulate, unpack


def on_bits(network: Network) -> Network:
    """The network with the bits of each input column in that column's place. Its ports lose their types."""
    ports, rows = network.interface, network.rows
    if not ports.input_columns:
        return replace(network, interface=Interface(ports.name, ports.inputs, ports.outputs))
    widths = np.array([column.width for column in ports.input_columns] + [1] * network.neurons, np.int64)
    places = [weight for column in ports.input_columns for weight in _place_values(column)]
    counts, factors = widths[rows.sources], np.array(places + [1] * network.neurons, object)
    starts = starts_of(counts)
    sources = np.repeat(starts_of(widths)[rows.sources] - starts[:-1], counts) + np.arange(starts[-1])
    weights = exact_array((np.repeat(rows.weights, counts) * factors[sources]).tolist())
    rows = Rows(starts[rows.starts], sources.astype(np.int32), weights, rows.biases)
    return Network(Interface(ports.name, ("",) * len(places), ports.outputs), rows, network.layers, network.upper)


def _place_values(column: Column) -> list[int]:
    return [1 << place for place in range(column.width - 1)] + [column.low or 1 << column.width - 1]


class Specification:
    """What each output of a network should be: a bit of a circuit, or the number that a run of its bits spells.

    Numbers count up from their least value `lows`, so none is negative, and the `circuit` here has signs inverted.
    """

    def __init__(self, circuit: Circuit, ports: Interface) -> None:
        # Kept nets come after the columns, as bits.
        columns: Sequence[Column] = ports.output_columns
        columns = [*columns, *[Column("", 0, 1, False)] * (len(ports.outputs) - len(columns))]
        self.widths = np.array([column.width for column in columns], np.int64)
        self.lows = np.array([column.low for column in columns], np.int64)
        self.starts = starts_of(self.widths)
        outputs = circuit.outputs.copy()
        outputs[self.starts[1:][self.lows < 0] - 1] ^= 1
        self.circuit = replace(circuit, outputs=outputs)
        self.is_bits = len(outputs) == len(columns)

    def counting_up(self, network: Network) -> Network:
        """The network with each output less its least value."""
        if not self.lows.any():
            return network
        biases = network.rows.biases.astype(object)
        biases[network.neurons :] -= self.lows.astype(object)
        return replace(network, rows=replace(network.rows, biases=exact_array(biases.tolist())))

    def bits_of(self, outputs: Array) -> Array:
        """The circuit's outputs behind these of the network."""
        return np.flatnonzero(np.repeat(np.isin(np.arange(len(self.widths)), outputs), self.widths))

    def expected(self, packed: Array, count: int) -> tuple[Array, Array]:
        """The outputs on these vectors, and masks of their bits that may differ: two arrays [count, outputs]."""
        circuit = self.circuit
        free = np.zeros_like(circuit.outputs) if circuit.dont_cares is None else circuit.dont_cares
        both = np.hsplit(unpack(simulate(circuit, packed, np.concatenate([circuit.outputs, free])), count), 2)
        if not self.is_bits:
            places = np.arange(len(free)) - np.repeat(self.starts[:-1], self.widths)
            both = [np.add.reduceat(bits.astype(np.int64) << places, self.starts[:-1], axis=1) for bits in both]
        return both[0], both[1]


def is_wrong(found: Array, expected: Array, free: Array, unit: int | Array = 1) -> Array:
    """Where readouts are wrong, if `unit` stands for 1."""
    if found.dtype != object and np.all(unit == 1):
        return (found ^ expected) | free != free
    found = found.astype(np.int64 if found.dtype != object and np.max(unit) < 1 << 62 else object)
    whole = found // unit
    return (whole * unit != found) | ((whole ^ expected) | free != free)
