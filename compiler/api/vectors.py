"""Values for a network's input ports, from assignments and from vector files."""

import csv
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import gmpy2
import numpy as np

from reluc.grammar.source import Source
from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError, suggestion
from reluc.ir.network import Network

Positions = tuple[int, ...]

_INTEGER = re.compile(r"([+-]?)(?:0x([0-9a-f][0-9a-f_]*)|0b([01][01_]*)|([0-9][0-9_]*)(?:\.00?)?)")
_REAL = re.compile(r"[+-]?(?:[0-9]+/0*[1-9][0-9]*|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]{1,4})?)")
_ERROR_CELL = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|VALUE|REF|NUM|NULL)!)")  # which would pass for a comment
_BITS = {"0": 0, "1": 1, "false": 0, "true": 1}
_DIGIT_VALUES = bytes.maketrans(b"01", b"\0\1")


class Inputs:
    """The names by which users give a network's inputs: its ports, and the labels of their bits."""

    def __init__(self, network: Network) -> None:
        self.interface, self.real = network.interface, network.meaning.real_data
        labels = {label: (position,) for position, label in enumerate(self.interface.inputs)}
        self.ports = labels if self.real else self.interface.input_ports
        self.names = {**labels, **self.ports}
        self.count = network.input_count
        self.first_state = self.count - len(self.interface.resets)

    def positions(self, names: Iterable[str]) -> list[Positions]:
        found, seen = [], set[int]()
        for name in names:
            if name not in self.names:
                raise RelucError(f'there is no input "{name}"{suggestion(name, self.names)}')
            if not seen.isdisjoint(self.names[name]):
                raise RelucError(f'input "{name}" is given twice')
            seen.update(self.names[name])
            found.append(self.names[name])
        return found

    def assigned(self, items: Iterable[str]) -> dict[int, Any]:
        """The value at each position, from items such as a=0x1f."""
        pairs = [item.rpartition("=") for item in items]
        if bare := [text for _, equals, text in pairs if not equals]:
            raise RelucError(f'"{bare[0]:.40}" is not PORT=VALUE')
        names = [name.strip() for name, _, _ in pairs]
        values: dict[int, Any] = {}
        for name, positions, (_, _, text) in zip(names, self.positions(names), pairs, strict=True):
            values.update(zip(positions, self.values(name, text), strict=True))
        return values

    def values(self, name: str, text: str) -> Sequence[Any]:
        """A port's value as its bits, lowest first, or as one real number. Negative means two's complement."""
        word, width = text.strip().lower(), len(self.names[name])
        if word in _BITS:
            return [_BITS[word], *[0] * (width - 1)]
        if self.real:
            if len(word) > 4000 or not _REAL.fullmatch(word):
                raise RelucError(f'"{text:.40}" for {name} is not a number such as -1.25, 3e-4 or 1/3')
            return [Fraction(word)]
        if not (match := _INTEGER.fullmatch(word)):
            raise RelucError(f'"{text:.40}" for {name} is not a whole number such as 31, 0x1f or 0b11111')
        if re.fullmatch("0+1[01]+", word):
            raise RelucError(f'"{text:.40}" for {name} could be binary or decimal; start it with 0b, or drop the zeros')
        digits = (match[2] or match[3] or match[4]).replace("_", "")
        value = gmpy2.mpz(digits, 16 if match[2] else 2 if match[3] else 10) * (-1 if match[1] == "-" else 1)
        if not (-(1 << width - 1) if width > 1 else 0) <= value < 1 << width:
            raise RelucError(f'"{text:.40}" does not fit {name}, which has {width:,} bit{"s" * (width != 1)}')
        return (value % (1 << width)).digits(2).zfill(width)[::-1].encode().translate(_DIGIT_VALUES)

    def listed(self, positions: Iterable[int]) -> str:
        """The ports that have these positions, for a message."""
        wanted = set(positions)
        names = [name for name, places in self.ports.items() if not wanted.isdisjoint(places)]
        return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")


def read_vectors(path: str, inputs: Inputs) -> tuple[list[int], Array]:
    """The positions that a file gives, and their values [vectors, positions]. Its first line sets its form."""
    source = Source.open(path)
    if cell := _ERROR_CELL.search(source.text):
        line = source.text.count("\n", 0, cell.start()) + 1
        raise source.error(f"{cell[0]} is a spreadsheet's error, not a value", line, word=cell[0])
    lines = [(number, text) for number, text in source.statements() if text.strip(',; \t"')]
    if lines and re.fullmatch("sep=.", lines[0][1]):  # Excel's hint
        del lines[0]
    if not lines:
        raise source.error("the file holds no vectors")
    number, first = lines[0]
    values: Any = [] if inputs.real else bytearray()
    try:
        positions, parse, has_header = _form(first, inputs)
        for statement in lines[has_header:]:
            number, text = statement
            values.extend(parse(text))
    except (RelucError, csv.Error) as error:
        raise source.error(str(error), number) from None
    shape = len(lines) - has_header, len(positions)
    return positions, np.array(values, object if inputs.real else np.uint8).reshape(shape)


