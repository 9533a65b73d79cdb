"""Weights with too many significant bits, shared out over twins of the neurons that they read."""

import numpy as np

from reluc.ir.affine import Affine
from reluc.ir.arrays import Array
from reluc.ir.network import Network
from reluc.ir.rows import Rows
from reluc.passes.layer.splicing import Splice, with_layer_repeated


def with_short_weights(network: Network, bits: int) -> Network:
    """A layered network whose integer weights have at most so many significant bits. No row's totals change."""
    # A twin takes all the weights of its original, so one round can leave long ones in the layer before.
    while network.rows.is_int64 and (is_long := long_weights(network.rows.weights, bits)).any():
        if network.rows.sources[is_long].min() < network.input_count:
            network = with_layer_repeated(network, 0, 1)
        else:
            network = _shortened(network, is_long, bits)
    return network


def long_weights(weights: Array, bits: int) -> Array:
    """Which of these integers have more significant bits."""
    return np.abs(weights) // (weights & -weights) >> bits > 0


def _shortened(network: Network, is_long: Array, bits: int) -> Network:
    """Each long weight keeps its lowest bits, and hands the rest to a twin."""
    rows, splice = network.rows, Splice(network)
    originals = np.unique(rows.sources[is_long])
    twins = splice.add(rows.picked(originals - network.input_count), splice.levels[originals], *splice.facts(originals))
    twin_of = dict(zip(originals.tolist(), twins.tolist(), strict=True))
    changed = np.flatnonzero(rows.sums(is_long.astype(np.int64)))
    forms = []
    for row in changed.tolist():
        terms = rows.terms(row)
        span = slice(rows.starts[row], rows.starts[row + 1])
        for source in rows.sources[span][is_long[span]].tolist():
            weight = terms[source]
            terms[source] = abs(weight) % ((weight & -weight) << bits) * (1 if weight > 0 else -1)
            terms[twin_of[source]] = weight - terms[source]
        forms.append(Affine(terms, rows.biases.item(row), 0, 0))
    order = np.arange(len(rows))
    order[changed] = len(rows) + np.arange(len(changed))
    splice.rows = Rows.stacked([rows, Rows.of(forms)]).picked(order)
    return splice.finish()
