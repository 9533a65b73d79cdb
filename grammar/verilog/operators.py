"""Verilog's operators on words of literals, for both routes.

Operands come extended to the operator's width. Each operator folds constants, and makes its cell no wider than the
values need, since an unsized number makes a whole expression 32 bits wide.
"""

from collections.abc import Sequence
from typing import Final

import gmpy2
import numpy as np

from reluc.grammar.verilog.design import Design
from reluc.ir.arrays import Array
from reluc.ir.circuit import CellKind
from reluc.ir.folding import constant_word
from reluc.ir.logic import FALSE, TRUE, Word

_LONGEST_PADDING: Final = 64  # before a select's offset is subtracted by an adder instead
_DIGITS = bytes.maketrans(b"\0\1", b"01")
_X = 2  # in a table, beside 0 and 1


def extend(word: Word, width: int, signed: bool = False) -> list[int]:
    """Cut or extend to this width."""
    return [*word[:width], *[word[-1] if signed and word else FALSE] * (width - len(word))]


def invert(word: Word) -> list[int]:
    return [bit ^ 1 for bit in word]


def is_constant(word: Word) -> bool:
    return max(word, default=FALSE) <= TRUE


def to_number(word: Word, signed: bool = False) -> int:
    """The value of a constant word."""
    return int(b"0" + bytes(word[::-1]).translate(_DIGITS), 2) - (word[-1] << len(word) if signed and word else 0)


def trim(word: Word, fill: int = FALSE) -> list[int]:
    length = len(word)
    while length and word[length - 1] == fill:
        length -= 1
    return list(word[:length])


def _span(word: Word) -> tuple[int, int]:
    """Bounds on the word as a signed number."""
    low_bits = trim(word, word[-1])
    least = to_number([*(int(bit == TRUE) for bit in low_bits), int(word[-1] != FALSE)], signed=True)
    return least, to_number([*(int(bit != FALSE) for bit in low_bits), int(word[-1] == TRUE)], signed=True)


def _cell_within(design: Design, kind: CellKind, words: Sequence[Word], width: int, least: int, most: int) -> list[int]:
    needed = min(width, max(most.bit_length(), (~least).bit_length() if least < 0 else 0) + (least < 0))
    operands = [trim(word[:needed]) for word in words]
    if kind == CellKind.PRODUCT:
        design.spend(len(operands[0]) * len(operands[1]))
    return extend(design.cell(kind, [word for word in operands if word], needed), width, least < 0)


def add(design: Design, words: Sequence[Word], width: int, constant: int = 0) -> list[int]:
    """The sum of unsigned words and a number."""
    words = [extend(word, width) for word in words]
    constant += sum(to_number(word) for word in words if is_constant(word))
    terms = [list(word) for word in words if not is_constant(word)]
    if constant % (1 << width) or not terms:
        terms.append(constant_word(constant, width))
    if len(terms) == 1:
        return terms[0]
    least, most = zip(*map(_span, terms), strict=True)
    return _cell_within(design, CellKind.SUM, terms, width, sum(least), sum(most))


def negate_if(design: Design, condition: int, word: Word) -> list[int]:
    if condition == FALSE:
        return list(word)
    return choose(design, condition, add(design, [invert(word)], len(word), 1), word)


def multiply(design: Design, a: Word, b: Word) -> list[int]:
    width = len(a)
    if is_constant(a) and is_constant(b):
        return constant_word(to_number(a) * to_number(b), width)
    for word, factor in ((a, b), (b, a)):
        if is_constant(factor) and sum(factor) <= 1:
            return extend([FALSE] * factor.index(TRUE) + list(word) if any(factor) else [], width)
    corners = [x * y for x in _span(a) for y in _span(b)]
    return _cell_within(design, CellKind.PRODUCT, [a, b], width, min(corners), max(corners))


def divide(design: Design, a: Word, b: Word, signed: bool, remainder: bool) -> list[int]:
    """Rounding towards zero, and x for a divisor of zero."""
    width = len(a)
    a_sign, b_sign = (a[-1], b[-1]) if signed else (FALSE, FALSE)
    dividend, divisor = (trim(negate_if(design, s, [*trim(w, s), s][:width])) for w, s in ((a, a_sign), (b, b_sign)))
    if not divisor:
        return [design.unknown()] * width
    if is_constant(divisor) and sum(divisor) == 1:
        result = dividend[: len(divisor) - 1] if remainder else dividend[len(divisor) - 1 :]
    elif is_constant(dividend) and is_constant(divisor):
        result = constant_word(int(gmpy2.t_divmod(to_number(dividend), to_number(divisor))[remainder]), len(dividend))
    else:
        size = max(len(dividend), len(divisor))
        design.spend(size * size)
        bits = design.cell(CellKind.DIVIDE, [extend(dividend, size), extend(divisor, size)], 2 * size)
        result = bits[size : size + min(len(dividend), len(divisor))] if remainder else bits[: len(dividend)]
    sign = a_sign if remainder else design.xor(a_sign, b_sign)
    result = extend(negate_if(design, sign, [*result, FALSE][:width]), width, signed)
    return unknown_unless(design, design.or_(*divisor), result)