def _form(first: str, inputs: Inputs) -> tuple[list[int], Any, bool]:
    """The positions that each line gives, a function from a line to their values, and whether a header comes first."""
    if "=" in first:
        return *_assignment_form(first, inputs), False
    if not inputs.real and _is_bits(first) and len(first) in (inputs.count, inputs.first_state):
        return *_bit_form(len(first)), False
    table = _Table(first, inputs)
    if table.ignored:
        print(f"reluc: ignoring columns that name no input: {table.ignored!r:.200}", file=sys.stderr)
    return table.positions, table.parse, table.has_header


def _is_bits(text: str) -> bool:
    return not text.encode().translate(None, b"01")


def _assignment_form(first: str, inputs: Inputs) -> tuple[list[int], Any]:
    def assigned(text: str) -> dict[int, Any]:
        return inputs.assigned("=".join(part.strip() for part in re.sub("[,;]", " ", text).split("=")).split())

    def parse(text: str) -> list[Any]:
        values = assigned(text)
        if differing := values.keys() ^ positions:
            raise RelucError(f"every line must give the same ports, and this one differs in {inputs.listed(differing)}")
        return [values[position] for position in positions]

    positions = list(assigned(first))
    return positions, parse


def _bit_form(width: int) -> tuple[list[int], Any]:
    def parse(text: str) -> bytes:
        if len(text) != width or not _is_bits(text):
            raise RelucError(f"expected {width:,} bits, as on the first line")
        return text.encode().translate(_DIGIT_VALUES)

    return list(range(width)), parse


class _Table:
    """Columns under a header of names; or, without one, a column for each port or for each bit, in order."""

    def __init__(self, first: str, inputs: Inputs) -> None:
        self._inputs = inputs
        self._delimiter = next((mark for mark in ";,\t" if mark in first), None)
        cells = self._cells(first)
        # Some circuits name their ports by numbers.
        self.has_header = any(not self._is_value(cell) for cell in cells if cell) or (
            all(cell in inputs.names for cell in cells) and any(cell not in _BITS for cell in cells)
        )
        self._names = self._header_names(cells) if self.has_header else self._implied_names(len(cells))
        self._used = [(column, name) for column, name in enumerate(self._names) if name in inputs.names]
        self.ignored = [name for name in self._names if name and name not in inputs.names]
        if not self._used:
            raise RelucError(f"the first line names no input; the inputs are {inputs.listed(range(inputs.count))}")
        self.positions = [at for places in inputs.positions(name for _, name in self._used) for at in places]

    @staticmethod
    def _is_value(cell: str) -> bool:
        return bool((word := cell.lower()) in _BITS or _INTEGER.fullmatch(word) or _REAL.fullmatch(word))

    def _header_names(self, cells: list[str]) -> Sequence[str]:
        """A cell may differ in case from the one input that it can mean."""
        interface, meanings = self._inputs.interface, defaultdict(list)
        for name in self._inputs.names:
            meanings[name.casefold()].append(name)
        exact = {*self._inputs.names, *interface.outputs, *interface.output_ports}
        return [
            cell if cell in exact or len(meanings[cell.casefold()]) != 1 else meanings[cell.casefold()][0]
            for cell in cells
        ]

    def _implied_names(self, columns: int) -> Sequence[str]:
        inputs = self._inputs
        for limit in (inputs.first_state, inputs.count):
            ports = [name for name, places in inputs.ports.items() if max(places, default=0) < limit]
            for names in (ports, inputs.interface.inputs[:limit]):
                if len(names) == columns:
                    return names
        wanted = f"a header of port names, a value for each port, or {inputs.first_state:,} bits"
        raise RelucError(f"expected {wanted}; the inputs are {inputs.listed(range(inputs.count))}")

    def _cells(self, text: str) -> list[str]:
        if self._delimiter is None:
            return [cell.strip('"') for cell in text.split()]
        cells = [cell.strip() for cell in next(csv.reader([text], delimiter=self._delimiter, skipinitialspace=True))]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def parse(self, text: str) -> list[Any]:
        cells = self._cells(text)
        if not self._used[-1][0] < len(cells) <= len(self._names):
            raise RelucError(f"expected {len(self._names):,} columns, as on the first line, and found {len(cells):,}")
        return [value for column, name in self._used for value in self._inputs.values(name, cells[column])]
