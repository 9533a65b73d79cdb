import re
from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from helpers import all_vectors, circuits, reference_outputs
from hypothesis import given, settings

import reluc
from reluc.constructions.chain import canonical, cube, symmetries
from reluc.constructions.chain_search import small_networks
from reluc.constructions.four_inputs import classes, listed_network
from reluc.constructions.lower_bound import lower_bound
from reluc.flow.pipeline import as_draft, as_network
from reluc.ir.settings import Settings
from reluc.ir.simulate import evaluate
from reluc.passes.small import Small
from reluc.proof.replay import replay


def bits_of(words, width):
    """[width, words]"""
    return np.array(words) >> np.arange(width)[:, None] & 1


PRESENT = bits_of([int(digit, 16) for digit in "c56b90ad3ef84712"], 4)


def table_of(chain):
    return chain.readouts @ chain.values()


def rebuilt(circuit, step=None, limits=None):
    """The network after the pass, once its log has been replayed and its outputs compared."""
    limits = limits or Settings()
    draft = (step or Small()).run(as_draft(circuit), limits)
    replay(draft.circuit, draft.log)
    network, inputs = as_network(draft, limits), circuit.input_count
    vectors = all_vectors(inputs) if inputs <= 8 else np.random.default_rng(0).integers(0, 2, (100, inputs))
    assert (reference_outputs(network, vectors) == evaluate(circuit, vectors)).all()
    return network


def test_the_list_gives_every_function_of_four_bits():
    covered = set()
    for name, chain in classes().items():
        assert (table_of(chain) == bits_of([name], 16).T).all()
        members = table_of(chain)[0][symmetries(4)] @ (1 << np.arange(16))
        covered |= {*members.tolist(), *(members ^ 0xFFFF).tolist()}
    assert len(covered) == 1 << 16
    assert Counter(len(chain.neurons) for chain in classes().values()) == {0: 2, 1: 9, 2: 211}


def test_the_formulas_of_the_manual():
    entries = (Path(__file__).parents[1] / "docs/minimal.md").read_text("utf-8").split("```text")[1].split()[:-1]
    assert [int(entry[:4], 16) for entry in entries] == list(classes())
    for entry in entries:
        python = re.sub(r"(\d)([a-h[])", r"\1*\2", entry[5:]).replace("[", "maximum(0,").replace("]", ")")
        output, _, first = python.partition(";h=")
        names = dict(zip("abcd", cube(4)[1:], strict=True), maximum=np.maximum)
        assert (eval(output, names | {"h": eval(first or "0", names)}) == bits_of([int(entry[:4], 16)], 16).T).all()


def test_no_single_neuron_with_small_weights_beats_the_list():
    """A check of the list's lower bounds by another method: a readout is forced by its values at five points."""
    rows = np.array(list(product(range(-3, 4), repeat=5)))
    neurons = np.maximum(rows @ cube(4), 0)
    corners = [0, 1, 2, 4, 8]
    extension = np.rint(np.linalg.inv(cube(4)[:, corners])).astype(int) @ cube(4)
    singles = set()
    for values in bits_of(range(32), 5).T:
        functions = neurons + (values - neurons[:, corners]) @ extension
        singles |= set(map(tuple, functions[np.isin(functions, (0, 1)).all(axis=1)].tolist()))
    names = {int(canonical(np.array([function]))[0][0] @ (1 << np.arange(16))) for function in singles}
    assert names == {name for name, chain in classes().items() if len(chain.neurons) < 2}


@pytest.mark.parametrize("inputs", [1, 2, 3, 4])
def test_listed_networks_fit_any_order_and_polarity(inputs):
    for table in np.random.default_rng(inputs).integers(0, 2, (50, 1, 1 << inputs)):
        assert (table_of(listed_network(table)) == table).all()


def test_whole_functions_are_minimal():
    for name, chain in list(classes().items())[::9]:
        network = rebuilt(reluc.truth_table(bits_of([name ^ 0xFFFF], 16)))
        assert network.neurons == lower_bound(network) == len(chain.neurons)


