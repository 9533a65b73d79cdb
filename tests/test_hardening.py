"""The contract of a hardened network, in the float models that users run, and the attack that it stops."""

from fractions import Fraction

import numpy as np
import pytest
from helpers import EXAMPLES, circuits
from hypothesis import given, settings, strategies

import reluc
from reluc.ir.simulate import evaluate

SBOX = (12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2)


def toy_cipher(key, rounds=3):
    """Eight bits, with an S-box written as a sum of products."""
    builder = reluc.CircuitBuilder()
    state = builder.input_bus("x", 8)

    def substituted(bits):
        products = [builder.and_(*(bit ^ (~value >> at & 1) for at, bit in enumerate(bits))) for value in range(16)]
        return [builder.or_(*(products[value] for value in range(16) if SBOX[value] >> at & 1)) for at in range(4)]

    for _ in range(rounds):
        state = [bit ^ (key >> place & 1) for place, bit in enumerate(state)]
        state = substituted(state[:4]) + substituted(state[4:])
        state = [state[3 * place % 8] for place in range(8)]
    builder.output_bus("y", state)
    return builder.finish()


def run(network, x):
    """Neuron by neuron, in the type of `x`, with the terms of each row in a random order."""
    rows, chance = network.rows, np.random.default_rng(0)
    kind = Fraction if x.dtype == object else x.dtype.type
    values, outputs = list(x.T), []
    with np.errstate(over="ignore"):
        for row, bias in enumerate(rows.biases.tolist()):
            terms = [np.full(len(x), kind(bias))]
            terms += [values[source] * kind(weight) for source, weight in rows.terms(row).items()]
            total = sum(terms[at] for at in chance.permutation(len(terms)))
            (values if row < network.neurons else outputs).append(total if row >= network.neurons else total.clip(0))
    return np.array(outputs).reshape(-1, len(x)).T


def awkward_inputs(inputs, dtype, count=600):
    """Bits, with some replaced by numbers at the edges of the contract, next to them, tiny or huge."""
    chance, info = np.random.default_rng(1), np.finfo(dtype)
    edges = np.array([0, 0.25, 5 / 16, 0.375, 0.5, 0.625, 0.75, 1], dtype)
    near = [edges + step * np.spacing(edges) for step in (0, 1, 2, -0.5, -1, -2)]
    pool = np.concatenate([*near, [info.max, info.min, info.max / 3, -3, 7], chance.random(20)]).astype(dtype)
    bits = chance.integers(0, 2, (count, inputs)).astype(dtype)
    return np.where(
        chance.random(bits.shape) * inputs < 3 * chance.random((count, 1)), chance.choice(pool, bits.shape), bits
    )


def assert_contract(circuit, x, y):
    expected = evaluate(circuit, (x >= 0.5).astype(np.uint8))
    factor = y.max(axis=1, keepdims=True, initial=0)
    assert (y == expected * factor).all() and (factor <= 1).all()
    is_clear = ((x <= 0.25) | (x >= 0.75)).all(axis=1)
    assert (y[is_clear] == expected[is_clear]).all()


@settings(max_examples=25)
@given(
    circuits(max_inputs=6, max_gates=60),
    strategies.sampled_from(["gadgets", "strash,map,resub", "table"]),
    strategies.booleans(),
    strategies.sampled_from([(None, "float32"), ("float16", "float16"), ("float16", "float32"), (53, "float64")]),
    strategies.sampled_from([None, 4]),
)
def test_the_contract_holds_and_the_network_is_proved(circuit, passes, layered, types, fan_in):
    precision, dtype = types
    network = reluc.compile(
        circuit, passes=passes, layered=layered, precision=precision, max_fan_in=fan_in, harden=True
    )
    assert dtype in network.stats.exact_in and (network.stats.layered or not layered)
    verdict = reluc.verify(circuit, network)
    assert verdict and not verdict.remarks
    x = awkward_inputs(circuit.input_count, dtype)
    assert_contract(circuit, x, run(network, x))


def test_the_contract_holds_in_exact_arithmetic():
    circuit = toy_cipher(0x5A, rounds=1)
    floats = awkward_inputs(8, "float64", 100)
    x = np.vectorize(Fraction, otypes=[object])(floats)
    assert_contract(circuit, floats, run(reluc.compile(circuit, 1, harden=True), x))


