"""Networks read from ONNX, safetensors and PyTorch."""

import warnings
from dataclasses import replace
from fractions import Fraction

import numpy as np
import onnx
import onnxruntime
import pytest
from click.testing import CliRunner
from helpers import EXAMPLES, all_vectors, random_circuit
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file
from sample_networks import wide_network

import reluc
from reluc.cli import cli
from reluc.ir.network import Domain

RANDOM = np.random.default_rng(0)


def terms(network):
    return [(network.rows.terms(row), bias) for row, bias in enumerate(network.rows.biases.tolist())]


def quarters(*shape):
    """Weights on which float32 arithmetic is exact, so that another runtime is an exact oracle."""
    return (RANDOM.integers(-8, 9, shape) / 4).astype(np.float32)


def onnx_file(path, nodes, input_shape, output_shape, opset=14, **stored):
    """Each node is (operator, inputs, output[, attributes])."""
    graph = helper.make_graph(
        [helper.make_node(op, reads.split(), [result], **dict(*more)) for op, reads, result, *more in nodes],
        "model",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, input_shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, output_shape)],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in stored.items()],
    )
    onnx.save(helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", opset)]), path)
    return path


@pytest.mark.parametrize("suffix", ["onnx", "safetensors"])
@pytest.mark.parametrize(
    "options", [{"level": 0}, {}, {"layered": True}, {"passes": "gadgets,layer,disguise", "seed": 1}], ids=str
)
def test_what_reluc_writes_reads_back_whole(tmp_path, suffix, options):
    written = reluc.compile(EXAMPLES / "adder.v", **options)
    written.save(tmp_path / f"n.{suffix}")
    read = reluc.load(tmp_path / f"n.{suffix}")
    assert terms(read) == terms(written)
    assert (read.interface, read.stats, read.domain) == (written.interface, written.stats, Domain.BITS)
    assert read.upper.tolist() == written.upper.tolist()


@pytest.mark.parametrize("suffix", ["onnx", "safetensors"])
def test_a_wide_sparse_network_reads_back(tmp_path, suffix):
    written = reluc.Model.of(wide_network(200))
    written.save(tmp_path / f"n.{suffix}")
    assert terms(reluc.load(tmp_path / f"n.{suffix}")) == terms(written)


def test_edited_weights_lose_the_stated_ranges(tmp_path):
    reluc.compile(random_circuit(1), layered=True).save(tmp_path / "n.onnx")
    model = onnx.load(tmp_path / "n.onnx")
    biases = model.graph.initializer[1]
    biases.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(biases) + 100, biases.name))
    onnx.save(model, tmp_path / "n.onnx")
    read = reluc.load(tmp_path / "n.onnx")
    assert (np.hstack(read.activations(all_vectors(6))[1:]) <= read.upper).all()


