"""Calling a network with a number, or an array of numbers, for each port."""

import re
from collections.abc import Callable, Mapping
from numbers import Integral
from reprlib import repr as brief
from typing import Any

import numpy as np

from reluc.api.named_ports import NamedPorts
from reluc.backends.evaluators.exact import as_array, plain_bools
from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError
from reluc.ir.network import Network

_WIDEST_INT64 = 62  # bits of a port whose numbers, and their differences, fit int64


def call_by_port(network: Network, evaluate: Callable[[Array], Array], given: Mapping[str, Any]) -> dict[str, Any]:
    """The outputs by port. Arrays are broadcast together, and state that is not given has its reset value."""
    inputs = NamedPorts(network)
    arrays = dict(element for name, value in given.items() for element in _elements(inputs, name, as_array(value)))
    positions = inputs.positions(arrays)
    resets = dict(enumerate(network.interface.resets, inputs.first_state))
    others = sorted(set(range(inputs.count)) - set(positions))
    if missing := [at for at in others if resets.get(at) is None]:
        raise RelucError(f"no value is given for {inputs.listed(missing)}")
    try:
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} is {list(array.shape)}" for name, array in arrays.items())
        raise RelucError(f"the shapes do not broadcast together: {shapes}") from None
    vectors = np.empty((*shape, inputs.count), inputs.dtype)
    vectors[..., others] = [resets[at] for at in others]
    for name, array in arrays.items():
        vectors[..., inputs.names[name]] = array[..., None] if inputs.real else _parts(inputs, name, array)
    results = _by_port(NamedPorts(network, "output"), evaluate(vectors.reshape(int(np.prod(shape)), inputs.count)))
    return {name: values.reshape(shape) if shape else values.tolist()[0] for name, values in results.items()}


def _elements(ports: NamedPorts, name: str, array: Any) -> list[tuple[str, Array]]:
    """Where there is no port x but there are x[0], x[1], ..., the last axes of its array run over those."""
    if name in ports.names:
        return [(name, array)]
    pattern = re.compile(rf"{re.escape(name)}((?:\[\d+\])+)")
    indices = {
        port: tuple(map(int, match[1][1:-1].split("]["))) for port in ports.ports if (match := pattern.fullmatch(port))
    }
    if len({len(index) for index in indices.values()}) != 1:
        return [(name, array)]
    shape = [1 + max(axis) for axis in zip(*indices.values(), strict=True)]
    if list(array.shape[-len(shape) :]) != shape:
        raise RelucError(f"{name} takes an array whose shape ends in {shape}, not {list(array.shape)}")
    return [(port, array[(..., *index)]) for port, index in indices.items()]


def _parts(ports: NamedPorts, name: str, array: Array) -> Array:
    """[..., positions]: the bits or the columns of each number."""
    width = ports.width(name)
    low = -(1 << width - 1) if ports.is_signed(name) else 0
    high = low + (1 << width) - 1
    if array.dtype.kind not in "biu":
        for value in array.ravel().tolist():
            if not isinstance(value, Integral | np.bool_):
                raise RelucError(f"{name} takes integers, not {brief(value)}")
        array = np.array([int(value) for value in array.flat], object).reshape(array.shape)
    array = plain_bools(array)[..., None]
    for value in map(int, (array.min(), array.max()) if array.size else ()):
        if not low <= value <= high:
            span = f"{low:,}..{high:,}" if width <= 64 else f"{width:,} {'signed' if low else 'unsigned'} bits"
            shown = f"{value:,}" if value.bit_length() <= 128 else f"a number of {value.bit_length():,} bits"
            raise RelucError(f"{name} is {shown}, which is outside {span}")
    dtype = np.int64 if width <= _WIDEST_INT64 else object
    places, lows, masks = (np.array(part, dtype) for part in _layout(ports, name))
    return ((array.astype(dtype) >> places) - lows & masks) + lows


def _layout(ports: NamedPorts, name: str) -> tuple[list[int], list[int], list[int]]:
    """For each position of a port: its place in the number, its least value, and a mask of its width."""
    count = len(ports.names[name])
    if not ports.columns:
        return list(range(count)), [0] * count, [1] * count
    columns = [ports.columns[at] for at in ports.names[name]]
    places = [column.place - columns[0].place for column in columns]
    return places, [column.low for column in columns], [column.high - column.low for column in columns]


def _by_port(ports: NamedPorts, outputs: Array) -> dict[str, Array]:
    """A bus whose outputs are not bits has no number, so they come by label."""
    results: dict[str, Array] = {}
    for name, positions in ports.ports.items():
        parts = outputs[:, positions]
        if ports.real or not (ports.columns or ((parts == 0) | (parts == 1)).all()):
            results |= {ports.labels[at]: outputs[:, at].astype(np.result_type(outputs, np.int64)) for at in positions}
            continue
        dtype = np.int64 if ports.width(name) <= _WIDEST_INT64 else object
        weights = [1 << place for place in _layout(ports, name)[0]]
        if positions and not ports.columns and ports.is_signed(name):
            weights[-1] *= -1
        results[name] = parts.astype(np.int64).astype(dtype, copy=False) @ np.array(weights, dtype)
    return results
