"""What a proof attempt has to show, and how much of it has been shown."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from reluc.backends.evaluators import OutOfRange
from reluc.backends.evaluators.exact import evaluate_exactly
from reluc.ir.arrays import Array
from reluc.ir.cells import expand_cells
from reluc.ir.circuit import CellKind, Circuit
from reluc.ir.measures import measure
from reluc.ir.network import Network
from reluc.ir.rows import exact_array
from reluc.ir.simulate import pack
from reluc.proof.ports import Pairing
from reluc.proof.specification import Specification, is_wrong, on_bits
from reluc.proof.verdict import Counterexample, Verdict, shown_number


class Goals:
    """Each output must be closed, and the proven `bounds` of the neurons must bear out what the network states."""

    def __init__(self, source: Circuit, network: Network, pairing: Pairing) -> None:
        self.network, self._pairing, self.remarks = network, pairing, list(pairing.remarks)
        self.source = pairing.aligned(source)
        self.open_outputs = np.ones(len(network.interface.outputs), np.bool_)
        self.bounds = np.full(network.neurons, math.inf, object)
        self.bounds_are_final = False
        self._stated_precision: int | None = getattr(network, "stated_precision", None)  # only files state one
        self._methods: dict[str, None] = {}

    @cached_property
    def specification(self) -> Specification:
        return Specification(expand_cells(self.source, keep=[CellKind.TABLE]), self.network.interface)

    @cached_property
    def on_bits(self) -> Network:
        """The network as the specification sees it."""
        return self.specification.counting_up(on_bits(self.network))

    @cached_property
    def stated_ranges_suffice(self) -> bool:
        """Whether they would prove the stated precision, if they were proved themselves."""
        return self._stated_precision is None or (measure(self.network).precision or math.inf) <= self._stated_precision

    def close(self, outputs: Array | Sequence[int], *methods: str) -> None:
        if self.open_outputs[outputs].any():
            self.open_outputs[outputs] = False
            self._methods |= dict.fromkeys(methods)

    def statements_hold(self) -> bool:
        upper, stated = self.network.upper, self._stated_precision
        if upper is not None and not (self.bounds <= upper).all():
            return False
        return self.stated_ranges_suffice or (self._precision() or math.inf) <= (stated or 0)

    def are_settled(self) -> bool:
        return not self.open_outputs.any() and (self.bounds_are_final or self.statements_hold())

    def counterexample(self, vector: Array) -> Counterexample | None:
        """Run both sides on the network's input bits, in exact arithmetic."""
        vectors, specification, output = vector[None].astype(np.uint8), self.specification, None
        (expected,), (free,) = specification.expected(pack(vectors), 1)
        (found,) = evaluate_exactly(self.on_bits, vectors)
        if (wrong := is_wrong(found, expected, free)).any():
            at = int(wrong.argmax())
            output, low = self._pairing.output_name(at), specification.lows.item(at)
            wanted = (
                "allows 0 or 1" if free[at] and specification.widths[at] == 1 else f"gives {expected.item(at) + low}"
            )
            fault = (
                f'output "{output}" of the network is {shown_number(found.item(at) + low)} where the source {wanted}'
            )
        else:
            try:
                evaluate_exactly(self.on_bits, vectors, self.network.upper)
                return None
            except OutOfRange as error:
                fault = f"neuron {error.row} exceeds its stated range, on which the precision rests"
        return Counterexample(*self._pairing.in_source_terms(vector), fault, output)

    def verdict(self) -> Verdict:
        precision, stated, remarks = self._precision(), self._stated_precision, tuple(self.remarks)
        names = tuple(map(self._pairing.output_name, np.flatnonzero(self.open_outputs).tolist()))
        if not names and self.statements_hold():
            return Verdict("proved", tuple(self._methods), precision, remarks=remarks)
        if not names and stated is not None:
            remarks += (f"the file states a precision of {stated} bits, and its ranges prove {precision or 'none'}",)
        return Verdict("undecided", tuple(self._methods), precision, open_outputs=names, remarks=remarks)

    def _precision(self) -> int | None:
        if (self.bounds == math.inf).any():
            return None
        return measure(replace(self.network, upper=exact_array(self.bounds.tolist()))).precision
