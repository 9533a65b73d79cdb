"""A network's inputs or outputs as users give and read them: a number for each port."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from reluc.grammar.port_values import BITS, port_pattern, spread
from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError, suggestion
from reluc.ir.folding import constant_word
from reluc.ir.network import Network

REAL = re.compile(r"[+-]?(?:[0-9]+/0*[1-9][0-9]*|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]{1,4})?)")
_LONGEST_REAL = 4000  # characters; Python refuses integers not much longer
_PORTS_LISTED = 8


class NamedPorts:
    """One side of a network, by the names of its ports and the labels of their parts.

    A *position* is one input or output of the network. It holds a bit, a column of an integer port, or a real number.
    """

    def __init__(self, network: Network, side: str = "input", real: bool = False) -> None:
        interface, meaning = network.interface, network.meaning
        self.side, self.real = side, real or meaning.real_data or (side == "output" and meaning.scores)
        self.labels: Sequence[str] = getattr(interface, f"{side}s")
        self.columns = getattr(interface, f"{side}_columns")
        labels = {label: (position,) for position, label in enumerate(self.labels)}
        self.ports: Mapping[str, tuple[int, ...]] = labels if self.real else getattr(interface, f"{side}_ports")
        self.names = {**labels, **self.ports}
        self.count = len(self.labels)
        self.first_state = self.count - len(interface.resets)
        self.dtype = object if self.real else np.int64 if self.columns else np.uint8
        self._interface = interface

    def width(self, name: str) -> int:
        return sum(self.columns[at].width for at in self.names[name]) if self.columns else len(self.names[name])

    def is_signed(self, name: str) -> bool:
        return self.columns[self.names[name][-1]].signed if self.columns else self._interface.is_signed(name, self.side)

    def positions(self, names: Iterable[str]) -> list[int]:
        found: dict[int, None] = {}
        for name in names:
            if name not in self.names:
                hint = suggestion(name, self.names) or f"; the {self.side}s are {self.listed(range(self.count))}"
                raise RelucError(f'there is no {self.side} "{name}"{hint}')
            if not found.keys().isdisjoint(self.names[name]):
                raise RelucError(f'{self.side} "{name}" is given twice')
            found.update(dict.fromkeys(self.names[name]))
        return list(found)

    def assigned(self, items: Iterable[tuple[str, str | int]]) -> dict[int, Any]:
        """The value at each position, from names and their numbers."""
        items = [part for item in items for part in spread(*item, self.names)]
        positions = self.positions(name for name, _ in items)
        return dict(zip(positions, (value for item in items for value in self.values(*item)), strict=True))

    def pattern(self, name: str, given: str | int) -> int:
        """A port's bits. Plain bits may be meant as signed although their source could not say so."""
        signed = self.is_signed(name)
        return port_pattern(name, given, self.width(name), signed, negatives=not self.columns)

    def values(self, name: str, given: str | int) -> Sequence[Any]:
        """What each position of a port holds, lowest first."""
        if self.real:
            word = str(given).strip().lower()
            if word not in BITS and (len(word) > _LONGEST_REAL or not REAL.fullmatch(word)):
                raise RelucError(f'"{word:.40}" for {name} is not a number such as -1.25, 3e-4 or 1/3')
            return [Fraction(BITS.get(word, word))]
        pattern = self.pattern(name, given)
        if not self.columns:
            return constant_word(pattern, len(self.names[name]))
        columns = [self.columns[at] for at in self.names[name]]
        return [((pattern >> one.place - columns[0].place) - one.low) % (1 << one.width) + one.low for one in columns]

    def numbers(self, name: str, values: Array, patterns: bool = False) -> list[Any]:
        """A port's number in each row of `values`. With `patterns`, a signed port's bits as an unsigned number."""
        parts, width = values[:, self.names[name]], self.width(name)
        if self.real:
            return parts[:, 0].tolist()
        if self.columns:
            places = [self.columns[at].place - self.columns[self.names[name][0]].place for at in self.names[name]]
            numbers = (parts.astype(object) @ np.array([1 << place for place in places], object)).tolist()
            return [number % (1 << width) for number in numbers] if patterns else numbers
        if width < 64:
            numbers = (parts @ (1 << np.arange(width))).tolist()
        else:
            numbers = [int.from_bytes(row.tobytes(), "little") for row in np.packbits(parts, 1, bitorder="little")]
        if patterns or not self.is_signed(name):
            return numbers
        return [number - (number >> width - 1 << width) for number in numbers]

    def within(self, first: int, last: int) -> list[str]:
        """The ports among these positions. Of one that straddles them, the labels."""
        names = []
        for name, places in self.ports.items():
            inside = [at for at in places if first <= at < last]
            names += [name] if inside and len(inside) == len(places) else [self.labels[at] for at in inside]
        return names

    def listed(self, positions: Iterable[int]) -> str:
        """The ports that have these positions, for a message."""
        wanted = set(positions)
        names = [name for name, places in self.ports.items() if not wanted.isdisjoint(places)]
        more = len(names) - _PORTS_LISTED
        return ", ".join(names[:_PORTS_LISTED]) + (f" and {more:,} more" if more > 0 else "")
