"""The answer of a proof attempt."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reluc.backends.evaluators import OutOfRange
from reluc.backends.evaluators.exact import evaluate_exactly
from reluc.backends.printable import shown_output, shown_ports
from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.errors import MismatchError, UndecidedError
from reluc.ir.interface import Interface, port_values
from reluc.ir.network import Network
from reluc.ir.simulate import pack
from reluc.proof.direct.exhaustive import expected_bits, is_wrong

_SHOWN_NAMES = 20


@dataclass(frozen=True)
class Counterexample:
    vector: str  # a digit for each input of the source, in its order
    inputs: dict[str, int]  # the same by the source's ports
    fault: str  # what went wrong when both sides ran on it
    output: str | None = None  # the first wrong one; None if only a neuron's stated range is wrong


@dataclass(frozen=True)
class Verdict:
    """True only if proved."""

    status: Literal["proved", "counterexample", "undecided"]
    methods: tuple[str, ...] = ()  # those that proved something
    precision: int | None = None  # significand bits that are proved to be enough
    counterexample: Counterexample | None = None
    open_outputs: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    failed_record: str | None = None  # why the certificate's log did not replay

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __str__(self) -> str:
        if found := self.counterexample:
            ports = shown_ports(found.inputs)
            return f"not equivalent: {found.fault}" + (f", at {ports}" if ports else "")
        if self:
            return f"proved by {_listed(self.methods)}" if self.methods else "proved: there are no outputs"
        if not self.open_outputs:
            return "undecided: all outputs are proved, but not the stated ranges and precision"
        names = self.open_outputs
        more = f" and {len(names) - _SHOWN_NAMES:,} more" if len(names) > _SHOWN_NAMES else ""
        return f"undecided: still open {'is' if len(names) == 1 else 'are'} {', '.join(names[:_SHOWN_NAMES])}{more}"

    def error(self) -> MismatchError | UndecidedError:
        """What to raise where a proof was required."""
        return (MismatchError if self.counterexample else UndecidedError)("; ".join([str(self), *self.remarks]))


def _listed(names: tuple[str, ...]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def replayed(
    source: Circuit, network: Network, vector: Array, ports: Interface, places: Array
) -> Counterexample | None:
    """Run both sides on a vector in exact arithmetic. Its inputs have these `places` among the source's `ports`."""
    vectors = vector[None].astype(np.uint8)
    (expected,), (free,) = expected_bits(source, pack(vectors), 1)
    (found,) = evaluate_exactly(network, vectors)
    output = None
    if (wrong := is_wrong(found, expected, free)).any():
        at = int(wrong.argmax())
        output, wanted = source.interface.outputs[at], "allows 0 or 1" if free[at] else f"gives {expected[at]}"
        fault = f'output "{output}" of the network is {shown_output(found.item(at))} where the source {wanted}'
    else:
        try:
            evaluate_exactly(network, vectors, network.upper)
            return None
        except OutOfRange as error:
            fault = f"neuron {error.row} exceeds its stated range, on which the precision rests"
    digits = "".join(map(str, vectors[0, np.argsort(places)].tolist()))
    return Counterexample(digits, port_values(ports.input_ports, digits), fault, output)
