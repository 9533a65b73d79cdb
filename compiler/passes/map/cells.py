"""What a function of up to six bits costs in one layer of neurons, and the gadget that achieves it.

A function is a uint64 truth table, in which leaf i is bit i of the row. It is written as a *base* (a constant or a
literal), plus disjoint cubes where it is above the base, minus disjoint cubes where it is below: a neuron for each
cube. So any AND, and any `y | cube`, takes one neuron, and a majority two. Parity and multiplexers have their own.
"""

from collections.abc import Sequence
from typing import Final

import numpy as np

from reluc.ir import gadgets
from reluc.ir.affine import Affine, Sink, constant, total
from reluc.ir.arrays import Array
from reluc.ir.jit import ALL_ONES, kernel, popcount, subkernel
from reluc.ir.simulate import every_vector

MOST_LEAVES: Final = 6
LEAF_TABLES: Final = every_vector(MOST_LEAVES)[:, 0].copy()
TOO_COSTLY: Final = 255

# A recipe is an int64 array. Literals of a cut are 2·(leaf + 1) + negated, so that 0 and 1 are the constants.
NEURONS: Final = 0
BASE: Final = 1  # a literal
SELECT: Final = 2  # if not 0, the function is SELECT ? OTHER : BASE
PARITY: Final = 1  # in place of SELECT: the function is the XOR of all leaves, or its negation
OTHER: Final = 3
LITERALS: Final = 4  # in all cubes together
CUBES: Final = 5  # each: below the base << 12 | the leaves in it << 6 | their values
RECIPE_SIZE: Final = CUBES + 64


@subkernel
def _literal_table(literal: int) -> np.uint64:
    return (LEAF_TABLES[(literal >> 1) - 1] if literal > 1 else np.uint64(0)) ^ np.uint64(-(literal & 1))


@subkernel
def _cofactor(table: np.uint64, literal: int) -> np.uint64:
    part, shift = table & _literal_table(literal), np.uint64(1 << (literal >> 1) - 1)
    return part | (part << shift if literal & 1 else part >> shift)


@subkernel
def _as_literal(table: np.uint64) -> int:
    for literal in range(2, 2 * MOST_LEAVES + 2):
        if table == _literal_table(literal):
            return literal
    return 0


@subkernel
def _cover(table: np.uint64, base: int, most: int, recipe: Array) -> int:
    """Greedy disjoint cubes for the difference from the base. Gives up after `most`."""
    count = literals = 0
    for below in range(2):
        rest = _literal_table(base) & ~table if below else table & ~_literal_table(base)
        while rest:
            if count == most:
                return TOO_COSTLY
            cube = rest & (~rest + np.uint64(1))
            row, leaves = popcount(cube - np.uint64(1)), 63
            for leaf in range(MOST_LEAVES):
                mirror = cube >> np.uint64(1 << leaf) if row >> leaf & 1 else cube << np.uint64(1 << leaf)
                if not mirror & ~rest:
                    cube |= mirror
                    leaves ^= 1 << leaf
            rest &= ~cube
            recipe[CUBES + count] = below << 12 | leaves << 6 | row
            literals += popcount(np.uint64(leaves))
            count += 1
    recipe[NEURONS], recipe[BASE], recipe[LITERALS] = count, base, literals
    return count


@subkernel
def _is_parity(table: np.uint64, leaves: int) -> bool:
    for leaf in range(leaves):
        table ^= LEAF_TABLES[leaf]
    return table == 0 or table == ALL_ONES


@kernel
def find_recipe(table: np.uint64, leaves: int, most: int, recipe: Array) -> int:
    """Fill `recipe` and return its neurons, or TOO_COSTLY if it needs over `most`."""
    recipe[SELECT] = 0
    if 2 < leaves <= most + 1 and _is_parity(table, leaves):
        recipe[NEURONS], recipe[BASE], recipe[SELECT], recipe[LITERALS] = leaves - 1, 0, PARITY, leaves * (leaves - 1)
        return leaves - 1
    best, best_base = TOO_COSTLY, -1
    for base in range(2 * leaves + 2):
        count = _cover(table, base, min(most, best - 1), recipe)
        if count < best:
            best, best_base = count, base
            if not count:
                break
    if best > 1 and popcount(table) == popcount(ALL_ONES) // 2:
        for select in range(2, 2 * leaves + 2, 2):
            other, base = _as_literal(_cofactor(table, select)), _as_literal(_cofactor(table, select + 1))
            if other and base:
                recipe[NEURONS], recipe[BASE], recipe[SELECT], recipe[OTHER], recipe[LITERALS] = (
                    1,
                    base,
                    select,
                    other,
                    3,
                )
                return 1
    return _cover(table, best_base, best, recipe) if best < TOO_COSTLY else best


def cell_gadget(table: int, sink: Sink, leaves: Sequence[Affine]) -> Affine:
    recipe = np.zeros(RECIPE_SIZE, np.int64)
    find_recipe(np.uint64(table), len(leaves), RECIPE_SIZE - CUBES, recipe)
    neurons, base, select, other, _, *cubes = recipe.tolist()
    literals = [form for bit in (constant(0), *leaves) for form in (bit, 1 - bit)]
    if select == PARITY:  # a zigzag in the number of ones
        count = total([literals[2 + int(table & 1)], *leaves[1:]])
        return count + total(sink.relu(count - bend) * (-2 if bend & 1 else 2) for bend in range(1, len(leaves)))
    if select and other == base ^ 1:
        return gadgets.xor(sink, [literals[select], literals[base]])
    if select:
        return gadgets.mux(sink, literals[select], literals[other], literals[base])
    result = literals[base]
    for cube in cubes[:neurons]:
        bits = [literals[2 * leaf + 2 + (~cube >> leaf & 1)] for leaf in range(len(leaves)) if cube >> 6 + leaf & 1]
        result += gadgets.and_(sink, bits) * (-1 if cube >> 12 else 1)
    return result
