"""The ONNX back end.

A layered network is a chain of dense Gemm and Relu. Any other takes space in proportion to its wires: its tensors are
transposed to [values, batch], so that Gather copies whole rows, and each stage is a Gemm on the values that it uses
or, where that matrix would be mostly zeros, a Gather of each row's terms and a batched MatMul.

On NVIDIA GPUs, runtimes round the float32 operands of Gemm and MatMul to TF32's 11 bits. So a row with a wider operand
is a Mul and a ReduceSum instead, which takes a layered network to the second form too.
"""

import json
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import helper, numpy_helper

from reluc.backends.description import description
from reluc.backends.floats import MAX_BYTES, as_floats, dense, dense_layers, float_type, stats_of
from reluc.backends.tensors import stage_rows, tensor_values
from reluc.ir.arrays import Array
from reluc.ir.circuit import gather_spans, starts_of
from reluc.ir.errors import LimitError
from reluc.ir.measures import row_operand_bits
from reluc.ir.network import Network
from reluc.ir.number_types import FLOAT_TYPES

# The onnx library's own defaults are newer than onnxruntime and the verifiers accept.
_IR_VERSION = 7
_OPSET = 14
_ENTRIES_PER_WIRE = 8  # the most that a dense matrix may have, beyond a few free ones
_FREE_ENTRIES = 256
_WIDE = 64  # from a tensor this wide, a stage picks what it needs before concatenating


def write(network: Network, file: BinaryIO, dtype: str | None = None, inexact: bool = False) -> None:
    file.write(to_onnx(network, dtype, inexact).SerializeToString(deterministic=True))


def to_onnx(network: Network, dtype: str | None = None, inexact: bool = False) -> onnx.ModelProto:
    dtype = float_type(network, dtype, inexact)
    model = onnx.ModelProto(ir_version=_IR_VERSION, producer_name="reluc")
    model.opset_import.add(domain="", version=_OPSET)
    helper.set_model_props(model, {key: json.dumps(value) for key, value in description(network, dtype).items()})
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    model.graph.name = network.interface.name or "network"
    model.graph.input.append(helper.make_tensor_value_info("x", element, ["batch", network.input_count]))
    model.graph.output.append(helper.make_tensor_value_info("y", element, ["batch", len(network.interface.outputs)]))
    wide = _wide_rows(network, dtype)
    if network.is_layered and (network.meaning.dense or not wide.any()):
        _add_chain(_Graph(model.graph), network, dtype)
    else:
        _add_sparse(_Graph(model.graph), network, dtype, wide)
    return model


def _wide_rows(network: Network, dtype: str) -> Array:
    """Which rows are exact in this type, but might not be in a matrix product on a GPU."""
    exact_in = stats_of(network).exact_in
    if dtype != "float32" or "float32" not in exact_in or "tf32" in exact_in:
        return np.zeros(len(network.rows), bool)
    return row_operand_bits(network) > FLOAT_TYPES["tf32"].significand_bits


class _Graph:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        self._bytes = 0

    def node(self, op_type: str, *inputs: str | Array, output: str = "", **attributes: Any) -> str:
        """Add a node, where an array among the inputs becomes an initializer, and return its output."""
        output = output or f"t{len(self._graph.node)}"
        names = [name if isinstance(name, str) else self._constant(name) for name in inputs]
        self._graph.node.append(helper.make_node(op_type, names, [output], **attributes))
        return output

    def joined(self, tensors: list[str]) -> str:
        return tensors[0] if len(tensors) == 1 else self.node("Concat", *tensors, axis=0)

    def _constant(self, array: Array) -> str:
        self._bytes += array.nbytes + 128
        if self._bytes > MAX_BYTES:
            raise LimitError("the model passes 2 GB, which is the limit of an ONNX file")
        name = f"c{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name


def _add_chain(graph: _Graph, network: Network, dtype: str) -> None:
    tensor = "x"
    for layer, (matrix, biases) in enumerate(dense_layers(network, dtype), 1):
        result = "y" if layer == len(network.layers) else f"z{layer}"
        # Verifiers' own parsers expect these attributes to be spelt out.
        graph.node("Gemm", tensor, matrix, biases, output=result, alpha=1.0, beta=1.0, transB=1)
        if result != "y":
            tensor = graph.node("Relu", result, output=f"h{layer}")


