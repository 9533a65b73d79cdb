"""Networks in series and side by side, and the ranges of networks that are built by hand."""

from dataclasses import replace
from fractions import Fraction
from functools import cache, reduce

import numpy as np
import pytest
from helpers import EXAMPLES, all_vectors, random_circuit, reference_values
from hypothesis import given, strategies
from sample_networks import random_mlp, random_network, scaled
from test_integer_networks import maximum

import reluc
from reluc import Model, RelucError
from reluc.ir import logic
from reluc.ir.affine import variable
from reluc.ir.clusters import Clusters
from reluc.ir.network import Meaning
from reluc.ir.ranges import bounded, with_ranges

WIDTH = 8


@cache
def speck_round(layered=False):
    builder = reluc.CircuitBuilder("round")
    x, y, k = (builder.input_bus(name, WIDTH) for name in "xyk")
    x = [bit ^ key for bit, key in zip(logic.add(builder, [x[3:] + x[:3], y], WIDTH), k, strict=True)]
    builder.output_bus("x", x)
    builder.output_bus("y", [bit ^ other for bit, other in zip(y[-2:] + y[:-2], x, strict=True)])
    return reluc.compile(builder.finish(), passes="strash,map", layered=layered, prove=False)


@pytest.mark.parametrize("layered", [False, True])
def test_rounds_in_series_keep_their_float_types(layered):
    one = speck_round(layered)
    cipher = reduce(Model.then, [one] * 12)
    x, y, *keys = np.random.default_rng(0).integers(0, 2**WIDTH, (14, 50))
    assert list(cipher.interface.input_ports) == ["x", "y", "k", *(f"k_{number}" for number in range(2, 13))]
    state = {"x": x, "y": y}
    for key in keys:
        state = one(**state, k=key)
    found = cipher(dict(zip(cipher.interface.input_ports, [x, y, *keys], strict=True)))
    assert all((found[name] == state[name]).all() for name in "xy")
    assert cipher.stats.exact_in == one.stats.exact_in
    assert cipher.neurons <= 12 * (one.neurons + 2 * WIDTH)
    assert one.then(one, share=["k"])(x=1, y=2, k=3) == one(**one(x=1, y=2, k=3), k=3)


@given(strategies.integers(0, 2**32), strategies.booleans())
def test_any_two_networks_compose_within_their_ranges(seed, compiled):
    if compiled:
        first, second = (reluc.compile(random_circuit(seed + at, 4, 15, 4), 0, prove=False) for at in range(2))
    else:
        first, second = (Model.of(with_ranges(random_network(seed + at, 4, 8, (1, 2)))) for at in range(2))
    vectors, series = all_vectors(4), first.then(second)
    assert (series(vectors) == second(first(vectors))).all()
    assert (reference_values(series, vectors)[:, 4 : 4 + series.neurons] <= series.upper).all()
    both = first.beside(second)
    assert (both(np.hstack([vectors, vectors[::-1]])) == np.hstack([first(vectors), second(vectors[::-1])])).all()
    assert both.neurons == first.neurons + second.neurons


def test_layered_networks_stay_layered():
    first, second = Model.of(with_ranges(random_mlp(0, outputs=5))), Model.of(random_mlp(1))
    assert first.then(second).is_layered
    assert first.beside(second, share=["x"]).is_layered


def test_integer_ports_compose_and_their_ranges_must_fit():
    four = maximum().beside(maximum()).then(maximum())
    assert (four(a=-3, b=-9, a_2=7, b_2=2), four.neurons) == ({"y": 7}, 3)
    with pytest.raises(RelucError, match="not within"):
        maximum(16).then(maximum(8), {"a": "y"})
    with pytest.raises(RelucError, match="integer ports"):
        maximum().beside(Model.of(scaled(1)))


