import json
import random
import subprocess
import sys

import numpy as np
import pytest
from helpers import CIRCUITS, EXAMPLES, SHARED, all_vectors, circuits, needs_program, needs_shared, random_circuit
from hypothesis import given, settings, strategies

import reluc
from reluc.ir import logic
from reluc.ir.aig import strash
from reluc.ir.draft import Draft
from reluc.ir.graph import GATE, NEURON
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.prices import OBJECTIVES
from reluc.ir.settings import Settings
from reluc.ir.simulate import evaluate
from reluc.passes.rewrite.abc import abc_program
from reluc.passes.xors import Xors
from reluc.proof.replay import replay

needs_abc = pytest.mark.skipif(not abc_program(), reason="pyosys is not installed")


def built(inputs, outputs):
    builder = NodeBuilder()
    builder.output_bus("y", outputs(builder, *builder.input_bus("x", inputs)))
    return builder.finish()


def neurons(circuit, passes, **options):
    return reluc.compile(circuit, passes=passes, prove=True, **options).neurons


def chain(gate, bits):
    result = bits[0]
    for bit in bits[1:]:
        result = gate(result, bit)
    return result


def ripple_adder(builder, *bits):
    half = len(bits) // 2
    return logic.add(builder, [bits[:half], bits[half:]], half + 1)


def assert_right(circuit, network):
    vectors = all_vectors(circuit.input_count)
    assert (network(vectors) == evaluate(circuit, vectors)).all()
    replay(network.certificate.circuit, network.certificate.log)


@settings(max_examples=150)
@given(
    circuits(max_inputs=10, max_gates=120),
    strategies.sampled_from(
        ["map", "resub", "absorb", "map,xors,resub(effort=1),absorb", "gadgets,absorb,resub(effort=0)"]
    ),
    strategies.sampled_from(list(OBJECTIVES)),
    strategies.sampled_from([None, 2, 4]),
    strategies.sampled_from([5, "bfloat16", "float32", "exact"]),
)
def test_passes_keep_the_function_and_the_limits(circuit, passes, objective, fan_in, precision):
    options = {"objective": objective, "max_fan_in": fan_in, "precision": precision}
    assert_right(circuit, reluc.compile(circuit, passes=passes, prove=False, **options))


@settings(max_examples=12)
@given(circuits(max_inputs=10, max_gates=150), strategies.sampled_from(["neurons", "depth"]))
def test_rewriting_keeps_the_function(circuit, objective):
    assert_right(circuit, reluc.compile(circuit, passes="rewrite(effort=1)", objective=objective, prove=False))


@pytest.mark.parametrize(
    ("inputs", "function", "cost"),
    [
        (6, lambda g, *x: chain(g.and_, x), 1),
        (2, lambda g, a, b: g.or_(g.and_(a, b ^ 1), g.and_(a ^ 1, b)), 1),
        (3, lambda g, s, a, b: g.or_(g.and_(s, a), g.and_(s ^ 1, b)), 1),
        (4, lambda g, y, *x: g.or_(y, chain(g.and_, x)), 1),
        (3, lambda g, a, b, c: g.or_(g.and_(a, b), g.and_(a, c), g.and_(b, c)), 2),
    ],
)
def test_the_mapper_finds_its_cells(inputs, function, cost):
    assert neurons(built(inputs, lambda *arguments: [function(*arguments)]), "strash,map") == cost


def test_absorbing_makes_a_wide_and_of_a_chain():
    circuit = built(100, lambda g, *x: [chain(g.or_, x)])
    assert neurons(circuit, "map") >= 20
    assert neurons(circuit, "map,absorb") == 1


def test_resubstitution_makes_the_sum_of_a_full_adder_free():
    circuit = built(32, ripple_adder)
    assert neurons(circuit, "map") >= 46
    assert neurons(circuit, "map,resub") == 31


def test_resubstitution_sees_that_exclusive_terms_add():
    def one_hot_sums(g, *x):
        terms = [g.and_(*(bit ^ (code >> i & 1) for i, bit in enumerate(x))) for code in (0, 3, 5, 9, 14)]
        return [*terms, g.or_(*terms[:3]), g.or_(*terms[2:])]

    assert neurons(built(4, one_hot_sums), "resub") == 5


def linear_code(seed, inputs, outputs):
    rng = random.Random(seed)

    def checks(g, *x):
        found = list(x)
        for _ in range(outputs):
            found.append(chain(g.xor, [bit ^ rng.getrandbits(1) for bit in rng.choices(found, k=rng.randint(2, 8))]))
        return [*found[inputs:], g.and_(found[-1], found[0])]

    return built(inputs, checks)


