import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import onnx
import onnxruntime
import pytest
from helpers import EXAMPLES, all_vectors, reference_outputs
from hypothesis import given, strategies
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from safetensors import safe_open
from sample_networks import parity_chain, random_mlp, random_network, scaled, wide_network

import reluc
from reluc.api.model import Model
from reluc.backends.description import description, with_description
from reluc.backends.onnx_model import to_onnx
from reluc.ir.errors import RelucError
from reluc.ir.interface import Interface
from reluc.ir.network import Meaning, Network


def run_onnx(model, vectors):
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    dtype = onnx.helper.tensor_dtype_to_np_dtype(model.graph.input[0].type.tensor_type.elem_type)
    return session.run(["y"], {"x": vectors.astype(dtype)})[0]


@given(strategies.integers(0, 2**32), strategies.integers(0, 6), strategies.integers(0, 40))
def test_onnxruntime_gives_exact_results(seed, inputs, neurons):
    for dtype, limit in (("float32", 2**20), ("float64", 2**48)):
        network, vectors = random_network(seed, inputs, neurons, (1, 1, 300), limit), all_vectors(inputs)
        assert (run_onnx(to_onnx(network, dtype), vectors) == reference_outputs(network, vectors)).all()


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_wide_network_takes_space_in_proportion_to_its_wires(dtype):
    network = Model.of(wide_network(1500))
    model, vectors = to_onnx(network, dtype), np.random.default_rng(0).integers(0, 2, (70, network.input_count))
    assert "MatMul" in {node.op_type for node in model.graph.node}
    assert model.ByteSize() < 50 * network.stats.wires
    assert (run_onnx(model, vectors) == network(vectors)).all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_layered_network_is_gemm_and_relu_alone(dtype):
    network = random_mlp(0)
    model = to_onnx(network, dtype)
    assert [node.op_type for node in model.graph.node] == ["Gemm", "Relu", "Gemm", "Relu", "Gemm"]
    assert (run_onnx(model, all_vectors(5)) == reference_outputs(network, all_vectors(5))).all()


@pytest.mark.parametrize("suffix", ["onnx", "safetensors"])
@pytest.mark.parametrize(
    ("weight", "advice"),
    [(2**24 + 1, "25 bits.*float64 would be exact"), (2**53 + 1, "only a .json"), (Fraction(1, 3), "not proven")],
)
def test_a_type_that_could_round_is_refused_even_on_request(tmp_path, suffix, weight, advice):
    path = tmp_path / f"kept.{suffix}"
    path.write_text("old")
    with pytest.raises(RelucError, match=advice):
        Model.of(scaled(weight)).save(path, inexact=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_network_compiled_for_float64_is_written_in_it():
    network = replace(scaled(2**40 + 1), meaning=Meaning(precision_budget=53))
    assert run_onnx(to_onnx(network), np.ones((1, 1))).tolist() == [[2**40 + 1]]
    assert run_onnx(to_onnx(scaled(2**24)), np.ones((1, 1))).dtype == np.float32


def test_a_fitted_network_is_rounded_only_on_request():
    fitted = replace(scaled(Fraction(1, 3)), upper=None, meaning=Meaning(real_data=True))
    with pytest.raises(RelucError, match="--inexact"):
        to_onnx(fitted)
    assert run_onnx(to_onnx(fitted, "float64", inexact=True), np.ones((1, 1))).tolist() == [[1 / 3]]
    with pytest.raises(RelucError, match="too large"):
        to_onnx(replace(scaled(2**200), upper=None, meaning=fitted.meaning), inexact=True)


def test_safetensors_name_the_ports_and_repeat_their_bytes(tmp_path):
    paths = [tmp_path / name for name in ("a.safetensors", "b.SAFETENSORS")]
    for path in paths:
        Model.of(parity_chain(3)).save(path)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    with safe_open(paths[0], "numpy") as file:
        assert json.loads(file.metadata()["reluc"])["inputs"] == ["x[0]", "x[1]", "x[2]"]


def run_in_tf32(model, vectors):
    """As a GPU does: the operands of each matrix product are first rounded to 11 significant bits."""

    def rounded(operand):
        fraction, exponent = np.frexp(operand)
        return np.ldexp(np.rint(fraction * 2**11), exponent - 11).astype(operand.dtype)

    class Gemm(OpRun):
        def _run(self, a, b, c, transB=0, **_):
            return (rounded(a) @ rounded(b.T if transB else b) + c,)

    class MatMul(OpRun):
        def _run(self, a, b):
            return (rounded(a) @ rounded(b),)

    return ReferenceEvaluator(model, new_ops=[Gemm, MatMul]).run(["y"], {"x": vectors.astype(np.float32)})[0]


@given(strategies.integers(0, 2**32), strategies.integers(0, 40))
def test_onnx_is_exact_in_tf32(seed, neurons):
    network, vectors = random_network(seed, 5, neurons, (1, 1, 301, 4099), 2**20), all_vectors(5)
    assert (run_in_tf32(to_onnx(network), vectors) == reference_outputs(network, vectors)).all()


@pytest.mark.parametrize("layered", [False, True])
def test_the_multiplier_is_exact_in_tf32(layered):
    network = reluc.compile(EXAMPLES / "multiplier.v", layered=layered, prove=False)
    model, vectors = to_onnx(network), np.random.default_rng(0).integers(0, 2, (256, network.input_count))
    assert (run_in_tf32(model, vectors) == network(vectors)).all()
    assert (run_onnx(model, vectors) == network(vectors)).all()


def test_wide_operands_stay_in_gemm_only_on_request():
    network, one = scaled(2049), np.ones((1, 1))
    assert run_in_tf32(to_onnx(network), one).item() == 2049
    assert run_in_tf32(to_onnx(replace(network, meaning=Meaning(dense=True))), one).item() == 2048


@pytest.mark.parametrize(("weight", "bits"), [(1, 1), (2048, 11), (2049, 12), (Fraction(2047, 64), 11), (-(2**20), 1)])
def test_operand_bits_count_weights_and_values(weight, bits):
    stats = Model.of(scaled(weight)).stats
    assert (stats.operand_bits, "tf32" in stats.exact_in) == (bits, bits <= 11)


def test_a_description_restores_the_ports_and_ranges():
    network = reluc.compile(EXAMPLES / "counter.blif", 0)
    labels = Interface("", ("x",) * network.input_count, ("y",) * len(network.interface.outputs))
    bare, facts = Network(labels, network.rows, network.layers, None), description(network, "float32")
    whole = with_description(bare, facts)
    assert (whole.interface, whole.meaning) == (network.interface, network.meaning)
    assert np.array_equal(whole.upper, network.upper)
    trained = replace(bare, rows=replace(bare.rows, biases=bare.rows.biases + 1))
    assert with_description(trained, facts).notes == {"ranges": "by interval arithmetic"}