GRAPHS = {
    "subtracted mean, as in ACAS Xu": (
        [("Sub", "x m", "a"), ("Flatten", "a", "b"), ("MatMul", "b w", "c"), ("Add", "c d", "e"), ("Relu", "e", "y")],
        [1, 1, 1, 4], [1, 3], {"m": quarters(1, 1, 1, 4), "w": quarters(4, 3), "d": quarters(3)},
    ),
    "scaled Gemm and a skip": (
        [("Gemm", "x w d", "a", {"alpha": 0.5, "beta": 2.0}), ("Relu", "a", "h"), ("Add", "h x", "s"),
         ("Gemm", "s v", "y", {"transB": 1})],
        ["n", 4], ["n", 2], {"w": quarters(4, 4), "d": quarters(4), "v": quarters(2, 4)},
    ),
    "a column": (
        [("MatMul", "w x", "a"), ("Relu", "a", "h"), ("Div", "h c", "q"), ("Neg", "q", "y")],
        [4, 1], [3, 1], {"w": quarters(3, 4), "c": np.float32(8)},
    ),
    "a computed reshape": (
        [("Shape", "x", "s"), ("Gather", "s z", "n"), ("Concat", "n r", "t", {"axis": 0}), ("Reshape", "x t", "f"),
         ("Slice", "f z e o", "p"), ("Mul", "p w", "m"), ("Relu", "m", "h"), ("ReduceSum", "h o", "y")],
        ["n", 2, 2], ["n", 1], {"z": [0], "r": [-1], "e": [3], "o": [1], "w": quarters(3)},
    ),
    "a fixed batch": (
        [("Reshape", "x t", "f"), ("MatMul", "f w", "a"), ("Relu", "a", "y")],
        [3, 2, 2], [3, 5], {"t": [3, 4], "w": quarters(4, 5)},
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", GRAPHS)
def test_graphs_agree_with_onnxruntime(tmp_path, name):
    nodes, input_shape, output_shape, stored = GRAPHS[name]
    path = onnx_file(tmp_path / "m.onnx", nodes, input_shape, output_shape, **stored)
    network, session = reluc.load(path), onnxruntime.InferenceSession(path)
    for _ in range(5):
        x = quarters(*(2 if size == "n" else size for size in input_shape))
        assert network(x.reshape(-1, 4)).ravel().tolist() == session.run(None, {"x": x})[0].ravel().tolist()


def trained(path):
    stored = {name: RANDOM.normal(size=shape).astype(np.float32) for name, shape in {"w": (4, 6), "v": (6, 2)}.items()}
    nodes = [("MatMul", "x w", "a"), ("Relu", "a", "h"), ("MatMul", "h v", "y")]
    return onnx_file(path, nodes, [1, 4], [1, 2], **stored), stored


def test_floats_are_exact_and_survive_conversion(tmp_path):
    path, stored = trained(tmp_path / "m.onnx")
    network = reluc.load(path)
    assert network.domain == Domain.REAL
    assert network.rows.terms(1)[2] == Fraction(float(stored["w"][2, 1]))
    for before, after in [("m.onnx", "m.json"), ("m.json", "m.safetensors"), ("m.safetensors", "back.onnx")]:
        result = CliRunner().invoke(cli, ["compile", str(tmp_path / before), "-o", str(tmp_path / after)])
        assert result.exit_code == 0, result.output
        assert terms(reluc.load(tmp_path / after)) == terms(network)


@pytest.mark.parametrize(
    "command",
    ["stats {}", "run {} x[0]=1/3 x[1]=0 x[2]=-2 x[3]=1", "draw {} -o {}.svg", "compare {} -j0", "compile {}"],
)
def test_commands_take_another_tools_model(tmp_path, command):
    path, _ = trained(tmp_path / "m.ONNX")
    result = CliRunner().invoke(cli, command.replace("{}", str(path)).split())
    assert result.exit_code == 0, result.output


def test_external_data_is_read_from_the_models_folder_only(tmp_path):
    path, _ = trained(tmp_path / "m.onnx")
    expected, model = terms(reluc.load(path)), onnx.load(path)
    onnx.save(model, path, save_as_external_data=True, location="m.data", size_threshold=0)
    assert terms(reluc.load(path)) == expected
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../m.data"
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "m.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(reluc.RelucError, match="external data"):
        reluc.load(tmp_path / "inner" / "m.onnx")


@pytest.mark.parametrize(
    ("nodes", "stored", "message"),
    [
        ([("Sigmoid", "x", "a"), ("Softmax", "a", "y")], {}, '"Sigmoid", "Softmax"'),
        ([("Relu", "x", "y", {"domain": "mine"})], {}, '"mine.Relu"'),
        ([("Mul", "x x", "y")], {}, r"node 0 \(Mul\).*not linear"),
        ([("MatMul", "x w", "y")], {"w": quarters(1, 4)}, "cannot multiply"),
        ([("Add", "x w", "y")], {"w": np.float32("nan")}, "NaN"),
        ([("Add", "x w", "y")], {"w": quarters(2, 4)}, "the output has the shape"),
        ([("Add", "x q", "y")], {}, "no earlier node"),
        ([("Add", "x w", "y", {"axis": 0})], {"w": quarters(4)}, "do not fit"),
    ],
)
def test_other_graphs_are_refused_with_the_cause(tmp_path, nodes, stored, message):
    with pytest.raises(reluc.RelucError, match=rf"m\.onnx: .*{message}"):
        reluc.load(onnx_file(tmp_path / "m.onnx", nodes, [1, 4], [1, 4], **stored))


@pytest.mark.parametrize("suffix", ["onnx", "safetensors"])
def test_damaged_files_give_no_traceback(tmp_path, suffix):
    path = tmp_path / f"n.{suffix}"
    reluc.compile(random_circuit(2, gates=8), level=0).save(path)
    data, random, refused = path.read_bytes(), np.random.default_rng(1), 0
    for trial in range(300):
        damaged = bytearray(data[: random.integers(1, len(data))] if trial % 10 == 0 else data)
        damaged[random.integers(len(damaged))] ^= 1 << random.integers(8)
        path.write_bytes(damaged)
        try:
            reluc.load(path)
        except reluc.RelucError:
            refused += 1
    assert refused > 100


def test_a_pickle_is_never_opened(tmp_path):
    with pytest.raises(reluc.RelucError, match="pickle"):
        reluc.compile(tmp_path / "model.pt")


def test_a_state_dict_is_chained_by_numbers_and_shapes(tmp_path):
    shapes = {"input": (5, 3), **{f"hidden.{k}": (5, 5) for k in (9, 10)}, "head": (2, 5)}
    weights = {name: quarters(*shape) for name, shape in shapes.items()}
    save_file({f"{name}.weight": weight for name, weight in weights.items()}, tmp_path / "m.safetensors")
    x = values = quarters(8, 3)
    for name, weight in weights.items():
        values = values @ weight.T if name == "head" else np.maximum(values @ weight.T, 0)
    assert reluc.load(tmp_path / "m.safetensors")(x).tolist() == values.tolist()


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"a.weight": (3, 3), "b.weight": (3, 3)}, "several chains"),
        ({"0.weight": (3, 2), "2.weight": (3, 2)}, "no chain"),
        ({"0.weight": (3, 3), "1.weight": (3, 3)}, "whether a ReLU follows"),
        ({"0.weight": (3, 3), "norm.weight": (3,)}, '"norm.weight"'),
    ],
)
def test_an_ambiguous_state_dict_is_refused(tmp_path, shapes, message):
    save_file({name: quarters(*shape) for name, shape in shapes.items()}, tmp_path / "m.safetensors")
    with pytest.raises(reluc.RelucError, match=message):
        reluc.load(tmp_path / "m.safetensors")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("layered", [False, True])
