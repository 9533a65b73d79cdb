"""Nets inside an operation on words. A cell has none, so they are built beside it, and cost nothing unless kept.

Each function takes the builder and the input buses, and gives buses by name.
"""

from itertools import accumulate

from reluc.ir.logic import FALSE, Word, full_adder
from reluc.tools.families.built_in.circuits import count_ones
from reluc.tools.families.cell_builder import CellBuilder

type Buses = dict[str, Word]


def of_parity(logic: CellBuilder, x: Word) -> Buses:
    return {"prefix": list(accumulate(x, logic.xor))}


def of_count(logic: CellBuilder, x: Word) -> Buses:
    return {"count": count_ones(logic, x)}


def of_popcount(logic: CellBuilder, x: Word) -> Buses:
    return {"half": count_ones(logic, x[: (len(x) + 1) // 2])}


def of_equality(logic: CellBuilder, a: Word, b: Word) -> Buses:
    return {"differ": list(map(logic.xor, a, b, strict=True))}


def of_comparison(logic: CellBuilder, a: Word, b: Word) -> Buses:
    less = [FALSE]
    for x, y in zip(a, b, strict=True):
        less.append(logic.mux(logic.xor(x, y), y, less[-1]))
    return {"less": less[1:]}


def of_adder(logic: CellBuilder, a: Word, b: Word) -> Buses:
    carries = [FALSE]
    for x, y in zip(a, b, strict=True):
        carries.append(full_adder(logic, x, y, carries[-1])[1])
    return {"carry": carries[1:]}


def of_multiplier(logic: CellBuilder, a: Word, b: Word) -> Buses:
    return {"partial": [logic.and_(x, y) for x in a for y in b]}


def of_multiplexer(logic: CellBuilder, x: Word, s: Word) -> Buses:
    return {"chosen": [logic.and_(*(bit ^ (~at >> place & 1) for place, bit in enumerate(s))) for at in range(len(x))]}
