"""Safetensors files: the two layouts that reluc writes, of which one is any state dict of Linear layers."""

import json
import re
from collections import defaultdict
from itertools import pairwise, permutations
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors import SafetensorError, deserialize, safe_open

from reluc.backends.files import PathLike, read_bytes
from reluc.backends.importers import tracing
from reluc.backends.importers.meanings import described, foreign
from reluc.backends.importers.tracing import Tensor, Tracer
from reluc.backends.network_file.fields import field
from reluc.backends.network_file.graph import Matrix, joined_rows
from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError
from reluc.ir.interface import Interface
from reluc.ir.network import Network

_FLOATS = {"BF16": ml_dtypes.bfloat16, "F16": np.float16, "F32": np.float32, "F64": np.float64}
_TYPES = _FLOATS | {"I8": np.int8, "U8": np.uint8, "I16": np.int16, "I32": np.int32, "I64": np.int64}
_SPARSE_KEYS = {"stages", "row", "source", "weight", "bias"}
_MOST_GROUPS = 7  # of differently named layers, whose every order is tried


def read(path: PathLike) -> Network:
    try:
        entries = deserialize(read_bytes(path))
        with safe_open(path, "numpy") as file:
            description = json.loads((file.metadata() or {}).get("reluc", "null"))
    except (SafetensorError, ValueError, RecursionError) as error:
        raise RelucError(f"not a safetensors file, or a damaged one: {error}") from None
    tensors = {}
    for name, entry in sorted(entries):
        if entry["dtype"] not in _TYPES:
            raise RelucError(f'the tensor "{name:.60}" has the type {entry["dtype"]}; reluc reads {", ".join(_TYPES)}')
        tensors[name] = np.frombuffer(entry["data"], _TYPES[entry["dtype"]]).reshape(entry["shape"])
    floats = [array.dtype for array in tensors.values() if array.dtype.kind not in "iu"]
    float_type = max(floats, key=lambda dtype: dtype.itemsize, default=np.dtype(np.float32)).name
    if description is None:
        assumed = "a state dict names no activations, so a ReLU is assumed between each two layers"
        return foreign(_chain(tensors, Path(path).stem), float_type, {"file": assumed})
    if tensors.keys() == _SPARSE_KEYS:
        network = _sparse(tensors, len(field(description, "inputs", list, "the metadata")))
    else:
        network = _chain(tensors, Path(path).stem)
    return described(network, description, float_type)


def _chain(tensors: dict[str, Array], name: str) -> Network:
    weights = {key.removesuffix("weight"): array for key, array in tensors.items() if key.split(".")[-1] == "weight"}
    for key, array in tensors.items():
        matrix = weights.get(key.removesuffix("bias") if key.endswith("bias") else key.removesuffix("weight"))
        if matrix is None or matrix.ndim != 2 or (array is not matrix and array.shape != matrix.shape[:1]):
            raise RelucError(f'"{key:.60}", of shape {list(array.shape)}, is not the weight or bias of a Linear layer')
    order = _in_order({layer: weight.shape for layer, weight in weights.items()})
    tracer = Tracer([weights[order[0]].shape[1]])
    values: Tensor = tracer.input
    for position, layer in enumerate(order):
        values = tracing.linear(
            tracer.relu(values) if position else values, weights[layer], tensors.get(f"{layer}bias")
        )
    return tracer.finish(values, name)


def _in_order(shapes: dict[str, tuple[int, ...]]) -> list[str]:
    """The file keeps no order. Layers whose names differ only in numbers follow those, and shapes tell the rest."""
    groups: dict[str, list[str]] = defaultdict(list)
    for layer in sorted(shapes, key=lambda layer: [number.zfill(20) for number in re.findall(r"\d+", layer)]):
        groups[re.sub(r"\d+", "0", layer)].append(layer)
    # In a Sequential, each activation takes a number too.
    for before, after in pairwise(groups.get("0.", ())):
        if int(after[-10:-1]) == int(before[-10:-1]) + 1:
            raise RelucError(f'it does not say whether a ReLU follows "{before}weight"; export the module as ONNX')
    orders = [
        order
        for parts in (permutations(groups.values()) if 0 < len(groups) <= _MOST_GROUPS else ())
        if (order := [layer for part in parts for layer in part])
        and all(shapes[before][0] == shapes[after][1] for before, after in pairwise(order))
    ]
    if len(orders) != 1:
        raise RelucError(
            f"its {len(shapes)} Linear layers form {'several chains' if orders else 'no chain'} by their names and "
            "shapes; export the module as ONNX, which keeps the graph"
        )
    return orders[0]


def _sparse(tensors: dict[str, Array], inputs: int) -> Network:
    stages, owners, sources, weights, biases = (tensors[key] for key in ("stages", "row", "source", "weight", "bias"))
    damaged = RelucError("its sparse tensors do not fit together")
    if stages.ndim != 2 or stages.shape[1] != 2 or len(stages) < 2 or biases.ndim != 1 or weights.ndim != 1:
        raise damaged
    if any(array.dtype.kind != "i" for array in (stages, owners, sources)):
        raise damaged
    bounds = stages[:, 0].astype(np.int64)
    if bounds[0] or bounds[-1] != len(biases) or (np.diff(bounds) < 0).any():
        raise damaged
    if (
        not owners.shape == sources.shape == weights.shape
        or (np.diff(owners, prepend=0, append=len(biases) - 1) < 0).any()
    ):
        raise damaged
    readable = inputs + np.repeat(bounds[:-1], np.diff(bounds))
    if (sources < 0).any() or (sources >= readable[owners]).any():
        raise damaged
    matrix = Matrix(
        np.bincount(owners, minlength=len(biases)),
        sources,
        *(tracing.narrowed(tracing.exact(part)) for part in (weights, biases)),
    )
    ports = Interface("network", ("",) * inputs, ("",) * int(bounds[-1] - bounds[-2]))
    return Network(ports, joined_rows([matrix], sources.astype(np.int64)), bounds[:-1], None)