def power(design: Design, base: Word, exponent: Word, signed: bool, signed_exponent: bool) -> list[int]:
    width = len(base)
    result = one = constant_word(1, width)
    negative = exponent[-1] if signed_exponent else FALSE
    digits = trim(exponent[:-1] if signed_exponent else exponent)
    if list(base) == constant_word(2, width):
        result = shift_left(design, one, digits)
    else:
        square = list(base)
        for position, digit in enumerate(digits):
            design.spend(4 * width)
            square = multiply(design, square, square) if position else square
            result = multiply(design, result, choose(design, digit, square, one))
    if negative == FALSE:
        return result
    # A negative power is 0, except of 1 and -1; of 0 it is x.
    minus_one = design.and_(*base) if signed else FALSE
    unit = design.or_(minus_one, equal(design, base, one))
    reciprocal = [unit, *[design.and_(minus_one, exponent[0])] * (width - 1)]
    return choose(design, negative, unknown_unless(design, design.or_(*base), reciprocal), result)


def unknown_unless(design: Design, condition: int, word: Word) -> list[int]:
    return list(word) if condition == TRUE else choose(design, condition, word, [design.unknown()] * len(word))


def choose(design: Design, condition: int, if_true: Word, if_false: Word) -> list[int]:
    """One cell on the whole words, so that a pass can treat them as numbers. Only their extension is left out."""
    if condition <= TRUE or if_true == if_false:
        return list(if_true if condition else if_false)
    width = len(if_true)
    top = if_true[-1], if_false[-1]
    while width and (if_true[width - 1], if_false[width - 1]) == top:
        width -= 1
    signed = top != (FALSE, FALSE)
    width += signed
    if width > 1:
        bits = design.cell(CellKind.SELECT, [[condition], if_false[:width], if_true[:width]], width)
    else:
        bits = [design.mux(condition, if_true[0], if_false[0])]
    return extend(bits, len(if_true), signed)


def equal(design: Design, a: Word, b: Word) -> int:
    """One cell on the whole words, less their extension."""
    pairs = list(zip(a, b, strict=True))
    if (FALSE, TRUE) in pairs or (TRUE, FALSE) in pairs:
        return FALSE
    while pairs and (max(pairs[-1]) <= TRUE or pairs[-2:-1] == pairs[-1:]):
        pairs.pop()
    if len(varying := {pair for pair in pairs if max(pair) > TRUE}) < 2:
        return design.xor(*varying.pop()) ^ 1 if varying else TRUE
    return design.cell(CellKind.EQUAL, list(zip(*pairs, strict=True)), 1)[0]


def identical(design: Design, a: Word, b: Word) -> int:
    """===, for which x is a value like 0 and 1."""
    unknown = [[design.unknown_among([bit]) for bit in word] for word in (a, b)]
    return design.and_(equal(design, design.two_state(a), design.two_state(b)), equal(design, *unknown))


def nonzero(design: Design, word: Word) -> int:
    return design.or_(*word) if len(word) < 3 else equal(design, word, [FALSE] * len(word)) ^ 1


def less(design: Design, a: Word, b: Word, signed: bool) -> int:
    pairs = list(zip(a, b, strict=True))
    while signed and len(pairs) > 1 and pairs[-1] == pairs[-2]:
        pairs.pop()
    if signed:
        pairs[-1] = (pairs[-1][0] ^ 1, pairs[-1][1] ^ 1)
    while pairs and pairs[-1][0] == pairs[-1][1]:
        pairs.pop()
    if not pairs:
        return FALSE
    if len(pairs) == 1 or is_constant(pairs[-1]):
        return design.and_(pairs[-1][0] ^ 1, pairs[-1][1])
    return design.cell(CellKind.LESS, list(zip(*pairs, strict=True)), 1)[0]


def compare(design: Design, operator: str, a: Word, b: Word, signed: bool) -> int:
    if operator[0] in "=!":
        return (identical if len(operator) == 3 else equal)(design, a, b) ^ (operator[0] == "!")
    if operator in (">", "<="):
        a, b = b, a
    return design.spoilt_by([*a, *b], [less(design, a, b, signed) ^ operator.endswith("=")])[0]


def shift_right(design: Design, data: Word, amount: Word, fill: int, width: int) -> list[int]:
    data = trim(data, fill)
    if is_constant(amount) or not data:
        moved = data[min(to_number(amount), len(data)) :][:width] if data else []
    else:
        moved = design.cell(CellKind.SHIFT, [data, trim(amount), [fill]], min(width, len(data)))
    return moved + [fill] * (width - len(moved))


