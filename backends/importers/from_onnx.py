"""ONNX graphs of affine operators and Relu."""

import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from reluc.backends.files import PathLike, read_bytes
from reluc.backends.importers import tracing
from reluc.backends.importers.meanings import described, foreign
from reluc.backends.importers.tracing import Forms, Tensor, Tracer, constant, rearranged
from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError
from reluc.ir.network import Network

_FLOATS = {
    TensorProto.BFLOAT16: "bfloat16",
    TensorProto.FLOAT16: "float16",
    TensorProto.FLOAT: "float32",
    TensorProto.DOUBLE: "float64",
}
_SHOWN_OPERATORS = 8


def read(path: PathLike) -> Network:
    try:
        model = onnx.load_model_from_string(read_bytes(path))
    except DecodeError:
        raise RelucError("not an ONNX model: the file is damaged, cut short or of another kind") from None
    graph = model.graph
    _refuse_unknown_operators(graph)
    stored = {tensor.name for tensor in graph.initializer}  # which old exporters list among the inputs too
    inputs = [value for value in graph.input if value.name not in stored]
    if (len(inputs), len(graph.output)) != (1, 1):
        raise RelucError(
            f"a model must have one input and one output, and this has {len(inputs)} and {len(graph.output)}"
        )
    [source], [result] = inputs, graph.output
    if (float_type := _FLOATS.get(source.type.tensor_type.elem_type)) is None:
        raise RelucError(f'the input "{source.name}" must be a tensor of {", ".join(_FLOATS.values())}')
    shape, batch = _input_shape(source, result)
    walk = _Walk(Tracer(shape), batch, os.path.dirname(path))
    network = walk.tracer.finish(walk.run(graph, source.name, result.name), Path(path).stem)
    stated = _dimensions(result)
    if stated and all(stated) and math.prod(stated) != batch * len(network.interface.outputs):
        raise RelucError(f"the output has the shape {stated}, which the operators do not give for each input vector")
    if model.producer_name != "reluc" or not model.metadata_props:
        return foreign(network, float_type)
    try:
        return described(network, {entry.key: json.loads(entry.value) for entry in model.metadata_props}, float_type)
    except ValueError, RecursionError:
        raise RelucError("its metadata is not the JSON that reluc writes") from None


def _refuse_unknown_operators(graph: onnx.GraphProto) -> None:
    names = (node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}" for node in graph.node)
    if unknown := list(dict.fromkeys(name for name in names if name not in _OPERATORS)):
        shown = ", ".join(f'"{name!s:.60}"' for name in unknown[:_SHOWN_OPERATORS])
        known = ", ".join(sorted(_OPERATORS))
        raise RelucError(f"the operator{'s' * (len(unknown) > 1)} {shown} cannot be read; reluc reads {known}")


def _dimensions(value: onnx.ValueInfoProto) -> list[int]:
    """With 0 for each that is not fixed."""
    return [max(dimension.dim_value, 0) for dimension in value.type.tensor_type.shape.dim]


def _input_shape(source: onnx.ValueInfoProto, result: onnx.ValueInfoProto) -> tuple[list[int], int]:
    """The shape of one vector, and the size of the batch that the model was exported for, or 1."""
    shape, other = _dimensions(source), _dimensions(result)
    if not shape or not all(shape[1:] or shape):
        raise RelucError(f'the input "{source.name}" needs a fixed size in each dimension but the batch')
    if len(shape) > 1 and (not shape[0] or other[:1] == shape[:1]):
        return [1, *shape[1:]], shape[0] or 1
    return shape, 1


class _Walk:
    """The operators that need more than their operands are its methods."""

    def __init__(self, tracer: Tracer, batch: int, folder: str) -> None:
        self.tracer, self._batch, self._folder = tracer, batch, folder

    def run(self, graph: onnx.GraphProto, source: str, result: str) -> Tensor:
        tensors: dict[str, Tensor] = {source: self.tracer.input}
        where = "the graph"
        try:
            for stored in graph.initializer:
                where = f'the initializer "{stored.name!s:.60}"'
                tensors[stored.name] = self.stored(stored)
            for position, node in enumerate(graph.node):
                where = f"node {position} ({node.op_type})"
                if missing := [name for name in node.input if name and name not in tensors]:
                    raise RelucError(f'it reads "{missing[0]!s:.60}", which no earlier node makes')
                operands = [tensors[name] if name else None for name in node.input]
                attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
                tensors[node.output[0]] = _OPERATORS[node.op_type](self, *operands, **attributes)
        except RelucError as error:
            raise type(error)(f"{where}: {error.cause}") from None
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
            raise RelucError(f"{where} has operands or attributes that do not fit it: {error}") from None
        if result not in tensors:
            raise RelucError(f'no node makes the output "{result!s:.60}"')
        return tensors[result]

    def stored(self, tensor: onnx.TensorProto) -> Array:
        """Weights may lie in a file of their own, which the onnx library opens only within the model's folder."""
        try:
            return numpy_helper.to_array(tensor, self._folder)
        except (OSError, onnx.checker.ValidationError) as error:
            raise RelucError(f"cannot read its external data: {error}") from None

    def constant(self, **attributes: Any) -> Array:
        [value] = attributes.values()
        return self.stored(value) if isinstance(value, onnx.TensorProto) else np.array(value)

    def reshape(self, tensor: Tensor, shape: Tensor, allowzero: int = 0) -> Tensor:
        sizes = [size or (0 if allowzero else tensor.shape[axis]) for axis, size in enumerate(_integers(shape))]
        if isinstance(tensor, Forms) and sizes[:1] == [self._batch]:
            sizes[0] = 1
        return rearranged(tensor, lambda array: array.reshape(sizes))


