"""What a family with a generator is: a construction, a reference function, and bounds on its size."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from reluc.tools.families.polynomial import N, Polynomial

# The most that NeuronLogic spends on a gate.
GATE_NEURONS = 2
GATE_WIRES = 8
GATE_BITS = 20


@dataclass(frozen=True)
class Bounds:
    """Polynomials that bound the network which the generator prints, for every n."""

    neurons: Polynomial
    wires: Polynomial
    p_size: Polynomial
    bytes: Polynomial  # of the network file: the description length
    why: str

    @staticmethod
    def of(
        neurons: Polynomial, wires: Polynomial, p_size: Polynomial, ports: Polynomial, why: str, weight_text: int = 0
    ) -> Bounds:
        """`ports` bounds the inputs and outputs together, and `weight_text` the characters of a fraction."""
        neurons, wires, p_size = neurons.rounded_up(), wires.rounded_up(), p_size.rounded_up()
        items = neurons + wires + ports + 3
        # A polynomial of degree k is at most n^k times its value at 1, and n^6 is below 10^n.
        digits = max(len(str(items(1))) + 1, weight_text) + -(-items.degree // 6) * N
        why += (
            f" No number in the file is longer than d = {digits} characters. A neuron prints at most 200 + 7d bytes, a"
            " wire or a port at most 10 + 3d, and the rest of the file at most as much as 3 neurons."
        )
        length = (200 + 7 * digits) * (neurons + 3) + (10 + 3 * digits) * (wires + ports)
        return Bounds(neurons, wires, p_size, length, why)

    @staticmethod
    def of_gates(gates: Polynomial, inputs: Polynomial, outputs: Polynomial | int, why: str) -> Bounds:
        gates = gates.rounded_up()
        why += (
            f" So there are at most {gates} gates, where a gate of k operands counts as k - 1 and a multiplexer as one."
            f" A gate takes at most {GATE_NEURONS} neurons, {GATE_WIRES} wires and {GATE_BITS} bits of p-size, and an"
            " output at most 2 wires and 4 bits."
        )
        wires, p_size = GATE_WIRES * gates + 2 * outputs, GATE_BITS * gates + 4 * outputs
        return Bounds.of(GATE_NEURONS * gates, wires, p_size, inputs + outputs, why)

    @property
    def polynomials(self) -> dict[str, Polynomial]:
        return {"neurons": self.neurons, "wires": self.wires, "p_size": self.p_size, "bytes": self.bytes}


@dataclass(frozen=True)
class Family:
    name: str
    summary: str
    build: Callable[..., None]  # (Builder, n, **arguments); or (NetworkSink, n, **arguments) where `of_gates` is false
    ports: Callable[[int], Sequence[int]]  # for n, the widths of the input buses and then that of the output
    reference: Callable[..., int]  # (n, the value of each input bus) -> the value of the output
    bounds: Bounds | None  # None where no polynomial bounds the size
    most: int  # the largest n that the package builds; a generator has no such limit
    least: int = 1
    arguments: Mapping[str, Any] = field(default_factory=dict)
    of_gates: bool = True
    inner_nets: Callable[..., Mapping[str, Sequence[int]]] | None = None  # one of `built_in.inner_nets`
