"""Ranges for a network that states none, or whose own cannot be trusted."""

import math
from collections.abc import Sequence
from dataclasses import replace

from reluc.ir.affine import Affine, Number, interval
from reluc.ir.arrays import Array
from reluc.ir.clusters import Clusters
from reluc.ir.measures import measure
from reluc.ir.network import Network
from reluc.ir.number_types import FLOAT_TYPES
from reluc.ir.rows import exact_array

# Intervals can double with each layer. Past this many bits over the largest weight they are given up, since going on
# would take memory quadratic in the depth, for no use.
_HEADROOM_BITS = 64


def with_ranges(network: Network, enough: int = FLOAT_TYPES["float32"].significand_bits) -> Network:
    """The network with proven ranges, or none, and a note of how they were found.

    Interval arithmetic is quick, and serves if it gives a precision of `enough` bits or fewer.
    """
    network = replace(network, upper=_upper_bounds(network))
    method = "by interval arithmetic"
    if (network.upper is None or (measure(network).precision or 0) > enough) and not network.meaning.scores:
        network = replace(network, upper=_upper_bounds(network, Clusters(network.interface.input_ranges)))
        method = "by local analysis"
    if network.upper is None:
        method = "unknown: none are stated for these weights, and interval arithmetic diverges"
    meaning = replace(network.meaning, outputs_checked=False)
    return replace(network, notes={**network.notes, "ranges": method}, meaning=meaning)


def outputs_are_in_range(network: Network) -> bool:
    """Whether each output is known, or can be proved, to be an integer in its port's range."""
    if network.meaning.real_data or network.meaning.scores:
        return False
    if network.meaning.outputs_checked:
        return True
    clusters = Clusters(network.interface.input_ranges)
    if not network.rows.is_int64 or (upper := _upper_bounds(network, clusters)) is None or not clusters.has_steps_left:
        return False
    bounds = network.interface.input_ranges + [(0, high) for high in upper.tolist()]
    for row, (low, high) in enumerate(network.interface.output_ranges, network.neurons):
        form = clusters.tightened(bounded(network.rows.terms(row), int(network.rows.biases[row]), bounds))
        if form.low < low or form.high > high:
            return False
    return True


def bounded(terms: dict[int, Number], bias: Number, bounds: Sequence[tuple[Number, Number]]) -> Affine:
    """A form with the bounds that interval arithmetic gives it."""
    return Affine(terms, bias, *interval(terms.items(), bias, bounds.__getitem__))


def _upper_bounds(network: Network, clusters: Clusters | None = None) -> Array | None:
    rows, bounds = network.rows, list(network.interface.input_ranges)
    largest = max(abs(rows.weights).max(initial=1), abs(rows.biases).max(initial=1))
    limit = math.ceil(largest) * max((high - low for low, high in bounds), default=1) << _HEADROOM_BITS
    starts, sources, weights = rows.starts.tolist(), rows.sources.tolist(), rows.weights.tolist()
    for row, bias in enumerate(rows.biases[: network.neurons].tolist()):
        terms = dict(zip(sources[starts[row] : starts[row + 1]], weights[starts[row] : starts[row + 1]], strict=True))
        if (form := bounded(terms, bias, bounds)).high > limit:
            return None
        high = clusters.add_neuron(form) if clusters and clusters.has_steps_left else int(-(-form.high // 1))
        bounds.append((0, max(high, 0)))
    return exact_array([high for _, high in bounds[network.input_count :]])
