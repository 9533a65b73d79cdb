"""The ports that a circuit and its network have in common."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

Buses = Mapping[str, tuple[int, ...]]  # a name, and the positions of its bits among the labels, lowest first

_INDEXED = re.compile(r"(.+)\[(-?\d{1,18})\]")


class Column(NamedTuple):
    """An input or output that holds a number: the bits of a port from `place` up, which may be all of them."""

    port: str
    place: int
    width: int
    signed: bool  # its top bit weighs -2^(width - 1)

    @property
    def low(self) -> int:
        return -(1 << self.width - 1) if self.signed else 0

    @property
    def high(self) -> int:
        return self.low + (1 << self.width) - 1


@dataclass(frozen=True)
class Interface:
    """A label for each input and output bit, in port order.

    A sequential circuit is one clock step: its last `len(resets)` inputs are the state, and as many last
    outputs are the next state. A reset is 0, 1, or None where the source leaves it open.

    With integer ports there is a label for each `Column` instead of each bit.
    """

    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    declared_input_buses: Buses = field(default_factory=dict)
    declared_output_buses: Buses = field(default_factory=dict)
    resets: tuple[int | None, ...] = ()
    signed_ports: frozenset[str] = frozenset()  # the buses that hold two's complement numbers
    input_columns: tuple[Column, ...] = ()  # with integer ports, one for each label; else none
    output_columns: tuple[Column, ...] = ()

    @cached_property
    def input_ranges(self) -> list[tuple[int, int]]:
        """The least and the largest value of each input."""
        return [(column.low, column.high) for column in self.input_columns] or [(0, 1)] * len(self.inputs)

    @cached_property
    def input_ports(self) -> Buses:
        """Every input, grouped as users name them: buses whole, other bits alone."""
        return _ports(self.inputs, self.declared_input_buses)

    @cached_property
    def output_ports(self) -> Buses:
        return _ports(self.outputs, self.declared_output_buses)


def port_values(ports: Buses, digits: str) -> dict[str, int]:
    """The number on each port, given a binary digit for each label."""
    return {name: int("0" + "".join(digits[at] for at in reversed(bus)), 2) for name, bus in ports.items()}


def _ports(labels: Sequence[str], declared: Buses) -> Buses:
    """Formats without buses spell them as labels `a[0]`, `a[1]`, ..., which count as a bus when no index is missing."""
    taken = {position for positions in declared.values() for position in positions}
    single: dict[str, tuple[int, ...]] = {}
    for position, label in enumerate(labels):
        if position not in taken:
            single.setdefault(label, (position,))
    spelt: dict[str, list[tuple[int, str]]] = {}
    for label in single:
        if match := _INDEXED.fullmatch(label):
            spelt.setdefault(match[1], []).append((int(match[2]), label))
    ports = dict(declared)
    for name, bits in spelt.items():
        bits.sort()
        indices = [index for index, _ in bits]
        if name not in ports and name not in single and indices == list(range(indices[0], indices[0] + len(bits))):
            ports[name] = tuple(single.pop(label)[0] for _, label in bits)
    return dict(sorted((single | ports).items(), key=lambda port: min(port[1], default=0)))
