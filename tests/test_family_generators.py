"""The emitted generators, run as programs and read by code that shares nothing with reluc's loader."""

import ast
import inspect
import itertools
import json
import subprocess
import sys
from fractions import Fraction

import helpers
import numpy as np
import pytest

from reluc.backends.generator import stream
from reluc.backends.generator.neuron_logic import NeuronLogic
from reluc.ir.measures import measure
from reluc.ir.network_builder import NetworkBuilder
from reluc.ir.simulate import evaluate
from reluc.tools.families.built_in import circuits
from reluc.tools.families.built_in.catalogue import BUILT_IN
from reluc.tools.families.definition import GATE_BITS, GATE_NEURONS, GATE_WIRES
from reluc.tools.families.generator import generator_source
from reluc.tools.families.polynomial import N
from reluc.tools.families.recipes import SHIPPED_MACHINES, Request
from reluc.tools.families.trials import reference_outputs, trial_vectors

REQUESTS = [
    *(Request(name) for name in (*BUILT_IN, *SHIPPED_MACHINES)),
    *(Request(name, stacks=True) for name in SHIPPED_MACHINES),
    Request("threshold", {"k": 0}),
    Request("threshold", {"k": 5}),
    Request("mod-1"),
    Request("mod-5"),
    Request("cellular-automaton", {"rule": 30}),
    Request("random-circuit", {"layers": 3}, seed=7),
]
each_family = pytest.mark.parametrize("wanted", REQUESTS, ids=lambda r: f"{r.name}{'-stacks' * r.stacks}")


def generate(program, unary):
    return subprocess.run([sys.executable, "-I", "-S", "-c", program], input=unary, capture_output=True, text=True)


def printed(family, n):
    parts = []
    sink = stream.NetworkStream(f"{family.name}_{n}", parts.append)
    family.build(NeuronLogic(sink) if family.of_gates else sink, n, **family.arguments)
    sink.finish()
    return "".join(parts)


def run_file(text, vectors):
    """The outputs of a network file, and its measures."""
    tensors = {"x": list(vectors.astype(object).T)}
    sizes = {"neurons": 0, "wires": 0, "p_size": 0, "bytes": len(text)}
    for node in json.loads(text)["graph"]["node"]:
        reads = [value for name in node["input"] for value in tensors[name]]
        if node["op_type"] == "Relu":
            tensors[node["output"][0]] = [np.maximum(value, 0) for value in reads]
            sizes["neurons"] += len(reads)
            continue
        weight = node["weight"]
        assert weight["dims"] == [len(node["bias"]), len(reads)]
        biases, values = ([Fraction(x) if type(x) is str else x for x in xs] for xs in (node["bias"], weight["values"]))
        tensors[node["output"][0]] = [
            sum((reads[weight["indices"][k]] * values[k] for k in range(*span)), np.full(len(vectors), bias, object))
            for bias, span in zip(biases, itertools.pairwise(weight["indptr"]), strict=True)
        ]
        wires = [number for number in biases + values if number]
        sizes["wires"] += len(wires)
        sizes["p_size"] += sum(number.numerator.bit_length() + number.denominator.bit_length() for number in wires)
    return np.array(tensors["y"]).T, sizes


@each_family
def test_both_builders_agree_with_the_reference_and_keep_the_bounds(wanted):
    recipe = wanted.recipe()
    family = recipe.family
    for n in (*range(family.least, 5), *(() if wanted.stacks else (5, 7, 13))):
        vectors = trial_vectors(sum(family.ports(n)[:-1]), most=128)
        expected = reference_outputs(family, n, vectors)
        outputs, sizes = run_file(printed(family, n), vectors)
        assert (outputs == expected).all()
        if family.of_gates:
            assert (evaluate(recipe.member(n), vectors) == expected).all()
        for name, bound in family.bounds.polynomials.items() if family.bounds else ():
            assert sizes[name] <= bound(n)


@each_family
def test_a_generator_runs_alone_and_prints_what_the_package_builds(wanted):
    family = wanted.recipe().family
    program = generator_source(family)
    assert generate(program, "11111\r\n").stdout == printed(family, 5)
    assert inspect.getsource(family.build) in program
    assert "import reluc" not in program and "from reluc import" not in program
    for bound in family.bounds.polynomials.values() if family.bounds else ():
        assert f"<= {bound}\n" in program


