"""Networks on a few bits, as dense integer rows, and their symmetries.

A *table* has a row for each function and a column for each point of the cube, where input i is bit i of the column.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np

from reluc.ir.affine import Affine, Sink, constant, total
from reluc.ir.arrays import Array


@cache
def cube(inputs: int) -> Array:
    """The table of the constant 1 and of each input."""
    points = np.arange(1 << inputs)
    return np.vstack([np.ones_like(points), points >> np.arange(inputs)[:, None] & 1])


def inputs_of(table: Array) -> int:
    return table.shape[1].bit_length() - 1


@cache
def symmetries(inputs: int) -> Array:
    """For each way to permute and negate the inputs, where it takes each point."""
    orders = np.array(list(permutations(range(inputs))), np.int64)
    permuted = (1 << orders) @ cube(inputs)[1:]
    return (permuted[:, None] ^ np.arange(1 << inputs)[:, None]).reshape(-1, 1 << inputs)


@dataclass(frozen=True, eq=False)
class Chain:
    """Each row weighs the constant 1, the inputs and the neurons, in that order. A neuron reads only earlier ones."""

    inputs: int
    neurons: Array
    readouts: Array

    @staticmethod
    def of(inputs: int, neurons: Sequence[Sequence[int]], readouts: Array) -> Chain:
        """From rows that each end before their own neuron. Neurons that no output needs are dropped."""
        rows = np.zeros((len(neurons), readouts.shape[1]), np.int64)
        needed = readouts.any(axis=0) | (np.arange(readouts.shape[1]) <= inputs)
        for neuron, weights in reversed(list(enumerate(neurons))):
            if needed[1 + inputs + neuron]:
                rows[neuron, : len(weights)] = weights
                needed |= rows[neuron] != 0
        return Chain(inputs, rows[needed[1 + inputs :]][:, needed], readouts[:, needed])

    @property
    def wires(self) -> int:
        return int(np.count_nonzero(self.neurons) + np.count_nonzero(self.readouts))

    def values(self) -> Array:
        """The table of the constant, the inputs and the neurons."""
        values = np.pad(cube(self.inputs), [(0, len(self.neurons)), (0, 0)])
        for at, weights in enumerate(self.neurons, 1 + self.inputs):
            values[at] = np.maximum(weights @ values, 0)
        return values

    def moved(self, points: Array, negated: Array) -> Chain:
        """The network that gives at point p what this one gives at `points[p]`, with the marked outputs negated."""
        images = cube(self.inputs)[:, points]
        change = np.eye(self.readouts.shape[1], dtype=np.int64)
        change[: len(images), 0] = images[:, 0]
        change[: len(images), 1 : len(images)] = images[:, 1 << np.arange(self.inputs)] - images[:, :1]
        readouts = self.readouts @ change * np.where(negated, -1, 1)[:, None]
        readouts[:, 0] += negated
        return Chain(self.inputs, self.neurons @ change, readouts)

    def __call__(self, sink: Sink, bits: Sequence[Affine]) -> list[Affine]:
        """Write it into a sink, with the exact range of each row."""
        values, forms = self.values(), [constant(1), *bits]

        def form_of(weights: Array) -> Affine:
            sums = (weights @ values).tolist()
            form = total(weight * form for weight, form in zip(weights.tolist(), forms, strict=False))
            return form.within(min(sums), max(sums))

        for weights in self.neurons:
            forms.append(sink.relu(form_of(weights)))
        return list(map(form_of, self.readouts))


def canonical(table: Array) -> tuple[Array, Array, Array]:
    """One table for all that differ by the order and polarity of up to four inputs, and the polarity of the outputs.

    Also the arguments of `Chain.moved` that turn a network for it into one for `table`.
    """
    moves = symmetries(inputs_of(table))
    places = np.arange(table.shape[1])
    variants = table.astype(np.int64)[:, moves]
    negated = variants[:, :, -1]  # so that the highest digit is 0
    numbers = (variants ^ negated[:, :, None]) @ (1 << places)
    best = np.lexsort(np.sort(numbers, axis=0))[0]
    return numbers[:, best, None] >> places & 1, np.argsort(moves[best]), negated[:, best]
