"""Evaluation in float64, with a rigorous bound on each output's error.

A sum of n products, of weights that were rounded once, errs by about (n + 2)·2^-53 of the total of their magnitudes
at most, in any order of summation (Higham, Accuracy and Stability of Numerical Algorithms). The bounds here are four
times that, which covers their own rounding.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.network import Network

# No weight, and no bound but 0, is smaller. So bounds do not underflow, and they dwarf what values lose by it.
_TINY = 2.0**-400
_MOST_ENTRIES = 1 << 26  # of the dense matrices


@dataclass(frozen=True)
class _Stage:
    rows: slice
    reads: slice | Array
    weights: Array  # [rows, reads]
    biases: Array  # [rows, 1]
    magnitudes: Array  # of the weights, rounded well up


class FloatNetwork:
    def __init__(self, network: Network, stages: list[_Stage], rounding: float) -> None:
        self._network, self._stages, self._rounding = network, stages, rounding
        self.entries = sum(stage.weights.size for stage in stages)

    @staticmethod
    def of(network: Network) -> FloatNetwork | None:
        """None where float64 or dense matrices do not suit the network."""
        rows, inputs = network.rows, network.input_count
        if not all(not x or _TINY < abs(x) < 1 / _TINY for x in (*rows.weights.tolist(), *rows.biases.tolist())):
            return None
        weights, biases = rows.weights.astype(float), rows.biases.astype(float)
        rounding, stages, entries = (int(rows.lengths.max(initial=0)) + 4) * 2.0**-51, [], 0
        for first, last in pairwise([*network.layers.tolist(), len(rows)]):
            terms = slice(rows.starts[first], rows.starts[last])
            reads, columns = np.unique(rows.sources[terms], return_inverse=True)
            if (entries := entries + len(reads) * (last - first)) > _MOST_ENTRIES:
                return None
            matrix = np.zeros((last - first, len(reads)))
            matrix[np.repeat(np.arange(last - first), rows.lengths[first:last]), columns] = weights[terms]
            is_run = len(reads) and reads[-1] - reads[0] + 1 == len(reads)
            stages.append(
                _Stage(
                    slice(inputs + first, inputs + last),
                    slice(reads[0], reads[-1] + 1) if is_run else reads,
                    matrix,
                    biases[first:last, None],
                    abs(matrix) * (1 + rounding),
                )
            )
        return FloatNetwork(network, stages, rounding)

    @np.errstate(all="ignore")
    def __call__(self, vectors: Array) -> tuple[Array, Array]:
        """The outputs for [batch, inputs] of bits, and bounds on their errors, which an overflow leaves not finite."""
        network, rounding = self._network, self._rounding
        # A value's slack is its error, plus what rounding may make of it in a reader's sum.
        values, slack = np.empty((2, network.input_count + len(network.rows), len(vectors)))
        values[: network.input_count] = vectors.T
        slack[: network.input_count] = rounding * values[: network.input_count]
        for stage in self._stages:
            sums = np.matmul(stage.weights, values[stage.reads], out=values[stage.rows])
            sums += stage.biases
            errors = np.matmul(stage.magnitudes, slack[stage.reads], out=slack[stage.rows])
            errors += rounding * abs(stage.biases)
            if stage is not self._stages[-1]:
                is_live = ~(sums + errors <= 0)  # a neuron that is surely 0 has no error
                np.maximum(sums, 0, out=sums)
                errors += rounding * sums + _TINY
                errors *= is_live
        return sums.T, errors.T
