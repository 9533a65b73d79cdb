"""Integer functions of bits as a linear decision diagram.

Take the inputs one at a time, and hold every cofactor of the functions as a form in the neurons so far. Joining two
cofactors at the input x gives f₀ + x·(f₁ − f₀), and a bit times a bounded form is one neuron. Only a *basis* of the
differences needs neurons, so a level costs their rank. A random table takes about 2·2^(n/2) neurons, as a grid does;
one with any linear structure takes fewer.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reluc.constructions.ranks import spanning_rows
from reluc.ir import gadgets
from reluc.ir.affine import Affine, Sink, constant, total
from reluc.ir.arrays import Array


@dataclass(frozen=True, eq=False)
class Level:
    negated: bool  # the input's literal is 1 − x
    gated: Array  # a neuron for each row: its weights on the features so far
    lows: list[int]  # the range of each of those forms
    highs: list[int]


class Diagram:
    """Its *features* are 1, then the sum of the `symmetric` lowest inputs and hinges of that sum, then each further
    input's literal and neurons."""

    def __init__(self, words: Array, symmetric: int, neuron_price: float) -> None:
        """From int64 [functions, 2^inputs], which must not change when the `symmetric` lowest inputs are permuted."""
        self._symmetric = symmetric
        self._ranges = list(zip(words.min(axis=1).tolist(), words.max(axis=1).tolist(), strict=True))
        self._levels: list[Level] = []
        by_count = words.reshape(-1, 1 << symmetric)[:, (1 << np.arange(symmetric + 1)) - 1]
        bends = np.diff(np.diff(by_count), prepend=0)
        self._knees = np.flatnonzero(bends.any(axis=0))
        forms = np.hstack([by_count[:, :1], bends[:, self._knees]])
        # The features' values, a block for each level, on the points where the level's literal is 1.
        counts = np.bitwise_count(np.arange(1 << symmetric)).astype(np.int64)
        blocks = [np.maximum(counts - self._knees[:, None], 0)]
        while len(forms) > len(words):
            negated = np.count_nonzero(forms[1::2]) < np.count_nonzero(forms[::2])
            base, other = (forms[1::2], forms[::2]) if negated else (forms[::2], forms[1::2])
            difference = other - base
            factors, gated = _factored(difference[:, 1:], neuron_price)
            values = _values(gated, blocks)
            # Gate whichever of ±form needs the smaller shift to stay non-negative.
            signs = np.where(values.max(axis=1) < -values.min(axis=1), -1, 1)
            factors, gated, values = factors * signs, gated * signs[:, None], values * signs[:, None]
            lows = values.min(axis=1)
            self._levels.append(Level(bool(negated), gated, lows.tolist(), values.max(axis=1).tolist()))
            blocks.append(np.vstack([np.ones((1, values.shape[1]), np.int64), values - lows[:, None]]))
            forms = np.hstack([base, (difference[:, 0] + factors @ lows)[:, None], factors])
        self._forms = forms

    def build(self, sink: Sink, bits: Sequence[Affine]) -> list[Affine]:
        count = total(bits[: self._symmetric])
        features = [sink.relu(count - knee) if knee else count for knee in self._knees.tolist()]
        for level, bit in zip(self._levels, bits[self._symmetric :], strict=True):
            literal = 1 - bit if level.negated else bit
            features += [literal] + [
                gadgets.gate(sink, combination(weights, features).within(low, high) - low, 1 - literal)
                for weights, low, high in zip(level.gated, level.lows, level.highs, strict=True)
            ]
        features.insert(0, constant(1))
        return [combination(form, features).within(*span) for form, span in zip(self._forms, self._ranges, strict=True)]


def combination(weights: Array, forms: Sequence[Affine]) -> Affine:
    return total(form * weight for weight, form in zip(weights.tolist(), forms, strict=True) if weight)


def _values(weights: Array, blocks: Sequence[Array]) -> Array:
    """Some forms' values on all points of the inputs so far."""
    done = len(blocks[0])
    values = weights[:, :done] @ blocks[0]
    for block in blocks[1:]:
        used = np.flatnonzero(weights[:, done : done + len(block)].any(axis=0))
        values = np.hstack([values, values + weights[:, done + used] @ block[used]])
        done += len(block)
    return values


def _factored(matrix: Array, neuron_price: float) -> tuple[Array, Array]:
    """Two integer matrices whose product this is, with a narrow waist and few entries."""
    if not matrix.any():
        return matrix[:, :0], matrix[:0]
    choices = []
    if by_rows := _by_rows(matrix):
        choices.append(by_rows)
    if by_columns := _by_rows(matrix.T):
        choices.append((by_columns[1].T, by_columns[0].T))
    if len(choices) == 2 and (by_both := _by_rows(choices[0][1].T)):
        choices.append((choices[0][0] @ by_both[1].T, by_both[0].T))
    return min(choices, key=lambda pair: (neuron_price + 2) * len(pair[1]) + sum(map(np.count_nonzero, pair)))


def _by_rows(matrix: Array) -> tuple[Array, Array] | None:
    """None if the rows do worse than the columns can."""
    leading = matrix[np.arange(len(matrix)), (matrix != 0).argmax(axis=1)]
    contents = np.maximum(np.gcd.reduce(matrix, axis=1), 1) * np.where(leading < 0, -1, 1)
    primitive = matrix // contents[:, None]
    rows, factors = spanning_rows(primitive)
    return (factors * contents[:, None], primitive[rows]) if factors.size else None
