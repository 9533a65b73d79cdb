import numpy as np
import pytest
from helpers import all_vectors, circuits, random_circuit, reference_outputs
from hypothesis import given

from reluc.constructions.truth import truth_table
from reluc.flow.pipeline import as_draft, as_network
from reluc.ir.aig import strash
from reluc.ir.cells import copy_nodes
from reluc.ir.measures import measure
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.prices import OBJECTIVES
from reluc.ir.settings import Settings
from reluc.ir.simulate import evaluate
from reluc.passes.map import Map
from reluc.passes.tables import Tables
from reluc.proof.replay import replay

SBOX = np.random.default_rng(0).integers(0, 2, (6, 64))


def rebuilt(circuit, settings=None):
    """The network after the pass, once its log has been replayed and its outputs compared."""
    settings = settings or Settings()
    draft = Tables().run(as_draft(circuit), settings)
    replay(draft.circuit, draft.log)
    network = as_network(draft, settings)
    inputs = circuit.input_count
    vectors = all_vectors(inputs) if inputs <= 10 else np.random.default_rng(0).integers(0, 2, (200, inputs))
    assert (reference_outputs(network, vectors) == evaluate(circuit, vectors)).all()
    return network


def cipher(rounds, boxes):
    """Rounds of a key addition, S-boxes and a shuffle of the bits."""
    builder = NodeBuilder("cipher")
    state, key = builder.input_bus("x", 6 * boxes), builder.input_bus("key", 6 * boxes)
    for _ in range(rounds):
        mixed = [builder.xor(a, b) for a, b in zip(state, key, strict=True)]
        boxed = [builder.table(mixed[6 * box : 6 * box + 6], SBOX) for box in range(boxes)]
        state = [boxed[box][bit] for bit in range(6) for box in range(boxes)]
    builder.output_bus("y", state)
    return builder.finish()


@given(circuits(max_inputs=9, max_gates=120))
def test_random_circuits(circuit):
    assert rebuilt(circuit).neurons <= as_network(circuit, Settings()).neurons


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_regions_in_deep_logic(seed):
    builder = NodeBuilder()
    signals = builder.input_bus("x", 24)
    rng = np.random.default_rng(seed)
    for block in range(12):
        part = random_circuit(100 * seed + block, inputs=5, gates=60, outputs=3)
        image = copy_nodes(builder, part, rng.choice(signals[-24:], 5, replace=False).tolist())
        signals += (image[part.outputs >> 1] ^ (part.outputs & 1)).tolist()
    builder.output_bus("y", signals[24::2])
    circuit = builder.finish()
    assert rebuilt(circuit).neurons < as_network(circuit, Settings()).neurons


def test_inner_regions_are_found():
    one_box = rebuilt(truth_table(SBOX.T)).neurons
    assert one_box <= 22
    assert rebuilt(cipher(3, 6)).neurons <= 18 * (one_box + 6 + 1)


def test_a_large_rom_behind_other_logic():
    builder = NodeBuilder()
    a, b = builder.input_bus("a", 11), builder.input_bus("b", 11)
    address = [builder.and_(x, y) for x, y in zip(a, b, strict=True)]
    builder.output_bus("y", builder.table(address, np.random.default_rng(0).integers(0, 2, (4, 2048))))
    assert rebuilt(builder.finish()).neurons <= 11 + 75


def test_an_early_run_takes_only_large_gains_and_leaves_the_other_gates_to_the_mapper():
    draft = as_draft(strash(cipher(2, 2)))
    assert Tables(gain=50).run(draft, Settings()) is draft
    early = Tables(gain=5).run(draft, Settings())
    mapped = Map().run(early, Settings())
    replay(mapped.circuit, mapped.log)
    assert as_network(mapped, Settings()).neurons < as_network(early, Settings()).neurons < 4 * (22 + 3 * 6 + 1)


def test_ports_keep_their_polarity():
    assert rebuilt(truth_table(lambda x: (x & 15) * (x >> 4), inputs=8)).neurons <= 19


def test_a_draft_that_gains_nothing_comes_back_as_it_is():
    builder = NodeBuilder()
    bits = builder.input_bus("x", 12)
    builder.output_bus("y", [builder.and_(*bits[first : first + 4]) for first in range(9)])
    draft = as_draft(builder.finish())
    assert Tables().run(draft, Settings()) is draft


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(("precision", "fan_in"), [(4, None), (8, None), (8, 2), (24, 4), (None, None)])
def test_limits_are_kept_and_the_price_never_rises(objective, precision, fan_in):
    circuit, settings = cipher(1, 2), Settings(objective, precision, fan_in)
    before, after = measure(as_network(circuit, settings)), measure(rebuilt(circuit, settings))
    assert after.precision <= (precision or 60) and after.fan_in <= (fan_in or after.fan_in)
    prices = [settings.prices.total(stats.neurons, stats.wires, stats.p_size, stats.depth) for stats in (before, after)]
    assert prices[1] <= prices[0]
    if objective == "neurons" and fan_in != 2:
        assert after.neurons < before.neurons
