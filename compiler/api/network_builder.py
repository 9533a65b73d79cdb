"""Building a network by hand, with every argument checked and with tight ranges."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Rational, Real
from reprlib import repr as brief

from reluc.api.model import Model
from reluc.ir import network_builder
from reluc.ir.affine import Affine, Number, constant
from reluc.ir.arguments import checked, require
from reluc.ir.clusters import Clusters
from reluc.ir.errors import RelucError
from reluc.ir.interface import Interface
from reluc.ir.number_types import FLOAT_TYPES

_ALWAYS_ANALYSED = 2000  # neurons, which take about a second; more are analysed only if some float type needs it


class NetworkBuilder(network_builder.NetworkBuilder):
    """Forms add, subtract and scale by exact numbers for free; `relu`, `threshold`, `equality` and `select` make
    neurons. Inputs are bits.

    >>> builder = NetworkBuilder("majority")
    >>> builder.output("y", builder.threshold(sum(builder.input_bus("x", 5)), 3))
    >>> builder.finish()([1, 0, 1, 1, 0])
    array([1], dtype=uint8)
    """

    @checked
    def __init__(self, name: str = "network") -> None:
        super().__init__(name)
        self._clusters: Clusters | None = None

    def input(self, label: str) -> Affine:
        self._clusters = None
        return super().input(require("label", label, str))

    @checked
    def input_bus(self, name: str, width: int) -> list[Affine]:
        if width < 0:
            raise RelucError(f"a width cannot be {width}")
        return super().input_bus(name, width)

    def relu(self, form: Affine | Number) -> Affine:
        return super().relu(self._form(form))

    def threshold(self, value: Affine, least: Number, gap: Number = 1) -> Affine:
        return super().threshold(self._form(value), _exact(least), _gap(gap))

    def equality(self, value: Affine, target: Number, gap: Number = 1) -> Affine:
        return super().equality(self._form(value), _exact(target), _gap(gap))

    def select(self, bit: Affine, if_one: Affine | Number, if_zero: Affine | Number) -> Affine:
        """One of two values of any size, in one neuron, whose weight on `bit` is as large as their ranges."""
        return super().select(
            self._form(bit).within(0, 1), *(self._tight(self._form(one)) for one in (if_one, if_zero))
        )

    def output(self, label: str, form: Affine | Number) -> None:
        super().output(require("label", label, str), self._form(form))

    @checked
    def output_bus(self, name: str, forms: Sequence[Number]) -> None:
        super().output_bus(name, forms)

    @checked
    def finish(self, interface: Interface | None = None, levels: Sequence[int] | None = None) -> Model:
        network = Model.of(super().finish(interface, levels))
        if network.neurons <= _ALWAYS_ANALYSED or len(network.stats.exact_in) < len(FLOAT_TYPES):
            self._analyse()
            network = Model.of(super().finish(interface, levels))
        return replace(network, meaning=replace(network.meaning, outputs_checked=False))

    def _analyse(self) -> Clusters:
        """Tighten the bounds of the neurons made since the last call, for as long as the analysis has steps left."""
        inputs = len(self._inputs)
        clusters = self._clusters = self._clusters or Clusters([(0, 1)] * inputs)
        while (neuron := clusters.values - inputs) < len(self._neurons) and clusters.has_steps_left:
            form = self._neurons[neuron]
            self._neurons[neuron] = form.within(form.low, clusters.add_neuron(form))
        return clusters

    def _tight(self, form: Affine) -> Affine:
        if form.high - form.low <= 1:
            return form
        clusters = self._analyse()
        return clusters.tightened(form) if clusters.has_steps_left else form

    def _form(self, form: Affine | Number) -> Affine:
        if not isinstance(form, Affine):
            return constant(_exact(form))
        if max(form.terms, default=-1) >= len(self._inputs) + len(self._neurons):
            raise RelucError("this form belongs to another NetworkBuilder")
        numbers = (form.bias, form.low, form.high, *form.terms.values())
        if all(type(number) is int for number in numbers):
            return form
        bias, low, high, *weights = map(_exact, numbers)
        return Affine(dict(zip(form.terms, weights, strict=True)), bias, low, high)


def _exact(number: Number) -> Number:
    if not isinstance(number, Rational):
        raise RelucError(f"{brief(number)} is not exact; use an int or a Fraction")
    return int(number.numerator) if number.denominator == 1 else number


def _gap(gap: Number) -> Number:
    if not isinstance(gap, Real) or gap <= 0 or not gap < math.inf:
        raise RelucError(f"gap must be a number above 0, not {brief(gap)}")
    return gap
