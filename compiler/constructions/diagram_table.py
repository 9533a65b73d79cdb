"""A table through a linear decision diagram: the search for how to pack its outputs and order its inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from reluc.constructions.diagram import Diagram, combination
from reluc.constructions.digits import BinaryReader, to_words
from reluc.constructions.input_order import good_order, largest_symmetric_set, level_ranks, permuted
from reluc.constructions.ranks import spanning_rows
from reluc.constructions.tally import Tally
from reluc.ir.affine import Affine, Sink, constant
from reluc.ir.arrays import Array
from reluc.ir.settings import Settings

MAX_ENTRIES = 1 << 23  # outputs × 2^inputs

_WIDEST_WORD = 36  # bits, which leaves room in int64 for the differences of differences
_HEADROOM = 3  # bits of precision that a word needs beyond its own, at best
_MOST_ATTEMPTS = 8


@dataclass(frozen=True, eq=False)
class Word:
    """Some outputs as one number: binary digits, above a last digit that says which pattern the `tail` outputs have.

    A binary digit costs two neurons to read. A last digit with k values costs k − 2, however many outputs it holds.
    """

    leading: list[int]
    tail: list[int]
    patterns: Array  # [tail outputs, k]
    values: Array  # int64 [2^inputs]

    @property
    def neurons(self) -> int:
        return 2 * len(self.leading) + self.patterns.shape[1] - 2

    def read(self, sink: Sink, reader: BinaryReader, word: Affine) -> dict[int, Affine]:
        radix = self.patterns.shape[1]
        digits, rest = reader.leading_digits(sink, word, len(self.leading), radix)
        rest = reader.shortened(sink, rest, radix - 2 + len(self.tail))
        hinges = [rest, *(sink.relu(rest - knee) for knee in range(1, radix - 1))][: radix - 1]
        bends = np.diff(np.diff(self.patterns), prepend=0)
        digits += [
            combination(row, hinges) + first for row, first in zip(bends, self.patterns[:, 0].tolist(), strict=True)
        ]
        return dict(zip(self.leading + self.tail, digits, strict=True))


@dataclass(frozen=True, eq=False)
class Layout:
    words: list[Word]
    order: list[int]  # the inputs, from the diagram's lowest level up; the last `columns` go to the reader instead
    symmetric: int
    columns: int
    neurons: float  # expected


def diagram_tables(table: Array, settings: Settings, to_beat: float = np.inf) -> Iterator[Tally]:
    """The most promising diagrams that keep the precision. None is tried that would cost more than `to_beat`."""
    if table.size > MAX_ENTRIES:
        return
    inputs = table.shape[1].bit_length() - 1
    reader = BinaryReader(settings.prices.neuron_in_wires)
    table, readouts = _independent(table)
    widest = max(1, min(settings.precision or _WIDEST_WORD, _WIDEST_WORD) - _HEADROOM)
    widest = min(widest, settings.operand_bits or widest)
    layouts = sorted(
        _layouts(table, widest, reader, to_beat / settings.prices.neuron), key=lambda layout: layout.neurons
    )
    wires = 3.0  # for each neuron, about the fewest to hope for
    for layout in islice(layouts, _MOST_ATTEMPTS):
        if settings.prices.total(layout.neurons, wires * layout.neurons, 2 * wires * layout.neurons) >= to_beat:
            return
        diagram = Diagram(_stored(table, layout, reader), layout.symmetric, reader.neuron_price)
        tally = Tally(partial(_build, layout, diagram, reader, readouts), inputs)
        if tally.is_precise(settings):
            to_beat = min(to_beat, tally.price(settings))
            if settings.objective == "neurons":
                wires = 0.8 * tally.wires / max(tally.neurons, 1)
            yield tally


def _build(
    layout: Layout, diagram: Diagram, reader: BinaryReader, readouts: Array, sink: Sink, bits: Sequence[Affine]
) -> list[Affine]:
    ordered = [bits[position] for position in layout.order]
    split = len(bits) - layout.columns
    outputs: dict[int, Affine] = {}
    for word, form in zip(layout.words, diagram.build(sink, ordered[:split]), strict=True):
        if layout.columns:
            members = word.leading + word.tail
            outputs.update(zip(members, reader.read(sink, form, ordered[split:], len(members)), strict=True))
        else:
            outputs.update(word.read(sink, reader, form))
    basis = [constant(1), *bits, *(outputs[index].within(0, 1) for index in range(len(outputs)))]
    return [combination(weights, basis).within(0, 1) for weights in readouts]


def _independent(table: Array) -> tuple[Array, Array]:
    """Fewer outputs, and the weights that give all of them from 1, the inputs and those."""
    inputs = table.shape[1].bit_length() - 1
    points = np.arange(table.shape[1])
    matrix = np.vstack([np.ones_like(points), points >> np.arange(inputs)[:, None] & 1, table])
    free = inputs + 1
    rows, factors = spanning_rows(
        matrix, np.concatenate([np.arange(free), free + table.sum(axis=1).argsort(kind="stable")])
    )
    if not factors.size:
        return table, np.eye(len(table), free + len(table), free, np.int64)
    # Neighbouring outputs are often the digits of one number, so they keep their order.
    in_order = np.argsort(rows)
    return table[rows[in_order[free:]] - free], factors[free:, in_order]


def _layouts(table: Array, widest: int, reader: BinaryReader, most_neurons: float) -> Iterator[Layout]:
    outputs, inputs = len(table), table.shape[1].bit_length() - 1
    if not outputs:
        yield Layout([], list(range(inputs)), inputs, 0, 0)
        return
    widths = sorted({width for words in range(1, outputs + 1) if (width := -(-outputs // words)) <= widest})
    packings = [_packed(table, width, tails=False) for width in sorted({1, *widths[-3:]}, reverse=True)]
    for width in sorted({widest, max(1, widest - 3)}, reverse=True):
        words = _packed(table, width, tails=True)
        if any(len(word.tail) > 1 for word in words):
            packings.append(words)
    members = largest_symmetric_set(table)
    for lowest in [members] * (len(members) > 2) + [[]] * (len(members) < inputs or inputs < 3):
        order = lowest + [position for position in range(inputs) if position not in lowest]
        for attempt, words in enumerate(packings):
            reading = sum(word.neurons for word in words)
            values = permuted(np.array([word.values for word in words]), order)
            if reading >= most_neurons or not (ranks := level_ranks(values, len(lowest))):
                continue
            # A table of full rank gains nothing from another order. The first order mostly suits later packings too.
            full = [min((1 << level) - 1, values.size >> level + 1) for level in range(inputs)]
            if ranks != full and (not attempt or values.size <= 1 << 12):
                moves, ranks = good_order(values, len(lowest), ranks, most_neurons - reading)
                order = [order[move] for move in moves]
            yield Layout(words, order, len(lowest), 0, sum(ranks) + reading)
            width = len(words[0].leading) + 1
            for columns in range(1, inputs - len(lowest) + 1):
                if width << columns > widest or any(len(word.tail) > 1 for word in words):
                    break
                rows = sum(min(rank, values.size >> columns + level + 1) for level, rank in enumerate(ranks[:-columns]))
                yield Layout(words, order, len(lowest), columns, rows + len(words) * reader.size(columns, width)[0])


def _stored(table: Array, layout: Layout, reader: BinaryReader) -> Array:
    """The words that the diagram must hold."""
    stored = np.zeros((len(layout.words), table.shape[1] >> layout.columns), np.int64)
    for row, word in zip(stored, layout.words, strict=True):
        if layout.columns:
            entries = permuted(table[word.leading + word.tail], layout.order)
            digits = reader.digits(entries.reshape(len(entries), 1 << layout.columns, -1).T)
            row[:] = digits @ (1 << np.arange(digits.shape[1]))[::-1]
        else:
            row[:] = permuted(word.values[None], layout.order)
    return stored


def _packed(table: Array, width: int, tails: bool) -> list[Word]:
    """Words of at most `width` bits. The first of a word's outputs is its lowest digit, as in a bus."""
    words = []
    left = list(range(len(table)))
    ones = dict(enumerate(to_words(table)))
    while left:
        tail = _best_tail({output: ones[output] for output in left}, table.shape[1], 1 << width) if tails else left[:1]
        tails = len(tail) > 1
        codes = table[tail[0]].astype(np.int64)
        for output in tail[1:]:
            refined = 2 * codes + table[output]
            codes = (np.cumsum(np.bincount(refined) > 0) - 1)[refined]
        patterns = np.zeros((len(tail), codes.max() + 1), np.int64)
        patterns[:, codes] = table[tail]
        left = [output for output in left if output not in tail]
        room = width - (patterns.shape[1] - 1).bit_length()
        leading, left = left[:room], left[room:]
        for place, output in enumerate(leading):
            codes += table[output] * np.int64(patterns.shape[1] << place)
        words.append(Word(leading[::-1], tail, patterns, codes))
    return words


def _best_tail(ones: dict[int, int], points: int, most_patterns: int) -> list[int]:
    """Outputs that take few patterns together. A set of points is an integer with a bit for each."""
    left = sorted(ones, key=lambda output: -abs(2 * ones[output].bit_count() - points))
    tail: list[int] = []
    best, most_saved = list(ones)[:1], 0
    alike = [(1 << points) - 1]  # the points of each pattern
    while left:
        choice, fewest = None, min(most_patterns, 2 * len(tail) + 8) - len(alike) + 1
        for output in left:
            splits = sum(islice((1 for group in alike if 0 != group & ones[output] != group), fewest))
            if splits < fewest:
                choice, fewest = output, splits
            if fewest <= 1:
                break
        if choice is None:
            break
        left.remove(choice)
        tail = [*tail, choice]
        alike = [part for group in alike for part in (group & ones[choice], group & ~ones[choice]) if part]
        if 2 * len(tail) - len(alike) > most_saved:
            best, most_saved = tail, 2 * len(tail) - len(alike)
    return best
