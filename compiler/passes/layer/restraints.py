"""What the limits on precision and fan-in forbid a schedule to do with each node."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.settings import Settings
from reluc.passes.layer.workload import Workload

# Degrees of caution with a bit that waits in a word.
COPIED_ON_EXIT: Final = 1  # it gets a neuron of its own before anything reads it
NEVER_PACKED: Final = 2

_WIDEST_WORD = 11  # bits; the proof of each exit lists the word's values
_EXIT_HEADROOM = 4  # the terms that take a bit out of a word total up to this many times the square of its range
_EXIT_TERMS = 2  # wires that a bit's exit adds to the row of its word


@dataclass(eq=False)
class Restraints:
    """The arrays have an entry for each node."""

    word_bits: int  # the most bits that may wait in one word
    delays: Array  # 1 for a neuron, and for a linear form that gets one before anything reads it; else 0
    whole: Array  # it is summed in one row, with no partial sums
    caution: Array

    @staticmethod
    def plain(work: Workload) -> Restraints:
        """Copies alone, which keep every row as it is on any real inputs."""
        delays = np.array([equation.relu for equation in work.equations], np.int64)
        return Restraints(0, delays, np.ones(len(delays), np.bool_), np.full(len(delays), NEVER_PACKED))

    @staticmethod
    def foreseen(work: Workload, settings: Settings) -> Restraints:
        """Restrain only the rows that leave no room for a partial sum, or for reading a bit straight out of a word."""
        room = settings.largest_total // _EXIT_HEADROOM
        word_bits = min(_WIDEST_WORD, max(room.bit_length() - 1, 0) // 2, settings.largest_value.bit_length() - 1)
        if settings.max_fan_in:
            word_bits = min(word_bits, settings.max_fan_in - _EXIT_TERMS)
        factors = [0] * len(work.equations)  # about the most that a node is multiplied by, through linear forms
        whole = []
        for node, equation in reversed(list(enumerate(work.equations))):
            factor = 1 if equation.relu else max(factors[node], 1)
            for read, weight in equation.terms:
                factors[read] = max(factors[read], factor * abs(weight))
            is_port = node < work.inputs or (node >= work.first_readout and len(equation.terms) <= 1)
            whole.append(is_port or work.spread(equation.terms) > settings.largest_value)
        caution = np.array([COPIED_ON_EXIT * (factor << word_bits > room) for factor in factors], np.int64)
        delays = _delays(work, settings.max_fan_in) if settings.max_fan_in else Restraints.plain(work).delays
        return Restraints(word_bits, delays, np.array(whole[::-1], np.bool_), caution)

    def tighten(self, work: Workload, owner: int) -> None:
        """Take one step towards plain copies for a row that passed a limit. `Emitter.owners` says whose it is."""
        if owner < 0:
            self.caution[~owner] += 1
            return
        for read, _ in work.equations[owner].terms:
            self.caution[read] = max(self.caution[read], COPIED_ON_EXIT)
            self.delays[read] |= self.whole[owner] and read >= work.inputs
        self.whole[owner] = True

    def packable(self, work: Workload) -> Array:
        """Which nodes may wait in words."""
        is_bit = np.array([equation.high - equation.low == 1 for equation in work.equations], np.bool_)
        return is_bit & (self.caution < NEVER_PACKED) & (self.word_bits > 1)


def _delays(work: Workload, fan_in: int) -> Array:
    """Where a row would pass the fan-in, the longest linear forms that it reads get neurons."""
    delays = [equation.relu for equation in work.equations]
    lengths = [1] * len(delays)  # the wires that reading each node takes
    for node, equation in enumerate(work.equations):
        length = sum(lengths[read] for read, _ in equation.terms)
        for read in sorted((read for read, _ in equation.terms), key=lengths.__getitem__, reverse=True):
            if length > fan_in and lengths[read] > 1:
                length -= lengths[read] - 1
                delays[read], lengths[read] = True, 1
        if not delays[node]:
            lengths[node] = max(length, 1)
    return np.array(delays, np.int64)
