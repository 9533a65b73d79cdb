"""Layered networks with narrow operands, and of a chosen shape."""

import json
import re
from itertools import pairwise

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import EXAMPLES, all_vectors, circuits, random_circuit
from hypothesis import given, settings, strategies

import reluc
from reluc.backends.floats import dense, dense_layers
from reluc.cli import cli
from reluc.ir.errors import LimitError
from reluc.ir.simulate import evaluate
from reluc.tools.noise import right_share, tolerated_noise


def multiplier(bits):
    return reluc.read(EXAMPLES / "multiplier.v", parameters={"N": str(bits)})


def random_table(inputs, outputs):
    builder = reluc.CircuitBuilder()
    entries = np.random.default_rng(0).integers(0, 2, (outputs, 1 << inputs))
    builder.output_bus("y", builder.table(builder.input_bus("x", inputs), entries))
    return builder.finish()


def in_tf32(network, x):
    def rounded(numbers):
        fractions, exponents = np.frexp(numbers)
        return np.ldexp(np.round(fractions * 2**11), exponents - 11).astype(np.float32)

    *hidden, (weights, biases) = dense_layers(network, "float32")
    for matrix, bias in hidden:
        x = np.maximum(rounded(x) @ rounded(matrix).T + bias, 0)
    return rounded(x) @ rounded(weights).T + biases


def assert_exact_in_tf32(circuit, network):
    vectors = np.random.default_rng(0).integers(0, 2, (500, circuit.input_count), np.uint8)
    expected = evaluate(circuit, vectors)
    assert network.stats.layered and "tf32" in network.stats.exact_in
    assert (in_tf32(network, vectors.astype(np.float32))[:, : expected.shape[1]] == expected).all()


@pytest.mark.parametrize(
    "options",
    [{"level": 1}, {"passes": "arithmetic", "max_fan_in": 8}, {"passes": "words,disguise"}, {"passes": "words,snap"}],
)
def test_arithmetic_is_exact_in_tf32(options):
    circuit = multiplier(12)
    assert_exact_in_tf32(circuit, reluc.compile(circuit, layered=True, seed=1, **options))


def test_tables_are_exact_in_tf32():
    circuit = random_table(9, 14)
    assert_exact_in_tf32(circuit, reluc.compile(circuit, layered=True))


def test_a_named_precision_lifts_the_limit_on_operands():
    network = reluc.compile(multiplier(12), passes="words", layered=True, precision="float32")
    vectors = np.random.default_rng(0).integers(0, 2, (100, 24), np.uint8)
    assert network.stats.operand_bits > 11
    assert (in_tf32(network, vectors.astype(np.float32)) != network(vectors)).any()


def test_long_weights_are_shared_between_twins():
    builder = reluc.NetworkBuilder()
    a, b, c = builder.input_bus("x", 3)
    first = builder.relu(1 - 1_234_567 * a - 4097 * b)
    second = builder.relu(3 - 4099 * first - 8193 * c)
    builder.output("y", 2051 * builder.relu(second - 65_537 * b) - 12_345 * a)
    source = builder.finish()
    network = reluc.compile(source, passes="layer")
    assert network.stats.operand_bits <= 11
    assert (in_tf32(network, all_vectors(3).astype(np.float32)) == source(all_vectors(3))).all()


def test_a_wide_neuron_is_refused_with_advice_that_works():
    source = reluc.compile(multiplier(12), passes="words")
    with pytest.raises(LimitError, match="--precision float32"):
        reluc.compile(source, passes="layer")
    assert reluc.compile(source, passes="layer", precision="float32").stats.layered


@pytest.mark.parametrize("shape", [{}, {"width": 200, "depth": 90}])
@pytest.mark.parametrize("passes", ["arithmetic", "gadgets"])
def test_signed_integer_ports_are_carried_through_layers(passes, shape):
    def function(a, b):
        return {"y": reluc.maximum(a * 5, b) * 9 - 7 * a, "same": a}

    circuit = reluc.trace(function, a=reluc.signed(4), b=reluc.signed(5))
    network = reluc.compile(circuit, passes=passes, layered=True, ports="integers", **shape)
    verdict = reluc.verify(circuit, network)
    assert verdict and not verdict.remarks and "certificate" in str(verdict)
    x = np.array([(a, b) for a in range(-8, 8) for b in range(-16, 16)])
    assert in_tf32(network, x.astype(np.float32)).tolist() == [list(function(*row).values()) for row in x.tolist()]


