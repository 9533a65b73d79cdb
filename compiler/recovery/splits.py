"""Tables of integer functions of a few bits. Entry i is the value where bit k is digit k of i."""

from functools import cache
from typing import NamedTuple

import numpy as np

from reluc.ir.arrays import Array


class Split(NamedTuple):
    """A table as  scale·bit + Σ slopes[k]·x_k + constant,  where `bit` is the table of a boolean function."""

    scale: int
    bit: Array
    slopes: list[int]
    constant: int


@cache
def projection(leaf: int, leaves: int) -> Array:
    return np.arange(1 << leaves) >> leaf & 1


def linear_table(slopes: list[int], constant: int) -> Array:
    table = np.array([constant])
    for slope in slopes:
        table = np.concatenate([table, table + slope])
    return table


def splits(table: Array) -> list[Split]:
    """Every way to write a table as one scaled bit and a linear part; for a linear table, that with the scale 0."""
    constant = int(table[0])
    slopes = [int(table[1 << leaf]) - constant for leaf in range(len(table).bit_length() - 1)]
    rest = table - linear_table(slopes, constant)
    if not rest.any():
        return [Split(0, rest, slopes, constant)]
    # Where a boolean function first departs from a linear one, it does so by 1, -1 or -2.
    first = int(rest[rest.nonzero()[0][0]])
    found = []
    for scale in (first, -first, *([-first // 2] if first % 2 == 0 else [])):
        if not (rest % scale).any():
            for ones, bit in _completions(rest // scale):
                own = [slope - scale * one for slope, one in zip(slopes, ones, strict=True)]
                found.append(Split(scale, bit, own, constant))
    return found


def _completions(rest: Array) -> list[tuple[list[int], Array]]:
    """The sets of variables whose sum, added to a table, makes it boolean. They are chosen one variable at a time."""
    partial: list[tuple[list[int], Array]] = [([], rest[:1])]
    for leaf in range(len(rest).bit_length() - 1):
        step = rest[1 << leaf : 2 << leaf] - rest[: 1 << leaf]
        partial = [
            ([*ones, one], np.concatenate([lower, upper]))
            for ones, lower in partial
            for one in (0, 1)
            if not ((upper := lower + step + one) >> 1).any()
        ]
    return partial
