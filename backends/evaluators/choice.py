"""Choosing between the evaluators."""

from contextlib import suppress

import numpy as np

from reluc.backends.evaluators import OutOfRange
from reluc.backends.evaluators.exact import evaluate_exactly, narrowed
from reluc.backends.evaluators.lanes import NotBits, Program, program_for
from reluc.ir.arrays import Array
from reluc.ir.network import Network

# Below this many terms × vectors in all, the exact evaluator is done before the kernel is loaded, let alone compiled.
SMALL_JOB = 1 << 17


_ATTEMPTS = 3


class Evaluator:
    """Runs a network on the narrowest program that has not yet met a value past its bounds."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._steps = 0
        self._programs: dict[int, Program | None] = {}  # by attempt; None where it does not fit or has failed

    def __call__(self, vectors: Array) -> Array:
        rows = self._network.rows
        self._steps += len(vectors) * (len(rows.sources) + len(rows))
        if self._steps > SMALL_JOB and rows.is_int64 and vectors.dtype.kind in "biuf":
            with suppress(NotBits):
                for attempt in range(_ATTEMPTS):
                    if attempt not in self._programs:
                        self._programs[attempt] = self._program(attempt)
                    try:
                        if program := self._programs[attempt]:
                            return narrowed(program(vectors)) if program.word_outputs else program(vectors)
                    except OutOfRange:
                        self._programs[attempt] = None
        return evaluate_exactly(self._network, vectors)

    def _program(self, attempt: int) -> Program | None:
        """First the stated ranges, or a guess that neurons are bits; then any outputs; then all that 64 bits hold."""
        network, rows = self._network, self._network.rows
        if attempt < 2:
            upper = np.ones(network.neurons, np.int64) if network.upper is None else network.upper
        else:
            heaviest = (rows.sums(np.abs(rows.weights).astype(float)) + np.abs(rows.biases)).max(initial=1)
            upper = np.full(network.neurons, int(2**61 / heaviest))
        return program_for(network, upper, word_outputs=attempt > 0)
