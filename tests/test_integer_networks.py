"""Networks on integer ports in each evaluator and back end, and calls by port on any network."""

import json
from dataclasses import replace
from fractions import Fraction

import jsonschema
import numpy as np
import pytest
from helpers import EXAMPLES, ROOT, reference_outputs
from hypothesis import given, strategies
from sample_networks import parity_chain, random_network, scaled
from test_float_models import run_in_tf32, run_onnx

import reluc
from reluc import Model, RelucError
from reluc.backends.evaluators.lanes import program_for
from reluc.backends.onnx_model import to_onnx
from reluc.ir.affine import variable
from reluc.ir.interface import Interface, with_integer_ports
from reluc.ir.network import Meaning, in_layers
from reluc.ir.ranges import with_ranges
from reluc.ir.rows import Rows


def ports(inputs, outputs, signed, precision=24):
    def labels(widths):
        return tuple(f"{name}[{at}]" for name, width in widths.items() for at in range(width))

    return with_integer_ports(
        Interface("n", labels(inputs), labels(outputs), signed_ports=frozenset(signed)), precision
    )


def by_hand(interface, forms):
    return Model.of(with_ranges(in_layers(interface, Rows.of(forms), None)))


def maximum(width=16):
    a, b, excess = map(variable, range(3))
    return by_hand(ports({"a": width, "b": width}, {"y": width}, "aby"), [a - b, b + excess])


def samples(network, count):
    low, high = np.array(network.interface.input_ranges).T
    return np.vstack([low, high, np.random.default_rng(0).integers(low, high + 1, (count, len(low)))])


@given(strategies.integers(0, 2**32), strategies.lists(strategies.integers(1, 30), min_size=3, max_size=3))
def test_the_kernel_and_onnx_agree_with_plain_arithmetic(seed, widths):
    network = random_network(seed, 3, 8, (1,))
    interface = ports(dict(zip("abc", widths, strict=True)), dict.fromkeys("wxyz", 50), "ac", 53)
    network = Model.of(with_ranges(replace(network, interface=interface)))
    vectors = samples(network, 300)
    expected = reference_outputs(network, vectors)
    assert (program_for(network, network.upper, word_outputs=True)(vectors) == expected).all()
    assert (network(vectors) == expected).all()
    if "float32" in network.stats.exact_in:
        assert (run_in_tf32(to_onnx(network), vectors) == expected).all()
    assert (run_onnx(to_onnx(network, "float64"), vectors) == expected).all()


def test_precision_counts_both_ends_of_an_input():
    assert (maximum(16).stats.precision, maximum(16).stats.operand_bits) == (17, 16)
    unread = by_hand(ports({"a": 20, "b": 1}, {"y": 1}, ""), [variable(1)])
    assert unread.stats.exact_in == ("tf32", "float32", "float64")


def test_the_file_keeps_the_columns_and_an_edit_voids_the_ranges(tmp_path):
    network, path = replace(maximum(), notes={"check": "proved"}), tmp_path / "n.json"
    network.save(path)
    document = json.loads(path.read_text())
    jsonschema.validate(document, json.loads((ROOT / "backends/network_file/schema.json").read_text()))
    assert (reluc.load(path).interface, reluc.load(path).domain) == (network.interface, "integers")
    document["graph"]["input"][0]["columns"][0]["width"] = 20
    path.write_text(json.dumps(document))
    assert "check" not in reluc.load(path).notes
    assert reluc.load(path).stats.precision == 20


def test_pytorch_probes_and_drawings():
    network = maximum()
    vectors = samples(network, 20)
    assert (network.probe("y")(network.activations(vectors)) == vectors.max(axis=1)).all()
    assert "−32768 to 32767" in network._repr_svg_()
    torch = pytest.importorskip("torch")
    assert network.to_torch()(torch.tensor(vectors).float())[:, 0].tolist() == vectors.max(axis=1).tolist()


