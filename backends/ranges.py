"""What is known of a network's values when its own ranges are missing or cannot be trusted."""

import math
from collections.abc import Sequence
from dataclasses import replace

from reluc.ir.arrays import Array
from reluc.ir.network import Network
from reluc.ir.rows import Rows, exact_array

_HEADROOM_BITS = 64


def is_fitted(network: Network) -> bool:
    return network.meaning.real_data


def with_interval_bounds(network: Network) -> Network:
    """The network with the ranges that interval arithmetic gives, and a note that says so."""
    upper = interval_bounds(network.rows, network.interface.input_ranges, network.neurons)
    unknown = "unknown: none are stated for these weights, and interval arithmetic diverges"
    origin = unknown if upper is None else "by interval arithmetic"
    return replace(network, upper=upper, notes={**network.notes, "ranges": origin})


def interval_bounds(rows: Rows, input_ranges: Sequence[tuple[int, int]], neurons: int) -> Array | None:
    """A bound for each neuron on inputs in these ranges, or None once one dwarfs every weight.

    Intervals can double with each layer, so going on would take memory quadratic in the depth, for no use.
    """
    largest = max(abs(rows.weights).max(initial=1), abs(rows.biases).max(initial=1))
    limit = math.ceil(largest) * max((high - low for low, high in input_ranges), default=1) << _HEADROOM_BITS
    starts, sources, weights = rows.starts.tolist(), rows.sources.tolist(), rows.weights.tolist()
    bounds = list(input_ranges)
    for row, high in enumerate(rows.biases[:neurons].tolist()):
        for at in range(starts[row], starts[row + 1]):
            high += weights[at] * bounds[sources[at]][weights[at] > 0]
        if high > limit:
            return None
        bounds.append((0, max(0, int(-(-high // 1)))))
    return exact_array([high for _, high in bounds[len(input_ranges) :]])
