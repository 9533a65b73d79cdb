"""The users' builder makes the gate that is meant, or raises."""

import operator

import numpy as np
import pytest
from helpers import all_vectors

import reluc
from reluc import CellKind, CircuitBuilder, RelucError
from reluc.ir import logic


def outputs(build, inputs=2):
    builder = CircuitBuilder()
    builder.output_bus("y", build(builder, *builder.input_bus("x", inputs)))
    return reluc.compile(builder.finish(), 0, prove=False)(all_vectors(inputs)).T.tolist()


@pytest.mark.parametrize("apply", [operator.and_, operator.or_, operator.xor, operator.eq, operator.ne])
def test_operators_build_their_gates(apply):
    def cases(x, y):
        return [apply(x, y), apply(x, 1), apply(0, y), apply(x, x), apply(x ^ 1, x), apply(np.uint8(1), y)]

    expected = [[int(bit) for bit in cases(x, y)] for x, y in all_vectors(2).tolist()]
    assert outputs(lambda _, x, y: cases(x, y)) == np.transpose(expected).tolist()


def test_arrays_of_bits_and_results_of_logic_build_gates_too():
    assert outputs(lambda _, x, y: np.array([x, ~x]) ^ np.array([y, y]) & y) == [[0, 1, 1, 0], [1, 0, 0, 1]]
    found = outputs(lambda builder, x, y: [operator.xor(*logic.add(builder, [[x], [y]], 2))])
    assert found == [[0, 1, 1, 1]]


@pytest.mark.parametrize(
    "misuse",
    [
        lambda _, x, y: x + y,
        lambda _, x, y: sum([x, y]),
        lambda _, x, y: 1 - x,
        lambda _, x, y: x << 1,
        lambda _, x, y: x < y,
        lambda _, x, y: max(x, y),
        lambda _, x, y: x and y,
        lambda _, x, y: not x,
        lambda _, x, y: 1 if x == y else 0,
        lambda _, x, y: x & 3,
        lambda _, x, y: x ^ CircuitBuilder().input("other"),
        lambda builder, x, y: builder.and_(x, 6),
        lambda builder, x, y: builder.xor(x, -1),
        lambda builder, x, y: builder.or_([x, y]),
        lambda builder, x, y: builder.mux(x, y, 0.5),
        lambda builder, x, y: builder.output_bus("y", x),
        lambda builder, x, y: builder.input_bus("z", -1),
        lambda builder, x, y: builder.register("q", 2),
        lambda builder, x, y: builder.clock(x, y),
        lambda builder, x, y: builder.cell("sum", [[x]], 1),
        lambda builder, x, y: builder.cell(CellKind.SUM, [x, y], 2),
        lambda builder, x, y: builder.cell(CellKind.LESS, [[x], [x, y]], 1),
        lambda builder, x, y: builder.cell(CellKind.DIVIDE, [[x], [y]], 1),
        lambda builder, x, y: builder.cell(CellKind.SELECT, [[x], [y], [x, y]], 2),
        lambda builder, x, y: builder.cell(CellKind.UNPACK, [[x]], 1),
        lambda builder, x, y: builder.table([x], [[0, 2]]),
        lambda builder, x, y: builder.table([x, y], [[0, 1]]),
    ],
)
def test_any_other_use_is_refused(misuse):
    builder = CircuitBuilder()
    with pytest.raises(RelucError):
        misuse(builder, *builder.input_bus("x", 2))


def test_bits_are_keys_and_constants_compare():
    builder = CircuitBuilder()
    x, y = builder.input_bus("x", 2)
    assert {x: "x", y: "y", ~x: "not x"}[x ^ 1 ^ 1] == "x"
    assert builder.and_(x, 0) == 0
    assert builder.and_(x, 1) == x