def test_our_modules_read_back(torch, layered):
    written = reluc.compile(EXAMPLES / "adder.v", layered=layered)
    read = reluc.load(written.to_torch())
    assert (terms(read), read.interface, read.stats) == (terms(written), written.interface, written.stats)


def test_a_module_is_read_as_it_runs_and_as_it_exports(torch, tmp_path):
    nn = torch.nn

    class Residual(nn.Module):
        def __init__(self):
            super().__init__()
            self.last = nn.Linear(8, 2, bias=False)
            self.first = nn.Sequential(nn.Flatten(), nn.Linear(4, 4), nn.ReLU(inplace=True), nn.Dropout())

        def forward(self, x):
            x = x.view(x.size(0), -1)
            hidden = self.first(x)
            hidden += x / 2
            return self.last(torch.cat([torch.relu(1 - hidden), x], dim=1))

    module, x = Residual().eval(), torch.from_numpy(quarters(6, 4))
    for weight in module.parameters():
        weight.data = torch.from_numpy(quarters(*weight.shape))
    module.last.register_forward_hook(lambda _, __, y: 3 * y)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, (x,), tmp_path / "m.onnx", dynamo=False)
    for source in (module, tmp_path / "m.onnx"):
        assert reluc.compile(source)(x.numpy()).tolist() == module(x).tolist()


def test_other_modules_are_refused_by_name(torch):
    nn = torch.nn
    for layer, message in [(nn.Sigmoid(), '"sigmoid"'), (nn.LeakyReLU(), '"leaky_relu"'), (nn.Dropout(), r"eval\(\)")]:
        with pytest.raises(reluc.RelucError, match=message):
            reluc.load(nn.Sequential(nn.Linear(3, 3), layer))
    with pytest.raises(reluc.RelucError, match="Conv2d"):
        reluc.load(nn.Conv2d(1, 1, 2))


def test_a_json_file_is_told_by_its_content(tmp_path):
    from reluc.backends.importers import is_network_file

    network = reluc.compile(EXAMPLES / "full_adder.bench", level=0)
    replace(network, interface=replace(network.interface, name="modules")).save(tmp_path / "a.json")
    (tmp_path / "b.json").write_text('{"creator": "Yosys", "modules": {"format": {}}}')
    assert is_network_file(tmp_path / "a.json")
    assert not is_network_file(tmp_path / "b.json")


@pytest.mark.parametrize("source", [3, None, b"a.v", [1], {"a": 1}, np.zeros(2)], ids=repr)
def test_a_source_of_the_wrong_type_is_refused(source):
    for call in (reluc.compile, reluc.compare, reluc.load):
        with pytest.raises(reluc.RelucError):
            call(source)
