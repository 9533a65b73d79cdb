"""`reluc verify` on two networks, and on the decisions of networks whose outputs are no bits."""

import json
import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import all_vectors, random_circuit, reference_outputs
from trials import dense_network, table_circuit

import reluc
from reluc.cli import cli
from reluc.ir import logic
from reluc.ir.node_builder import NodeBuilder
from reluc.proof import by_decisions
from reluc.proof.direct import methods
from reluc.proof.direct.floats import FloatNetwork
from reluc.proof.prover import prove


def random_layers(seed, sizes, kind):
    rng = np.random.default_rng(seed)
    shapes = [shape for pair in zip(sizes[1:], sizes, strict=False) for shape in (pair, pair[:1])]
    arrays = [rng.integers(-2, 3, shape) if kind is int else rng.normal(size=shape).astype(kind) for shape in shapes]
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def decided(network, decide):
    """The decisions' bits and the smallest margin, by plain evaluation. "index" is argmax in binary."""
    scores = reference_outputs(network, all_vectors(network.input_count))
    if decide == "sign":
        return (scores > 0).astype(int), abs(scores).min()
    codes = all_vectors(2) if decide == "index" else np.eye(scores.shape[1], dtype=int)
    return codes[scores.argmax(axis=1)], np.diff(np.sort(scores)[:, -2:]).min()


@pytest.mark.parametrize("kind", [int, np.float32, np.float64])
@pytest.mark.parametrize("decide", ["sign", "argmax", "index"])
def test_decisions_are_proved_or_refuted_on_a_single_input(kind, decide):
    for seed in range(4):
        network = dense_network(random_layers(seed, [6, 8, 8, 3], kind))
        table, margin = decided(network, decide)
        option = decide.replace("index", "argmax")
        verdict = reluc.verify(table_circuit(table), network, decide=option)
        assert verdict and verdict.margin == float(margin)
        table[37, 1] ^= 1
        assert reluc.verify(table_circuit(table), network, decide=option).counterexample.inputs == {"x": 37}


@pytest.mark.parametrize("decide", ["sign", "argmax", "index"])
def test_decisions_by_sat(decide, monkeypatch):
    monkeypatch.setattr(by_decisions, "_PATIENCE", 0)
    monkeypatch.setattr(by_decisions.Decisions, "sample", lambda _: None)
    monkeypatch.setattr(methods.DirectMethods, "exhaustive", [])
    network, option = dense_network(random_layers(1, [6, 4, 3], int)), decide.replace("index", "argmax")
    table, _ = decided(network, decide)
    for flip, status in ((0, "proved"), (1, "counterexample")):
        table[37] = np.roll(table[37], flip) if decide == "argmax" else table[37] ^ flip
        for source in (table_circuit(table), reluc.compile(table_circuit(table), 0)):
            verdict = reluc.verify(source, network, decide=option)
            assert verdict.status == status and (flip or verdict.methods == ("SAT sweeping on the network",))


def test_a_sign_that_float64_gets_wrong():
    tiny = 2.0**-70
    layers = [(np.array([[1, tiny], [1, 0]]), np.zeros(2)), (np.array([[1.0, -1.0]]), np.zeros(1))]
    verdict = reluc.verify(table_circuit(np.array([[0], [0], [1], [1]])), dense_network(layers), decide="sign")
    assert verdict and verdict.margin == 0
    verdict = reluc.verify(table_circuit(np.array([[0], [0], [1], [0]])), dense_network(layers), decide="sign")
    assert verdict.counterexample.inputs == {"x": 3}


def test_float_errors_are_within_their_bounds():
    for seed in range(10):
        scales = np.random.default_rng(seed).choice([1e-30, 1e-8, 1, 1e8, 1e30], 4)
        layers = random_layers(seed, [5, 9, 9, 9, 4], np.float64)
        network = dense_network(
            [(weights * scale, bias) for (weights, bias), scale in zip(layers, scales, strict=True)]
        )
        values, errors = FloatNetwork.of(network)(all_vectors(5))
        exact = np.vectorize(Fraction)
        assert (abs(exact(values) - reference_outputs(network, all_vectors(5))) <= exact(errors)).all()


def test_two_networks_that_decide_alike_need_not_be_equal(tmp_path):
    layers = random_layers(0, [8, 8, 3], np.float32)
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    reluc.Model.of(dense_network(layers)).save(first)
    reluc.Model.of(dense_network([layers[0], (2 * layers[1][0], 2 * layers[1][1])])).save(second)

    def run(*options):
        return CliRunner().invoke(cli, ["verify", str(first), str(second), *options])

    assert run().exit_code == 1 and "of the network is about" in run().stdout
    assert "the smallest margin is" in run("--decide", "sign").stdout
    answer = json.loads(run("--decide", "argmax", "--json").stdout)
    assert (answer["verdict"], answer["margin"]) == ("proved", float(decided(reluc.load(second), "argmax")[1]))


def test_a_permuted_and_rescaled_network_is_equal_at_any_size():
    (first, bias), (second, last) = random_layers(0, [100, 20, 3], np.float32)
    other = dense_network([(4 * first[::-1], 4 * bias[::-1]), (second[:, ::-1] / 4, last)])
    assert reluc.verify(dense_network([(first, bias), (second, last)]), other).methods == ("matching their neurons",)


def test_two_compiled_networks():
    for seed in range(8):
        circuit = random_circuit(seed, 8, 40)
        plain, small = reluc.compile(circuit, 0), reluc.compile(circuit, passes="strash,map,resub")
        at = random.Random(seed).randrange(len(circuit.outputs))
        wrong = reluc.compile(replace(circuit, outputs=circuit.outputs ^ (np.arange(4) == at)), 0)
        for keep_first, keep_second in np.ndindex(2, 2):
            first = plain if keep_first else replace(plain, certificate=None)
            second, third = (one if keep_second else replace(one, certificate=None) for one in (small, wrong))
            assert prove(first, second)
            assert prove(first, third).counterexample.output == f"y{at}"


def test_two_wide_networks_are_proved_through_their_certificates():
    builder = NodeBuilder()
    builder.output_bus("p", logic.multiply(builder, builder.input_bus("a", 24), builder.input_bus("b", 24), 48))
    plain, mapped = (reluc.compile(builder.finish(), passes=passes) for passes in ("gadgets", "strash,map"))
    assert reluc.verify(plain, mapped).methods[0] == "the certificate"
    assert reluc.verify(builder.finish(), mapped, decide="sign")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"source": 5}, "a source is"),
        ({"network": None}, "a source is"),
        ({"network": random_circuit(0)}, "both sides are circuits"),
        ({"timeout": "soon"}, "timeout"),
        ({"decide": "round"}, "decide"),
        ({"decide": "argmax"}, "two outputs or more"),
    ],
)
def test_bad_arguments(change, cause):
    circuit = random_circuit(0, outputs=1)
    with pytest.raises(reluc.RelucError, match=cause):
        reluc.verify(**{"source": circuit, "network": reluc.compile(circuit, 0)} | change)
