"""The answer of a proof attempt."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reluc.backends.printable import shown_ports
from reluc.ir.affine import Number
from reluc.ir.arrays import Array
from reluc.ir.errors import MismatchError, UndecidedError

OUT_OF_BUDGET = "the time or the effort ran out"
_SHOWN_NAMES = 20


@dataclass(frozen=True)
class Counterexample:
    vector: str  # a digit for each input bit of the source, in its order; empty if the ports themselves differ
    inputs: dict[str, int]  # the same by the source's ports
    fault: str  # what went wrong when both sides ran on it
    output: str | None = None  # the first wrong one; None if the fault is in a port or in a neuron's stated range

    @property
    def bits(self) -> Array:
        return np.array(list(self.vector), np.uint8)


@dataclass(frozen=True)
class Verdict:
    """True only if proved."""

    status: Literal["proved", "counterexample", "undecided"]
    methods: tuple[str, ...] = ()  # those that proved something
    precision: int | None = None  # significand bits that are proved to be enough
    counterexample: Counterexample | None = None
    open_outputs: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    margin: float | None = None  # under sign or argmax, how near the network comes to another decision
    failed_record: str | None = None  # why the certificate's log did not replay
    unmatched_outputs: int = 0  # how many did not fit a log that did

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


def as_float(number: Number) -> float:
    """Rounded, also past the range of floats."""
    return float(max(min(number, 10**308), -(10**308)))


def shown_number(number: Number) -> str:
    """Exactly, if that is short."""
    return (
        str(number)
        if abs(number.numerator) < 10**40 and number.denominator < 10**4
        else f"about {as_float(number):.9g}"
    )
