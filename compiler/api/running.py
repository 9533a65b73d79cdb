"""Running a network on the values that a user gave, and naming its results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import gmpy2
import numpy as np

from reluc.api.model import Model
from reluc.api.named_ports import NamedPorts
from reluc.api.stepping import first_state, take_step
from reluc.api.vectors import Vectors, read_vectors, split_assignments
from reluc.grammar.source import Source
from reluc.ir.arrays import Array
from reluc.ir.errors import MismatchError, RelucError

_UNCHECKED = ("", "-", "x", "?")


@dataclass(frozen=True)
class Results:
    ports: NamedPorts
    outputs: Array  # [vectors, positions]
    shown: int  # how many positions are printed; a trace leaves out the next state
    vectors: Vectors

    def rows(self, patterns: bool = False) -> Iterator[dict[str, Any]]:
        """For each vector, its buses as numbers; or each output by itself, where they are not bits."""
        columns = {name: self.ports.numbers(name, self.outputs, patterns) for name in self.ports.within(0, self.shown)}
        return ({name: column[row] for name, column in columns.items()} for row in range(len(self.outputs)))

    def check(self, hexadecimal: bool = False) -> None:
        """Compare the outputs with the file's columns of expected ones."""
        source, ports, compared, wrong = self.vectors.source, self.ports, 0, []
        if source is None or ports.real:
            return
        for name, texts in self.vectors.expected.items():
            found = ports.numbers(name, self.outputs, patterns=True)
            for row, (line, text) in enumerate(zip(self.vectors.lines, texts, strict=True)):
                if text.lower() not in _UNCHECKED:
                    compared += 1
                    try:
                        if ports.pattern(name, text) != found[row]:
                            wrong.append((row, name, text))
                    except RelucError as error:
                        raise source.error(error.cause, line, word=text) from None
        if wrong:
            row, name, text = min(wrong, key=lambda fault: fault[0])
            hexadecimal = hexadecimal or text.lower().startswith("0x")
            value = number_text(ports.numbers(name, self.outputs[row : row + 1], hexadecimal)[0], hexadecimal)
            cause = f"{name} is {value:.80}, and {text:.80} was expected; {len(wrong):,} of {compared:,} values differ"
            if name in self.vectors.also_state:
                cause += f'. If the column "{name}" gives the state, add --independent'
            raise source.error(cause, self.vectors.lines[row], word=text, kind=MismatchError)
        if compared:
            source.note(f"the outputs agree with all {compared:,} expected values")


def run(
    model: Model,
    assignments: Sequence[str],
    path: str | None,
    reset: int | None = None,
    show_state: bool = False,
    independent: bool = False,
) -> Results:
    """The outputs for each vector. Assignments hold for every vector of the file, or give the first state.

    Where the file gives no state, it is a trace: a sequential network takes a clock step for each vector.
    """
    inputs, ports = NamedPorts(model), NamedPorts(model, "output")
    fixed = inputs.assigned(split_assignments(assignments))
    given = read_vectors(path, inputs, ports, independent) if path else Vectors([], np.zeros((1, 0), np.uint8))
    if twice := fixed.keys() & given.positions:
        raise RelucError(f"both the file and the command line give {inputs.listed(twice)}")
    state = range(inputs.first_state, inputs.count)
    from_reset = bool(state) and not any(position in state for position in given.positions)
    if missing := set(range(state.start if from_reset else inputs.count)) - fixed.keys() - set(given.positions):
        raise RelucError(f"no value is given for {inputs.listed(missing)}", path and Source.name_of(path))
    if from_reset:
        start = first_state(model, {at: value for at, value in fixed.items() if at in state}, reset)
        fixed |= dict(zip(state, start, strict=True))
    vector = np.zeros(inputs.count, inputs.dtype)
    vector[list(fixed)] = list(fixed.values())
    is_trace = from_reset and path is not None and not independent
    shown = (ports.first_state if is_trace and not show_state else 0) or ports.count
    if is_trace and len(given.values):
        kept = max([shown, *(max(ports.names[name]) + 1 for name in given.expected)])
        steps = []
        for values in given.values:
            vector[given.positions] = values
            steps.append(take_step(model, vector)[:kept].copy())
        outputs = np.array(steps)
    else:
        vectors = np.tile(vector, (len(given.values), 1))
        vectors[:, given.positions] = given.values
        outputs = model(vectors)
    if outputs.dtype != np.uint8 and not ports.columns:
        ports = NamedPorts(model, "output", real=True)
    return Results(ports, outputs, shown, given)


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
