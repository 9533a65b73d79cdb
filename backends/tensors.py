"""A network as stages over tensors, which is how files and frameworks see it.

Tensor 0 is the input and tensor k is layer k, counted from 1. Stage k computes tensor k + 1, and the last stage is
the readout.
"""

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import starts_of
from reluc.ir.network import Network


def stage_rows(network: Network) -> Array:
    """Stage k has the rows result[k]:result[k + 1]."""
    return np.append(network.layers, len(network.rows))


def tensor_values(network: Network) -> Array:
    """Tensor k holds the values result[k]:result[k + 1]."""
    return np.append(0, network.input_count + network.layers)


class Concatenations:
    """For each stage, the tensors that it reads, laid end to end. A stage with no terms reads the tensor before it."""

    def __init__(self, network: Network) -> None:
        bounds, sources = tensor_values(network), network.rows.sources
        count = len(bounds) - 1
        widths, stages = np.diff(bounds), np.arange(count)
        terms = np.diff(network.rows.starts[stage_rows(network)])
        keys = np.repeat(stages * count, terms) + np.repeat(stages, widths)[sources]
        pairs, pair_of_term = np.unique(np.append(keys, stages[terms == 0] * (count + 1)), return_inverse=True)
        self.tensors = pairs % count  # stage k reads tensors[starts[k]:starts[k + 1]]
        self.starts = starts_of(np.bincount(pairs // count))
        offsets = starts_of(widths[self.tensors])
        self.widths = np.diff(offsets[self.starts])
        shifts = offsets[:-1] - offsets[self.starts[pairs // count]] - bounds[self.tensors]
        self.columns = sources + shifts[pair_of_term[: len(sources)]]  # of each term, in its stage's concatenation
