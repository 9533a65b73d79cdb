"""A proved lower bound on the neurons of any network that computes what a given one does.

Outputs are affine in the inputs and the neurons. So, modulo the affine functions of the inputs, k neurons give outputs
of rank at most k. Also, a function of bits needs two neurons if it is none of those that one can give. Both facts
survive an affine change of the inputs, so they are looked for on small cubes among the input vectors. Which cubes are
sampled decides how high the bound is, never whether it holds.
"""

from itertools import pairwise

import numpy as np

from reluc.backends.evaluators.choice import Evaluator
from reluc.backends.floats import stats_of
from reluc.constructions.chain import cube, inputs_of
from reluc.constructions.four_inputs import INPUTS, listed_network
from reluc.ir.arguments import checked
from reluc.ir.arrays import Array
from reluc.ir.measures import input_bounds
from reluc.ir.network import Network

_BUDGET = 1 << 29  # terms on one vector in the fast evaluator; some hundredths of a second
_PORT_STEPS = 64  # making or reading one input or output, in the same unit
_EXACT_STEPS = 1 << 12  # a term in unbounded numbers
_FAST_PRECISION = 60  # bits up to which the fast evaluator serves
_PLAIN_BUDGET = 1 << 22  # terms on one vector that NumPy evaluates sooner than the fast evaluator loads
_MOST_PLAIN_LAYERS = 1000  # each costs some calls
_WHOLE = 10  # inputs up to which all vectors are used, so that the rank is the true one
_FEWEST_CUBES, _MOST_CUBES = 16, 64
_DENSITIES = np.array([1 / 2, 1, 0, 1 / 2, 1 / 8, 7 / 8, 1 / 2])  # of a cube's first corner, so that wide gates switch
_HIGHEST_RANK = 256  # elimination takes its cube
_MOST_OUTPUTS = 2 * _HIGHEST_RANK  # that are looked at, of those that vary
_PRIME = 65521  # a rank modulo a prime is at most the real one; sums of products modulo this one are exact in floats


@checked
def lower_bound(network: Network) -> int | None:
    """How many neurons any ReLU network needs to give exactly these outputs, on all bits or integers that it takes.

    That covers any real weights, any depth and skip connections. It is None for a network on real data or with scores.
    """
    if network.meaning.real_data or network.meaning.scores:
        return None
    inputs, outputs, stats = network.input_count, len(network.interface.outputs), stats_of(network)
    if not (inputs and outputs and network.neurons):
        return 0
    terms = len(network.rows.sources) + len(network.rows)
    is_fast = network.rows.is_int64 and stats.precision is not None and stats.precision <= _FAST_PRECISION
    steps = (terms if is_fast else _EXACT_STEPS * terms + stats.p_size) + _PORT_STEPS * (inputs + outputs)
    affordable = _BUDGET // steps
    plainly = _PLAIN_BUDGET // (terms + inputs) if is_fast and stats.depth <= _MOST_PLAIN_LAYERS else 0
    low, high = input_bounds(network)

    def tables(corners: Array) -> Array:
        """From [cubes, points, inputs] to [outputs, cubes, points]."""
        vectors = corners.reshape(-1, inputs)
        found = _plain_outputs(network, vectors) if len(vectors) <= plainly else None
        return (Evaluator(network)(vectors).T if found is None else found).reshape(outputs, *corners.shape[:2])

    rank = 0
    if inputs <= _WHOLE and 1 << inputs <= affordable and not network.interface.has_integer_ports:
        found = tables(cube(inputs)[1:].T[None])
        rank = _rank(found)
        if inputs <= INPUTS or rank != 1:
            return _raised(rank, found)
    wanted = plainly >> INPUTS if plainly >> INPUTS >= _FEWEST_CUBES else _MOST_CUBES
    if not (count := min(wanted, _MOST_CUBES, affordable >> INPUTS)):
        return 0
    found = tables(_sampled_cubes(low, high, count))
    return _raised(max(rank, _rank(found)), found)


