"""Optimising a network from its recovered logic."""

from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from gate_networks import STYLES, gate_network
from helpers import CIRCUITS, EXAMPLES, all_vectors, circuits, needs_shared, random_circuit
from hypothesis import given, settings
from sample_networks import random_mlp

import reluc
from reluc.ir.aig import strash
from reluc.ir.errors import MismatchError, UndecidedError
from reluc.ir.network import Front
from reluc.ir.simulate import pack, simulate, unpack
from reluc.proof.kernel.matching import match
from reluc.proof.replay import replay
from reluc.recovery import NotLogic
from reluc.recovery.neurons import recover
from reluc.recovery.splits import linear_table, splits

PROVED = "proved against the network that came in"


def bare(network):
    return reluc.Model.of(replace(network, certificate=None, notes={}))


def certified(network):
    """Its recovered circuit, once the kernel alone has accepted the certificate."""
    found = recover(network)
    certificate = found.network.certificate
    matched, bounds = match(found.network, certificate, replay(certificate.circuit, certificate.log))
    assert matched.all() and (bounds <= found.network.upper).all()
    return found.circuit


def test_every_scaled_bit_of_three_leaves_is_found_under_a_linear_part():
    for bits in product((0, 1), repeat=7):
        bit = np.array([0, *bits])
        table = -6 * bit + linear_table([5, 0, -2], 3)
        found = splits(table)
        assert all((way.scale * way.bit + linear_table(way.slopes, way.constant) == table).all() for way in found)
        assert found[0].scale == 0 or any(way.scale == -6 and (way.bit == bit).all() for way in found)


@settings(max_examples=25)
@given(circuits(max_gates=25))
def test_the_gates_of_every_style_are_recovered_and_certified(circuit):
    vectors = all_vectors(circuit.input_count)
    plain = [reluc.compile(circuit, 0, layered=layered, prove=False) for layered in (False, True)]
    for network in [*plain, *(reluc.Model.of(gate_network(circuit, style)) for style in STYLES)]:
        found = certified(network)
        assert (unpack(simulate(found, pack(vectors), found.outputs), len(vectors)) == network(vectors)).all()


@needs_shared
@pytest.mark.parametrize("name", ["c432", "c880"])
def test_a_netlist_comes_back_with_no_more_gates(name):
    circuit = reluc.read(CIRCUITS / "iscas85" / f"{name}.bench")
    for network in (reluc.compile(circuit, 0), gate_network(circuit, "textbook")):
        assert strash(certified(network)).gates <= 1.05 * strash(circuit).gates


@pytest.mark.parametrize("width", [3, 9, 32, 40])
def test_wide_gates_are_recovered(width):
    builder = reluc.CircuitBuilder()
    x = builder.input_bus("x", width)
    builder.output_bus("y", [builder.xor(*x), builder.or_(*x[1:]), builder.and_(builder.xor(*x[1:]), x[0])])
    circuit = builder.finish()
    assert strash(certified(reluc.compile(circuit, 0))).gates <= 1.05 * strash(circuit).gates


@pytest.mark.parametrize("weights", [[place % 7 - 3 for place in range(30)], [1, -1] * 16], ids=["weighted", "plain"])
def test_a_wide_threshold_among_gates(weights):
    builder = reluc.NetworkBuilder()
    x = builder.input_bus("x", len(weights))
    over = builder.threshold(sum(bit * weight for bit, weight in zip(x, weights, strict=True)), 2)
    for place in range(20):  # copies, which only an optimiser removes
        over = builder.relu(over + builder.relu(x[place] - x[place]))
    builder.output("y", builder.relu(over + x[0] - 1))
    result = reluc.compile(builder.finish(), 2)
    assert result.neurons <= 3 and result.notes["check"].startswith(PROVED)


@pytest.mark.parametrize("suffix", ["onnx", "json"])
def test_a_level_on_an_unoptimised_file_reaches_the_size_of_its_source(suffix, tmp_path):
    source = EXAMPLES / "adder.v"
    reluc.compile(source, 0).save(tmp_path / f"n.{suffix}")
    result = reluc.compile(tmp_path / f"n.{suffix}", 2)
    assert result.notes["check"].startswith(PROVED) and reluc.verify(source, result)
    assert result.neurons <= 1.15 * reluc.compile(source).neurons


def test_fractions_are_scaled_away():
    builder = reluc.NetworkBuilder()
    a, b, c = builder.input_bus("x", 3)
    count = a + b + c
    steps = (builder.relu(count - Fraction(5, 4)) - builder.relu(count - Fraction(7, 4))) * 2
    builder.output("y", builder.relu(builder.relu(steps * Fraction(1, 8))) * 8)
    result = reluc.compile(builder.finish(), 1)
    assert result.neurons <= 2 and result(all_vectors(3)).ravel().tolist() == [0, 0, 0, 1, 0, 1, 1, 1]


def test_a_wrong_recovery_is_caught(monkeypatch):
    def inverted(network):
        found = recover(network)
        return replace(found, circuit=replace(found.circuit, outputs=found.circuit.outputs ^ 1))

    monkeypatch.setattr("reluc.flow.network_logic.recover", inverted)
    with pytest.raises((MismatchError, UndecidedError)):
        reluc.compile(gate_network(random_circuit(3), "nand"), 1)


def test_a_level_never_gives_a_larger_network_and_says_so():
    best = reluc.compile(EXAMPLES / "seven_segment.pla")
    with pytest.warns(UserWarning, match="compiles to a larger one"):
        assert reluc.compile(best, 1).neurons == best.neurons


def test_a_network_that_is_no_logic_is_refused_or_left():
    network = random_mlp(1)
    with pytest.raises(NotLogic, match="not seen to be a bit"):
        recover(network)
    with pytest.warns(UserWarning, match="logic was not recovered"):
        assert reluc.compile(network, 2).neurons == network.neurons
    with pytest.raises(reluc.RelucError, match="these passes need the gates"):
        reluc.compile(network, passes="map")
    with pytest.raises(reluc.RelucError, match="from bits to bits"):
        reluc.compile(replace(network, meaning=replace(network.meaning, scores=True)), 2)


def test_a_hardened_network_stays_hardened():
    hardened = bare(reluc.compile(EXAMPLES / "adder.v", 0, harden=True))
    result = reluc.compile(hardened, 2)
    assert result.meaning.front == Front.HARDENED and result.neurons < hardened.neurons


def test_compare_takes_a_network_as_its_own_reference():
    network = gate_network(reluc.read(EXAMPLES / "full_adder.bench"), "threshold")
    rows = reluc.compare(network, level=1, jobs=0).rows
    sizes = {row["pipeline"]: row["neurons"] for row in rows if row["stage"] == "result"}
    assert sizes["-O0"] == network.neurons > sizes["-O1"]
