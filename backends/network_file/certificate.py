"""A network's certificate as compact text. It holds only hints, so a damaged one is dropped without complaint."""

import base64
import zlib
from typing import Any

import numpy as np
import orjson

from reluc.ir.arrays import Array
from reluc.ir.circuit import AND, BIT, CELL, CONSTANT, INPUT, MUX, Cell, CellKind, Circuit, starts_of
from reluc.ir.interface import Interface
from reluc.ir.network import Certificate

# An array may inflate to this many numbers, plus so many for each character of its text.
_FREE_NUMBERS = 1 << 20
_NUMBERS_PER_CHARACTER = 800
_MAX_NUMBERS = 1 << 28  # in all
_CHUNK = 1 << 20
# A file gives a cell's kind by its place here, so this order is fixed.
_KINDS = tuple(map(CellKind, ("sum", "product", "divide", "less", "equal", "select", "unpack", "pack", "table")))


def packed_certificate(certificate: Certificate) -> dict[str, Any]:
    circuit = certificate.circuit
    arrays = {
        "ops": circuit.ops,
        "arities": np.diff(circuit.starts),
        "operands": circuit.operands,
        "outputs": circuit.outputs,
        "lines": circuit.lines,
        "dont_cares": circuit.dont_cares,
        "net_names": np.frombuffer(orjson.dumps(list(circuit.net_names)), np.uint8),
        "net_literals": circuit.net_literals,
        "log": certificate.log,
        "origins": certificate.origins,
        "offsets": certificate.offsets,
    }
    if cells := [cell for _, cell in sorted(circuit.cells.items())]:
        arrays["cells"] = np.ravel([(_KINDS.index(c.kind), c.width, c.origin, len(c.word_widths)) for c in cells])
        arrays["word_widths"] = np.array([width for cell in cells for width in cell.word_widths], np.int64)
        if tables := [cell.table.tobytes() for cell in cells if cell.table is not None]:
            numbers = {table: number for number, table in enumerate(dict.fromkeys(tables))}
            arrays["tables"] = np.frombuffer(b"".join(numbers), np.uint8)
            arrays["table_sizes"] = np.array([len(table) for table in numbers])
            arrays["table_numbers"] = np.array([numbers[table] for table in tables])
    return {name: _packed(array) for name, array in arrays.items() if array is not None}


def _packed(numbers: Array) -> dict[str, Any]:
    """Numbers less their least, one byte plane after another: high planes are mostly zero, and deflate quickly."""
    least = int(numbers.min(initial=0))
    planes = max(1, -(-(int(numbers.max(initial=0)) - least).bit_length() // 8))
    deflater = zlib.compressobj(1, strategy=zlib.Z_RLE)
    pieces = [
        deflater.compress((numbers[first : first + _CHUNK] - least >> 8 * plane).astype(np.uint8))
        for plane in range(planes)
        for first in range(0, len(numbers), _CHUNK)
    ]
    data = base64.b64encode(b"".join([*pieces, deflater.flush()])).decode()
    return {"count": len(numbers), "least": str(least), "planes": planes, "data": data}


def _unpacked(entry: dict[str, Any]) -> Array:
    count, planes, text = entry["count"], entry["planes"], entry["data"]
    _require(1 <= planes <= 8 and 0 <= count <= _FREE_NUMBERS + _NUMBERS_PER_CHARACTER * len(text))
    inflater = zlib.decompressobj()
    data = inflater.decompress(base64.b64decode(text), count * planes + 1)
    _require(inflater.eof)
    numbers = np.zeros(count, np.int64)
    for plane in np.frombuffer(data, np.uint8).reshape(planes, count)[::-1]:
        numbers <<= 8
        numbers |= plane
    numbers += np.int64(int(entry["least"]))
    return numbers


def unpacked_certificate(entries: Any, interface: Interface, neurons: int) -> Certificate | None:
    """The certificate, if its arrays have the right shapes and its circuit is well formed. The log is unchecked."""
    try:
        _require(sum(abs(entry["count"]) for entry in entries.values()) <= _MAX_NUMBERS)
        log, origins, offsets = (_unpacked(entries[name]) for name in ("log", "origins", "offsets"))
        _require(len(origins) == len(offsets) == neurons)
        return Certificate(_circuit(entries, interface), log, origins, offsets)
    except AttributeError, LookupError, OverflowError, StopIteration, TypeError, ValueError, zlib.error:
        return None


def _circuit(entries: dict[str, Any], interface: Interface) -> Circuit:
    ops, arities, operands, lines = (_unpacked(entries[name]) for name in ("ops", "arities", "operands", "lines"))
    nodes, first_gate = len(ops), 1 + len(interface.inputs)
    _require(first_gate <= nodes == len(arities) == len(lines))
    _require(ops[0] == CONSTANT and (ops[1:first_gate] == INPUT).all() and not arities[:first_gate].any())
    _require(((ops >= AND) & (ops <= BIT) & (arities >= (ops != CELL)) & (arities <= len(operands)))[first_gate:].all())
    _require((arities[ops == MUX] == 3).all() and arities.sum() == len(operands))
    _require(((operands >= 0) & (operands >> 1 < np.repeat(np.arange(nodes), arities))).all())

    def literals(name: str, count: int) -> Array:
        found = _unpacked(entries[name])
        _require(len(found) == count and ((found >= 0) & (found < 2 * nodes)).all())
        return found.astype(np.int32)

    names = orjson.loads(_unpacked(entries["net_names"]).astype(np.uint8).tobytes())
    _require(type(names) is list and set(map(type, names)) <= {str})
    return Circuit(
        interface,
        ops.astype(np.uint8),
        starts_of(arities),
        operands.astype(np.int32),
        literals("outputs", len(interface.outputs)),
        lines.astype(np.int32),
        _cells(entries, ops, arities),
        dont_cares=literals("dont_cares", len(interface.outputs)) if "dont_cares" in entries else None,
        net_names=names,
        net_literals=literals("net_literals", len(names)),
    )


def _cells(entries: dict[str, Any], ops: Array, arities: Array) -> dict[int, Cell]:
    fields = _unpacked(entries["cells"]).reshape(-1, 4).tolist() if "cells" in entries else []
    widths = _unpacked(entries["word_widths"]).tolist() if fields else []
    cells, first, tables = {}, 0, iter(_tables(entries) if "tables" in entries else ())
    for node, (kind, width, origin, words) in zip(np.flatnonzero(ops == CELL).tolist(), fields, strict=True):
        word_widths, first = tuple(widths[first : first + words]), first + words
        _require(0 <= kind < len(_KINDS) and sum(word_widths) == arities[node] and 0 <= width < len(ops) - node)
        table = next(tables).reshape(width, -1) if _KINDS[kind] is CellKind.TABLE else None
        cells[node] = Cell(_KINDS[kind], word_widths, width, table, origin)
    return cells


def _tables(entries: dict[str, Any]) -> list[Array]:
    """The entries of each table cell in turn. The file has each distinct table once."""
    distinct = np.split(_unpacked(entries["tables"]).astype(np.uint8), np.cumsum(_unpacked(entries["table_sizes"])))
    return [distinct[number] for number in _unpacked(entries["table_numbers"]).tolist()]


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("damaged certificate")
