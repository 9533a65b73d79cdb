"""Running a network on the values that a user gave, and naming its results."""

from collections.abc import Iterator, Sequence
from typing import Any

import gmpy2
import numpy as np

from reluc.api.model import Model
from reluc.api.vectors import Inputs, read_vectors
from reluc.grammar.source import Source
from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError


def run(model: Model, assignments: Sequence[str], path: str | None, reset: int | None = None) -> Array:
    """The outputs for each vector. Assignments hold for every vector of the file, or give the first state.

    Where the file gives no state, a sequential network takes a clock step for each vector.
    """
    inputs = Inputs(model)
    fixed = inputs.assigned(assignments)
    positions, values = read_vectors(path, inputs) if path else ([], np.zeros((1, 0), np.uint8))
    if twice := fixed.keys() & positions:
        raise RelucError(f"both the file and the command line give {inputs.listed(twice)}")
    state = range(inputs.first_state, inputs.count)
    stepping = bool(state) and not any(position in state for position in positions)
    if stepping:
        resets = (reset if value is None else value for value in model.interface.resets)
        fixed = {at: value for at, value in zip(state, resets, strict=True) if value is not None} | fixed
    if missing := set(range(inputs.count)) - fixed.keys() - set(positions):
        open_state = stepping and min(missing) in state
        advice = "; the source leaves the reset open, so give PORT=VALUE, or --reset 0 for all" if open_state else ""
        file = path and Source.name_of(path)
        raise RelucError(f"no value is given for {inputs.listed(missing)}{advice}", None if open_state else file)
    vectors = np.zeros((len(values), inputs.count), object if inputs.real else np.uint8)
    vectors[:, positions] = values
    vectors[:, list(fixed)] = list(fixed.values())
    if not stepping or not len(vectors):
        return model(vectors)
    steps = [model(vectors[0])]
    for vector in vectors[1:]:
        steps.append(model(np.concatenate([vector[: state.start], steps[-1][-len(state) :]])))
    return np.array(steps)


def named_outputs(model: Model, outputs: Array) -> Iterator[dict[str, Any]]:
    """For each vector, its buses as numbers; or each output by itself, where they are not bits."""
    if model.meaning.real_data or outputs.dtype != np.uint8:
        return (dict(zip(model.interface.outputs, row, strict=True)) for row in outputs.tolist())
    columns = {name: _numbers(outputs[:, places]) for name, places in model.interface.output_ports.items()}
    return ({name: column[row] for name, column in columns.items()} for row in range(len(outputs)))


def _numbers(bits: Array) -> list[int]:
    if bits.shape[1] < 64:
        return (bits @ (1 << np.arange(bits.shape[1]))).tolist()
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(bits, axis=1, bitorder="little")]


def number_text(number: Any, hexadecimal: bool = False) -> str:
    """A whole number, a decimal where it ends, or p/q: never rounded."""
    if type(number) is int and number.bit_length() < 64 and not hexadecimal:
        return str(number)
    top, bottom = gmpy2.mpz(number.numerator), gmpy2.mpz(number.denominator)
    if bottom == 1:
        return hex(top) if hexadecimal else str(top)
    odd, twos = gmpy2.remove(bottom, 2)
    rest, fives = gmpy2.remove(odd, 5)
    if rest != 1:
        return f"{top}/{bottom}"
    places = max(twos, fives)
    digits = str(abs(top) * 10**places // bottom).zfill(places + 1)
    return f"{'-' * (top < 0)}{digits[:-places]}.{digits[-places:]}"
