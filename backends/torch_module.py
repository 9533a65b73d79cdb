"""The PyTorch back end. A module refuses to run in a number type that could give a wrong bit."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from reluc.backends.description import description
from reluc.backends.floats import FILE_TYPES, as_floats, dense_layers, float_type, stats_of
from reluc.backends.tensors import Concatenations, stage_rows
from reluc.ir.errors import RelucError
from reluc.ir.network import Network

# For each type, a number that it rounds and that the other of the two 16-bit types holds.
_CANARIES = {"bfloat16": 257.0, "float16": 2.0**-30, "float32": 2.0**24 + 1}


class SparseLinear(nn.Module):
    """Result `rows[k]` gains `weight[k]` times input `columns[k]`. With no matrix product, TF32 cannot touch it."""

    rows: Tensor
    columns: Tensor

    def __init__(self, rows: Tensor, columns: Tensor, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(weight), nn.Parameter(bias)
        self.register_buffer("rows", rows)
        self.register_buffer("columns", columns)

    def forward(self, x: Tensor) -> Tensor:
        terms = x.index_select(-1, self.columns).to(self.weight.dtype) * self.weight
        return self.bias.expand(*x.shape[:-1], -1).index_add(-1, self.rows, terms)

    def extra_repr(self) -> str:
        return f"results={len(self.bias)}, weights={len(self.weight)}"


class SparseNetwork(nn.Module):
    """`linears[k]` reads the concatenation of the layers `reads[k]`, where layer 0 is the input, and `relus[k]` makes
    layer k + 1 of it. The last of the linears is the readout."""

    def __init__(self, inputs: int, linears: Sequence[SparseLinear], reads: list[list[int]]) -> None:
        super().__init__()
        self.inputs, self.reads = inputs, reads
        self.linears = nn.ModuleList(linears)
        self.relus = nn.ModuleList(nn.ReLU() for _ in linears[1:])

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[-1:] != (self.inputs,):
            raise RelucError(f"the network takes a tensor [batch, {self.inputs}], not {list(x.shape)}")
        layers = [x]
        for linear, activation, reads in zip(self.linears, [*self.relus, None], self.reads, strict=True):
            sums = linear(torch.cat([layers[layer] for layer in reads], -1))
            layers.append(sums if activation is None else activation(sums))
        return layers[-1]


class _Guard:
    """A hook before a linear module. Its buffer `canary` is cast with the weights, and shows a cast there and back."""

    def __init__(self, exact_in: Sequence[str]) -> None:
        self.exact_in = exact_in
        self.canary = [number for name, number in _CANARIES.items() if name not in exact_in]

    def attach(self, module: Any) -> None:
        module.register_buffer("canary", torch.tensor(self.canary, dtype=torch.float64), persistent=False)
        module.register_forward_pre_hook(self)
        # Every cast goes through `_apply`. It leaves its verdict in a plain attribute, which torch.compile and
        # torch.export can read while they trace, and which costs a GPU no wait.
        module.was_rounded = False
        module._apply = partial(self._cast, module)

    def _cast(self, module: Any, *arguments: Any, **keywords: Any) -> Any:
        type(module)._apply(module, *arguments, **keywords)
        if not module.canary.is_meta:
            module.was_rounded = module.canary.tolist() != self.canary
        return module

    def __call__(self, module: Any, _: Any) -> None:
        name, cause = _arithmetic(module)
        if name not in self.exact_in:
            raise RelucError(
                f"{cause} {name} could give wrong bits; the network is exact in {', '.join(self.exact_in)}"
            )
        if module.was_rounded:
            raise RelucError("an earlier cast may have rounded the weights; call to_torch() again")
        if torch.compiler.is_exporting():
            self._assert_in_graph(module)

    def _assert_in_graph(self, module: Any) -> None:
        """An exported program has no hooks, and can be cast or run under autocast in its turn."""
        canary = module.canary[:, None]
        if isinstance(module, nn.Linear):
            canary = nn.functional.linear(canary, torch.ones_like(canary[:1]))
        for position, number in enumerate(self.canary):
            cause = f"a cast could give wrong bits; the network is exact in {', '.join(self.exact_in)}"
            torch._assert_async(canary[position, 0].double() == number, cause)


def _arithmetic(module: Any) -> tuple[str, str]:
    """The type that a linear module would now compute in, and why."""
    name, device = str(module.weight.dtype).removeprefix("torch."), module.weight.device.type
    if isinstance(module, nn.Linear) and name != "float64":
        if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device):
            return str(torch.get_autocast_dtype(device)).removeprefix("torch."), "autocast to"
        if name == "float32" and (reduced := _reduced_products(device)):
            return reduced, "PyTorch's float32 matmul precision is lowered, and"
    return name, "the cast to"


@torch.compiler.assume_constant_result
def _reduced_products(device: str) -> str | None:
    backend: Any = torch.backends.cuda if device == "cuda" else torch.backends.mkldnn
    return {"tf32": "tf32", "bf16": "bfloat16"}.get(backend.matmul.fp32_precision)


def to_torch(
    network: Network, dtype: Any = None, sparse: bool = False, guard: bool = True, inexact: bool = False
) -> nn.Module:
    name = float_type(network, dtype, inexact, ("bfloat16", *FILE_TYPES))
    carrier = name if name in FILE_TYPES else "float32"  # NumPy has no bfloat16
    module: Any = _chain(network, carrier) if network.is_layered and not sparse else _sparse(network, carrier)
    exact_in = stats_of(network).exact_in
    if guard and name in exact_in:
        for linear in module.modules():
            if isinstance(linear, nn.Linear | SparseLinear):
                _Guard(exact_in).attach(linear)
    module.reluc = description(network, name)
    return module.to(getattr(torch, name))


def _chain(network: Network, dtype: str) -> nn.Module:
    modules: list[nn.Module] = []
    for matrix, biases in dense_layers(network, dtype):
        linear = nn.Linear(matrix.shape[1], len(matrix), device="meta")  # which leaves the caller's random state alone
        linear.weight, linear.bias = nn.Parameter(torch.from_numpy(matrix)), nn.Parameter(torch.tensor(biases))
        modules += [linear, nn.ReLU()]
    return nn.Sequential(*modules[:-1])


def _sparse(network: Network, dtype: str) -> nn.Module:
    rows, reads = network.rows, Concatenations(network)
    weights, biases, lengths = as_floats(rows.weights, dtype), as_floats(rows.biases, dtype), rows.lengths
    linears = []
    for first, last in pairwise(stage_rows(network).tolist()):
        terms = slice(rows.starts[first], rows.starts[last])
        owners = np.repeat(np.arange(last - first), lengths[first:last])
        linears.append(
            SparseLinear(*map(torch.tensor, (owners, reads.columns[terms], weights[terms], biases[first:last])))
        )
    return SparseNetwork(
        network.input_count, linears, [part.tolist() for part in np.split(reads.tensors, reads.starts[1:-1])]
    )