@given(strategies.integers(0, 2**32), strategies.sampled_from(["xors", "map,xors", "strash,words,xors,map,xors"]))
def test_folding_xors_keeps_the_function(seed, passes):
    circuit = linear_code(seed, 9, 8)
    assert_right(circuit, reluc.compile(circuit, passes=passes, prove=False))


def test_folding_takes_xors_of_ands_and_leaves_the_other_gates():
    circuit = built(128, lambda g, *x: [g.xor(*map(g.and_, x[::2], x[1::2], strict=True))])
    draft = Xors().run(Draft.of(strash(circuit)), Settings())
    replay(draft.circuit, draft.log)
    assert len(draft.graph.live(GATE)) == 64 and len(draft.graph.live(NEURON)) == 6


@pytest.mark.parametrize(("gate", "width", "most"), [("and_", 2000, 1), ("xor", 1000, 11)])
def test_a_long_chain_becomes_one_gadget(gate, width, most):
    circuit = built(width, lambda g, *x: [chain(getattr(g, gate), x)])
    assert reluc.compile(circuit, passes="strash,xors,map,absorb", prove=False).neurons <= most


def test_folding_beats_sharing_in_a_linear_code():
    circuit = linear_code(1, 24, 16)
    assert neurons(circuit, "map,xors") < 0.8 * neurons(circuit, "map,resub")


@needs_abc
def test_rewriting_finds_a_redundancy_that_hashing_does_not():
    def twice(g, *x):
        return [g.xor(chain(g.xor, x), chain(g.xor, x[::-1]))]

    assert neurons(built(8, twice), "map") > 7
    assert neurons(built(8, twice), "rewrite,map") == 0


@needs_abc
def test_rewriting_works_round_the_gates_that_words_rely_on():
    def product_of_redundant_logic(g, *x):
        hidden = [g.xor(bit, chain(g.xor, x), chain(g.xor, x[::-1])) if i < 2 else bit for i, bit in enumerate(x)]
        return logic.multiply(g, hidden[:6], hidden[6:], 12)

    circuit = built(12, product_of_redundant_logic)
    assert neurons(circuit, "words,rewrite,map") < neurons(circuit, "words,map") < neurons(circuit, "map")


@needs_abc
def test_each_objective_wins_its_own_measure():
    circuit = built(48, ripple_adder)
    stats = {objective: reluc.compile(circuit, objective=objective).stats for objective in OBJECTIVES}
    for objective, best in stats.items():
        measure = objective.replace("-", "_")
        assert getattr(best, measure) <= 1.05 * min(getattr(other, measure) for other in stats.values())
    assert 4 * stats["depth"].depth < stats["neurons"].depth


def test_walks_on_threads_are_reproducible():
    circuit = random_circuit(5, inputs=12, gates=300, outputs=12)
    first, second = (reluc.compile(circuit, passes="map,resub(effort=1,walks=3)", prove=False) for _ in range(2))
    assert np.array_equal(first.certificate.log, second.certificate.log)
    assert first.neurons <= neurons(circuit, "map,resub(effort=1)")


@needs_shared
@needs_program("berkeley-abc")
@pytest.mark.parametrize(
    ("name", "level"), [("iscas85/c880.bench", 0), ("epfl/i2c.aig", 1), ("iscas85/c6288.bench", 2)]
)
def test_an_outside_judge_agrees_on_function_and_measures(name, level, tmp_path):
    network = reluc.compile(CIRCUITS / name, level)
    files = [tmp_path / "network.json", tmp_path / "network.onnx"]
    for file in files:
        network.save(file)
    judged = subprocess.run(
        [sys.executable, SHARED / "tools/judge.py", CIRCUITS / name, *files], capture_output=True, check=True
    )
    verdict = json.loads(judged.stdout)
    assert verdict.pop("wrong_vectors") == 0
    assert verdict == {measure: getattr(network.stats, measure) for measure in verdict}


@needs_abc
@pytest.mark.parametrize(
    ("example", "by_level"),
    [
        ("full_adder.bench", (5, 2, 2)),
        ("adder.v", (23, 17, 15)),
        ("multiplier.v", (1086, 860, 100)),
        ("seven_segment.pla", (17, 13, 9)),
    ],
)
def test_pinned_sizes(example, by_level):
    sizes = tuple(reluc.compile(EXAMPLES / example, level).neurons for level in range(3))
    assert all(size <= pinned for size, pinned in zip(sizes, by_level, strict=True)), sizes
