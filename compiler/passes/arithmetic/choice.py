"""Which cells to compute as numbers. The others become gates, and need the bits of the cells that they read."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Final

import numpy as np

from reluc.ir.circuit import AND, BIT, CELL, CellKind, Circuit
from reluc.ir.draft import Draft
from reluc.ir.liveness import live_order
from reluc.ir.logic import FALSE, TRUE, Word, constant_value
from reluc.ir.settings import Settings
from reluc.passes.arithmetic.look_up import Tables
from reluc.passes.arithmetic.sheet import largest_size

_PORTS: Final = (CellKind.UNPACK, CellKind.PACK)
_WRAPPING: Final = (CellKind.SUM, CellKind.PRODUCT, CellKind.SELECT)  # a low digit depends on no higher operand bits
_FEWEST_BITS: Final = 6  # of precision; with fewer, a limb is hardly more than a bit
_GATE_SHARE: Final = 0.9  # what resubstitution leaves of the neurons that gates seem to need
_LONG_FORMS: Final = 1.3  # the sum bits of an adder of gates are long forms, which cost neurons where gates read them
_WIRES_A_GATE: Final = 6
_WIRES_A_DIGIT: Final = 10


class Demand:
    """What the outputs need of the cells."""

    def __init__(self, circuit: Circuit) -> None:
        self.as_bits = np.zeros(circuit.nodes, np.bool_)  # read by a live gate, an output or a cell that takes bits
        live = live_order(Draft.of(circuit))
        is_gate = np.zeros(circuit.nodes, np.bool_)
        is_gate[live] = (circuit.ops[live] >= AND) & (circuit.ops[live] < CELL)
        self.as_bits[circuit.operands[np.repeat(is_gate, np.diff(circuit.starts))] >> 1] = True
        self.by_gates = self.as_bits.copy()
        self.as_bits[circuit.outputs >> 1] = True
        self.is_read = self.as_bits.copy()  # by a cell too
        self._cells: list[tuple[int, list[Word], int]] = []
        for node, cell in sorted(circuit.cells.items(), reverse=True):
            words: list[Word] = [
                *cell.words(circuit.operands[circuit.starts[node] : circuit.starts[node + 1]].tolist())
            ]
            read = np.flatnonzero(self.is_read[node + 1 : node + 1 + cell.width])
            if len(read) or cell.kind in _PORTS:
                width = int(read[-1]) + 1 if cell.kind in _WRAPPING else cell.width
                words = [word[:width] for word in words] if cell.kind in _WRAPPING else words
                self.is_read[[literal >> 1 for word in words for literal in word]] = True
                if cell.kind in (CellKind.TABLE, CellKind.SHIFT):
                    self.as_bits[[literal >> 1 for word in words for literal in word]] = True
                self._cells.append((node, words, width))

    def cells(self) -> Iterator[tuple[int, list[Word], int]]:
        """Each live cell in order, with its words and its width cut to the highest bit that is read."""
        return reversed(self._cells)


@dataclass(eq=False)
class _Option:
    """Costs are in the cost model's units."""

    node: int
    kind: CellKind
    width: int
    gates: float = 0
    number: float = np.inf  # with no digit extracted
    free_from: int = 0  # the digits from here up are no extra cost
    lowest: int = 0  # the lowest digit that must be extracted, or the width
    readers: int = 0
    # The cells that it reads, each with the lowest digit extracted if this one is gates, and if it is a number.
    sources: dict[_Option, tuple[int, int]] = field(default_factory=dict)