def _plain_outputs(network: Network, vectors: Array) -> Array | None:
    """[outputs, vectors] with no kernel, so that a first run need not compile one for a line of its report.

    None if a neuron leaves its stated range, on which the precision rests, so that int64 might overflow.
    """
    assert network.upper is not None
    rows, inputs = network.rows, network.input_count
    values = np.empty((inputs + len(rows), len(vectors)), np.int64)
    values[:inputs], values[inputs:] = vectors.T, rows.biases[:, None]
    for first, last in pairwise([*network.layers.tolist(), len(rows)]):
        sums, starts = values[inputs + first : inputs + last], rows.starts[first : last + 1]
        terms, filled = slice(starts[0], starts[-1]), np.diff(starts) > 0
        products = values[rows.sources[terms]] * rows.weights[terms, None]
        sums[filled] += np.add.reduceat(products, starts[:-1][filled] - starts[0])
        if first < network.neurons and (np.maximum(sums, 0, out=sums).max(axis=1) > network.upper[first:last]).any():
            return None
    return values[inputs + network.neurons :]


def _sampled_cubes(low: Array, high: Array, count: int) -> Array:
    """[cubes, points, inputs]. An input moves from end to end along one of the cube's axes, or stays. In every other
    cube, a wide one takes a step along each axis instead."""
    generator, shape = np.random.default_rng(0), (count, 1, len(low))
    is_high = generator.random(shape) < np.resize(_DENSITIES, count)[:, None, None]
    axes = generator.integers(0, np.resize([INPUTS, INPUTS, 4 * INPUTS], count)[:, None, None], shape)
    ends = (np.arange(1 << INPUTS, dtype=np.uint16)[:, None] >> axes.astype(np.uint16) & 1).astype(np.uint8) ^ is_high
    if not low.any() and (high == 1).all():
        return ends
    corners, wide = np.where(ends, high, low), np.flatnonzero(high - low >= INPUTS)
    longest = (high - low)[wide] // INPUTS
    for corner in corners[1::2]:
        offsets = cube(INPUTS)[1:].T @ generator.integers(-longest, longest, (INPUTS, len(wide)), endpoint=True)
        lowest, highest = low[wide] - offsets.min(axis=0), high[wide] - offsets.max(axis=0)
        corner[:, wide] = offsets + generator.integers(lowest, highest, endpoint=True)
    return corners


def _rank(tables: Array) -> int:
    """Of [outputs, cubes, points], modulo the functions that are affine on each cube."""
    tables = tables[(tables != tables[:, :, :1]).any(axis=(1, 2))][:_MOST_OUTPUTS]
    if not len(tables) or (tables.dtype == object and (tables % 1).any()):
        return 0
    values = ((tables if tables.dtype == object else tables.astype(np.int64)) % _PRIME).astype(float)
    values -= values[:, :, :1]
    axes = cube(inputs_of(tables[0]))[1:]
    matrix = (values - values[:, :, 1 << np.arange(len(axes))] @ axes).reshape(len(tables), -1).astype(np.int64)
    generator, size = np.random.default_rng(0), min(*matrix.shape, _HIGHEST_RANK)
    for _ in range(2):  # a product has no higher rank than its factor
        if len(matrix := matrix.T % _PRIME) > size:
            matrix = (generator.integers(0, _PRIME, (size, len(matrix))).astype(float) @ matrix).astype(np.int64)
    rank = 0
    for at, row in enumerate(matrix):
        row %= _PRIME
        if row[pivot := row.argmax()]:
            rank += 1
            rest = matrix[at + 1 :]
            rest -= rest[:, pivot, None] % _PRIME * (row * pow(int(row[pivot]), -1, _PRIME) % _PRIME)
    return rank


def _raised(rank: int, tables: Array) -> int:
    """To 2, if on some cube an output is a function of bits that no single neuron can give."""
    if rank != 1:
        return rank
    functions = tables[:_MOST_OUTPUTS].reshape(-1, tables.shape[2])
    functions = functions[((functions == 0) | (functions == 1)).all(axis=1)].astype(np.int64)
    distinct = np.unique(functions @ (1 << np.arange(tables.shape[2])), return_index=True)[1]
    return 1 + any(len(listed_network(functions[at, None]).neurons) > 1 for at in distinct[:_MOST_CUBES])
