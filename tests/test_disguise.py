import json
from fractions import Fraction

import numpy as np
import pytest
from helpers import EXAMPLES, all_vectors, circuits, random_circuit, reference_values
from hypothesis import given, settings, strategies

import reluc
from reluc.ir.simulate import evaluate


@settings(max_examples=30)
@given(circuits(max_inputs=5), strategies.booleans(), strategies.sampled_from([8, 24]), strategies.integers(0, 99))
def test_a_disguise_is_exact_and_its_key_is_right(circuit, layered, precision, seed):
    options = {"layered": layered, "precision": precision, "max_fan_in": 6, "seed": seed}
    plain = reluc.compile(circuit, passes="gadgets", **options)
    hidden = reluc.compile(circuit, passes="gadgets,disguise(decoys=60)", **options)
    vectors, inputs = all_vectors(circuit.input_count), circuit.input_count
    before, after = reference_values(plain, vectors), reference_values(hidden, vectors)
    assert (after[:, inputs + hidden.neurons :] == evaluate(circuit, vectors)).all()
    assert (after[:, inputs : inputs + hidden.neurons] <= hidden.upper).all()
    assert hidden.stats.layered or not layered
    starts = [0, *(inputs + hidden.layers)]
    for place, entry in enumerate(hidden.key["neurons"], inputs):
        assert starts[entry["layer"]] + entry["index"] == place
        unscaled = after[:, place] / Fraction(entry["scale"])
        if entry["kind"] in ("true", "twin"):
            assert (unscaled == before[:, inputs + entry["original"]]).all()
        elif entry["kind"] == "silent":
            assert not unscaled.any()
        else:
            partner = starts[entry["layer"]] + entry["partner"]
            assert (unscaled == after[:, partner] / Fraction(hidden.key["neurons"][partner - inputs]["scale"])).all()
    for net, name in enumerate(plain.net_names):
        form = hidden.key["nets"][name]
        found = sum(after[:, starts[layer] + index] * Fraction(weight) for layer, index, weight in form["terms"])
        expected = sum(before[:, source] * weight for source, weight in plain.net_rows.terms(net).items())
        assert np.all(found + Fraction(form["bias"]) == expected + plain.net_rows.biases[net])


def test_the_file_holds_no_answer_and_the_key_lies_beside_it(tmp_path):
    circuit = random_circuit(1, 6, 60)
    saved = []
    for seed in (1, 1, 2):
        hidden = reluc.compile(circuit, passes="gadgets,layer,disguise(decoys=50)", seed=seed)
        hidden.save(tmp_path / "net.json")
        saved.append((tmp_path / "net.json").read_text())
    assert saved[0] == saved[1] != saved[2]
    assert not any(clue in saved[2] for clue in ('certificate":', "g10", "decoys", "seed"))
    key = json.loads((tmp_path / "net.key.json").read_text())
    assert {entry["kind"] for entry in key["neurons"]} == {"true", "twin", "pair", "silent"}
    assert len({entry["scale"] for entry in key["neurons"]}) == 4
    assert reluc.verify(circuit, tmp_path / "net.json")
    assert hidden.revealed.net_names


def test_a_deep_disguised_network_stays_exact_in_float32(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    circuit = reluc.read(EXAMPLES / "multiplier.v")
    reluc.compile(circuit, passes="strash,words,map,layer,disguise(scale=8)").save(tmp_path / "net.onnx")
    vectors = np.random.default_rng(0).integers(0, 2, (200, circuit.input_count), np.uint8)
    found = runtime.InferenceSession(str(tmp_path / "net.onnx")).run(None, {"x": vectors.astype(np.float32)})[0]
    assert (found == evaluate(circuit, vectors)).all()


@pytest.mark.parametrize(
    ("passes", "cause"),
    [("gadgets,disguise,layer", "last"), ("gadgets,snap,disguise", "decoys=0"), ("disguise(scale=99)", "0 to 14")],
)
def test_refusals(passes, cause):
    with pytest.raises(reluc.RelucError, match=cause):
        reluc.compile(random_circuit(1), passes=passes)


@settings(max_examples=25)
@given(circuits(max_inputs=5), strategies.sampled_from(["gadgets,snap", "gadgets,layer,snap", "gadgets,snap,layer"]))
def test_snap_gives_the_bits_of_the_nearest_vector_and_the_distance(circuit, passes):
    network = reluc.compile(circuit, passes=passes)
    assert network.interface.outputs[-1] == "g"
    assert network.stats.layered or "layer" not in passes
    bits = all_vectors(circuit.input_count)
    noise = np.random.default_rng(0).integers(0, 65, bits.shape) / 256
    found = network(np.abs(bits - noise))
    assert (found[:, :-1] == evaluate(circuit, bits)).all()
    assert (found[:, -1] == noise.sum(axis=1)).all()
    anywhere = np.random.default_rng(1).integers(0, 257, bits.shape) / 256
    assert (network(anywhere)[:, -1] == np.minimum(anywhere, 1 - anywhere).sum(axis=1)).all()


def test_a_fitted_network_cannot_be_snapped():
    with pytest.raises(reluc.RelucError, match="real data"):
        reluc.compile(reluc.fit([0.5, 2, 7], [1, 0, 3]), passes="snap")


@pytest.mark.parametrize("seed", range(4))
def test_decoys_allow_for_integer_inputs(tmp_path, seed):
    (tmp_path / "m.v").write_text("module m(input signed [2:0] a, b, output [2:0] y); assign y = a ^ b; endmodule")
    plain = reluc.compile(tmp_path / "m.v", level=1, ports="integers")
    hidden = reluc.compile(plain, passes="disguise(decoys=300)", seed=seed)
    numbers = [[a, b] for a in range(-4, 4) for b in range(-4, 4)]
    values = reference_values(hidden, numbers)
    assert values[:, -1].tolist() == [(a ^ b) & 7 for a, b in numbers]
    assert (values[:, 2:-1] <= hidden.upper).all()


def test_the_seed_is_fresh_and_the_key_records_it():
    def hidden(seed=None):
        return reluc.compile(random_circuit(1), passes="strash,map,resub,layer,disguise", seed=seed)

    first = hidden()
    assert hidden().key["seed"] != first.key["seed"] and hidden(first.key["seed"]).key == first.key