def _integers(listed: Any) -> list[int]:
    """Later opsets give as an operand what earlier ones give as an attribute."""
    return np.asarray(constant(listed)).astype(np.int64, casting="same_kind").ravel().tolist()


def _gemm(
    _: _Walk, a: Tensor, b: Tensor, c: Tensor | None = None, *,
    alpha: float = 1, beta: float = 1, transA: int = 0, transB: int = 0, broadcast: int = 1,
) -> Tensor:  # fmt: skip
    def scaled(tensor: Tensor, factor: float) -> Tensor:
        return tensor if factor == 1 else tracing.multiply(tensor, np.array(factor))

    def matrix(tensor: Tensor, transposed: int) -> Tensor:
        # Some converters leave out the Flatten before a Gemm.
        return rearranged(tensor, lambda array: array.reshape(len(array), -1).T if transposed else _flattened(array, 1))

    product = scaled(tracing.matmul(matrix(a, transA), matrix(b, transB)), alpha)
    return product if c is None else tracing.add(product, scaled(c, beta))


def _flattened(array: Array, axis: int) -> Array:
    return array.reshape(math.prod(array.shape[:axis]), math.prod(array.shape[axis:]))


def _reduce_sum(_: _Walk, tensor: Tensor, axes: Any = None, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
    chosen = [] if axes is None else _integers(axes)
    if not chosen and noop_with_empty_axes:
        return tensor
    return tracing.total(tensor, chosen or range(len(tensor.shape)), bool(keepdims))


def _slice(_: _Walk, tensor: Tensor, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Tensor:
    firsts = _integers(starts)
    slices = [slice(None)] * len(tensor.shape)
    for axis, first, last, step in zip(
        range(len(firsts)) if axes is None else _integers(axes),
        firsts,
        _integers(ends),
        [1] * len(firsts) if steps is None else _integers(steps),
        strict=True,
    ):
        slices[axis] = slice(max(first, -tensor.shape[axis]), last, step)
    return rearranged(tensor, lambda array: array[tuple(slices)])


def _divide(_: _Walk, left: Tensor, right: Tensor) -> Tensor:
    if not isinstance(left, Forms) and not isinstance(right, Forms):
        raise RelucError("it divides two constants, which would round; fold them when exporting")
    return tracing.divide(left, right)


# Each takes the walk, then a node's operands, then its attributes by name.
_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Gemm": _gemm,
    "MatMul": lambda _, a, b: tracing.matmul(a, b),
    "Relu": lambda walk, x: walk.tracer.relu(x),
    "Add": lambda _, a, b: tracing.add(a, b),
    "Sum": lambda _, *terms: tracing.add(*terms),
    "Sub": lambda _, a, b: tracing.subtract(a, b),
    "Neg": lambda _, x: tracing.multiply(x, np.array(-1)),
    "Mul": lambda _, a, b: tracing.multiply(a, b),
    "Div": _divide,
    "ReduceSum": _reduce_sum,
    "Flatten": lambda _, x, axis=1: rearranged(x, lambda array: _flattened(array, axis)),
    "Reshape": _Walk.reshape,
    "Squeeze": lambda _, x, axes=None: rearranged(
        x, lambda array: array.squeeze(None if axes is None else tuple(_integers(axes)))
    ),
    "Unsqueeze": lambda _, x, axes: rearranged(x, lambda array: np.expand_dims(array, tuple(_integers(axes)))),
    "Transpose": lambda _, x, perm=None: rearranged(x, lambda array: array.transpose(perm)),
    "Concat": lambda _, *parts, axis: tracing.concatenate(parts, axis),
    "Gather": lambda _, x, indices, axis=0: tracing.take(x, constant(indices), axis),
    "Slice": _slice,
    "Identity": lambda _, x: x,
    "Shape": lambda _, x, start=0, end=None: np.array(x.shape[start:end], np.int64),
    "Constant": _Walk.constant,
}
