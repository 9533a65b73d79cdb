"""The safetensors back end. docs/pytorch.md has the few lines that load each layout."""

import json
from typing import BinaryIO

import numpy as np
from safetensors.numpy import save

from reluc.backends.description import description
from reluc.backends.floats import as_floats, dense_layers, float_type
from reluc.backends.tensors import stage_rows
from reluc.ir.arrays import Array
from reluc.ir.network import Network


def write(network: Network, file: BinaryIO, dtype: str | None = None, inexact: bool = False) -> None:
    dtype = float_type(network, dtype, inexact)
    rows = network.rows
    tensors: dict[str, Array] = {}
    if network.is_layered:  # the state dict of an nn.Sequential
        for layer, (matrix, biases) in enumerate(dense_layers(network, dtype)):
            tensors |= {f"{2 * layer}.weight": matrix, f"{2 * layer}.bias": biases}
    else:
        stages = stage_rows(network)
        tensors = {
            "stages": np.stack([stages, rows.starts[stages]], axis=1),
            "row": np.repeat(np.arange(len(rows), dtype=np.int32), rows.lengths),
            "source": np.ascontiguousarray(rows.sources),
            "weight": as_floats(rows.weights, dtype),
            "bias": as_floats(rows.biases, dtype),
        }
    # One key, because the library writes several in an order that changes from run to run.
    file.write(save(tensors, {"reluc": json.dumps(description(network, dtype))}))
