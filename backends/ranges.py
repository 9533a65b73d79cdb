"""What is known of a network's values when its own ranges are missing or cannot be trusted."""

from reluc.ir.arrays import Array
from reluc.ir.network import Network
from reluc.ir.rows import Rows, exact_array

# The note that tells a boolean network without ranges from a fitted one: both have no `upper`.
UNKNOWN_RANGES = {"ranges": "unknown: none are stated for these weights, and interval arithmetic diverges"}

_HEADROOM_BITS = 64


def is_fitted(network: Network) -> bool:
    """Whether the network is meant for real data rather than bits."""
    return network.upper is None and network.notes.get("ranges") != UNKNOWN_RANGES["ranges"]


def interval_bounds(rows: Rows, inputs: int, neurons: int) -> Array | None:
    """A bound for each neuron on 0/1 inputs, or None once one dwarfs every weight.

    Intervals can double with each layer, so going on would take memory quadratic in the depth, for no use.
    """
    largest = max(abs(rows.weights).max(initial=1), abs(rows.biases).max(initial=1))
    limit = int(largest) << _HEADROOM_BITS
    starts, sources, weights = rows.starts.tolist(), rows.sources.tolist(), rows.weights.tolist()
    upper = [1] * inputs
    for row, high in enumerate(rows.biases[:neurons].tolist()):
        for at in range(starts[row], starts[row + 1]):
            if weights[at] > 0:
                high += weights[at] * upper[sources[at]]
        if high > limit:
            return None
        upper.append(max(0, int(-(-high // 1))))
    return exact_array(upper[inputs:])
