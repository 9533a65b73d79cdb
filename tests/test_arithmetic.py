"""The pass `arithmetic`: right on random words, proved without SAT, and as small as the arithmetic allows."""

import csv
from dataclasses import replace
from statistics import geometric_mean

import numpy as np
import pytest
from helpers import ROOT, all_vectors
from hypothesis import given, settings, strategies
from word_circuits import word_circuit

import reluc
from reluc.ir.circuit import CellKind
from reluc.ir.simulate import evaluate
from reluc.ir.word_form import as_words
from reluc.passes.arithmetic import choice

DESIGNS = ROOT / "benchmarks" / "rtl"
WITHOUT_SAT = "proved by the certificate and structural hashing"
OPTIONS = [{}, {"precision": 11}, {"precision": "float64"}, {"objective": "depth"}, {"max_fan_in": 4}]
seeds, widths = strategies.integers(0, 2**32), strategies.sampled_from([3, 8, 12, 20, 34])


def some_vectors(circuit):
    if circuit.input_count <= 8:
        return all_vectors(circuit.input_count)
    densities = np.repeat([0.05, 0.5, 0.95], 64)[:, None]
    return (np.random.default_rng(0).random((192, circuit.input_count)) < densities).astype(np.uint8)


@pytest.fixture
def compiled(tmp_path):
    def compile_module(header, body, **options):
        source = tmp_path / "design.v"
        source.write_text(f"module words({header});\n{body}\nendmodule\n")
        network = reluc.compile(source, **options)
        assert network.notes["check"].startswith("proved by the certificate")
        return network

    return compile_module


@settings(max_examples=100)
@given(seeds, widths)
def test_the_word_form_is_the_same_function(seed, widest):
    circuit = word_circuit(seed, widest)
    vectors = some_vectors(circuit)
    assert (evaluate(as_words(circuit), vectors) == evaluate(circuit, vectors)).all()


@settings(max_examples=120)
@given(seeds, widths, strategies.sampled_from(OPTIONS), strategies.booleans())
def test_random_words_are_right_and_proved(seed, widest, options, keeps_all):
    circuit = word_circuit(seed, widest)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(choice, "_GATE_SHARE", 1000 if keeps_all else choice._GATE_SHARE)
        network = reluc.compile(circuit, passes="arithmetic", **options)
    vectors = some_vectors(circuit)
    assert network.notes["check"].startswith("proved by the certificate")
    assert (network(vectors) == evaluate(circuit, vectors)).all()


@given(seeds, widths, strategies.sampled_from(["arithmetic", "gadgets", "arithmetic,words,map,resub,absorb"]))
def test_integer_ports_give_the_numbers_of_the_bits(seed, widest, passes):
    circuit = word_circuit(seed, widest)
    on_bits, on_numbers = reluc.compile(circuit, level=0), reluc.compile(circuit, passes=passes, ports="integers")
    ports, random = circuit.interface, np.random.default_rng(seed)
    values = {
        name: random.integers(0, 1 << len(bus), 50) - (name in ports.signed_ports) * (1 << len(bus) - 1)
        for name, bus in ports.input_ports.items()
    }
    expected, found = on_bits(**values), on_numbers(**values)
    assert on_numbers.notes["check"].startswith("proved by the certificate")
    assert {name: list(column) for name, column in found.items()} == {k: list(v) for k, v in expected.items()}


def test_the_designs_are_about_as_small_as_when_built_directly():
    with (DESIGNS / "direct.csv").open() as file:
        direct = {row["circuit"]: int(row["direct"]) for row in csv.DictReader(file)}
    networks = {name: reluc.compile(DESIGNS / name) for name in direct}
    ratios = [networks[name].neurons / neurons for name, neurons in direct.items()]
    assert geometric_mean(ratios) <= 1.06
    assert {network.notes["check"] for network in networks.values()} == {WITHOUT_SAT}


