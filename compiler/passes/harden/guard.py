"""The neurons that stand between real-valued queries and a network, with σ(v) = max(0, v).

For each input x:

    a = σ(x)
    u = σ(1 - 2a)               0 from x = 1/2 up, and never above 1
    s = σ(1 - 2^p·u)            the bit that the network reads in place of x
    t = σ(11 - 16u - 16a)       this is σ(3 - 8·|2a - 1|): 0 outside (1/4, 3/4), and at least 1 wherever s is no bit

Then the factor is f = σ(1 - Σt), and each output y becomes σ(f - σ(1 - y)).

In real arithmetic f is 0 unless every s is a bit, and then so is every output. In a float type of p bits, a positive u
is at least 2^-p, so every s is a bit on every input, and the network inside never leaves its ranges or overflows. Only
a can be huge. It is no larger than x, and its weights are negative, so a sum that overflows gives σ(-∞) = 0.

The method follows Gerault, Hambitzer, Ronen and Shamir, "How to Securely Implement Cryptography in Deep Neural
Networks".
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

import numpy as np

from reluc.api.model import Model
from reluc.ir.affine import Affine, constant, total, variable
from reluc.ir.draft import WINDOW, DraftEditor
from reluc.ir.errors import RelucError
from reluc.ir.measures import measure, signed_totals
from reluc.ir.network import Domain, Front, Network
from reluc.ir.number_types import FLOAT_TYPES
from reluc.ir.rows import Rows, exact_array
from reluc.ir.settings import Settings
from reluc.ir.simulate import random_vectors, unpack
from reluc.passes.layer.splicing import NO_ORIGIN, ZERO_ORIGIN, Splice, certificate_draft

_FLOAT32, _FLOAT64 = (FLOAT_TYPES[name].significand_bits for name in ("float32", "float64"))
_LEAST_PRECISION = 5  # bits; the negative terms of t total 32


class _Facts(NamedTuple):
    level: int
    upper: int  # on bits
    origin: int
    offset: int


def hardened(network: Network, settings: Settings) -> Network:
    """A layered network stays so if the settings ask, at one more neuron for each input and in each layer."""
    if network.meaning.front is Front.HARDENED:
        return network
    _require_bits(network, settings)
    if network.input_count:
        network = _guarded(network, settings)
    return replace(network, meaning=replace(network.meaning, front=Front.HARDENED))


def _guarded(network: Network, settings: Settings) -> Network:
    guard, gains = _Guard(network, settings.layered and network.is_layered), _gains(network, settings)
    bits, alarms = zip(*(guard.step(position, gains) for position in range(network.input_count)), strict=True)
    while len(alarms) > (most := min(settings.largest_total, settings.max_fan_in or len(alarms))):
        alarms = tuple(guard.neuron(total(group), 0, ZERO_ORIGIN) for group in batched(alarms, most, strict=False))
    factor = guard.neuron(1 - total(alarms), 1, ZERO_ORIGIN, offset=-1)
    depth = len(network.layers) - 1
    front = max(guard.level(bits[0]), guard.level(factor) - depth - 1)
    guard.feed([guard.carried(bit, front) for bit in bits], front)
    return guard.finish(guard.carried(factor, front + depth + 1), front + depth + 1)


class _Guard:
    """Collects the new neurons, and the records that say what each holds on bits."""

    def __init__(self, network: Network, layered: bool) -> None:
        self._network, self._layered, self._splice = network, layered, Splice(network)
        self._editor = DraftEditor(draft) if (draft := certificate_draft(network)) else None
        self._rows: list[Affine] = []
        self._facts: dict[int, _Facts] = {at: _Facts(0, 1, 1 + at, 0) for at in range(network.input_count)}

    def level(self, form: Affine) -> int:
        return max(self._facts[value].level for value in form.terms)

    def neuron(self, form: Affine, upper: int, origin: int, offset: int = 0, level: int | None = None) -> Affine:
        value = self._splice.values + len(self._rows)
        self._facts[value] = _Facts(level or self.level(form) + 1, upper, origin, offset)
        self._rows.append(form)
        return variable(value, upper)

    def carried(self, neuron: Affine, level: int) -> Affine:
        """The neuron as the layer after this level can read it."""
        (value,) = neuron.terms
        first, *facts = self._facts[value]
        for _ in range(first, level) if self._layered else ():
            neuron = self.neuron(neuron, *facts)
        return neuron

    def step(self, position: int, gains: Sequence[int]) -> tuple[Affine, Affine]:
        """The neurons s and t of an input."""
        a = self.neuron(variable(position), 1, 1 + position)
        u = s = self._proved(1 - 2 * a, position, 1)
        for gain in gains[:-1]:
            s = self._proved(1 - gain * s, position, 1)
        s = self._proved(1 - gains[-1] * s, position, 1, equals=variable(1 + position))
        return s, self._proved(11 - 16 * u - 16 * self.carried(a, 2), position, 0, equals=constant(0))

    def _proved(self, form: Affine, position: int, upper: int, equals: Affine | None = None) -> Affine:
        """A neuron that depends on one input, so that trying both its values proves the bound and what it `equals`."""
        origin, leaves = NO_ORIGIN, [1 + position]
        if self._editor:
            terms = {self._facts[value].origin: weight for value, weight in form.terms.items()}
            (origin,) = self._editor.define(Affine(terms, form.bias, 0, upper), leaves, relu=True).terms
            if equals is not None:
                self._editor.claim(origin, equals, WINDOW, leaves)
        return self.neuron(form, upper, origin)

    def feed(self, bits: Sequence[Affine], front: int) -> None:
        """Let the network read these neurons in place of its inputs, and move it behind so many layers."""
        self._splice.redirect(np.arange(len(bits)), np.array([value for bit in bits for value in bit.terms]))
        self._splice.levels += front

    def finish(self, factor: Affine, level: int) -> Network:
        """Mask the outputs, with a neuron at this level and one at the next."""
        network, rows, outputs = self._network, self._splice.rows, []
        # Without a certificate nothing shows that an output is never negative.
        lowest = signed_totals(network)[1].tolist() if network.upper is not None and not self._editor else None
        for output, row in enumerate(range(network.neurons, len(rows))):
            is_one, is_zero = self._output_variables(output)
            readout = Affine(rows.terms(row), rows.biases.item(row), 0, 1)
            complement = self.neuron(1 - readout, 1 + lowest[row] if lowest else 1, is_zero, level=level)
            outputs.append(self.neuron(factor - complement, 1, is_one, level=level + 1))
        levels, upper, origins, offsets = zip(*list(self._facts.values())[network.input_count :], strict=True)
        self._splice.add(
            Rows.of(self._rows), np.array(levels), exact_array(upper), np.array(origins), np.array(offsets)
        )
        return self._splice.finish(Rows.of(outputs), self._editor.finish() if self._editor else None)

    def _output_variables(self, output: int) -> list[int]:
        """Variables of the certificate for an output and for its negation."""
        if not self._editor or not self._network.certificate:
            return [NO_ORIGIN, NO_ORIGIN]
        bit = self._editor.literal(self._network.certificate.circuit.outputs.item(output))
        return [origin for form in (bit, 1 - bit) for origin in self._editor.define(form).terms]


def _require_bits(network: Network, settings: Settings) -> None:
    if network.domain is not Domain.BITS or network.meaning.scores:
        raise RelucError("only a network from bits to bits can be hardened, and this one has other inputs or outputs")
    if network.meaning.front is Front.SNAPPED:
        raise RelucError("a snapped network cannot be hardened, since its output g is no bit; harden it without snap")
    if (settings.precision or _LEAST_PRECISION) < _LEAST_PRECISION:
        raise RelucError(f"hardening needs a precision of at least {_LEAST_PRECISION} bits")
    if not network.certificate:
        outputs = Model.of(network)(unpack(random_vectors(network.input_count, 1, settings.seed), 64))
        if ((outputs != 0) & (outputs != 1)).any():
            raise RelucError("only a network from bits to bits can be hardened, and this one has outputs that are not")


def _gains(network: Network, settings: Settings) -> list[int]:
    """The weights of the steps from u to s, whose product is 2^p. Each step negates, so their number is odd.

    Models are written in float32 unless they need float64. What is steep enough for one type suits narrower ones.
    """
    precision = settings.precision or measure(network).precision or _FLOAT32
    needed = _FLOAT32 if precision <= _FLOAT32 else _FLOAT64
    steps = -(-needed // precision) | 1 if settings.precision else 1
    return [1 << -(-needed // steps)] * steps
