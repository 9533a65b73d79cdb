"""Built-in gates and user-defined primitives."""

from collections.abc import Sequence
from functools import cache
from itertools import product

from reluc.grammar.verilog.design import Design
from reluc.ir.logic import Word

_MATCHED = {"0": "0", "1": "1", "b": "01", "?": "01", "x": ""}
_MOST_INPUTS_TRIED = 12


def gate_value(design: Design, kind: str, inputs: Word) -> int:
    gate = design.xor if kind[0] == "x" else design.or_ if kind.endswith("or") else design.and_
    return gate(*inputs) ^ (kind[0] == "n" or kind == "xnor")


def table_value(design: Design, rows: Sequence[tuple[str, str]], inputs: Word) -> int:
    """The output of a combinational primitive, given its rows of inputs and output. Without a row it is x."""
    tests = []
    for bit in inputs:
        zero, one = design.two_state([bit ^ 1, bit])
        unknown = design.unknown_among([bit])
        tests.append({"0": zero, "1": one, "x": unknown, "b": unknown ^ 1, "?": 1})

    def gives(output: str) -> int:
        matching = (zip(row, tests, strict=True) for row, result in rows if result == output)
        return design.or_(*[design.and_(*[test[symbol] for symbol, test in row]) for row in matching])

    if not design.exact and design.unknown_literal not in inputs and _is_complete(tuple(rows)):
        return gives("1")
    return design.or_(gives("1"), design.and_(gives("0") ^ 1, design.unknown()))


@cache
def _is_complete(rows: tuple[tuple[str, str], ...]) -> bool:
    if (inputs := len(rows[0][0])) > _MOST_INPUTS_TRIED:
        return False
    covered = {values for row, output in rows if output != "x" for values in product(*map(_MATCHED.__getitem__, row))}
    return len(covered) == 1 << inputs
