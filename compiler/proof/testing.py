"""Testing a network against its circuit. Effort is counted in steps, so the verdict does not depend on the machine."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from reluc.backends.evaluators import OutOfRange
from reluc.backends.evaluators.choice import SMALL_JOB, Evaluator
from reluc.backends.evaluators.exact import evaluate_exactly
from reluc.backends.evaluators.lanes import program_for
from reluc.backends.printable import shown_ports
from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.errors import MismatchError, RelucError
from reluc.ir.network import Network
from reluc.ir.simulate import every_vector, pack, random_vectors, unpack
from reluc.proof.goals import Goals
from reluc.proof.ports import Pairing
from reluc.proof.specification import Specification, is_wrong

# A step is one term on one vector in the fast evaluator. Other work is priced in the same unit.
_BUDGET = 1 << 32
_PORT_STEPS = 64  # unpacking and comparing one bit
_TABLE_STEPS = 32  # one index or output bit of a table
_EXACT_STEPS = 1 << 10  # one term in unbounded numbers, and as much again for each 2,048 bits of it
_MOST_RANDOM = 4096
_FEWEST_RANDOM = 16
_BITS_AT_ONCE = 1 << 24
_SHOWN_PORTS = 40


def check(circuit: Circuit, network: Network, seed: int = 0) -> str:
    """Compare the two on every vector if that is quick, else on random ones, and say which it was.

    Raises MismatchError for an output that differs or is not a bit, and for a neuron outside its proven range.
    """
    try:
        goals = Goals(circuit, network, Pairing(circuit.interface, network))
    except RelucError as error:
        raise MismatchError(error.cause) from None
    circuit, network = goals.specification.circuit, goals.on_bits
    inputs, outputs = circuit.input_count, len(circuit.outputs)
    run, network_steps = _evaluator(network, word_outputs=not goals.specification.is_bits)
    table_bits = sum(cell.width + sum(cell.word_widths) for cell in circuit.cells.values())
    steps = network_steps + len(circuit.operands) + _TABLE_STEPS * table_bits + _PORT_STEPS * (inputs + outputs + 1)
    affordable = max(_FEWEST_RANDOM, _BUDGET // steps)
    if inputs < affordable.bit_length():
        count, packed = 1 << inputs, every_vector(inputs)
        verdict = f"checked on all {count:,} inputs" if inputs else "checked on its one input"
    else:
        count = min(_MOST_RANDOM, 1 << affordable.bit_length() - 1)
        packed = random_vectors(inputs, -(-count // 64), seed)
        if count < 64:  # the densities lie side by side in a word
            packed = _spread(packed, count)
        verdict = f"tested on {count:,} random vectors"
    for vectors, expected, free in _batches(goals.specification, packed, count):
        try:
            found = run(vectors)
        except OutOfRange as error:
            if error.row < network.neurons:
                raise MismatchError(f"neuron {error.row} exceeds its proven range") from None
            found = evaluate_exactly(network, vectors)
        if (wrong := is_wrong(found, expected, free).any(axis=1)).any():
            example = goals.counterexample(vectors[wrong.argmax()])
            assert example, "a counterexample did not replay"
            # As `reluc run` takes it: by ports if they are few, else as a line of a vector file.
            by_ports = 0 < len(example.inputs) <= _SHOWN_PORTS or goals.network.interface.has_integer_ports
            place = shown_ports(example.inputs) if by_ports else f'the vector "{example.vector}"'
            raise MismatchError(f"{example.fault}, at {place}")
    return verdict


def _evaluator(network: Network, word_outputs: bool) -> tuple[Callable[[Array], Array], int]:
    """An evaluator that enforces the network's ranges, and its steps for each vector."""
    rows, upper = network.rows, network.upper
    terms = len(rows.sources) + len(rows)
    if upper is not None and terms << min(network.input_count, 64) > SMALL_JOB:
        if program := program_for(network, upper, word_outputs):
            return program, terms
    elif upper is None and rows.is_int64:
        return Evaluator(network), 8 * terms
    arrays = [array for array in (rows.weights, rows.biases, upper) if array is not None and array.dtype == object]
    numbers = [number for array in arrays for number in array.tolist()]
    terms += sum(number.numerator.bit_length() for number in numbers) // 2048
    # Each sum of fractions takes a greatest common divisor, in time about quadratic in their length.
    lengths = [number.denominator.bit_length() for number in numbers if number.denominator != 1]
    terms *= 4 + (max(lengths) // 512) ** 2 if lengths else 1
    return partial(evaluate_exactly, network, upper=upper), _EXACT_STEPS * terms


def _spread(packed: Array, count: int) -> Array:
    """The first two vectors of a word, then evenly spaced ones."""
    lanes = np.arange(0, 64, 64 // count)
    lanes[1] = 1
    return pack(unpack(packed, 64)[lanes])


def _batches(source: Specification, packed: Array, count: int) -> Iterator[tuple[Array, Array, Array]]:
    """The vectors, their outputs, and where either bit is right."""
    words = max(4, _BITS_AT_ONCE // (64 * (1 + len(packed) + 2 * len(source.circuit.outputs))))
    for first in range(0, packed.shape[1], words):
        size = min(64 * words, count - 64 * first)
        batch = packed[:, first : first + words]
        yield unpack(batch, size), *source.expected(batch, size)
