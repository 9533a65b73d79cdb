"""Words: runs of a circuit's nets that together hold one number, with the arithmetic that gives it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import NamedTuple

from reluc.passes.words.patterns import Adder

Term = tuple[int, int]  # a literal, and the power of two that it counts for
Cube = tuple[int, ...]  # the AND of some literals


class Limb(NamedTuple):
    """The bits low:high of a word share one value. Those from `middle` up are extracted; the rest stay together."""

    low: int
    middle: int
    high: int


@dataclass(eq=False)
class Word:
    bits: list[int]  # literals, lowest first
    limbs: list[Limb] = field(default_factory=list, init=False)

    def operands(self) -> list[list[Term]]:
        """The sums of bits that the word is computed from."""
        raise NotImplementedError

    def controls(self) -> list[int]:
        """The literals that it reads as single bits."""
        return []

    def stretches(self) -> list[Limb]:
        """The ranges of places over which it reads an operand as one number."""
        return self.limbs


@dataclass(eq=False)
class Sum(Word):
    """The bits of a sum, modulo two to their number."""

    columns: list[list[int]]  # column i holds the literals that weigh 2^i
    steps: list[Step]  # what leads from the bits down to the columns
    gates: float  # the neurons that the same logic takes bit by bit
    blurred: list[Step] = field(default_factory=list)  # further steps, each on a node earlier than the one before

    def operands(self) -> list[list[Term]]:
        return [[(literal, place) for place, column in enumerate(self.columns) for literal in column]]


class Step(NamedTuple):
    """A linear identity that holds on every value of the leaves: node = bias + Σ weight·literal."""

    node: int
    bias: int
    terms: list[tuple[int, int]]
    leaves: list[int]

    @staticmethod
    def of(adder: Adder) -> Step:
        sign = -1 if adder.sum & 1 else 1
        terms = [(literal, sign) for literal in adder.inputs] + [(adder.carry, -2 * sign)]
        return Step(adder.sum >> 1, adder.sum & 1, terms, [literal >> 1 for literal in adder.inputs if literal > 1])


@dataclass(eq=False)
class Switch(Word):
    """The choice whose cube holds, or else the default. No two of the cubes hold at once."""

    cubes: list[Cube]
    choices: list[list[int]]
    default: list[int]
    leaves: list[int]  # nodes below the cubes, which show that they exclude each other

    def operands(self) -> list[list[Term]]:
        return [[(literal, place) for place, literal in enumerate(bits)] for bits in (self.default, *self.choices)]

    def controls(self) -> list[int]:
        return [literal for cube in self.cubes for literal in cube]


@dataclass(eq=False)
class Chain(Word):
    """One bit: the last carry, where each column carries if its literals and the carry into it reach its quorum.

    Its limbs count columns. Pairs with a quorum of 2 compare two numbers; single literals give a priority chain.
    """

    columns: list[list[int]]
    quorums: list[int]
    leaves: list[int]  # of its gates, in an order that keeps their decision diagrams small
    in_one_layer: bool = field(default=False, init=False)  # each carry is a difference of two ramps, not a threshold

    def weights(self, low: int) -> Iterator[tuple[int, int]]:
        """For the columns from `low` up: the least weight that outvotes those below, and the total so far."""
        most, least, total = int(low > 0), 0, 1
        for column, quorum in zip(self.columns[low:], self.quorums[low:], strict=True):
            spare, short = len(column) - quorum + 1, quorum - 1
            weight = max(1, most * (short > 0), (least + 1) * (spare > 0))
            most, least, total = most + spare * weight, least + short * weight, total + len(column) * weight
            yield weight, total

    def stretches(self) -> list[Limb]:
        """The limbs, cut wherever a weight is not twice the one before."""
        starts = []
        for low, _, high in self.limbs:
            weights = [0, *(weight for weight, _ in islice(self.weights(low), high - low))]
            starts += [low + index for index, pair in enumerate(pairwise(weights)) if pair[1] != 2 * pair[0]]
        return [Limb(low, high, high) for low, high in pairwise([*starts, len(self.columns)])]

    def operands(self) -> list[list[Term]]:
        return [[(literal, place) for place, column in enumerate(self.columns) for literal in column]]


@dataclass(eq=False)
class Equality(Word):
    """One bit: whether the literals of each pair agree, and all the conditions hold. Its limbs count pairs."""

    pairs: list[tuple[int, int]]
    conditions: list[int]

    def operands(self) -> list[list[Term]]:
        return [[(pair[side], place) for place, pair in enumerate(self.pairs)] for side in (0, 1)]

    def controls(self) -> list[int]:
        return self.conditions


class Run(NamedTuple):
    """The bits low:high of a word, or their complements, as terms from `place` up."""

    word: Word
    low: int
    high: int
    place: int
    negated: int

    def cuts(self, places: Iterable[int]) -> list[int]:
        """Where the word is cut if its reader is cut at these places."""
        inner = (place - self.place + self.low for place in places)
        return [self.low, self.high, *(cut for cut in inner if self.low < cut < self.high)]


class Words:
    """Words that share no node."""

    def __init__(self, words: Iterable[Word] = ()) -> None:
        self.all: list[Word] = []
        self.places: dict[int, tuple[Word, int]] = {}  # by node
        for word in words:
            self.add(word)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.all)

    def add(self, word: Word) -> None:
        self.all.append(word)
        for index, literal in enumerate(word.bits):
            self.places[literal >> 1] = (word, index)

    def split(self, terms: Iterable[Term]) -> tuple[list[Run], list[Term]]:
        """The terms as the longest runs of words, and those that are in no word."""
        plain = []
        lined_up: dict[tuple[Word, int, int], list[int]] = defaultdict(list)
        for literal, place in terms:
            if literal >> 1 in self.places:
                word, index = self.places[literal >> 1]
                lined_up[word, place - index, (literal ^ word.bits[index]) & 1].append(index)
            else:
                plain.append((literal, place))
        runs = [
            Run(word, low, high, low + shift, negated)
            for (word, shift, negated), indices in lined_up.items()
            for low, high in stretches(indices)
        ]
        return runs, plain


def stretches(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """Ranges low:high that together hold each number as often as it is listed."""
    ranges: list[tuple[int, int]] = []
    rest = sorted(numbers)
    while rest:
        current, rest = rest, []
        low = high = current[0]
        for number in current:
            if number < high:
                rest.append(number)
                continue
            if number > high:
                ranges.append((low, high))
                low = number
            high = number + 1
        ranges.append((low, high))
    return ranges
