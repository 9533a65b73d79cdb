"""Building a Network neuron by neuron, with weights of any size."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from reluc.ir import gadgets
from reluc.ir.affine import Affine, Number, constant, variable
from reluc.ir.errors import RelucError
from reluc.ir.interface import Interface
from reluc.ir.network import Meaning, Network, in_layers
from reluc.ir.rows import Rows, exact_array


class NetworkBuilder:
    """A sink that keeps its neurons. Forms add, subtract and scale by exact numbers; only `relu` costs a neuron.

    >>> builder = NetworkBuilder("majority")
    >>> builder.output("y", builder.threshold(sum(builder.input_bus("x", 5)), 3))
    >>> network = builder.finish()
    """

    def __init__(self, name: str = "network") -> None:
        self.name = name
        self._inputs: list[str] = []
        self._outputs: list[str] = []
        self._neurons: list[Affine] = []
        self._readouts: list[Affine] = []

    def input(self, label: str) -> Affine:
        if self._neurons:
            raise RelucError(f'input "{label}" comes after a neuron; declare all inputs first')
        self._inputs.append(label)
        return variable(len(self._inputs) - 1)

    def input_bus(self, name: str, width: int) -> list[Affine]:
        """The bits of a bus, least significant first."""
        return [self.input(f"{name}[{index}]") for index in range(width)]

    def relu(self, form: Affine) -> Affine:
        self._neurons.append(form)
        return variable(len(self._inputs) + len(self._neurons) - 1, max(form.high, 0))

    def threshold(self, value: Affine, least: Number, gap: Number = 1) -> Affine:
        """The bit [value >= least] in two neurons. `gap` is at most the distance to the nearest smaller value."""
        return gadgets.threshold(self, value, least, 1 / Fraction(gap))

    def equality(self, value: Affine, target: Number, gap: Number = 1) -> Affine:
        """The bit [value == target] in three neurons. `gap` is at most the distance to any other value."""
        return gadgets.equality(self, value, target, 1 / Fraction(gap))

    def select(self, bit: Affine, if_one: Affine | Number, if_zero: Affine | Number) -> Affine:
        """One of two values of any size, in one neuron."""
        return gadgets.mux(self, bit, constant(0) + if_one, constant(0) + if_zero)

    def output(self, label: str, form: Affine | Number) -> None:
        self._outputs.append(label)
        self._readouts.append(constant(0) + form)

    def output_bus(self, name: str, forms: Sequence[Affine]) -> None:
        for index, form in enumerate(forms):
            self.output(f"{name}[{index}]", form)

    def finish(self, interface: Interface | None = None, levels: Sequence[int] | None = None) -> Network:
        """The network, under the labels given so far or a source's `interface`. `levels` fixes each neuron's layer."""
        network = in_layers(
            interface or Interface(self.name, tuple(self._inputs), tuple(self._outputs)),
            Rows.of(self._neurons + self._readouts),
            exact_array([max(form.high, 0) for form in self._neurons]),
            levels=None if levels is None else np.array(levels, np.int64),
        )
        return replace(network, meaning=Meaning(signs_known=interface is not None))
