import json
import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import EXAMPLES, all_vectors, random_circuit, reference_values
from sample_networks import parity_chain, scaled

import reluc
from reluc.api.stepping import Stepper
from reluc.cli import cli
from reluc.ir import logic
from reluc.ir.errors import MismatchError
from reluc.ir.network import Meaning
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.simulate import every_vector, simulate, unpack
from reluc.proof.testing import check


@pytest.fixture
def run(tmp_path):
    def invoke(network, *arguments, vectors=None, command="run"):
        reluc.Model.of(network).save(tmp_path / "n.json")
        if vectors is not None:
            (tmp_path / "v").write_bytes(vectors.encode())
            arguments += ("--vectors", str(tmp_path / "v"))
        result = CliRunner().invoke(cli, [command, str(tmp_path / "n.json"), *arguments])
        return result.stdout.strip() if result.exit_code == 0 else (result.exit_code, result.stderr)

    return invoke


def adder(width=3):
    builder = reluc.CircuitBuilder()
    builder.output_bus("s", logic.add(builder, [builder.input_bus(name, width) for name in "ab"], width + 1))
    return reluc.compile(builder.finish(), 0)


def test_buses_are_numbers(run):
    assert run(adder(), "a=0x7", "b=0b10") == "s=9"
    assert run(adder(), "a=-1", "b=7", "--json") == '{"s": 14}'
    assert run(adder(70), f"a={2**69}", "b=1", "--hex") == f"s={2**69 + 1:#x}"
    assert json.loads(run(adder(), "--json", command="stats"))["inputs"] == 6


@pytest.mark.parametrize(
    "text",
    [
        "a=1 b=2\nb = 7, a = 6",
        "100010\r\n011111\r\n",
        '\ufeff"B";"a";s\n2;1;3\n;;\n7;6;13',
        "1 2\n\n6\t7 # last",
        "1,0,0,0,1,0\n0,1,1,1,1,1",
    ],
)
def test_each_form_of_vector_file(run, text):
    assert run(adder(), vectors=text) == "s=3\ns=13"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a=8 b=0", "v:1: .8. does not fit"),
        ("a,b\n1,1\n010,1", "v:3: .*binary or decimal"),
        ("a,b\n#N/A,1", "v:2: #N/A"),
        ("a=1", "no value is given for b"),
        ("100010\n1", "v:2: expected 6 bits"),
    ],
)
def test_bad_vectors_are_refused(run, text, cause):
    status, message = run(adder(), vectors=text)
    assert status == 2 and re.search(cause, message)


def test_a_sequential_network_steps_from_its_reset(run):
    def toggle(reset):
        builder = reluc.CircuitBuilder()
        enable, state = builder.input("t"), builder.register("q", reset)
        builder.clock(state, builder.xor(state, enable))
        return reluc.compile(builder.finish(), 0)

    assert run(toggle(1), "--bits", vectors="1\n0\n1").split() == ["0", "0", "1"]
    assert run(toggle(1), "--bits", "q=0", vectors="1\n0\n1").split() == ["1", "1", "0"]
    assert "--reset" in run(toggle(None), "t=1")[1]
    assert run(toggle(None), "t=1", "--reset", "0") == "next(q)=1"


def test_a_trace_prints_the_state_only_on_request(run):
    counter = reluc.compile(EXAMPLES / "counter.blif", 0)
    assert run(counter, vectors="enable\n1\n1").splitlines() == ["count=0 wraps=0", "count=1 wraps=0"]
    assert run(counter, "--state", vectors="enable\n1\n1").splitlines()[1] == "count=1 wraps=0 next(count)=2"
    assert run(counter, "enable=1", "count=3") == "count=3 wraps=1 next(count)=0"


def test_expected_outputs_are_checked(run):
    assert run(adder(), vectors="a,b,s\n1,2,3\n2,2,-\n3,3,\n").split() == ["s=3", "s=4", "s=6"]
    status, message = run(adder(), vectors="a=1 b=2 s=3\na=1 b=1\na=7 b=7 s=0xd\n")
    assert status == 1 and "v:3: s is 0xe, and 0xd was expected; 1 of 2" in message
    assert run(adder(), vectors="a b s\n1 2 99")[0] == 2


def test_a_flip_flop_that_is_an_output_is_checked_unless_lines_are_independent(run):
    counter, text = reluc.compile(EXAMPLES / "counter.blif", 0), "enable,count\n1,0\n1,1\n1,3"
    status, message = run(counter, vectors=text)
    assert status == 1 and "v:4: count is 2" in message and "--independent" in message
    assert run(counter, "--independent", vectors=text).endswith("count=3 wraps=1 next(count)=0")
    assert run(counter, vectors="enable count count next(count)\n1 2 2 3").startswith("count=2")


