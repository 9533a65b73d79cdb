"""Random circuits of word-level cells, of mixed widths and signs, spelt as readers spell them."""

import random
from typing import NamedTuple

from reluc.ir.circuit import CellKind
from reluc.ir.node_builder import NodeBuilder


class Number(NamedTuple):
    bits: list
    signed: bool

    def to(self, width):
        return [*self.bits[:width], *[self.bits[-1] * self.signed] * (width - len(self.bits))]


def constant(value):
    return Number([value >> place & 1 for place in range(max(value, ~value).bit_length() + (value <= 0))], value < 0)


class Program:
    def __init__(self, seed, widest):
        self.rng, self.builder, self.widest = random.Random(seed), NodeBuilder(f"words{seed}"), widest
        self.numbers, self.bits = [], []
        for name in "abcd"[: self.rng.randint(1, 4)]:
            signed = self.rng.random() < 0.4
            self.numbers.append(Number(self.builder.input_bus(name, self.rng.randint(1, widest), signed), signed))

    def constant(self):
        rng = self.rng
        value = rng.choice(
            [0, 1, 3, 10, (1 << rng.randint(1, self.widest)) - rng.randint(0, 1), rng.getrandbits(self.widest)]
        )
        return constant(-value if rng.random() < 0.25 else value)

    def pick(self):
        rng = self.rng
        return (
            self.constant()
            if rng.random() < 0.15
            else rng.choice(self.numbers[-3:] if rng.random() < 0.6 else self.numbers)
        )

    def width(self, natural):
        """Mostly one that holds the result, else one that wraps or is wider."""
        return min(
            max(self.rng.choice([natural, natural, natural, natural - 1, natural // 2, natural + 3]), 1),
            3 * self.widest,
        )

    def total(self, added, subtracted=()):
        numbers = [*added, *subtracted]
        width = self.width(max(len(x.bits) for x in numbers) + len(numbers).bit_length())
        words = (
            [x.to(width) for x in added]
            + [[bit ^ 1 for bit in x.to(width)] for x in subtracted]
            + [[1]] * len(subtracted)
        )
        return Number(self.builder.cell(CellKind.SUM, words, width), bool(subtracted) or any(x.signed for x in numbers))

    def product(self, a, b):
        width = self.width(len(a.bits) + len(b.bits))
        return Number(self.builder.cell(CellKind.PRODUCT, [a.to(width), b.to(width)], width), a.signed or b.signed)

    def division(self):
        a, b = self.pick().bits, (self.pick() if self.rng.random() < 0.2 else self.constant()).bits
        width = max(len(a), len(b))
        bits = self.builder.cell(CellKind.DIVIDE, [Number(x, False).to(width) for x in (a, b)], 2 * width)
        parts = Number(bits[:width], False), Number(bits[width : width + len(b)], False)
        self.numbers += parts[:1] * (self.rng.random() < 0.3)
        return self.rng.choice(parts)

    def less(self, a, b):
        width = max(len(a.bits), len(b.bits)) + 1
        return self.builder.cell(CellKind.LESS, [[*x.to(width)[:-1], x.to(width)[-1] ^ 1] for x in (a, b)], 1)[0]

    def condition(self):
        rng, (a, b) = self.rng, (self.pick(), self.pick())
        width = max(len(a.bits), len(b.bits))
        match rng.randrange(6):
            case 0:
                return self.builder.cell(CellKind.EQUAL, [a.to(width), b.to(width)], 1)[0]
            case 1:
                return rng.choice([a.bits[-1], rng.choice(a.bits)])
            case 2 if self.bits:
                return self.builder.and_(rng.choice(self.bits), self.less(a, b) ^ rng.getrandbits(1))
            case 3 if self.bits:
                return rng.choice(self.bits)
        self.bits.append(self.less(a, b) ^ rng.getrandbits(1))
        return self.bits[-1]

    def where(self, index, *choices):
        signed = any(x.signed for x in choices)
        width = self.width(max(len(x.bits) + (signed and not x.signed) for x in choices))
        return Number(self.builder.cell(CellKind.SELECT, [index, *(x.to(width) for x in choices)], width), signed)

    def extreme(self, a, b):
        self.bits.append(self.less(*self.rng.sample([a, b], 2)) ^ self.rng.getrandbits(1))
        if self.rng.random() < 0.3:
            self.numbers.append(self.where(self.bits[-1:], b, a))
        return self.where(self.bits[-1:], a, b)

    def step(self):
        rng, pick = self.rng, self.pick
        a, b = pick(), pick()
        first = rng.randrange(len(a.bits))
        low, high, mask = self.constant(), self.constant(), rng.choice([a, b]).bits[-1] ^ 1
        return rng.choice(
            [
                lambda: self.total([a, b]),
                lambda: self.total([a], [b]),
                lambda: self.total([pick() for _ in range(rng.randint(1, 5))], [pick()] * rng.getrandbits(1)),
                lambda: self.product(a, low),
                lambda: self.product(a, b),
                lambda: self.product(a, a),
                self.division,
                lambda: Number(a.bits[first:], a.signed),
                lambda: Number(a.bits[first : rng.randint(first + 1, len(a.bits))], rng.random() < 0.3),
                lambda: Number([*b.bits[: rng.randint(0, 3)], *a.bits], a.signed),
                lambda: Number([self.builder.xor(x, y) for x, y in zip(a.bits, b.bits, strict=False)], False),
                lambda: Number([self.builder.and_(x, mask) for x in a.bits], a.signed),
                lambda: self.extreme(a, b),
                lambda: self.extreme(self.extreme(a, low), high),
                lambda: self.where([self.less(a, low)], self.where([self.less(high, a)], a, high), low),
                lambda: self.where([self.less(a, b)], self.total([a], [b]), self.total([b], [a])),
                lambda: self.where([self.less(a, b)], self.total([a], [b]), a),
                lambda: self.where([a.bits[-1]], a, self.total([], [a])),
                lambda: self.where([self.condition()], a, b),
                lambda: self.where([self.condition(), self.condition()], a, b, pick()),
                lambda: Number([self.condition()], False),
            ]
        )()


def word_circuit(seed, widest=8, steps=8):
    program = Program(seed, widest)
    for _ in range(program.rng.randint(1, steps)):
        program.numbers.append(program.step())
    for at, number in enumerate(
        [program.numbers[-1], *program.rng.choices(program.numbers, k=program.rng.randrange(3))]
    ):
        program.builder.output_bus(f"y{at}", number.bits, signed=number.signed)
    for at, bit in enumerate(program.bits[: program.rng.randrange(3)]):
        program.builder.output(f"z{at}", bit)
    return program.builder.finish()
