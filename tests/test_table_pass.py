import numpy as np
import pytest
from helpers import all_vectors, circuits, random_circuit, reference_outputs, reference_values
from hypothesis import given

from reluc.api.model import Model
from reluc.constructions.lean_table import lean_tables
from reluc.constructions.paper_gates import paper_gadgets
from reluc.constructions.reference import root_two_table
from reluc.constructions.truth import truth_table
from reluc.ir.circuit_builder import CircuitBuilder
from reluc.ir.errors import LimitError, RelucError
from reluc.ir.measures import measure
from reluc.ir.prices import OBJECTIVES
from reluc.ir.settings import Settings
from reluc.ir.simulate import evaluate
from reluc.passes.table import Table

EXACT = Settings(precision=None)


def root_two(inputs, outputs=1):
    return truth_table(root_two_table(inputs, outputs).T)


def assert_exact(circuit, network):
    """On every vector, the outputs are right and each neuron is within its bound."""
    vectors = all_vectors(circuit.input_count)
    values = reference_values(network, vectors)[:, circuit.input_count :]
    assert (values[:, network.neurons :] == evaluate(circuit, vectors)).all()
    assert (values[:, : network.neurons] <= network.upper).all()


def four_measures(network):
    stats = measure(network)
    return stats.neurons, stats.wires, stats.depth, stats.p_size


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("inputs", range(11))
def test_every_variant_on_every_vector(inputs, outputs):
    circuit = root_two(inputs, outputs)
    for step in [Table(), *(Table(rows=rows) for rows in ("chain", "grid", "free", "diagram"))]:
        assert_exact(circuit, step.run(circuit, EXACT))
    if inputs < 9 or outputs == 1:
        assert_exact(circuit, Table(style="paper").run(circuit, EXACT))


@pytest.mark.parametrize(
    ("inputs", "sizes"),
    [
        (4, (158, 323, 39, 757)),
        (5, (263, 545, 59, 1428)),
        (6, (316, 651, 64, 1746)),
        (7, (525, 1093, 104, 3539)),
        (8, (630, 1303, 113, 4370)),
        (9, (1047, 2185, 193, 9716)),
        (10, (1256, 2603, 210, 12180)),
        (11, (2089, 4365, 370, 29833)),
        (12, (2506, 5199, 403, 37906)),
        (13, (4171, 8721, 723, 100977)),
        (16, (9998, 20759, 1557, 473068)),
    ],
)
def test_sizes_of_theorem_1(inputs, sizes):
    network = Table(style="paper").run(root_two(inputs), EXACT)
    assert four_measures(network) == sizes
    assert measure(network).fan_in == 2


@pytest.mark.parametrize(
    ("rows", "fan_in", "inputs", "outputs", "columns", "sizes"),
    [
        ("chain", 2, 4, 1, 1, (19, 45, 15, 166)),
        ("chain", 2, 9, 1, 3, (74, 188, 65, 1415)),
        ("chain", 2, 12, 1, 5, (163, 401, 151, 7184)),
        ("chain", 2, 16, 1, 7, (559, 1389, 543, 88907)),
        ("chain", 2, 20, 1, 9, (2107, 5257, 2087, 1310948)),
        ("chain", 2, 16, 8, 5, (1597, 4233, 1567, 609310)),
        ("grid", 4, 12, 1, 5, (155, 487, 64, 6756)),
        ("grid", 4, 20, 1, 9, (1577, 5533, 717, 1321758)),
        ("free", None, 12, 1, 5, (82, 427, 55, 7142)),
        ("free", None, 20, 1, 9, (766, 5205, 663, 1386468)),
        ("free", None, 8, 1, 2, (30, 157, 14, 616)),
        ("free", None, 20, 1, 6, (357, 18895, 97, 1124152)),
        ("free", None, 16, 8, 3, (296, 10079, 89, 561425)),
        ("grid", 2, 12, 1, 4, (371, 810, 52, 6160)),
        ("free", None, 16, 1, 4, (163, 5149, 33, 75321)),
        ("free", None, 20, 1, 4, (547, 70491, 33, 1096264)),
        ("grid", 2, 12, 1, 5, (257, 563, 85, 6882)),
        ("free", None, 20, 1, 5, (442, 36399, 55, 1090379)),
    ],
)
def test_sizes_of_the_lean_variants(rows, fan_in, inputs, outputs, columns, sizes):
    settings = Settings(precision=None, max_fan_in=fan_in)
    assert four_measures(Table(rows=rows, columns=columns).run(root_two(inputs, outputs), settings)) == sizes
    plan = next(lean_tables(inputs, outputs, settings, rows, columns))
    assert plan.size(inputs, outputs).neurons == sizes[0]


def test_twenty_inputs(tmp_path):
    import onnxruntime

    circuit = root_two(20)
    narrow = measure(Table().run(circuit, Settings(precision=None, max_fan_in=2)))
    assert narrow.neurons <= 2107 and narrow.fan_in == 2
    single = Model.of(Table().run(circuit, Settings()))
    assert single.neurons < 547 and "float32" in single.stats.exact_in
    single.save(tmp_path / "table.onnx")
    vectors = np.random.default_rng(0).integers(0, 2, (2000, 20))
    (found,) = onnxruntime.InferenceSession(tmp_path / "table.onnx").run(None, {"x": vectors.astype(np.float32)})
    assert (found == evaluate(circuit, vectors)).all()


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(("precision", "fan_in"), [(2, None), (3, 2), (8, None), (8, 3), (11, 20), (24, 5), (None, 2)])
def test_limits_are_kept(objective, precision, fan_in):
    circuit = root_two(7, 5)
    network = Table().run(circuit, Settings(objective, precision, fan_in))
    assert_exact(circuit, network)
    stats = measure(network)
    assert stats.precision <= (precision or stats.precision) and stats.fan_in <= (fan_in or stats.fan_in)


