import numpy as np
import pytest
from helpers import all_vectors, circuits, reference_values
from hypothesis import given, strategies

from reluc.flow.pipeline import as_network
from reluc.ir.aig import is_aig, strash
from reluc.ir.measures import measure
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.prices import OBJECTIVES
from reluc.ir.settings import Settings
from reluc.ir.simulate import evaluate, pack, simulate, unpack


def assert_exact(circuit, network):
    """Outputs, stated ranges and the net map all hold on every input."""
    vectors = all_vectors(circuit.input_count)
    values = reference_values(network, vectors)
    inputs, neurons = circuit.input_count, network.neurons
    assert (values[:, inputs + neurons :] == evaluate(circuit, vectors)).all()
    assert (values[:, inputs : inputs + neurons] <= network.upper).all()
    nets = dict(
        zip(
            circuit.net_names,
            unpack(simulate(circuit, pack(vectors), circuit.net_literals), len(vectors)).T,
            strict=True,
        )
    )
    for row, name in enumerate(network.net_names):
        held = sum(values[:, source] * weight for source, weight in network.net_rows.terms(row).items())
        assert (held + network.net_rows.biases[row] == nets[name]).all()


@given(
    circuits(),
    strategies.sampled_from(list(OBJECTIVES)),
    strategies.sampled_from([None, 2, 3, 5]),
    strategies.sampled_from([4, 8, None]),
)
def test_gadgets_are_exact_and_keep_the_limits(circuit, objective, fan_in, precision):
    network = as_network(circuit, Settings(objective, precision, fan_in))
    assert_exact(circuit, network)
    stats = measure(network)
    assert stats.fan_in <= (fan_in or stats.fan_in)
    assert stats.precision <= (precision or stats.precision)


@given(circuits())
def test_strash_keeps_the_function(circuit):
    hashed = strash(circuit)
    assert is_aig(hashed)
    assert_exact(circuit, as_network(hashed, Settings()))
    assert strash(hashed).gates == hashed.gates


def test_strash_folds_merges_and_sweeps():
    builder = NodeBuilder()
    a, b, c = builder.input_bus("x", 3)
    builder.xor(a, c)
    builder.output("y", builder.or_(builder.and_(a, b), builder.and_(b, a), builder.and_(c, c ^ 1)))
    assert strash(builder.finish()).gates == 1


@pytest.mark.parametrize(
    ("gate", "width", "neurons"), [("and_", 9, 1), ("or_", 9, 1), ("xor", 2, 1), ("xor", 64, 6), ("mux", 3, 1)]
)
def test_a_gate_costs_its_lean_gadget(gate, width, neurons):
    builder = NodeBuilder()
    builder.output("y", getattr(builder, gate)(*builder.input_bus("x", width)) ^ 1)
    assert as_network(builder.finish(), Settings()).neurons == neurons


@pytest.mark.parametrize("gate", ["and_", "xor"])
def test_a_wide_gate_is_cut_to_fit_bfloat16(gate):
    builder = NodeBuilder()
    builder.output("y", getattr(builder, gate)(*(bit ^ (bit >> 1 & 1) for bit in builder.input_bus("x", 1000))))
    circuit = builder.finish()
    network = as_network(circuit, Settings(precision=8))
    assert "bfloat16" in measure(network).exact_in
    vectors = np.arange(1000) & 1 ^ np.eye(4, 1000, -1, int)
    assert (reference_values(network, vectors)[:, -1:] == evaluate(circuit, vectors)).all()


def test_a_chain_of_xors_takes_linearly_many_wires():
    builder = NodeBuilder()
    parity = 0
    for bit in builder.input_bus("x", 2000):
        parity = builder.xor(parity, bit)
    builder.output("y", parity)
    by_neurons, by_wires = (measure(as_network(builder.finish(), Settings(goal))) for goal in ("neurons", "wires"))
    assert by_neurons.neurons < 2300 and by_neurons.wires < 15 * 2000
    assert by_wires.wires < 7 * 2000