@pytest.mark.parametrize(
    ("name", "most"),
    [("square16", 92), ("signed16", 102), ("requantise", 20), ("sort4", 50), ("leaky_units", 5), ("clock", 42)],
)
def test_further_designs(name, most):
    network = reluc.compile(DESIGNS / "further" / f"{name}.v")
    assert network.neurons <= most and network.notes["check"].startswith("proved")


@pytest.mark.parametrize("sign", ["", "signed"])
@pytest.mark.parametrize(
    "statement",
    [
        "y = a > b ? a : b;",
        "y = a >= b ? a : b;",
        "y = b < a ? a : b;",
        "y = !(a < b) ? a : b;",
        "if (a <= b) y = b; else y = a;",
        "begin y = a; if (b > y) y = b; end",
    ],
)
def test_a_maximum_is_one_neuron_however_it_is_spelt(compiled, sign, statement):
    network = compiled(
        f"input {sign} [9:0] a, b, output reg {sign} [9:0] y", f"always @* {statement}", ports="integers"
    )
    low = -512 if sign else 0
    a, b = np.random.default_rng(0).integers(low, low + 1024, (2, 500))
    assert network.neurons == 1 and (network(a=a, b=b)["y"] == np.maximum(a, b)).all()


@pytest.mark.parametrize(
    ("expression", "neurons", "function"),
    [
        ("a + b", 0, lambda a, b: a + b),
        ("3 * a - 17 * b + 5", 0, lambda a, b: 3 * a - 17 * b + 5),
        ("a < 0 ? -a : a", 1, lambda a, b: abs(a)),
        ("(a & {8{~a[7]}}) + 1", 1, lambda a, b: np.maximum(a, 0) + 1),
        ("(a - b) * $signed({1'b0, a > b})", 1, lambda a, b: np.maximum(a - b, 0)),
        ("a > b ? a - b : b - a", 1, lambda a, b: abs(a - b)),
        ("a < -9 ? -9 : a > 70 ? 70 : a", 2, lambda a, b: np.clip(a, -9, 70)),
        ("a > 70 ? 70 : a < -9 ? -9 : a", 2, lambda a, b: np.clip(a, -9, 70)),
    ],
)
def test_numbers_stay_numbers_between_integer_ports(compiled, expression, neurons, function):
    network = compiled("input signed [7:0] a, b, output signed [15:0] y", f"assign y = {expression};", ports="integers")
    a, b = np.mgrid[-128:128, -128:128:5].reshape(2, -1)
    assert network.neurons == neurons and (network(a=a, b=b)["y"] == function(a, b)).all()


def test_the_largest_of_eight_numbers_takes_seven_neurons():
    assert reluc.compile(DESIGNS / "largest.v", ports="integers").neurons == 7


@pytest.mark.parametrize("options", [{"level": 0}, {"level": 1, "layered": True}, {"level": 2, "keep": "s"}])
def test_wide_integer_ports_are_cut_into_limbs(compiled, options):
    body = "wire [32:0] s = a + b; assign y = s[32:23] + s[9:0];"
    network = compiled("input [31:0] a, b, output [9:0] y", body, ports="integers", **options)
    a, b = np.random.default_rng(0).integers(0, 2**32, (2, 200))
    assert network.input_count > 2 and (network(a=a, b=b)["y"] == ((a + b >> 23) + a + b) % 1024).all()


def test_a_table_cell_is_built_from_its_entries_and_proved():
    entries = np.random.default_rng(0).integers(0, 2, (8, 256), np.uint8)
    builder = reluc.CircuitBuilder()
    builder.output_bus("y", builder.table(builder.table(builder.input_bus("x", 8), entries), entries))
    circuit = builder.finish()
    network = reluc.compile(circuit, passes="arithmetic")
    assert network.neurons <= 2 * 46 and network.notes["check"] == WITHOUT_SAT
    cells = {node: replace(cell, table=1 - cell.table) for node, cell in circuit.cells.items()}
    assert [cell.kind for cell in network.certificate.circuit.cells.values()] == [CellKind.TABLE] * 2
    assert reluc.verify(replace(circuit, cells=cells), network).status == "counterexample"
