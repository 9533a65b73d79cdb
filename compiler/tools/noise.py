"""How much Gaussian noise on its weights a network tolerates.

Every weight and bias gets noise of one standard deviation: in a layered network the zeros of its dense matrices too,
since training moves those as well. A vector is *right* if each output moves by less than 1/2.

No noisy matrix is drawn. On one vector, the noise of a row adds up to a single Gaussian, whose variance is the sum of
the squares of the values that the row reads, and of 1 for its bias.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from reluc.backends.floats import as_floats
from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError
from reluc.ir.jit import kernel
from reluc.ir.measures import input_bounds
from reluc.ir.network import Network

RIGHT_SHARE = 0.99  # of the vectors, under a noise that is tolerated
VECTORS = 4096  # about 40 are then wrong at the limit, which places it within a few percent

_TILE: Final = 64  # vectors evaluated together
_DRAWS = 1 << 20  # standard normal numbers; each row reads a stretch of them, from a random place
_FAINTEST = -48  # the least noise tried, as a power of two; float64 can follow little less
_HALVINGS = 11  # of the range of exponents, which leaves an error under 2%


def tolerated_noise(network: Network) -> float:
    """The largest standard deviation at which RIGHT_SHARE of random vectors stay right, to two digits; or 0."""
    trial, low, high = _Trial(network), float(_FAINTEST), 0.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if trial.right_share(2**middle, RIGHT_SHARE) >= RIGHT_SHARE else (low, middle)
    return float(f"{2**low:.2g}") if low > _FAINTEST else 0.0


def right_share(network: Network, noise: float) -> float:
    """The share of random vectors that stay right under noise of this standard deviation."""
    return _Trial(network).right_share(noise)


class _Arrays(NamedTuple):
    starts: Array
    sources: Array
    weights: Array
    biases: Array
    opens_layer: Array  # for each row, whether it is the first of a dense matrix
    draws: Array
    places: Array  # for each row, where its draws begin


class _Trial:
    """The same vectors and draws serve every strength of noise, so the result is repeatable."""

    def __init__(self, network: Network) -> None:
        if network.meaning.real_data:
            raise RelucError("noise is measured on bits or integers, and this network takes real data")
        rows, chance, (low, high) = network.rows, np.random.default_rng(0), input_bounds(network)
        self._arrays = _Arrays(
            rows.starts,
            rows.sources,
            as_floats(rows.weights, "float64"),
            as_floats(rows.biases, "float64"),
            np.isin(np.arange(len(rows)), network.layers) & network.is_layered,
            chance.standard_normal(_DRAWS + VECTORS),
            chance.integers(0, _DRAWS, len(rows)),
        )
        self._network = network
        self._inputs = chance.integers(low[:, None], high[:, None], (len(low), VECTORS), endpoint=True)
        self._values = np.empty((network.input_count + len(rows), _TILE))
        self._expected = [self._outputs(first, 0).copy() for first in range(0, VECTORS, _TILE)]

    def right_share(self, noise: float, least: float = 0) -> float:
        """It stops early once the share must be below `least`."""
        right = VECTORS
        for tile, expected in enumerate(self._expected):
            right -= int((~(np.abs(self._outputs(tile * _TILE, noise) - expected) < 0.5).all(axis=0)).sum())
            if right < least * VECTORS:
                break
        return right / VECTORS

    def _outputs(self, first: int, noise: float) -> Array:
        network, values = self._network, self._values
        inputs = network.input_count
        values[:inputs] = self._inputs[:, first : first + _TILE]
        _run(self._arrays, network.is_layered, inputs, network.neurons, first, float(noise), values, np.empty(_TILE))
        return values[inputs + network.neurons :]


@kernel
def _run(
    net: _Arrays, dense: bool, inputs: int, neurons: int, first: int, noise: float, values: Array, squares: Array
) -> None:
    layer_start = 0
    for row in range(len(net.biases)):
        result = values[inputs + row]
        result[:] = net.biases[row]
        if net.opens_layer[row] or not dense:
            squares[:] = 1
        if net.opens_layer[row]:
            for source in range(layer_start, inputs + row):
                for lane in range(_TILE):
                    squares[lane] += values[source, lane] ** 2
            layer_start = inputs + row
        for at in range(net.starts[row], net.starts[row + 1]):
            read, weight = values[net.sources[at]], net.weights[at]
            for lane in range(_TILE):
                result[lane] += weight * read[lane]
            for lane in range(0 if dense else _TILE):
                squares[lane] += read[lane] ** 2
        draws = net.draws[net.places[row] + first :]
        for lane in range(_TILE):
            noisy = result[lane] + noise * math.sqrt(squares[lane]) * draws[lane]
            result[lane] = 0 if row < neurons and noisy < 0 else noisy
