import random

import numpy as np
import pytest
from helpers import EXAMPLES, all_vectors

import reluc
from reluc.grammar.formats import as_circuit, read
from reluc.ir.cells import expand_cells
from reluc.ir.circuit import CellKind
from reluc.ir.errors import RelucError
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.simulate import evaluate

INPUTS = 6


def random_cells(rng):
    builder = NodeBuilder()
    bits = [0, *builder.input_bus("x", INPUTS)]

    def word(width):
        return [rng.choice(bits) ^ rng.getrandbits(1) for _ in range(width)]

    for _ in range(3):
        size, width = rng.randint(1, 3), rng.randint(1, 4)
        table = np.array([rng.choices([0, 1], k=1 << size) for _ in range(width)], np.uint8)
        bits += builder.cell(
            *rng.choice(
                [
                    (CellKind.SUM, [word(rng.randint(1, 5)) for _ in range(size)], width),
                    (CellKind.PRODUCT, [word(size), word(2)], width),
                    (CellKind.DIVIDE, [word(size), word(size)], 2 * size),
                    (CellKind.LESS, [word(size), word(size)], 1),
                    (CellKind.EQUAL, [word(size), word(size)], 1),
                    (CellKind.SHIFT, [word(size), word(2), word(1)], width),
                    (CellKind.SELECT, [word(size), *(word(width) for _ in range(rng.randint(1, 9)))], width),
                    (CellKind.TABLE, [word(size)], width, table),
                ]
            )
        )
    builder.output_bus("y", bits)
    return builder.finish()


def test_constants_fold_through_every_kind_of_cell():
    rng, vectors = random.Random(0), all_vectors(INPUTS)
    for _ in range(400):
        circuit = random_cells(rng)
        values = {at: rng.getrandbits(1) for at in rng.sample(range(INPUTS), rng.randint(1, INPUTS))}
        fixed = as_circuit(circuit, set={f"x[{at}]": value for at, value in values.items()})
        matching = vectors[(vectors[:, list(values)] == list(values.values())).all(axis=1)]
        free = np.delete(matching, list(values), axis=1)
        assert (evaluate(expand_cells(fixed), free) == evaluate(expand_cells(circuit), matching)).all()
        assert fixed.input_count or not fixed.gates


def test_a_fixed_port_leaves_the_interface_and_verify_takes_it_too():
    network = reluc.compile(EXAMPLES / "multiplier.v", 0, set={"a": "0x2"})
    assert list(network.interface.input_ports) == ["b"] and network.neurons == 0
    assert reluc.verify(EXAMPLES / "multiplier.v", network, set={"a": 2})
    assert not reluc.verify(EXAMPLES / "multiplier.v", network, set={"a": "2'b11"})


def test_one_cycle_overrides_every_cycle():
    circuit = read(EXAMPLES / "counter.blif", unroll=4, set={"enable@1": 0, "enable": 1})
    counts = evaluate(circuit, np.zeros((1, 0), np.uint8)).reshape(4, 3)[:, :2] @ [1, 2]
    assert counts.tolist() == [0, 1, 1, 2]


def test_the_next_value_of_a_fixed_flip_flop_is_an_ordinary_output():
    interface = read(EXAMPLES / "counter.blif", set={"count[1]": 1}).interface
    assert (interface.inputs, interface.resets) == (("enable", "count[0]"), (0,))
    assert interface.outputs[-2:] == ("next(count[1])", "next(count[0])")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"set": {"enabel": 1}}, 'did you mean "enable"'),
        ({"set": {"enable": 2}}, "does not fit enable"),
        ({"set": {"enable": "high"}}, "not a whole number"),
        ({"set": {"enable": 0.5}}, "set must be a dict"),
        ({"set": "enable=1"}, "must be a dict"),
        ({"unroll": "2"}, "unroll must be an integer"),
        ({"liberty": [3]}, "liberty must be"),
        ({"top": 3}, "top must be a string"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(RelucError, match=message):
        read(EXAMPLES / "counter.blif", **options)


@pytest.mark.parametrize("source", [3, None, b"c.v", [["c.v"]], "c\0.v"])
def test_a_source_must_be_a_path(source):
    with pytest.raises(RelucError, match="a source must be"):
        read(source)
