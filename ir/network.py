"""The Network: ReLU neurons with exact weights, in flat arrays.

Values are numbered: the inputs in label order, then the neurons. Neuron j is max(0, row j), and may read the inputs
and any neuron of an earlier layer. After the neurons' rows comes one affine readout for each output.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit, starts_of
from reluc.ir.interface import Interface
from reluc.ir.jit import kernel
from reluc.ir.rows import Rows


@dataclass(frozen=True, eq=False)
class Certificate:
    """Why a network should equal its source: hints for a checker, which takes none of it on trust.

    `log` leads from the gates of `circuit` to the network, as `reluc.ir.draft` describes. Neuron j holds the
    variable `origins[j]` minus `offsets[j]`; an origin of -1 marks a row that is never negative, such as a partial sum.
    """

    circuit: Circuit
    log: Array  # int64
    origins: Array  # int64 [neurons]
    offsets: Array  # int64 [neurons]


class Domain(StrEnum):
    """The inputs on which a network's ranges hold."""

    BITS = "bits"
    INTEGERS = "integers"  # within `Interface.input_ranges`
    REAL = "real"  # it has no ranges


class Front(StrEnum):
    """What a network on bits promises for other real inputs."""

    PLAIN = "plain"  # nothing
    SNAPPED = "snapped"  # it rounds them, and its last output says how far they are from bits
    HARDENED = "hardened"  # it rounds them, and fades its outputs where one is near 1/2


@dataclass(frozen=True)
class Meaning:
    """What the weights do not show. A pass that keeps a network's function keeps this too."""

    real_data: bool = False  # it is for any real inputs, as a fitted network is
    scores: bool = False  # its outputs are not its ports' bits or integers but any numbers, as a trained network's are
    front: Front = Front.PLAIN
    precision_budget: int | None = None  # the bits that it was compiled for; None is unbounded
    float_type: str | None = None  # the type that it was trained and read in, whose rounding its users accept
    signs_known: bool = True  # whether a port that is not among `signed_ports` is known to be unsigned
    outputs_checked: bool = True  # its outputs were checked to lie in their ports' ranges, as a compile's are
    dense: bool = False  # it was asked for as layers of matrix products, even if TF32 would round their operands


@dataclass(frozen=True, eq=False)
class Network:
    interface: Interface
    rows: Rows
    layers: Array  # int64: layer k holds the neurons layers[k]:layers[k + 1]
    upper: Array | None  # for each neuron, a proven bound on the domain, as `exact_array` makes it; None if unknown
    net_names: Sequence[str] = ()  # the source's nets that survive
    net_rows: Rows = field(default_factory=lambda: Rows.of([]))  # the form that holds each of them
    certificate: Certificate | None = None
    notes: Mapping[str, Any] = field(default_factory=dict)  # how it was compiled; plain JSON values, for people
    meaning: Meaning = Meaning()

    @property
    def domain(self) -> Domain:
        if self.meaning.real_data:
            return Domain.REAL
        return Domain.INTEGERS if self.interface.has_integer_ports else Domain.BITS

    @property
    def input_count(self) -> int:
        return len(self.interface.inputs)

    @property
    def neurons(self) -> int:
        return int(self.layers[-1])

    @cached_property
    def is_layered(self) -> bool:
        """Whether each layer, and the readout, reads the layer before it alone."""
        bounds = np.concatenate([[0], self.input_count + self.layers])
        terms = np.diff(self.rows.starts[np.append(self.layers, len(self.rows))])
        return bool((self.rows.sources >= np.repeat(bounds[:-1], terms)).all())


def with_neurons_read_out(network: Network) -> Network:
    """The same network, with an unnamed output for each neuron before its own."""
    rows, neurons, ports = network.rows, network.neurons, network.interface
    naming = Rows.naming(np.arange(neurons) + network.input_count)
    rows = Rows.stacked([rows.picked(np.arange(neurons)), naming, rows.picked(np.arange(neurons, len(rows)))])
    outputs = ("",) * neurons + ports.outputs
    ports = replace(ports, outputs=outputs, declared_output_buses={}, output_columns=(), resets=())
    return Network(ports, rows, network.layers, network.upper, meaning=replace(network.meaning, scores=True))


def in_layers(
    interface: Interface,
    rows: Rows,
    upper: Array | None,
    net_names: Sequence[str] = (),
    net_rows: Rows | None = None,
    certificate: Certificate | None = None,
    levels: Array | None = None,
) -> Network:
    """Make a Network of rows that each read only earlier ones. Each neuron goes to the earliest layer that it can,
    or to its entry in `levels`, counted from 1."""
    inputs, neurons = len(interface.inputs), len(rows) - len(interface.outputs)
    if levels is None:
        levels = earliest_levels(rows, inputs, neurons)
    order = np.argsort(levels, kind="stable")
    renumber = np.arange(inputs + neurons)
    renumber[inputs + order] = np.arange(inputs, inputs + neurons)
    if certificate:
        certificate = Certificate(
            certificate.circuit, certificate.log, certificate.origins[order], certificate.offsets[order]
        )
    return Network(
        interface,
        rows.picked(np.concatenate([order, np.arange(neurons, len(rows))]), renumber),
        starts_of(np.bincount(levels)[1:]),
        None if upper is None else upper[order],
        net_names,
        net_rows.picked(np.arange(len(net_rows)), renumber) if net_rows else Rows.of([]),
        certificate,
    )


def earliest_levels(rows: Rows, inputs: int, neurons: int) -> Array:
    """For each neuron, the most neurons on a path that ends in it."""
    levels = np.zeros(inputs + neurons, np.int64)
    _fill_levels(rows.starts, rows.sources, inputs, levels)
    return levels[inputs:]


@kernel
def _fill_levels(starts: Array, sources: Array, inputs: int, levels: Array) -> None:
    for row in range(len(levels) - inputs):
        deepest = 0
        for at in range(starts[row], starts[row + 1]):
            deepest = max(deepest, levels[sources[at]])
        levels[inputs + row] = deepest + 1