def chosen_cells(circuit: Circuit, settings: Settings, tables: Tables, ports_only: bool) -> list[int]:
    """Their nodes, in order."""
    ports = {node for node, cell in circuit.cells.items() if cell.kind in _PORTS}
    room = largest_size(settings).bit_length() - 1
    if ports_only or room < _FEWEST_BITS:
        return sorted(ports)
    demand, prices = Demand(circuit), settings.prices
    owners = np.arange(circuit.nodes)
    owners[circuit.ops == BIT] = circuit.operands[circuit.starts[:-1][circuit.ops == BIT]] >> 1
    owner_of = owners.tolist()

    def price(neurons: float, wires: float, weight_bits: float) -> float:
        return prices.of_part(neurons, wires, weight_bits=weight_bits)

    def extracting(option: _Option, lowest: int) -> float:
        digits = max(option.free_from - max(lowest, 1), 0)
        return price(2 * digits, _WIRES_A_DIGIT * digits, 2 + min(option.width, room) / 2)

    swaps: dict[tuple[int, frozenset[tuple[int, ...]]], _Option] = {}
    options: dict[int, _Option] = {}
    for node, words, width in demand.cells():
        kind = circuit.cells[node].kind
        options[node] = option = _Option(node, kind, width, free_from=width)
        needed = np.flatnonzero(demand.as_bits[node + 1 : node + 1 + width])
        option.lowest = int(needed[0]) if len(needed) else width
        if kind is CellKind.DIVIDE:
            option.free_from = width // 2 + (constant_value(words[1]) or 0).bit_length()
            option.lowest = max(option.lowest, width // 2)
        for position, word in enumerate(words):
            _note_sources(option, word, options, owner_of, position == _selecting_word(kind, words))
        for source in option.sources:
            source.readers += kind is not CellKind.LESS  # a comparison is a number nearly always
        has_quotient = bool(demand.is_read[node + 1 : node + 1 + width // 2].any())
        gates, neurons = _neurons(kind, words, width, room, has_quotient)
        if kind is CellKind.SUM and demand.by_gates[node + 1 : node + 1 + width].any():
            gates *= _LONG_FORMS
        if kind is CellKind.SELECT and len(words) == 3:
            # Of the two halves of a swap, one is the operands' sum less the other.
            key = words[0][0] >> 1, frozenset(map(tuple, words[1:]))
            if other := swaps.get(key):
                other.gates, gates = other.gates / 2, gates / 2
            swaps[key] = option
        wires = sum(literal > TRUE for word in words for literal in word)
        option.gates = _GATE_SHARE * price(gates, _WIRES_A_GATE * gates, 2)
        if neurons is not None:
            option.number = price(neurons, wires + 3 * neurons, 2 + min(width, room) / 2)
        if kind in _PORTS or (kind is CellKind.TABLE and tables.construction(circuit.cells[node])):
            option.gates, option.number = np.inf, 0
            option.free_from *= kind is not CellKind.TABLE
    kept = ports.union(*(_cheapest(region, extracting) for region in _regions(options)))
    return sorted(kept)


def _regions(options: dict[int, _Option]) -> Iterable[list[_Option]]:
    """The groups of cells that read each other, each in order."""
    leaders = {option: option for option in options.values()}

    def leader(option: _Option) -> _Option:
        while leaders[option] is not option:
            leaders[option] = leaders[leaders[option]]
            option = leaders[option]
        return option

    for option in options.values():
        for source in option.sources:
            leaders[leader(source)] = leader(option)
    regions = defaultdict(list)
    for option in options.values():
        regions[leader(option)].append(option)
    return regions.values()


def _cheapest(region: list[_Option], extracting: Callable[[_Option, int], float]) -> set[int]:
    """The nodes to keep: as many as can be, as few, or those that seem to pay each by itself."""
    # With a share of what the digits that a cell needs would cost its sources.
    as_gates: dict[_Option, float] = {}
    as_number: dict[_Option, float] = {}

    def burden(source: _Option, lowest: int) -> float:
        before, after = (
            min(as_gates[source], as_number[source] + extracting(source, at)) for at in (source.lowest, lowest)
        )
        return max(after - before, 0) / max(source.readers, 1)

    for option in region:
        as_gates[option] = option.gates + sum(burden(source, at) for source, (at, _) in option.sources.items())
        as_number[option] = option.number + sum(burden(source, at) for source, (_, at) in option.sources.items())

    def outcome(keeps: Callable[[_Option, float], bool]) -> tuple[float, set[int]]:
        cost, kept, lowest = 0.0, set(), {option: option.lowest for option in region}
        for option in reversed(region):
            digits = extracting(option, lowest[option])
            if is_kept := option.gates == np.inf or keeps(option, digits):
                kept.add(option.node)
            cost += option.number + digits if is_kept else option.gates
            for source, places in option.sources.items():
                lowest[source] = min(lowest[source], places[is_kept])
        return cost, kept

    rules: list[Callable[[_Option, float], bool]] = [
        lambda option, digits: option.kind is CellKind.LESS and option.number < option.gates,
        lambda option, digits: as_number[option] + digits < as_gates[option],
        lambda option, digits: option.number < np.inf,
    ]
    return min(map(outcome, rules), key=lambda result: result[0])[1]


def _selecting_word(kind: CellKind, words: list[Word]) -> int | None:
    """The word that a cell reads as bits even when it is a number."""
    if kind is CellKind.PRODUCT and all(constant_value(word) is None for word in words):
        return int(len(set(words[1])) < len(set(words[0])))
    return None


def _note_sources(option: _Option, word: Word, options: dict[int, _Option], owners: list[int], as_bits: bool) -> None:
    previous = 0
    for node in (literal >> 1 for literal in word):
        if (source := options.get(owners[node])) and node != source.node:
            place = node - source.node - 1
            as_gates, as_number = option.sources.get(source, (source.width, source.width))
            starts_inside = (
                place
                and node not in (previous, previous + 1)
                and 2 * place != source.width * (source.kind is CellKind.DIVIDE)
            )
            option.sources[source] = (
                min(as_gates, place),
                min(as_number, place) if as_bits or starts_inside else as_number,
            )
        previous = node


def _neurons(
    kind: CellKind, words: list[Word], width: int, room: int, has_quotient: bool
) -> tuple[float, float | None]:
    """About how many a cell takes as gates, and as a number with no digit extracted; None if it cannot be one."""
    varying = [[place for place, literal in enumerate(word) if literal > TRUE] for word in words]
    distinct = [len({literal >> 1 for literal in word} - {0}) for word in words]

    def limbs(bits: int, height: int = 1) -> int:
        return -(-bits // max(room - height.bit_length(), 1))

    def adding(columns: Counter[int], rows: int) -> tuple[float, float | None]:
        terms, height = columns.total(), max(columns.values(), default=1)
        gates = 2 * max(terms - width, 0) + min(max(2 * width - terms, 0), terms)
        carries = limbs(width, height) - (columns[width - 1] < 2)
        fits = 8 * (height + len(words)) <= 1 << room
        return gates, rows * (1 + limbs(width, height)) / 2 + 2 * carries * (height - 1).bit_length() if fits else None

    match kind:
        case CellKind.SUM:
            return adding(Counter(place for places in varying for place in places), 0)
        case CellKind.PRODUCT:
            one, other = ([int(literal != FALSE) for literal in (*word, FALSE)] for word in words)
            heights = np.convolve(one, other)[:width].tolist()
            gates, neurons = adding(Counter(dict(enumerate(heights))), min(distinct))
            return gates + sum(heights) * all(distinct), neurons
        case CellKind.DIVIDE if divisor := constant_value(words[1]):
            bits, size = max(varying[0], default=0) + 1, divisor.bit_length()
            steps = max(bits - size + 1, 0)
            bits = max((place + 1 for place, literal in enumerate(words[0]) if literal != FALSE), default=0)
            fits = max(bits, size) <= room or (not has_quotient and (bits + 2) * divisor <= 1 << room)
            return 1.5 * steps * size, 2 * (steps if has_quotient else min(steps, bits.bit_length())) if fits else None
        case CellKind.LESS:
            return 1.6 * min(distinct) + 0.6 * (max(distinct) - min(distinct)), 2 * limbs(max(distinct), 2)
        case CellKind.EQUAL:
            pairs = sum(a > TRUE and b > TRUE for a, b in set(zip(*words, strict=True)))
            return 1 + pairs, 1 + 2 * limbs(max(distinct), 4) if 4 * len(words[0]) <= 1 << room else None
        case CellKind.SELECT if len(words) == 3 and len(words[0]) == 1:
            pairs = sum(a != b and max(a, b) > TRUE for a, b in set(zip(*words[1:], strict=True)))
            return pairs, limbs(max(distinct), 4)
        case CellKind.UNPACK | CellKind.PACK:
            return 0, 0
    return 0, None