def test_state_stays_last(tmp_path):
    counter = reluc.compile(EXAMPLES / "counter.blif", 0)
    counter.beside(counter).save(tmp_path / "two.json")
    step = reluc.load(tmp_path / "two.json").stepper()
    for enable in (1, 0, 1):
        step(enable=1, enable_2=enable)
    assert step.state == {"count": 3, "count_2": 2}


def test_a_trained_network_behind_a_compiled_one_can_be_exported(tmp_path):
    meaning = Meaning(real_data=True, scores=True, float_type="float32")
    trained = replace(scaled(Fraction(np.float32(0.1).item())), upper=None, meaning=meaning)
    whole = reluc.compile(random_circuit(5, 4, 15, 1), 0).then(trained)
    whole.save(tmp_path / "whole.onnx")
    assert (reluc.load(tmp_path / "whole.onnx")(all_vectors(4)) == whole(all_vectors(4))).all()


def test_unclear_connections_are_refused():
    with pytest.raises(RelucError, match="neither by name nor in order"):
        maximum().then(maximum())
    with pytest.raises(RelucError, match='no output port "Y"; did you mean "y"'):
        maximum().then(maximum(), {"a": "Y"})
    with pytest.raises(RelucError, match="8 and 1 bits"):
        speck_round().then(Model.of(scaled(1)), {"a": "x"})


def test_a_cipher_copied_row_by_row_needs_no_more_precision(tmp_path):
    cipher = reduce(Model.then, [speck_round()] * 12)
    builder = reluc.NetworkBuilder()
    values = [builder.input(label) for label in cipher.interface.inputs]
    for row, bias in enumerate(cipher.rows.biases.tolist()):
        form = sum(values[value] * weight for value, weight in cipher.rows.terms(row).items()) + bias
        values.append(builder.relu(form) if row < cipher.neurons else builder.output(f"y{row}", form))
    assert builder.finish().stats.precision <= cipher.stats.precision
    builder.finish().save(tmp_path / "cipher.onnx")


def test_gadgets_by_hand_keep_small_ranges():
    builder = reluc.NetworkBuilder()
    bits = builder.input_bus("x", 6)
    for _ in range(60):
        a, b, c = bits[-6], bits[-3], bits[-1]
        total = a + b + c - 2 * builder.threshold(a + b + c, 2)
        bits.append(builder.relu(builder.select(bits[-2], total, a + b - 2 * builder.relu(a + b - 1))))
    builder.output_bus("y", bits[-6:])
    network = builder.finish()
    assert network.stats.precision <= 4
    assert network.then(network).stats.precision <= 8


@given(strategies.integers(0, 2**32), strategies.sampled_from([(1,), (1, 2, 50), (1, Fraction(1, 3), Fraction(1, 4))]))
def test_the_analysis_is_sound(seed, scales):
    network = random_network(seed, 3, 12, scales)
    bounds = [(0, 1), (-1, 1), (-20, 25)]
    vectors = np.stack(np.meshgrid(*(range(low, high + 1) for low, high in bounds)), -1).reshape(-1, 3)
    values, clusters = reference_values(replace(network, upper=None), vectors).T, Clusters(bounds)
    for row, bias in enumerate(network.rows.biases.tolist()):
        form = bounded(network.rows.terms(row), bias, bounds)
        if row < network.neurons:
            bounds.append((0, clusters.add_neuron(form)))
            assert max(values[3 + row]) <= bounds[-1][1]
        else:
            form = clusters.tightened(form)
            assert form.low <= min(values[3 + row]) <= max(values[3 + row]) <= form.high


@pytest.mark.parametrize(
    "misuse",
    [
        lambda builder, x: builder.relu(x * 0.5),
        lambda builder, x: builder.relu("x"),
        lambda builder, x: builder.relu(variable(7)),
        lambda builder, x: builder.threshold(x, 1, 0),
        lambda builder, x: builder.output_bus("y", x),
    ],
)
def test_the_network_builder_refuses_what_is_no_form(misuse):
    builder = reluc.NetworkBuilder()
    with pytest.raises(RelucError):
        misuse(builder, builder.input("x"))
