"""Gates that become neurons at once, with no circuit in between. Generators carry this module."""

from collections.abc import Sequence
from typing import Protocol

from reluc.backends.generator.stream import NetworkSink
from reluc.ir.affine import Affine, Sink, constant, total
from reluc.ir.gadgets import and_, mux, threshold, xor
from reluc.ir.logic import Logic, Word, add, equal, less, multiply, select

XOR_GROUP = 8  # a wide XOR takes its operands in groups of this size, which keeps its wires linear


class Builder(Logic, Protocol):
    """What a family is written against: gates, ports and operations on words."""

    def input_bus(self, name: str, width: int, /) -> list[int]: ...
    def output(self, label: str, literal: int) -> None: ...
    def output_bus(self, name: str, bits: Word) -> None: ...
    def name_net(self, label: str, literal: int) -> None: ...
    def name_bus(self, name: str, bits: Word) -> None: ...
    def add(self, words: Sequence[Word], width: int) -> list[int]: ...
    def multiply(self, a: Word, b: Word, width: int) -> list[int]: ...
    def less(self, a: Word, b: Word) -> int: ...
    def equal(self, a: Word, b: Word) -> int: ...
    def at_least(self, bits: Word, least: int) -> int: ...
    def choose(self, index: Word, choices: Word) -> int: ...
    def look_up(self, index: Word, table: Sequence[int]) -> int: ...


class Folding:
    """A sink that spends no neuron on a form whose sign is known."""

    def __init__(self, sink: Sink) -> None:
        self.sink = sink

    def relu(self, form: Affine) -> Affine:
        if form.low >= 0:
            return form
        return self.sink.relu(form) if form.high > 0 else constant(0)


class NeuronLogic:
    """Every gate ends in one value, so no form grows. Value v is the literal 2(v + 1), and 0 and 1 are the constants.

    Count an AND, OR or XOR of k operands as k - 1 gates, a multiplexer as one, and `at_least` on k bits as k.
    Then a gate takes at most 2 neurons, 8 wires and 20 bits of p-size.
    """

    def __init__(self, sink: NetworkSink) -> None:
        self.sink = sink
        self.folding = Folding(sink)

    def form(self, literal: int) -> Affine:
        negated = literal & 1
        return Affine({(literal >> 1) - 1: 1 - 2 * negated}, negated, 0, 1) if literal > 1 else constant(literal)

    def literal(self, bit: Affine) -> int:
        """The literal of a form that is 0 or 1, with one more neuron unless it is just a value or its negation."""
        if not bit.terms:
            return bit.bias
        if len(bit.terms) == 1:
            [(value, weight)] = bit.terms.items()
            if weight == 1 - 2 * bit.bias and bit.bias in (0, 1):
                return 2 * (value + 1) + bit.bias
        return self.literal(self.sink.relu(bit))

    def input_bus(self, name: str, width: int) -> list[int]:
        return [self.literal(bit) for bit in self.sink.input_bus(name, width)]

    def output(self, label: str, literal: int) -> None:
        self.sink.output(label, self.form(literal))

    def output_bus(self, name: str, bits: Word) -> None:
        for index, bit in enumerate(bits):
            self.output(f"{name}[{index}]", bit)

    def name_net(self, label: str, literal: int) -> None:
        """A generator's file names no nets."""

    def name_bus(self, name: str, bits: Word) -> None:
        """A generator's file names no nets."""

    def and_(self, *literals: int) -> int:
        return self.literal(and_(self.folding, [self.form(literal) for literal in literals]))

    def or_(self, *literals: int) -> int:
        return self.and_(*[literal ^ 1 for literal in literals]) ^ 1

    def xor(self, *literals: int) -> int:
        bits = list(literals)
        while len(bits) > 1:
            groups = (bits[first : first + XOR_GROUP] for first in range(0, len(bits), XOR_GROUP))
            bits = [self.literal(xor(self.folding, [self.form(bit) for bit in group])) for group in groups]
        return sum(bits)

    def mux(self, select: int, if_one: int, if_zero: int) -> int:
        return self.literal(mux(self.folding, self.form(select), self.form(if_one), self.form(if_zero)))

    def add(self, words: Sequence[Word], width: int) -> list[int]:
        return add(self, words, width)

    def multiply(self, a: Word, b: Word, width: int) -> list[int]:
        return multiply(self, a, b, width)

    def less(self, a: Word, b: Word) -> int:
        return less(self, a, b)

    def equal(self, a: Word, b: Word) -> int:
        return equal(self, a, b)

    def at_least(self, bits: Word, least: int) -> int:
        return self.literal(threshold(self.folding, total(map(self.form, bits)), least))

    def choose(self, index: Word, choices: Word) -> int:
        return select(self, index, [[choice] for choice in choices], 1)[0]

    def look_up(self, index: Word, table: Sequence[int]) -> int:
        return self.choose(index, table)
