"""Table entries packed into integer words, and the neurons that read them out again."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from reluc.ir import gadgets
from reluc.ir.affine import Affine, Sink, constant
from reluc.ir.arrays import Array


def to_words(digits: Array) -> list[int]:
    """Each row of binary digits, the highest first, as an integer."""
    padding = -digits.shape[1] % 8
    return [int.from_bytes(row.tobytes()) >> padding for row in np.packbits(digits, axis=1)]


def horner(sink: Sink, bits: Sequence[Affine]) -> Affine:
    """The number with these bits, lowest first, in neurons of fan-in 2."""
    number = bits[-1] if bits else constant(0)
    for bit in reversed(bits[:-1]):
        number = sink.relu(2 * number + bit)
    return number


def fold(sink: Sink, word: Affine, width: int) -> Affine:
    """Reflect the upper half of the words of this width onto the lower. That deletes the leading Gray digit."""
    return (word - sink.relu(2 * word - (1 << width) + 1)).within(0, (1 << width - 1) - 1)


@dataclass(frozen=True)
class GrayReader:
    """A word holds the Gray code of a row's entries. The fan-in is at most `refresh` + 1."""

    refresh: int  # each fold lengthens the word's form, so after this many a neuron takes it over

    def digits(self, entries: Array) -> Array:
        """From [rows, columns, outputs] to the digits of each row's word, highest first."""
        return np.bitwise_xor.accumulate(entries.reshape(len(entries), -1), axis=1)

    def read(self, sink: Sink, word: Affine, column_bits: Sequence[Affine], outputs: int) -> list[Affine]:
        width = outputs << len(column_bits)
        bound = 1 << width
        for position, bit in reversed(list(enumerate(column_bits))):
            dropped = outputs << position
            moved, kept = sink.relu(word - bound * (1 - bit)), sink.relu(word - bound * bit)
            for step in range(1, dropped + 1):
                moved = fold(sink, moved, width - step + 1)
                if step % self.refresh == 0 or step == dropped:
                    moved = sink.relu(moved)
            word = sink.relu((kept + (1 << dropped) * moved).within(0, bound - 1))
        results = []
        for step in range(1, outputs + 1):
            results.append(gadgets.threshold(sink, word, 1 << width - step))
            if step < outputs:
                word = fold(sink, word, width - step + 1)
                if step % self.refresh == 0:
                    word = sink.relu(word)
        return results

    def size(self, column_bits: int, outputs: int) -> tuple[int, float]:
        """Neurons exactly, and wires roughly."""
        folds = (outputs << column_bits) - 1
        refreshes = (outputs - 1) // self.refresh + sum(-(-(outputs << i) // self.refresh) for i in range(column_bits))
        run = min(self.refresh, folds + 1)
        wires = (folds + outputs) * (run + 5) / 2 + refreshes + 7 * column_bits + outputs
        return folds + 2 * outputs + 3 * column_bits + refreshes, wires


@dataclass(frozen=True)
class BinaryReader:
    """A word holds a row's entries in plain binary. It takes fewer neurons than the Gray reader, at any fan-in."""

    neuron_price: float  # in wires

    def digits(self, entries: Array) -> Array:
        # Folding an entry away complements the rest of the word if its last digit is 1.
        flips = np.bitwise_xor.accumulate(entries[:, :, -1:], axis=1) ^ entries[:, :, -1:]
        return (entries ^ flips).reshape(len(entries), -1)

    def read(self, sink: Sink, word: Affine, column_bits: Sequence[Affine], outputs: int) -> list[Affine]:
        if not column_bits:
            leading, last = self.leading_digits(sink, word, outputs - 1, 2)
            return [*leading, last]
        width = outputs << len(column_bits)
        bound = 1 << width
        for position, bit in reversed(list(enumerate(column_bits))):
            # Where the bit is 1, fold half of the remaining entries away and scale the others up to the top.
            dropped = outputs << position
            for step in range(dropped):
                word = self.shortened(sink, word, 2 * dropped - step + position)
                excess = 2 * word - (bound >> step) + 1 - 2 * bound * (1 - bit)
                word = (word - sink.relu(excess.within(excess.low, (bound >> step) - 1))).within(0, bound - 1)
            folded = sink.relu((word - bound * (1 - bit)).within(-bound, (bound >> dropped) - 1))
            word = (word + ((1 << dropped) - 1) * folded).within(0, bound - 1)
        return self.leading_digits(sink, word, outputs, bound >> outputs)[0]

    def leading_digits(self, sink: Sink, word: Affine, count: int, unit: int) -> tuple[list[Affine], Affine]:
        """The `count` binary digits of the quotient by `unit`, highest first, and the remainder."""
        digits = []
        for position in reversed(range(count)):
            word = self.shortened(sink, word, position + 2)
            digits.append(gadgets.threshold(sink, word, unit << position))
            word = (word - (unit << position) * digits[-1]).within(0, (unit << position) - 1)
        return digits, word

    @property
    def _period(self) -> float:
        """The number of folds after which a neuron that takes over the word's form pays for itself."""
        return max(2.0, sqrt(2 * self.neuron_price))

    def shortened(self, sink: Sink, word: Affine, readers: int) -> Affine:
        saved = (len(word.terms) - 1) * min(readers - 1, self._period / 2)
        return sink.relu(word) if saved > self.neuron_price + 2 else word

    def size(self, column_bits: int, outputs: int) -> tuple[float, float]:
        """Neurons and wires, roughly."""
        steps = (outputs << column_bits) + column_bits - (not column_bits)
        return steps + outputs + steps // self._period, steps * (min(self._period, steps) + 6) / 2 + 2 * outputs
