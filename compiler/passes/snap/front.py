"""Two layers in front of a network, which turn inputs near 0 and 1 into bits.

With h = max(0, 1 - 2x), the value max(0, 1 - 2h) is exactly 0 up to x = 1/4 and exactly 1 from x = 1/2, also in
floating point. The same h gives min(x, 1 - x) = 1 - x - h, whose sum g says how far the input is from a bit vector.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from reluc.ir.affine import Affine, total, variable
from reluc.ir.errors import RelucError
from reluc.ir.network import Domain, Front, Network, in_layers
from reluc.ir.rows import Rows, exact_array


def snapped(network: Network) -> Network:
    """A layered network stays layered, at one more neuron in each layer."""
    if network.domain is not Domain.BITS:
        raise RelucError('pass "snap" rounds inputs to bits, and this network takes integers or real data')
    if network.meaning.front is Front.HARDENED:
        raise RelucError('pass "snap" cannot follow hardening, which already rounds the inputs')
    n, neurons, depth = network.input_count, network.neurons, len(network.layers) - 1
    inputs, hinges = [variable(at) for at in range(n)], [variable(n + at) for at in range(n)]
    front: list[Affine] = [*(1 - 2 * x for x in inputs), n - total(inputs), *(1 - 2 * h for h in hinges)]
    distance = variable(2 * n) - total(hinges)
    renumber = 2 * n + 1 + np.arange(n + neurons)
    carried = []
    for at in range(1 + depth if network.is_layered else 0):
        carried.append(distance)
        distance = variable(3 * n + 1 + neurons + at)
    body, readouts = np.split(np.arange(len(network.rows)), [neurons])
    rows = [
        Rows.of(front),
        network.rows.picked(body, renumber),
        Rows.of(carried),
        network.rows.picked(readouts, renumber),
        Rows.of([distance]),
    ]
    levels: list[Any] = [
        [1] * (n + 1),
        [2] * n,
        np.repeat(3 + np.arange(depth), np.diff(network.layers)),
        2 + np.arange(len(carried)),
    ]
    upper = None
    if network.upper is not None:
        upper = exact_array([*[1] * n, n, *[1] * n, *network.upper.tolist(), *[n] * len(carried)])
    label = "g"
    while label in network.interface.outputs or label in network.interface.output_ports:
        label += "_"
    # The state of a sequential circuit would have to come last, so it becomes ordinary ports.
    interface = replace(network.interface, outputs=(*network.interface.outputs, label), resets=())
    net_rows = network.net_rows.picked(np.arange(len(network.net_rows)), renumber)
    result = in_layers(
        interface, Rows.stacked(rows), upper, network.net_names, net_rows, None, np.concatenate(levels).astype(np.int64)
    )
    return replace(result, notes=network.notes, meaning=replace(network.meaning, front=Front.SNAPPED))