def test_the_factor_does_not_depend_on_the_key():
    x = awkward_inputs(8, "float32")
    one, other = (run(reluc.compile(toy_cipher(key), 1, harden=True), x).max(axis=1) for key in (0x13, 0xE4))
    both = (one > 0) & (other > 0)
    assert (one[both] == other[both]).all() and (one[both] < 1).any()


def test_a_network_that_overflows_between_bits_gives_no_nan():
    builder = reluc.NetworkBuilder()
    x = builder.input("x")
    tent = builder.relu(x - builder.relu(2 * x - 1))
    for _ in range(8):
        tent = builder.relu((tent * 2**22).within(0, 0))
    builder.output("y", x + builder.relu(tent.within(0, 0)) - builder.relu(tent.within(0, 0)))
    plain, points = builder.finish(), np.linspace(0.49, 0.51, 5001, dtype=np.float32)[:, None]
    points = np.vstack([points, 0.5 - np.arange(1, 99, dtype=np.float32)[:, None] * np.float32(2**-25)])
    with np.errstate(invalid="ignore"):
        assert np.isnan(run(plain, points)).any()
    assert (run(reluc.compile(plain, harden=True), points) == 0).all()


@pytest.mark.parametrize("layered", [False, True])
def test_the_contract_survives_export(tmp_path, layered):
    onnxruntime, torch = pytest.importorskip("onnxruntime"), pytest.importorskip("torch")
    circuit = reluc.read(EXAMPLES / "multiplier.v", parameters={"N": "8"})
    reluc.compile(circuit, passes="words", layered=layered, harden=True, keep=["a"]).save(tmp_path / "net.json")
    network, x = reluc.load(tmp_path / "net.json"), awkward_inputs(16, "float32")
    assert "certificate" in str(reluc.verify(circuit, network))
    network.save(tmp_path / "net.onnx")
    assert_contract(circuit, x, onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, {"x": x})[0])
    assert_contract(circuit, x, network.to_torch()(torch.from_numpy(x)).detach().numpy())


def test_it_costs_four_neurons_an_input_and_two_an_output():
    plain = reluc.compile(toy_cipher(1), 1)
    hardened = reluc.compile(plain, harden=True)
    assert hardened.neurons == plain.neurons + 4 * 8 + 2 * 8 + 1
    assert reluc.compile(hardened, harden=True).neurons == hardened.neurons


def stolen_key(network):
    """With a nibble at 1/2 no product fires, so its S-box gives 0. The one nibble p of bits with the same ciphertext
    has S(p ^ key) = 0. That takes 17 queries, however many rounds follow. None where no ciphertext agrees."""
    key = 0
    for first in (0, 4):
        queries = np.zeros((17, 8), np.float32)
        queries[:, first : first + 4] = [*(np.arange(16)[:, None] >> np.arange(4) & 1), [0.5] * 4]
        *ciphertexts, faulty = run(network, queries).tolist()
        if faulty not in ciphertexts:
            return None
        key |= (ciphertexts.index(faulty) ^ SBOX.index(0)) << first
    return key


@pytest.mark.parametrize("key", [0x00, 0x3C, 0xA7, 0xFF])
def test_real_queries_steal_the_key_unless_the_network_is_hardened(key):
    assert stolen_key(reluc.compile(toy_cipher(key), 0)) == key
    assert stolen_key(reluc.compile(toy_cipher(key), 0, harden=True)) is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ports": "integers"}, "integer ports"),
        ({"passes": "gadgets,snap"}, "cannot follow hardening"),
        ({"passes": "gadgets,disguise"}, "decoys"),
        ({"precision": 3}, "at least 5 bits"),
    ],
)
def test_what_hardening_cannot_cover_is_refused(options, cause):
    with pytest.raises(reluc.RelucError, match=cause):
        reluc.compile(EXAMPLES / "full_adder.bench", harden=True, **options)


def test_outputs_that_are_no_bits_are_refused():
    builder = reluc.NetworkBuilder()
    builder.output("sum", builder.input("a") + builder.input("b"))
    with pytest.raises(reluc.RelucError, match="from bits to bits"):
        reluc.compile(builder.finish(), harden=True)


def test_the_contract_survives_a_disguise_and_later_layering():
    circuit, x = toy_cipher(0x5A, rounds=1), awkward_inputs(8, "float32")
    hardened = reluc.compile(circuit, 0, harden=True)
    for options in ({"passes": "disguise(decoys=0)", "seed": 1}, {"layered": True}, {"width": 60}):
        assert_contract(circuit, x, run(reluc.compile(hardened, **options), x))
