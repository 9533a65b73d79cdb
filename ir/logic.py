"""Words out of gates: what each word-level cell means. Standard library only, so generators can carry it."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Protocol

FALSE = 0
TRUE = 1

Word = Sequence[int]  # literals, lowest bit first


class Logic(Protocol):
    """Something that makes gates. A literal is an integer whose lowest bit negates it: `x ^ 1` is NOT x."""

    def and_(self, *literals: int) -> int: ...
    def or_(self, *literals: int) -> int: ...
    def xor(self, *literals: int) -> int: ...
    def mux(self, select: int, if_one: int, if_zero: int) -> int: ...


def full_adder(logic: Logic, a: int, b: int, c: int) -> tuple[int, int]:
    """Sum and carry."""
    a, b, c = sorted((a, b, c), key=int)  # a constant comes first, where it folds away
    differ = logic.xor(a, b)
    return logic.xor(differ, c), logic.mux(differ, c, a)


def add_columns(logic: Logic, columns: Iterable[Iterable[int]]) -> list[int]:
    """The sum of bits, where those of column i weigh 2^i, with one bit of result for each column."""
    total = []
    carries: list[int] = []
    for column in columns:
        bits = deque(bit for bit in (*column, *carries) if int(bit) != FALSE)
        carries = []
        while len(bits) > 1:
            a, b = bits.popleft(), bits.popleft()
            low, carry = full_adder(logic, a, b, bits.popleft() if bits else FALSE)
            bits.append(low)
            carries.append(carry)
        total.append(bits[0] if bits else FALSE)
    return total


def add(logic: Logic, words: Sequence[Word], width: int) -> list[int]:
    return add_columns(logic, ([word[i] for word in words if i < len(word)] for i in range(width)))


def multiply(logic: Logic, a: Word, b: Word, width: int) -> list[int]:
    def column(weight: int) -> list[int]:
        return [logic.and_(a[i], b[weight - i]) for i in range(max(0, weight - len(b) + 1), min(len(a), weight + 1))]

    return add_columns(logic, map(column, range(width)))


def divide(logic: Logic, a: Word, b: Word) -> list[int]:
    """Quotient then remainder, by restoring division."""
    quotient: list[int] = []
    remainder: list[int] = []
    short = [TRUE]  # entry i: whether the top i bits of b are 0
    for bit in reversed(b[1:]):
        short.append(logic.and_(short[-1], bit ^ 1))
    for bit in reversed(a):
        shifted = [bit, *remainder]
        *difference, carry = add(logic, [shifted, [x ^ 1 for x in b[: len(shifted)]], [TRUE]], len(shifted) + 1)
        fits = logic.and_(carry, short.pop())
        remainder = [logic.mux(fits, new, old) for new, old in zip(difference, shifted, strict=True)]
        quotient.append(fits)
    return [*reversed(quotient), *remainder]


def less(logic: Logic, a: Word, b: Word) -> int:
    result = FALSE
    for x, y in zip(a, b, strict=True):
        result = logic.mux(logic.xor(x, y), y, result)
    return result


def equal(logic: Logic, a: Word, b: Word) -> int:
    return logic.and_(*(logic.xor(x, y) ^ 1 for x, y in zip(a, b, strict=True)))


def shift_right(logic: Logic, data: Word, amount: Word, fill: int, width: int) -> list[int]:
    stages = min(len(amount), max(len(data) - 1, 0).bit_length())
    bits = list(data)
    # For a narrow result the longest step goes first, so that each later one moves only the bits that can still reach
    # it. Otherwise the shortest does, since long steps near the result keep the most bits together as words.
    narrow = 2 * width <= len(data)
    for stage in reversed(range(stages)) if narrow else range(stages):
        step = 1 << stage
        bits = [
            logic.mux(amount[stage], bits[i + step] if i + step < len(bits) else fill, bits[i])
            for i in range(min(len(bits), width + step - 1) if narrow else len(bits))
        ]
    too_far = logic.or_(*amount[stages:])
    return [logic.mux(too_far, fill, bits[i]) if i < len(bits) else fill for i in range(width)]


def select(logic: Logic, index: Word, choices: Sequence[Word], width: int) -> list[int]:
    zero = [FALSE] * width
    words = list(choices) or [zero]
    for bit in index:
        words += [zero] * (len(words) % 2)
        pairs = zip(words[1::2], words[::2], strict=True)
        words = [[logic.mux(bit, x, y) for x, y in zip(odd, even, strict=True)] for odd, even in pairs]
    return list(words[0])


def constant_value(word: Word) -> int | None:
    """The number that a word holds, if all its bits are constants."""
    return sum(bit << place for place, bit in enumerate(word)) if max(word, default=FALSE) <= TRUE else None
