"""Look-up tables, given as a mask whose bit i is the value where the operands spell i."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from reluc.ir.circuit import AND, MUX, XOR
from reluc.ir.logic import FALSE, TRUE, Word
from reluc.ir.node_builder import NodeBuilder

WIDEST_AS_GATES = 8


def lookup_table(builder: NodeBuilder, operands: Word, mask: int) -> int:
    """Plain gates for a small table, and a TABLE cell for a big one. The first operand is the lowest index bit."""
    # Where the mask stops short, the last operands must be 0. Indexing only the others keeps the table no longer
    # than its text.
    width = len(operands)
    if width > WIDEST_AS_GATES:
        width = max(mask.bit_length() - 1, 0).bit_length()
    if width <= WIDEST_AS_GATES:
        value = _gates(builder, operands, width, mask, {0: FALSE, _full(width): TRUE})
    else:
        packed = np.frombuffer(mask.to_bytes(1 << width >> 3, "little"), np.uint8)
        [value] = builder.table(operands[:width], np.unpackbits(packed, bitorder="little")[None])
    return value if width == len(operands) else builder.and_(value, *(operand ^ 1 for operand in operands[width:]))


class _Split(NamedTuple):
    """A function as one gate, perhaps negated, on some of its variables and on simpler functions."""

    op: int
    variables: tuple[int, ...]  # each 2·position, plus 1 if negated
    parts: tuple[int, ...]  # masks
    negated: int = 0


def _gates(builder: NodeBuilder, operands: Word, width: int, mask: int, made: dict[int, int]) -> int:
    """Each call takes at least one variable away, so the recursion is no deeper than the table is wide."""
    if mask not in made:
        op, variables, parts, negated = _split(width, mask)
        literals = [operands[variable >> 1] ^ (variable & 1) for variable in variables]
        literals += [_gates(builder, operands, width, part, made) for part in parts]
        made[mask] = (builder.and_ if op == AND else builder.xor if op == XOR else builder.mux)(*literals) ^ negated
        made[mask ^ _full(width)] = made[mask] ^ 1
    return made[mask]


@lru_cache(1 << 16)
def _split(width: int, mask: int) -> _Split:
    full = _full(width)
    cofactors = {i: pair for i in range(width) if (pair := _cofactors(width, mask, i))[0] != pair[1]}
    for negated in (0, 1):
        factors = [2 * i + value for i, pair in cofactors.items() for value in (0, 1) if pair[value] == full * negated]
        if factors:
            rest = mask ^ full * negated
            for factor in factors:
                rest = _cofactors(width, rest, factor >> 1)[~factor & 1]
            return _Split(AND, tuple(factors), () if rest == full else (rest,), negated)
    if terms := [2 * i for i, (low, high) in cofactors.items() if low ^ high == full]:
        for term in terms:
            mask = _cofactors(width, mask, term >> 1)[0]
        return _Split(XOR, tuple(terms), (mask,) if mask else ())
    select = min(cofactors, key=lambda i: sum(_support(width, part) for part in cofactors[i]))
    return _Split(MUX, (2 * select,), cofactors[select][::-1])


def _cofactors(width: int, mask: int, variable: int) -> tuple[int, int]:
    """The function with this variable at 0, and at 1."""
    step, where_zero = 1 << variable, _where_zero(width)[variable]
    low, high = mask & where_zero, mask >> step & where_zero
    return low | low << step, high | high << step


def _support(width: int, mask: int) -> int:
    return sum((mask ^ mask >> (1 << i)) & zero != 0 for i, zero in enumerate(_where_zero(width)))


@cache
def _where_zero(width: int) -> list[int]:
    return [_full(width) // ((1 << (1 << variable)) + 1) for variable in range(width)]


def _full(width: int) -> int:
    return (1 << (1 << width)) - 1