def test_the_stepper_keeps_the_state():
    counter = reluc.compile(EXAMPLES / "counter.blif", 0)
    stepper = Stepper(counter, {"count": 2})
    assert [stepper(enable=1), stepper({"enable": 1})] == [{"count": 2, "wraps": 0}, {"count": 3, "wraps": 1}]
    assert (stepper.state, stepper.cycle) == ({"count": 0}, 2)
    for given, cause in [({}, "no value"), ({"enable": 2}, "does not fit"), ({"enable": 1, "count": 0}, "is state")]:
        with pytest.raises(reluc.RelucError, match=cause):
            stepper(given)
    stepper.restart()
    assert stepper.state == {"count": 2}


def test_signed_ports_take_and_print_their_numbers(run):
    builder = NodeBuilder()
    builder.output_bus("y", [bit ^ 1 for bit in builder.input_bus("a", 4, signed=True)], signed=True)
    network = reluc.compile(builder.finish(), 0)
    assert [run(network, "a=-8"), run(network, "a=3"), run(network, "a=0xf")] == ["y=7", "y=-4", "y=0"]
    assert run(network, "a=3", "--hex") == "y=0xc"
    assert "holds -8 to 7" in run(network, "a=8")[1]


def test_integer_ports_take_their_numbers_in_limbs(run):
    circuit = reluc.trace(lambda a, b: a - b[0] + b[1], a=reluc.signed(40), b=[4, 4])
    network = reluc.compile(circuit, 1, ports="integers")
    assert run(network, f"a={-(2**39)}", "b=15,2") == f"y={-(2**39) - 13}"
    assert "holds 0 to 15" in run(network, "a=0", "b=-1,0")[1]
    assert run(reluc.compile(EXAMPLES / "counter.blif", ports="integers"), vectors="enable count\n1 0\n1 1").endswith(
        "count=1 wraps=0"
    )


def test_a_fitted_network_takes_real_numbers_exactly(run):
    fitted = replace(scaled(Fraction(1, 3)), upper=None, meaning=Meaning(real_data=True))
    assert run(fitted, vectors="a\n0.3\n1e-1\n-2") == "y=0.1\ny=1/30\ny=0"


def parity(inputs, flipped=False, dont_care=False):
    """With `flipped`, it differs from parity where every input is 1."""
    builder = reluc.CircuitBuilder()
    bits = builder.input_bus("x", inputs)
    every = builder.and_(*bits)
    builder.output("y", builder.xor(*bits, every if flipped else 0), every if dont_care else 0)
    return builder.finish()


@pytest.mark.parametrize(
    ("inputs", "verdict"), [(8, "checked on all 256 inputs"), (60, "tested on 4,096 random vectors")]
)
def test_the_check_finds_one_wrong_vector_unless_it_is_free(inputs, verdict):
    network = parity_chain(inputs)
    assert check(parity(inputs, True, True), network) == verdict
    with pytest.raises(MismatchError, match=f'"y" .* at x={2**inputs - 1:#x}'):
        check(parity(inputs, True), network)
    with pytest.raises(MismatchError, match="proven range"):
        check(parity(inputs), replace(network, upper=0 * network.upper))


def test_an_output_must_be_a_bit_even_where_it_is_free():
    with pytest.raises(MismatchError, match="is 2"):
        check(parity(1, dont_care=True), scaled(2))


@pytest.mark.parametrize("scale", [1, 1.0, 0.5])
def test_activations_of_a_large_batch_are_those_of_each_vector(scale):
    model = reluc.compile(reluc.family("multiplier", 4), passes="words")
    vectors = np.tile(all_vectors(8), (8, 1)) * scale
    values = np.hstack(model.activations(vectors))
    assert values.max() > 1
    assert all(values[at].tolist() == np.hstack(model.activations(vectors[at])).tolist() for at in range(0, 256, 17))
    assert scale != 1 or (values == reference_values(model, vectors.astype(int))[:, : values.shape[1]]).all()


def test_probes_hold_the_nets_of_the_source():
    circuit = random_circuit(4)
    model = reluc.compile(circuit, 0)
    values = dict(
        zip(circuit.net_names, unpack(simulate(circuit, every_vector(6), circuit.net_literals), 64).T, strict=True)
    )
    layers = model.activations(all_vectors(6))
    assert len(model.net_names) > 5
    assert all((model.probe(name)(layers) == values[name]).all() for name in model.net_names)
    with pytest.raises(reluc.RelucError, match="--keep"):
        model.probe("absent")