@pytest.mark.parametrize("stray", [128, -129, 0.5, Fraction(1, 2), float("nan"), 2**64 - 1, 2**70, 1e30, "1"])
def test_values_outside_a_port_are_refused(stray):
    with pytest.raises(RelucError):
        maximum(8)([0, stray])
    with pytest.raises(RelucError, match=r"^b "):
        maximum(8)(a=0, b=stray)
    with pytest.raises(RelucError):
        maximum(8)(np.array([2**64 - 1, 0], np.uint64))


def test_integer_ports_give_int64_whatever_the_values():
    assert maximum()([1.0, 0]).dtype == np.int64


@pytest.mark.parametrize("width", [1, 8, 40, 63, 64, 100])
@pytest.mark.parametrize("signed", ["", "ay"])
@pytest.mark.parametrize("precision", [1, 24])
def test_a_call_by_port_gives_back_its_number(width, signed, precision):
    interface = ports({"a": width}, {"y": width}, signed, precision)
    if precision == 1:
        labels = [tuple(f"{name}[{at}]" for at in range(width)) for name in "ay"]
        interface = Interface("n", *labels, signed_ports=frozenset(signed))
    network = by_hand(interface, [variable(at) for at in range(len(interface.inputs))])
    low = -(2 ** (width - 1)) if signed else 0
    numbers = [low, low + 2**width - 1, low + 2**width // 3, 0]
    assert [network(a=number) for number in numbers] == [{"y": number} for number in numbers]
    assert type(network(a=low)["y"]) is int
    assert network(a=[numbers, numbers])["y"].tolist() == [numbers, numbers]
    for stray in (low - 1, low + 2**width):
        with pytest.raises(RelucError, match="outside"):
            network(a=stray)


def test_calls_by_port_broadcast_and_name_what_is_wrong():
    adder = reluc.compile(EXAMPLES / "adder.v", 0)
    [total] = adder(a=np.arange(256, dtype=np.uint8)[:, None], b=np.arange(256)).values()
    assert (total == np.add.outer(np.arange(256), np.arange(256))).all()
    assert adder({"a": 3}, b=5) == adder(a=3, b=5)
    for given_ports, cause in [({"a": 1}, "no value is given for b"), ({"a": 1, "B": 1}, 'did you mean "b"')]:
        with pytest.raises(RelucError, match=cause):
            adder(**given_ports)
    with pytest.raises(RelucError, match="broadcast"):
        adder(a=[1, 2], b=[1, 2, 3])


def test_calls_by_port_take_real_data_state_and_a_port_named_x():
    assert Model.of(replace(scaled(3), meaning=Meaning(real_data=True)))(a=0.5) == {"y": Fraction(3, 2)}
    assert Model.of(scaled(3))(a=1) == {"y": 3}
    assert Model.of(parity_chain(4))(x=7) == {"y": 1}
    assert reluc.compile(EXAMPLES / "counter.blif", 0)(enable=1)["next(count)"] == 1


def test_an_input_and_an_output_of_one_name_keep_their_own_signs(tmp_path):
    builder = reluc.CircuitBuilder()
    builder.output_bus("y", builder.input_bus("y", 3), signed=True)
    reluc.compile(builder.finish(), 0).save(tmp_path / "n.json")
    interface = reluc.load(tmp_path / "n.json").interface
    assert [interface.is_signed("y", side) for side in ("input", "output")] == [False, True]
    integers = with_integer_ports(interface, 24)
    assert (integers.input_ranges, integers.output_ranges) == ([(0, 7)], [(-4, 3)])


def test_one_array_stands_for_indexed_ports():
    network = by_hand(ports({"x[0]": 4, "x[1]": 4}, {"y": 5}, "y"), [variable(0) - variable(1)])
    assert network(x=[3, 5]) == {"y": -2}
    assert network(x=[[3, 5], [9, 1]])["y"].tolist() == [-2, 8]
    with pytest.raises(RelucError, match="shape"):
        network(x=[1, 2, 3])