@pytest.mark.parametrize(
    ("table", "most"),
    [
        (PRESENT, 7),
        (bits_of(cube(4)[1:].sum(axis=0), 3), 4),
        (np.random.default_rng(0).integers(0, 2, (30, 16)), 11),
        (np.random.default_rng(0).integers(0, 2, (1, 32)), 5),
        (np.random.default_rng(0).integers(0, 2, (1, 64)), 10),
        ([np.array([0, 2, 1, -1, 1, 1, 2]) @ cube(6) > 2], 2),
    ],
)
def test_the_search_shares_neurons(table, most):
    chains = small_networks(np.array(table), most, effort=8)
    assert chains
    assert all((table_of(chain) == table).all() and len(chain.neurons) <= most for chain in chains)


@settings(max_examples=15)
@given(circuits(max_inputs=7, max_gates=40))
def test_random_circuits(circuit):
    step = Small(inputs=5, effort=1, patience=1)
    assert rebuilt(circuit, step).neurons <= as_network(circuit, Settings()).neurons


def test_boxes_inside_a_circuit():
    builder = reluc.CircuitBuilder()
    state = builder.input_bus("x", 16)
    for _ in range(2):
        boxed = [builder.table(state[4 * box : 4 * box + 4], PRESENT) for box in range(4)]
        state = [boxed[box][bit] for bit in range(4) for box in range(4)]
    builder.output_bus("y", state)
    assert rebuilt(builder.finish()).neurons <= 8 * 8


@pytest.mark.parametrize("limits", [{"precision": 3}, {"max_fan_in": 3}, {"objective": "depth"}, {"layered": True}])
def test_limits_hold(limits):
    network = reluc.compile(reluc.truth_table(PRESENT.T), passes="map,small", prove=True, **limits)
    assert (network(all_vectors(4)) == evaluate(reluc.truth_table(PRESENT.T), all_vectors(4))).all()


@pytest.mark.parametrize("options", ["inputs=7", "inputs=0", "effort=0"])
def test_bad_options(options):
    with pytest.raises(reluc.RelucError, match='of pass "small" is 1 to'):
        reluc.compile(reluc.truth_table(PRESENT.T), passes=f"small({options})")


@given(circuits(max_inputs=7, max_gates=30))
def test_the_bound_is_the_true_rank_on_few_inputs(circuit):
    network, vectors = as_network(circuit, Settings()), all_vectors(circuit.input_count)
    matrix = np.hstack([np.ones((len(vectors), 1)), vectors, evaluate(circuit, vectors)])
    rank = np.linalg.matrix_rank(matrix) - 1 - circuit.input_count
    assert lower_bound(network) in ((1, 2) if rank == 1 else (rank,))
    assert lower_bound(network) <= network.neurons


def test_bounds_on_many_inputs():
    builder = reluc.CircuitBuilder()
    a, b = builder.input_bus("a", 40), builder.input_bus("b", 40)
    builder.output_bus("both", [builder.and_(*pair) for pair in zip(a, b, strict=True)])
    builder.output_bus("differ", [builder.xor(*pair) for pair in zip(a, b, strict=True)])
    builder.output_bus("copy", a)
    assert lower_bound(reluc.compile(builder.finish(), 0)) == 40
    for gate, bound in (("and_", 1), ("xor", 2)):
        builder = reluc.CircuitBuilder()
        builder.output("y", getattr(builder, gate)(*builder.input_bus("x", 200)))
        assert lower_bound(reluc.compile(builder.finish(), 0)) == bound


def test_the_bound_does_not_trust_stated_ranges():
    network = reluc.compile(reluc.truth_table(PRESENT.T), 0)
    assert lower_bound(replace(network, upper=0 * network.upper)) == lower_bound(replace(network, upper=None)) == 4


def test_bounds_with_integer_ports():
    maximum = reluc.trace(lambda a, b: reluc.maximum(a, b), a=8, b=reluc.signed(8))
    assert lower_bound(reluc.compile(maximum, 1, ports="integers")) == 1
    assert lower_bound(reluc.compile(reluc.trace(lambda a, b: a + b, a=8, b=8), 1, ports="integers")) == 0
    digits = reluc.trace(lambda a: {"ones": a % 10, "tens": a // 10 % 10, "hundreds": a // 100}, a=8)
    assert lower_bound(reluc.compile(digits, 1, ports="integers")) == 2  # the three add up to the input


def test_the_default_level_is_minimal_on_four_inputs():
    for name in (0x0116, 0x1EE1, 0x6996):
        network = reluc.compile(reluc.truth_table(bits_of([name], 16)))
        assert network.neurons == reluc.lower_bound(network) == 2