def _add_sparse(graph: _Graph, network: Network, dtype: str, wide: Array) -> None:
    rows, bounds = network.rows, tensor_values(network)
    weights, biases, lengths = as_floats(rows.weights, dtype), as_floats(rows.biases, dtype), rows.lengths
    tensors = [graph.node("Transpose", "x", output="h0", perm=[1, 0])]
    for first, last in pairwise(stage_rows(network).tolist()):
        terms = slice(rows.starts[first], rows.starts[last])
        used, columns = np.unique(rows.sources[terms], return_inverse=True)
        if not len(used):  # constants, which take their batch from some value with the weight 0
            used = np.zeros(min(1, bounds[len(tensors)]), np.int64)
        source, places, width = _sources(graph, tensors, bounds, used)
        affordable = _ENTRIES_PER_WIRE * (len(columns) + last - first) + _FREE_ENTRIES
        if (last - first) * len(used) <= affordable and not wide[first:last].any():
            if (last - first) * width > affordable:
                source, places, width = graph.node("Gather", source, places), np.arange(len(used)), len(used)
            matrix = dense(lengths[first:last], places[columns], weights[terms], width)
            sums = graph.node("Gemm", matrix, source, biases[first:last, None])
        else:
            products = _products(graph, source, lengths[first:last], places[columns], weights[terms], wide[first:last])
            sums = graph.node("Add", products, biases[first:last, None])
        if len(tensors) < len(network.layers):
            tensors.append(graph.node("Relu", sums, output=f"h{len(tensors)}"))
    graph.node("Transpose", sums, output="y", perm=[1, 0])


def _sources(graph: _Graph, tensors: list[str], bounds: Array, used: Array) -> tuple[str, Array, int]:
    """One tensor that holds these values, their places in it, and its width."""
    read, firsts = np.unique(np.searchsorted(bounds, used, side="right") - 1, return_index=True)
    pieces, width = [], 0
    places = np.empty(len(used), np.int32)
    for tensor, (first, last) in zip(read.tolist(), pairwise([*firsts.tolist(), len(used)]), strict=True):
        piece, within, size = tensors[tensor], used[first:last] - bounds[tensor], bounds[tensor + 1] - bounds[tensor]
        if len(read) > 1 and size > max(_WIDE, 4 * len(within)):
            piece, within, size = (
                graph.node("Gather", piece, within.astype(np.int32)),
                np.arange(len(within)),
                len(within),
            )
        places[first:last] = width + within
        pieces.append(piece)
        width += size
    return graph.joined(pieces or tensors[:1]), places, width


def _products(graph: _Graph, source: str, lengths: Array, columns: Array, weights: Array, wide: Array) -> str:
    """The rows' sums. Rows are padded with zero weights, in groups of like length if one group would waste too much."""
    groups = np.frexp(np.maximum(lengths, 2) - 1)[1]
    if len(lengths) * lengths.max() <= 2 * (len(columns) + len(lengths)):
        groups[:] = 0
    groups = 2 * groups + wide
    starts, sums = starts_of(lengths), []
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        _, terms = gather_spans(starts, members)
        filled = np.arange(max(1, lengths[members].max())) < lengths[members, None]
        indices, factors = np.zeros(filled.shape, np.int32), np.zeros(filled.shape, weights.dtype)
        indices[filled], factors[filled] = columns[terms], weights[terms]
        values = graph.node("Gather", source, indices)
        if wide[members[0]]:
            sums.append(graph.node("ReduceSum", graph.node("Mul", values, factors[..., None]), np.array([1])))
        else:
            sums.append(graph.node("MatMul", factors[:, None], values))
    joined = graph.node("Flatten", graph.joined(sums), axis=1)
    places = np.argsort(np.argsort(groups, kind="stable")).astype(np.int32)
    return joined if len(sums) == 1 else graph.node("Gather", joined, places)
