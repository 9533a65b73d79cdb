import copy
import pickle

import pytest
from helpers import all_vectors, reference_outputs
from sample_networks import parity_chain, random_mlp, random_network, scaled, wide_network

from reluc.api.model import Model
from reluc.ir.errors import RelucError

torch = pytest.importorskip("torch")
ONE = torch.ones(1, 1)
both_layouts = pytest.mark.parametrize("sparse", [False, True])


@pytest.mark.parametrize("seed", range(10))
def test_modules_are_exact(seed):
    for network in (random_mlp(seed), random_network(seed, scales=(1, 2, 300), limit=2**20)):
        found = Model.of(network).to_torch()(torch.tensor(all_vectors(5)).float())
        assert found.tolist() == reference_outputs(network, all_vectors(5)).tolist()


def test_a_layered_network_is_a_plain_sequential_whose_state_is_the_safetensors_file(tmp_path):
    from safetensors.torch import load_file

    model, nn = Model.of(random_mlp(0)), torch.nn
    module = model.to_torch()
    assert [type(part) for part in module.modules()] == [nn.Sequential, *[nn.Linear, nn.ReLU] * 2, nn.Linear]
    model.save(tmp_path / "m.safetensors")
    torch.testing.assert_close(load_file(tmp_path / "m.safetensors"), dict(module.state_dict()), rtol=0, atol=0)


def test_the_sparse_module_grows_with_the_wires():
    model = Model.of(wide_network(1500))
    assert sum(tensor.numel() for tensor in model.to_torch().state_dict().values()) < 3 * model.stats.wires


def test_both_layouts_have_the_same_gradients():
    model, gradients = Model.of(random_mlp(3)), []
    for sparse in (False, True):
        x, module = torch.tensor(all_vectors(5)).float().requires_grad_(), model.to_torch(sparse=sparse)
        module(x).sum().backward()
        gradients.append(x.grad)
        assert all(parameter.grad is not None for parameter in module.parameters())
    assert gradients[0].any()
    assert torch.equal(*gradients)


def test_hooks_see_and_change_the_layers():
    model, x = Model.of(parity_chain(4)), torch.tensor(all_vectors(4)).float()
    module, seen = model.to_torch(), [x]
    for relu in module.relus:
        relu.register_forward_hook(lambda _, __, layer: seen.append(layer))
    y = module(x)
    assert [layer.tolist() for layer in seen] == [layer.tolist() for layer in model.activations(all_vectors(4))]
    assert torch.equal(model.probe("y")(seen), y[:, 0])
    module.relus[-1].register_forward_hook(lambda _, __, layer: 0 * layer)
    assert not module(x).any()


@both_layouts
@pytest.mark.parametrize(
    ("weight", "bad", "good"),
    [(257, "bfloat16", "float16"), (2049, "float16", "float32"), (2**24 + 1, "float32", "float64")],
)
def test_a_cast_is_exact_or_refused(sparse, weight, bad, good):
    bad, good = getattr(torch, bad), getattr(torch, good)
    module = Model.of(scaled(weight)).to_torch(torch.float64, sparse)
    assert module.to(good)(ONE.to(good)).item() == weight
    module = pickle.loads(pickle.dumps(copy.deepcopy(module)))
    with pytest.raises(RelucError, match="could give wrong bits"):
        module.to(bad)(ONE.to(bad))
    with pytest.raises(RelucError, match="earlier cast"):
        module.to(good)(ONE.to(good))
    with pytest.raises(RelucError, match="would be exact"):
        Model.of(scaled(weight)).to_torch(bad, sparse)


def test_autocast_is_exact_or_refused():
    with torch.autocast("cpu", torch.bfloat16):
        assert Model.of(scaled(255)).to_torch()(ONE).item() == 255
        assert Model.of(scaled(257)).to_torch(sparse=True)(ONE).item() == 257
        assert Model.of(scaled(257)).to_torch(guard=False)(ONE).item() == 256
        with pytest.raises(RelucError, match="autocast to bfloat16"):
            Model.of(scaled(257)).to_torch()[:1](ONE)


@pytest.mark.parametrize(("setting", "exact", "inexact"), [("high", 2047, 2049), ("medium", 255, 257)])
def test_lowered_matmul_precision_is_exact_or_refused(setting, exact, inexact):
    torch.set_float32_matmul_precision(setting)
    try:
        assert Model.of(scaled(exact)).to_torch()(ONE).item() == exact
        assert Model.of(scaled(inexact)).to_torch(sparse=True)(ONE).item() == inexact
        with pytest.raises(RelucError, match="matmul precision"):
            Model.of(scaled(inexact)).to_torch()(ONE)
    finally:
        torch.set_float32_matmul_precision("highest")


def compiled(module):
    torch.compiler.reset()
    return torch.compile(module, backend="eager")


def exported(module):
    return torch.export.export(module, (ONE,)).module()


@both_layouts
@pytest.mark.parametrize("trace", [compiled, exported])
def test_tracing_keeps_the_guard(sparse, trace):
    model = Model.of(scaled(2049))
    with pytest.raises(RelucError, match="earlier cast"):
        trace(model.to_torch(sparse=sparse).half().float())(ONE)
    traced = trace(model.to_torch(sparse=sparse))
    assert traced(ONE).item() == 2049
    with pytest.raises((RelucError, RuntimeError), match="cast"):
        traced.half().float()(ONE)


@pytest.mark.parametrize("trace", [compiled, exported])
def test_a_traced_module_refuses_autocast(trace):
    traced = trace(Model.of(scaled(257)).to_torch())
    assert traced(ONE).item() == 257
    with torch.autocast("cpu", torch.bfloat16), pytest.raises((RelucError, RuntimeError)):
        traced(ONE)
