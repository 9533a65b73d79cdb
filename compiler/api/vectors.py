"""Files of values for a network's inputs, perhaps with the outputs that are expected."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from reluc.api.named_ports import REAL, NamedPorts
from reluc.grammar.port_values import BITS, INTEGER
from reluc.grammar.source import Source
from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError

_ERROR_CELL = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|VALUE|REF|NUM|NULL)!)")  # which would pass for a comment
_CELLS_REMEMBERED = 1 << 12  # most ports are narrow, so their values repeat
_BIT_STRING = re.compile("[01]+")

# The name of each column, a function from a line to its cells, and whether the first line is a header.
type Form = tuple[Sequence[str], Callable[[str], Sequence[str]], bool]


@dataclass(frozen=True)
class Vectors:
    positions: list[int]  # the inputs that are given
    values: Array  # [vectors, positions]
    source: Source | None = None
    lines: Sequence[int] = ()  # of each vector
    expected: Mapping[str, list[str]] = field(default_factory=dict)  # by output, its text for each vector
    also_state: Collection[str] = ()  # the expected outputs that share their name with state


def split_assignments(items: Iterable[str]) -> list[tuple[str, str]]:
    """The name and the value in each item such as a=0x1f."""
    pairs = [item.rpartition("=") for item in items]
    if bare := [text for _, equals, text in pairs if not equals]:
        raise RelucError(f'"{bare[0]:.40}" is not PORT=VALUE')
    return [(name.strip(), text) for name, _, text in pairs]


def read_vectors(path: str, inputs: NamedPorts, outputs: NamedPorts, independent: bool = False) -> Vectors:
    """The first line sets the file's form. `independent` says that columns named after flip-flops give the state."""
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
    if inputs.dtype is np.uint8 and _BIT_STRING.fullmatch(first) and len(first) in (inputs.count, inputs.first_state):
        return _read_bits(source, lines)
    values: Any = bytearray() if inputs.dtype is np.uint8 else []
    parsed = lru_cache(_CELLS_REMEMBERED)(inputs.values)
    try:
        names, cells_of, has_header = _assignments(first, inputs, outputs) or _table(first, inputs, outputs)
        given, checked = _roles(names, inputs, outputs, independent or not (has_header or "=" in first))
        if ignored := [name for at, name in enumerate(names) if name and at not in given and at not in checked]:
            source.note(f"ignoring columns that name no port: {ignored!r:.200}")
        positions = inputs.positions(given.values())
        outputs.positions(checked.values())
        expected: dict[str, list[str]] = {name: [] for name in checked.values()}
        needed = max(given, default=-1) + 1
        for statement in lines[has_header:]:
            number, text = statement
            if not needed <= len(cells := cells_of(text)) <= len(names):
                raise RelucError(f"expected {len(names):,} columns, as on the first line, and found {len(cells):,}")
            for column, name in given.items():
                values.extend(parsed(name, cells[column]))
            for column, name in checked.items():
                expected[name].append(cells[column] if column < len(cells) else "")
    except (RelucError, csv.Error) as error:
        raise source.error(str(error), number) from None
    numbers = [number for number, _ in lines[has_header:]]
    table = np.array(values, inputs.dtype).reshape(len(numbers), len(positions))
    return Vectors(positions, table, source, numbers, expected, expected.keys() & inputs.names)


def _roles(
    names: Sequence[str], inputs: NamedPorts, outputs: NamedPorts, has_state: bool
) -> tuple[dict[int, str], dict[int, str]]:
    """By column, the inputs and the expected outputs.

    A flip-flop is often an output too. Its column is then the expected output, unless other columns are clearly state.
    """
    shared = {name for name in names if name in outputs.names and name in inputs.names}
    state = {name for name in names if max(inputs.names.get(name, [-1])) >= inputs.first_state}
    given_twice = {name for name in shared if names.count(name) > 1}  # as a table of inputs and outputs has them
    expected = set() if has_state or state - shared or given_twice else state
    given: dict[int, str] = {}
    checked: dict[int, str] = {}
    seen = set()
    for column, name in enumerate(names):
        if name in inputs.names and name not in expected and not (name in given_twice and name in seen):
            given[column] = name
        elif name in outputs.names and not outputs.real:
            checked[column] = name
        seen.add(name)
    if not given and not checked:
        raise RelucError(f"the first line names no input; the inputs are {inputs.listed(range(inputs.count))}")
    return given, checked


def _read_bits(source: Source, lines: Sequence[tuple[int, str]]) -> Vectors:
    width = len(lines[0][1])
    for number, text in lines:
        if len(text) != width or not _BIT_STRING.fullmatch(text):
            raise source.error(f"expected {width:,} bits, as on the first line", number)
    digits = np.frombuffer("".join(text for _, text in lines).encode(), np.uint8)
    return Vectors(list(range(width)), digits.reshape(-1, width) & 1, source)


def _assignments(first: str, inputs: NamedPorts, outputs: NamedPorts) -> Form | None:
    """Lines such as `a=1 b=2`. Every line gives the inputs of the first, and any of its outputs."""

    def items(text: str) -> list[tuple[str, str]]:
        return split_assignments("=".join(part.strip() for part in re.sub("[,;]", " ", text).split("=")).split())

    def cells(text: str) -> list[str]:
        values = dict(pairs := items(text))
        if len(values) < len(pairs):
            raise RelucError("a port is given twice")
        if differing := (values.keys() - names) | (required - values.keys()):
            raise RelucError(f"every line must give the same ports, and this one differs in {min(differing)}")
        return [values.get(name, "") for name in names]

    if "=" not in first:
        return None
    names = [name for name, _ in items(first)]
    required = {name for name in names if name not in outputs.names}
    inputs.positions(required)
    return names, cells, False


def _table(first: str, inputs: NamedPorts, outputs: NamedPorts) -> Form:
    """Columns under a header of names; or, without one, a column for each port or for each bit, in order."""
    delimiter = next((mark for mark in ";,\t" if mark in first), None)

    def cells(text: str) -> list[str]:
        if delimiter is None:
            return [cell.strip('"') for cell in text.split()]
        found = [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))]
        while found and not found[-1]:
            found.pop()
        return found

    header = cells(first)
    # Some circuits name their ports by numbers.
    has_header = any(not _is_value(cell.lower()) for cell in header if cell) or (
        all(cell in inputs.names or cell in outputs.names for cell in header)
        and any(cell in inputs.names for cell in header)
        and any(cell not in BITS for cell in header)
    )
    names = _spelt(header, {*inputs.names, *outputs.names}) if has_header else _implied_names(len(header), inputs)
    return names, cells, has_header


def _is_value(word: str) -> bool:
    return bool(word in BITS or INTEGER.fullmatch(word) or REAL.fullmatch(word))


def _spelt(header: Sequence[str], names: Collection[str]) -> list[str]:
    """A cell may differ in case from the one port that it can mean."""
    meanings = defaultdict(list)
    for name in names:
        meanings[name.casefold()].append(name)
    return [found[0] if len(found := meanings[cell.casefold()]) == 1 else cell for cell in header]


def _implied_names(columns: int, inputs: NamedPorts) -> Sequence[str]:
    for limit in (inputs.first_state, inputs.count):
        for names in (inputs.within(0, limit), inputs.labels[:limit]):
            if len(names) == columns:
                return names
    wanted = f"a header of port names, a value for each port, or {inputs.first_state:,} bits"
    raise RelucError(f"expected {wanted}; the inputs are {inputs.listed(range(inputs.count))}")
