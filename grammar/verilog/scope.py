"""The names of one instance of a module."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reluc.grammar.verilog.design import Design
from reluc.grammar.verilog.syntax import NAME, identifier
from reluc.ir.errors import suggestion
from reluc.ir.logic import FALSE, TRUE

_BIT = re.compile(rf"({NAME})\s*(?:\[(\d{{1,9}})\])?")
_BUS_LABEL = re.compile(r"\\(.+)\[(-?\d{1,18})\]")
_CONSTANTS = {f"1'{base}{value}": value for base in "bdh" for value in (FALSE, TRUE)}
_NAMES_COMPARED = 2000


class Signal(NamedTuple):
    bits: Sequence[int]
    indices: range | None = None  # from the least significant bit up; None for a scalar
    signed: bool = False
    is_parameter: bool = False


def bus_indices(left: int, right: int) -> range:
    return range(right, left + 1) if left >= right else range(right, left - 1, -1)


def label_of(name: str, buses: dict[str, range]) -> str:
    """An escaped name keeps its backslash only where it would otherwise look like a bit of one of these buses."""
    if name[0] != "\\":
        return name
    bit = _BUS_LABEL.fullmatch(name) if buses else None
    if bit and any(int(bit[2]) in buses[bus] for bus in (bit[1], "\\" + bit[1]) if bus in buses):
        return name
    return name[1:]


class NotOneBit(Exception):
    """A spelling that `Scope[...]` cannot answer for."""


class Scope(dict[str, int]):
    """As a dict, the literal of anything that is one bit wide, by its spelling: `n1`, `a[3]`, `1'b0`."""

    def __init__(self, design: Design, path: str, implicit_nets: bool) -> None:
        super().__init__(_CONSTANTS)
        self.design = design
        self.path = path  # of the instance, with a final dot
        self.signals: dict[str, Signal] = {}  # all but plain wires
        self.buses: dict[str, range] = {}
        self._instances: set[str] = set()
        self.implicit_nets = implicit_nets

    def __missing__(self, spelling: str) -> int:
        if not (parts := _BIT.fullmatch(spelling)):
            raise NotOneBit
        name = identifier(parts[1])
        if name not in self and name not in self.signals and (parts[2] or not self.implicit_nets):
            raise NotOneBit
        bits, indices, _, is_parameter = self.signal(name)
        if is_parameter or (int(parts[2]) not in (indices or ()) if parts[2] else len(bits) > 1):
            raise NotOneBit
        bit = self[spelling] = bits[indices.index(int(parts[2])) if parts[2] and indices else 0]
        return bit

    def label(self, name: str) -> str:
        return self.path + label_of(name, self.buses)

    def add_instance(self, name: str) -> str:
        """Returns its path."""
        if name in self._instances:
            raise self.design.error(f'there are two instances called "{name}"', name)
        self._instances.add(name)
        self.design.spend(1 + len(self.path) // 8)
        return f"{self.path}{label_of(name, {})}."

    def declare_wires(self, names: Iterable[str]) -> None:
        fresh = [name for name in dict.fromkeys(names) if name not in self.signals]
        self.design.spend(len(fresh))
        labels = [self.path + name if name[0] != "\\" else self.label(name) for name in fresh]
        self.update(zip(fresh, self.design.new_nets(labels), strict=True))

    def declare(self, name: str, signed: bool) -> None:
        """A scalar, or a bus whose indices are in `buses`."""
        label, indices = self.label(name), self.buses.get(name)
        bits = self.design.new_nets([label] if indices is None else [f"{label}[{index}]" for index in indices])
        self.signals[name] = Signal(bits, indices, signed)
        if indices is None:
            self[name] = bits[0]
        elif signed:
            self.design.signed_nets[label] = indices

    def signal(self, name: str, may_be_implicit: bool = True) -> Signal:
        if name in self.signals:
            return self.signals[name]
        if name not in self:
            if not (self.implicit_nets and may_be_implicit):
                hint = suggestion(name, [*self.signals, *self][:_NAMES_COMPARED])
                raise self.design.error(f'"{label_of(name, {})}" is not declared{hint}', name)
            self.declare_wires([name])
        return Signal([self[name]])