def assert_shape(circuit, network, width, depth):
    assert np.diff(network.layers).tolist() == [width] * depth and network.stats.layered
    vectors = all_vectors(circuit.input_count)
    assert (network(vectors)[:, : len(circuit.outputs)] == evaluate(circuit, vectors)).all()


@settings(max_examples=30)
@given(
    circuits(max_inputs=6, max_gates=60),
    strategies.integers(1, 20),
    strategies.integers(1, 20),
    strategies.sampled_from(["gadgets", "strash,map", "gadgets,harden", "gadgets,snap", "gadgets,disguise"]),
)
def test_the_shape_is_exact_or_the_one_offered_fits(circuit, width, depth, passes):
    try:
        network = reluc.compile(circuit, passes=passes, width=width, depth=depth, seed=0)
    except LimitError as refusal:
        offer = re.search(r"fits is --width (\d+) --depth (\d+)", str(refusal))
        assert all(int(offered) >= asked for offered, asked in zip(offer.groups(), (width, depth), strict=True))
        width, depth = map(int, offer.groups())
        network = reluc.compile(circuit, passes=passes, width=width, depth=depth, seed=0)
    assert_shape(circuit, network, width, depth)
    if not passes.endswith(("snap", "disguise")):
        verdict = reluc.verify(circuit, network)
        assert verdict and not verdict.remarks


def test_depth_buys_width():
    circuit = random_circuit(1, 8, 150, 4)
    free = reluc.compile(circuit, 1, layered=True).stats
    width = free.width * 2 // 3
    network = reluc.compile(circuit, 1, width=width)
    assert free.depth < network.stats.depth
    assert_shape(circuit, network, width, network.stats.depth)


def test_a_level_gives_up_neurons_to_keep_the_depth():
    circuit = multiplier(4)
    depth = reluc.compile(circuit, 1, layered=True, objective="depth").stats.depth
    assert depth < reluc.compile(circuit, 1, layered=True).stats.depth
    assert reluc.compile(circuit, 1, depth=depth).stats.depth == depth


def test_decoys_take_the_places_of_idle_neurons():
    circuit = multiplier(3)
    network = reluc.compile(circuit, passes="strash,map,disguise", width=60, depth=12, seed=0)
    assert_shape(circuit, network, 60, 12)
    assert (network.rows.lengths > 0).mean() > 0.9


def test_a_finished_network_is_padded_without_changing_it_on_real_inputs():
    source = reluc.compile(multiplier(3), layered=True)
    network = reluc.compile(source, width=source.stats.width + 5, depth=source.stats.depth + 3)
    x = np.random.default_rng(0).integers(-8, 16, (50, 6)).astype(np.float32) / 8
    assert (in_tf32(network, x) == in_tf32(source, x)).all()
    assert all(last - first == source.stats.width + 5 for first, last in pairwise(network.layers))


@pytest.mark.parametrize("layered", [True, False])
def test_the_measure_of_noise_agrees_with_noisy_weights(layered):
    network, chance, x = reluc.compile(multiplier(3), 0, layered=layered), np.random.default_rng(0), all_vectors(6)
    noise, rows, right = 3 * tolerated_noise(network), network.rows, []
    matrix = dense(rows.lengths, rows.sources, rows.weights.astype(float), 6 + network.neurons)
    bounds, noisy = [0, *(6 + network.layers)], matrix != 0
    stages = list(pairwise([*network.layers, len(rows)]))
    for (first, last), (low, high) in zip(stages, pairwise(bounds), strict=True):
        noisy[first:last, low:high] |= layered
    for _ in range(300):
        weights = matrix + noisy * chance.normal(0, noise, matrix.shape)
        biases, values = rows.biases + chance.normal(0, noise, len(rows)), x
        for first, last in stages:
            sums = values @ weights[first:last, : values.shape[1]].T + biases[first:last]
            values = np.hstack([values, np.maximum(sums, 0)])
        right.append((np.abs(sums - network(x)) < 0.5).all(axis=1).mean())
    assert 0.05 < np.mean(right) < 0.95
    assert right_share(network, noise) == pytest.approx(np.mean(right), abs=0.06)
    assert right_share(network, noise / 3) == pytest.approx(0.99, abs=0.005)


def test_stats_reports_the_noise_and_small_weights_raise_it(tmp_path):
    def tolerated(**options):
        reluc.compile(multiplier(4), layered=True, **options).save(tmp_path / "net.json")
        result = CliRunner().invoke(cli, ["stats", str(tmp_path / "net.json"), "--noise", "--json"])
        return json.loads(result.stdout)["tolerated_noise"]

    assert tolerated(level=1, precision=3) > 10 * tolerated(passes="words")