def test_each_objective_wins_its_own_measure():
    stats = {name: measure(Table().run(root_two(12, 2), Settings(name, None))) for name in OBJECTIVES}
    for name, own in stats.items():
        field = name.replace("-", "_")
        assert getattr(own, field) == min(getattr(other, field) for other in stats.values())


@given(circuits())
def test_random_circuits(circuit):
    assert_exact(circuit, Table().run(circuit, Settings()))


@given(circuits(max_inputs=5, max_gates=15))
def test_lemma_8_on_random_circuits(circuit):
    assert_exact(circuit, paper_gadgets(circuit))


@pytest.mark.parametrize(("gate", "neurons"), [("and_", 10), ("or_", 4)])
def test_sizes_of_lemma_8(gate, neurons):
    builder = CircuitBuilder()
    builder.output("y", getattr(builder, gate)(*builder.input_bus("x", 5)))
    assert paper_gadgets(builder.finish()).neurons == neurons


@pytest.mark.parametrize(
    ("function", "inputs", "most"),
    [
        (lambda x: x.bit_count() > 7, 15, 2),
        (lambda x: (1 << x.bit_count()) - 1, 9, 8),
        (lambda x: (x & 63) + (x >> 6), 12, 12),
        (lambda x: (x & 31) * (x >> 5), 10, 24),
        (lambda x: x ^ 5, 6, 0),
    ],
    ids=["majority", "sorter", "sum", "product", "wires"],
)
def test_structure_is_found(function, inputs, most):
    circuit = truth_table(function, inputs)
    network = Table().run(circuit, Settings())
    assert network.neurons <= most
    assert_exact(circuit, network)


def test_inputs_that_belong_together_are_found_in_any_order():
    def function(x):
        bits = [x >> (5 * position) % 12 & 1 for position in range(12)]
        quads = [(a & b) ^ (c | d) for a, b, c, d in zip(*[iter(bits)] * 4, strict=True)]
        return quads[0] & quads[1] | quads[2]

    assert Table().run(truth_table(function, 12), Settings()).neurons <= 11


def test_separate_supports_get_separate_tables():
    builder = CircuitBuilder()
    table = np.random.default_rng(0).integers(0, 2, (2, 64))
    for block in range(20):
        builder.output_bus(f"y{block}", builder.table(builder.input_bus(f"x{block}", 6), table))
    circuit = builder.finish()
    network = Table().run(circuit, Settings())
    assert network.neurons == 20 * Table().run(truth_table(table.T), Settings()).neurons
    vectors = np.random.default_rng(1).integers(0, 2, (300, 120))
    assert (reference_outputs(network, vectors) == evaluate(circuit, vectors)).all()


def test_dont_cares_drop_inputs():
    builder = CircuitBuilder()
    bits = builder.input_bus("x", 8)
    (noise,) = builder.table(bits, np.random.default_rng(0).integers(0, 2, (1, 256)))
    builder.output("y", builder.mux(bits[7], noise, builder.and_(bits[0], bits[1])), dont_care=bits[7])
    network = Table().run(builder.finish(), Settings())
    assert network.neurons == 1
    vectors = all_vectors(8)[:128]
    assert (reference_outputs(network, vectors)[:, 0] == vectors[:, 0] & vectors[:, 1]).all()


def test_dont_cares_leave_the_other_entries_alone():
    builder = CircuitBuilder()
    table = np.random.default_rng(0).integers(0, 2, (2, 128))
    value, unset = builder.table(builder.input_bus("x", 7), table)
    builder.output("y", value, dont_care=unset)
    results = reference_outputs(Table().run(builder.finish(), Settings()), all_vectors(7))[:, 0]
    assert set(results) == {0, 1} and (results == table[0])[table[1] == 0].all()


def test_refusals_say_what_it_would_take():
    builder = CircuitBuilder()
    builder.output("y", builder.xor(*builder.input_bus("x", 40)))
    with pytest.raises(LimitError, match=r'"y" reads 40 inputs.*limit for a table is 26.* [\d,]+ neurons'):
        Table().run(builder.finish(), EXACT)
    with pytest.raises(LimitError, match=r"needs a precision of \d+ bits"):
        Table(style="paper").run(root_two(10), Settings())
    with pytest.raises(LimitError, match="needs a precision of 2 bits"):
        Table().run(random_circuit(1), Settings(precision=1))
    with pytest.raises(LimitError, match="a fan-in of"):
        Table(rows="free").run(root_two(10), Settings(max_fan_in=2))


def test_tables_from_numbers_bits_and_functions():
    expected = [[0, 0, 0], [1, 0, 0], [0, 0, 1], [1, 0, 1]]
    for values in ([0, 1, 4, 5], np.array(expected, bool), np.array(expected, float), lambda x: expected[x]):
        assert evaluate(truth_table(values, inputs=2), all_vectors(2)).tolist() == expected
    assert evaluate(truth_table([1, 2**70]), all_vectors(1))[1].tolist() == [0] * 70 + [1]
    assert len(truth_table([0, 1], outputs=3).outputs) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1, 1],), "has 4 entries, not 3"),
        (([0, -1],), "entry 1 holds -1"),
        (([[0, 1], [2, 0]],), "entry 1 holds 2"),
        (([0, 9], 1, 3), "outside 0..7"),
        (([0, 0.5],), "whole numbers"),
        (([[0], [0, 1]],), "same length"),
        ((abs,), "needs `inputs`"),
        ((abs, 60), "0 to 26 inputs"),
    ],
)
def test_bad_tables(arguments, message):
    with pytest.raises(RelucError, match=message):
        truth_table(*arguments)
