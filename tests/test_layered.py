from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from helpers import CIRCUITS, EXAMPLES, all_vectors, circuits, needs_shared, random_circuit, reference_values
from hypothesis import given, settings, strategies

import reluc
from reluc.ir.errors import LimitError
from reluc.ir.settings import Settings
from reluc.ir.simulate import evaluate
from reluc.passes.layer import shape as layering
from reluc.passes.layer.restraints import Restraints
from reluc.passes.layer.schedule import schedule
from reluc.passes.layer.workload import of_network


def assert_right(circuit, network):
    assert network.stats.layered
    verdict = reluc.verify(circuit, network, timeout=60)
    assert verdict and not verdict.remarks, (str(verdict), verdict.remarks)
    assert not circuit.outputs.size or "certificate" in str(verdict)


def assert_nets_right(circuit, network):
    vectors = all_vectors(circuit.input_count)
    values = reference_values(network, vectors)
    bounds = network.input_count + network.layers
    literals = dict(zip(circuit.net_names, circuit.net_literals.tolist(), strict=True))
    for net, name in enumerate(network.net_names):
        terms = network.net_rows.terms(net)
        assert len(set(np.searchsorted(bounds, list(terms), side="right").tolist())) <= 1
        found = network.net_rows.biases[net] + sum(values[:, source] * weight for source, weight in terms.items())
        one = replace(circuit, outputs=np.array([literals[name]], np.int32))
        assert (found == evaluate(one, vectors)[:, 0]).all()


def waiting_bits(bits, depth):
    """A long chain, and then bits that each meet its end."""
    builder = reluc.CircuitBuilder()
    x, chain = builder.input_bus("x", bits), builder.input_bus("c", 3)
    for _ in range(depth):
        chain = [chain[1], chain[2], builder.xor(chain[0], builder.and_(chain[1], chain[2]))]
    builder.output_bus("y", [builder.and_(bit, chain[2]) for bit in x])
    return builder.finish()


@settings(max_examples=40)
@given(
    circuits(max_inputs=6, max_gates=120),
    strategies.sampled_from(["gadgets", "strash,map,resub,absorb", "strash,words,map,tables"]),
    strategies.sampled_from([6, 8, 11, 24]),
    strategies.sampled_from([None, None, 2, 3, 5]),
)
def test_random_circuits_are_layered_proved_and_within_limits(circuit, passes, precision, fan_in):
    limits = {"precision": precision, "max_fan_in": fan_in}
    try:
        network = reluc.compile(circuit, passes=passes, layered=True, **limits)
    except LimitError:
        with pytest.raises(LimitError):
            reluc.compile(circuit, passes=passes, objective="depth", **limits)
        return
    assert_right(circuit, network)
    assert_nets_right(circuit, network)


@settings(max_examples=25)
@given(circuits(max_inputs=6, max_gates=120), strategies.sampled_from([None, 3]))
def test_a_finished_network_can_be_layered(circuit, fan_in):
    network = reluc.compile(reluc.compile(circuit, passes="gadgets", max_fan_in=fan_in), layered=True)
    assert_right(circuit, network)
    assert_nets_right(circuit, network)


def test_a_finished_network_keeps_its_precision():
    network = reluc.compile(reluc.compile(waiting_bits(20, 40), 0, precision="bfloat16"), layered=True)
    assert "bfloat16" in network.stats.exact_in
    assert network.notes["check"].endswith("after layer")


def test_the_schedule_is_optimal():
    linprog = pytest.importorskip("scipy.optimize").linprog
    for seed in range(8):
        network = reluc.compile(random_circuit(seed, 8, 60, 5), passes="gadgets")
        work = of_network(network, network.upper.tolist(), Settings())
        restraints = Restraints.foreseen(work, Settings())
        times = schedule(work, restraints, np.zeros(len(work.equations), bool))
        count, constraints = len(work.equations), []  # (earlier, later, gap) on start, ready and last
        for at, node in enumerate(work.equations):
            constraints += [(3 * at, 3 * at + 1, times.delays[at]), (3 * at + 1, 3 * at + 2, 0)]
            constraints += [(3 * at + 1, 3 * at, -times.delays[at])] * bool(restraints.whole[at])
            for read, _ in node.terms:
                constraints += [(3 * read + 1, 3 * at + 1, times.delays[at]), (3 * at, 3 * read + 2, 0)]
        matrix = np.zeros((len(constraints), 3 * count))
        for row, (earlier, later, _) in enumerate(constraints):
            matrix[row, [earlier, later]] = 1, -1
        bounds = [(0, times.depth)] * (3 * count)
        bounds[1 : 3 * work.inputs : 3] = [(0, 0)] * work.inputs
        bounds[3 * work.first_readout + 1 :: 3] = [(times.depth, times.depth)] * 5
        best = linprog([-1, 0, 1] * count, matrix, [-gap for *_, gap in constraints], bounds=bounds)
        assert sum(uses[-1] - start for start, uses in zip(times.start, times.uses, strict=True)) == round(best.fun)


