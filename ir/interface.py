"""The ports that a circuit and its network have in common."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from reluc.ir.errors import RelucError

Buses = Mapping[str, tuple[int, ...]]  # a name, and the positions of its bits among the labels, lowest first
type Positions = tuple[int, ...]

MAX_COLUMN_WIDTH = 56  # so that sums of columns with small weights fit 64 bits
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

    With integer ports there is a label for each `Column` instead of each bit, a bus lists the columns of a port, and
    a reset is a column's number.
    """

    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    declared_input_buses: Buses = field(default_factory=dict)
    declared_output_buses: Buses = field(default_factory=dict)
    resets: tuple[int | None, ...] = ()
    signed_ports: frozenset[str] = frozenset()  # the buses that hold two's complement numbers; see `signed_names`
    input_columns: tuple[Column, ...] = ()  # with integer ports, one for each label; else none
    output_columns: tuple[Column, ...] = ()

    @cached_property
    def input_ranges(self) -> list[tuple[int, int]]:
        """The least and the largest value of each input."""
        return [(column.low, column.high) for column in self.input_columns] or [(0, 1)] * len(self.inputs)

    @cached_property
    def output_ranges(self) -> list[tuple[int, int]]:
        return [(column.low, column.high) for column in self.output_columns] or [(0, 1)] * len(self.outputs)

    def is_signed(self, port: str, side: str) -> bool:
        """`side` is "input" or "output". The next state is signed where the state is."""
        if side == "output" and port.startswith("next(") and self.is_signed(port[5:-1], "input"):
            return True
        return port in self.signed_ports or f"{side} {port}" in self.signed_ports

    @property
    def has_integer_ports(self) -> bool:
        return bool(self.input_columns or self.output_columns)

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


def signed_names(inputs: Mapping[str, bool], outputs: Mapping[str, bool]) -> frozenset[str]:
    """`signed_ports`, from whether each port is signed. A name on which the sides differ comes as "output y"."""
    sides = ("input", inputs, outputs), ("output", outputs, inputs)
    return frozenset(
        port if other.get(port, True) else f"{side} {port}"
        for side, ports, other in sides
        for port, signed in ports.items()
        if signed
    )


