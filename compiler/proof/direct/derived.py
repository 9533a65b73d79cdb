"""Networks that turn other questions into one of exact outputs: a network's decisions, and the difference of two."""

import math
from collections.abc import Sequence
from itertools import combinations

from reluc.ir.affine import Affine, constant, total, variable
from reluc.ir.interface import Interface
from reluc.ir.network import Network, in_layers
from reluc.ir.rows import Rows
from reluc.proof.direct.integers import IntegerNetwork


class _Neurons:
    """Neurons in integers on bit inputs, of which no two have the same row. The forms' bounds are not used."""

    def __init__(self, inputs: int) -> None:
        self._inputs, self._rows = inputs, list[Affine]()
        self._known: dict[tuple[frozenset[tuple[int, int]], int], Affine] = {}

    def relu(self, form: Affine) -> Affine:
        if not form.bias and list(form.terms.values()) == [1]:  # a copy, since no value is negative
            return form
        key = frozenset(form.terms.items()), form.bias
        if key not in self._known:
            self._known[key] = variable(self._inputs + len(self._rows))
            self._rows.append(form)
        return self._known[key]

    def is_positive(self, form: Affine) -> Affine:
        return self.relu(form) - self.relu(form - 1)

    def add(self, network: Network) -> tuple[list[Affine], int]:
        """A network's outputs, and the one positive integer by which they are all too large."""
        integers, values = IntegerNetwork.of(network), [variable(at) for at in range(self._inputs)]
        for row, (terms, bias) in enumerate(integers.rows):
            form = total(values[source] * weight for source, weight in terms.items()) + bias
            values.append(self.relu(form) if row < network.neurons else form)
        units = integers.units.tolist()
        common, outputs = math.lcm(*units), values[self._inputs + network.neurons :]
        return [form * (common // unit) for form, unit in zip(outputs, units, strict=True)], common

    def finish(self, outputs: Sequence[Affine], labels: Sequence[str]) -> Network:
        ports = Interface("derived", tuple(map(str, range(self._inputs))), tuple(labels))
        return in_layers(ports, Rows.of([*self._rows, *outputs]), None)


def difference(first: Network, second: Network) -> Network:
    """Its outputs are 0 just where the two networks' agree. What they have in common cancels."""
    neurons = _Neurons(first.input_count)
    (ours, our_unit), (theirs, their_unit) = neurons.add(first), neurons.add(second)
    outputs = [one * their_unit - other * our_unit for one, other in zip(ours, theirs, strict=True)]
    return neurons.finish(outputs, second.interface.outputs)


def signs(network: Network) -> Network:
    """Its outputs are 1 where the network's are above 0, and 0 elsewhere."""
    neurons = _Neurons(network.input_count)
    return neurons.finish([neurons.is_positive(form) for form in neurons.add(network)[0]], network.interface.outputs)


def winners(network: Network, codes: Sequence[Sequence[int]], labels: Sequence[str]) -> Network:
    """Its outputs are the bits `codes[i]` where the network's output i is the first of its largest."""
    neurons = _Neurons(network.input_count)
    scores, _ = neurons.add(network)
    losses: list[list[Affine]] = [[] for _ in scores]
    for first, second in combinations(range(len(scores)), 2):
        losses[first].append(neurons.is_positive(scores[second] - scores[first]))
        losses[second].append(1 - losses[first][-1])
    wins = [neurons.relu(constant(1) - total(lost)) for lost in losses]
    bits = [total(win * bit for win, bit in zip(wins, column, strict=True)) for column in zip(*codes, strict=True)]
    return neurons.finish(bits, labels)