def test_waiting_bits_travel_in_words():
    circuit = waiting_bits(44, 120)
    network = reluc.compile(circuit, passes="gadgets", layered=True)
    assert_right(circuit, network)
    assert network.neurons < 44 * network.stats.depth / 3


@pytest.mark.parametrize(("precision", "fan_in"), [(4, None), (8, None), (11, 4), (24, 2), (24, 6), (53, None)])
def test_words_keep_the_limits(precision, fan_in):
    circuit = waiting_bits(20, 40)
    assert_right(circuit, reluc.compile(circuit, passes="gadgets,layer", precision=precision, max_fan_in=fan_in))


def test_a_wide_gate_is_summed_early():
    builder = reluc.CircuitBuilder()
    x = builder.input_bus("x", 50)
    deep = x[0]
    for step in range(10):
        deep = builder.xor(builder.and_(deep, x[1 + step % 2]), x[0])
    builder.output("y", builder.and_(deep, *x[3:]))
    network = reluc.compile(builder.finish(), passes="gadgets", layered=True)
    assert network.stats.width <= 6


@pytest.mark.parametrize("passes", ["table", "table(style=paper)", "interpolate"])
def test_constructions_can_be_layered(passes):
    circuit = random_circuit(3, 6, 40, 3)
    network = reluc.compile(circuit, passes=passes, layered=True)
    assert network.stats.layered
    assert (network(all_vectors(6)) == evaluate(circuit, all_vectors(6))).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_table_in_float32_gets_partial_sums_without_a_certificate(seed):
    table = np.random.default_rng(seed).integers(0, 2, (5, 256))
    builder = reluc.CircuitBuilder()
    builder.output_bus("y", builder.table(builder.input_bus("x", 8), table))
    network = reluc.compile(builder.finish(), passes="table", layered=True, precision="float32")
    assert network.stats.layered
    assert (network(all_vectors(8)) == table.T).all()


def test_big_and_fractional_weights_get_plain_copies():
    builder = reluc.NetworkBuilder()
    a, b = builder.input("a"), builder.input("b")
    big = builder.relu(a * 10**40 - b)
    builder.output("y", builder.relu(builder.relu(big * Fraction(1, 3)) - b) + a)
    source = builder.finish()
    network = reluc.compile(source, layered=True)
    assert network.stats.layered
    assert (network(all_vectors(2)) == source(all_vectors(2))).all()


def test_too_many_neurons_are_refused(monkeypatch):
    monkeypatch.setattr(layering, "MAX_NEURONS", 100)
    with pytest.raises(LimitError, match="the limit is 100"):
        reluc.compile(waiting_bits(20, 40), 0, layered=True)


def test_onnx_is_gemm_and_relu_and_the_saved_file_is_proved(tmp_path):
    onnx = pytest.importorskip("onnx")
    network = reluc.compile(EXAMPLES / "multiplier.v", layered=True, parameters={"N": "6"})
    network.save(tmp_path / "net.onnx")
    network.save(tmp_path / "net.json")
    assert {node.op_type for node in onnx.load(tmp_path / "net.onnx").graph.node} == {"Gemm", "Relu"}
    assert "certificate" in str(reluc.verify(EXAMPLES / "multiplier.v", tmp_path / "net.json", parameters={"N": "6"}))


def test_kept_nets_survive():
    circuit = random_circuit(5, 6, 40, 2)
    network = reluc.compile(circuit, layered=True, keep=["g10", "g20"])
    assert {"g10", "g20"} <= set(network.net_names)
    assert_nets_right(circuit, network)


@needs_shared
@pytest.mark.parametrize(
    ("name", "most"),
    [("iscas85/c880.bench", 480), ("iscas85/c6288.bench", 550), ("epfl/ctrl.aig", 50), ("epfl/multiplier.aig", 8000)],
)
def test_public_circuits(name, most):
    circuit = reluc.read(CIRCUITS / name)
    network = reluc.compile(circuit, layered=True)
    assert_right(circuit, network)
    assert network.neurons <= most