def with_integer_ports(bits: Interface, precision: int | None, operand_bits: int | None = None) -> Interface:
    """The same ports as numbers. A bus wider than `precision` is cut into limbs, and so is one that is partly reset.

    Inputs and the state are operands of the first layer, so `operand_bits` limits them too.
    """
    first_state, first_next = len(bits.inputs) - len(bits.resets), len(bits.outputs) - len(bits.resets)
    resets = dict(enumerate(bits.resets, first_state))

    def columns(kind: str, first: int, last: int, resets: Mapping[int, int | None]) -> _Side:
        labels, ports = (bits.inputs, bits.input_ports) if kind == "input" else (bits.outputs, bits.output_ports)
        side = _Side([], [], [])
        widest = min(filter(None, (MAX_COLUMN_WIDTH, precision, kind == "input" and operand_bits)))
        limb = 1 << max(2 * widest // 3, 1).bit_length() - 1
        for port, positions in _groups(labels, ports, first, last):
            for place, cut in _cuts(positions, len(positions) if len(positions) <= widest else limb, resets):
                signed = bits.is_signed(port, kind) and place + len(cut) == len(positions)
                side.columns.append(Column(port, place, len(cut), signed))
                side.labels.append(port if cut == positions else _limb_label(side.columns[-1], cut, labels))
                side.positions.append(cut)
        return side

    inputs, outputs = columns("input", 0, first_state, {}), columns("output", 0, first_next, {})
    state = columns("input", first_state, len(bits.inputs), resets)
    input_columns = (*inputs.columns, *state.columns)
    output_columns = (*outputs.columns, *(column._replace(port=f"next({column.port})") for column in state.columns))
    return Interface(
        bits.name,
        (*inputs.labels, *state.labels),
        (*outputs.labels, *(f"next({label})" for label in state.labels)),
        buses_of(input_columns),
        buses_of(output_columns),
        tuple(_reset(column, [resets[at] for at in cut]) for column, cut in zip(*state[1:], strict=True)),
        signed_names(signs_of(input_columns), signs_of(output_columns)),
        input_columns,
        output_columns,
    )


def bit_positions(bits: Interface, integers: Interface) -> tuple[list[Positions], list[Positions]]:
    """For each input column of `integers`, and for each output column, its bits among the labels of `bits`, lowest
    first. The columns must hold each bit of each port once."""
    inputs, outputs = bit_ports(bits)
    return _located(inputs, integers.input_columns, "input"), _located(outputs, integers.output_columns, "output")


def bit_ports(bits: Interface) -> tuple[list[tuple[str, Positions]], list[tuple[str, Positions]]]:
    """The input and the output ports, with each label in exactly one. The next state is grouped as the state is."""
    first_state, first_next = len(bits.inputs) - len(bits.resets), len(bits.outputs) - len(bits.resets)
    state = _groups(bits.inputs, bits.input_ports, first_state, len(bits.inputs))
    next_state = [(f"next({port})", tuple(at - first_state + first_next for at in bus)) for port, bus in state]
    return (
        _groups(bits.inputs, bits.input_ports, 0, first_state) + state,
        _groups(bits.outputs, bits.output_ports, 0, first_next) + next_state,
    )


def buses_of(columns: Sequence[Column]) -> Buses:
    """The columns of each port, lowest first. Of an output that is listed twice, the first."""
    places: dict[str, dict[int, int]] = defaultdict(dict)
    for position, column in enumerate(columns):
        places[column.port].setdefault(column.place, position)
    return {port: tuple(found[place] for place in sorted(found)) for port, found in places.items()}


def signs_of(columns: Sequence[Column]) -> dict[str, bool]:
    """Whether each port is signed, as its highest column tells."""
    return {port: columns[bus[-1]].signed for port, bus in buses_of(columns).items()}


class _Side(NamedTuple):
    labels: list[str]
    columns: list[Column]
    positions: list[Positions]


def _groups(labels: Sequence[str], ports: Buses, first: int, last: int) -> list[tuple[str, Positions]]:
    """The ports that lie within these labels, in order. Any other label there is a port by itself."""
    groups = [(port, bus) for port, bus in ports.items() if bus and first <= min(bus) and max(bus) < last]
    taken = {position for _, bus in groups for position in bus}
    groups += [(labels[position], (position,)) for position in range(first, last) if position not in taken]
    return sorted(groups, key=lambda group: min(group[1]))


def _cuts(positions: Positions, limb: int, resets: Mapping[int, int | None]) -> Iterator[tuple[int, Positions]]:
    """The limbs of a port, each with its place. All the bits of a limb have a reset, or none has."""
    for _, run in groupby(enumerate(positions), lambda bit: (bit[0] // limb, resets.get(bit[1]) is None)):
        places, cut = zip(*run, strict=True)
        yield places[0], cut


def _limb_label(column: Column, positions: Positions, labels: Sequence[str]) -> str:
    """A part-select, in the indices that the source declares."""
    high, low = (_INDEXED.fullmatch(labels[at]) for at in (positions[-1], positions[0]))
    ends = (high[2], low[2]) if high and low else (column.place + column.width - 1, column.place)
    return f"{column.port}[{ends[0]}:{ends[1]}]"


def _reset(column: Column, bits: Sequence[int | None]) -> int | None:
    if None in bits:
        return None
    value = sum(1 << place for place, bit in enumerate(bits) if bit)
    return value - (1 << column.width) if value > column.high else value


def _located(ports: list[tuple[str, Positions]], columns: Sequence[Column], side: str) -> list[Positions]:
    unused: dict[tuple[str, int], deque[int]] = defaultdict(deque)  # a queue, since an output may be listed twice
    for port, bus in ports:
        for place, position in enumerate(bus):
            unused[port, place].append(position)
    found = []
    for port, place, width, _ in columns:
        if not all(unused.get((port, at)) for at in range(place, place + width)):
            raise RelucError(f'the source has no {side} "{port}" with the bits {place} to {place + width - 1}')
        found.append(tuple(unused[port, at].popleft() for at in range(place, place + width)))
    for (port, place), left in unused.items():
        if left:
            raise RelucError(f'the network has no column for bit {place} of the {side} "{port}"')
    return found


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
        elif label.startswith("next(") and label.endswith(")") and (match := _INDEXED.fullmatch(label[5:-1])):
            spelt.setdefault(f"next({match[1]})", []).append((int(match[2]), label))
    ports = dict(declared)
    for name, bits in spelt.items():
        bits.sort()
        indices = [index for index, _ in bits]
        if name not in ports and name not in single and indices == list(range(indices[0], indices[0] + len(bits))):
            ports[name] = tuple(single.pop(label)[0] for _, label in bits)
    return dict(sorted((single | ports).items(), key=lambda port: min(port[1], default=0)))
