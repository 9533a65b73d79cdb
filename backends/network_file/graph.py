"""From the file's Gemm and Relu nodes to a network's rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reluc.backends.network_file.fields import field, list_field
from reluc.backends.network_file.numbers import parsed
from reluc.ir.arrays import Array
from reluc.ir.circuit import starts_of
from reluc.ir.errors import RelucError, suggestion
from reluc.ir.rows import Rows, exact_array


@dataclass(slots=True)
class Matrix:
    """CSR rows over `columns` columns, and their biases."""

    lengths: Array
    indices: Array
    values: Array
    bias: Array


def read_matrix(holder: Any, columns: int, where: str) -> Matrix:
    """The keys "weight" and "bias". Their lists are released, since arrays are far smaller."""
    weight, inside = field(holder, "weight", dict, where), f"the weight of {where}"
    bias = field(holder, "bias", list, where)
    if weight.get("dims", dims := [len(bias), columns]) != dims:
        raise RelucError(
            f'"dims" of {where} must be {dims}: a row for each bias, a column for each value that it reads'
        )
    values = field(weight, "values", list, inside)
    indices = list_field(weight, "indices", int, inside, len(values))
    indptr = list_field(weight, "indptr", int, inside, len(bias) + 1)
    if indptr[0] != 0 or indptr[-1] != len(values) or indptr != sorted(indptr):
        raise RelucError(f'"indptr" of {where} must rise from 0 to the number of weights, {len(values):,}')
    if indices and not 0 <= min(indices) <= max(indices) < columns:
        raise RelucError(f'"indices" of {where} must lie in 0..{columns - 1}')
    del holder["weight"], holder["bias"]
    starts = np.array(indptr, np.int64)
    return Matrix(
        starts[1:] - starts[:-1],
        np.array(indices, np.int64),
        parsed(values, inside),
        parsed(bias, f"the bias of {where}"),
    )


def read_nodes(nodes: list[Any], source: str, inputs: int, result: str, outputs: int) -> tuple[Rows, Array]:
    """The rows and layer boundaries of a graph from the tensor `source` to the tensor `result`."""
    numbers = {source: 0}  # of the tensors that a Gemm may read
    widths = [inputs]
    sums: dict[str, tuple[Matrix, list[int]]] = {}  # Gemm results that no Relu has taken yet
    stages = []
    names = {source}
    for position, node in enumerate(nodes):
        where = f"node {position}"
        [name] = list_field(node, "output", str, where, 1)
        kind = field(node, "op_type", str, where)
        where += f' ("{name:.40}")'
        if name in names:
            raise RelucError(f"{where} writes a tensor that already exists")
        names.add(name)
        if kind == "Gemm":
            try:
                reads = [numbers[read] for read in list_field(node, "input", str, where)]
            except KeyError as missing:
                cause = f'{where} reads "{missing.args[0]:.40}", which is neither the input nor an earlier Relu'
                raise RelucError(cause) from None
            sums[name] = read_matrix(node, sum([widths[read] for read in reads]), where), reads
        elif kind == "Relu":
            [read] = list_field(node, "input", str, where, 1)
            if read not in sums:
                raise RelucError(f'{where} reads "{read:.40}", which is not an earlier Gemm, or has another Relu')
            stages.append(sums.pop(read))
            numbers[name] = len(widths)
            widths.append(len(stages[-1][0].bias))
        else:
            hint = suggestion(kind, ["Gemm", "Relu"])
            raise RelucError(f'{where} has op_type "{kind:.40}"; only Gemm and Relu are allowed{hint}')
    if result not in sums:
        raise RelucError(f'the output "{result:.40}" must be the result of a Gemm that no Relu reads')
    stages.append(sums.pop(result))
    if sums:
        raise RelucError(f'the Gemm "{next(iter(sums)):.40}" is neither the output nor read by a Relu')
    if len(stages[-1][0].bias) != outputs:
        raise RelucError(f"the output has {outputs:,} labels and {len(stages[-1][0].bias):,} rows")
    bounds = starts_of(np.array(widths))
    return joined_rows([matrix for matrix, _ in stages], _sources(stages, bounds)), bounds[1:] - inputs


def _sources(stages: list[tuple[Matrix, list[int]]], bounds: Array) -> Array:
    """The value that each term reads: the concatenations of all stages are laid end to end and searched at once."""
    tensors = np.array([tensor for _, reads in stages for tensor in reads], np.int64)
    offsets = starts_of(np.diff(bounds)[tensors])
    first_reads = starts_of(np.array([len(reads) for _, reads in stages]))[:-1]
    places = np.concatenate([matrix.indices for matrix, _ in stages])
    places += np.repeat(offsets[first_reads], [len(matrix.indices) for matrix, _ in stages])
    return places + (bounds[tensors] - offsets[:-1])[np.searchsorted(offsets, places, side="right") - 1]


def joined_rows(matrices: list[Matrix], sources: Array) -> Rows:
    """The rows of these matrices, with repeated sources summed and zero weights dropped, as Rows promises."""
    biases = np.concatenate([matrix.bias for matrix in matrices])
    weights = np.concatenate([matrix.values for matrix in matrices])
    owners = np.repeat(np.arange(len(biases)), np.concatenate([matrix.lengths for matrix in matrices]))
    keys = owners << 32 | sources
    if not np.diff(np.sort(keys)).all():
        keys, merged = np.unique(keys, return_inverse=True)
        totals = np.zeros(len(keys), object)
        np.add.at(totals, merged, weights.astype(object))
        owners, sources, weights = keys >> 32, keys & 0xFFFFFFFF, exact_array(totals.tolist())
    kept = weights != 0
    starts = starts_of(np.bincount(owners[kept], minlength=len(biases)))
    return Rows(starts, sources[kept].astype(np.int32), weights[kept], biases)
