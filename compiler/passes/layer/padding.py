"""Filling a layered network out to a chosen shape, which changes no output on any real input."""

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError
from reluc.ir.network import Network
from reluc.ir.rows import Rows
from reluc.ir.settings import Settings
from reluc.passes.layer.shape import Shape, ShapeError, require_size
from reluc.passes.layer.splicing import ZERO_ORIGIN, Splice, with_layer_repeated


def padded(network: Network, settings: Settings) -> Network:
    """The narrowest layer is copied until the depth is reached. An idle neuron has no weights, and nothing reads it."""
    if not (settings.width or settings.depth):
        return network
    if not network.is_layered:
        raise RelucError('pass "pad" needs a layered network, so it must come after "layer"')
    if not network.input_count and not network.neurons:  # there is nothing to copy
        require_size((settings.width or 1) * (settings.depth or 1))
        return _with_idle(network, np.full(settings.depth or 1, settings.width or 1))
    if not network.neurons:  # a shape has at least one layer
        network = with_layer_repeated(network, 0, 1)
    if (reached := Shape.of(network)).excess(settings) > 1:
        raise ShapeError(settings, reached)
    sizes, missing = np.diff(network.layers), (settings.depth or reached.depth) - reached.depth
    if settings.width:
        require_size(settings.width * (reached.depth + missing))
    if missing:
        require_size(network.neurons + missing * int(sizes.min()))
        network = with_layer_repeated(network, 1 + int(sizes.argmin()), missing)
    return _with_idle(network, settings.width - np.diff(network.layers)) if settings.width else network


def _with_idle(network: Network, counts: Array) -> Network:
    """With so many more neurons in each layer."""
    levels = np.repeat(1 + np.arange(len(counts)), counts)
    zeros, splice = np.zeros(len(levels) + 1, np.int64), Splice(network)
    splice.add(Rows(zeros, np.zeros(0, np.int32), zeros[:0], zeros[1:]), levels, 0, ZERO_ORIGIN)
    return splice.finish()