def shift_left(design: Design, data: Word, amount: Word) -> list[int]:
    furthest = to_number([int(bit != FALSE) for bit in amount])
    reach = min(len(data), len(trim(data)) + furthest)
    return extend(shift_right(design, data[:reach][::-1], amount, FALSE, reach)[::-1], len(data))


def is_signed_index(index: Word, signed: bool, first: int) -> bool:
    """Simulators hold an index as an integer, so an unsigned `i - 1` can be -1. That shows only if `first`, the lowest
    index that touches the data, is negative."""
    return signed or (len(index) == 32 and first < 0)


def window(design: Design, data: Word, first: int, index: Word, signed: bool, width: int) -> list[int]:
    """Bits `index` to `index + width - 1` of data whose first bit has the number `first`. Beyond it they are x."""
    if width == 1:
        return element(design, [[bit] for bit in data], first, index, signed)
    # The first window that touches the data starts `width - 1` bits before it.
    amount, padding = _from_zero(design, index, signed, first, len(data), width - 1)
    reach = to_number([int(bit != FALSE) for bit in amount]) + width
    data = [*[design.unknown()] * padding, *data] if padding else data
    fill = design.unknown() if reach > len(data) else FALSE
    return design.spoilt_by(index, shift_right(design, data[:reach], amount, fill, width))


def element(design: Design, words: Sequence[Word], first: int, index: Word, signed: bool) -> list[int]:
    """The word at `index`, where the first has the number `first`; or x. Constant words make a table."""
    width = len(words[0])
    place, padding = _from_zero(design, index, signed, first, len(words), 0)
    reach = to_number([int(bit != FALSE) for bit in place]) + 1
    words = ([*[[design.unknown()] * width] * padding, *words] if padding else words)[:reach]
    low = place[: (len(words) - 1).bit_length()]
    if not low:
        chosen = list(words[0])
    elif width > 1 and (rows := constant_rows(design, words)) is not None:
        chosen = look_up(design, low, np.pad(rows, ((0, (1 << len(low)) - len(rows)), (0, 0))))
    else:
        design.spend(len(words) * width)
        chosen = design.cell(CellKind.SELECT, [low, *words], width)
    if reach > len(words):
        size = max(len(place), len(words).bit_length())
        chosen = unknown_unless(
            design, less(design, extend(place, size), constant_word(len(words), size), False), chosen
        )
    return design.spoilt_by(index, chosen)


def _from_zero(design: Design, index: Word, signed: bool, first: int, count: int, lead: int) -> tuple[list[int], int]:
    """An unsigned index for `count` items, and how many x items must come before them for it."""
    signed = signed and index[-1] != FALSE
    if not signed and 0 <= first <= _LONGEST_PADDING:
        return trim(index), first
    # In so many bits, an index before the data wraps to far past it.
    size = max(len(index), (abs(first) + count + lead + 1).bit_length()) + 2
    return trim(add(design, [extend(index, size, signed)], size, lead - first)), lead


def constant_rows(design: Design, words: Sequence[Word]) -> Array | None:
    """The words as rows for `look_up`, if each bit is 0, 1 or x."""
    allowed = {FALSE, TRUE, design.unknown_literal}
    return np.minimum(words, _X).astype(np.uint8) if all(map(allowed.issuperset, words)) else None


def look_up(design: Design, index: Word, rows: Array) -> list[int]:
    picks = [bit if bit <= TRUE else slice(None) for bit in reversed(index)]
    rows = rows.reshape(*[2] * len(index), -1)[tuple(picks)].reshape(-1, rows.shape[1])
    index = [bit for bit in index if bit > TRUE]

    def table(columns: Array) -> list[int]:
        return design.table(index, columns) if index else columns[:, 0].astype(int).tolist()

    values = table((rows == TRUE).T)
    if not (rows == _X).any():
        return values
    patterns, pattern_of = np.unique((rows == _X).T, axis=0, return_inverse=True)
    masks = table(patterns)
    return [design.mux(masks[at], design.unknown(), value) for at, value in zip(pattern_of, values, strict=True)]


def decode(design: Design, index: Word, signed: bool, values: range) -> list[tuple[int, int]]:
    """Each of these values that the index can have, with the literal that says it has. An unknown index has none."""
    index = [*trim(index, index[-1]), index[-1]] if signed else trim(index)
    found = [(0, design.unknown_among(index) ^ 1)]
    for place in reversed(range(len(index))):
        weight = -(1 << place) if signed and place == len(index) - 1 else 1 << place
        found = [
            (least, design.and_(condition, bit))
            for start, condition in found
            for least, bit in ((start, index[place] ^ 1), (start + weight, index[place]))
            if bit != FALSE and least < values.stop and least + (1 << place) > values.start
        ]
    return [(value, condition) for value, condition in found if condition != FALSE and value in values]
