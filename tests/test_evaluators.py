import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from helpers import all_vectors, reference_outputs
from hypothesis import given, strategies
from sample_networks import parity_chain, random_network

import reluc
from reluc.api.model import Model
from reluc.backends.evaluators import OutOfRange, simd
from reluc.backends.evaluators.exact import evaluate_exactly
from reluc.backends.evaluators.lanes import NotBits, program_for
from reluc.ir.errors import RelucError
from reluc.ir.network_builder import NetworkBuilder

seeds = strategies.integers(0, 2**32)


def random_bits(count, inputs):
    return np.random.default_rng(0).integers(0, 2, (count, inputs), np.uint8)


@given(seeds, strategies.sampled_from([0, 1, 5, 16, 17, 40]), strategies.sampled_from([1, 255, 256, 600]))
def test_the_kernel_agrees_with_plain_arithmetic(seed, inputs, count):
    network, vectors = random_network(seed, inputs), random_bits(count, inputs)
    found = program_for(network, network.upper, word_outputs=True)(vectors)
    assert (found == reference_outputs(network, vectors)).all()


def test_the_samples_use_every_width_of_sum_and_of_storage():
    programs = [program_for(network, network.upper) for network in map(random_network, range(60))]
    pairs = {(line[simd.SUM_SIZE], line[simd.PLACE] & 3) for program in programs for line in program.lines}
    assert pairs == {(total, stored) for total in range(4) for stored in range(total + 1)}


@given(seeds)
def test_the_exact_evaluator_takes_any_weights_and_inputs(seed):
    network, rng = random_network(seed, scales=[1, 2**300, Fraction(1, 3)]), random.Random(seed)
    vectors = [[rng.choice([0, -3, Fraction(2, 7), 2**80]) for _ in range(5)] for _ in range(4)]
    assert (Model.of(network)(vectors) == reference_outputs(network, np.array(vectors, object))).all()


@given(seeds)
def test_wrong_ranges_never_give_wrong_results(seed):
    network, vectors = random_network(seed), np.tile(all_vectors(5), (100, 1))
    lying = replace(network, upper=network.upper >> np.random.default_rng(seed).integers(0, 30, network.neurons))
    expected = np.tile(reference_outputs(network, vectors[:32]), (100, 1))
    assert (Model.of(lying)(vectors) == expected).all()
    assert (Model.of(replace(network, upper=None))(vectors) == expected).all()


@pytest.mark.parametrize("weight", [2, 255, 256, 65535, 2**32 - 1, 2**40])
@pytest.mark.parametrize("lane", [0, 77, 255])
def test_one_value_past_its_bound_is_noticed(weight, lane):
    builder = NetworkBuilder()
    builder.relu(builder.input("a") * weight)
    network, vectors = builder.finish(), np.zeros((256, 1), np.uint8)
    vectors[lane] = 1
    program_for(network, network.upper)(vectors)
    with pytest.raises(OutOfRange):
        program_for(network, network.upper - 1)(vectors)
    with pytest.raises(OutOfRange):
        evaluate_exactly(network, vectors, network.upper - 1)


@pytest.mark.parametrize("weight", [-1, -254, -255, -256, -65535, 2, 256, 257, 1 - 2**32])
def test_a_readout_never_wraps_round_to_a_bit(weight):
    builder = NetworkBuilder()
    builder.output("y", builder.input("a") * weight)
    assert (Model.of(builder.finish())(np.ones((100_000, 1), bool)) == weight).all()


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.int64, np.float16, np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_any_array_of_bits_gives_bits(dtype, order):
    vectors = random_bits(3001, 20)
    found = Model.of(parity_chain(20))(np.array(vectors, dtype, order=order))
    assert found.dtype == np.uint8
    assert (found[:, 0] == vectors.sum(axis=1) % 2).all()


def test_threads_share_the_batch():
    network, vectors = parity_chain(50), random_bits(100_001, 50)
    assert (program_for(network, network.upper)(vectors, threads=3)[:, 0] == vectors.sum(axis=1) % 2).all()


@pytest.mark.parametrize("stray", [2, 256, -1, 0.5])
def test_one_stray_value_in_a_large_batch_is_taken_exactly(stray):
    network, vectors = parity_chain(20), random_bits(1000, 20).astype(type(stray))
    vectors[-1, -1] = stray
    with pytest.raises(NotBits):
        program_for(network, network.upper)(vectors)
    assert Model.of(network)(vectors)[-1] == reference_outputs(
        network, np.array([[*map(Fraction, vectors[-1].tolist())]])
    )


def test_floats_are_taken_exactly():
    builder = NetworkBuilder()
    builder.output("y", builder.input("a") * 10 + builder.input("b"))
    model = Model.of(builder.finish())
    assert model([0.1, 0]).tolist() == [Fraction(0.1) * 10]
    assert model([0.5, 2**60 + 1]).tolist() == [2**60 + 6]
    assert model(np.zeros((0, 2))).shape == (0, 1)


@pytest.mark.parametrize("x", [[1], [[1, 0], [1]], [[[0, 1]]], ["0", "1"], [float("nan"), 0], [None, 1], [1j, 0], 1])
def test_bad_inputs_are_refused(x):
    with pytest.raises(RelucError):
        Model.of(parity_chain(2))(x)


@pytest.mark.parametrize("count", [1, 20_000])
def test_any_byte_but_0_is_true(count):
    model, vectors = Model.of(parity_chain(3)), np.tile(np.array([255, 0, 2], np.uint8), (count, 1)).view(bool)
    assert not model(vectors).any()
    assert model.activations(vectors[:1])[0].tolist() == [[1, 0, 1]]
    assert model({f"x[{at}]": vectors[:, at] for at in range(3)})["y"].tolist() == [0] * count
    assert reluc.compile(reluc.truth_table(vectors[0, :2]), 0)([[0], [1]]).tolist() == [[1], [0]]