def test_a_generator_carries_only_what_it_reaches():
    tree = ast.parse(generator_source(BUILT_IN["parity"]()))
    defined = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    assert {"build_parity", "xor"} <= defined
    assert not {"build_adder", "multiply", "mux", "threshold", "select"} & defined


@pytest.mark.parametrize("given", ["", "4", "1 1", "101"])
def test_a_generator_refuses_what_is_not_unary(given):
    result = generate(generator_source(BUILT_IN["adder"]()), given)
    assert (result.returncode, result.stdout) == (2, "")
    assert "in unary" in result.stderr


def test_layers_are_right_across_batches(monkeypatch):
    family, vectors = BUILT_IN["multiplier"](), trial_vectors(8)
    monkeypatch.setattr(stream, "BATCH", 5)
    assert (run_file(printed(family, 4), vectors)[0] == reference_outputs(family, 4, vectors)).all()


def test_the_description_grows_no_faster_than_the_network():
    small, large = (len(printed(BUILT_IN["adder"](), n)) for n in (500, 5000))
    assert large < 11 * small


def gate_cases():
    literals = range(8)  # the constants and three inputs, so that operands repeat and clash
    yield from (("mux", operands, 1) for operands in itertools.product(literals, repeat=3))
    for kind in ("and_", "or_", "xor"):
        yield from ((kind, operands, 1) for operands in itertools.product(literals, repeat=2))
        yield from ((kind, operands, 2) for operands in itertools.combinations_with_replacement(literals, 3))
        for count in range(3, 10):
            for negated in range(count + 1):
                yield kind, [2 * (i + 1) + (i < negated) for i in range(count)], count - 1


def test_a_gate_is_right_and_costs_no_more_than_the_headers_say():
    meanings = {
        "and_": lambda bits: bits.all(axis=0),
        "or_": lambda bits: bits.any(axis=0),
        "xor": lambda bits: bits.sum(axis=0) % 2,
        "mux": lambda bits: np.where(*bits),
    }
    for kind, operands, gates in gate_cases():
        builder = NetworkBuilder()
        logic = NeuronLogic(builder)
        vectors = helpers.all_vectors(len(logic.input_bus("x", max(3, max(operands) // 2))))
        logic.output("y", getattr(logic, kind)(*operands))
        network = builder.finish()
        signals = np.vstack([np.zeros(len(vectors), np.uint8), vectors.T])
        expected = meanings[kind](np.array([signals[literal >> 1] ^ (literal & 1) for literal in operands]))
        assert (helpers.reference_outputs(network, vectors)[:, 0] == expected).all()
        stats = measure(network)
        assert stats.neurons <= GATE_NEURONS * gates
        assert stats.wires <= GATE_WIRES * gates + 2
        assert stats.p_size <= GATE_BITS * gates + 4


def test_references_on_known_values():
    def value(name, *arguments):
        return Request(name).recipe().family.reference(*arguments)

    assert [value("majority", 4, x) for x in (0b0011, 0b0111)] == [False, True]
    assert [value("reachability", 3, edges) for edges in (0b000_100_010, 0b010_001_010)] == [True, False]
    assert value("cellular-automaton", 4, 0b1000) == 0b1110  # 0001, 0011, 0111, 1101, 0111 as cells 0 to 3
    assert value("sorter", 5, 0b10100) == 0b00011


def test_seeds_change_the_random_families_and_nothing_else_does():
    assert list(circuits.random_gates(4, 2, 0)) == list(circuits.random_gates(4, 2, 0))
    for name in ("random-circuit", "random-table"):
        assert printed(Request(name, seed=1).recipe().family, 6) != printed(Request(name).recipe().family, 6)


def test_polynomials():
    bound = (N + 1) * (N + 2) * Fraction(1, 2)
    assert (str(bound), bound.degree, bound(4)) == ("n^2/2 + 3n/2 + 1", 2, 15)
    assert str(bound.rounded_up() + 0 * N**3) == "n^2 + 2n + 1"
